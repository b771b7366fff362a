"""Playing with tilted draws, and choosing the tilt.

A round's losses are fixed before the draw, so the draw may come from w'_i ~ w_i exp(x s_i) if each path is
weighed back. That is unbiased against any adversary that cannot see the current draw, for a master whose
state depends on its draws only through the choice that was played.

One steep tilt never visits the paths with a lucky draw, and nothing in its sample shows that. So each path
takes its tilt from a ladder that runs down to 0, and is weighed by P / (the mixture of the tilted laws).
"""

from typing import Any, Literal, NamedTuple

import attrs
import numpy as np
from scipy.special import logsumexp

from arena.engine.match import Match
from arena.engine.referee import Minutes, play
from arena.game.checking import Checker
from arena.game.lifting import lift
from arena.game.messages import Decision, Feedback, Hindsight, Turn
from arena.game.players import Master
from arena.game.rng import Rng
from arena.game.rules import Game
from arena.game.tally import Tally
from arena.kernels.layout import Array
from arena.kernels.memory import keep_freed_memory
from arena.study.analysis.inequalities import headline
from arena.study.limits import block_size

Statistic = Literal["deviation", "regret"]
RUNGS = np.array([1, 0.7, 0.5, 0.3, 0.15, 0.06, 0])
FAVOURITES_SHARE = 0.88
SEARCH_PATHS, SEARCH_STEPS, LADDER_PATHS, STEEPEST = 256, 6, 2048, 16.0


class Ladder(NamedTuple):
    tilts: Array
    shares: Array


@attrs.frozen(eq=False)
class Tilted(Master):
    """Plays the inner master, then puts a tilted draw in the place of its choice."""

    inner: Master
    ladder: Ladder
    gives_law = True

    def init(self, game: Game, rng: Rng) -> tuple[Any, Array]:
        rung = rng.split().choice(self.ladder.shares)
        return lift(self.inner).init(game, rng), self.ladder.tilts[rung][:, None]

    def decide(self, state: tuple[Any, Array], turn: Turn) -> Any:
        return lift(self.inner).decide(state[0], turn)

    def revise(self, state: tuple[Any, Array], hindsight: Hindsight) -> Decision:
        turn, decision, losses = hindsight
        mass = decision.weights * np.exp(state[1] * losses)
        choice = turn.rng.choice(mass / mass.sum(axis=1, keepdims=True))
        drawn = losses[np.arange(len(choice)), choice]
        gains = [x * drawn - np.log((decision.weights * np.exp(x * losses)).sum(axis=1)) for x in self.ladder.tilts]
        return Decision(choice, decision.weights, notes={**decision.notes, "log_gains": np.array(gains).T})

    def update(self, state: tuple[Any, Array], feedback: Feedback) -> tuple[Any, Array]:
        return lift(self.inner).update(state[0], feedback), state[1]


class Paths(NamedTuple):
    values: Array
    log_gains: Array
    """For each rung: the log of how much likelier the path is under that tilt."""
    expected: Array
    variance: Array
    allowed: Array
    """The master's bound on the regret, or NaN."""

    def log_weights(self, ladder: Ladder) -> Array:
        return -logsumexp(self.log_gains, b=ladder.shares, axis=1)


def sample(match: Match, ladder: Ladder, count: int, of: Statistic, advance: Any = lambda _: None) -> Paths:
    keep_freed_memory()
    size, blocks = block_size(match), []
    for first in range(0, count, size):
        blocks.append(_block(match, ladder, range(first, min(first + size, count)), of))
        advance(len(blocks[-1].values))
    return Paths(*map(np.concatenate, zip(*blocks, strict=True)))


def _block(match: Match, ladder: Ladder, replicas: range, of: Statistic) -> Paths:
    tally, scaled = Tally(match.game, len(replicas)), Tally(match.game, len(replicas))
    bound = headline(match, match.master.bounds(match.game))
    checker = Checker(bound, replicas) if bound is not None and of == "regret" else None
    log_gains = np.zeros((len(replicas), len(ladder.tilts)), order="F")

    def observe(minutes: Minutes) -> None:
        played = minutes.played
        tally.add(played.score, played.offer.asleep)
        scaled.add(played.seen, played.offer.asleep)
        scaled.last = played.feedback
        log_gains[:] += played.decision.notes["log_gains"]
        if checker is not None:
            checker.step(scaled)

    play(attrs.evolve(match, master=Tilted(match.master, ladder, label=match.master.label)), replicas, observe)
    values = tally.regrets()[1] if of == "regret" else (tally.actual - tally.expected)[:, 0]
    allowed = checker.allowed_against_best(scaled) if checker and not checker.reason else values * np.nan
    return Paths(values, log_gains, scaled.expected[:, 0], scaled.variance[:, 0], allowed)


def choose_ladder(match: Match, exceed: float, of: Statistic) -> Ladder:
    """Most paths go to the rung whose estimate, in a pilot on other random numbers, would vary least."""
    pilot = attrs.evolve(match, seed=match.seed ^ 1)
    top = _reaching_tilt(pilot, exceed, of)
    if not top:
        return Ladder(np.zeros(1), np.ones(1))
    even = Ladder(top * RUNGS, np.full(len(RUNGS), 1 / len(RUNGS)))
    paths = sample(pilot, even, min(LADDER_PATHS, 8 * block_size(match)), of)
    hit = paths.values >= exceed
    second_moments = (
        logsumexp(paths.log_weights(even)[hit, None] - paths.log_gains[hit], axis=0) if hit.any() else -RUNGS
    )
    favourite = np.arange(len(RUNGS)) == second_moments.argmin()
    return Ladder(even.tilts, FAVOURITES_SHARE * favourite + (1 - FAVOURITES_SHARE) * even.shares)


def _reaching_tilt(pilot: Match, exceed: float, of: Statistic) -> float:
    """The tilt under which the statistic's mean is near `exceed`, by secant steps."""

    def under(tilt: float) -> Paths:
        return sample(pilot, Ladder(np.array([tilt]), np.ones(1)), min(SEARCH_PATHS, block_size(pilot)), of)

    plain = under(0.0)
    if plain.values.mean() >= exceed or not plain.variance.any():
        return 0.0
    below, above = (0.0, plain.values.mean()), None
    tilt = min(STEEPEST, (exceed - below[1]) / pilot.game.scale / plain.variance.mean())
    for _ in range(SEARCH_STEPS):
        values = under(tilt).values
        if abs(values.mean() - exceed) <= 0.3 * values.std() or (tilt == STEEPEST and values.mean() < exceed):
            break
        below, above = ((tilt, values.mean()), above) if values.mean() < exceed else (below, (tilt, values.mean()))
        if above is None:
            tilt = min(STEEPEST, 2 * tilt)
        else:
            tilt = below[0] + (above[0] - below[0]) * (exceed - below[1]) / (above[1] - below[1])
    return float(tilt)
