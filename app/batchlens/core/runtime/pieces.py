"""Going through a long column in pieces that fit the processor's cache."""

from collections.abc import Iterator

import numpy as np

from batchlens.core.arrays import CACHED_ROWS, Bools, Floats, Numbers
from batchlens.core.runtime.progress import allow_cancel


def pieces(values: Numbers, wanted: int | Bools) -> Iterator[Floats]:
    """`wanted` is how many of the first rows, or which rows."""
    stop = wanted if isinstance(wanted, int) else len(wanted)
    for first in range(0, stop, CACHED_ROWS):
        allow_cancel()
        rows = slice(first, min(first + CACHED_ROWS, stop))
        yield values[rows] if isinstance(wanted, int) else values[rows][wanted[rows]]


def value_range(some: Iterator[Floats]) -> tuple[float, float]:
    """NaN is ignored, unless there is nothing else."""
    low = high = np.nan
    for piece in some:
        low, high = np.fmin.reduce(piece, initial=low), np.fmax.reduce(piece, initial=high)
    return float(low), float(high)
