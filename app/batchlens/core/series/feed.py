"""From a table of readings to batches of windows."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import pairwise
from typing import Any

import numpy as np

from batchlens.core.arrays import Array, Bools, Floats, Ints
from batchlens.core.batch import Axis, Batch, Field, Role
from batchlens.core.batch.origin import Origin
from batchlens.core.errors import InputError, Remedy
from batchlens.core.feed import BuiltFeed
from batchlens.core.order.epoch import Epoch, plan_epoch
from batchlens.core.recipe import Recipe
from batchlens.core.recipe.settings.declaration import Kind
from batchlens.core.recipe.settings.series import Fill, Scale, code_text
from batchlens.core.recipe.stages import Stages
from batchlens.core.runtime.progress import report_progress
from batchlens.core.runtime.threads import two_at_once
from batchlens.core.series.columns import (
    NumericColumn,
    NumericColumns,
    left_out_by_default,
    named_columns,
    survey,
    without_codes,
)
from batchlens.core.series.copying import Copier
from batchlens.core.series.items import (
    Items,
    find_obstacles,
    sliding_windows,
    whole_series,
)
from batchlens.core.series.scaled_values import ScaledValues
from batchlens.core.series.scaling import Scaler, fit_scaler
from batchlens.core.series.summary import describe_series, explain_no_items
from batchlens.core.series.table import Series
from batchlens.core.series.time_split import TimeSplit, split_by_time
from batchlens.core.series.timeline import (
    Timeline,
    put_in_order,
    with_longest_pause,
    without_repeats,
)
from batchlens.core.source_notes import SourceNotes
from batchlens.core.stretches import Stretches
from batchlens.core.wording import counted

_ROLES = {"x": Role.VALUES, "y": Role.TARGETS, "mask": Role.MASK, "lengths": Role.LENGTHS}
_CELLS_AT_ONCE = 40_000


@dataclass(frozen=True, eq=False)
class SeriesFeed(BuiltFeed):
    kind = Kind.SERIES

    recipe: Recipe
    table: NumericColumns
    # The columns that are not default features, each with the reason.
    left_out: Mapping[str, str]
    inputs: ScaledValues
    targets: ScaledValues
    # By column name; empty without scaling.
    scalers: Mapping[str, Scaler]
    items: Items
    # The first row of each item of the chosen part.
    starts: Stretches
    epoch: Epoch

    @property
    def timeline(self) -> Timeline:
        return self.inputs.timeline

    @property
    def notes(self) -> SourceNotes:
        return self.timeline.series.notes

    @property
    def item_count(self) -> int:
        return len(self.starts)

    @property
    def item_lengths(self) -> Ints | None:
        return _lengths(self.items, self.starts)

    @property
    def has_targets(self) -> bool:
        return self.items.shape is not None and self.items.shape.horizon > 0

    @cached_property
    def used_columns(self) -> tuple[NumericColumn, ...]:
        """The features, then any other targets."""
        return _used(self.inputs, self.targets) if self.has_targets else self.inputs.columns

    def readings_of(self, field: str) -> ScaledValues:
        return self.targets if field.startswith("y") else self.inputs

    def rows_of(self, item: int) -> range:
        """The inputs, then the targets."""
        start = self.starts[np.array([item])]
        return range(start[0], self.items.stops(start)[0])

    def origin(
        self, batch: Batch, row: int, step: int | None = None, field: str | None = None
    ) -> Origin | None:
        assert batch.items is not None
        item, step, field = int(batch.items[row]), step or 0, field or "x"
        if self.items.shape and field.startswith("y"):
            step += self.items.shape.window
        rows, timeline = self.rows_of(item), self.timeline
        if step >= len(rows):
            return None
        at = rows[step]
        name = timeline.group_name(timeline.group_of(at))
        return Origin(at, timeline.line(at), time=timeline.row_label(at), series=name)

    def item_holding(self, row: int) -> tuple[int, int] | None:
        """The last item that holds a row, and the row's step counted from its first input."""
        item = int(self.starts.count_before(row + 1)) - 1
        rows = self.rows_of(item) if item >= 0 else range(0)
        return (item, row - rows.start) if rows.start <= row < rows.stop else None

    def model_values(self, column: NumericColumn, rows: Ints) -> tuple[Floats, Bools]:
        """One column as the model gets it, and which of its values were missing."""
        values, missing = self.inputs.finished([column], rows, self.scalers)
        return values[0], missing[0]

    def why_empty(self) -> InputError | None:
        """The explanation, with remedies, if the chosen part has no item."""
        return None if self.item_count else explain_no_items(self.items, self.inputs, self.recipe)

    def gather(self, items: Ints) -> Batch:
        steps = (Axis.BATCH, Axis.STEP)[:: -1 if self.recipe.windowing.time_first else 1]
        fields = []
        for name, values in self._copier.copy(items).items():
            axes = (Axis.BATCH,) if values.ndim == 1 else (*steps, Axis.FEATURE)[: values.ndim]
            names = self.readings_of(name).names if Axis.FEATURE in axes else ()
            role = _ROLES.get(name, Role.OTHER)
            fields.append(Field(name, values, role, axes, feature_names=names))
        return Batch(tuple(fields), items)

    def gather_arrays(self, items: Ints) -> dict[str, Array]:
        return self._copier.copy(items, is_one_of_many=True)

    def arrays_of_batches(self, items: Ints, edges: Ints) -> Iterator[dict[str, Array]]:
        shape = self.items.shape
        if shape is None or self.recipe.windowing.time_first or not len(items):
            yield from super().arrays_of_batches(items, edges)
            return
        # Windows are all alike, so several batches are copied as one and then cut apart.
        at_once = _CELLS_AT_ONCE // (int(edges[1]) * shape.span * len(self.used_columns)) + 1
        for first in range(0, len(edges) - 1, at_once):
            run = edges[first : first + at_once + 1]
            arrays = self.gather_arrays(items[run[0] : run[-1]]).items()
            for start, stop in pairwise((run - run[0]).tolist()):
                yield {name: values[start:stop] for name, values in arrays}

    def extra_arrays(self) -> dict[str, Array]:
        arrays = {}
        fields = {"x": self.inputs} | ({"y": self.targets} if self.has_targets else {})
        for field, readings in fields.items() if self.scalers else ():
            scalers = [self.scalers[name] for name in readings.names]
            arrays[f"{field}_offset"] = np.array([scaler.offset for scaler in scalers])
            arrays[f"{field}_scale"] = np.array([scaler.scale for scaler in scalers])
        return arrays

    def columns_left_out(self) -> dict[str, str]:
        """The columns that the model does not get though nobody said so, each with the reason."""
        across, used = self.notes.across, {column.name for column in self.used_columns}
        reasons = dict.fromkeys(across.unused if across else (), "beside the times")
        reasons |= dict.fromkeys(self.timeline.series.labels, "not numbers")
        # Separators at the ends of the lines make columns with neither a name nor a value.
        named = (n for n in self.notes.empty_columns if not re.fullmatch(r"column \d+", n))
        reasons |= dict.fromkeys(named, "empty")
        reasons |= {} if self.recipe.columns.features else self.left_out
        clock = self.notes.layout.clock_column if self.notes.layout else None
        return {name: why for name, why in reasons.items() if name not in used and name != clock}

    def describe(self) -> dict[str, Any]:
        empty = self.why_empty()
        return {
            **super().describe(),
            **describe_series(self.timeline, self.table, self.items, self.scalers),
            "features": list(self.inputs.names),
            "targets": list(self.targets.names) if self.has_targets else [],
            "left_out": self.columns_left_out(),
            **({"problem": str(empty)} if empty else {}),
        }

    def trail(self) -> list[str]:
        rows = counted(len(self.timeline.series), "row")
        if self.timeline.group_count > 1:
            rows += f" in {self.timeline.group_count:,} series"
        part = f"{self.recipe.splitting.part} " if len(self.items.split.names) > 1 else ""
        one, many = self.items.noun
        return [rows, counted(self.item_count, part + one, part + many)]

    def resolved(self) -> Mapping[str, str]:
        names = {"features": self.inputs.names, "target": self.targets.names}
        window = {"window": str(self.items.shape.window)} if self.items.shape else {}
        codes = {"missing": ", ".join(map(code_text, self.table.columns_by_code)) or "none"}
        return {
            **self.notes.decisions,
            **window,
            **codes,
            **{k: ", ".join(v) for k, v in names.items()},
        }

    def unused_settings(self) -> frozenset[str]:
        pace, windowing = self.timeline.pace, self.recipe.windowing
        # How to treat gaps or repeats may be said of a file that turns out to have none.
        unused = {
            "gaps": not len(pace.breaks) and windowing.gaps == "drop",
            "longest_pause": not pace.excused and windowing.longest_pause == "holiday",
            "repeats": not len(pace.repeats) and windowing.repeats == "drop",
            "target": not self.has_targets,
            "split_at": self.timeline.clock is None and not self.recipe.splitting.split_at,
            "group_by_length": not windowing.whole_series,
            **dict.fromkeys(("window", "horizon", "stride"), windowing.whole_series),
        }
        return self.notes.unused_settings() | {name for name in unused if unused[name]}

    def choices(self) -> Mapping[str, Sequence[str]]:
        numeric = tuple(self.table.columns)
        parts = tuple(self.items.split.names)
        return {**self.notes.choices(), "features": numeric, "target": numeric, "part": parts}

    @cached_property
    def _copier(self) -> Copier:
        if empty := self.why_empty():
            raise empty
        targets = self.targets if self.has_targets else None
        return Copier(
            self.items,
            self.starts,
            self.inputs,
            targets,
            self.scalers,
            self.recipe.windowing.time_first,
        )


