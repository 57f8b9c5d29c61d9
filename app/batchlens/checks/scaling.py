"""Whether the scaler was fitted before the split."""

import numpy as np

from batchlens.checks.forecasts import windows_of
from batchlens.checks.hashing import Hashes, distinct, run_hashes
from batchlens.checks.leaks import Thread
from batchlens.checks.rows import Rows, called
from batchlens.checks.tally import diagnosis_of
from batchlens.checks.tracker import Tracker, Verdict
from batchlens.core.arrays import Array
from batchlens.core.finding import Place, Skipped

_EXACT = 1e-4
_INEXACT = 1e-3
# With some steps in no window, both parts together must come this much nearer than one alone.
_NEARLY, _FAR, _NEARER = 0.01, 0.05, 20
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
        off = max(abs(mean), min(float(abs(deviation - 1)) for deviation in deviations))
        return 0 if self._lacks_one_step() else off

    def _lacks_one_step(self) -> bool:
        """The step that brings the mean to 0 would also bring the deviation to exactly 1."""
        squares = self.squares + self.total**2
        return min(abs(squares - self.count - 1), abs(squares - self.count)) < _INEXACT

    def off_range(self) -> float:
        """How far from spanning exactly [0, 1] or [-1, 1]."""
        return float(_off_range(self.low, self.high))


def _off_range(low: Array | float, high: Array | float) -> Array:
    return np.asarray(np.maximum(np.abs(high - 1), np.minimum(np.abs(low), np.abs(low + 1))))


class _Ranges:
    """Of every feature, since a min-max scaler leaks only in those that peak after the split."""

    def __init__(self, x: Array) -> None:
        self._low, self._high = np.full(x.shape[2], np.inf), np.full(x.shape[2], -np.inf)
        # Flags and calendar columns reach 0 and 1 by design, and seldom change.
        self.lively = 2 * (x[:, 1:] != x[:, :-1]).sum((0, 1)) > x[:, 1:, 0].size

    def add(self, x: Array) -> None:
        if len(x) and x.shape[2] == len(self._low):
            self._low = np.fmin(self._low, np.fmin.reduce(np.fmin.reduce(x)))
            self._high = np.fmax(self._high, np.fmax.reduce(np.fmax.reduce(x)))

    def off(self) -> Array:
        return _off_range(self._low[self.lively], self._high[self.lively])


class ScalerLeak(Tracker):
    def start(self) -> None:
        self._thread: Thread | None = None
        self._steps: list[_Steps] = []
        # Without the targets, which may have a scale of their own.
        self._inputs = _Steps(1)
        # Of the inputs as they stand, for a scaler that was fitted on the windows themselves.
        self._cells, self._series = _Moments(), _Moments()
        self._ranges: _Ranges | None = None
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
            self._inputs = _Steps(min(max(rows.width - 1, 1), 32))
        self._ranges = self._ranges or _Ranges(windows[0])
        self._ranges.add(windows[0])
        self._take(rows, windows)

    def _take(self, rows: Rows, windows: tuple[Array, Array | None]) -> None:
        assert self._thread is not None
        series = self._thread.series(*windows)
        series[:, : rows.width][~rows.attended] = np.nan
        self._cells.add(series[:, : rows.width])
        if max(self._cells.high, -self._cells.low) <= _UNSCALED:
            self._inputs.add(series[:, : rows.width])
        self._series.add(series)
        if max(self._series.high, -self._series.low) > _UNSCALED:
            self._steps = []
        for steps in self._steps:
            steps.add(series)

    def _distances(self) -> list[float]:
        rebuilt = [_Moments().add(steps.values()) for steps in (*self._steps, self._inputs)]
        return [moments.off_standard() for moments in (self._cells, *rebuilt)]

    def conclude(self) -> Verdict:
        if self._field is None:
            return None
        if self.run.held_out is None:
            return Skipped("scaler-leak", "held_out")
        if self.run.sampling.is_partial:
            return Skipped("scaler-leak", "a limit that takes in the whole source")
        alone, alone_range = min(self._distances()), self._series.off_range()
        assert self._ranges is not None
        falls_short = self._ranges.off() > _INEXACT
        varies = self._series.high > self._series.low
        for rows in self.run.held_out():
            if windows := windows_of(rows):
                x, y = windows
                # The first windows look back at training steps that were only ever targets.
                horizon = 1 if y is None else y.shape[1]
                self._ranges.add(x[horizon * (rows.block.numbers[0] == 0) :, -1:])
                self._take(rows, windows)
        together = min(self._distances())
        spans = self._ranges.off() < _EXACT / 100
        if alone > _INEXACT and together < _EXACT:
            state = "has exactly mean 0 and deviation 1"
        elif together < _NEARLY and max(_FAR, _NEARER * together) < alone < np.inf:
            state = "has very nearly mean 0 and deviation 1"
        elif varies and alone_range > _INEXACT and self._series.off_range() < _EXACT / 100:
            state = f"spans exactly {self._series.low:.0f} to 1"
        elif (spans & falls_short).any() and 2 * spans.sum() > len(spans):
            feature = np.flatnonzero(self._ranges.lively)[spans & falls_short][0]
            state = f"(feature {feature}) spans exactly a min-max scaler's range"
        elif not all(steps.is_whole for steps in self._steps):
            return Skipped("scaler-leak", f"a series of at most {_MOST_STEPS:,} steps")
        else:
            return None
        message = (
            f"{called(self._field)} {state} over the training and held-out data together, "
            f"but not over the {self.run.rows:,} training rows alone."
        )
        return diagnosis_of("scaler-leak", message, [Place(0, self._field)])
