"""A master, with experts of its own, as one expert of a larger game."""

from typing import Any, NamedTuple

import attrs
import numpy as np

from arena.core.component import as_tuple
from arena.core.game import Full, Game
from arena.core.lifting import lift
from arena.core.messages import Decision, Lesson, Turn
from arena.core.players import Expert, Master
from arena.core.rng import Rng
from arena.core.rounds import Offer
from arena.kernels.layout import Array
from arena.rules import solo
from arena.rules.advice_game import checked_advice
from arena.rules.kinds import protocol_of


class State(NamedTuple):
    game: Game
    master: Any
    experts: list[Any]
    pending: "Pending"


class Pending:
    """The decisions that await their outcome, by round. It is a cache, shared by all replicas."""

    def __init__(self) -> None:
        self.rounds: dict[int, tuple[Turn, Offer, Decision]] = {}

    def __deepcopy__(self, memo: Any) -> "Pending":
        return self


@attrs.frozen
class Committee(Expert):
    """A master over its own experts. Its prediction is the advice."""

    master: Master
    experts: tuple[Expert, ...] = attrs.field(converter=as_tuple)
    may_abstain = True

    def inner_game(self, game: Game) -> Game:
        """Return the game that the committee's own master and experts play."""
        size = sum(expert.size for expert in self.experts)
        return attrs.evolve(game, experts=size, gradient=False, complexities=None, entry=None, feedback=Full())

    def refusal(self, game: Game) -> str | None:
        members = (self.master, *self.experts)
        if any(player.recorded for player in members):
            return "an outside player cannot sit on a committee"
        if any(player.is_async for player in members):
            return "a player with async methods cannot sit on a committee"
        for player in members:
            if reason := player.refusal(self.inner_game(game)):
                return reason
        return None

    def footprint(self, game: Game) -> int:
        inner = self.inner_game(game)
        return inner.experts * 8 + sum(player.footprint(inner) for player in (self.master, *self.experts))

    def init(self, game: Game, rng: Rng) -> State:
        game = self.inner_game(game)
        master, *experts = (lift(player).init(game, rng.split()) for player in (self.master, *self.experts))
        return State(game, master, experts, Pending())

    def advise(self, state: State, turn: Turn) -> Array:
        game, count, columns = state.game, turn.rng.replicas, []
        for expert, own in zip(self.experts, state.experts, strict=True):
            reply = lift(expert).advise(own, Turn(game, turn.round, turn.rng.split(), turn.context))
            columns.append(checked_advice(game, count, expert.size, expert.may_abstain, reply))
        offered = protocol_of(game).offer(game, turn.round, count, np.asfortranarray(np.hstack(columns)))
        inner = offered.turn(game, turn.round, turn.rng, turn.context)
        decision = solo.decide(self.master, state.master, inner)
        state.pending.rounds[turn.round] = (inner, offered, decision)
        state.pending.rounds.pop(turn.round - game.longest_delay - 1, None)
        return np.where(True if offered.attended is None else offered.attended, np.asarray(decision.prediction), np.nan)

    def update(self, state: State, lesson: Lesson) -> State:
        lesson = lesson._replace(game=state.game)
        experts = [lift(e).update(own, lesson) for e, own in zip(self.experts, state.experts, strict=True)]
        master = state.master
        if decided := state.pending.rounds.get(lesson.round):
            master = solo.learn(self.master, master, solo.finish(self.master, master, *decided, lesson.outcome))
        return State(state.game, master, experts, state.pending)
