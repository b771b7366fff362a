"""Playing paths of the game tree: the moves are given, and so are the master's draws.

A path is played from the first round, by the game's own protocol and scorecard, so no state is ever cut or copied.
"""

from collections.abc import Collection
from contextlib import closing
from typing import Any, NamedTuple, cast

import attrs
import numpy as np

from arena.game import solo
from arena.game.bounds import Bound
from arena.game.declarations import arena_draws
from arena.game.lifting import lift
from arena.game.measurement import FORMS
from arena.game.messages import Decision, Turn, View
from arena.game.plain_loop import rounds_of
from arena.game.players import Adversary, Master
from arena.game.rng import Watch
from arena.game.scorecard import Scorecard
from arena.game.seating import Seating
from arena.kernels.layout import Array
from arena.study.probes.worst_case.batch import Reading, read
from arena.study.probes.worst_case.fingerprints import Fingerprint, States, fingerprint
from arena.study.probes.worst_case.target import NotExact, Target


class Ends(NamedTuple):
    """Of each path, after its last round."""

    law: Array
    """The probability of each branch in that round."""
    reading: Reading | None
    states: States | None
    read: set[str]
    """What of the tally the bound has looked at."""


@attrs.frozen(eq=False)
class Scripted(Adversary):
    moves: Array
    paths: Array

    def move(self, state: None, view: View) -> Array:
        return self.moves[self.paths[:, min(view.round, self.paths.shape[1]) - 1]]


class Steered:
    """Stands in for the master, and makes its draws come out as they are told to, wherever they can."""

    batch = True

    def __init__(self, master: Master, draws: Array) -> None:
        self._master, self._draws = master, draws
        self.state_after: Fingerprint | None = None

    def __getattr__(self, name: str) -> Any:
        return getattr(lift(self._master) if name in ("init", "update", "close") else self._master, name)

    def decide(self, state: Any, turn: Turn) -> Decision:
        is_past = turn.round > self._draws.shape[1]
        if is_past:
            self.state_after = fingerprint(state, len(self._draws))
        if self._master.randomised and not arena_draws(self._master):  # These numbers are for its own draw.
            turn = turn._replace(rng=turn.rng.tapped_by(None))
        decision = solo.decide(self._master, state, turn)
        if is_past or not self._master.randomised:
            return decision
        told, weights = self._draws[:, turn.round - 1].astype(int), cast(Array, decision.weights)
        is_possible = weights[np.arange(len(told)), told] > 0
        return decision._replace(choice=np.where(is_possible, told, cast(Array, decision.choice)))


def play_paths(target: Target, bound: Bound, adversary: Scripted, draws: Array, kept: Collection[str]) -> Ends:
    """`kept` says which of the master's totals, "law" and "actual", belong to the state."""
    match, (count, depth) = attrs.evolve(target.match, metrics=()), draws.shape
    master, steered, chance = match.master, Steered(match.master, draws), Watch()
    seating = Seating(attrs.evolve(match, master=cast(Master, steered), adversary=adversary), range(count))
    seating.taps |= {stream: chance for stream in seating.keys if stream != "master"}
    card, state = Scorecard(match, [bound], range(count)), None
    (checker,), form = card.checkers, FORMS[bound.kind != "sure"]
    with closing(cast(Any, rounds_of(seating))) as rounds:
        for _ in range(depth):
            card.add(played := next(rounds))
        law = np.array(played.decision.weights) if master.randomised else np.ones((count, 1))
        reading = read(card, checker) if checker.is_due(card.totals) and not checker.is_broken else None
        if depth < match.game.rounds:
            totals = card.totals
            measured = [each.states.get(form, each.states.get("actual")) for each in card.measurements.values()]
            sums = {"law": (totals.expected, totals.variance), "actual": totals.actual}
            score = fingerprint([totals.experts, [sums[name] for name in kept], measured, checker.formulas.memo], count)
            next(rounds)
            if score and (own := steered.state_after):
                state = States.of(Fingerprint(np.hstack([score.rows, own.rows]), score.layout + own.layout))
    if chance.took_numbers:
        raise NotExact("the game has random numbers of its own")
    if seating.watch.took_numbers:
        raise NotExact("the master takes random numbers of its own, so its expected loss l is random")
    if checker.is_broken or (reading and np.isnan(reading.margin).any()):
        raise NotExact(checker.reason or f"it is not a number in round {depth}")
    return Ends(law, reading, state, checker.formulas.read)
