"""What is known of a master, by what Arena saw and what was declared, and so which bounds apply to its match."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from arena.core.bounds import Bound
from arena.core.declarations import arena_draws, declared, overridden_since
from arena.core.game import Game
from arena.core.messages import SIGHTS, Sight
from arena.core.players import Master

SLEEP = "an expert slept, and the bound assumes that every expert answers in every round"
SHOWS_DRAW = "the master's weights depend on random numbers of its own, which an informed adversary may see in them"
SEES_DRAW = "the adversary sees this round's draw, so the weights do not give the expected loss"
HIDDEN = (
    "its expected loss l is itself random, since the master depends on random numbers other than the choice it plays"
)
UNSEEN = "Arena cannot see whether an outside master draws numbers of its own, which would make its l random"
KEEPS_DRAW = "the master keeps its own draw in its state (read feedback.choice instead)"
OWN_DRAWS = "the master's weights depend on its own draws"


class Observations(NamedTuple):
    """What came to light while a master played. Before play it is empty, and facts are the most to hope for."""

    used_rng: bool = False
    """Whether the master's own code took random numbers."""
    read_its_draw: bool = False
    """Whether it may look at the choice played, or at the actual loss."""
    differs_by_seed: bool = False
    """Whether two copies with the same past, choices included, played otherwise."""
    differs_by_choice: bool = False
    """Whether two copies with the same past losses gave other weights."""
    keeps_its_draw: bool = False
    """Whether two copies with the same past, choices included, ended in other states."""
    contradiction: str | None = None
    """How its draws contradict its weights."""
    dependence: str | None = None
    """Why the replicas are not known to be independent games."""
    broken_bounds: Mapping[str, str] = {}
    """Why a stated bound cannot be judged, by its position in the list."""

    def with_those_of(self, other: "Observations") -> "Observations":
        """Return what either of the two has observed."""
        either: list[Any] = [ours or theirs for ours, theirs in zip(self, other, strict=True)]
        return Observations(*either)


class Facts(NamedTuple):
    """What is known of a master. Each text says why a fact is not known, and is None where it is."""

    randomised: bool
    """Whether the choice is drawn."""
    marginal: bool
    """Whether the weights are the law of the choice only given the losses, and not given the past choices too."""
    why_no_law: str | None
    why_hidden_draws: str | None
    """Why the weights are not known to follow from the past losses and choices."""
    why_own_draws: str | None
    """Why the weights are not known to follow from the past losses alone."""
    why_draws_are_fixed: str | None
    """Why a solver or a far tail cannot put another choice in the place of the master's own draw."""
    why_dependent: str | None = None
    """Why the replicas are not known to be independent games."""
    broken_bounds: Mapping[str, str] = {}
    """Why a stated bound cannot be judged, by its position in the list."""


def facts_of(master: Master, seen: Observations) -> Facts:
    """Return what follows from a master's declarations and from what was seen of it."""
    law = declared(master, "gives_law") if master.randomised else None
    ignores_draws = declared(master, "ignores_own_draws")
    # Where its code has no draw of its own to make, any random number that it takes is a hidden one.
    watchable = arena_draws(master) or not master.randomised
    hidden = seen.differs_by_seed or law == "with-hidden-draws" or (watchable and seen.used_rng and not ignores_draws)
    why_hidden_draws = UNSEEN if master.recorded else None
    why_own_draws: str | None
    if hidden:
        why_hidden_draws = why_own_draws = HIDDEN
    elif seen.differs_by_choice:
        why_own_draws = OWN_DRAWS
    elif ignores_draws or not master.randomised or (watchable and not seen.read_its_draw):
        why_own_draws = None
    else:
        why_own_draws = "the master's weights may depend on its own draws (if not, declare ignores_own_draws)"
    return Facts(
        randomised=master.randomised,
        marginal=law == "marginal",
        why_no_law=_why_no_law(master, seen, why_own_draws) if master.randomised else None,
        why_hidden_draws=why_hidden_draws,
        why_own_draws=why_own_draws,
        why_draws_are_fixed=KEEPS_DRAW if seen.keeps_its_draw and why_own_draws else None,
        why_dependent=seen.dependence,
        broken_bounds=seen.broken_bounds,
    )


def _why_no_law(master: Master, seen: Observations, why_own_draws: str | None) -> str | None:
    if not master.gives_law:
        return "the master gives no law, so it has no expected loss l"
    if seen.contradiction:
        return f"the master's draws contradict its weights: {seen.contradiction}"
    if method := overridden_since(master, "gives_law"):
        return (
            f"the master has its own {method}(), so its weights are not known to be its law (if so, declare gives_law)"
        )
    if master.gives_law == "marginal" and why_own_draws:
        return f"a marginal law must follow from the losses alone, and {why_own_draws}"
    return None


def why_no_expected_loss(facts: Facts, sight: Sight) -> str | None:
    """Return why the weights do not give the expected loss against an adversary with this sight, or None."""
    if facts.randomised and sight == "clairvoyant":
        return SEES_DRAW
    if facts.marginal and sight != "oblivious":
        return (
            f"the law is marginal, as when a perturbation is drawn once, and the {sight} adversary can learn the "
            "draw, so the weights do not give the expected loss"
        )
    return facts.why_no_law


def why_not_applicable(bound: Bound, facts: Facts, sight: Sight, game: Game) -> str | None:
    """Return the first of the bound's hypotheses that fails, among those that do not depend on the losses."""
    if bound.unmet:
        return bound.unmet
    needs_independence = bound.kind != "sure" or facts.why_hidden_draws
    if needs_independence and facts.why_dependent:
        return facts.why_dependent
    departures = (reason for word, reason in game.departures.items() if word not in bound.survives)
    return _why_draws_matter(bound, facts, sight) or next(departures, None)


def _why_draws_matter(bound: Bound, facts: Facts, sight: Sight) -> str | None:
    if bound.against != "informed" and SIGHTS.index(sight) > SIGHTS.index(bound.against):
        cause = why_no_expected_loss(facts, sight) if bound.kind == "sure" else None
        return cause or f"it is claimed against {bound.against} adversaries, and this one is {sight}"
    if "seen-draws" in bound.survives:
        return None
    if sight == "clairvoyant" and (facts.randomised or facts.why_hidden_draws) and bound.against != sight:
        return SEES_DRAW
    minds_hidden_draws = facts.why_hidden_draws and "hidden-draws" not in bound.survives
    if bound.kind != "sure":
        return SHOWS_DRAW if minds_hidden_draws and sight == "informed" else None
    if not bound.is_on_the_law:
        return None
    if reason := why_no_expected_loss(facts, sight):
        return reason
    if minds_hidden_draws:
        return f"{facts.why_hidden_draws}; a theorem on the mean of l takes kind='mean'"
    return None
