"""Refusing a model of feedback that does not fit the game, or whose chances are not those of its masks."""

import math

import numpy as np

from arena.errors import InputError
from arena.game.declarations import is_built_in
from arena.game.feedback.model import FeedbackModel
from arena.game.rng import Rng, stream_keys
from arena.game.rules import Game

TRIAL_CELLS, FALSE_ALARM = 10**6, 1e-9


def require_fit(game: Game) -> None:
    model = game.feedback
    is_tested = is_built_in(type(model)) and type(model) is not FeedbackModel
    if reason := model.refusal(game) or (not is_tested and _why_inconsistent(model, game)):
        raise InputError(f"The feedback '{model.label or type(model).__name__}' does not fit the game: {reason}.")


def _why_inconsistent(model: FeedbackModel, game: Game) -> str | None:
    if missing := [name for name in ("seen", "chances") if getattr(type(model), name) is getattr(FeedbackModel, name)]:
        return f"it has no method {missing[0]}()"
    if game.decisions:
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
