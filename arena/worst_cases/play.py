"""Playing many candidate adversaries at once, in memory, and scoring each against some bounds."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import attrs
import numpy as np

from arena.core.bounds import Bound
from arena.core.game import Game
from arena.core.match import Match
from arena.core.messages import Decision, Reveal, Sight, View
from arena.core.players import Adversary
from arena.core.rng import Rng, stream_keys
from arena.core.rounds import Round
from arena.core.totals import difference
from arena.kernels.layout import Array, chosen
from arena.kernels.scoring import ROUNDING
from arena.plugins import registry
from arena.rules.plain_loop import rounds_of
from arena.rules.seating import Seating
from arena.scenario.limits import replica_memory
from arena.scoring.checking import Checker
from arena.scoring.facts import why_no_expected_loss
from arena.scoring.formulas import allowed_in_the_mean
from arena.scoring.scorecard import Scorecard, metric_of
from arena.worst_cases.attacks import Attack
from arena.worst_cases.bracket import Bracket, Reached
from arena.worst_cases.target import Target

ESTIMATE_GAMES = 4000  # The most in which one adversary is tried.
FEWEST_GAMES = 32
ESTIMATE_CELLS = 4 * 10**6  # Games times rounds times experts, in such a try.
MOST_BYTES = 3 * 10**8  # Of all the replicas that are played at once.
SOFTNESS = 0.04  # Of the allowance: a game that misses a tail's event by so much counts for about a quarter.
LARGEST = 1e12  # Stands in for an infinite margin.


class Reading(NamedTuple):
    """A bound in each replica, against whichever expert makes each number largest."""

    observed: Array
    margin: Array
    """Observed less allowed."""
    excess: Array
    """Above 0 is a violation."""
    tightness: Array
    by_expert: Array
    """What is observed, with a column for each expert if it differs between them."""


class Scores(NamedTuple):
    """What each candidate did to one bound."""

    fitness: Array
    """Larger is nearer to breaking it. For a sure bound, above 0 is a violation."""
    tightness: Array
    value: Array
    """The mean of the bound's subject, or the share of games that exceed a tail bound."""
    error: Array | None = None
    """The standard error of the tightness of a mean or tail bound."""
    curve: Array | None = None
    """Of a sure bound, the tightness as (candidates, rounds)."""


def ratios(observed: Array, allowed: Array, is_broken: Array) -> Array:
    """Return each row's tightness. Where nothing positive is allowed, it is inf for a broken bound, else -inf."""
    with np.errstate(all="ignore"):
        each = np.where(allowed > ROUNDING, observed / allowed, np.where(is_broken, np.inf, -np.inf))
    return np.fmax.reduce(each, axis=1, initial=-np.inf)


def read(card: Scorecard, checker: Checker) -> Reading:
    """Return how the checker's bound stands now."""
    with card.blaming():
        now = card.standing(checker)
        (observed, allowed), excess = checker.formulas.sides(now), checker.excess(now)
        tightness = ratios(observed, np.where(checker.formulas.premise(now), allowed, 0), excess > 0)
        margin = difference(observed, allowed).max(axis=1)
        return Reading(observed.max(axis=1), margin, np.fmax.reduce(excess, axis=1), tightness, observed)


def law_of(match: Match, decision: Decision) -> Any:
    """Return the weights that the master's loss is taken on. Without a draw, a choice has all the weight."""
    if match.master.randomised or decision.choice is None:
        return decision.weights
    return chosen(decision.choice, match.game.experts).astype(float)


@attrs.frozen(eq=False)
class Sequences(Adversary):
    """Plays each of the (candidates, rounds, experts) sequences against `times` replicas."""

    losses: Array
    times: int = 1

    def move(self, state: None, view: View) -> Array:
        return self.losses[:, view.round - 1].repeat(self.times, axis=0)


@attrs.frozen(eq=False)
class Playbooks(Adversary):
    """Plays each playbook against `times` replicas.

    For an oblivious search, the first of them takes aim for all, and the losses are written into the playbook.
    """

    books: Array
    times: int
    allowed_sight: Sight
    player: Any = attrs.field()
    """A playbook with every aim that they have, which therefore has the state that any of them needs."""

    @player.default
    def _with_every_aim(self) -> Any:
        aims = np.unique(self.books[:, :, -1])[:, None]
        return registry.find("adversary", "playbook")(rows=np.pad(aims, ((0, 0), (self.books.shape[2] - 1, 0))))

    @property
    def sight(self) -> Any:  # type: ignore[override]
        return self.player.sight

    def init(self, game: Game, rng: Rng) -> Any:
        return self.player.init(game, rng)

    def move(self, state: Any, view: View) -> Any:
        rows = self.books[:, view.round - 1]
        if self.allowed_sight != "oblivious":
            return self.player.follow(rows.repeat(self.times, axis=0), state, view)
        first = view._replace(weights=None if view.weights is None else view.weights[:: self.times], last_choice=None)
        rows[:, :-1], rows[:, -1] = self.player.follow(rows, None, first), 0
        return rows[:, :-1].repeat(self.times, axis=0)

    def update(self, state: Any, reveal: Reveal) -> Any:
        return self.player.update(state, reveal)


def rounds_with(match: Match, adversary: Adversary, keys: Array, candidates: int = 1) -> Iterator[Round]:
    """Play the adversary's candidates against each of the master's keys. All candidates have the same luck."""
    game = attrs.evolve(match.game)  # A game keeps its players alive, and these may be large.
    seating = Seating(attrs.evolve(match, game=game, adversary=adversary, seed=int(keys[0])), range(len(keys)))
    seating.keys = {stream: np.tile(own, candidates) for stream, own in (seating.keys | {"master": keys}).items()}
    seating.replicas = range(len(keys) * candidates)
    return rounds_of(seating)


