"""A graph of Python objects as JSON and bytes, and back. Unpacking runs none of the objects' own code.

What was shared stays shared, and arrays keep their layout, since the order of a sum decides its last digits.
"""

import random
import sys
from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Callable, Mapping
from enum import Enum
from fractions import Fraction
from functools import reduce
from types import BuiltinFunctionType, FunctionType, SimpleNamespace
from typing import Any

import numpy as np

from arena.game.unscored import UnscoredFeedback
from arena.runs.record import Record

MAPPINGS = (dict, OrderedDict, Counter, defaultdict)
HEAP_TYPE = 1 << 9
CODE = (type, FunctionType, BuiltinFunctionType, np.ufunc)


class Unsavable(Exception):
    """Its text names the thing that is more than data."""


class Packer:
    """`constants` are saved by their names. Whoever unpacks has the same."""

    def __init__(self, constants: Mapping[str, Any]) -> None:
        self.constants = {id(each): name for name, each in constants.items()}
        self.seen: dict[int, tuple[int, Any]] = {}
        self.arrays: dict[str, Any] = {}

    def record(self, value: Any) -> Record:
        try:
            return Record({"graph": self.pack(value)}, self.arrays)
        except RecursionError:
            raise Unsavable("a structure that is nested too deeply") from None

    def pack(self, value: Any) -> Any:
        """A number or a text as it is, and anything else as [kind, parts...]."""
        value = value.scored() if type(value) is UnscoredFeedback else value
        kind = type(value)
        if value is None or kind is bool or (kind is str and value.isascii()):
            return value
        if kind is int:
            return value if abs(value) < 2**63 else ["int", hex(value)]
        if kind is float:
            return value if value - value == 0 else ["float", str(value)]
        if id(value) in self.constants:
            return ["constant", self.constants[id(value)]]
        if id(value) in self.seen:
            return ["again", self.seen[id(value)][0]]
        self.seen[id(value)] = number, _ = len(self.seen), value
        return [number, *self._parts(value, kind, number)]

    def _parts(self, value: Any, kind: Any, number: int) -> list[Any]:
        if isinstance(value, CODE):
            return ["code", self._name_of(value)]
        if kind is np.ndarray or isinstance(value, np.generic):
            return self._array(value, number)
        if isinstance(value, tuple) and not getattr(value, "__dict__", None):
            return ["tuple", self.pack(kind), *map(self.pack, tuple.__iter__(value))]
        if kind in MAPPINGS:
            factory = [value.default_factory] if kind is defaultdict else []
            return ["mapping", *map(self.pack, (kind, factory, list(value), list(value.values())))]
        if kind in (list, deque):
            return ["sequence", self.pack(getattr(value, "maxlen", None)), kind is deque, *map(self.pack, value)]
        if isinstance(value, Enum):
            return ["member", *map(self.pack, (kind, value.name))]
        if kind in (set, frozenset) and not all(type(item) is str for item in value):
            raise Unsavable("a set of other things than text, whose order cannot be restored")
        if kind in REBUILT:
            return ["rebuilt", kind.__name__, self.pack(REBUILT[kind][0](value))]
        if kind is SimpleNamespace or _is_plain_class(kind):
            fields = attributes_of(value)
            return ["object", self.pack(kind), list(fields), *map(self.pack, fields.values())]
        raise Unsavable(f"an object of type {kind.__name__}")

    def _array(self, array: Any, number: int) -> list[Any]:
        if (array.dtype.hasobject or array.dtype.names) and type(array.base) is np.ndarray:
            raise Unsavable("a slice of an array of records or objects")
        if array.dtype == object:
            return ["objects", array.shape, *map(self.pack, array.flat)]
        if array.dtype.hasobject:
            raise Unsavable("a record array with objects")
        base = array.base
        if isinstance(array, np.ndarray) and type(base) is np.ndarray and base.flags.forc:
            offset = array.ctypes.data - base.ctypes.data
            return ["view", self.pack(base), array.shape, array.dtype.str, offset, array.strides, array.flags.writeable]
        self.arrays[f"array-{number}"] = np.asarray(array)
        return ["array", isinstance(array, np.generic), array.flags.writeable]

    def _name_of(self, code: Any) -> str:
        name = getattr(code, "__qualname__", code.__name__)
        if find(spelling := f"{getattr(code, '__module__', 'numpy')}:{name}") is not code or "arena_user_" in spelling:
            raise Unsavable(f"{name}, which was made during play")
        return spelling


def attributes_of(value: Any) -> dict[str, Any]:
    """Those in slots too."""
    state: Any = object.__getstate__(value)
    ordinary, in_slots = state if isinstance(state, tuple) else (state, {})
    return {**(ordinary or {}), **in_slots}


