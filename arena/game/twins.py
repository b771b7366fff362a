"""Trying to refute that a master's weights follow from the past: copies with other seeds meet the same losses.

The copies come in pairs, and the second of a pair is told that it made the first one's choices. If a pair
disagrees, the master has draws that its choices do not show. If two pairs disagree, it depends on its choices.
"""

import copy
import inspect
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
    """The two halves play apart, so that even one number from a global generator sets them apart."""
    first = await _play(master, game, scenes, range(PAIRS), luck)
    second = await _play(master, game, scenes, range(PAIRS, 2 * PAIRS), luck, [choice for _, choice in first])
    within = any(_differ(one, other) for (one, _), (other, _) in zip(first, second, strict=True))
    return Disagreement(within, within or any(_differ(stated[:1], stated) for stated, _ in first))


async def _play(
    master: Master, game: Game, scenes: Sequence[Scene], rows: range, luck: Tap | None, told: Sequence[Any] = ()
) -> list[tuple[Array, Array | None]]:
    """For each round, what gives the expected loss, and the choice. `told` has choices to put in its place."""
    player, protocol, keys, said = lift(master), game.protocol, stream_keys(0, "twins", rows), []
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
                said.append(copy.deepcopy((_what_gives_the_expected_loss(master, decision), decision.choice)))
                if told:
                    decision = _with_choice(decision, told[round - 1], turn)
                played = protocol.settle(master, turn, offered, decision, move)
                if played.score.scored is None or played.score.scored.all():
                    state = await _ready(solo.learn(master, state, played))
    finally:
        await _ready(player.close(state))
    return said


def _what_gives_the_expected_loss(master: Master, decision: Decision) -> Any:
    if master.randomised:
        return decision.weights
    played = (decision.vector, decision.prediction, decision.choice, decision.weights)
    return next(part for part in played if part is not None)


def _with_choice(decision: Decision, choice: Array | None, turn: Turn) -> Decision:
    if choice is None:
        return decision
    prediction = None if decision.prediction is None else turn.advice[0, choice]
    return decision._replace(choice=choice, prediction=prediction)


def _differ(first: Array, second: Array) -> bool:
    """Relative to each weight, since a far tail depends on the small ones."""
    return bool((abs(first - second) > 1e-9 * abs(first) + 1e-300).any())


def _for_all(row: Any) -> Any:
    return None if row is None else np.asfortranarray(row.repeat(PAIRS, axis=0))


async def _ready(reply: Any) -> Any:
    return await reply if inspect.isawaitable(reply) else reply
