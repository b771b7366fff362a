"""Gathering rounds that were played one at a time into a stretch."""

import numpy as np

from arena.game.messages import Turn
from arena.game.rounds import Round
from arena.game.stretch import Notes, Stretch, arrays_of, assembled, round_column
from arena.kernels.layout import Array

UNCHANGING = (float, int, str, np.number)


class Tape:
    """It keeps copies, since a master may go on to change the arrays that it gave or was given."""

    first: Turn

    def __init__(self) -> None:
        self.arrays: dict[str, Array] = {}
        self.notes: list[Notes] = []

    def __len__(self) -> int:
        return len(self.notes)

    def keeps(self, played: Round, last: int) -> bool:
        """Keep the round, unless it is unlike the others and must come alone. None will follow round `last`."""
        offer, replicas = played.offer, len(played.move)
        if played.events or offer.awake is not None or offer.coin is not None or (notes := _copied(played)) is None:
            return False
        arrays, start = arrays_of(played), len(self.notes) * replicas
        if not self.notes:
            self.first, rows = played.turn, (last + 1 - played.turn.round) * replicas
            self.arrays = {
                name: np.empty((rows, *array.shape[1:]), array.dtype, "C" if replicas == 1 else "F")
                for name, array in arrays.items()
            }  # A lone replica's rows stay contiguous, since the layout decides the last digits of a sum along them.
        elif arrays.keys() != self.arrays.keys():
            return False
        place = slice(start, start + replicas)
        for name, array in arrays.items():
            self.arrays[name][place] = array
        self.notes.append(notes)
        return True

    def cut(self) -> Stretch:
        """The rounds that were kept. The tape is then empty."""
        notes, self.notes, turn = self.notes, [], self.first
        rounds, replicas = range(turn.round, turn.round + len(notes)), turn.rng.replicas
        arrays = {name: _first_rows(array, len(rounds) * replicas) for name, array in self.arrays.items()}
        if len(rounds) == 1:
            return Stretch.of(assembled(turn.game, turn.round, turn.rng, arrays, notes[0]))
        rng = turn.rng.over(len(rounds))
        return Stretch(rounds, assembled(turn.game, round_column(rounds, replicas), rng, arrays, {}), notes)


def _copied(played: Round) -> Notes | None:
    """The master's notes, if they are no more than numbers and small arrays."""
    if type(played.decision.notes) is not dict:
        return None
    notes = played.decision.notes.copy()
    for name, note in notes.items():
        if type(note) is np.ndarray and not note.dtype.hasobject and note.size <= 3 * played.score.losses.size:
            notes[name] = note.copy("K")
        elif not isinstance(note, UNCHANGING):
            return None
    return notes


def _first_rows(array: Array, count: int) -> Array:
    return array if len(array) == count else array[:count].copy("K")
