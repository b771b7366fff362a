"""Whether the players of a match, and its model of feedback, can play its game together."""

import difflib
import math
from contextlib import suppress
from typing import get_args

import numpy as np

from arena.core.declarations import why_weights_are_ignored
from arena.core.game import FeedbackModel, Game
from arena.core.lifting import lift
from arena.core.match import Match
from arena.core.messages import SIGHTS, Hidden
from arena.core.players import Adversary, Law, Master, Player
from arena.core.rng import Rng, stream_keys
from arena.errors import InputError, unknown
from arena.rules import solo

TRIAL_CELLS = 200_000
"""Games times experts, in the trial of a model. That takes a millisecond or two."""
FALSE_ALARM = 1e-9  # The probability of refusing a model of feedback that is right.
LOOKALIKES = {"update": {"learn", "learn_one", "observe", "feedback", "partial_fit"}, "bounds": {"guarantees"}}
"""For a player's method, the names that an author may give it by mistake."""


def require_fit(game: Game) -> None:
    """Refuse a game whose model of feedback does not fit it, or contradicts itself."""
    model = game.feedback
    if reason := model.refusal(game) or _why_inconsistent(model, game):
        raise InputError(f"The feedback '{model.label or type(model).__name__}' does not fit the game: {reason}.")


def _why_inconsistent(model: FeedbackModel, game: Game) -> str | None:
    """Return a reason if, in a trial, the model shows a loss more or less often than its `chances` say."""
    if game.decisions or not game.hides_losses:
        return None
    count = max(10, TRIAL_CELLS // game.experts)
    rng = Rng(stream_keys(0, "feedback", range(count)), 1)
    weights = np.arange(1.0, game.experts + 1)
    weights /= weights.sum()
    shares = model.checked_seen(game, rng.choice(weights), rng.uniform(), count).mean(axis=0)
    stated = np.broadcast_to(model.chances(game, np.tile(weights, (count, 1))), (count, game.experts))[0]
    worst = int(np.argmax(abs(shares - stated)))
    if not abs(shares - stated)[worst] <= math.sqrt(math.log(2 * game.experts / FALSE_ALARM) / (2 * count)):
        found = f"{shares[worst]:.3f}, and chances() gave {stated[worst]:.3f}"
        return f"in a trial it showed loss {worst} with frequency {found}"
    return None


def why_feedback_is_too_little(match: Match) -> str | None:
    """Return why the master needs losses that the game hides, as far as one trial round shows, or None."""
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


def refusal(match: Match) -> str | None:
    """Return a sentence that says why the match cannot be played, or None if it can."""
    game, master, adversary = match.game, match.master, match.adversary
    for player in match.players:
        _refuse_misnamed_methods(player)
    misfit = game.protocol.refusal(match)
    by_protocol = dict([misfit]) if misfit else {}
    its_game = game.protocol.game_of("adversary", game)
    reasons = [
        ("adversary", adversary, by_protocol.get("adversary") or _adversary_misfit(adversary, its_game)),
        ("master", master, by_protocol.get("master") or _master_misfit(master, adversary, game)),
        ("master", master, why_weights_are_ignored(master)),
        *(("expert", expert, expert.refusal(game)) for expert in match.experts),
    ]
    if not any(why for _, _, why in reasons):
        reasons.append(("master", master, why_feedback_is_too_little(match)))
    return next((f"The {role} '{who.label}' cannot play: {why}." for role, who, why in reasons if why), None)


def _adversary_misfit(adversary: Adversary, game: Game) -> str | None:
    if adversary.sight not in SIGHTS:
        raise unknown(f"sight of '{adversary.label}'", adversary.sight, SIGHTS)
    can_move = adversary.overrides("move") or adversary.overrides("steps") or not game.protocol.asks_adversary
    return adversary.refusal(game) if can_move else "it has no method move(self, state, view)"


def _master_misfit(master: Master, adversary: Adversary, game: Game) -> str | None:
    law, kinds = master.gives_law, get_args(get_args(Law)[1])
    if isinstance(law, str) and law not in kinds:
        raise unknown(f"kind of law of '{master.label}'", law, ["True", *kinds])
    if not (master.overrides("decide") or master.overrides("steps")):
        return "it has no method decide(self, state, turn)"
    if adversary.sight == "informed" and master.randomised and not master.gives_law:
        return f"it gives no weights, and the informed adversary '{adversary.label}' reads them"
    reason = master.refusal(game)
    if reason and not game.bounded and adversary.why_unbounded:
        return f"{reason}. {adversary.why_unbounded}"
    return reason


def _refuse_misnamed_methods(player: Player) -> None:
    """Refuse a player with a misnamed update or bounds, since it would silently never learn or be checked."""
    own = dir(type(player))
    for method, lookalikes in LOOKALIKES.items():
        if hasattr(player, method) and not player.overrides(method):
            for name in [*lookalikes.intersection(own), *difflib.get_close_matches(method, own, cutoff=0.8)]:
                if name != method and not name.startswith("_") and callable(getattr(player, name)):
                    raise InputError(f"'{player.label}' has {name}(), which Arena never calls. Name it {method}().")
