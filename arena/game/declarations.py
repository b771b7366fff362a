"""What the author of a master or a metric has declared about it. docs/plugins.md lists the declarations for users.

A declaration describes code. So it lapses in a subclass that overrides that code and does not declare it again.
"""

import inspect
from typing import Any

from arena.game.component import Component, parts_of
from arena.game.players import Master
from arena.game.weighted import TotalsMaster, WeightedMaster

DRAWING = frozenset({"decide", "commit", "revise"})
KEEPING_STATE = frozenset({"init", "update", "revise"})
NOT_PLAYING = frozenset(
    {"bounds", "refusal", "needs_range", "footprint", "admit", "close", "state_from_totals", "symmetries"}
)


def declared(component: Component, name: str) -> Any:
    """The value of a declaration; None where it has lapsed."""
    return None if overridden_since(component, name) else getattr(component, name)


def overridden_since(component: Component, name: str) -> str | None:
    """A method that the declaration describes, and that a subclass of the declaring class has replaced."""
    lineage = type(component).__mro__
    declarer = next(cls for cls in lineage if name in vars(cls))
    replaced = (method for cls in lineage[: lineage.index(declarer)] for method in vars(cls))
    return next((method for method in replaced if _describes(name, declarer, method)), None)


def _describes(name: str, declarer: type, method: str) -> bool:
    if name == "gives_law":
        return method in DRAWING
    if name == "needs_each_round":
        return method in ("update", "of_round")
    if declarer is TotalsMaster:
        return method in KEEPING_STATE
    return (
        inspect.isroutine(getattr(declarer, method, None)) and not method.startswith("__") and method not in NOT_PLAYING
    )


def arena_draws(master: Master) -> bool:
    """Whether the master only gives weights, so that the draw is Arena's and the master cannot see it made."""
    return all(getattr(type(master), method, None) is getattr(WeightedMaster, method) for method in DRAWING)


def why_weights_are_ignored(master: Master) -> str | None:
    """Some built-in masters have a `decide` of their own, which passes over the `weights` of a subclass."""
    decider = next(cls for cls in type(master).__mro__ if "decide" in vars(cls))
    is_own_decide = is_built_in(decider) and decider is not WeightedMaster
    lacks_weights = getattr(decider, "weights", None) is WeightedMaster.weights
    weights = getattr(master, "weights", None)
    if is_own_decide and lacks_weights and inspect.ismethod(weights) and not is_built_in(weights):
        return f"{decider.__name__} never calls weights(), so override decide() instead, or extend arena.TotalsMaster"
    return None


def is_built_in(code: Any) -> bool:
    """Arena's own masters and formulas are put to the proof by its tests, and not again in every run."""
    return str(getattr(code, "__module__", "")).startswith("arena.")


def has_users_code(components: Any) -> bool:
    """Among them or their parameters."""
    code = [type(part) if isinstance(part, Component) else part for part in parts_of(components)]
    return any(callable(each) and not is_built_in(each) for each in code)
