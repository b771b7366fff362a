"""When a bound applies to a match, and when the match has an expected loss at all."""

from arena.game.bounds import Bound
from arena.game.facts import Facts
from arena.game.messages import SIGHTS, Sight
from arena.game.rules import Game

SLEEP = "an expert slept, and the bound assumes that every expert answers in every round"
SEES_DRAW = "the adversary sees this round's draw, so the weights do not give the expected loss"


def why_no_expected_loss(facts: Facts, sight: Sight) -> str | None:
    if facts.randomised and sight == "clairvoyant":
        return SEES_DRAW
    if facts.marginal and sight != "oblivious":
        return (
            f"the law is marginal, as when a perturbation is drawn once, and the {sight} adversary can learn the "
            "draw, so the weights do not give the expected loss"
        )
    return facts.why_no_law


def why_not_applicable(bound: Bound, facts: Facts, sight: Sight, game: Game) -> str | None:
    """The first hypothesis that fails, of those that do not depend on the losses."""
    if reason := bound.unmet or _why_draws_matter(bound, facts, sight):
        return reason
    if bound.metric == "pseudo-regret" and game.decisions is not None:
        return "the pseudo-regret is measured against experts, and this game has a decision set"
    if not game.bounded and "unbounded" not in bound.survives:
        return "the losses have no stated range"
    if game.longest_delay and "delay" not in bound.survives:
        return "feedback is delayed, and the bound assumes that it is prompt"
    if game.entry is not None and "entry" not in bound.survives:
        return "experts enter late, and the bound is not stated for that"
    return None


def _why_draws_matter(bound: Bound, facts: Facts, sight: Sight) -> str | None:
    if bound.against != "informed" and SIGHTS.index(sight) > SIGHTS.index(bound.against):
        return f"it is claimed against {bound.against} adversaries, and this one is {sight}"
    if "seen-draws" in bound.survives:
        return None
    if sight == "clairvoyant" and (facts.randomised or facts.why_hidden_draws) and bound.against != sight:
        return SEES_DRAW
    if bound.kind != "sure":
        return None
    if reason := why_no_expected_loss(facts, sight):
        return reason
    if facts.why_hidden_draws and "hidden-draws" not in bound.survives:
        return f"{facts.why_hidden_draws}; a theorem on the mean of l takes kind='mean'"
    return None
