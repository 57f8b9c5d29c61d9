"""Whether the scaler was fitted before the split."""

from typing import TYPE_CHECKING

import numpy as np

from batchlens.checks.moments import INEXACT, DistinctSteps, Moments, off_range
from batchlens.checks.registry import WARNING, Rule, feed_rule
from batchlens.checks.rows import CheckedRows, Needs, called
from batchlens.checks.tally import Diagnosis
from batchlens.checks.tracker import Tracker, Verdict
from batchlens.checks.windows import Thread, windows_of
from batchlens.core.arrays import Array
from batchlens.core.finding import Finding, Place
from batchlens.core.recipe.settings.declaration import Kind

if TYPE_CHECKING:
    from batchlens.core.series.feed import SeriesFeed

_EXACT = 1e-4
# With some steps in no window, both parts together must come this much nearer than one alone.
_NEARLY, _FAR, _NEARER = 0.01, 0.05, 20
# Standardised values never come near this.
_UNSCALED = 1000
_LONGEST_RUN = 32
_SHARED = "(all features as one) "

_SCALER_LEAK = Rule(
    "scaler-leak",
    WARNING,
    effect="The training data knows the level and spread of the held-out data, which flatters "
    "the score.",
    fix="Fit the scaler on the training rows alone, and apply it to the rest.",
)


