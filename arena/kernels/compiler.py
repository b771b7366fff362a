"""How kernels are compiled: serial, and cached wherever a cache can be written.

numba's cache does not notice a change to a callee in another file, so a kernel calls only its own file.
A kernel releases the interpreter lock, so that Ctrl-C is heard while it runs.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba

from arena.errors import InputError

Function = TypeVar("Function", bound=Callable[..., Any])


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


def fused_kernel(function: Function) -> Function:
    """Compile with fused multiply-add allowed. NaN and infinity keep their meaning."""
    return _compile(function, fastmath={"contract"})
