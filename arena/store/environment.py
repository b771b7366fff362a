"""What a result depends on besides its scenario: code, library versions and processor."""

import hashlib
import os
import platform
from functools import cache
from importlib.metadata import version
from pathlib import Path

import numba
from numba.core.codegen import get_host_cpu_features
from numpy._core._multiarray_umath import __cpu_features__

from arena.files import with_unix_line_ends

VERSION = "0.3.0"
"""This release. The installed metadata would not do, since an editable install keeps the number that it began with."""
PACKAGES = ("arena", "adversaries")
NUMBA_SETTINGS = ("CPU_NAME", "CPU_FEATURES", "ENABLE_AVX", "DISABLE_JIT", "DISABLE_INTEL_SVML", "OPT")
LIBRARY_SETTINGS = ("OPENBLAS_CORETYPE", "GLIBC_TUNABLES")


@cache
def versions() -> dict[str, str]:
    """Return the versions of Python, Arena and the numerical libraries, and a hash of Arena's source."""
    libraries = {name: version(name) for name in ("numpy", "numba", "scipy")}
    code = source_hash(Path(__file__).parents[2])
    return {"python": platform.python_version(), "regret-arena": VERSION, **libraries, "arena's code": code}


def source_hash(root: Path) -> str:
    """Return a hash of every Python file of Arena's packages under `root`, whatever its line ends are."""
    digest = hashlib.sha256()
    for package in PACKAGES:
        for file in sorted((root / package).rglob("*.py"), key=Path.as_posix):
            digest.update(with_unix_line_ends(file.read_bytes()))
    return digest.hexdigest()[:12]


@cache
def processor() -> str:
    """Return a name for the instruction sets that NumPy and numba may use, since those decide last digits."""
    features = f"{sorted(__cpu_features__.items())}{get_host_cpu_features()}"
    features += str([getattr(numba.config, name, None) for name in NUMBA_SETTINGS])
    features += str([os.environ.get(name) for name in LIBRARY_SETTINGS])
    return f"{platform.system()}-{platform.machine()}-{hashlib.sha256(features.encode()).hexdigest()[:8]}"


def differences(then: dict[str, str], now: dict[str, str]) -> list[str]:
    """Return a phrase for each entry that differs between two results of `versions`."""
    changed = sorted(name for name in then.keys() | now.keys() if then.get(name) != now.get(name))
    return [f"{name} was {then.get(name, 'absent')} and is {now.get(name, 'absent')}" for name in changed]
