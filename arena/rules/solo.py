"""Stepping one master through a protocol's own checks and scoring, for a player or a combiner that contains it."""

from typing import Any

from arena.core.game import Game
from arena.core.lifting import lift
from arena.core.messages import Decision, Turn
from arena.core.players import Master
from arena.core.rng import Rng
from arena.core.rounds import Offer, Round
from arena.errors import InputError
from arena.kernels.layout import Array
from arena.rules.kinds import protocol_of


def require_synchronous(master: Master) -> None:
    if master.is_async:
        raise InputError(
            f"The master '{master.label or type(master).__name__}' has async methods. It can play in a run, but "
            "not in a search, a far tail, a combiner or another player, which step it directly."
        )


def init(master: Master, game: Game, rng: Rng) -> Any:
    require_synchronous(master)
    return lift(master).init(game, rng)


def decide(master: Master, state: Any, turn: Turn) -> Decision:
    """Return the master's checked decision."""
    return protocol_of(turn.game).checked_decision(lift(master).decide(state, turn), master, turn)


def finish(master: Master, state: Any, turn: Turn, offered: Offer, decision: Decision, move: Array) -> Round:
    """Score the decision, after any revision that the master is entitled to."""
    protocol = protocol_of(turn.game)
    if master.overrides("revise"):
        reply = lift(master).revise(state, protocol.hindsight(master, turn, offered, decision, move))
        decision = protocol.checked_decision(reply, master, turn)
    return protocol.settle(master, turn, offered, decision, move)


def learn(master: Master, state: Any, played: Round) -> Any:
    """Return the master's state after a round."""
    feedback = protocol_of(played.turn.game).observation(played, "master")
    return lift(master).update(state, feedback._replace(rng=played.turn.rng.for_learning()))
