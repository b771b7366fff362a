"""Refusing a model of feedback that does not fit the game, or whose chances are not those of its masks."""

import math

import numpy as np

from arena.errors import InputError
from arena.game.rng import Rng, stream_keys
from arena.game.rules import FeedbackModel, Game

TRIAL_CELLS = 200_000
"""Games times experts, in the trial of a model. That takes a millisecond or two."""
FALSE_ALARM = 1e-9


def require_fit(game: Game) -> None:
    model = game.feedback
    if reason := model.refusal(game) or _why_inconsistent(model, game):
        raise InputError(f"The feedback '{model.label or type(model).__name__}' does not fit the game: {reason}.")


def _why_inconsistent(model: FeedbackModel, game: Game) -> str | None:
    if game.decisions or not game.hides_losses:
        return None
    count, weights = max(10, TRIAL_CELLS // game.experts), np.arange(1.0, game.experts + 1)
    rng, weights = Rng(stream_keys(0, "feedback", range(count)), 1), weights / weights.sum()
    shares = model.checked_seen(game, rng.choice(weights), rng.uniform(), count).mean(axis=0)
    stated = np.broadcast_to(model.chances(game, np.tile(weights, (count, 1))), (count, game.experts))[0]
    worst = int(np.argmax(abs(shares - stated)))
    if not abs(shares - stated)[worst] <= math.sqrt(math.log(2 * game.experts / FALSE_ALARM) / (2 * count)):
        found = f"{shares[worst]:.3f}, and chances() gave {stated[worst]:.3f}"
        return f"in a trial it showed loss {worst} with frequency {found}"
    return None
