"""Where the rows of a series fall on the screen. Nothing here grows with the number of rows."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from batchlens.core.arrays import Array, Bools, Floats, Ints
from batchlens.core.series.clock import SECOND
from batchlens.core.series.curves import Curve
from batchlens.core.series.shared_column import SharedColumn
from batchlens.core.stretches import NO_ROWS, Stretches

_NARROWEST_SPAN = 2


@dataclass(frozen=True, eq=False)
class TimeAxis:
    """The rows from `first` up to `stop`, at seconds since 1970, step numbers or row numbers."""

    first: int
    stop: int
    # Microseconds if `is_calendar`; None to count rows.
    clock: Array | SharedColumn | None = None
    is_calendar: bool = False
    # The minutes that the time on the wall is ahead of the clock, at some rows.
    utc_offsets: Callable[[Ints], Ints] = np.zeros_like
    # The rows that the line must not join to the row before.
    gaps: Ints = field(default_factory=lambda: NO_ROWS)
    # The clock holds seconds since a midnight.
    is_time_of_day: bool = False

    @cached_property
    def step(self) -> float:
        steps = np.diff(self.positions(np.arange(self.first, min(self.stop, self.first + 2000))))
        return float(np.median(steps[steps > 0])) if steps.any() else 1.0

    def positions(self, rows: Ints) -> Floats:
        if self.clock is None:
            return (rows - self.first).astype(np.float64)
        return np.asarray(self.clock[rows] / (SECOND if self.is_calendar else 1))

    def rows_from(self, positions: Floats) -> Ints:
        """The first row at or after each position; `stop` if there is none."""
        if self.clock is None:
            return (np.ceil(positions) + self.first).clip(self.first, self.stop).astype(np.int64)
        # Keys of another type would make NumPy convert the whole clock.
        keys = positions * (SECOND if self.is_calendar else 1)
        clock = self.clock[self.first : self.stop]
        return np.searchsorted(clock, keys.astype(clock.dtype)) + self.first

    def nearest_row(self, position: float) -> int:
        after = int(self.rows_from(np.array([position]))[0])
        rows = np.array([after - 1, after]).clip(self.first, self.stop - 1)
        return int(rows[np.abs(self.positions(rows) - position).argmin()])

    def extents(self, firsts: Ints, stops: Ints) -> tuple[Floats, Floats]:
        """Stretches of rows, with half a step to spare at each end."""
        lefts, rights = (
            self.positions(rows.clip(self.first, self.stop - 1)) for rows in (firsts, stops - 1)
        )
        return lefts - self.step / 2, rights + self.step / 2

    def extent(self, first: int, stop: int) -> tuple[float, float]:
        lefts, rights = self.extents(np.array([first]), np.array([stop]))
        return float(lefts[0]), float(rights[0])


@dataclass(frozen=True, eq=False)
class Trace:
    """The lowest and highest value at each of some pixel columns; NaN where there is none."""

    xs: Floats
    lows: Floats
    highs: Floats
    joins_next: Bools

    @cached_property
    def range(self) -> tuple[float, float] | None:
        low = float(np.fmin.reduce(self.lows, initial=np.nan))
        return None if np.isnan(low) else (low, float(np.fmax.reduce(self.highs)))


class Viewport:
    """The positions from `left` to `right`, drawn `width` pixels wide."""

    def __init__(self, axis: TimeAxis, left: float, right: float, width: int) -> None:
        self.axis, self.left, self.right, self.width = axis, left, right, width
        self._edges = axis.rows_from(np.linspace(left, right, width + 1))
        # One row more on each side lets the line run off the screen.
        self.first = max(int(self._edges[0]) - 1, axis.first)
        self.stop = min(int(self._edges[-1]) + 1, axis.stop)
        self.shows_every_row = self.stop - self.first <= width

    @cached_property
    def utc_offset(self) -> int:
        """In seconds. That of the middle row, since it changes with daylight saving."""
        return 60 * int(self.axis.utc_offsets(np.array([(self.first + self.stop) // 2]))[0])

    def pixels(self, positions: Floats) -> Floats:
        pixels = (positions - self.left) * (self.width / (self.right - self.left))
        # Qt draws nothing at coordinates that are too far out.
        return pixels.clip(-8.0 * self.width, 9.0 * self.width)

    def trace(self, curve: Curve) -> Trace:
        edges, xs, joins = self._buckets
        if self.shows_every_row:
            values = curve.values(self.first, self.stop)
            return Trace(xs, values, values, joins)
        return Trace(xs, *curve.envelope(edges), joins)

    def spans(self, rows: Stretches) -> tuple[Ints, Ints]:
        """The left and right pixels of the stretches in sight, joined if they touch."""
        firsts, stops = rows.firsts, rows.stops
        seen = slice(
            np.searchsorted(stops, self.first, side="right"), np.searchsorted(firsts, self.stop)
        )
        firsts, stops = firsts[seen], stops[seen]
        if len(firsts) > self.width:
            # Only the first and the last stretch to begin in a pixel can show.
            leads = np.searchsorted(firsts, self._edges)
            leads = np.unique(np.concatenate([[0, len(firsts)], leads]))
            firsts, stops = firsts[leads[:-1]], stops[leads[1:] - 1]
        if not len(firsts):
            return NO_ROWS, NO_ROWS
        lefts, rights = (
            np.rint(self.pixels(ends)).astype(int) for ends in self.axis.extents(firsts, stops)
        )
        rights = np.maximum(rights, lefts + _NARROWEST_SPAN)
        apart = lefts[1:] > rights[:-1]
        return lefts[np.append(True, apart)], rights[np.append(apart, True)]

    @cached_property
    def _buckets(self) -> tuple[Ints, Floats, Bools]:
        """The edges of the rows that share a pixel column, the columns, and their joins."""
        if self.shows_every_row:
            edges = np.arange(self.first, self.stop + 1)
        else:
            edges = np.concatenate([[self.first], self._edges, [self.stop]])
            edges = edges[np.diff(edges, prepend=-1) > 0]
        xs = self.pixels(self.axis.positions(edges[:-1]))
        gaps = self.axis.gaps
        at_gap = np.searchsorted(gaps, edges[1:], "right") > np.searchsorted(gaps, edges[1:])
        return edges, xs if self.shows_every_row else np.floor(xs), ~at_gap
