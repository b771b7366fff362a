"""Specs: `name`, `name:key=value,key=value` or `file.py:Class`, with or without parameters after it.

A list is written [1,2,3]. A value that holds commas, such as another spec, goes in brackets: (...).

>>> spec_of(build("master", "fpl:rate=static, tuning=general"), anew=True)
'fpl:rate=static,tuning=general'
"""

import re
import types
import typing
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

import attrs

from arena.core.component import Component, parameter_types
from arena.errors import InputError, unknown
from arena.plugins import registry
from arena.plugins.sources import load_file

FILE_SPEC = re.compile(r"(?P<file>[^=]+?\.py)(?::(?P<name>\w*)(?:[:,](?P<rest>.*))?)?", re.DOTALL)
WORDS = {"true": True, "yes": True, "false": False, "no": False}


def build(kind: str, spec: Any, **keywords: Any) -> Any:
    """Return the component that a spec names. A component is returned as it is, and a class with its defaults.

    Keywords are further parameters, for values that text cannot hold.
    """
    if keywords and not isinstance(spec, str):
        raise InputError(f"Keywords go with the name of a {kind}, not with {spec!r:.80}.")
    if isinstance(spec, type):
        return _construct(registry.require_kind(kind, spec, spec.__name__), {}, spec.__name__)
    if not isinstance(spec, str):
        registry.require_kind(kind, type(spec), f"{spec!r}, given as the {kind},")
        return spec
    cls, rest = find_class(kind, spec.strip())
    annotations, parameters = parameter_types(cls), dict[str, Any]()
    known = sorted(set(annotations) - {"label"})
    for item in split(rest):
        key, equals, text = (part.strip() for part in item.partition("="))
        key = key.replace("-", "_")
        if key not in annotations and key in vars(cls) and not callable(vars(cls)[key]):
            raise InputError(f"To make {key} a parameter, put @attrs.frozen above the class {cls.__name__}.")
        if key not in annotations:
            raise unknown(f"parameter of {registry.name_of(cls) or cls.__name__}", key, known)
        if not equals or key in parameters:
            raise InputError(f"In '{spec}', give {key} once, as {key}=VALUE.")
        parameters[key] = convert(key, text, annotations[key])
    for key in keywords:
        if key not in annotations:
            raise unknown(f"parameter of {spec}", key, known)
    if not keywords:
        parameters.setdefault("label", spec.strip())
    return _construct(cls, parameters | keywords, spec)


def find_class(kind: str, spec: str) -> tuple[type[Any], str]:
    """Return the class that a spec names, and the text of its parameters."""
    found = FILE_SPEC.fullmatch(spec)
    if not found:
        name, _, rest = spec.partition(":")
        return registry.find(kind, name.strip()), rest
    module = load_file(Path(found["file"]))
    own = [name for name, cls in vars(module).items() if _is_component(cls) and cls.__module__ == module.__name__]
    if not found["name"]:
        raise InputError(f"Name a class, as in {found['file']}:{next(iter(own), 'Class')}.")
    if not hasattr(module, found["name"]):
        raise unknown(f"class in {found['file']}", found["name"], own)
    subject = f"{found['file']}:{found['name']}"
    return registry.require_kind(kind, getattr(module, found["name"]), subject), found["rest"] or ""


def _is_component(value: Any) -> bool:
    return isinstance(value, type) and issubclass(value, Component)


def _construct(cls: type[Any], parameters: dict[str, Any], spec: str) -> Any:
    for field in attrs.fields(cls):
        if field.init and field.default is attrs.NOTHING and field.name not in parameters:
            raise InputError(f"'{spec}' needs the parameter {field.name}.")
    try:
        return cls(**parameters)
    except ValueError as error:
        raise InputError(f"In '{spec}': {next(iter(error.args), error)}") from None


def split(text: str) -> list[str]:
    """Split at the commas that are outside brackets."""
    items, depth = [""], 0
    for character in text:
        depth += (character in "([") - (character in ")]")
        if character == "," and depth == 0:
            items.append("")
        else:
            items[-1] += character
    if depth:
        raise InputError(f"The brackets in '{text}' do not match.")
    return [item.strip() for item in items if item.strip()]


