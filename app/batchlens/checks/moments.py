"""The mean, spread and range of a series, from windows that overlap and come in any order."""

import numpy as np

from batchlens.checks.hashing import Hashes, distinct, run_hashes
from batchlens.core.arrays import Array

INEXACT = 1e-3
# What each `DistinctSteps` may keep, and what may wait beside that.
_MOST_STEPS, _MOST_HEAD_BYTES = 2_000_000, 48 * 2**20
_WAITING_BYTES = 4 * 2**20
_UPPER_HALF = np.uint64(0xFFFFFFFF << 32)


class DistinctSteps:
    """The steps of a series, each once, though overlapping windows hold them many times.

    A step is known by the run of `length` values that ends in it. Its key holds the run's hash
    in the upper half and the value itself in the lower, so one sort serves for both.
    """

    def __init__(self, length: int, most_steps: int | None = None) -> None:
        self.length, self._most_steps = length, most_steps or _MOST_STEPS
        self.is_whole = True
        self._clear()

    def _clear(self) -> None:
        self._later: list[Hashes] = [np.zeros(0, np.uint64)]
        self._firsts: list[Hashes] = [np.zeros(0, np.uint64)]
        self._heads: list[Array] = [np.zeros((0, self.length - 1), np.float32)]
        self._waiting = 0

    def add(self, series: Array) -> None:
        if not self.is_whole or series.shape[1] < self.length:
            return
        keys = run_hashes(series, self.length) & _UPPER_HALF
        keys |= series[:, self.length - 1 :].view(np.uint32)
        self._later.append(keys[:, 1:].ravel())
        self._firsts.append(keys[:, 0].copy())
        self._heads.append(series[:, : self.length - 1].copy())
        self._waiting += keys.nbytes + self._heads[-1].nbytes
        if self._waiting > max(_WAITING_BYTES, self._later[0].nbytes // 2):
            self._merge()

    def _merge(self) -> None:
        later = distinct(np.concatenate(self._later))
        # A window's opening steps are new only if no other window comes before it.
        firsts, where = np.unique(np.concatenate(self._firsts), return_index=True)
        opens = np.searchsorted(later, firsts) == np.searchsorted(later, firsts, "right")
        self._later, self._firsts = [later], [firsts[opens]]
        self._heads = [np.concatenate(self._heads)[where[opens]]]
        self._waiting = 0
        if (
            len(later) + len(self._firsts[0]) > self._most_steps
            or self._heads[0].nbytes > _MOST_HEAD_BYTES
        ):
            self.is_whole = False
            self._clear()

    def is_cycle(self) -> bool:
        """Whether no window is the first, as in a series that repeats itself exactly."""
        self._merge()
        return self.is_whole and not len(self._firsts[0])

    def values(self) -> Array:
        self._merge()
        keys = np.concatenate([self._later[0], self._firsts[0]])
        return np.concatenate([keys.astype(np.uint32).view(np.float32), self._heads[0].ravel()])


class Moments:
    def __init__(self) -> None:
        self.count, self.total, self.squares = 0, 0.0, 0.0
        self.low, self.high = np.inf, -np.inf

    def add(self, values: Array) -> "Moments":
        values = values[np.isfinite(values)].astype(np.float64)
        self.count += len(values)
        self.total += float(values.sum())
        self.squares += float(np.square(values).sum())
        self.low, self.high = values.min(initial=self.low), values.max(initial=self.high)
        return self

    @property
    def reach(self) -> float:
        return max(self.high, -self.low)

    def off_standard(self) -> float:
        """How far from mean 0 and deviation 1, be it the population's or the sample's."""
        if self.count < 4:
            return np.inf
        mean = self.total / self.count
        spread = max(self.squares - self.count * mean**2, 0)
        deviations = (np.sqrt(spread / count) for count in (self.count, self.count - 1))
        off = max(abs(mean), min(float(abs(deviation - 1)) for deviation in deviations))
        return 0 if self._lacks_one_step() else off

    def _lacks_one_step(self) -> bool:
        """The step that brings the mean to 0 would also bring the deviation to exactly 1."""
        squares = self.squares + self.total**2
        return min(abs(squares - self.count - 1), abs(squares - self.count)) < INEXACT

    def off_range(self) -> float:
        """How far from spanning exactly [0, 1] or [-1, 1]."""
        return float(off_range(self.low, self.high))


def off_range(low: Array | float, high: Array | float) -> Array:
    return np.asarray(np.maximum(np.abs(high - 1), np.minimum(np.abs(low), np.abs(low + 1))))
