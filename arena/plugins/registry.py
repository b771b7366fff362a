"""Installed players, found through entry points. The built-in ones register like anyone's."""

from functools import cache
from importlib.metadata import Distribution, EntryPoint, entry_points
from typing import Any

from arena.core.component import Component
from arena.core.countable import Countable
from arena.core.decisions import GridPaths, Oracle
from arena.core.game import FeedbackModel
from arena.core.losses import Loss
from arena.core.metric import Metric
from arena.core.normal_form import MatrixGame
from arena.core.players import Adversary, Expert, Master
from arena.errors import InputError, unknown
from arena.plugins import built_in
from arena.rules.protocol import Protocol

DISTRIBUTION = "regret-arena"
KINDS: dict[str, tuple[str, tuple[type, ...]]] = {
    "master": ("arena.masters", (Master,)),
    "adversary": ("arena.adversaries", (Adversary,)),
    "expert": ("arena.experts", (Expert, Countable)),
    "loss": ("arena.losses", (Loss,)),
    "decision set": ("arena.decisions", (GridPaths, Oracle)),
    "metric": ("arena.metrics", (Metric,)),
    "feedback": ("arena.feedback", (FeedbackModel,)),
    "game": ("arena.games", (Protocol, MatrixGame)),
}


@cache
def _installed() -> Any:
    return entry_points()


@cache
def entries(kind: str) -> dict[str, list[EntryPoint]]:
    """Return the entry points that claim each name, the built-in one first."""
    claims: dict[str, list[EntryPoint]] = {}
    for entry in _installed().select(group=KINDS[kind][0]):
        claims.setdefault(entry.name, []).append(entry)
    return {name: sorted(found, key=lambda entry: not is_built_in(entry)) for name, found in claims.items()}


def is_built_in(entry: EntryPoint) -> bool:
    return _module(entry).partition(".")[0] == "arena"


def _module(entry: EntryPoint) -> str:
    """Return an entry's module. Arena's adversaries load under another name, which no user's file can take."""
    package, _, rest = entry.module.partition(".")
    is_own = package == "adversaries" and entry.dist is not None and _name(entry.dist) == DISTRIBUTION
    return f"{built_in.__name__}.{rest}" if is_own else entry.module


@cache
def _name(distribution: Distribution) -> str:
    return distribution.name  # Each look-up parses the whole metadata file.


def _load(entry: EntryPoint) -> Any:
    return EntryPoint(entry.name, entry.value.replace(entry.module, _module(entry), 1), entry.group).load()


def provider(entry: EntryPoint) -> str:
    """Return how a message names the package that registered an entry."""
    return f"{entry.dist.name} ({entry.value})" if entry.dist else entry.value


def find(kind: str, name: str) -> type[Any]:
    """Return the class that is registered under a name, or raise InputError."""
    claims = entries(kind).get(name) or entries(kind).get(name.lower().replace("_", "-"))
    if not claims:
        raise unknown(kind, name, entries(kind))
    if len(claims) > 1 and not is_built_in(claims[0]):
        raise InputError(f"The {kind} '{name}' is registered twice: by {' and '.join(map(provider, claims))}.")
    try:
        cls = _load(claims[0])
    except (Exception, SystemExit) as error:
        raise InputError(
            f"The {kind} '{name}' of {provider(claims[0])} cannot be loaded: {type(error).__name__}: {error}"
        ) from error
    return require_kind(kind, cls, f"The {kind} '{name}' of {provider(claims[0])}")


def require_kind(kind: str, cls: Any, subject: str) -> type[Any]:
    if not (isinstance(cls, type) and issubclass(cls, KINDS[kind][1])):
        raise InputError(f"{subject} is not a subclass of arena.{KINDS[kind][1][0].__name__}.")
    return cls


def kind_of(cls: type) -> str | None:
    return next((kind for kind, (_, bases) in KINDS.items() if issubclass(cls, bases)), None)


def name_of(cls: type[Component]) -> str | None:
    """Return the name under which exactly this class is registered, if it is."""
    kind = kind_of(cls)
    if kind is None:
        return None
    for name, claims in entries(kind).items():
        entry = claims[0]
        same_package = _module(entry).partition(".")[0] == cls.__module__.partition(".")[0]
        if same_package and entry.attr == cls.__name__ and (len(claims) == 1 or is_built_in(entry)):
            return name if _load(entry) is cls else None
    return None
