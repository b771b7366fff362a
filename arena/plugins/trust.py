"""What stored data may hand to a constructor without trust.

Only text can name a file, a command or code. So text reaches a parameter only if the class itself names it, as a
choice or a default, or lists the parameter in `plain_text`.
"""

import copy
import os
import typing
from collections.abc import Collection
from typing import Any, Literal

import attrs
import numpy as np

from arena.core.component import as_tuple, parameter_types
from arena.errors import InputError
from arena.plugins.specs import spec_of


class NeedsTrust(InputError):
    """A stored value could name a file or code, and the user has not given trust."""

    def __init__(self, place: str, value: Any) -> None:
        self.reason = f"The stored value of {place} is {value!r:.200}, which could name a file to read or code to run."
        super().__init__(f"{self.reason} Read it, and pass --trust to use it.")


def construct_untrusted(cls: Any, parameters: dict[str, Any], label: Any) -> Any:
    """Make a component from stored parameters. Raise NeedsTrust if it needs one that could name a file or code."""
    names = {field.alias: field.name for field in attrs.fields(cls) if field.init}
    withheld = {key: value for key, value in parameters.items() if is_marked(cls, names[key], "withheld")}
    doubtful = {k: value for k, value in parameters.items() if k not in withheld and not admits(cls, names[k], value)}
    passed = {key: None if key in withheld else value for key, value in parameters.items() if key not in doubtful}
    held_back = doubtful | {key: value for key, value in withheld.items() if value is not None}
    if not isinstance(label, str | None):
        raise TypeError(f"a label of type {type(label).__name__}")
    try:
        component = cls(**passed, label=label)
    except Exception:
        if held_back:
            key, value = next(iter(held_back.items()))
            raise NeedsTrust(f"{key} in {cls.__name__}", value) from None
        raise
    for key, value in doubtful.items():  # It may be the default after all, from a factory or a converter.
        if not _equal(getattr(component, names[key]), value):
            raise NeedsTrust(f"{key} in {cls.__name__}", value)
    if not held_back:
        return component
    shown = copy.copy(component)  # The results go on naming it by all its parameters.
    for key, value in withheld.items():
        object.__setattr__(shown, names[key], value)
    return attrs.evolve(component, label=spec_of(shown))


def admits(cls: Any, name: str, value: Any) -> bool:
    """Whether a stored value may reach this parameter without trust."""
    if value is None or is_marked(cls, name, "plain_text") or _equal(attrs.fields_dict(cls)[name].default, value):
        return True
    leaves = [leaf for leaf in _leaves(parameter_types(cls)[name]) if leaf not in (type(None), ...)]
    if all(isinstance(leaf, type) and issubclass(leaf, str | bytes | os.PathLike) for leaf in leaves):
        return False  # Where text is expected, even a number can name a file.
    choices = [word for leaf in leaves if typing.get_origin(leaf) is Literal for word in typing.get_args(leaf)]
    return not holds_text(value, choices)


def is_marked(cls: type, name: str, marker: str) -> bool:
    """Whether the class lists a parameter under `marker`. One that declares it anew does not inherit the mark."""
    for base in cls.__mro__:
        marked = vars(base).get(marker)
        if isinstance(marked, tuple | list) and name in marked:
            return True
        if any(field.name == name and not field.inherited for field in vars(base).get("__attrs_attrs__", ())):
            break
    return False


def holds_text(value: Any, allowed: Collection[Any] = ()) -> bool:
    """Whether the value holds text that is not allowed. A component in it is skipped, as these rules made it."""
    if isinstance(value, dict):
        return holds_text(tuple(value.items()), allowed)
    if isinstance(value, tuple):
        return any(holds_text(item, allowed) for item in value)
    if isinstance(value, np.ndarray):
        return value.dtype.kind not in "biufc"
    return isinstance(value, str) and value not in allowed


def _leaves(annotation: Any) -> list[Any]:
    """Return the innermost types of an annotation. A Literal counts as one."""
    parts = typing.get_args(annotation)
    if not parts or typing.get_origin(annotation) is Literal:
        return [annotation]
    return [leaf for part in parts for leaf in _leaves(part)]


def _equal(own: Any, stored: Any) -> bool:
    """Whether a stored scalar, or a stored value with text in it, equals the class's own value."""
    return (holds_text(stored) or np.isscalar(stored)) and as_tuple(own) == as_tuple(stored)
