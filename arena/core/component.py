"""The base of everything that a scenario names: a frozen record of parameters."""

import inspect
import math
import sys
import typing
from collections.abc import Callable, Iterator
from functools import cache
from numbers import Real
from typing import Any, ClassVar, Literal

import attrs

from arena.core.tree import Immutable
from arena.errors import FROZEN, InputError, unknown


@attrs.frozen
class Component(Immutable):
    """A player, loss, metric or kind of game. Its attrs fields are its parameters, which a spec can set."""

    label: str | None = attrs.field(default=None, kw_only=True, eq=False, repr=False)
    """The name shown in results. By default it is the spec."""
    plain_text: ClassVar[tuple[str, ...]] = ()
    """The parameters whose text is only data: never a path, a command, a spec or code."""
    withheld: ClassVar[tuple[str, ...]] = ()
    """The parameters that a replay does without, such as the path of stored data. Without trust they are None."""

    def __init_subclass__(cls) -> None:
        code = getattr(vars(cls).get("__init__"), "__code__", None)
        if code is not None and not code.co_filename.startswith("<attrs"):
            raise InputError(f"{cls.__name__} has an __init__ of its own. {FROZEN}")

    def __attrs_post_init__(self) -> None:
        for name, annotation in parameter_types(type(self)).items():
            choices = typing.get_args(annotation)
            if typing.get_origin(annotation) is Literal and getattr(self, name) not in choices:
                raise unknown(name, getattr(self, name), choices)

    def lacks(self, method: str) -> InputError:
        """Return the error for a method that a subclass had to write and did not."""
        parameters = ", ".join(["self", *inspect.signature(getattr(self, method)).parameters])
        return InputError(f"{type(self).__name__} has no method {method}({parameters}), which it needs.")


def parameters_of(function: Callable[..., Any]) -> list[inspect.Parameter]:
    """Return a function's parameters. Its annotations are not evaluated, since they may name what is not imported."""
    if sys.version_info >= (3, 14):
        from annotationlib import Format

        return list(inspect.signature(function, annotation_format=Format.STRING).parameters.values())
    return list(inspect.signature(function).parameters.values())


def parameter_types(cls: Any) -> dict[str, Any]:
    """Return the annotation of each parameter that the class takes."""
    return _parameter_types(cls)  # mypy does not take an attrs class for a key of the cache.


@cache
def _parameter_types(cls: type) -> dict[str, Any]:
    try:
        hints = typing.get_type_hints(cls)
    except NameError:  # An annotation names something local to a function.
        hints = {}
    return {field.name: hints.get(field.name, field.type) for field in attrs.fields(cls) if field.init}


def between(low: float, high: float = math.inf, ends: str = "[]") -> Callable[[Any, Any, Any], None]:
    """Return an attrs validator for a finite number, or a tuple of them, in an interval. None passes."""

    def is_inside(number: Any) -> bool:
        if not (isinstance(number, Real) and math.isfinite(number)):
            return False
        return low < float(number) < high or (ends[0] == "[" and number == low) or (ends[1] == "]" and number == high)

    def validate(_: Any, field: Any, value: Any) -> None:
        if value is None:
            return
        for number in value if isinstance(value, tuple) else (value,):
            if not is_inside(number):
                close = ends[1] if math.isfinite(high) else ")"
                raise InputError(f"{field.name} must lie in {ends[0]}{low:g}, {high:g}{close}, not {number!r}.")

    return validate


positive = between(0, ends="(]")
probability = between(0, 1)


def as_tuple(value: Any) -> Any:
    """Return a list, range or array as nested tuples, and anything else as it is. It is an attrs converter."""
    value = value.tolist() if hasattr(value, "tolist") else value
    return tuple(map(as_tuple, value)) if isinstance(value, list | tuple | range) else value


def parts_of(value: Any) -> Iterator[Any]:
    """Yield the value and its parameters, at any depth, other than numbers and text."""
    if attrs.has(type(value)):
        yield value
        value = attrs.astuple(value, recurse=False)
    if isinstance(value, tuple):
        yield from (part for item in value for part in parts_of(item))
    elif not isinstance(value, int | float | str | None):
        yield value
