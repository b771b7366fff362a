"""NumPy inside a compiled step, with the same last digits as it has in Python.

numba has its own exp and log, adds up in another order, and lacks `axis` and `keepdims` for most reductions. So before
a step is typed, each call in it is either left alone because it is exact, or turned to a function here, or refused.
The functions here call NumPy's own inner loops.

numba compares the signature of each overload with that of its implementations, so they have no annotations.
"""
# mypy: disable-error-code="no-untyped-def"

import ctypes
import math
from collections.abc import Callable
from functools import cache
from types import ModuleType
from typing import Any

import numba
import numpy as np
from llvmlite import binding, ir as llvm
from numba import types
from numba.core import cgutils, ir, ir_utils
from numba.core.errors import TypingError
from numba.core.rewrites import Rewrite, register_rewrite
from numba.extending import intrinsic, overload, overload_method

from arena.kernels.compiler import is_step

EXACT_IN_NUMPY = (
    *("abs", "arange", "array", "asarray", "ascontiguousarray", "asfortranarray", "ceil", "concatenate"),
    *("copy", "cumsum", "divide", "empty", "empty_like", "floor", "full", "full_like", "hstack", "isfinite", "isinf"),
    *("isnan", "logical_and", "logical_not", "logical_or", "maximum", "minimum", "ones", "ones_like", "repeat"),
    *("reshape", "searchsorted", "shape", "sign", "sort", "sqrt", "square", "vstack", "zeros", "zeros_like"),
)
EXACT_IN_MATH = (
    *("ceil", "cos", "exp", "expm1", "floor", "frexp", "isfinite", "isinf", "isnan", "log", "log1p", "log2", "pow"),
    *("sin", "sqrt"),
)
EXACT = (
    *(getattr(np, name) for name in EXACT_IN_NUMPY),
    *(getattr(math, name) for name in EXACT_IN_MATH),
    *(hasattr, isinstance, len, max, min),
)
"""The library functions that numba compiles with the same last digits."""
BORROWED = (np.exp, np.expm1, np.log, np.log1p, np.log2, np.sin, np.cos, np.tanh)
"""Those whose inner loop is taken from NumPy."""
INEXACT_METHODS = ("argsort", "dot", "prod", "std", "var")
PREFIX = "in_step_"
"""Of the methods that arrays are given here."""


class Inexact(Exception):
    """A step has an operation that may round otherwise when it is compiled."""

    def __init__(self, operation: str, place: Any) -> None:
        super().__init__(f"{operation} ({place.filename}, line {place.line}) may round otherwise when it is compiled")


@cache
def link_numpy() -> list[Any]:
    """Tell LLVM where NumPy's loops are. Call it before code that uses them is compiled or loaded."""
    address_in = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
        ("PyCapsule_GetPointer", ctypes.pythonapi)
    )
    capsules = []
    ufunc: Any
    for ufunc in (*BORROWED, np.add):
        _, capsule = ufunc._resolve_dtypes_and_context((np.dtype(float),) * ufunc.nargs)
        ufunc._get_strided_loop(capsule)
        binding.add_symbol(f"arena_numpy_{ufunc.__name__}", address_in(capsule, b"numpy_1.24_ufunc_call_info"))
        capsules.append(capsule)
    return capsules  # They own what the addresses point to.


def _inner_loop(ufunc: Any) -> Any:
    """Return NumPy's loop for floats as a function of the operands' addresses, a count, and the operands' strides."""
    symbol, address = f"arena_numpy_{ufunc.__name__}", cgutils.voidptr_t

    def generate(context, builder, signature, operands):
        call_info = builder.module.globals.get(symbol)
        call_info = call_info or llvm.GlobalVariable(builder.module, llvm.ArrayType(address, 3), symbol)
        loop, loop_context, data = cgutils.unpack_tuple(builder, builder.load(call_info), 3)
        pointers = [builder.bitcast(cgutils.alloca_once_value(builder, each), address) for each in operands]
        kind = llvm.FunctionType(cgutils.int32_t, [address] * 5)
        builder.call(builder.bitcast(loop, kind.as_pointer()), [loop_context, *pointers, data])

    return intrinsic(lambda _, addresses, count, strides: (types.void(addresses, types.intp, strides), generate))


