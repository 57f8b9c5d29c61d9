"""From a table to batches of `x` (batch, features) and `labels`."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from batchlens.core.arrays import Array, Ints
from batchlens.core.batch import Axis, Batch
from batchlens.core.batch.origin import Origin
from batchlens.core.errors import InputError, Remedy
from batchlens.core.order.epoch import plan_epoch
from batchlens.core.order.splits import split_by_share
from batchlens.core.recipe import Recipe
from batchlens.core.recipe.settings.batching import Part
from batchlens.core.recipe.settings.declaration import Kind
from batchlens.core.recipe.settings.series import Columns
from batchlens.core.recipe.stages import Stages
from batchlens.core.series.building import fit_scalers, readings_by_field
from batchlens.core.series.columns import NumericColumn
from batchlens.core.series.copying import Copier
from batchlens.core.series.feed import SeriesFeed
from batchlens.core.series.fields import columns_by_field
from batchlens.core.series.items import Items, find_obstacles
from batchlens.core.series.preparation import prepare
from batchlens.core.series.scaled_values import ScaledValues
from batchlens.core.series.table import Series
from batchlens.core.series.tabular.recognition import (
    SERIES_SETTINGS,
    are_classes,
    likely_label,
)
from batchlens.core.series.time_split import TimeSplit, unsplit
from batchlens.core.series.windows import Shape, slide
from batchlens.core.stretches import Stretches, runs
from batchlens.core.wording import counted

AS_SERIES = Remedy("Read as a series", {"kind": "series"})
_ONE_ROW = Shape(window=1, horizon=0, stride=1)
_FEW_CLASSES = 10
_OF_TIME = ("groups", "first_time", "last_time", "step", "excused_pauses", "targets", "windows")


@dataclass(frozen=True, eq=False)
class RowSplit(TimeSplit):
    """Any row can be in any part."""

    part_of_row: Ints

    def rows_of(self, part: Part) -> Stretches:
        return runs(self.part_of_row == self.names.index(part))

    def part_of(self, group: int, row: int) -> Part:
        return self.names[int(self.part_of_row[row])]


class _RowCopier(Copier):
    def copy(self, chosen: Ints, is_one_of_many: bool = False) -> dict[str, Array]:
        arrays = super().copy(chosen, is_one_of_many)
        return {name: one[:, 0] if one.ndim == 3 else one for name, one in arrays.items()}


@dataclass(frozen=True, eq=False)
class TabularFeed(SeriesFeed):
    """The recipe may still hold settings for a series, which change nothing here."""

    kind = Kind.TABULAR
    copier_type = _RowCopier

    @property
    def label(self) -> str | None:
        return self.fields["labels"].names[0] if "labels" in self.fields else None

    @property
    def is_time_first(self) -> bool:
        return False

    def _are_class_ids(self, labels: NumericColumn) -> bool:
        """Whole numbers such as prices are values to predict, and no classes."""
        values = labels[:]
        counts = np.bincount(values[~np.isnan(values)].astype(np.int64))
        distinct = int(np.count_nonzero(counts))
        is_dense = 2 * distinct > len(counts) and are_classes(distinct, len(values))
        return is_dense or len(counts) <= _FEW_CLASSES

    def axes_of(self, field: str) -> tuple[Axis, ...]:
        return Axis.BATCH, Axis.FEATURE

    def origin(
        self, batch: Batch, row: int, step: int | None = None, field: str | None = None
    ) -> Origin | None:
        origin = super().origin(batch, row)
        return origin and replace(origin, time="")

    def cell_of(self, step: int, name: str | None) -> tuple[str, int, int | None]:
        """A grid has the features where a window has its steps."""
        if name is not None and name == self.label:
            return "labels", 0, None
        return "x", self.inputs.names.index(name) if name in self.inputs.names else 0, None

    def why_empty(self) -> InputError | None:
        if self.item_count:
            return None
        if self.items.ledger.kept:
            return InputError(
                f"The {self.recipe.splitting.part} part has no usable row. Give it a larger share.",
                [Remedy("Use all for training", {"split": (), "part": "train"})],
            )
        worst = max(self.used_columns, key=lambda column: column.missing)
        return InputError(
            f"Every row lacks a value: {worst.name!r} lacks {worst.missing:,}. "
            "Choose other --features, or use --fill mask.",
            [Remedy("Keep them with a mask", {"fill": "mask"})],
        )

    def index(self) -> dict[str, Array]:
        return {"line": self.timeline.series.lines[self.starts[self.epoch.order]], **self._index()}

    def _index(self) -> dict[str, Array]:
        classes = {"class_names": np.array(self.class_names)} if self.class_names else {}
        return {"x_columns": np.array(self.inputs.names), **classes}

    def how_recognised(self) -> str:
        """Empty if the user chose to read the table so."""
        if self.recipe.read_options.kind:
            return ""
        return (
            "The table has no time and its neighbouring rows are unrelated, so each is an example."
        )

    def unchecked(self) -> list[str]:
        how = self.how_recognised()
        return [f"{how} For windows, use --kind series."] if how else []

    def describe(self) -> dict[str, Any]:
        told = super().describe()
        dropped = told["windows"]["dropped"]
        parts = {
            part: {"rows": self.split.row_count(part), "examples": count}
            for part, count in self.items.counts.items()
        }
        reading = {k: v for k, v in told["reading"].items() if k not in SERIES_SETTINGS}
        return {key: value for key, value in told.items() if key not in _OF_TIME} | {
            "reading": reading | self._decisions,
            "parts": parts,
            "examples": self.items.ledger.kept,
            "dropped": dropped,
            "label": self.label,
        }

    def trail(self) -> list[str]:
        part = f"{self.recipe.splitting.part} " if len(self.split.names) > 1 else ""
        examples = counted(self.item_count, f"{part}example")
        return [
            counted(len(self.timeline), "row"),
            f"{examples} of {counted(len(self.inputs.names), 'feature')}",
            counted(self.batch_count, "batch", "batches"),
        ]

    @property
    def _decisions(self) -> dict[str, str]:
        return {"kind": self.kind.value, "label_column": self.label or "none"}

    def resolved(self) -> Mapping[str, str]:
        return {**super().resolved(), **self._decisions}

    def setting_kinds(self) -> tuple[Kind, ...]:
        return self.kind, Kind.SERIES

    def unused_settings(self) -> frozenset[str]:
        unused = self.notes.unused_settings() | SERIES_SETTINGS | {"group_by_length", "fill_limit"}
        return unused - {"label_column", *(["target"] if _target_as_label(self.recipe) else [])}


def build_tabular_feed(series: Series, recipe: Recipe, stages: Stages) -> TabularFeed:
    given, splitting = recipe.columns, recipe.splitting
    if given.fill == "forward":
        raise InputError(
            "--fill forward would give a row the values of another, unrelated one. "
            "Use --fill drop or mask, or --kind series.",
            [Remedy("Keep such rows with a mask", {"fill": "mask"}), AS_SERIES],
        )
    label = recipe.read_options.label_column or _target_as_label(recipe)
    if label is None and (guess := stages.run(likely_label, series)) is not None:
        is_feature = guess.casefold() in map(str.casefold, given.features)
        label = None if is_feature else guess
    columns = Columns(given.features, categories=given.categories, missing=given.missing)
    prepared = prepare(series, Recipe(columns=columns).changed(label_column=label), stages)
    timeline = prepared.final.timeline
    chosen = columns_by_field(prepared.final.table, prepared.left_out, prepared.use, None)
    fields = stages.run(readings_by_field, timeline, chosen, given.fill, None)
    split = stages.run(_split_rows, len(timeline), splitting.split, splitting.split_seed)
    training = stages.run(RowSplit.rows_of, split, "train")
    scalers = stages.run(fit_scalers, fields, training, given.scale, False, prepared.use)
    items = stages.run(_usable_rows, split, tuple(fields.items()))
    starts = items.starts(splitting.part)
    epoch = stages.run(
        plan_epoch, len(starts), None, replace(recipe.ordering, group_by_length=False)
    )
    return TabularFeed(
        recipe, prepared, fields, fields["x"], (split,), scalers, items, starts, epoch
    )


def _target_as_label(recipe: Recipe) -> str | None:
    target = recipe.columns.target
    return target[0] if len(target) == 1 and not recipe.read_options.label_column else None


def _split_rows(count: int, shares: tuple[float, ...], seed: int | None) -> RowSplit:
    parts = split_by_share(count, shares)
    part_of_row = np.repeat(np.arange(len(parts), dtype=np.int8), [*map(len, parts.values())])
    if seed is not None:
        np.random.default_rng(seed).shuffle(part_of_row)
    whole = unsplit(np.array([0, count]))
    return RowSplit(tuple(parts), whole.firsts, whole.stops, part_of_row)


def _usable_rows(split: RowSplit, fields: tuple[tuple[str, ScaledValues], ...]) -> Items:
    ledger = slide(split.pieces, _ONE_ROW, find_obstacles(split, False, False, fields))
    return Items(split, ledger, _ONE_ROW, called=("example", "examples"))
