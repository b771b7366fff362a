"""Components as plain data for the manifest, and back.

A registered component is rebuilt from its name and parameters, as far as trust.py allows. One from
a user's file or notebook needs the stored code to be trusted. Anything else is only named, and must be supplied again.
"""

import hashlib
import math
import sys
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

import attrs
import numpy as np

from arena.core.component import Component
from arena.files import with_unix_line_ends
from arena.kernels.layout import Array
from arena.plugins import registry
from arena.plugins.cells import gathered_source
from arena.plugins.sources import NOTEBOOK, Source, source_of
from arena.plugins.trust import construct_untrusted


class NeedsCode(Exception):
    """The named thing cannot be rebuilt from data."""


@attrs.define
class Describer:
    """A writer of components as data. It collects the arrays and source files that the data refers to."""

    arrays: dict[str, Array] = attrs.Factory(dict)
    sources: dict[str, Source] = attrs.Factory(dict)
    code: dict[str, str | None] = attrs.Factory(dict)
    """The name of each piece of code that is not Arena's own; for an installed plug-in, with a hash of its file."""

    def describe(self, value: Any) -> Any:
        """Return the value as data that JSON can hold."""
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
            digest = hashlib.sha256(f"{value.dtype}{value.shape}".encode())
            digest.update(value.ravel().view(np.uint8).data)
            key = digest.hexdigest()[:16]
            self.arrays[key] = value
            return {"array": key}
        if getattr(value, "format", None) == "csr":
            return {"sparse": self.describe([value.data, value.indices, value.indptr]), "shape": list(value.shape)}
        if isinstance(value, Component):
            return self._component(value)
        return self._named(value)

    def _component(self, component: Component) -> dict[str, Any]:
        cls = type(component)
        given = {f.alias: getattr(component, f.name) for f in attrs.fields(cls) if f.init and f.name != "label"}
        name, source = registry.name_of(cls), source_of(cls)
        if name is not None:
            origin: dict[str, Any] = {"kind": registry.kind_of(cls), "name": name}
            if cls.__module__.partition(".")[0] != "arena":
                file = Path(sys.modules[cls.__module__].__file__ or "")
                self.code[cls.__qualname__] = hashlib.sha256(with_unix_line_ends(file.read_bytes())).hexdigest()[:16]
        elif source is not None and source.path != NOTEBOOK:
            self.sources[source.key] = source
            self._named(cls)
            origin = {"source": source.key, "class": cls.__qualname__}
        else:
            origin = self._named(cls)
            if gathered := gathered_source(cls):
                self.sources[gathered.key], origin["gathered"] = gathered, gathered.key
        parameters = {key: self.describe(part) for key, part in given.items()}
        return origin | {"label": component.label, "parameters": parameters}

    def _named(self, code: Any) -> dict[str, Any]:
        name = getattr(code, "__qualname__", type(code).__qualname__)
        self.code.setdefault(name, None)
        return {"code": name}


@attrs.frozen
class Rebuilder:
    """A reader of what a Describer wrote."""

    array: Callable[[str], Array]
    """Fetches a stored array by its key."""
    module: Callable[[str], ModuleType]
    """Loads a stored source file by its key."""
    trusted: bool

    def rebuild(self, data: Any) -> Any:
        """Return the value that was described."""
        if isinstance(data, list):
            return tuple(map(self.rebuild, data))
        if not isinstance(data, dict):
            return data
        if "code" in data and "gathered" not in data:
            raise NeedsCode(data["code"])
        if "float" in data:
            return float(data["float"])
        if "array" in data:
            return self.array(data["array"])
        if "mapping" in data:
            return {key: self.rebuild(item) for key, item in data["mapping"].items()}
        if "sparse" in data:
            from scipy.sparse import csr_array

            matrix = csr_array(self.rebuild(data["sparse"]), shape=tuple(data["shape"]))
            matrix.check_format(full_check=True)  # SciPy would follow a false index outside its arrays.
            return matrix
        return self._component(data)

    def _component(self, data: dict[str, Any]) -> Any:
        parameters = {key: self.rebuild(item) for key, item in data["parameters"].items()}
        if "source" in data:
            cls = getattr(self.module(data["source"]), data["class"])
        elif "gathered" in data:
            cls = getattr(self.module(data["gathered"]), data["code"])
        else:
            cls = registry.find(data["kind"], data["name"])
        if self.trusted:
            return cls(**parameters, label=data["label"])
        return construct_untrusted(cls, parameters, data["label"])


def rebuild_plain(data: Any) -> Any:
    """Rebuild, without trust, a component that has no folder of arrays and sources behind it."""

    def refuse(_: str) -> Any:
        raise NeedsCode(data.get("class", "made of arrays"))

    component = Rebuilder(refuse, refuse, trusted=False).rebuild(data)
    if not isinstance(component, Component):
        raise TypeError("not a component")
    return component
