"""How code is compiled with numba: serial, and cached wherever a cache can be written.

A *kernel* is always compiled. A *step* runs as Python, and is compiled only as a part of a kernel that calls it.

numba's cache does not notice a change to a callee in another file. So a kernel calls only its own file, unless it is a
`linked_kernel`. A kernel releases the interpreter lock, so that Ctrl-C is heard while it runs.
"""

import dis
import hashlib
import inspect
import pickle
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any, TypeVar, cast

import numba
from llvmlite import ir
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.extending import intrinsic, is_jitted, register_jitable

from arena.errors import InputError

Function = TypeVar("Function", bound=Callable[..., Any])
_linked: dict[str, Any] = {}
"""The linked kernels of this process, by their names and fingerprints."""


def _compile(function: Function, **options: Any) -> Function:
    if numba.config.DISABLE_JIT:
        raise InputError("NUMBA_DISABLE_JIT is set, and Arena's kernels work only when compiled. Unset it.")
    compiled = numba.njit(error_model="numpy", nogil=True, **options)(function)
    with suppress(RuntimeError):  # No folder is writable, so each process compiles for itself.
        compiled.enable_caching()
    return cast(Function, compiled)


def kernel(function: Function) -> Function:
    """Compile with every operation rounded exactly as written."""
    return _compile(function)


def summing_kernel(function: Function) -> Function:
    """Compile with sums taken in any order, so that they vectorise."""
    return _compile(function, fastmath={"contract", "reassoc"})


def multiply_add_kernel(function: Function) -> Function:
    """Compile with fused multiply-add allowed. NaN and infinity keep their meaning."""
    return _compile(function, fastmath={"contract"})


@intrinsic
def multiply_add(context, a, b, c):  # type: ignore[no-untyped-def]
    """Return a b + c. In a sum of two products, a compiler could round either one, and not always the same."""

    def generate(context, builder, signature, numbers):  # type: ignore[no-untyped-def]
        kind = numbers[0].type
        function = builder.module.declare_intrinsic("llvm.fmuladd", [kind], ir.FunctionType(kind, [kind] * 3))
        return builder.call(function, numbers)

    return a(a, b, c), generate


class _StepLibrary(JITCodeLibrary):
    """A step's code, which is only ever linked into a kernel's.

    numba would optimise it and make machine code of it again at each level of calls, which takes minutes for a loop.
    """

    def _optimize_final_module(self) -> None:
        self._finalized = True
        self._get_module_for_linking()  # That keeps a copy for the callers.
        self._finalized = False
        for function in self._final_module.functions:
            if not function.is_declaration:
                function.linkage = "available_externally"


class _StepCompiler(Compiler):
    def define_pipelines(self) -> Any:
        self.state.library = _StepLibrary(self.state.targetctx.codegen(), "step")
        self.state.library.enable_object_caching()
        return super().define_pipelines()


def step(function: Function) -> Function:
    """Mark a function of arrays as one that Arena may compile. It still runs as Python, too."""
    return _marked(function, is_inlined=False)


def inlined_step(function: Function) -> Function:
    """Mark a step that only hands values on. Inlining one with arithmetic would take long to compile."""
    return _marked(function, is_inlined=True)


def _marked(function: Function, is_inlined: bool) -> Function:
    function.is_inlined_step = is_inlined  # type: ignore[attr-defined]
    # A division of numbers by 0 raises, as it does in Python.
    options = {"error_model": "python", "boundscheck": True, "forceinline": is_inlined, "no_cfunc_wrapper": True}
    return cast(Function, register_jitable(pipeline_class=_StepCompiler, **options)(function))


def is_step(value: Any) -> bool:
    """Whether a value is a function that `step` has marked."""
    return inspect.isfunction(value) and hasattr(value, "is_inlined_step")


def linked_kernel(function: Function, *overloading: ModuleType) -> Function:
    """Compile a function that calls steps and kernels of any file. It is cached under a fingerprint of all it calls.

    A closure must take a single argument. `overloading` are modules that teach numba functions which it may call.
    """
    digest = hashlib.sha256(f"{sys.version} {numba.__version__} {Path(__file__).stat().st_mtime}".encode())
    for module in overloading:
        digest.update(Path(inspect.getfile(module)).read_bytes())
    steps = [value for module in overloading for value in vars(module).values() if is_step(value)]
    for callee in _reached_from(function, *steps):
        digest.update(_description(callee))
    name = f"{function.__name__}_{digest.hexdigest()[:16]}"
    if name not in _linked:
        entry = _fresh_copy(function, {})
        if entry.__closure__:  # numba would look it up in the cache by its pickle, so a plain function calls it.
            entry = FunctionType(_call_closure.__code__, {"__name__": __name__, "_closure": entry})
        entry.__qualname__ = name
        _linked[name] = _compile(entry)
    return cast(Function, _linked[name])


