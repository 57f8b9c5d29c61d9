"""Copying windows, or whole series, out of the columns and into a batch's arrays."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from batchlens.core.arrays import Array, Bools, Floats, Ints
from batchlens.core.runtime.memory import require_memory
from batchlens.core.runtime.progress import report_progress
from batchlens.core.series.fields import has_steps
from batchlens.core.series.items import Items
from batchlens.core.series.scaled_values import ScaledValues
from batchlens.core.series.scaling import Scaler
from batchlens.core.stretches import Stretches
from batchlens.core.wording import counted

# A float32 and its mask.
_BYTES_PER_CELL = 5
_CELLS_AT_ONCE = 2**20


@dataclass(frozen=True, eq=False)
class Copier:
    items: Items
    starts: Stretches
    fields: Mapping[str, ScaledValues]
    label_type: type[np.generic]
    scalers: Mapping[str, Scaler]
    time_first: bool

    def copy(self, chosen: Ints, is_one_of_many: bool = False) -> dict[str, Array]:
        width = self.items.shape.span if self.items.shape else self._longest(chosen)
        steps, columns = len(chosen) * width, max(len(one.columns) for one in self._used)
        require_memory(
            steps * columns * _BYTES_PER_CELL,
            f"Copying {steps:,} steps of {counted(columns, 'column')}",
            "Use a larger --stride, a smaller --window or --batch-size, or fewer --features.",
        )
        # Past this, preparing each row once is less work than once for every window it is in.
        from_tables = is_one_of_many or steps > len(self.fields["x"].timeline)
        if steps * columns <= _CELLS_AT_ONCE:
            return self._copy_some(self.starts[chosen], width, from_tables)
        arrays: dict[str, Array] = {}
        at_once = max(_CELLS_AT_ONCE // (width * columns), 1)
        for first in range(0, len(chosen), at_once):
            report_progress("Copying values", first / len(chosen))
            some = slice(first, first + at_once)
            copied = self._copy_some(self.starts[chosen[some]], width, from_tables)
            for name, values in copied.items():
                axis = int(self.time_first and has_steps(name))
                if not first:
                    whole = (*values.shape[:axis], len(chosen), *values.shape[axis + 1 :])
                    arrays[name] = np.empty(whole, values.dtype)
                arrays[name].swapaxes(0, axis)[some] = values.swapaxes(0, axis)
        return arrays

    @cached_property
    def _used(self) -> set[ScaledValues]:
        return {readings for name, readings in self.fields.items() if has_steps(name)}

    @cached_property
    def _tables(self) -> dict[ScaledValues, tuple[Floats, Bools]]:
        """Every row as the model gets it, so that each window is copied in one piece."""
        rows = len(self.fields["x"].timeline)
        cells = rows * sum(len(readings.columns) for readings in self._used)
        require_memory(cells * _BYTES_PER_CELL, "Preparing the series", "Choose fewer --features.")
        return {one: one.at(np.arange(rows), self.scalers) for one in self._used}

    def _longest(self, chosen: Ints) -> int:
        starts = self.starts[chosen]
        return int((self.items.stops(starts) - starts).max(initial=0))

    def _copy_some(self, starts: Ints, width: int, from_tables: bool) -> dict[str, Array]:
        arrays: dict[str, Array] = {}

        def copy(name: str, readings: ScaledValues, rows: Ints) -> None:
            rows = rows.T if self.time_first else rows
            if from_tables and has_steps(name):
                values, observed = self._tables[readings]
                arrays[name] = values.take(rows, axis=0)
                if readings.fill != "drop":
                    arrays[f"{name}_mask"] = observed.take(rows, axis=0)
            else:
                arrays[name], observed = readings.at(rows, self.scalers)
                if readings.fill != "drop":
                    arrays[f"{name}_mask"] = observed

        shape = self.items.shape
        lengths = starts if shape else self.items.stops(starts) - starts
        for name, readings in self.fields.items():
            if not has_steps(name):
                copy(name, readings, starts)
            elif shape:
                steps = shape.steps_of(name)
                copy(name, readings, starts[:, None] + np.arange(steps.start, steps.stop))
            else:
                real = np.arange(width) < lengths[:, None]
                copy(name, readings, starts[:, None] + np.arange(width) * real)
                real = np.ascontiguousarray(real.T) if self.time_first else real
                for padded in arrays.values():
                    padded[~real] = 0
        if "labels" in arrays:
            arrays["labels"] = arrays["labels"][:, 0].astype(self.label_type)
        return arrays if shape else arrays | {"mask": real, "lengths": lengths}
