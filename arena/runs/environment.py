"""What a result depends on besides its scenario: code, library versions and processor."""

import hashlib
import os
import platform
from functools import cache
from importlib.metadata import version
from pathlib import Path

import numba
from llvmlite.binding import get_host_cpu_features
from numpy._core._multiarray_umath import __cpu_features__

PACKAGE = Path(__file__).parents[1]
PLAYING = (*(f"arena/{name}" for name in ("kernels", "game", "metrics", "masters", "experts", "engine")), "adversaries")
NUMBA_SETTINGS = ("CPU_NAME", "CPU_FEATURES", "ENABLE_AVX", "DISABLE_JIT", "DISABLE_INTEL_SVML", "OPT")
LIBRARY_SETTINGS = ("OPENBLAS_CORETYPE", "GLIBC_TUNABLES")


@cache
def versions() -> dict[str, str]:
    files = [file for folder in PLAYING for file in sorted((PACKAGE.parent / folder).rglob("*.py"))]
    code = hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()[:12]
    libraries = {name: version(name) for name in ("regret-arena", "numpy", "numba", "scipy")}
    return {"python": platform.python_version(), **libraries, "arena's code": code}


@cache
def processor() -> str:
    """Changes with the instruction sets that NumPy and numba may use, since those change last digits."""
    features = f"{sorted(__cpu_features__.items())}{get_host_cpu_features().flatten()}"
    features += str([getattr(numba.config, name, None) for name in NUMBA_SETTINGS])
    features += str([os.environ.get(name) for name in LIBRARY_SETTINGS])
    return f"{platform.system()}-{platform.machine()}-{hashlib.sha256(features.encode()).hexdigest()[:8]}"


def differences(then: dict[str, str], now: dict[str, str]) -> list[str]:
    changed = sorted(name for name in then.keys() | now.keys() if then.get(name) != now.get(name))
    return [f"{name} was {then.get(name, 'absent')} and is {now.get(name, 'absent')}" for name in changed]
