"""When a bound applies to a match, and when the match has an expected loss at all."""

from arena.game.bounds import Bound
from arena.game.facts import Facts
from arena.game.messages import SIGHTS, Sight
from arena.game.rules import Game

SLEEP = "an expert slept, and the bound assumes that every expert answers in every round"
SHOWS_DRAW = "the master's weights depend on random numbers of its own, which an informed adversary may see in them"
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
    needs_independence = bound.kind != "sure" or facts.why_hidden_draws
    if reason := bound.unmet or (needs_independence and facts.why_dependent) or _why_draws_matter(bound, facts, sight):
        return reason
    return next((reason for word, reason in game.departures.items() if word not in bound.survives), None)


def _why_draws_matter(bound: Bound, facts: Facts, sight: Sight) -> str | None:
    if bound.against != "informed" and SIGHTS.index(sight) > SIGHTS.index(bound.against):
        cause = bound.kind == "sure" and why_no_expected_loss(facts, sight)
        return cause or f"it is claimed against {bound.against} adversaries, and this one is {sight}"
    if "seen-draws" in bound.survives:
        return None
    if sight == "clairvoyant" and (facts.randomised or facts.why_hidden_draws) and bound.against != sight:
        return SEES_DRAW
    shows_draw = sight == "informed" and facts.why_hidden_draws and "hidden-draws" not in bound.survives
    if bound.kind == "sure" and not bound.is_on_the_law:
        return None
    if bound.kind != "sure":
        return SHOWS_DRAW if shows_draw else None
    if reason := why_no_expected_loss(facts, sight):
        return reason
    if facts.why_hidden_draws and "hidden-draws" not in bound.survives:
        return f"{facts.why_hidden_draws}; a theorem on the mean of l takes kind='mean'"
    return None
