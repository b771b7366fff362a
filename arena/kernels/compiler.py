"""How kernels are compiled: serial, and cached wherever a cache can be written.

numba's cache does not notice a change to a callee in another file, so a kernel calls only its own file.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def _compile(function: Function, **options: Any) -> Function:
    compiled = numba.njit(error_model="numpy", **options)(function)
    with suppress(RuntimeError):  # No folder is writable, so each process compiles for itself.
        compiled.enable_caching()
    return cast(Function, compiled)


def kernel(function: Function) -> Function:
    """Compile with every operation rounded exactly as written."""
    return _compile(function)


def fused_kernel(function: Function) -> Function:
    """Compile with fused multiply-add allowed. NaN and infinity keep their meaning."""
    return _compile(function, fastmath={"contract"})
