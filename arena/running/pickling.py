"""Pickling what holds players: a task for a worker, and a block's state for a checkpoint.

A task carries its code with it. A state only refers to code, since whoever loads it has the same match already.
"""

import importlib
import inspect
import io
import marshal
import pickle
import sys
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cached_property, lru_cache
from types import CodeType, FunctionType
from typing import Any, ForwardRef

import cloudpickle
import numpy as np

from arena.core.component import parts_of
from arena.errors import InputError
from arena.kernels.layout import Array

CACHED_FUNCTION: Any = type(lru_cache(len))
PROTOCOL = 4
"""For states. With protocol 5 an array comes back as a view of a flat one, and is no longer the base of its views."""


def pickle_task(task: Callable[..., Any]) -> bytes:
    """Pickle a task for a worker. Code that a worker cannot import, as of scripts and notebooks, travels by value."""
    file = io.BytesIO()
    try:
        _TaskPickler(file).dump(task)
    except (pickle.PicklingError, TypeError) as error:
        raise InputError(f"A player cannot be sent to a worker ({error}). Use --workers 1.") from None
    return file.getvalue()


class _TaskPickler(cloudpickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        """Keep the file name of code, which a traceback needs, and send a script's caches. cloudpickle does neither."""
        if isinstance(value, CodeType):
            return marshal.loads, (marshal.dumps(value),)
        if sys.version_info >= (3, 14) and isinstance(value, FunctionType):
            _spell_out_unknown_annotations(value)
        if isinstance(value, ForwardRef):  # An annotation of a field, which may refer to its whole scope.
            return str, (value.__forward_arg__,)
        if isinstance(value, CACHED_FUNCTION) and _travels_by_value(value.__module__):
            return _cached_again, (value.__wrapped__, value.cache_parameters())
        if isinstance(value, cached_property):
            return cached_property, (value.func,), {"attrname": value.attrname}
        return super().reducer_override(value)


def _spell_out_unknown_annotations(function: FunctionType) -> None:
    """Replace annotations by their text if they name what is not imported. cloudpickle would evaluate them."""
    try:
        inspect.get_annotations(function)
    except NameError:
        annotations = importlib.import_module("annotationlib")
        function.__annotations__ = annotations.get_annotations(function, format=annotations.Format.STRING)


def _travels_by_value(module: str) -> bool:
    return module == "__main__" or module not in sys.modules or module in cloudpickle.list_registry_pickle_by_value()


def _cached_again(function: Callable[..., Any], parameters: dict[str, Any]) -> Any:
    return lru_cache(**parameters)(function)


class Unsavable(Exception):
    """A state holds more than data. The text says what."""


class StatePickles:
    """Saves and loads states that refer to some constants, such as their match, without holding copies of them.

    A state that is loaded refers to the loader's own constants. So do the classes and functions in it, which matters
    for those of a script or a notebook: a copy of a class would not be that class.
    """

    def __init__(self, constants: Iterable[Any]) -> None:
        constants = tuple(constants)
        parts = {f"part {position}": part for position, part in enumerate(parts_of(constants))}
        self._by_name = _code_reached_from(constants) | parts
        self._names = {id(constant): name for name, constant in self._by_name.items()}

    def dumps(self, state: Any) -> bytes:
        """Return the state as a pickle, or raise Unsavable."""
        file = io.BytesIO()
        try:
            _StatePickler(file, self._names).dump(state)
        except (pickle.PicklingError, TypeError, AttributeError, ValueError, RecursionError) as error:
            raise Unsavable(str(error)) from None
        return file.getvalue()

    def loads(self, content: bytes) -> Any:
        """Return the state in a pickle. That runs whatever the pickle says, so it must be trusted."""
        return _StateUnpickler(io.BytesIO(content), self._by_name).load()


class _StatePickler(pickle.Pickler):
    def __init__(self, file: io.BytesIO, names: dict[int, str]) -> None:
        super().__init__(file, PROTOCOL)
        self.names = names

    def persistent_id(self, value: Any) -> str | None:
        """Return the name of a constant, and None for anything that is to be saved."""
        name = self.names.get(id(value))
        if name is None and type(value) in (set, frozenset) and not all(type(item) is str for item in value):
            raise Unsavable("a set of other things than text would come back in another order")
        return name

    def reducer_override(self, value: Any) -> Any:
        """Save a view of an array as a view. A copy would no longer share its numbers, and might sum otherwise."""
        if type(value) is not np.ndarray or type(base := value.base) is not np.ndarray or not base.flags.forc:
            return NotImplemented
        if value.dtype.hasobject:
            raise Unsavable("a slice of an array of objects would come back as a copy")
        offset = value.ctypes.data - base.ctypes.data
        return _view_of, (base, value.shape, value.dtype, offset, value.strides, value.flags.writeable)


def _view_of(base: Array, shape: Any, dtype: Any, offset: int, strides: Any, is_writeable: bool) -> Array:
    view = np.ndarray(shape, dtype, base if base.flags.c_contiguous else base.T, offset, strides)
    view.flags.writeable = is_writeable and base.flags.writeable
    return view


class _StateUnpickler(pickle.Unpickler):
    def __init__(self, file: io.BytesIO, constants: dict[str, Any]) -> None:
        super().__init__(file)
        self.constants = constants

    def persistent_load(self, name: str) -> Any:
        """Return the constant of that name."""
        return self.constants[name]


def _code_reached_from(constants: tuple[Any, ...]) -> dict[str, Any]:
    """Name the classes, functions and sentinels that the constants reach and that no import would find."""
    collector = _CodeCollector(io.BytesIO())
    for constant in constants:
        # What lies beyond a part that cannot be sent stays unnamed, and a state that needs it is then unsavable.
        with suppress(pickle.PicklingError, TypeError, RecursionError):
            collector.dump(constant)
    return collector.found


class _CodeCollector(_TaskPickler):
    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.found: dict[str, Any] = {}
        self.namesakes: Counter[str] = Counter()

    def reducer_override(self, value: Any) -> Any:
        """Note code as it passes. Arrays are skipped, since they can be large and hold none."""
        if isinstance(value, np.ndarray):
            return int, ()
        reduced = super().reducer_override(value)
        is_code_by_value = callable(value) and reduced is not NotImplemented
        if is_code_by_value or type(value) is object:
            name = getattr(value, "__name__", "sentinel")  # A qualified name does not survive the trip to a worker.
            self.namesakes[name] += 1
            self.found[f"{name} {self.namesakes[name]}"] = value
        return reduced
