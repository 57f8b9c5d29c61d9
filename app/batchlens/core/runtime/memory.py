"""Refusing, before it starts, work that cannot fit in memory."""

import sys
from collections.abc import Iterator, Sequence

from batchlens.core.errors import InputError, Remedy

# Asking the system costs more than building anything smaller than this.
_ALWAYS_FITS = 64 * 2**20
_USABLE_SHARE = 0.8
_OWN_CGROUPS = "/proc/self/cgroup"
_CGROUP_ROOT = "/sys/fs/cgroup"
# By the controller, which version 2 leaves blank: the limit, the use, and the cache within that.
_CGROUP_FILES = {
    "": ("memory.max", "memory.current", "active_file", "inactive_file"),
    "memory": (
        "memory.limit_in_bytes",
        "memory.usage_in_bytes",
        "total_active_file",
        "total_inactive_file",
    ),
}


def free_memory() -> int:
    """What the machine has free, or less under `ulimit -v` or the limit of a container or job."""
    import psutil

    free = [psutil.virtual_memory().available]
    if sys.platform == "linux":
        process = psutil.Process()
        cap, _ = process.rlimit(psutil.RLIMIT_AS)
        if cap != psutil.RLIM_INFINITY:
            free.append(max(cap - process.memory_info().vms, 0))
        free += _free_in_cgroups()
    return min(free)


def _free_in_cgroups() -> Iterator[int]:
    """Every group above ours can set a limit. In a container, only the last of them is there."""
    for line in _system_file(_OWN_CGROUPS).splitlines():
        _, controller, group = line.split(":", 2)
        steps = group.split("/")
        for depth in range(1, len(steps) + 1) if controller in _CGROUP_FILES else ():
            folder = "/".join([_CGROUP_ROOT, controller, *steps[:depth]])
            limit_file, use_file, *caches = _CGROUP_FILES[controller]
            limit, used = (_system_file(f"{folder}/{name}") for name in (limit_file, use_file))
            if limit.isdecimal() and used.isdecimal():
                counts = map(str.split, _system_file(f"{folder}/memory.stat").splitlines())
                cached = sum(int(size) for name, size in counts if name in caches)
                yield max(int(limit) - int(used) + cached, 0)


def _system_file(path: str) -> str:
    try:
        with open(path, errors="surrogateescape") as file:  # noqa: PTH123 (no pathlib in the core)
            return file.read().strip()
    except OSError:
        return ""


def require_memory(needed: int, what: str, advice: str, remedies: Sequence[Remedy] = ()) -> None:
    """Raise unless `needed` bytes fit in the memory that is free now."""
    if needed <= _ALWAYS_FITS:
        return
    usable = free_memory() * _USABLE_SHARE
    if needed > usable:
        raise InputError(
            f"{what} needs about {needed / 1e9:,.1f} GB of memory, "
            f"and {usable / 1e9:,.1f} GB can be used. {advice}",
            remedies,
        )
