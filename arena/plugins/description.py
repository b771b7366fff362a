"""Components as plain data for the manifest, and back.

A registered component is rebuilt from its name and parameters, with no code from the run folder. One from
a user's file needs that file to be trusted. Anything else is only named, and must be supplied again.
"""

import hashlib
import math
from collections.abc import Callable
from types import ModuleType
from typing import Any

import attrs
import numpy as np

from arena.game.component import Component
from arena.kernels.layout import Array
from arena.plugins import registry
from arena.plugins.fingerprint import fingerprint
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
        return self._named(value)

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
            self._named(cls)
            origin = {"source": source.key, "class": cls.__qualname__}
        else:
            origin = self._named(cls)
        parameters = {key: self.describe(part) for key, part in given.items()}
        return origin | {"label": component.label, "parameters": parameters}

    def _named(self, code: Any) -> dict[str, Any]:
        name = getattr(code, "__qualname__", type(code).__qualname__)
        self.code[name] = hashlib.sha256((self.code.get(name, "") + fingerprint(code)).encode()).hexdigest()[:16]
        return {"code": name}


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
