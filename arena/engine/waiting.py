"""Rounds that have been played one at a time, and wait to be measured together."""

import numpy as np

from arena.game.rounds import Round
from arena.game.seating import Seating
from arena.game.stretch import Stretch, stretches_of

UNCHANGING = (float, int, str, np.number)


class Waiting:
    def __init__(self, seating: Seating) -> None:
        self.seating = seating
        self.rounds: list[Round] = []

    def keeps(self, played: Round) -> bool:
        """False for a round that must be measured at once."""
        if is_kept := _can_wait(played):
            self.rounds.append(self.seating.preserved(played))
        return is_kept

    def cut(self) -> list[Stretch]:
        played, self.rounds = self.rounds, []
        return stretches_of(played)


def _can_wait(played: Round) -> bool:
    """Whether the round may be measured later: it counts in every replica, and its notes cannot change meanwhile."""
    notes, most = played.decision.notes, 3 * played.score.losses.size
    if played.score.scored is not None or type(notes) is not dict:
        return False
    for note in notes.values():
        is_small_array = type(note) is np.ndarray and not note.dtype.hasobject and note.size <= most
        if not (is_small_array or isinstance(note, UNCHANGING)):
            return False
    return True