def build_series_feed(series: Series, recipe: Recipe, stages: Stages) -> SeriesFeed:
    columns, windowing, splitting = recipe.columns, recipe.windowing, recipe.splitting
    if not len(series):
        raise InputError("The table has no rows of readings.")
    timeline = stages.run(put_in_order, series)
    timeline = stages.run(with_longest_pause, timeline, windowing.longest_pause)
    if windowing.repeats in ("first", "last"):
        timeline = stages.run(without_repeats, timeline, windowing.repeats)
    table = stages.run(without_codes, stages.run(survey, series), columns.missing)
    left_out = stages.run(left_out_by_default, table, timeline)
    features = columns.features or tuple(name for name in table.columns if name not in left_out)
    inputs = stages.run(_inputs, timeline, table, features, columns.fill)
    targets = stages.run(_targets, inputs, table, columns.target)
    split = stages.run(split_by_time, timeline, splitting.split, splitting.split_at)
    scalers = stages.run(_fit_scalers, timeline, _used(inputs, targets), split, columns.scale)
    report_progress("Counting windows")
    drops = windowing.gaps == "drop", windowing.repeats == "drop"
    obstacles = stages.run(find_obstacles, inputs, targets, split, *drops)
    if windowing.whole_series:
        items = stages.run(whole_series, split, obstacles)
    else:
        sizes = windowing.window, windowing.horizon, windowing.stride
        keeps_to_clock = windowing.stride > 1 and windowing.gaps == "drop"
        items = stages.run(sliding_windows, timeline, split, obstacles, *sizes, keeps_to_clock)
    starts = items.starts(splitting.part)
    epoch = stages.run(plan_epoch, len(starts), _lengths(items, starts), recipe.ordering)
    return SeriesFeed(recipe, table, left_out, inputs, targets, scalers, items, starts, epoch)