def _fresh_copy(function: Any, copies: dict[Any, FunctionType]) -> FunctionType:
    """Return a step that does the same, and calls fresh copies of the steps that it names.

    numba reads a function's globals only once, and does not know a step that has come from another process.
    """
    if function not in copies:
        cells = [CellType(cell.cell_contents) for cell in function.__closure__ or ()]
        names = dict(function.__globals__)
        twin = FunctionType(function.__code__, names, None, function.__defaults__, (*cells,))
        copies[function] = _marked(twin, getattr(function, "is_inlined_step", True))
        for instruction, value in named_values(function):
            if is_step(value) and instruction.opname == "LOAD_GLOBAL":
                names[instruction.argval] = _fresh_copy(value, copies)
        for cell in cells:
            if is_step(cell.cell_contents):
                cell.cell_contents = _fresh_copy(cell.cell_contents, copies)
    return copies[function]


def _call_closure(argument: Any) -> Any:
    return _closure(argument)  # type: ignore[name-defined]  # noqa: F821


def machine_code(linked: Any, signature: tuple[Any, ...]) -> Callable[..., Any]:
    """Return a linked kernel's code for these types of arguments, from the cache if it is there."""
    try:
        return cast(Callable[..., Any], linked.compile(signature))
    except ImportError:  # It was cached with functions of a module that only its own process had.
        linked.recompile()  # That empties its cache.
        return cast(Callable[..., Any], linked.compile(signature))


def is_cached(linked: Any) -> bool:
    """Whether a linked kernel has been compiled before, by this process or by one that left it in the cache."""
    folder = linked.stats.cache_path
    return bool(linked.signatures or (folder and any(Path(folder).glob(f"*.{linked.__qualname__}-*.nbi"))))


def add_to_demand(linked: Any, amount: int) -> int:
    """Count work that was done without a linked kernel, and return the sum over all processes that share the cache."""
    if linked.stats.cache_path:
        file = Path(linked.stats.cache_path, f"{linked.__qualname__}.demand")
        with suppress(OSError, ValueError):
            amount += int(file.read_text())
        with suppress(OSError):
            file.write_text(str(amount))
    return amount


def _reached_from(*functions: Any) -> list[Any]:
    """Return the functions, and all the steps and kernels that they name, at any depth."""
    found = list(functions)
    for function in found:
        named = (value for _, value in named_values(function) if is_step(value) or is_jitted(value))
        found += [callee for callee in dict.fromkeys(named) if callee not in found]
    return found


@lru_cache(1024)
def instructions(code: CodeType) -> list[dis.Instruction]:
    """Return the bytecode of a function, and of any that are defined inside it."""
    inner = [each for constant in code.co_consts if isinstance(constant, CodeType) for each in instructions(constant)]
    return [*dis.get_instructions(code), *inner]


def named_values(function: Any) -> Iterator[tuple[dis.Instruction, Any]]:
    """Give each value that a function takes from outside itself, with the place. `np.exp` is one value."""
    function = getattr(function, "py_func", function)
    cells = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
    outside = function.__builtins__ | function.__globals__ | {name: cell.cell_contents for name, cell in cells}
    value = None
    for instruction in instructions(function.__code__):
        if isinstance(value, ModuleType) and instruction.opname in ("LOAD_ATTR", "LOAD_METHOD"):
            value = getattr(value, instruction.argval, None)
        elif instruction.opname in ("LOAD_GLOBAL", "LOAD_DEREF"):
            value = outside.get(instruction.argval)
        else:
            value = None
        if not isinstance(value, ModuleType | None):
            yield instruction, value


def _description(function: Any) -> bytes:
    """Return all that the machine code of one function depends on, apart from the bodies of its callees."""
    fastmath = getattr(function, "targetoptions", {}).get("fastmath")
    function = getattr(function, "py_func", function)
    code = [(each.opname, each.arg, _summary(each.argval)) for each in instructions(function.__code__)]
    values = [*(value for _, value in named_values(function)), *(function.__defaults__ or ())]
    options = sorted(fastmath) if isinstance(fastmath, set) else fastmath
    return repr((function.__module__, options, code, [_summary(value) for value in values])).encode()


def _summary(value: Any) -> Any:
    if isinstance(value, str | int | float | None):
        return value
    if isinstance(value, CodeType):
        return value.co_name
    if callable(value):
        name = getattr(value, "__qualname__", None) or getattr(value, "__name__", type(value).__name__)
        return getattr(value, "__module__", None), name, getattr(value, "_fields", None)
    with suppress(Exception):  # What cannot be pickled cannot be compiled either, and numba says where.
        return pickle.dumps(value)
