"""Rows in time order with their columns: what each step of preparation takes and gives."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from batchlens.core.arrays import Array, Bools, Floats, Ints
from batchlens.core.series.columns import NumericColumn, NumericColumns
from batchlens.core.series.table import Series
from batchlens.core.series.timeline import Timeline
from batchlens.core.series.zones import offsets_at
from batchlens.core.stretches import NO_ROWS


@dataclass(frozen=True, eq=False)
class PartialSums:
    """Sums that were left out, since the readings cover only a part of their step."""

    # By column, the rows of the grid.
    steps: Mapping[str, Ints] = field(default_factory=dict)
    # For each row of the grid, how many rows went into it.
    row_counts: Ints = field(default_factory=lambda: NO_ROWS)

    def steps_of(self, names: Iterable[str]) -> Ints:
        return np.unique(np.concatenate([NO_ROWS, *(self.steps.get(n, NO_ROWS) for n in names)]))


@dataclass(frozen=True, eq=False)
class Readings:
    timeline: Timeline
    table: NumericColumns
    partial: PartialSums = field(default_factory=PartialSums)

    def with_columns(self, columns: Mapping[str, NumericColumn]) -> "Readings":
        if not columns:
            return self
        return replace(self, table=replace(self.table, columns={**self.table.columns, **columns}))

    def with_new_rows(
        self,
        sources: Ints,
        edges: Ints,
        times: Array | None,
        values: Mapping[str, Floats],
        on_the_wall: bool = False,
        absent: Mapping[str, Bools] | None = None,
    ) -> "Readings":
        """The same series on other rows. Each takes its line and words from its row in `sources`.

        `times` are on the scale of `Timeline.clock` or `on_the_wall`; `values` hold every column.
        """
        timeline, old = self.timeline, self.timeline.series
        rows = timeline.file_rows(sources)
        calendar = None if times is None or old.time is None else times.view("datetime64[us]")
        offsets = None
        if old.utc_offsets is not None and times is not None and not on_the_wall:
            offsets = offsets_at(timeline, sources, times)
        series = Series(
            values,
            old.lines[rows],
            calendar,
            offsets,
            times if calendar is None else None,
            None if old.groups is None else old.groups[rows],
            old.group_names,
            {name: cells.gather(pl.Series(rows)) for name, cells in old.labels.items()},
            old.notes,
            old.unread_words,
            absent or {},
        )
        columns = {
            name: NumericColumn.of(name, values[name], column.categories)
            for name, column in self.table.columns.items()
        }
        # The clock stands still in an hour that autumn repeats.
        clock = times
        if times is not None and old.is_local:
            falls = np.flatnonzero(times[1:] < times[:-1]) + 1
            if not np.isin(falls, edges).all():
                by_series = pl.DataFrame({"time": times, "series": timeline.groups_of(sources)})
                clock = by_series.select(pl.col("time").cum_max().over("series"))["time"].to_numpy()
        return Readings(
            Timeline(series, None, edges, clock, longest_pause=timeline.longest_pause),
            NumericColumns(columns, {}, words=self.table.words),
        )
