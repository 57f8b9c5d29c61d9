"""The windows of a table of readings: their batches, their origins and their account."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice, pairwise
from typing import Any, ClassVar, get_args

import numpy as np

from batchlens.core.arrays import Array, Bools, Floats, Ints
from batchlens.core.batch import Axis, Batch, Field, Role
from batchlens.core.batch.origin import Origin
from batchlens.core.errors import InputError
from batchlens.core.feed import BuiltFeed
from batchlens.core.order.epoch import Epoch
from batchlens.core.recipe import Recipe
from batchlens.core.recipe.settings.declaration import Kind
from batchlens.core.recipe.settings.series import Calendar, code_text
from batchlens.core.series.categories import word_columns
from batchlens.core.series.columns import NumericColumn, NumericColumns
from batchlens.core.series.copying import Copier
from batchlens.core.series.fields import has_steps
from batchlens.core.series.items import Items
from batchlens.core.series.preparation import Preparation
from batchlens.core.series.scaled_values import ScaledValues
from batchlens.core.series.scaling import Scaler
from batchlens.core.series.summary import describe_series, explain_empty_series, explain_no_items
from batchlens.core.series.time_split import TimeSplit, chosen_fold
from batchlens.core.series.timeline import Timeline
from batchlens.core.source_notes import SourceNotes
from batchlens.core.stretches import Stretches
from batchlens.core.wording import counted

_ROLES = {
    "x": Role.VALUES,
    "y": Role.TARGETS,
    "x_future": Role.KNOWN,
    "static": Role.STATIC,
    "mask": Role.MASK,
    "lengths": Role.LENGTHS,
}
_MOST_CLASSES = 100_000
_CELLS_AT_ONCE = 40_000


@dataclass(frozen=True, eq=False)
class SeriesFeed(BuiltFeed):
    kind = Kind.SERIES
    copier_type: ClassVar[type[Copier]] = Copier

    recipe: Recipe
    prepared: Preparation
    # Those that a batch holds, among x, y, x_future, static and labels.
    fields: Mapping[str, ScaledValues]
    # Those of y, or else of x. The latest windows have no y, and still predict these.
    targets: ScaledValues
    # The split of every fold, or the only one, on the rows of `prepared.history`.
    folds: tuple[TimeSplit, ...]
    # By column name; empty without scaling.
    scalers: Mapping[str, Scaler]
    items: Items
    # The first row of each item of the chosen part.
    starts: Stretches
    epoch: Epoch

    @property
    def inputs(self) -> ScaledValues:
        return self.fields["x"]

    @property
    def table(self) -> NumericColumns:
        """The columns as they were read, before any rows were merged or added."""
        return self.prepared.as_read.table

    @property
    def is_latest(self) -> bool:
        return self.prepared.outlook is not None

    @property
    def split(self) -> TimeSplit:
        return chosen_fold(self.folds, self.recipe.splitting.fold)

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
        return lengths_of(self.items, self.starts)

    @property
    def has_targets(self) -> bool:
        return "y" in self.fields

    @cached_property
    def named_fields(self) -> Mapping[str, ScaledValues]:
        """`fields` that have a feature axis, with y wherever something is predicted."""
        predicts = self.is_latest and (self.recipe.windowing.horizon or self.recipe.columns.target)
        fields = {"x": self.inputs, **({"y": self.targets} if predicts else {}), **self.fields}
        return {name: readings for name, readings in fields.items() if name != "labels"}

    @cached_property
    def class_names(self) -> Sequence[str]:
        """Whole numbers from 0 are their own classes. Other numbers are values, and have none."""
        if "labels" not in self.fields:
            return ()
        (column,) = self.fields["labels"].columns
        low, high = column.range
        if column.categories or not 0 <= low <= high < _MOST_CLASSES or (column[:] % 1 > 0).any():
            return column.categories
        return tuple(map(str, range(int(high) + 1))) if self._are_class_ids(column) else ()

    def _are_class_ids(self, labels: NumericColumn) -> bool:
        """For whole numbers from 0. One that holds through a window names a class."""
        return True

    @property
    def item_classes(self) -> Ints | None:
        if not self.class_names:
            return None
        rows = self.timeline.file_rows(np.asarray(self.starts))
        return self.fields["labels"].columns[0][rows].astype(np.int64)

    @cached_property
    def used_columns(self) -> tuple[NumericColumn, ...]:
        """The features, then the columns of the other fields, and last those of the calendar."""
        used = columns_of(*self.named_fields.values(), *self.fields.values())
        return tuple(sorted(used, key=lambda column: column.name in self.prepared.use.calendar))

    def readings_of(self, field: str) -> ScaledValues:
        """Of a field or its mask. Those of x for any other."""
        return self.fields.get(field.removesuffix("_mask"), self.inputs)

    def cell_of(self, step: int, name: str | None) -> tuple[str, int, int | None]:
        """The field, its step and its feature for a column at a step of an item, if it has one."""
        shape = self.items.shape
        holding = [
            (field, step - steps.start, readings.names)
            for field, readings in self.fields.items()
            if has_steps(field)
            and step in (steps := shape.steps_of(field) if shape else range(step + 1))
        ]
        for field, own_step, names in holding:
            if name in names:
                return field, own_step, names.index(name)
        return (*holding[0][:2], None) if holding else ("x", 0, None)

    def rows_of(self, item: int) -> range:
        """The inputs, then the targets."""
        start = self.starts[np.array([item])]
        return range(start[0], self.items.stops(start)[0])

    def origin(
        self, batch: Batch, row: int, step: int | None = None, field: str | None = None
    ) -> Origin | None:
        assert batch.items is not None
        item, step, field = int(batch.items[row]), step or 0, field or "x"
        step = step if has_steps(field) else 0
        if self.items.shape:
            step += self.items.shape.steps_of(field).start
        rows, timeline = self.rows_of(item), self.timeline
        if step >= len(rows):
            return None
        at = rows[step]
        name = timeline.group_name(timeline.group_of(at))
        file = timeline.file_of(at)
        return Origin(at, timeline.line(at), file=file, time=timeline.row_label(at), series=name)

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
        return None if self.item_count else explain_no_items(self.items, self.fields, self.recipe)

    def without_forecast(self) -> str:
        """Which series have no latest window, and why; empty if all have one, or none has."""
        timeline = self.timeline
        lost = np.flatnonzero(np.diff(self.starts.count_before(timeline.edges)) == 0)
        if not self.is_latest or not 0 < len(lost) < timeline.group_count:
            return ""
        first = explain_empty_series(timeline, self.items, int(lost[0]))
        return f"{len(lost):,} of {timeline.group_count:,} series have no latest window. {first}"

    @property
    def is_time_first(self) -> bool:
        return self.recipe.windowing.time_first

    def axes_of(self, field: str) -> tuple[Axis, ...]:
        steps = (Axis.BATCH, Axis.STEP)[:: -1 if self.is_time_first else 1]
        return *(steps if has_steps(field) else [Axis.BATCH]), Axis.FEATURE

    def gather(self, items: Ints) -> Batch:
        fields = []
        for name, values in self._copier.copy(items).items():
            axes = self.axes_of(name)[: values.ndim]
            names = self.readings_of(name).names if Axis.FEATURE in axes else ()
            is_classes = name == "labels" and self.class_names
            role = Role.CLASSES if is_classes else _ROLES.get(name, Role.OTHER)
            fields.append(Field(name, values, role, axes, feature_names=names))
        return Batch(tuple(fields), items)

    def gather_arrays(self, items: Ints) -> dict[str, Array]:
        return self._copier.copy(items, is_one_of_many=True)

    def arrays_of_batches(self, items: Ints, edges: Ints) -> Iterator[dict[str, Array]]:
        shape = self.items.shape
        if shape is None or self.is_time_first or not len(items):
            yield from super().arrays_of_batches(items, edges)
            return
        # Windows are all alike, so several batches are copied as one and then cut apart.
        at_once = _CELLS_AT_ONCE // (int(edges[1]) * shape.span * len(self.used_columns)) + 1
        for first in range(0, len(edges) - 1, at_once):
            run = edges[first : first + at_once + 1]
            arrays = self.gather_arrays(items[run[0] : run[-1]]).items()
            for start, stop in pairwise((run - run[0]).tolist()):
                yield {name: values[start:stop] for name, values in arrays}

    def index(self) -> dict[str, Array]:
        index, shape = self._index(), self.items.shape
        if shape and "y" in self.named_fields:
            rows = self.starts[self.epoch.order][:, None] + np.array(shape.steps_of("y"))
            index["target_time"] = self.timeline.time_values(rows)
        return index

    def _index(self) -> dict[str, Array]:
        starts, shape, timeline = self.starts[self.epoch.order], self.items.shape, self.timeline
        stops = starts + shape.window if shape else self.items.stops(starts)
        return {
            "origin_time": timeline.time_values(stops - 1),
            "series_id": timeline.group_names[timeline.groups_of(starts)],
            **{f"{field}_columns": np.array(one.names) for field, one in self.named_fields.items()},
            **({"class_names": np.array(self.class_names)} if self.class_names else {}),
        }

    @property
    def scales_each_series(self) -> bool:
        return any(scaler.per_series is not None for scaler in self.scalers.values())

    def scaling(self, field: str, series: Array | None = None) -> tuple[Array, Array]:
        """The offsets and scales: (columns,), or (rows, columns) for `series` or the epoch."""
        if field not in self.named_fields:
            raise InputError(
                f"The fields of readings are {', '.join(self.named_fields)}, not {field!r}."
            )
        scalers = [self.scalers.get(name, Scaler()) for name in self.named_fields[field].names]
        if not self.scales_each_series:
            offset = np.array([one.offset for one in scalers])
            return offset, np.array([one.scale for one in scalers])
        if series is None:
            groups = self.timeline.groups_of(self.starts[self.epoch.order])
        else:
            groups = self.timeline.groups_named(series)
        offset, scale = np.stack([scaler.of(groups) for scaler in scalers], axis=-1)
        return offset, scale

    def extra_arrays(self) -> dict[str, Array]:
        # For every window, the times of the targets would be twice the size of y.
        arrays = self.index() if self.is_latest else self._index()
        for field in self.named_fields if self.scalers else ():
            arrays[f"{field}_offset"], arrays[f"{field}_scale"] = self.scaling(field)
        return arrays

    def columns_left_out(self) -> dict[str, str]:
        """The columns that the model does not get though nobody said so, each with the reason."""
        across, used = self.notes.across, {column.name for column in self.used_columns}
        reasons = dict.fromkeys(across.unused if across else (), "beside the times")
        reasons |= dict.fromkeys(self.timeline.series.labels, "not numbers")
        # Separators at the ends of the lines make columns with neither a name nor a value.
        named = (n for n in self.notes.empty_columns if not re.fullmatch(r"column \d+", n))
        reasons |= dict.fromkeys(named, "empty")
        reasons |= {} if self.recipe.columns.features else self.prepared.left_out
        clock = self.notes.layout.clock_column if self.notes.layout else None
        used |= {*self.timeline.series.key_names, str(clock)}
        return {name: why for name, why in reasons.items() if name not in used}

    def describe(self) -> dict[str, Any]:
        empty = self.why_empty()
        rows = self.prepared.history if self.is_latest else self.prepared.final
        return {
            **super().describe(),
            **describe_series(rows.timeline, rows.table, self.items, self.scalers),
            **self._changes_described(),
            "features": list(self.inputs.names),
            "targets": list(self.targets.names) if "y" in self.named_fields else [],
            **{
                setting: list(self.fields[field].names)
                for setting, field in (("known", "x_future"), ("static", "static"))
                if field in self.fields
            },
            **({"class_names": list(self.class_names)} if self.class_names else {}),
            "left_out": self.columns_left_out(),
            **({"problem": str(empty)} if empty else {}),
        }

    @property
    def _is_remade(self) -> bool:
        return self.prepared.history.timeline.series is not self.prepared.source

    @property
    def partial_steps(self) -> Ints:
        """The rows of `prepared.history` where a sum that the model would get was left out."""
        return self.prepared.history.partial.steps_of(column.name for column in self.used_columns)

    def _changes_described(self) -> dict[str, Any]:
        told: dict[str, Any] = {}
        if self._is_remade:
            told["rows_as_read"] = len(self.prepared.source)
        if len(steps := self.partial_steps):
            rows = int(self.prepared.history.partial.row_counts[steps].sum())
            told["partly_covered"] = {"steps": len(steps), "rows": rows}
        if len(self.folds) > 1:
            told |= {"folds": len(self.folds), "fold": self.folds.index(self.split) + 1}
        if self.is_latest:
            told["parts"] = {"latest": {"windows": self.item_count}}
        return told

    def trail(self) -> list[str]:
        rows = counted(len(self.prepared.history.timeline.series), "row")
        if self.timeline.group_count > 1:
            rows += f" in {self.timeline.group_count:,} series"
        part = f"{self.recipe.splitting.part} " if len(self.items.split.names) > 1 else ""
        part = "latest " if self.is_latest else part
        one, many = self.items.noun
        read = [f"{counted(len(self.prepared.source), 'row')} read"] if self._is_remade else []
        return [*read, rows, counted(self.item_count, part + one, part + many)]

    def resolved(self) -> Mapping[str, str]:
        return {
            **self.notes.decisions,
            **({"window": str(self.items.shape.window)} if self.items.shape else {}),
            "missing": ", ".join(map(code_text, self.table.columns_by_code)) or "none",
            "features": ", ".join(self.inputs.names),
            "target": ", ".join(self.targets.names) if "y" in self.named_fields else "none",
        }

    def unused_settings(self) -> frozenset[str]:
        pace, windowing = self.timeline.pace, self.recipe.windowing
        splitting = self.recipe.splitting
        is_alone, by_series = self.timeline.group_count == 1, splitting.split_by == "series"
        # How to treat gaps or repeats may be said of a file that turns out to have none.
        unused = {
            "gaps": not len(pace.breaks) and windowing.gaps == "drop",
            "longest_pause": not pace.excused and windowing.longest_pause == "holiday",
            "repeats": not len(self.prepared.as_read.timeline.pace.repeats)
            and windowing.repeats == "drop",
            "target": windowing.whole_series,
            "known": not windowing.horizon or windowing.whole_series,
            "calendar": not self.timeline.has_calendar,
            "resample": self.timeline.clock is None,
            "label_column": not (self.recipe.read_options.label_column or self._may_hold_classes),
            "latest": windowing.whole_series,
            # What is said of several series still holds for a file that turns out to have one.
            "scale_per_series": is_alone and not self.recipe.columns.scale_per_series,
            "common_end": is_alone and not windowing.common_end,
            "split_by": is_alone,
            "split_seed": not by_series,
            "split_gap": by_series,
            "split_at": self.timeline.clock is None and not self.recipe.splitting.split_at,
            "group_by_length": not windowing.whole_series,
            **dict.fromkeys(("window", "horizon", "stride"), windowing.whole_series),
        }
        idle = {name for name, is_unused in unused.items() if is_unused}
        return self.notes.unused_settings() - {"label_column"} | idle

    @cached_property
    def _may_hold_classes(self) -> bool:
        series = self.timeline.series
        some = (values[:100] for values in islice(series.columns.values(), 200))
        has_whole = len(series.columns) > 1 and any((one == np.rint(one)).all() for one in some)
        return has_whole or bool(word_columns(series))

    def choices(self) -> Mapping[str, Sequence[str]]:
        series, source = self.timeline.series, self.prepared.source
        read = tuple(dict.fromkeys([*series.columns, *word_columns(series), *source.unread_words]))
        return {
            **self.notes.choices(),
            **dict.fromkeys(("target", "known", "static", "take_last"), read),
            "features": (*read, *self.prepared.use.calendar),
            "categories": tuple(series.columns),
            "calendar": get_args(Calendar),
            "pivot": (*word_columns(source), *source.unread_words, *source.columns),
            "part": tuple(self.split.names),
        }

    @cached_property
    def _copier(self) -> Copier:
        if empty := self.why_empty():
            raise empty
        label_type = np.int64 if self.class_names else np.float32
        time_first = self.is_time_first
        return self.copier_type(
            self.items, self.starts, self.fields, label_type, self.scalers, time_first
        )


def columns_of(*fields: ScaledValues) -> tuple[NumericColumn, ...]:
    return tuple(dict.fromkeys(column for readings in fields for column in readings.columns))


def lengths_of(items: Items, starts: Stretches) -> Ints | None:
    return None if items.shape else items.stops(np.asarray(starts)) - np.asarray(starts)
