"""Copies of a match in which the master makes other choices, and all else has the same random numbers."""

from typing import cast

import attrs
import numpy as np

from arena.core.match import Match
from arena.core.messages import Decision, Turn
from arena.core.players import Master
from arena.core.rounds import Round
from arena.errors import PlayerFault
from arena.kernels.layout import Array, chosen
from arena.rules.plain_loop import PlainPlay
from arena.rules.seating import Seating

IN_A_COPY = "That was in a copy of the match in which the master makes other choices, and not in the real game."


@attrs.frozen
class _Dictated(Master):
    """A master whose state is its next choice."""

    gives_weights: bool
    randomised = False

    def decide(self, choice: Array, turn: Turn) -> Decision:
        return Decision(choice, 1.0 * chosen(choice, turn.game.experts) if self.gives_weights else None)


def why_no_copies(match: Match) -> str | None:
    """Say why the match cannot be played again with other choices, if it cannot."""
    for player in match.players[1:]:
        if player.recorded or player.overrides("close"):
            return f"'{player.label}' lives outside Arena, or holds something that does, so it cannot be copied"
        if player.is_async:
            return f"'{player.label}' has async methods, and copies are played by plain calls"
    if not match.game.has_experts:
        return "it takes a game in which the master chooses an expert"
    if match.deadline is not None or match.game.entry is not None or any(each.may_abstain for each in match.experts):
        return "an expert may sleep, and cannot then be chosen in every round"
    if not match.game.protocol.has_any_replica:
        return "the replicas of this game differ by more than chance"
    return None


class Copies:
    """So many copies of each of a block's replicas. Row `copy * replicas + replica` is that copy of that replica."""

    def __init__(self, match: Match, replicas: range, count: int) -> None:
        master = _Dictated(gives_weights=bool(match.rivals), label="that copies are told of")
        match = attrs.evolve(match, master=master, claims=(), metrics=())
        seating = Seating(match, range(count * len(replicas)))
        seating.keys = {name: np.tile(keys, count) for name, keys in Seating(match, replicas).keys.items()}
        seating.replicas = cast(range, list(replicas) * count)  # For the messages of faults.
        self._play = PlainPlay(seating)
        self._play.start()

    def next_round(self, choices: Array) -> Round:
        """Play a round in which the master makes these choices, one for each row."""
        self._play.states["master"] = choices
        try:
            return self._play.next_round()
        except PlayerFault as fault:
            raise PlayerFault(f"{fault} {IN_A_COPY}") from None
        except Exception as error:
            error.add_note(IN_A_COPY)
            raise
