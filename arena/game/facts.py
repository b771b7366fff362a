"""What is known of a master: what Arena saw for itself, and what was declared and has survived its test."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from arena.game.declarations import arena_draws, declared, overridden_since
from arena.game.players import Master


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
        either: list[Any] = [ours or theirs for ours, theirs in zip(self, other, strict=True)]
        return Observations(*either)


class Facts(NamedTuple):
    """Each text says why a fact is not known, and is None where it is."""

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


HIDDEN = (
    "its expected loss l is itself random, since the master depends on random numbers other than the choice it plays"
)
UNSEEN = "Arena cannot see whether an outside master draws numbers of its own, which would make its l random"
KEEPS_DRAW = "the master keeps its own draw in its state (read feedback.choice instead)"
OWN_DRAWS = "the master's weights depend on its own draws"


def facts_of(master: Master, seen: Observations) -> Facts:
    law = declared(master, "gives_law") if master.randomised else None
    ignores_draws = declared(master, "ignores_own_draws")
    # Where its code has no draw of its own to make, any random number that it takes is a hidden one.
    watchable = arena_draws(master) or not master.randomised
    hidden = seen.differs_by_seed or law == "with-hidden-draws" or (watchable and seen.used_rng and not ignores_draws)
    if hidden or seen.differs_by_choice:
        why_own_draws: str | None = HIDDEN if hidden else OWN_DRAWS
    elif ignores_draws or not master.randomised or (watchable and not seen.read_its_draw):
        why_own_draws = None
    else:
        why_own_draws = "the master's weights may depend on its own draws (if not, declare ignores_own_draws)"
    why_no_law = None
    if master.randomised:
        why_no_law = _why_no_law(master, seen, why_own_draws)
    why_hidden_draws = HIDDEN if hidden else UNSEEN if master.recorded else None
    return Facts(
        master.randomised,
        law == "marginal",
        why_no_law,
        why_hidden_draws,
        why_own_draws,
        KEEPS_DRAW if seen.keeps_its_draw and why_own_draws else None,
        seen.dependence,
        seen.broken_bounds,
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
