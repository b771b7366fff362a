"""The audit of a match, before it is played. Verdicts rest on what it finds, and not on what the players declare.

Every test is the same experiment: play twice, with a change that should not matter, and find the first difference.

    The change                                     What a difference shows
    The players play, or they pause                a global generator, such as np.random
    A replica gets other neighbours, or none does  a generator other than `rng`, or code that mixes the replicas
    The master gets another seed                   that its weights depend on its own draws
    The same, but it is told the same choices      that it has hidden draws, or keeps its own draw
    The master is not told its draws               that it reads them
    A replica is measured alone                    a bound or a metric that mixes the replicas
    The rounds are measured one at a time          that either does not take stretches as it declares

The audit guards an honest author against honest mistakes. It plays a few replicas for the first rounds, so it can only
refute, and it misses a fault that shows late or seldom.
"""

import random
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple, TypeVar

import numpy as np

from arena.core.bounds import Bound
from arena.core.declarations import arena_draws, declared, ignores_draws_by_construction, plays_the_match
from arena.core.lifting import lift
from arena.core.match import Match
from arena.core.messages import Decision, Feedback
from arena.core.rng import Rng, stream_keys
from arena.core.rounds import Offer, Round, Stretch
from arena.core.tree import leaves, map_leaves
from arena.engine.pace import Pace
from arena.engine.referee import Referee, RoundReport
from arena.errors import Foul, PlayerFault
from arena.kernels.layout import Array
from arena.rules import solo
from arena.scoring.checking import Checker
from arena.scoring.facts import Observations
from arena.scoring.formulas import Formulas, FormulasByRound, Standing
from arena.scoring.measurement import FORMS, MIXING
from arena.scoring.scorecard import Scorecard, metric_of

T = TypeVar("T")

ROUNDS = 100
"""The most that an experiment plays."""
FEWEST_ROUNDS = 3
MOST_AUDITED_CELLS = 10**6
"""Rounds times replicas times experts. A game with many experts gets fewer rounds."""
TRIES = 10
"""One coin that all replicas share goes unseen in half of the tries, so there are several short ones."""
WATCHED_PLAYS = 3
"""A global generator must move in so many plays before a player is blamed."""
PAIRS = 4
"""The number of pairs of copies of the master that play on the losses of one replica."""

CAUSES = (
    "a player takes random numbers from elsewhere than its rng, or mixes the replicas, perhaps by going by its row "
    "in the block or by a loop that runs until all are done"
)
MIXES_REPLICAS = "its formula mixes the replicas: it depends on the others (reduce with axis=1, keepdims=True)"
NO_STRETCHES = "it declares takes_stretches, but comes out otherwise one round at a time"


class Audit(NamedTuple):
    """What an audit found."""

    seen: Observations
    broken_metrics: Mapping[str | None, str] = {}
    """By label, why a metric cannot be trusted."""
    fault: PlayerFault | None = None
    """A formula's value has an unclear shape. The run itself misses that if it has as many replicas as experts."""
    is_done: bool = True
    """False if the players have yet to be tested, or failed in their first rounds."""