def rounds_on(match: Match, sequences: Array) -> Iterator[Round]:
    """Play one game on each sequence of losses."""
    return rounds_with(match, Sequences(sequences), stream_keys(0, "search", range(1)), len(sequences))


def score(
    target: Target, bounds: Sequence[Bound], sight: Sight, adversary: Adversary, keys: Array, candidates: int
) -> list[Scores | None]:
    """Play each candidate once for each key, and return its scores on each bound; None if the bound's formulas fail."""
    match, shape = attrs.evolve(target.match, metrics=()), (candidates, len(keys))
    card = Scorecard(match, bounds, range(candidates * len(keys)))
    peaks = np.full((len(bounds), len(card.replicas)), -np.inf)
    curves = [np.full((candidates, match.game.rounds), -np.inf) if each.kind == "sure" else None for each in bounds]
    for played in rounds_with(match, adversary, keys, candidates):
        card.add(played)
        for checker, peak, curve in zip(card.checkers, peaks, curves, strict=True):
            if checker.is_due(card.totals) and not checker.is_broken:
                reading = read(card, checker)
                np.fmax(peak, reading.margin if curve is None else reading.excess, out=peak)
                if curve is not None:
                    curve[:, played.turn.round - 1] = reading.tightness.reshape(shape).max(axis=1)
    scores: list[Scores | None] = []
    for checker, peak, curve in zip(card.checkers, peaks.reshape(-1, *shape), curves, strict=True):
        if checker.is_broken and not (curve is not None and peak.max() > 0):
            scores.append(None)
        elif curve is not None:
            value = read(card, checker).observed.reshape(shape).mean(axis=1)
            scores.append(Scores(peak.max(axis=1), curve.max(axis=1), value, curve=curve))
        elif checker.bound.kind == "tail":
            scores.append(_of_a_tail(card, checker, peak))
        else:
            scores.append(_of_a_mean(card, checker, shape, not why_no_expected_loss(target.facts, sight)))
    return scores


def _of_a_mean(card: Scorecard, checker: Checker, shape: tuple[int, int], has_expected_loss: bool) -> Scores:
    bound, reading, metric = checker.bound, read(card, checker), metric_of(checker.bound)
    if metric is not None and metric.by_expert:
        observed = reading.by_expert.reshape(*shape, -1)
        allowed = allowed_in_the_mean(bound, card.game, card.totals.experts.reshape(*shape, -1).mean(axis=1))
    else:
        observed = _finite(reading.observed).reshape(*shape, 1)
        allowed = (observed - _finite(reading.margin).reshape(*shape, 1)).mean(axis=1)
    if metric is None and has_expected_loss:  # l has the same mean as u, and varies less.
        observed = observed + (card.totals.expected - card.totals.actual).reshape(*shape, 1)
    mean, spread = observed.mean(axis=1), observed.std(axis=1) / np.sqrt(shape[1])
    error = ratios(spread, allowed, np.array(False)).clip(min=0)
    return Scores(_finite(mean - allowed).max(axis=1), ratios(mean, allowed, mean > allowed), mean.max(axis=1), error)


def _of_a_tail(card: Scorecard, checker: Checker, margins: Array) -> Scores:
    bound, reading, games = checker.bound, read(card, checker), margins.shape[1]
    softness = SOFTNESS * max(0.25, float(np.median(abs(_finite(reading.observed - reading.margin)))))
    # A near miss counts for a little, to show the way. A game that passes counts in full, however narrowly.
    exceeded = checker.exceeded.reshape(margins.shape)
    credits = np.where(exceeded, 0, -np.logaddexp(0, -_finite(margins) / softness))
    fitness = np.logaddexp.reduce(credits, axis=1) - np.log(games)
    if bound.premise is not None:  # One game without it makes a trial void.
        void = np.isneginf(reading.excess).reshape(margins.shape).mean(axis=1)
        fitness = np.where(void > 0, -LARGEST * 1e3 * void, fitness)
    share, delta = exceeded.mean(axis=1), bound.delta or 1
    return Scores(fitness, share / delta, share, np.sqrt(share * (1 - share) / games) / delta)


def _finite(values: Array) -> Array:
    return np.nan_to_num(values, nan=-LARGEST).clip(-LARGEST, LARGEST)


def affordable_replicas(target: Target, cells: float) -> float:
    """Return how many replicas fit in so many cells, where a cell is one expert's loss in one round."""
    game = target.game
    return min(cells / (game.rounds * game.experts * target.slowdown), MOST_BYTES / replica_memory(target.match))


def estimate(bracket: Bracket, attack: Attack, stream: str = "estimate") -> Reached | None:
    """Return what an attack does to a mean or tail bound in games that no search has used."""
    target = bracket.target
    games = int(np.clip(affordable_replicas(target, ESTIMATE_CELLS), FEWEST_GAMES, ESTIMATE_GAMES))
    keys = stream_keys(target.match.seed, stream, range(games))
    (scores,) = score(target, [bracket.bound], bracket.sight, attack.adversary(), keys, 1)
    if scores is None or scores.error is None:
        return None
    sampled = {"error": float(scores.error[0]), "fitness": float(scores.fitness[0])}
    return Reached(attack, float(scores.tightness[0]), value=float(scores.value[0]), **sampled)  # type: ignore[arg-type]


def propose(bracket: Bracket, attack: Attack) -> None:
    """Add an attack to the bracket of a mean or tail bound, with an estimate of what it does."""
    if reached := estimate(bracket, attack):
        bracket.reach(reached)
