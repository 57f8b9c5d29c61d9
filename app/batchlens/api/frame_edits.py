"""Changed copies of a pandas or Polars frame, in its own library and with its own dtypes."""

from collections.abc import Collection, Iterator
from typing import Any

import numpy as np
import polars as pl

from batchlens.api.frames import to_polars
from batchlens.core.arrays import Bools, Floats, Ints
from batchlens.core.series.feed import SeriesFeed
from batchlens.core.stretches import runs


def copy_of(frame: Any) -> Any:
    return frame.clone() if hasattr(frame, "clone") else frame.copy()


def changed_rows(
    one: pl.DataFrame, other: pl.DataFrame, among: Bools | bool = True
) -> dict[str, Bools]:
    """The columns of both in which some of these rows differ by more than rounding."""
    changes = {}
    for column in one.iter_columns():
        if len(other) != len(one):
            differs = np.ones(len(one), bool)
        elif (twin := other.get_column(column.name, default=None)) is None:
            continue
        elif column.dtype.is_numeric() and twin.dtype.is_numeric():
            before, after = (each.cast(pl.Float64).to_numpy() for each in (column, twin))
            share = 1e-5 if column.dtype == pl.Float32 else 1e-10
            size = np.abs(before[np.isfinite(before)]).max(initial=0)
            differs = ~np.isclose(before, after, rtol=0, atol=share * size, equal_nan=True)
        elif column.dtype.is_nested():
            differs = column.ne_missing(twin).to_numpy()
        else:
            differs = column.cast(pl.String).ne_missing(twin.cast(pl.String)).to_numpy()
        if (differs := differs & among).any():
            changes[column.name] = differs
    return changes


class FrameEditor:
    """Leaves alone the time, what is fixed for a series, and what is known in advance."""

    def __init__(self, frame: Any, feed: SeriesFeed, order: Ints, known: Collection[str]) -> None:
        """`order` has the frame's row for each row of the feed."""
        self._is_lazy = isinstance(frame, pl.LazyFrame)
        self.frame = frame.collect() if self._is_lazy else copy_of(frame)
        self._order, self._edges = order, feed.timeline.edges
        table, labels = to_polars(self.frame), feed.timeline.series.labels
        self.names = table.columns
        # By the frame's own label, which need not be text.
        self._holes: dict[Any, Bools] = {}
        for label, name in zip(list(self.frame.columns)[::-1], self.names[::-1], strict=False):
            readings = feed.table.columns.get(name)
            if name in known or (readings is None and name not in labels):
                continue
            holes = table[name].is_null().to_numpy().copy()
            if readings is not None and readings.holes is not None:
                holes[order] |= feed.timeline.in_order(readings.holes)
            changes = table[name].gather(order).rle_id().to_numpy()
            if (changes[self._edges[1:] - 1] > changes[self._edges[:-1]]).any():
                self._holes[label] = holes

    def as_given(self, frame: Any) -> Any:
        return frame.lazy() if self._is_lazy else frame

    def ends_of_holes(self, steps: Ints, first: int) -> list[int]:
        """Steps from `first` on that follow missing values, the longest hole first.

        A column whose longest hole lies earlier gets one like it, so that its filling shows.
        """
        ends: dict[int, int] = {}
        last = int(steps[self._order].max())
        for label, holes in self._holes.items():
            found = runs(holes[self._order])
            is_inner = ~np.isin(found.firsts, self._edges) & ~np.isin(found.stops, self._edges)
            sizes, stops = (found.stops - found.firsts)[is_inner], found.stops[is_inner]
            after = steps[self._order[stops]]
            if (is_late := (after - sizes >= first) & (sizes == sizes.max(initial=0))).any():
                ends[int(after[is_late][0])] = int(sizes.max())
            elif len(sizes) and (size := min(int(sizes.max()), last - first)) > 0:
                is_planted = (steps >= first) & (steps < first + size)
                rows = np.where(is_planted, holes.argmax(), np.arange(len(holes)))
                self.frame = _with_column(self.frame, label, _taken(self.frame[label], rows))
                holes |= is_planted
                ends[first + size] = size
        return sorted(ends, key=ends.__getitem__, reverse=True)

    def variants(self, is_later: Bools) -> Iterator[Any]:
        """With the later readings above all others, below them, and drawn from the others."""
        for direction in (1, -1, 0):
            frame, random = self.frame, np.random.default_rng(direction + 1)
            for label, holes in self._holes.items():
                column, rows = frame[label], np.flatnonzero(is_later & ~holes)
                readings = to_polars(column)[:, -1]
                if not len(rows):
                    continue
                if direction and readings.dtype.is_numeric():
                    values = readings.cast(pl.Float64).to_numpy()[~holes]
                    new = _beyond(values[np.isfinite(values)], direction, random.random(len(rows)))
                    column = _with_values(column, rows, new)
                else:
                    sources = np.arange(len(holes))
                    sources[rows] = random.choice(np.flatnonzero(~holes), len(rows))
                    column = _taken(column, sources)
                frame = _with_column(frame, label, column)
            yield frame


def _beyond(values: Floats, direction: int, shares: Floats) -> Floats:
    """Positive readings stay positive, for a logarithm."""
    low, high = (values.min(), values.max()) if len(values) else (0.0, 1.0)
    spread = (high - low + 1) * (1 + shares)
    if direction > 0:
        return high + spread
    return low - spread if low < 0 else low * (0.25 + shares / 2)


def _taken(column: Any, rows: Ints) -> Any:
    if isinstance(column, pl.Series):
        return column.gather(rows)
    return column.take(rows).set_axis(column.index)


def _with_values(column: Any, rows: Ints, values: Floats) -> Any:
    is_polars = isinstance(column, pl.Series)
    dtype = column.drop_nulls().to_numpy().dtype if is_polars else column.dropna().to_numpy().dtype
    if dtype.kind not in "iuf" or str(column.dtype) == "category":
        return column
    if dtype.kind != "f":
        values = np.ceil(values).clip(np.iinfo(dtype).min // 2, np.iinfo(dtype).max // 2)
    if is_polars:
        return column.clone().scatter(rows, pl.Series(values.astype(dtype)))
    column = column.copy()
    column.iloc[rows] = values.astype(dtype)
    return column


def _with_column(frame: Any, label: Any, column: Any) -> Any:
    if isinstance(frame, pl.DataFrame):
        return frame.with_columns(column)
    frame = frame.copy(deep=False)
    frame[label] = column.array
    return frame
