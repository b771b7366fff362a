"""Whether the players of a match can play its game together."""

import difflib
from typing import get_args

from arena.errors import InputError, unknown
from arena.game.declarations import why_weights_are_ignored
from arena.game.match import Match
from arena.game.messages import SIGHTS
from arena.game.players import Adversary, Law, Master, Player
from arena.game.rules import Game
from arena.study.needs import why_feedback_is_too_little

LOOKALIKES = {"update": {"learn", "learn_one", "observe", "feedback", "partial_fit"}, "bounds": {"guarantees"}}


def refusal(match: Match) -> str | None:
    """Why the match cannot be played, as a sentence."""
    game = match.game
    for player in match.players:
        _refuse_misnamed_methods(player)
    misfit = dict(filter(None, [game.protocol.refusal(match)]))
    reasons = [
        (
            "adversary",
            match.adversary,
            misfit.get("adversary") or _adversary_misfit(match.adversary, game.protocol.game_of("adversary", game)),
        ),
        ("master", match.master, misfit.get("master") or _master_misfit(match.master, match.adversary, game)),
        ("master", match.master, why_weights_are_ignored(match.master)),
        *(("expert", expert, expert.refusal(game)) for expert in match.experts),
    ]
    if not any(why for _, _, why in reasons):
        reasons.append(("master", match.master, why_feedback_is_too_little(match)))
    return next((f"The {role} '{who.label}' cannot play: {why}." for role, who, why in reasons if why), None)


def _adversary_misfit(adversary: Adversary, game: Game) -> str | None:
    if adversary.sight not in SIGHTS:
        raise unknown(f"sight of '{adversary.label}'", adversary.sight, SIGHTS)
    can_move = adversary.overrides("move") or adversary.overrides("steps") or not game.protocol.asks_adversary
    return adversary.refusal(game) if can_move else "it has no method move(self, state, view)"


def _master_misfit(master: Master, adversary: Adversary, game: Game) -> str | None:
    if isinstance(law := master.gives_law, str) and law not in (kinds := get_args(get_args(Law)[1])):
        raise unknown(f"kind of law of '{master.label}'", law, ["True", *kinds])
    if not (master.overrides("decide") or master.overrides("steps")):
        return "it has no method decide(self, state, turn)"
    if adversary.sight == "informed" and master.randomised and not master.gives_law:
        return f"it gives no weights, and the informed adversary '{adversary.label}' reads them"
    reason = master.refusal(game)
    return f"{reason}. {where}" if reason and not game.bounded and (where := adversary.why_unbounded) else reason


def _refuse_misnamed_methods(player: Player) -> None:
    """Such a player would run without complaint, and never learn or never be checked."""
    own = dir(type(player))
    for method, lookalikes in LOOKALIKES.items():
        if hasattr(player, method) and not player.overrides(method):
            for name in [*lookalikes.intersection(own), *difflib.get_close_matches(method, own, cutoff=0.8)]:
                if name != method and not name.startswith("_") and callable(getattr(player, name)):
                    raise InputError(f"'{player.label}' has {name}(), which Arena never calls. Name it {method}().")
