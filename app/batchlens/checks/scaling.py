"""Whether the scaler was fitted before the split."""

import numpy as np

from batchlens.checks.forecasts import windows_of
from batchlens.checks.hashing import Hashes, distinct, run_hashes
from batchlens.checks.leaks import Thread
from batchlens.checks.rows import Rows
from batchlens.checks.tally import diagnosis_of
from batchlens.checks.tracker import Tracker, Verdict
from batchlens.core.arrays import Array
from batchlens.core.finding import Place, Skipped

_EXACT = 1e-4
_INEXACT = 1e-3
_MOST_STEPS = 2_000_000
# Standardised values never come near this.
_UNSCALED = 1000
_WAITING_CELLS = 2**20
_UPPER_HALF = np.uint64(0xFFFFFFFF << 32)


class _Steps:
    """The steps of a series, each once, though overlapping windows hold them many times.

    A step is known by the run of `length` values that ends in it. Its key holds the run's hash
    in the upper half and the value itself in the lower, so one sort serves for both.
    """

    def __init__(self, length: int) -> None:
        self.length = length
        self.is_whole = True
        self._later: list[Hashes] = [np.zeros(0, np.uint64)]
        self._firsts: list[Hashes] = [np.zeros(0, np.uint64)]
        self._heads: list[Array] = [np.zeros((0, length - 1), np.float32)]
        self._waiting = 0

    def add(self, series: Array) -> None:
        if not self.is_whole or series.shape[1] < self.length:
            return
        keys = run_hashes(series, self.length) & _UPPER_HALF
        keys |= series[:, self.length - 1 :].view(np.uint32)
        self._later.append(keys[:, 1:].ravel())
        self._firsts.append(keys[:, 0].copy())
        self._heads.append(series[:, : self.length - 1].copy())
        self._waiting += keys.size
        if self._waiting > max(_WAITING_CELLS, len(self._later[0])):
            self._merge()

    def _merge(self) -> None:
        later = distinct(np.concatenate(self._later))
        # A window's opening steps are new only if no other window comes before it.
        firsts, where = np.unique(np.concatenate(self._firsts), return_index=True)
        opens = np.searchsorted(later, firsts) == np.searchsorted(later, firsts, "right")
        self._later, self._firsts = [later], [firsts[opens]]
        self._heads = [np.concatenate(self._heads)[where[opens]]]
        self._waiting = 0
        self.is_whole = len(later) <= _MOST_STEPS

    def values(self) -> Array:
        self._merge()
        keys = np.concatenate([self._later[0], self._firsts[0]])
        return np.concatenate([keys.astype(np.uint32).view(np.float32), self._heads[0].ravel()])


class _Moments:
    def __init__(self) -> None:
        self.count, self.total, self.squares = 0, 0.0, 0.0
        self.low, self.high = np.inf, -np.inf

    def add(self, values: Array) -> "_Moments":
        values = values[np.isfinite(values)].astype(np.float64)
        self.count += len(values)
        self.total += float(values.sum())
        self.squares += float(np.square(values).sum())
        self.low, self.high = values.min(initial=self.low), values.max(initial=self.high)
        return self

    def off_standard(self) -> float:
        """How far from mean 0 and deviation 1, be it the population's or the sample's."""
        if self.count < 4:
            return np.inf
        mean = self.total / self.count
        spread = max(self.squares - self.count * mean**2, 0)
        deviations = (np.sqrt(spread / count) for count in (self.count, self.count - 1))
        return max(abs(mean), min(float(abs(deviation - 1)) for deviation in deviations))

    def off_range(self) -> float:
        """How far from spanning exactly [0, 1] or [-1, 1]."""
        return float(max(abs(self.high - 1), min(abs(self.low), abs(self.low + 1))))


class ScalerLeak(Tracker):
    def start(self) -> None:
        self._thread: Thread | None = None
        self._steps: list[_Steps] = []
        # Of the inputs as they stand, for a scaler that was fitted on the windows themselves.
        self._cells, self._series = _Moments(), _Moments()
        self._field: str | None = None

    def add(self, rows: Rows) -> None:
        if (windows := windows_of(rows)) is None:
            return
        self._field = rows.name
        if self.run.held_out is None:
            return
        if self._thread is None:
            self._thread = Thread.of(*windows)
            width = self._thread.series(*windows).shape[1]
            lengths = {1, min(width // 2, 6), min(width - 1, rows.width, 32)} - {0}
            self._steps = [_Steps(length) for length in sorted(lengths, reverse=True)]
        self._take(rows, windows)

    def _take(self, rows: Rows, windows: tuple[Array, Array | None]) -> None:
        assert self._thread is not None
        series = self._thread.series(*windows)
        series[:, : rows.width][~rows.attended] = np.nan
        self._cells.add(series[:, : rows.width])
        self._series.add(series)
        if max(self._series.high, -self._series.low) > _UNSCALED:
            self._steps = []
        for steps in self._steps:
            steps.add(series)

    def _distances(self) -> list[float]:
        rebuilt = [_Moments().add(steps.values()) for steps in self._steps]
        return [moments.off_standard() for moments in (self._cells, *rebuilt)]

    def conclude(self) -> Verdict:
        if self._field is None:
            return None
        if self.run.held_out is None:
            return Skipped("scaler-leak", "held_out")
        if self.run.sampling.is_partial:
            return Skipped("scaler-leak", "a limit that takes in the whole source")
        alone, alone_range = min(self._distances()), self._series.off_range()
        varies = self._series.high > self._series.low
        for rows in self.run.held_out():
            if windows := windows_of(rows):
                self._take(rows, windows)
        if alone > _INEXACT and min(self._distances()) < _EXACT:
            state = "has exactly mean 0 and deviation 1"
        elif varies and alone_range > _INEXACT and self._series.off_range() < _EXACT / 100:
            state = f"spans exactly {self._series.low:.0f} to 1"
        elif not all(steps.is_whole for steps in self._steps):
            return Skipped("scaler-leak", f"a series of at most {_MOST_STEPS:,} steps")
        else:
            return None
        message = (
            f"{self._field} {state} over the training and held-out data together, "
            f"but not over the {self.run.rows:,} training rows alone."
        )
        return diagnosis_of("scaler-leak", message, [Place(0, self._field)])