def _is_plain_class(kind: Any) -> bool:
    """Whether its objects hold nothing but their attributes."""
    written_in_python = all(base.__flags__ & HEAP_TYPE for base in kind.__mro__[:-1])
    return kind is not object and written_in_python and kind.__new__ is object.__new__


def find(name: str) -> Any:
    """What is called module:name. Nothing is imported for it."""
    module, _, path = name.partition(":")
    return reduce(lambda owner, part: getattr(owner, part, None), path.split("."), sys.modules.get(module))


class Unpacker:
    def __init__(self, record: Record, constants: Mapping[str, Any]) -> None:
        self.arrays, self.constants = record.arrays, constants
        self.made: dict[int, Any] = {}

    def unpack(self, data: Any) -> Any:
        match data:
            case ["int", digits]:
                return int(digits, 16)
            case ["float", text]:
                return float(text)
            case ["constant", name]:
                return self.constants[name]
            case ["again", number]:
                return self.made[number]
            case [number, kind, *parts]:
                return self._noted(number, getattr(self, f"_{kind}")(number, *parts))
        return data

    def _noted(self, number: int, value: Any) -> Any:
        """A container is noted before it is filled, since its parts may refer to it."""
        self.made[number] = value
        return value

    def _code(self, number: int, name: str) -> Any:
        if (code := find(name)) is None:
            raise LookupError(name)
        return code

    def _tuple(self, number: int, kind: Any, *items: Any) -> Any:
        return tuple.__new__(self.unpack(kind), map(self.unpack, items))

    def _mapping(self, number: int, kind: Any, factory: Any, keys: Any, values: Any) -> Any:
        mapping = self._noted(number, self.unpack(kind)(*self.unpack(factory)))
        for key, value in zip(self.unpack(keys), self.unpack(values), strict=True):
            mapping[key] = value
        return mapping

    def _sequence(self, number: int, longest: Any, is_deque: bool, *items: Any) -> Any:
        sequence = self._noted(number, deque(maxlen=longest) if is_deque else [])
        sequence.extend(map(self.unpack, items))
        return sequence

    def _member(self, number: int, kind: Any, name: Any) -> Any:
        return self.unpack(kind)[self.unpack(name)]

    def _rebuilt(self, number: int, name: str, parts: Any) -> Any:
        return next(build for kind, (_, build) in REBUILT.items() if kind.__name__ == name)(self.unpack(parts))

    def _object(self, number: int, kind: Any, names: list[str], *values: Any) -> Any:
        cls = self.unpack(kind)
        made = self._noted(number, cls.__new__(cls))
        for name, value in zip(names, values, strict=True):
            object.__setattr__(made, name, self.unpack(value))
        return made

    def _objects(self, number: int, shape: list[int], *items: Any) -> Any:
        return np.fromiter(map(self.unpack, items), object, len(items)).reshape(shape).copy()

    def _array(self, number: int, is_scalar: bool, writeable: bool) -> Any:
        array = self.arrays[f"array-{number}"].copy("K")
        array.flags.writeable = writeable
        return array[()] if is_scalar else array

    def _view(self, number: int, base: Any, shape: Any, dtype: str, offset: int, strides: Any, writeable: bool) -> Any:
        whole = self.unpack(base)
        view = np.ndarray(shape, dtype, whole if whole.flags.c_contiguous else whole.T, offset, strides)
        view.flags.writeable = writeable and whole.flags.writeable
        return view


def _generator(parts: tuple[dict[str, Any], dict[str, Any]]) -> np.random.Generator:
    state, seeds = parts
    bits = getattr(np.random, state["bit_generator"])(np.random.SeedSequence(**seeds))
    bits.state = state
    return np.random.Generator(bits)


def _with_state(generator: Any, method: str) -> Callable[[Any], Any]:
    def build(state: Any) -> Any:
        getattr(made := generator(), method)(state)
        return made

    return build


REBUILT: dict[type, tuple[Callable[[Any], Any], Callable[[Any], Any]]] = {
    str: (lambda text: text.encode("unicode_escape").decode(), lambda text: text.encode().decode("unicode_escape")),
    complex: (str, complex),
    bytes: (bytes.hex, bytes.fromhex),
    set: (list, set),
    frozenset: (list, frozenset),
    range: (lambda each: (each.start, each.stop, each.step), lambda ends: range(*ends)),
    slice: (lambda each: (each.start, each.stop, each.step), lambda ends: slice(*ends)),
    Fraction: (Fraction.as_integer_ratio, lambda ratio: Fraction(*ratio)),
    random.Random: (random.Random.getstate, _with_state(random.Random, "setstate")),
    np.random.RandomState: (lambda each: each.get_state(legacy=False), _with_state(np.random.RandomState, "set_state")),
    np.random.Generator: (lambda each: (each.bit_generator.state, each.bit_generator.seed_seq.state), _generator),
}
"""For each type: how to take it apart, and how to put it together."""
