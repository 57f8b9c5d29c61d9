"""The values of chosen columns at given rows: filled, scaled and only then cut to float32."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from batchlens.core.arrays import Bools, Floats, Ints
from batchlens.core.recipe.settings.series import Fill
from batchlens.core.runtime.progress import report_progress
from batchlens.core.series.columns import NumericColumn
from batchlens.core.series.scaling import Scaler
from batchlens.core.series.timeline import Timeline
from batchlens.core.stretches import NO_STRETCHES, Stretches, runs

_CELLS_AT_A_TIME = 2**18


@dataclass(frozen=True, eq=False)
class ScaledValues:
    timeline: Timeline
    columns: tuple[NumericColumn, ...]
    fill: Fill
    fill_limit: int | None = None
    _hole_runs: dict[str, Stretches] = field(default_factory=dict, init=False)

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(column.name for column in self.columns)

    @cached_property
    def unusable_rows(self) -> Stretches:
        """The rows that lack a value which neither a fill nor a mask makes up for."""
        holed = [column for column in self.columns if column.holes is not None]
        if self.fill == "mask" or not holed:
            return NO_STRETCHES
        if self.fill == "forward":
            firsts = self.timeline.fill_edges[:-1]
            leading = np.max([self._leading_holes(column) for column in holed], axis=0)
            rows = Stretches.between(firsts, firsts + leading)
            limit = self.fill_limit or 0
            for holes in map(self.hole_runs, holed) if limit else ():
                rows = rows.joined(Stretches.between(holes.firsts + limit, holes.stops))
            return rows
        any_hole = np.zeros(len(self.timeline.series), np.bool_)
        for column in self.columns:
            if column.holes is not None:
                any_hole |= column.holes
        return runs(self.timeline.in_order(any_hole))

    def hole_runs(self, column: NumericColumn) -> Stretches:
        """The stretches of rows in which the column has no reading."""
        if column.holes is None:
            return NO_STRETCHES
        if column.name not in self._hole_runs:
            self._hole_runs[column.name] = runs(self.timeline.in_order(column.holes))
        return self._hole_runs[column.name]

    def unscaled(self, columns: Sequence[NumericColumn], rows: Ints) -> tuple[Floats, Bools]:
        """(columns, rows) values after any filling, and which of them were missing."""
        file_rows = self.timeline.file_rows(rows)
        values = np.empty((len(columns), len(rows)))
        for column, line in zip(columns, values, strict=True):
            line[:] = column[file_rows]
        missing = np.isnan(values)
        for index in np.flatnonzero(missing.any(axis=1)).tolist() if self.fill == "forward" else ():
            holes = missing[index]
            values[index, holes] = self._last_readings(columns[index], rows[holes])
        return values, missing

    def finished(
        self, columns: Sequence[NumericColumn], rows: Ints, scalers: Mapping[str, Scaler]
    ) -> tuple[Floats, Bools]:
        """The same, scaled and as float32, with 0 for what is still missing."""
        values, missing = self.unscaled(columns, rows)
        if scalers and any(scalers[column.name].per_series is not None for column in columns):
            groups = self.timeline.groups_of(rows)
            for column, line in zip(columns, values, strict=True):
                offset, scale = scalers[column.name].of(groups)
                line[:] = (line - offset) / scale
        elif scalers:
            values -= np.array([scalers[column.name].offset for column in columns])[:, None]
            values /= np.array([scalers[column.name].scale for column in columns])[:, None]
        if missing.any():
            values[np.isnan(values)] = 0
        return values.astype(np.float32), missing

    def at(self, rows: Ints, scalers: Mapping[str, Scaler]) -> tuple[Floats, Bools]:
        """(*rows.shape, columns) finished values, and which were really read."""
        shape, rows = (*rows.shape, len(self.columns)), rows.ravel()
        values = np.empty((len(rows), len(self.columns)), np.float32)
        observed = np.empty(values.shape, np.bool_)
        chunk = max(_CELLS_AT_A_TIME // len(self.columns), 2048)
        for first in range(0, len(rows), chunk):
            if first:
                report_progress("Copying values", first / len(rows))
            some = slice(first, first + chunk)
            finished, missing = self.finished(self.columns, rows[some], scalers)
            values[some], observed[some] = finished.T, ~missing.T
        return values.reshape(shape), observed.reshape(shape)

    def _leading_holes(self, column: NumericColumn) -> Ints:
        """How many rows the column lacks at the start of each series and after each gap."""
        assert column.holes is not None
        edges = self.timeline.fill_edges
        opens_empty = column.holes[self.timeline.file_rows(edges[:-1])]
        counts = np.zeros(len(opens_empty), np.int64)
        if opens_empty.any():
            firsts, series_stops = edges[:-1][opens_empty], edges[1:][opens_empty]
            stops = self.hole_runs(column).stops
            stops = stops[np.searchsorted(stops, firsts, side="right")]
            counts[opens_empty] = np.minimum(stops, series_stops) - firsts
        return counts

    def _last_readings(self, column: NumericColumn, rows: Ints) -> Floats:
        """The latest reading before each of these holes, if no gap parts them; else NaN."""
        firsts = self.hole_runs(column).firsts
        sources = firsts[np.searchsorted(firsts, rows, side="right") - 1] - 1
        edges = self.timeline.fill_edges
        is_near = sources >= edges[edges.searchsorted(rows, side="right") - 1]
        if self.fill_limit:
            is_near &= rows - sources <= self.fill_limit
        return np.where(is_near, column[self.timeline.file_rows(sources)], np.nan)