def convert(key: str, text: str, annotation: Any) -> Any:
    """Return the value that the text means for a parameter of this type."""
    is_union = typing.get_origin(annotation) in (typing.Union, types.UnionType)
    options = typing.get_args(annotation) if is_union else (annotation,)
    if type(None) in options and text.lower() == "none":
        return None
    if text[:1] == "(" and text[-1:] == ")":
        text = text[1:-1]
    lists_first = sorted(options, key=lambda option: typing.get_origin(option) is not tuple)
    for option in lists_first if text[:1] == "[" else options:
        with suppress(_Misfit):
            return _as_type(key, text, option)
    words = [word for option in options if typing.get_origin(option) is Literal for word in typing.get_args(option)]
    if words:
        raise unknown(key, text, words)
    wanted = {int: "a whole number", float: "a number", bool: "true or false"}
    names = [wanted.get(option, "a list such as [1,2]") for option in options if option is not type(None)]
    raise InputError(f"{key} must be {' or '.join(names)}, not '{text}'.")


class _Misfit(Exception):
    """The text is not of the type that was tried."""


def _as_type(key: str, text: str, option: Any) -> Any:
    """Return the text as a value of one type, or raise _Misfit."""
    origin, arguments = typing.get_origin(option), typing.get_args(option)
    if origin is Literal:
        for word in arguments:
            if str(word).lower() == text.lower():
                return word
    elif origin is tuple:
        if text[:1] == "[" and (items := split(text[1:-1])):
            return tuple(convert(key, item, arguments[0]) for item in items)
    elif _is_component(option):
        return build(registry.kind_of(option) or "", text)
    elif option in (int, float, "int", "float"):
        number = _plain(text)
        if isinstance(number, int | float) and not isinstance(number, bool):
            if option in (float, "float"):
                return float(number)
            if number % 1 == 0:
                return int(number)
    elif option in (bool, "bool"):
        if text.lower() in WORDS or text in ("0", "1"):
            return WORDS.get(text.lower(), text == "1")
    elif option is str:
        return text
    elif origin is typing.get_origin(typing.Callable):
        raise InputError(f"{key} is a function, so it can be given only in a script.")
    elif option is not type(None):
        return _plain(text)
    raise _Misfit


def _plain(text: str) -> Any:
    """Return the list, number or truth value that the text spells, or else the text."""
    if text[:1] == "[":
        return tuple(map(_plain, split(text[1:-1])))
    for number in (int, float):
        with suppress(ValueError):
            return number(text)
    return WORDS.get(text.lower(), text)


@attrs.frozen
class Withheld:
    """A stored value of a sweep that is shown, and given to no player."""

    value: Any


def spec_of(component: Component, anew: bool = False) -> str:
    """Return the label, or else the name with the parameters that differ from their defaults."""
    if component.label is not None and not anew:
        return str(component.label)
    shown = []
    for field in attrs.fields(type(component)):
        if field.init and field.name != "label":
            text = show(getattr(component, field.name, None))
            if text and text != show(field.default):
                shown.append(f"{field.name}={text}")
    name = registry.name_of(type(component)) or type(component).__name__
    return f"{name}:{','.join(shown)}" if shown else name


def show(value: Any) -> str | None:
    """Return a value as a spec writes it, with a long list cut short. None if it has no such form."""
    if isinstance(value, Withheld):
        return value.value if isinstance(value.value, str) else show(value.value)
    if isinstance(value, Component):
        return f"({spec_of(value)})"
    if isinstance(value, tuple):
        if len(value) > 8:
            return f"[{','.join(str(show(item)) for item in value[:3])},...{len(value)} in all]"
        return f"[{','.join(str(show(item)) for item in value)}]"
    if value is None or isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return str(value).removesuffix(".0")
    if isinstance(value, int | str):
        return f"({value})" if "," in str(value) else str(value)
    return getattr(value, "__name__", None)


def master(spec: Any, **parameters: Any) -> Any:
    """Return the master that a spec names, with any further parameters."""
    return build("master", spec, **parameters)


def adversary(spec: Any, **parameters: Any) -> Any:
    """Return the adversary that a spec names, with any further parameters."""
    return build("adversary", spec, **parameters)


def expert(spec: Any, **parameters: Any) -> Any:
    """Return the expert that a spec names, with any further parameters."""
    return build("expert", spec, **parameters)


def metric(spec: Any, **parameters: Any) -> Any:
    """Return the metric that a spec names, with any further parameters."""
    return build("metric", spec, **parameters)
