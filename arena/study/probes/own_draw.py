"""Whether a master keeps its own draw. The game tree and far tails put another in its place, which is then wrong.

Two copies of its state decide the same turn with opposite luck, and then learn the same round. They must end alike.
"""

import io
import pickle
from collections.abc import Callable
from copy import deepcopy
from types import FunctionType
from typing import Any

from arena.game.declarations import arena_draws, is_built_in
from arena.game.lifting import lift
from arena.game.messages import Feedback, Turn
from arena.game.players import Master
from arena.game.rng import TAP, Lopsided
from arena.game.rules import Game

KEEPS_IT = "the master keeps its own draw in its notes or its state (read feedback.choice instead)"


def draws_for_itself(master: Master) -> bool:
    """Whether the draw is made by code of a user's."""
    return master.randomised and not (arena_draws(master) or is_built_in(type(master)))


class DrawTrial:
    """Stands in for the master, and tries it in the chosen rounds."""

    def __init__(self, master: Master, is_chosen: Callable[[int], bool]) -> None:
        self.master, self.is_needed, self.is_chosen = lift(master), draws_for_itself(master), is_chosen
        self.fault: str | None = None
        self.notes: dict[int, list[Any]] = {}
        """By round, those of the two copies where they differ, for as long as feedback may come."""

    def decide(self, state: Any, turn: Turn) -> Any:
        self.notes.pop(turn.round - turn.game.longest_delay - 2, None)
        if self.is_needed and self.is_chosen(turn.round) and (copies := self._copies(state, turn)):
            notes = [getattr(self.master.decide(*each), "notes", None) for each in copies]
            self._require_alike([state for state, _ in copies], turn.game)
            if _differ(notes, turn.game):
                self.notes[turn.round] = notes
        return self.master.decide(state, turn)

    def update(self, state: Any, feedback: Feedback) -> Any:
        if feedback.round in self.notes and (copies := self._copies(state, feedback)):
            pairs = zip(copies, self.notes[feedback.round], strict=True)
            learned = [self.master.update(own, told._replace(notes=notes)) for (own, told), notes in pairs]
            self._require_alike(learned, feedback.game)
        return self.master.update(state, feedback)

    def _copies(self, state: Any, message: Turn | Feedback) -> list[tuple[Any, Any]]:
        """Every Rng in them is lopsided, and in the second the other way."""
        game = message.game
        try:
            return [deepcopy((state, message), {id(game): game, TAP: Lopsided(way)}) for way in (False, True)]
        except Exception as error:
            self.fault = f"the master makes its own draw, and its state cannot be copied to see if it keeps it: {error}"
            return []

    def _require_alike(self, states: list[Any], game: Game) -> None:
        self.fault = self.fault or (KEEPS_IT if _differ(states, game) else None)


def _differ(pair: list[Any], game: Game) -> bool:
    """What cannot be compared counts as different."""

    class Writer(pickle.Pickler):
        def persistent_id(self, part: Any) -> Any:
            """What stands for the game, the luck, and code that may have been defined inside a function."""
            if isinstance(part, FunctionType):
                return id(part.__code__), part.__defaults__, [cell.cell_contents for cell in part.__closure__ or ()]
            if isinstance(part, type):
                return part.__qualname__
            return "given" if part is game or isinstance(part, Lopsided) else None

    first, second = io.BytesIO(), io.BytesIO()
    try:
        for file, each in zip((first, second), pair, strict=True):
            Writer(file).dump(each)
    except Exception:
        return True
    return first.getvalue() != second.getvalue()