def _with_numpys_loop(ufunc: Any) -> Callable[..., Any]:
    loop = _inner_loop(ufunc)

    def stand_in(values):
        return ufunc(values)

    def on_an_array(values):
        result = values * 1.0
        loop((result.ctypes.data, result.ctypes.data), result.size, (8, 8))
        return result

    @overload(stand_in)
    def compiled(values):
        if not isinstance(values, types.Array):
            return lambda values: stand_in(np.full(1, values))[0]
        return on_an_array if values.ndim else None

    return stand_in


_add = _inner_loop(np.add)


def _least(values):
    found = values[:, 0].copy()
    for i in range(1, values.shape[1]):
        for r in range(len(found)):
            found[r] = np.minimum(found[r], values[r, i])
    return found


def _greatest(values):
    found = values[:, 0].copy()
    for i in range(1, values.shape[1]):
        for r in range(len(found)):
            found[r] = np.maximum(found[r], values[r, i])
    return found


def _sums(values):
    """In Fortran order NumPy adds column after column, but a lone row of floats pairwise."""
    found = values[:, 0] + 0
    if len(values) == 1 and isinstance(found[0], float):
        found[0], total, row = 0, found.ctypes.data, values.astype(np.float64)
        _add((total, row.ctypes.data, total), row.size, (0, 8, 0))
        return found[: len(row)]  # Naming the row keeps it alive until here.
    for i in range(1, values.shape[1]):
        for r in range(len(found)):
            found[r] += values[r, i]
    return found


def _places_of_least(values):
    least, places = values[:, 0].copy(), np.zeros(len(values), np.int64)
    for i in range(1, values.shape[1]):
        for r in range(len(places)):
            is_less = (not values[r, i] >= least[r]) & (least[r] == least[r])  # As in NumPy, the first NaN wins.
            places[r] = max(places[r], i * is_less)
            least[r] = np.minimum(least[r], values[r, i])
    return places


_least, _greatest, _sums, _places_of_least = map(numba.njit, (_least, _greatest, _sums, _places_of_least))
REDUCTIONS: dict[str, Callable[[Any], Any]] = {
    "min": lambda rows: _least(rows),
    "max": lambda rows: _greatest(rows),
    "sum": lambda rows: _sums(rows),
    "mean": lambda rows: _sums(rows * 1.0) / rows.shape[1],
    "any": lambda rows: _greatest(rows != 0),
    "all": lambda rows: _least(rows != 0),
    "argmin": lambda rows: _places_of_least(rows),
    "argmax": lambda rows: _places_of_least(-1.0 * rows),
}
"""Each gives one value for each row of a matrix."""


def _is_none(argument: Any) -> bool:
    return argument is None or isinstance(argument, types.NoneType | types.Omitted)


def _reduction(name: str) -> Callable[..., Any]:
    """Give arrays this reduction as a method, and return it as a function too."""
    of_rows = numba.njit(REDUCTIONS[name])

    def stand_in(values, axis=None, keepdims=False):
        return getattr(values, name)(axis, keepdims=keepdims)

    def compiled(values, axis=None, keepdims=False):
        if _is_none(axis) and (values.ndim == 1 or name in ("min", "max", "any", "all")):
            return lambda values, axis=None, keepdims=False: of_rows(values.ravel().reshape(1, -1))[0]
        if values.ndim != 2 or getattr(axis, "literal_value", None) not in (1, -1):
            return None
        if getattr(keepdims, "literal_value", False):
            return lambda values, axis=None, keepdims=False: _column(of_rows(values))
        return lambda values, axis=None, keepdims=False: of_rows(values)

    overload(stand_in, prefer_literal=True)(compiled)
    overload_method(types.Array, PREFIX + name, prefer_literal=True)(compiled)
    return stand_in


@numba.njit
def _column(values):
    """Return values[:, None] in Fortran order. One operand in C order would turn a whole result to that order."""
    return np.ascontiguousarray(values).reshape(1, len(values)).T


def _clip(values, min=None, max=None):
    return np.clip(values, min, max)


@overload(_clip)
@overload_method(types.Array, PREFIX + "clip")
def _compiled_clip(values, min=None, max=None):
    if _is_none(max):
        return lambda values, min=None, max=None: np.maximum(values, min)
    if _is_none(min):
        return lambda values, min=None, max=None: np.minimum(values, max)
    return lambda values, min=None, max=None: np.minimum(np.maximum(values, min), max)


def _squared(values):
    return values**2


