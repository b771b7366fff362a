"""Finding out whether a master needs more feedback than the game gives, by playing one round with it."""

from contextlib import suppress

import numpy as np

from arena.game import solo
from arena.game.lifting import lift
from arena.game.match import Match
from arena.game.messages import Hidden
from arena.game.rng import Rng, stream_keys


def why_feedback_is_too_little(match: Match) -> str | None:
    """A master that passes this, and reads a hidden loss later, is stopped then with the same message."""
    game, master = match.game, match.master
    if not game.hides_losses:
        return None
    if master.overrides("revise"):
        return "it reads all the losses before it decides"
    if master.is_async or master.recorded:
        return None
    with suppress(Exception):  # Any other failure is left to the game itself, which says where it happens.
        try:
            _play_a_round(match)
        except Hidden as hidden:
            return f"it {str(hidden).rstrip(',')}"
    return None


def _play_a_round(match: Match) -> None:
    game, master, keys = match.game, match.master, stream_keys(0, "master", range(1))
    advice = np.ones((1, game.experts, game.arms)) / game.arms if game.arms else np.ones((1, game.experts))
    offered = game.protocol.offer(game, 1, 1, advice if match.experts else None)
    offered = offered._replace(coin=np.zeros(1), chance=np.full(1, 0.5))
    turn = offered.turn(game, 1, Rng(keys, 1), np.ones((1, game.features)) if game.features else None)
    move = np.ones((1, game.arms or game.experts) if game.protocol.sets == "losses" else 1)
    state = solo.init(master, game, Rng(keys, 0))
    try:
        solo.learn(master, state, solo.finish(master, state, turn, offered, solo.decide(master, state, turn), move))
    finally:
        lift(master).close(state)
