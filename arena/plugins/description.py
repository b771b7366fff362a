"""Components as plain data for the manifest, and back.

A registered component is rebuilt from its name and parameters, with no code from the run folder. One from
a user's file needs that file to be trusted. Anything else is only named, and must be supplied again.
"""

import hashlib
import inspect
import math
import sys
from collections.abc import Callable
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

import attrs
import numpy as np

from arena.game.component import Component
from arena.kernels.layout import Array
from arena.plugins import registry
from arena.plugins.sources import Source, source_of


class NeedsCode(Exception):
    """The named thing cannot be rebuilt from data."""


@attrs.define
class Describer:
    """Collects, beside the data, the arrays and source files that the data refers to."""

    arrays: dict[str, Array] = attrs.Factory(dict)
    sources: dict[str, Source] = attrs.Factory(dict)
    code: dict[str, str] = attrs.Factory(dict)
    """A hash of each piece of code that is not Arena's own."""

    def describe(self, value: Any) -> Any:
        if isinstance(value, np.generic):
            value = value.item()
        if isinstance(value, float) and not math.isfinite(value):
            return {"float": str(value)}
        if value is None or isinstance(value, bool | int | float | str):
            return value
        if isinstance(value, tuple | list):
            return [self.describe(item) for item in value]
        if isinstance(value, dict) and all(isinstance(key, str) for key in value):
            return {"mapping": {key: self.describe(item) for key, item in value.items()}}
        if isinstance(value, np.ndarray) and not value.dtype.hasobject:
            key = hashlib.sha256(f"{value.dtype}{value.shape}".encode() + value.tobytes()).hexdigest()[:16]
            self.arrays[key] = value
            return {"array": key}
        if getattr(value, "format", None) == "csr":
            return {
                "sparse": self.describe([value.data, value.indices, value.indptr]),
                "shape": [*value.shape],
            }
        if isinstance(value, Component):
            return self._component(value)
        return self._named(value if hasattr(value, "__qualname__") else type(value))

    def _component(self, component: Component) -> dict[str, Any]:
        cls = type(component)
        given = {f.alias: getattr(component, f.name) for f in attrs.fields(cls) if f.init and f.name != "label"}
        name, source = registry.name_of(cls), source_of(cls)
        if name is not None:
            origin: dict[str, Any] = {"kind": registry.kind_of(cls), "name": name}
            if cls.__module__.partition(".")[0] not in ("arena", "adversaries"):
                self._named(cls)
        elif source is not None:
            self.sources[source.key] = source
            origin = {"source": source.key, "class": cls.__qualname__}
        else:
            origin = self._named(cls)
        parameters = {key: self.describe(part) for key, part in given.items()}
        return origin | {"label": component.label, "parameters": parameters}

    def _named(self, code: Any) -> dict[str, Any]:
        name = code.__qualname__
        self.code[name] = hashlib.sha256((self.code.get(name, "") + _fingerprint(code)).encode()).hexdigest()[:16]
        return {"code": name}


def _fingerprint(code: Any) -> str:
    """Text that changes when the code does. It also works in a notebook, where there is no source file."""
    if isinstance(code, CodeType):
        constants = (_fingerprint(c) if isinstance(c, CodeType) else _stable(c) for c in code.co_consts)
        return f"{code.co_code.hex()}{code.co_names}{[*constants]}"
    if isinstance(code, property):
        return _fingerprint(code.fget)
    if inspect.isfunction(code):
        captured = inspect.getclosurevars(code)
        values = (captured.nonlocals | captured.globals).items()  # type: ignore[operator]
        return _fingerprint(code.__code__) + str([(name, _stable(value)) for name, value in sorted(values)])
    if not isinstance(code, type):
        return _stable(code)
    file = getattr(sys.modules.get(code.__module__), "__file__", None)
    if file and registry.kind_of(code) and registry.name_of(code):
        return Path(file).read_bytes().hex()
    own = [cls for cls in code.__mro__ if cls.__module__.partition(".")[0] not in ("arena", "builtins")]
    members = [(name, part) for cls in own for name, part in sorted(vars(cls).items()) if name[:2] != "__"]
    return str([(name, _fingerprint(part)) for name, part in members if not isinstance(part, type)])


def _stable(value: Any) -> str:
    if isinstance(value, tuple):
        return str([_stable(item) for item in value])
    return repr(value) if isinstance(value, bool | int | float | str) else ""


def rebuild(data: Any, array: Callable[[str], Array], module: Callable[[str], ModuleType]) -> Any:
    """The value that was described. `array` and `module` fetch what it refers to."""
    if isinstance(data, list):
        return tuple(rebuild(item, array, module) for item in data)
    if not isinstance(data, dict):
        return data
    if "code" in data:
        raise NeedsCode(data["code"])
    if "float" in data:
        return float(data["float"])
    if "array" in data:
        return array(data["array"])
    if "mapping" in data:
        return {key: rebuild(item, array, module) for key, item in data["mapping"].items()}
    if "sparse" in data:
        from scipy.sparse import csr_array

        return csr_array(rebuild(data["sparse"], array, module), shape=tuple(data["shape"]))
    parameters = {key: rebuild(item, array, module) for key, item in data["parameters"].items()}
    cls = (
        getattr(module(data["source"]), data["class"])
        if "source" in data
        else registry.find(data["kind"], data["name"])
    )
    return cls(**parameters, label=data["label"])


def rebuild_plain(data: Any) -> Any:
    """Rebuild a description that stands alone, with no folder of arrays and sources behind it."""

    def refuse(_: str) -> Any:
        raise NeedsCode(data.get("class", "made of arrays"))

    return rebuild(data, refuse, refuse)
