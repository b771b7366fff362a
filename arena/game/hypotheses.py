"""When a bound applies to a match, and when the match has an expected loss at all."""

from arena.game.bounds import Bound
from arena.game.messages import Sight
from arena.game.players import Master
from arena.game.rules import Game

SLEEP = "an expert slept, and the bound assumes that every expert answers in every round"


def why_no_expected_loss(master: Master, sight: Sight) -> str | None:
    if master.randomised and not master.gives_law:
        return _why_draws_are_seen(master, sight) or "the master gives no law, so it has no expected loss l"
    return _why_draws_are_seen(master, sight)


def _why_draws_are_seen(master: Master, sight: Sight) -> str | None:
    if master.randomised and master.uses_own_draws and not master.draws_afresh:
        return "the perturbation is drawn once and the rate depends on it, so the weights do not give the expected loss"
    if not master.randomised or sight == "oblivious":
        return None
    if sight == "clairvoyant":
        return "the adversary sees this round's draw, so the weights do not give the expected loss"
    if not master.draws_afresh:
        return (
            f"the perturbation is drawn once and the {sight} adversary can learn it, "
            "so the weights do not give the expected loss"
        )
    return None


def why_not_applicable(bound: Bound, master: Master, sight: Sight, game: Game) -> str | None:
    """The first hypothesis that is known to fail before play."""
    blind = why_no_expected_loss if bound.kind == "sure" else _why_draws_are_seen
    if reason := bound.unmet or (None if "seen-draws" in bound.survives else blind(master, sight)):
        return reason
    if not game.bounded and "unbounded" not in bound.survives:
        return "the losses have no stated range"
    if game.longest_delay and "delay" not in bound.survives:
        return "feedback is delayed, and the bound assumes that it is prompt"
    if game.entry is not None and "entry" not in bound.survives:
        return "experts enter late, and the bound is not stated for that"
    return None
