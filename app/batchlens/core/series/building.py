"""From a table of readings to a feed: its fields, folds, scalers and windows."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from batchlens.core.errors import InputError, Remedy
from batchlens.core.order.epoch import plan_epoch
from batchlens.core.recipe import Recipe
from batchlens.core.recipe.settings.batching import Ordering
from batchlens.core.recipe.settings.series import Fill, Scale
from batchlens.core.recipe.stages import Stages
from batchlens.core.runtime.progress import report_progress
from batchlens.core.runtime.threads import two_at_once
from batchlens.core.series.columns import NumericColumn
from batchlens.core.series.feed import SeriesFeed, columns_of, lengths_of
from batchlens.core.series.fields import ColumnUse, columns_by_field
from batchlens.core.series.items import (
    find_obstacles,
    latest_windows,
    sliding_windows,
    whole_series,
)
from batchlens.core.series.preparation import prepare
from batchlens.core.series.scaled_values import ScaledValues
from batchlens.core.series.scaling import Scaler, fit_each_series, fit_scaler
from batchlens.core.series.table import Series
from batchlens.core.series.time_split import TimeSplit, chosen_fold, split_into_folds, unsplit
from batchlens.core.series.timeline import Timeline
from batchlens.core.series.windows import Shape
from batchlens.core.stretches import Stretches


def build_series_feed(series: Series, recipe: Recipe, stages: Stages) -> SeriesFeed:
    columns, windowing, splitting = recipe.columns, recipe.windowing, recipe.splitting
    prepared = prepare(series, recipe, stages)
    history, timeline = prepared.history.timeline, prepared.final.timeline
    outlook = prepared.outlook
    horizon = None if windowing.whole_series else windowing.horizon
    chosen = columns_by_field(prepared.final.table, prepared.left_out, prepared.use, horizon)
    fields = stages.run(readings_by_field, timeline, chosen, columns.fill, columns.fill_limit)
    targets = fields.get("y", fields["x"])
    folds = stages.run(
        split_into_folds, history, replace(splitting, part="train", fold=None, latest=False)
    )
    split = chosen_fold(folds, splitting.fold)
    if columns.scale_per_series and splitting.split_by == "series" and len(split.names) > 1:
        raise InputError(
            "--scale-per-series fits on the training rows of each series, and under --split-by "
            "series a held-out series has none. Use only one of them.",
            [Remedy("Use one scaler for all", {"scale_per_series": False})],
        )
    training = stages.run(_training_rows, split, history, timeline)
    scaling = columns.scale, columns.scale_per_series, prepared.use
    scalers = stages.run(fit_scalers, fields, training, *scaling)
    report_progress("Counting windows")
    drops = windowing.gaps == "drop", windowing.repeats == "drop"
    if outlook:
        # As for training, so that an unset window comes to the same length.
        usual = replace(recipe, ordering=Ordering()).changed(latest=False, scale="none")
        window = windowing.window or stages.run(_usual_window, series, usual, stages)
        fields = {name: one for name, one in fields.items() if name not in ("y", "labels")}
        split = unsplit(timeline.edges)
    obstacles = stages.run(find_obstacles, split, *drops, tuple(fields.items()))
    if outlook:
        items = latest_windows(
            timeline, outlook.origins, Shape(window, windowing.horizon, 1), obstacles
        )
    elif windowing.whole_series:
        items = stages.run(whole_series, split, obstacles)
    else:
        sizes = windowing.window, windowing.horizon, windowing.stride
        keeps_to_clock = windowing.stride > 1 and windowing.gaps == "drop"
        items = stages.run(sliding_windows, timeline, split, obstacles, *sizes, keeps_to_clock)
    starts = items.starts("train" if outlook else splitting.part)
    epoch = stages.run(plan_epoch, len(starts), lengths_of(items, starts), recipe.ordering)
    return SeriesFeed(recipe, prepared, fields, targets, folds, scalers, items, starts, epoch)


def _usual_window(series: Series, recipe: Recipe, stages: Stages) -> int:
    shape = build_series_feed(series, recipe, stages).items.shape
    assert shape is not None
    return shape.window


def readings_by_field(
    timeline: Timeline,
    chosen: Mapping[str, tuple[NumericColumn, ...]],
    fill: Fill,
    limit: int | None,
) -> dict[str, ScaledValues]:
    """Fields of the same columns share their values. A label is never filled."""
    shared = {columns: ScaledValues(timeline, columns, fill, limit) for columns in chosen.values()}
    return {
        name: ScaledValues(timeline, columns, "drop") if name == "labels" else shared[columns]
        for name, columns in chosen.items()
    }


def _training_rows(split: TimeSplit, history: Timeline, timeline: Timeline) -> Stretches:
    """Rows that were added to one series move all the later ones."""
    moves = timeline.edges[:-1] - history.edges[:-1]
    return Stretches.between(split.firsts[:, 0] + moves, split.stops[:, 0] + moves)


def fit_scalers(
    fields: Mapping[str, ScaledValues],
    rows: Stretches,
    method: Scale,
    per_series: bool,
    use: ColumnUse,
) -> dict[str, Scaler]:
    if method == "none":
        return {}
    timeline, columns = fields["x"].timeline, columns_of(*fields.values())
    are_first = timeline.group_count == 1 and not rows.firsts.any()
    training = len(rows) if are_first else rows.flags(len(timeline))
    labels, static = (fields[name].names if name in fields else () for name in ("labels", "static"))

    def fit(column: NumericColumn) -> Scaler:
        if column.categories or column.name in labels:
            return Scaler()
        values = column if timeline.order is None else column[timeline.order]
        shared = fit_scaler(values, method, training)
        if not per_series or timeline.group_count == 1 or column.name in (*static, *use.calendar):
            return shared
        return fit_each_series(values[:], method, np.asarray(training), timeline.edges, shared)

    scalers = two_at_once(fit, columns, "Fitting the scaler", len(timeline))
    return {column.name: scaler for column, scaler in zip(columns, scalers, strict=True)}
