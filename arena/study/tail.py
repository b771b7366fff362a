"""Far tails by importance sampling.

A round's losses are fixed before the draw, so the draw may come from w'_i ~ w_i exp(x s_i) if each path is
weighed by the product of w / w' over its draws. That is unbiased against any adversary that cannot see the
current draw, for a master whose state depends on its draws only through the choice that was played.
"""

import math
from typing import Any, Literal

import attrs
import numpy as np

from arena.engine.match import Match
from arena.engine.referee import Minutes, play
from arena.errors import InputError, unknown
from arena.game.checking import Checker
from arena.game.lifting import lift
from arena.game.messages import Decision, Feedback, Hindsight, Turn
from arena.game.players import Master
from arena.game.rng import Rng
from arena.game.rules import Game
from arena.game.tally import Tally
from arena.kernels.layout import Array
from arena.kernels.memory import keep_freed_memory
from arena.study.inequalities import headline, tail_probabilities, why_no_martingale
from arena.study.limits import block_size
from arena.study.plan import plan
from arena.study.progress import progress_bar
from arena.study.scenario import Scenario

ENOUGH_PATHS = 100
"""The effective number of paths below which the estimate and its interval are not to be trusted."""
PILOT_REPLICAS, PILOTS, STEEPEST_TILT = 256, 6, 30.0
Statistic = Literal["deviation", "regret"]


@attrs.frozen
class Tilted(Master):
    """Plays the inner master, then puts a tilted draw in the place of its choice."""

    inner: Master
    tilt: float
    gives_law = True

    def init(self, game: Game, rng: Rng) -> Any:
        return lift(self.inner).init(game, rng)

    def decide(self, state: Any, turn: Turn) -> Any:
        return lift(self.inner).decide(state, turn)

    def revise(self, state: Any, hindsight: Hindsight) -> Decision:
        turn, decision, losses = hindsight
        mass = decision.weights * np.exp(self.tilt * losses)
        total = mass.sum(axis=1)
        choice = turn.rng.choice(mass / total[:, None])
        log_ratio = np.log(total) - self.tilt * losses[np.arange(len(choice)), choice]
        return Decision(choice, decision.weights, notes={**decision.notes, "log_ratio": log_ratio})

    def update(self, state: Any, feedback: Feedback) -> Any:
        return lift(self.inner).update(state, feedback)


def why_not_tiltable(match: Match) -> str | None:
    if match.master.hides_draws:
        return "the master's state depends on draws other than the choice that it plays"
    if match.master.overrides("revise"):
        return "the master chooses after it has seen the losses"
    return "a player's replies cannot be recomputed" if match.recorded else why_no_martingale(match)


def estimate_tail(
    scenario: Scenario, exceed: float, of: Statistic = "deviation", progress: bool = True
) -> dict[str, Any]:
    """P[u - l >= exceed], or P[u - min s >= exceed], with a 95% interval and each bound beside it."""
    if of not in ("deviation", "regret"):
        raise unknown("statistic", of, ("deviation", "regret"))
    if not math.isfinite(exceed):
        raise InputError(f"exceed must be a finite number, not {exceed}.")
    planned = plan(scenario)
    if len(planned.matches) + len(planned.skipped) > 1:
        raise InputError("A far tail is estimated for one master against one adversary.")
    match, replicas = planned.matches[0], scenario.replicas
    if reason := why_not_tiltable(match):
        raise InputError(
            f"Tilting is not valid for '{match.master.label}' against '{match.adversary.label}': {reason}."
        )
    tilt, size = _choose_tilt(match, exceed, of), block_size(match)
    blocks = []
    with progress_bar(replicas, progress) as advance:
        for first in range(0, replicas, size):
            blocks.append(_paths(match, tilt, range(first, min(first + size, replicas)), of))
            advance(blocks[-1].shape[1])
    values, log_ratios, expected, allowed, _ = np.concatenate(blocks, axis=1)
    names = {"master": match.master.label, "adversary": match.adversary.label, "of": of, "exceed": exceed}
    sizes = {
        "experts": match.game.experts,
        "rounds": match.game.rounds,
        "replicas": replicas,
        "seed": match.seed,
    }
    found = _weigh(log_ratios[values >= exceed - 1e-9 * match.game.scale], replicas)
    return names | sizes | found | {"tilt": tilt, "bounds": _bounds(match, exceed, of, expected, allowed)}


