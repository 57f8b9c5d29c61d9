"""Refusing, before it starts, work that cannot fit in memory."""

import sys
from collections.abc import Sequence

from batchlens.core.errors import InputError, Remedy

# Asking the system costs more than building anything smaller than this.
_ALWAYS_FITS = 64 * 2**20
_USABLE_SHARE = 0.8


def free_memory() -> int:
    """What the machine has free, or less under `ulimit -v`."""
    import psutil

    free = [psutil.virtual_memory().available]
    if sys.platform == "linux":
        process = psutil.Process()
        cap, _ = process.rlimit(psutil.RLIMIT_AS)
        if cap != psutil.RLIM_INFINITY:
            free.append(max(cap - process.memory_info().vms, 0))
    return min(free)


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