@overload(_squared)
def _compiled_square(values):
    """NumPy squares an array by multiplying, as numba does. For a single float Python calls pow, which may differ."""
    if isinstance(values, types.Float):
        raise TypingError("\nCannot square a single float as Python does: write x * x")
    return lambda values: values * values


@numba.vectorize
def _where(condition, chosen, otherwise):
    """As a ufunc, numba merges it into the expression around it, which its own np.where prevents."""
    return chosen if condition else otherwise


STAND_INS = {
    **{ufunc: _with_numpys_loop(ufunc) for ufunc in BORROWED},
    **{getattr(np, name): _reduction(name) for name in REDUCTIONS},
    abs: np.abs,
    np.clip: _clip,
    np.where: _where,
}


@register_rewrite("before-inference")
class _UseStandIns(Rewrite):
    """The pass of numba's compiler that turns a step's calls to the functions above. It leaves other code alone."""

    def match(self, function, block, *types_so_far):
        self.function, self.block = function, block
        statements = block.find_insts(ir.Assign) if is_step(function.func_id.func) else ()
        self.changes = {id(each): new for each in statements if (new := self._replacement(each.value))}
        return bool(self.changes)

    def apply(self):
        statements, self.block.body = self.block.body, []
        for statement in statements:
            if change := self.changes.get(id(statement)):
                callee, arguments, keywords = change
                name = self.block.scope.redefine("$stand_in", statement.loc)
                self.block.append(ir.Assign(callee, name, statement.loc))
                self.function._definitions[name.name] = [callee]
                statement.value = ir.Expr.call(name, arguments, keywords, statement.loc)
            self.block.append(statement)
        return self.block

    def _replacement(self, value):
        """Return what to call in the place of an expression, with its arguments; None to keep it."""
        if not isinstance(value, ir.Expr):
            return None
        if value.op in ("binop", "inplace_binop"):
            name = value.fn.__name__.removeprefix("i")
            if name == "matmul" or (name == "pow" and self._constant(value.rhs) != 2):
                raise Inexact("@" if name == "matmul" else "**", value.loc)
            if name == "pow" and value.op == "binop":
                return ir.Global("squared", _squared, value.loc), [value.lhs], ()
        if value.op in ("getitem", "static_getitem") and self._is_new_column(value):
            return ir.Global("column", _column, value.loc), [value.value], ()
        if value.op != "call":
            return None
        callee, definition = self._constant(value.func), self._definition(value.func)
        if callee is None and getattr(definition, "op", None) == "getattr":
            if definition.attr in INEXACT_METHODS:
                raise Inexact(f"{definition.attr}()", value.loc)
            if definition.attr in (*REDUCTIONS, "clip"):
                return ir.Expr.getattr(definition.value, PREFIX + definition.attr, value.loc), value.args, value.kws
        if callee is math.pow and self._constant(value.args[1]) in (-1, 0.5, 2):  # LLVM puts other operations for them.
            raise Inexact("math.pow with this exponent", value.loc)
        if callee in STAND_INS:
            return ir.Global(callee.__name__, STAND_INS[callee], value.loc), value.args, value.kws
        is_library = (getattr(callee, "__module__", None) or "").partition(".")[0] in ("numpy", "math", "builtins")
        if (is_library or isinstance(callee, np.ufunc)) and not (isinstance(callee, type) or callee in EXACT):
            raise Inexact(callee.__name__, value.loc)
        return None

    def _is_new_column(self, value) -> bool:
        """Whether the index is [:, None]."""
        index = self._definition(value.index_var if value.op == "static_getitem" else value.index)
        if getattr(index, "op", None) != "build_tuple" or len(index.items) != 2:
            return False
        whole, new = map(self._definition, index.items)
        parts = [*map(self._definition, getattr(whole, "args", [None])), new]
        return all(isinstance(part, ir.Const) and part.value is None for part in parts)

    def _definition(self, name):
        return ir_utils.guard(ir_utils.get_definition, self.function, name)

    def _constant(self, name):
        """Return the value of a constant, a global or a module's attribute; None for anything else."""
        definition = self._definition(name)
        if isinstance(definition, ir.Const | ir.Global | ir.FreeVar):
            return definition.value
        owner = self._constant(definition.value) if getattr(definition, "op", None) == "getattr" else None
        return getattr(owner, definition.attr, None) if isinstance(owner, ModuleType) else None