def _inputs(
    timeline: Timeline, table: NumericColumns, names: tuple[str, ...], fill: Fill
) -> ScaledValues:
    if not names:
        raise InputError(
            "No column holds numbers to make windows of. Check --missing and --time-column, "
            "or read the file with --kind text.",
            [Remedy("Read as text", {"kind": "text"})],
        )
    return ScaledValues(timeline, named_columns(table, names, "features"), fill)


def _targets(inputs: ScaledValues, table: NumericColumns, names: tuple[str, ...]) -> ScaledValues:
    if not names:
        return inputs
    return ScaledValues(inputs.timeline, named_columns(table, names, "target"), inputs.fill)


def _used(inputs: ScaledValues, targets: ScaledValues) -> tuple[NumericColumn, ...]:
    return tuple(dict.fromkeys(inputs.columns + targets.columns))


def _fit_scalers(
    timeline: Timeline, columns: tuple[NumericColumn, ...], split: TimeSplit, method: Scale
) -> dict[str, Scaler]:
    if method == "none":
        return {}
    training: int | Bools = split.row_count("train")
    if timeline.order is not None or timeline.group_count > 1:
        training = timeline.in_file_order(split.rows_of("train").flags(len(timeline)))
    fit = partial(fit_scaler, method=method, training=training)
    scalers = two_at_once(fit, columns, "Fitting the scaler", len(timeline))
    return {column.name: scaler for column, scaler in zip(columns, scalers, strict=True)}


def _lengths(items: Items, starts: Stretches) -> Ints | None:
    return None if items.shape else items.stops(np.asarray(starts)) - np.asarray(starts)
