"""Integers that are read or worked out when they are asked for."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, cast

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from batchlens.core.arrays import Ints
from batchlens.core.runtime.memory import require_memory

# A longer slice stays lazy.
_LONGEST_READ = 600_000
# The array, and what is then computed from it.
_BYTES_PER_VALUE = 24


def lazy_ints(count: int, read: Callable[[Ints | slice], Ints]) -> Ints:
    """An array of one axis for which indexing and `take` cost only what they return.

    Any other use makes the whole array, if that fits in memory.
    """
    return cast(Ints, _LazyInts(read, range(count)))


def positions(where: Ints | slice) -> Ints:
    return np.arange(where.start, where.stop) if isinstance(where, slice) else where


@dataclass(frozen=True, eq=False, repr=False)
class _LazyInts(NDArrayOperatorsMixin):
    read: Callable[[Ints | slice], Ints]
    places: range

    def __len__(self) -> int:
        return len(self.places)

    def __getitem__(self, where: Any) -> Any:
        if isinstance(where, slice):
            some = self.places[where]
            if some.step != 1:
                return self.read(np.arange(some.start, some.stop, some.step))
            if len(some) > _LONGEST_READ:
                return _LazyInts(self.read, some)
            return self.read(slice(some.start, some.start + len(some)))
        if isinstance(where, int | np.integer):
            return self.read(np.array([self.places[where]]))[0]
        where = np.asarray(where)
        return self.take(np.flatnonzero(where) if where.dtype == np.bool_ else where)

    def take(self, indices: Ints, mode: str = "raise") -> Ints:
        """Unless they are clipped, indices outside the array are for `read` to judge."""
        indices = np.asarray(indices, np.int64)
        indices = indices.clip(0, len(self) - 1) if mode == "clip" else indices
        return self.read(indices + self.places.start)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Ints:
        require_memory(
            len(self) * _BYTES_PER_VALUE,
            f"Working on all {len(self):,} rows or tokens at once",
            "Set a higher --max-length, or open fewer shards.",
        )
        return np.asarray(self.read(slice(self.places.start, self.places.stop)), dtype)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, /, *inputs: Any, **options: Any) -> Any:
        whole = (np.asarray(one) if isinstance(one, _LazyInts) else one for one in inputs)
        return getattr(ufunc, method)(*whole, **options)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or not hasattr(np.ndarray, name):
            raise AttributeError(name)
        return getattr(np.asarray(self), name)