def audit(match: Match, replicas: range, bounds: Sequence[Bound]) -> Audit:
    """Test the players, metrics and stated bounds of a match, on the first replicas of this block."""
    unknown = Audit(Observations(read_its_draw=not ignores_draws_by_construction(match.master)))
    if match.recorded:  # Its replies cannot be had twice.
        return unknown
    rows = _rows_to_play(match, replicas)
    cells = len(rows) * (match.game.experts + match.game.features) * max(1, match.game.arms)
    rounds = min(match.game.rounds, ROUNDS, max(FEWEST_ROUNDS, MOST_AUDITED_CELLS // cells))
    first, generator = watching_global_generators(partial(_transcript_unless_it_fails, match, rows, rounds))
    if first is None:  # The run itself will meet the failure, and say where.
        return unknown._replace(is_done=False)
    seen = _dependence(match, first, rounds)
    if generator:
        cause = f"a player takes random numbers from elsewhere than its rng: from the global generator of {generator}"
        seen = seen._replace(dependence=cause)
    draws = unknown.seen
    if not match.master.is_async:
        with suppress(Exception), np.errstate(all="ignore"):  # No run should fail for draws that it did not make.
            draws = _draws(match, first)
    with np.errstate(all="ignore"):
        return _with_measures(match, bounds, first, seen.with_those_of(draws))


def first_difference(first: Array, second: Array, tolerance: float = 1e-6) -> int | None:
    """Return the first round in which two records differ by more than rounding. Each has a row for each round."""
    if first.shape != second.shape:
        return 1
    equal = np.isclose(first, second, rtol=tolerance, atol=tolerance / 1000, equal_nan=True)
    differing = np.flatnonzero(~equal.reshape(len(first), -1).all(axis=1))
    return int(differing[0]) + 1 if differing.size else None


def watching_global_generators(play: Callable[[], T]) -> tuple[T, str | None]:
    """Return what `play` returns, and the name of a global generator of random numbers that it draws from.

    Another thread may use those too. So one is named only if it moves in each of several plays, and in no pause.
    """
    suspects = set(_global_generators())
    for _ in range(WATCHED_PLAYS):
        before, start = _global_generators(), time.monotonic()
        result = play()
        after = _global_generators()
        suspects = {name for name in suspects if after[name] != before[name]}
        if suspects:
            time.sleep(time.monotonic() - start)
            suspects = {name for name in suspects if _global_generators()[name] == after[name]}
        if not suspects:
            break
    return result, min(suspects, default=None)


def _global_generators() -> dict[str, Any]:
    """Return the states of the generators that code may use without being given them."""
    legacy: Any = np.random.get_state()  # noqa: NPY002
    return {"numpy.random": (legacy[1].tobytes(), *legacy[2:]), "random": random.getstate()}


class Transcript(NamedTuple):
    """The first rounds of some replicas, as they were played."""

    replicas: range
    stretches: list[Stretch]

    def rounds(self) -> Iterator[Round]:
        return (played for stretch in self.stretches for played in stretch.each())

    def said(self, replica: int, *parts: str) -> Array:
        """Return a row for each round, with the named parts of what was said to and by one replica, or with all."""
        rows, said = slice(replica - self.replicas.start, None, len(self.replicas)), []
        for stretch in self.stretches:
            played, count = stretch.rows, len(stretch.rounds)
            named = {"context": played.turn.context, "advice": played.offer.advice, "move": played.move}
            named |= played.decision.parts()
            arrays = [named.get(name) for name in parts or named]
            flat = [array[rows].reshape(count, -1) for array in arrays if array is not None]
            said += list(np.hstack([np.empty((count, 0)), *flat]))
        width = max(map(len, said))  # A master may give its weights in some rounds alone.
        return np.array([row if len(row) == width else np.resize(row, width) for row in said])


def transcript(match: Match, replicas: range, rounds: int) -> Transcript:
    """Play the first rounds of these replicas."""
    stretches: list[Stretch] = []

    def keep(report: RoundReport) -> None:
        stretches.append(report.stretch)

    Referee(match, replicas).play(keep, Pace(match, len(replicas), [rounds]), until=rounds)
    return Transcript(replicas, stretches)


def _transcript_unless_it_fails(match: Match, replicas: range, rounds: int) -> Transcript | None:
    with suppress(Exception), np.errstate(all="ignore"):
        return transcript(match, replicas, rounds)
    return None


def _rows_to_play(match: Match, replicas: range) -> range:
    """Return the replicas to audit. They are not as many as the experts, since a flat array could mean either."""
    rows = replicas[: TRIES + 2]
    is_unclear = len(rows) == match.game.experts > 1 and match.game.protocol.has_any_replica
    return range(rows.start, rows.stop + 1) if is_unclear else rows


def _with_other_neighbours(match: Match, rows: range, place: int) -> range:
    """Return a block that starts with the replica at this place. It has two, as NumPy sums a lone row otherwise."""
    if len(rows) == 1:
        return rows
    first = rows[1 + (place - 1) % (len(rows) - 1)]
    return range(first, first + 2 if match.game.protocol.has_any_replica else min(first + 2, rows.stop))


def _dependence(match: Match, first: Transcript, rounds: int) -> Observations:
    """Find out whether the replicas fail to be independent games, and whether the master is the cause."""
    blocks = [_with_other_neighbours(match, first.replicas, place) for place in range(1, 1 + TRIES)]
    for place, block in enumerate(dict.fromkeys(blocks)):
        length = min(FEWEST_ROUNDS, rounds) if place else rounds
        second, replica = _transcript_unless_it_fails(match, block, length), block.start
        if second is None:
            return Observations(dependence=f"replica {replica} fails when it has other neighbours, so {CAUSES}")
        later = second.said(replica)
        if round := first_difference(first.said(replica)[: len(later)], later):
            where = f"replica {replica} goes otherwise from round {round} when it is played again with other neighbours"
            offered, weights = (
                first_difference(first.said(replica, *parts)[:round], second.said(replica, *parts)[:round])
                for parts in (("context", "advice"), ("weights",))
            )
            return Observations(differs_by_seed=bool(weights and not offered), dependence=f"{where}, so {CAUSES}")
    return Observations()


def _numbers_in(state: Any, depth: int = 3) -> Iterator[Array]:
    """Give the numbers and arrays in a state, also those in the attributes of plain objects down to some depth."""
    for leaf in leaves(state):
        if isinstance(leaf, np.ndarray) and leaf.dtype.hasobject:  # The states of a player for one replica.
            rows = [np.hstack([[], *(part.ravel() for part in _numbers_in(row, depth))]) for row in leaf]
            yield np.array([np.resize(row, max(map(len, rows))) for row in rows])
        elif isinstance(leaf, np.ndarray | np.number | int | float):
            yield np.asarray(leaf)
        elif depth and hasattr(leaf, "__dict__"):
            yield from _numbers_in(dict(vars(leaf)), depth - 1)


def _draws(match: Match, first: Transcript) -> Observations:
    """Find out how the master's weights depend on its own random numbers, and on its draws."""
    master, scenes = match.master, list(first.rounds())
    if master.randomised and not master.gives_law:
        return Observations()
    (stated, state), generator = watching_global_generators(partial(_copies_of_the_master, match, scenes, told=True))
    has_hidden_draws = bool(generator or first_difference(stated[:, :PAIRS], stated[:, PAIRS:], 1e-9))
    by_copy = [part.astype(float) for part in state if part.shape[:1] == (2 * PAIRS,)]
    keeps_its_draw = not arena_draws(master) and any(first_difference(part[:PAIRS], part[PAIRS:]) for part in by_copy)
    follows_its_draws = first_difference(np.broadcast_to(stated[:, :1], stated.shape), stated, 1e-9) is not None
    reads_its_draws = not ignores_draws_by_construction(master)
    is_open = master.randomised and arena_draws(master) and not declared(master, "ignores_own_draws")
    if reads_its_draws and is_open and not (follows_its_draws or match.game.hides_losses):
        with suppress(Exception):  # A master that reads its draw fails without it.
            reads_its_draws = first_difference(stated, _copies_of_the_master(match, scenes, told=False)[0]) is not None
    return Observations(
        read_its_draw=reads_its_draws,
        differs_by_seed=has_hidden_draws,
        differs_by_choice=follows_its_draws,
        keeps_its_draw=keeps_its_draw,
    )


def _copies_of_the_master(match: Match, scenes: Sequence[Round], told: bool) -> tuple[Array, list[Array]]:
    """Play copies with other seeds on the first replica's losses. Return their weights, and their last state's numbers.

    If they are `told` their draws, the second half are told that they made the choices of the first half.
    """
    master, game = match.master, scenes[0].turn.game
    keys, stated = stream_keys(0, "audit", range(2 * PAIRS)), []

    def for_all(part: Any) -> Any:
        return None if part is None else np.asfortranarray(part[:1].repeat(2 * PAIRS, axis=0))

    state = solo.init(master, game, Rng(keys, 0))
    try:
        for round, scene in enumerate(scenes, 1):
            offered = Offer(*map(for_all, scene.offer))
            turn = offered.turn(game, round, Rng(keys, round), for_all(scene.turn.context))
            decision = solo.decide(master, state, turn)
            stated.append(_what_gives_the_expected_loss(match, decision))
            if decision.choice is not None:
                choice = np.tile(decision.choice[:PAIRS], 2)
                prediction = None if decision.prediction is None else turn.advice[0, choice]
                decision = decision._replace(choice=choice, prediction=prediction)
            played = solo.finish(master, state, turn, offered, decision, for_all(scene.move))
            if played.score.scored is None or played.score.scored.all():
                state = solo.learn(master, state, played if told else played._replace(feedback=_blind(played.feedback)))
        return np.array(stated, float), list(_numbers_in(state))
    finally:
        lift(master).close(state)


def _blind(feedback: Any) -> Feedback:
    """Return the feedback without what tells the master its draw."""
    return Feedback(*feedback._replace(choice=None, actual=None, arm=None))


def _what_gives_the_expected_loss(match: Match, decision: Decision) -> Any:
    if match.master.randomised:
        return decision.weights
    played = (decision.vector, decision.prediction, decision.choice, decision.weights)
    return next(part for part in played if part is not None)


def _with_measures(match: Match, bounds: Sequence[Bound], first: Transcript, seen: Observations) -> Audit:
    """Add what is wrong with the metrics and the bounds, by measuring the same rounds in other ways."""
    if not (bounds or match.metrics):
        return Audit(seen)
    rounds, metrics, broken = list(first.rounds()), dict[str | None, str](), dict[int, str]()

    if seen.dependence:
        metrics = {metric.label: seen.dependence for metric in match.metrics if plays_the_match(metric)}

    def note_differences(other: Scorecard, rows: Any, others: Any, of_a_bound: str, of_a_metric: str) -> None:
        for label in together.measurements:
            if first_difference(_values(together, label)[rows], _values(other, label)[others]):
                metrics.setdefault(label, of_a_metric)
        for position, (one, twin) in enumerate(zip(together.checkers, other.checkers, strict=True)):
            if first_difference(_sides(together, one)[rows], _sides(other, twin)[others]):
                broken.setdefault(position, of_a_bound)

    try:
        together = _measured(match, bounds, first.replicas, map(Stretch.of, rounds))
        in_stretches = Scorecard(match, bounds, first.replicas)
        for stretch in first.stretches:
            now = Standing(in_stretches.add_stretch(stretch), stretch.rows.feedback)
            for position, bound in enumerate(bounds):
                if _differs_within(stretch, bound, now):
                    broken.setdefault(position, NO_STRETCHES)
        note_differences(in_stretches, ..., ..., NO_STRETCHES, NO_STRETCHES)
        for row in range(len(first.replicas))[-max(1, ROUNDS // len(rounds)) :] if len(first.replicas) > 1 else ():
            pair = range(first.replicas[row], first.replicas[row] + 2)
            alone = _measured(match, bounds, pair, (_one_replica(stretch, row) for stretch in first.stretches))
            note_differences(alone, [row], [0], MIXES_REPLICAS, MIXING)
    except PlayerFault as fault:
        return Audit(seen, fault=fault)
    except Exception:  # The run itself will meet it, and say where.
        return Audit(seen)
    for position, bound in enumerate(bounds):
        if (metric := metric_of(bound)) and metric.label in metrics:
            broken[position] = metrics[metric.label]
    return Audit(seen._replace(broken_bounds={str(position): why for position, why in broken.items()}), metrics)


def _differs_within(stretch: Stretch, bound: Bound, now: Standing) -> bool:
    """Whether formulas without a fold give other values for the rounds of a stretch at once than one by one."""
    if len(stretch.rounds) > 1 and bound.takes_stretches and bound.is_anytime and bound.fold is None:
        with suppress(Exception):  # Where a stretch fails, a run takes its rounds one by one.
            at_once, by_round = (each.sides(now) for each in (Formulas(bound), FormulasByRound(bound, stretch)))
            return not all(np.allclose(*pair, equal_nan=True) for pair in zip(at_once, by_round, strict=True))
    return False


def _one_replica(stretch: Stretch, row: int) -> Stretch:
    """Return the stretch of a block of only this replica. It is there twice, as NumPy sums a lone row otherwise."""

    def cut(tree: Any, rows: int) -> Any:
        kept = np.arange(row, rows, stretch.replicas).repeat(2)

        def of_leaf(leaf: Any) -> Any:
            has_rows = isinstance(leaf, np.ndarray) and leaf.shape[:1] == (rows,)
            return np.asfortranarray(leaf[kept]) if has_rows else leaf

        return map_leaves(of_leaf, tree)

    def notes_of(step: int) -> Any:
        return cut(stretch.at(stretch.rounds[step]).decision.notes, stretch.replicas)

    rows = cut(stretch.rows, len(stretch.rows.move))
    return Stretch.of(rows) if len(stretch.rounds) == 1 else Stretch(stretch.rounds, rows, notes_of=notes_of)


def _measured(match: Match, bounds: Sequence[Bound], replicas: range, stretches: Iterable[Stretch]) -> Scorecard:
    """Return a new scorecard after these stretches."""
    card = Scorecard(match, bounds, replicas)
    for stretch in stretches:
        card.add_stretch(stretch)
    return card


def _sides(card: Scorecard, checker: Checker) -> Array:
    """Return a row for each replica, with both sides of the bound and its premise as they stand now."""
    replicas = len(card.replicas)
    with card.blaming():
        try:
            now = card.standing(checker)
            parts = np.broadcast_arrays(*checker.formulas.sides(now), checker.formulas.premise(now))
        except Foul:
            raise
        except Exception:  # A formula that is about the last round need not work before it.
            return np.zeros((replicas, 1))
    return np.hstack(parts, dtype=float)


def _values(card: Scorecard, label: str | None) -> Array:
    return np.hstack([card.measurements[label].value(form) for form in FORMS])