class _Column:
    """One column of the series, for a scaler with a mean and a deviation for each feature."""

    def __init__(self, thread: Thread, x: Array, y: Array | None) -> None:
        self._thread = thread
        width, inputs = thread.series(x, y).shape[1], x.shape[1]
        lengths = {1, min(width // 2, 6), min(width - 1, inputs, _LONGEST_RUN)} - {0}
        self.steps = [DistinctSteps(length) for length in lengths]
        # Without the targets, which may have a scale of their own.
        self._inputs = DistinctSteps(min(max(inputs - 1, 1), _LONGEST_RUN))
        # Of the inputs as they stand, for a scaler that was fitted on the windows themselves.
        self._cells, self.series = Moments(), Moments()

    def add(self, x: Array, y: Array | None) -> None:
        series = self._thread.series(x, y)
        inputs = series[:, : x.shape[1]]
        if self._cells.add(inputs).reach <= _UNSCALED:
            self._inputs.add(inputs)
        if self.series.add(series).reach > _UNSCALED:
            self.steps = []
        for steps in self.steps:
            steps.add(series)

    def off_standard(self) -> float:
        rebuilt = [Moments().add(steps.values()) for steps in (*self.steps, self._inputs)]
        return min(moments.off_standard() for moments in (self._cells, *rebuilt))


class _AllColumns:
    """For one scaler that all features share, as in `(data - data.mean()) / data.std()`."""

    def __init__(self, thread: Thread, x: Array, y: Array | None) -> None:
        self._first_new = thread.first_new
        run = min(max(x.shape[1] // 2, 1), 6)
        # Each step's mean over its features, and the mean of their squares.
        self._means, self._squares = DistinctSteps(run), DistinctSteps(run)
        self.cells, self._features = Moments(), x.shape[2]

    def add(self, x: Array, y: Array | None) -> None:
        if self._features == 1 or self.cells.add(x).reach > _UNSCALED:
            return
        if y is not None and y.shape[2] == x.shape[2]:
            x = np.concatenate([x, y[:, self._first_new :]], axis=1)
        x = x.astype(np.float64)
        self._means.add((np.einsum("wsf->ws", x) / x.shape[2]).astype(np.float32))
        self._squares.add((np.einsum("wsf,wsf->ws", x, x) / x.shape[2]).astype(np.float32))

    def off_standard(self) -> float:
        means, squares = (Moments().add(steps.values()) for steps in (self._means, self._squares))
        pooled = Moments()
        if means.count == squares.count:
            pooled.count = means.count * self._features
            pooled.total = means.total * self._features
            pooled.squares = squares.total * self._features
        return min(self.cells.off_standard(), pooled.off_standard())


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
        return off_range(self._low[self.lively], self._high[self.lively])


@_SCALER_LEAK
class ScalerLeak(Tracker):
    def start(self) -> None:
        self._totals: tuple[_Column, _AllColumns, _Ranges] | None = None
        self._field: str | None = None
        self._has_fractions = False

    def add(self, rows: CheckedRows) -> None:
        if (windows := windows_of(rows)) is None:
            return
        self._field = rows.name
        if not self.run.held_out:
            return
        if self._totals is None:
            reading = (Thread.of(*windows), *windows)
            self._totals = _Column(*reading), _AllColumns(*reading), _Ranges(windows[0])
        self._totals[2].add(windows[0])
        self._take(rows, *windows)

    def _take(self, rows: CheckedRows, x: Array, y: Array | None) -> None:
        assert self._totals is not None
        if not rows.attended.all():
            x = np.where(rows.attended[..., None], x, np.nan)
        self._has_fractions = self._has_fractions or bool((x % 1 > 0).any())
        self._totals[0].add(x, y)
        self._totals[1].add(x, y)

    def conclude(self) -> Verdict:
        if self._field is None:
            return None
        if self._totals is None:
            return Needs("held_out")
        if self.run.sampling.is_partial:
            return self.run.unread
        state = self._state_with_held_out(*self._totals)
        if state and self._has_fractions:  # small counts can hit 0 and 1 with no scaler
            message = (
                f"{called(self._field)} {state} over the training and held-out data together, "
                f"but not over the {self.run.rows:,} training rows alone."
            )
            return Diagnosis(message, [Place(0, self._field)])
        if not all(steps.is_whole for steps in self._totals[0].steps):
            return Needs("a shorter series")
        return self.run.unread

    def _state_with_held_out(
        self, column: _Column, shared: _AllColumns, ranges: _Ranges
    ) -> str | None:
        """What holds once the held-out data is added, and did not hold before."""
        column_alone, shared_alone = column.off_standard(), shared.off_standard()
        # A flag or a calendar column spans 0 to 1 by design.
        scopes = {column.series: ""} | ({shared.cells: _SHARED} if ranges.lively.all() else {})
        short_ranges = [
            (moments, scope)
            for moments, scope in scopes.items()
            if moments.high > moments.low and moments.off_range() > INEXACT
        ]
        falls_short = ranges.off() > INEXACT
        assert self.run.held_out is not None
        for rows in self.run.held_out():
            if windows := windows_of(rows):
                x, y = windows
                # The first windows look back at training steps that were only ever targets.
                horizon = 1 if y is None else y.shape[1]
                ranges.add(x[horizon * (rows.block.numbers[0] == 0) :, -1:])
                self._take(rows, x, y)
        if state := _standardised(column_alone, column.off_standard()):
            return state
        if column_alone > INEXACT and (state := _standardised(shared_alone, shared.off_standard())):
            return _SHARED + state
        for moments, scope in short_ranges:
            if moments.off_range() < _EXACT / 100:
                return f"{scope}spans exactly {moments.low:.0f} to 1"
        spans = ranges.off() < _EXACT / 100
        if (spans & falls_short).any() and 2 * spans.sum() > len(spans):
            feature = np.flatnonzero(ranges.lively)[spans & falls_short][0]
            return f"(feature {feature}) spans exactly a min-max scaler's range"
        return None


@feed_rule(Kind.SERIES, _SCALER_LEAK.code)
def scaled_before_the_split(feed: "SeriesFeed") -> Finding | None:
    """Batchlens fits its own scaler on the training rows, which also undoes an earlier one."""
    split, column, timeline = feed.items.split, feed.targets.columns[0], feed.timeline
    if len(split.names) == 1 or feed.scalers or abs(column.mean or 0) > _NEARLY:
        return None
    values = timeline.in_order(column[:])
    training = Moments().add(values[split.rows_of("train").flags(len(timeline))])
    if not (state := _standardised(training.off_standard(), Moments().add(values).off_standard())):
        return None
    message = f"{column.name!r} {state} over the whole file, but not over the training rows alone."
    return _SCALER_LEAK.finding(message)


def _standardised(alone: float, together: float) -> str | None:
    if alone > INEXACT and together < _EXACT:
        return "has exactly mean 0 and deviation 1"
    if together < _NEARLY and max(_FAR, _NEARER * together) < alone < np.inf:
        return "has very nearly mean 0 and deviation 1"
    return None
