"""Trying to refute that a master's weights follow from the past: copies with other seeds meet the same losses.

The copies come in pairs, and the second of a pair is told that it made the first one's choices. If a pair
disagrees, the master has draws that its choices do not show. If two pairs disagree, it depends on its choices.
"""

import inspect
import random
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from arena.game import solo
from arena.game.lifting import lift
from arena.game.messages import Decision, Turn
from arena.game.players import Master
from arena.game.rng import Rng, Tap, stream_keys
from arena.game.rounds import Offer, Round
from arena.game.rules import Game
from arena.game.validation import blaming
from arena.kernels.layout import Array

PAIRS = 4


class Scene(NamedTuple):
    """What one replica's master met in one round. Each array has a single row."""

    context: Array | None
    offer: Offer
    move: Array


class Disagreement(NamedTuple):
    within_pairs: bool = False
    between_pairs: bool = False


def first_replica(played: Round) -> Scene:
    def row(part: Any) -> Any:
        return None if part is None else part[:1].copy()

    return Scene(row(played.turn.context), Offer(*map(row, played.offer)), row(played.move))


async def compare_twins(master: Master, game: Game, scenes: Sequence[Scene], luck: Tap | None = None) -> Disagreement:
    rows, player, protocol, between = range(2 * PAIRS), lift(master), game.protocol, False
    keys = stream_keys(0, "twins", rows)
    generators = global_generators()
    state = await _ready(player.init(game, Rng(keys, 0, tap=luck)))
    try:
        for round, (context, offer, move) in enumerate(scenes, 1):
            with blaming(f"master '{master.label}', in a trial of its declarations,", round, rows):
                offered, move = Offer(*map(_for_all, offer)), _for_all(move)
                turn = offered.turn(game, round, Rng(keys, round, tap=luck), _for_all(context))
                decision = protocol.checked_decision(await _ready(player.decide(state, turn)), master, turn)
                if master.overrides("revise"):
                    reply = player.revise(state, protocol.hindsight(master, turn, offered, decision, move))
                    decision = protocol.checked_decision(await _ready(reply), master, turn)
                stated = _what_gives_the_expected_loss(master, decision)
                if _differ(stated[:PAIRS], stated[PAIRS:]):
                    return Disagreement(True, True)
                between = between or _differ(stated[:1], stated)
                played = protocol.settle(master, turn, offered, _with_shared_choices(decision, turn), move)
                if played.score.scored is None or played.score.scored.all():
                    state = await _ready(solo.learn(master, state, played))
    finally:
        await _ready(player.close(state))
    shares_a_draw = generators != global_generators()  # One number for all the copies would not set them apart.
    return Disagreement(shares_a_draw, between or shares_a_draw)


def global_generators() -> dict[str, Any]:
    """The states of the generators that code may use without being given them."""
    legacy: Any = np.random.get_state()  # noqa: NPY002
    return {"numpy.random": (legacy[1].tobytes(), *legacy[2:]), "random": random.getstate()}


def _what_gives_the_expected_loss(master: Master, decision: Decision) -> Any:
    if master.randomised:
        return decision.weights
    played = (decision.vector, decision.prediction, decision.choice, decision.weights)
    return next(part for part in played if part is not None)


def _with_shared_choices(decision: Decision, turn: Turn) -> Decision:
    if decision.choice is None:
        return decision
    choice = np.tile(decision.choice[:PAIRS], 2)
    prediction = None if decision.prediction is None else turn.advice[0, choice]
    return decision._replace(choice=choice, prediction=prediction)


def _differ(first: Array, second: Array) -> bool:
    """Relative to each weight, since a far tail depends on the small ones."""
    return bool((abs(first - second) > 1e-9 * abs(first) + 1e-300).any())


def _for_all(row: Any) -> Any:
    return None if row is None else np.asfortranarray(row.repeat(2 * PAIRS, axis=0))


async def _ready(reply: Any) -> Any:
    return await reply if inspect.isawaitable(reply) else reply
