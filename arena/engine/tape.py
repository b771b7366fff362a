"""What was said in the rounds that have been played and not yet measured.

`Tape` takes any round, once its protocol has scored it. `PlainTape` takes the rounds of the plain loss game as bare
arrays, with one call of a kernel each, and has the protocol score a whole stretch of them at the end.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from arena.core.declarations import replaced_method
from arena.core.game import Full
from arena.core.match import Match
from arena.core.messages import Decision, Feedback, PartialFeedback, Turn
from arena.core.rounds import Notes, Offer, Round, Stretch, note_columns, round_column
from arena.core.validation import checked_notes
from arena.engine import pace
from arena.kernels.layout import Array
from arena.kernels.rounds import write_round
from arena.rules.loss_game import LossGame
from arena.rules.seating import Seating

PLAYING = (
    *("round", "consult", "offer", "checked_decision", "with_checked_weights", "checked_move", "expert_losses"),
    *("checked_losses", "score", "settle", "feedback", "glimpse", "observation", "reaches", "shown_choice", "game_of"),
    "shown_weights",
)
"""The methods of a protocol that have a part in a round."""
_FLOAT, _INTEGER = np.dtype(float), np.dtype(np.int64)


class Tape:
    """Scored rounds, which wait to be measured together."""

    def __init__(self) -> None:
        self.rounds: list[Round] = []

    def write(self, played: Round) -> bool:
        """Keep the round if it can wait, and return whether it can. One that does not count everywhere cannot."""
        for each in played.of_each_player or (played,):
            if each.score.scored is not None or not notes_can_wait(each.decision.notes, each.score.losses):
                return False
        self.rounds.append(played)
        return True

    def cut(self) -> list[Stretch]:
        """Take the rounds off the tape: as one stretch, or each by itself if they are few or unlike."""
        played, self.rounds = self.rounds, []
        joined = Stretch.joined(played) if len(played) >= pace.SHORTEST else None
        return [joined] if joined else [Stretch.of(each) for each in played]


def notes_can_wait(notes: Any, losses: Array) -> bool:
    """Whether the master's notes are only numbers, text and small arrays, which are safe once they are copied."""
    if type(notes) is not dict:
        return False
    for note in notes.values():
        is_small_array = type(note) is np.ndarray and not note.dtype.hasobject and note.size <= 3 * losses.size
        if not (is_small_array or isinstance(note, float | int | str | np.number)):
            return False
    return True


def is_loss_game(match: Match) -> bool:
    """Whether a round is just a decision and the adversary's losses, for experts who are all there."""
    game, protocol = match.game, match.game.protocol
    return (
        isinstance(protocol, LossGame)
        and replaced_method(protocol, LossGame, PLAYING) is None
        and not (game.features or game.feedback.tosses_coin or protocol.has_chance)
        and game.entry is None
        and match.latency is None
        and not (match.recorded or match.master.overrides("revise"))
    )


def is_plain_loss_game(match: Match) -> bool:
    """Whether it is such a game, and the master learns from the losses as they are."""
    return is_loss_game(match) and match.game.loss_range in (None, (0, 1))


class PlainTape:
    """Consecutive rounds of the plain loss game, in which each decision has the same parts as the `first` one."""

    def __init__(self, seating: Seating, rounds: range, first: Decision, earlier: list[Stretch]) -> None:
        self.seating, self.game, self.rounds = seating, seating.match.game, rounds
        self.replicas, master = len(seating.replicas), seating.match.master
        self.has_weights, self.has_choice = first.weights is not None, first.choice is not None
        self.is_law = bool(master.randomised and master.gives_law)
        self.shape = (self.replicas, self.game.experts)
        self.arrays = blank_arrays(self.game.experts, len(rounds) * self.replicas)
        self.notes: list[Notes] = []
        self.earlier = earlier
        """Rounds before these, with decisions of another shape, that have not been measured either."""

    def fits(self, reply: Any) -> bool:
        """Whether a reply has those parts, in just the types that the kernel takes."""
        if type(reply) is not Decision:
            return False
        choice, weights, prediction, vector, _ = reply
        if self.has_weights:
            if not (type(weights) is np.ndarray and weights.dtype == _FLOAT and weights.shape == self.shape):
                return False
        elif weights is not None:
            return False
        if self.has_choice:
            if not (type(choice) is np.ndarray and choice.dtype == _INTEGER and choice.shape == self.shape[:1]):
                return False
        elif choice is not None:
            return False
        return prediction is None and vector is None

    def write(self, decision: Decision, losses: Array) -> Feedback | None:
        """Copy the next round onto the tape, and return the master's feedback. None if the decision is not valid."""
        choice, weights, _, _, notes = decision
        step = len(self.notes)
        weights = None if weights is None else weights.copy("F")
        choice = None if choice is None else choice.copy()
        by_expert = None if weights is None else weights.T
        paid = write_round(self.arrays, step * self.replicas, by_expert, choice, losses.T, self.is_law)
        if paid is None:
            return None
        self.notes.append(checked_notes(notes) if notes else {})  # The master gets a copy of its own, too.
        game, round, notes = self.game, self.rounds.start + step, checked_notes(notes) if notes else {}
        rng = self.seating.rng("master", round, 1)
        feedback = Feedback(game, round, losses, *paid, choice, weights, notes, None, None, None, rng)
        if isinstance(game.feedback, Full):
            return feedback
        feedback = feedback._replace(glimpse=game.protocol.glimpse(Offer(), decision, feedback))
        return PartialFeedback.of(feedback) if game.hides_losses else feedback

    def cut(self) -> list[Stretch]:
        """Score the rounds that have been written, and take them off the tape."""
        earlier, notes, self.earlier, self.notes = self.earlier, self.notes, [], []
        if not notes:
            return earlier
        rounds, rows = self.rounds[: len(notes)], len(notes) * self.replicas
        weights, choices, losses = (np.asfortranarray(array[..., :rows].T) for array in self.arrays)
        columns = note_columns(notes, self.replicas)
        decision = Decision(choices if self.has_choice else None, weights if self.has_weights else None, notes=columns)
        return [*earlier, scored(self.seating, "master", rounds, None, decision, losses, notes.__getitem__)]


def blank_arrays(experts: int, rows: int) -> tuple[Array, Array, Array]:
    """Return room for the weights, the choices and the losses of so many rows, in the order that kernels take."""
    return np.empty((experts, rows)), np.empty(rows, np.int64), np.empty((experts, rows))


def scored(
    seating: Seating,
    seat: str,
    rounds: range,
    advice: Array | None,
    decision: Decision,
    moves: Array,
    notes_of: Callable[[int], Notes],
) -> Stretch:
    """Have the protocol score the rows of a stretch, all at once. The decision's notes are columns."""
    game, master, replicas = seating.game_of(seat), seating.players[seat], len(seating.replicas)
    if len(rounds) == 1:
        turn = Turn(game, rounds.start, seating.rng(seat, rounds.start), advice=advice)
        decision = decision._replace(notes=notes_of(0))
    else:
        rng = seating.rng(seat, rounds.start).over(len(rounds))
        turn = Turn(game, round_column(rounds, replicas), rng, advice=advice)
    if advice is not None:  # That adds the prediction.
        decision = game.protocol.checked_decision(decision, master, turn)
    played = game.protocol.settle(master, turn, Offer(advice), decision, moves)
    return Stretch.of(played) if len(rounds) == 1 else Stretch(rounds, played, notes_of=notes_of)
