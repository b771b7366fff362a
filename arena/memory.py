"""How much memory is left, under the limits of the machine, the container and the process."""

import ctypes
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

from arena.errors import InputError

OWN_CGROUPS = Path("/proc/self/cgroup")
CGROUPS = Path("/sys/fs/cgroup")
CGROUP_FILES = {
    "": ("memory.max", "memory.current", ""),
    "memory": ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_"),
}
"""For version 2, whose controller has no name, and version 1: the limit, the usage, and the prefix in memory.stat."""
LIBRARY_ADDRESSES = 600 * 10**6  # Bytes that the libraries map. They load late, and abort the process if they cannot.
LIBRARY_DATA = 150 * 10**6  # The part of those bytes that counts as data.


def free_memory() -> int:
    """Return the bytes that this process can still take."""
    return max(0, min([psutil.virtual_memory().available, *_left_in_containers(), *_left_to_process()]))


def require_memory(needed_bytes: float, advice: str) -> None:
    """Refuse work that would not fit. `advice` is a sentence that says what to change."""
    free = free_memory()
    if needed_bytes > free:
        raise InputError(f"This needs about {size(needed_bytes)} of memory and {size(free)} is free. {advice}")


def size(count: float) -> str:
    """Return a number of bytes as text, in GB or MB."""
    return f"{count / 1e9:,.1f} GB" if count >= 1e9 else f"{count / 1e6:,.0f} MB"


def spare_addresses() -> None:
    """Under `ulimit -v` or `-d`, keep the libraries from reserving memory for each core. Call it before they load."""
    if _left_to_process():
        for name in ("OPENBLAS_NUM_THREADS", "POLARS_MAX_THREADS", "MALLOC_ARENA_MAX"):
            os.environ.setdefault(name, "1")
        with suppress(AttributeError):  # glibc read its variable when this process started. -8 is M_ARENA_MAX.
            ctypes.CDLL(None).mallopt(-8, 1)


def _left_to_process() -> list[int]:
    """Return half the bytes that each ulimit leaves, since it also counts what allocators reserve and do not use."""
    if sys.platform != "linux":
        return []
    process = psutil.Process()
    used = process.memory_info()
    taken = {psutil.RLIMIT_AS: max(used.vms, LIBRARY_ADDRESSES), psutil.RLIMIT_DATA: max(used.data, LIBRARY_DATA)}
    limits = {kind: process.rlimit(kind)[0] for kind in taken}
    return [(limit - taken[kind]) // 2 for kind, limit in limits.items() if limit != psutil.RLIM_INFINITY]


def _left_in_containers() -> Iterator[int]:
    """Yield the bytes left in the process's control group and each above it, where SLURM sets its limit."""
    if not OWN_CGROUPS.exists():
        return
    for line in OWN_CGROUPS.read_text().splitlines():
        _, controller, group = line.split(":", 2)
        if controller in CGROUP_FILES:
            own = Path(group.lstrip("/"))
            for folder in (own, *own.parents):
                with suppress(OSError, ValueError):  # The group is not visible from here, or its limit is "max".
                    yield _left_in(CGROUPS / controller / folder, *CGROUP_FILES[controller])


def _left_in(folder: Path, limit: str, usage: str, prefix: str) -> int:
    """Return the bytes left in one control group. Cached files count as free, since the kernel gives them up."""
    left = int((folder / limit).read_text()) - int((folder / usage).read_text())
    with suppress(OSError):
        counts = dict(line.split() for line in (folder / "memory.stat").read_text().splitlines())
        left += sum(int(counts.get(prefix + name, 0)) for name in ("active_file", "inactive_file"))
    return left
