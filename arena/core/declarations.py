"""What an author has declared about a master, a metric, a loss or a kind of game. docs/interface.md has the list.

A declaration describes code. So it lapses in a subclass that overrides that code and does not declare it again.
"""

import inspect
from collections.abc import Iterable
from typing import Any

from arena.core.component import Component
from arena.core.metric import Metric
from arena.core.players import Master, Player
from arena.core.weighted import TotalsMaster, WeightedMaster

DRAWING = ("decide", "commit", "revise")
KEEPING_STATE = ("init", "update", "revise")
DESCRIBED = {
    "gives_law": DRAWING,
    "slopes": ("__call__", "gradient"),
    "needs_each_round": ("update", "of_round"),
    "takes_stretches": ("update", "of_round", "value"),
    "has_usual_rules": ("round", "score", "settle", "feedback", "observation", "reaches"),
}
"""The methods that each of these declarations is about. Any other is about every method that plays."""
OF_THE_TOTALS = ("state_from_totals", "weights_from_totals", "symmetries")
NOT_PLAYING = ("bounds", "refusal", "needs_range", "footprint", "admit", "close", *OF_THE_TOTALS)


def declared(component: Component, name: str) -> Any:
    """Return the value of a declaration, or None where it has lapsed."""
    return None if overridden_since(component, name) else getattr(component, name)


def overridden_since(component: Component, name: str) -> str | None:
    """Return a method that the declaration describes, and that a subclass of the declaring class has replaced."""
    lineage = type(component).__mro__
    declarer = next(cls for cls in lineage if name in vars(cls))
    replaced = (method for cls in lineage[: lineage.index(declarer)] for method in vars(cls))
    return next((method for method in replaced if _describes(name, declarer, method)), None)


def _describes(name: str, declarer: type, method: str) -> bool:
    if name in DESCRIBED:
        return method in DESCRIBED[name]
    if declarer is TotalsMaster:
        return method in KEEPING_STATE
    is_method = inspect.isroutine(getattr(declarer, method, None)) and not method.startswith("__")
    return is_method and method not in NOT_PLAYING


def replaced_method(component: Component, base: type, methods: Iterable[str]) -> str | None:
    """Return the first of these methods that is not the base class's own in this component."""
    return next((name for name in methods if getattr(type(component), name, None) is not getattr(base, name)), None)


def takes_stretches(player: Player) -> bool:
    """Whether a player declares that. A subclass may have changed the reply, so the declaration is not inherited."""
    return player.batch and vars(type(player)).get("takes_stretches") is True


def plays_the_match(metric: Metric) -> bool:
    """Whether a metric needs the match's own players and random numbers, which a solver or a far tail replaces."""
    return replaced_method(metric, Metric, ["in_block"]) is not None


def arena_draws(master: Master) -> bool:
    """Whether the master only gives weights, so that the draw is Arena's and the master cannot see it made."""
    return replaced_method(master, WeightedMaster, DRAWING) is None


def ignores_draws_by_construction(master: Master) -> bool:
    """Whether no code of the master's is ever shown a draw, since it only gives weights for the loss totals."""
    has_no_update = not (master.overrides("update") or master.overrides("steps"))
    return arena_draws(master) and (has_no_update or replaced_method(master, TotalsMaster, ["update"]) is None)


def why_weights_are_ignored(master: Master) -> str | None:
    """Say why `weights` would never be called, in a master that has written it."""
    has_weights = isinstance(master, WeightedMaster) and inspect.ismethod(master.weights)
    if has_weights and not master.overrides("decide") and replaced_method(master, WeightedMaster, ["weights"]):
        decider = next(cls for cls in type(master).__mro__ if "decide" in vars(cls))
        return f"{decider.__name__} never calls weights(), so override decide() instead, or extend arena.TotalsMaster"
    return None
