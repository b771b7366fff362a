"""Everything that is installed, as data: for `arena list` and the catalogue in the docs."""

import ast
import inspect
import itertools
import textwrap
import typing
from functools import cache
from typing import Any, Literal

import attrs

from arena.core.component import parameter_types
from arena.errors import InputError
from arena.plugins import registry
from arena.plugins.specs import show

PLURALS = {kind: group.removeprefix("arena.") for kind, (group, _) in registry.KINDS.items()}


def catalogue() -> dict[str, list[Any]]:
    """Return the entries of each kind, and under "problems" the plug-ins that are broken or registered twice."""
    listing: dict[str, list[Any]] = {plural: [] for plural in (*PLURALS.values(), "problems")}
    for kind, plural in PLURALS.items():
        for name, claims in sorted(registry.entries(kind).items()):
            try:
                listing[plural].append(_entry(name, registry.find(kind, name)))
            except InputError as error:
                listing["problems"].append(str(error))
            else:
                ignored = (f"The {kind} '{name}' of {registry.provider(claim)}" for claim in claims[1:])
                listing["problems"] += [f"{who} is a duplicate of a built-in and is ignored." for who in ignored]
    return listing


def _entry(name: str, cls: type[Any]) -> dict[str, Any]:
    parameters = {}
    for field in sorted(attrs.fields(cls), key=lambda field: field.kw_only):
        if field.init and field.name != "label":
            annotation = parameter_types(cls)[field.name]
            choices = typing.get_args(annotation) if typing.get_origin(annotation) is Literal else ()
            others = [str(choice) for choice in choices if choice != field.default]
            parameters[field.name] = "|".join([show(field.default) or "...", *others])
    entry: dict[str, Any] = {
        "name": name,
        "summary": inspect.cleandoc(cls.__doc__ or "").partition("\n")[0],
        "parameters": parameters,
    }
    return entry | {key: getattr(cls, key) for key in ("sight", "sets") if isinstance(getattr(cls, key, None), str)}


@cache
def _parameter_notes(cls: type) -> dict[str, str]:
    """Return the docstring of each field, read from the class's source."""
    try:
        body: Any = ast.parse(textwrap.dedent(inspect.getsource(cls))).body[0]
    except (OSError, TypeError):
        return {}
    pairs = itertools.pairwise(body.body)
    return {
        ast.unparse(field.target): " ".join(str(ast.literal_eval(below.value)).split())
        for field, below in pairs
        if isinstance(field, ast.AnnAssign) and isinstance(below, ast.Expr)
    }


def explanation(cls: type[Any]) -> dict[str, Any]:
    """Return the docstrings of the class's file and of its parameters, where the source can be read."""
    notes = {name: note for base in reversed(cls.__mro__) for name, note in _parameter_notes(base).items()}
    about = (inspect.getdoc(inspect.getmodule(cls)) or "").partition(">>>")[0].strip()
    return {"about": about, "notes": notes}
