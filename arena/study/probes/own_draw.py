"""Whether a master keeps its own draw. The game tree and far tails put another in its place, which is then wrong.

Two copies of its state decide the same turn with opposite luck, and then learn the same round. They must end alike.
"""

import io
import pickle
from collections.abc import Callable
from types import FunctionType
from typing import Any

import xxhash

from arena.game.component import Component
from arena.game.declarations import arena_draws, is_built_in
from arena.game.lifting import lift
from arena.game.messages import Feedback, Turn
from arena.game.players import Master
from arena.game.rng import Lopsided
from arena.game.rules import Game
from arena.game.states import snapshot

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
        if self.is_needed and self.is_chosen(turn.round) and (copies := self._copies(state)):
            turns = (snapshot(turn)._replace(rng=turn.rng.tapped_by(Lopsided(flipped))) for flipped in (False, True))
            notes = [getattr(reply, "notes", None) for reply in map(self.master.decide, copies, turns)]
            self.fault = self.fault or (KEEPS_IT if self._differ(copies) else None)
            if self._differ(notes):
                self.notes[turn.round] = notes
        return self.master.decide(state, turn)

    def update(self, state: Any, feedback: Feedback) -> Any:
        if feedback.round in self.notes and (copies := self._copies(state)):
            told = (snapshot(feedback._replace(notes=notes)) for notes in self.notes[feedback.round])
            if self._differ(list(map(self.master.update, copies, told))):
                self.fault = self.fault or KEEPS_IT
        return self.master.update(state, feedback)

    def _copies(self, state: Any) -> list[Any]:
        try:
            return [snapshot(state), snapshot(state)]
        except Exception as error:
            self.fault = f"the master makes its own draw, and its state cannot be copied to see if it keeps it: {error}"
            return []

    def _differ(self, pair: list[Any]) -> bool:
        """What cannot be compared counts as different."""
        first, second = map(digest, pair)
        return first is None or first != second


def digest(state: Any) -> bytes | None:
    """Equal digests mean equal states, within one process. None where the state cannot be read."""
    try:
        _Digester(file := io.BytesIO()).dump(state)
    except Exception:
        return None
    return xxhash.xxh3_128_digest(file.getvalue())


class _Digester(pickle.Pickler):
    def persistent_id(self, part: Any) -> int | None:
        """These never change, and a class that was defined inside a function has no other name."""
        return id(part) if isinstance(part, type | FunctionType | Game | Component) else None