def _paths(match: Match, tilt: float, replicas: range, of: Statistic) -> Array:
    """For each path: the statistic, the log of its weight, l, the regret bound, and v."""
    keep_freed_memory()
    tally, scaled = Tally(match.game, len(replicas)), Tally(match.game, len(replicas))
    bound = headline(match, match.master.bounds(match.game))
    checker = Checker(bound, replicas) if bound is not None and of == "regret" else None
    log_ratios = np.zeros(len(replicas))

    def observe(minutes: Minutes) -> None:
        played = minutes.played
        tally.add(played.score, played.offer.asleep)
        scaled.add(played.seen, played.offer.asleep)
        scaled.last = played.feedback
        log_ratios[:] += played.decision.notes["log_ratio"]
        if checker is not None:
            checker.step(scaled)

    play(attrs.evolve(match, master=Tilted(match.master, tilt, label=match.master.label)), replicas, observe)
    values = tally.regrets()[1] if of == "regret" else (tally.actual - tally.expected)[:, 0]
    allowed = checker.allowed_against_best(scaled) if checker and not checker.reason else values * np.nan
    return np.array([values, log_ratios, scaled.expected[:, 0], allowed, scaled.variance[:, 0]])


def _choose_tilt(match: Match, exceed: float, of: Statistic) -> float:
    """The tilt under which the statistic's mean is near `exceed`, by secant steps on small pilot runs."""
    pilot, rows = attrs.evolve(match, seed=match.seed ^ 1), range(min(PILOT_REPLICAS, block_size(match)))
    values, *_, variance = _paths(pilot, 0.0, rows, of)
    if values.mean() >= exceed or not variance.any():
        return 0.0
    below, above = (0.0, values.mean()), None
    tilt = min(STEEPEST_TILT, (exceed - values.mean()) / match.game.scale / variance.mean())
    for _ in range(PILOTS):
        values = _paths(pilot, tilt, rows, of)[0]
        if abs(values.mean() - exceed) <= 0.3 * values.std():
            break
        below, above = ((tilt, values.mean()), above) if values.mean() < exceed else (below, (tilt, values.mean()))
        if above is None:
            tilt = min(STEEPEST_TILT, 2 * tilt)
        else:
            tilt = below[0] + (above[0] - below[0]) * (exceed - below[1]) / (above[1] - below[1])
    return float(tilt)


def _weigh(log_ratios: Array, replicas: int) -> dict[str, Any]:
    """The estimate from the log weights of the paths that reached the threshold."""
    if not len(log_ratios):
        warning = "No path reached the threshold: the event is impossible, or tilting the master cannot cause it."
        return {
            "probability": 0.0,
            "low": 0.0,
            "high": 1.0,
            "effective_paths": 0.0,
            "reliable": False,
            "warning": warning,
        }
    unit, weights = math.exp(log_ratios.max()), np.exp(log_ratios - log_ratios.max())
    mean, mean_square = weights.sum() / replicas, (weights**2).sum() / replicas
    margin = 1.96 * math.sqrt(max(0, mean_square - mean**2) / max(1, replicas - 1))
    paths = float(replicas * mean**2 / mean_square)
    warning = f"Too few paths carry the weight: in effect {paths:.0f}, and {ENOUGH_PATHS} are needed. Add replicas."
    return {
        "probability": min(1.0, unit * mean),
        "low": min(1.0, max(0.0, unit * (mean - margin))),
        "high": min(1.0, unit * (mean + margin)),
        "log10_probability": min(0.0, (log_ratios.max() + math.log(mean)) / math.log(10)),
        "effective_paths": paths,
        "reliable": paths >= ENOUGH_PATHS,
        "warning": None if paths >= ENOUGH_PATHS else warning,
    }


def _bounds(match: Match, exceed: float, of: Statistic, expected: Array, allowed: Array) -> list[dict[str, Any]]:
    """For the regret, the master's own bound is taken off first, at its largest over the paths."""
    deviation = exceed / match.game.scale - (allowed.max() if of == "regret" else 0)
    limits = tail_probabilities(match, np.nan_to_num(deviation), float(expected.max()))
    if math.isnan(deviation):
        limits = dict.fromkeys(limits, "no sure bound on the regret applies")
    return [
        {"name": name, "probability": None, "reason": limit}
        if isinstance(limit, str)
        else {"name": name, "probability": float(limit), "reason": None}
        for name, limit in limits.items()
    ]
