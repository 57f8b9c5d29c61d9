"""From the table that was read to the rows and columns that windows are cut from."""

from collections.abc import Mapping
from dataclasses import dataclass

from batchlens.core.errors import InputError
from batchlens.core.recipe import Recipe
from batchlens.core.recipe.settings.series import Calendar
from batchlens.core.recipe.stages import Stages
from batchlens.core.series.categories import with_categories
from batchlens.core.series.columns import (
    ROW_COUNTER,
    NumericColumn,
    left_out_by_default,
    named_columns,
    survey,
    without_codes,
)
from batchlens.core.series.covariates import calendar_names, with_calendar, with_static
from batchlens.core.series.fields import ColumnUse, columns_by_field
from batchlens.core.series.grid import merge_repeats, resample
from batchlens.core.series.latest import Outlook, look_ahead
from batchlens.core.series.pivot import pivoted
from batchlens.core.series.readings import Readings
from batchlens.core.series.row_order import put_in_order, with_longest_pause, without_repeats
from batchlens.core.series.table import Series


@dataclass(frozen=True, eq=False)
class Preparation:
    """The readings after each step. A step with nothing to do passes the same object on."""

    # As the file has them, in long format too.
    source: Series
    as_read: Readings
    merged: Readings
    history: Readings
    # Only for the latest windows.
    outlook: Outlook | None
    final: Readings
    use: ColumnUse
    # The columns that take their last reading when rows are merged.
    levels: frozenset[str]
    # The columns that are not default features, each with the reason.
    left_out: Mapping[str, str]


def prepare(source: Series, recipe: Recipe, stages: Stages) -> Preparation:
    columns, windowing = recipe.columns, recipe.windowing
    if not len(source):
        raise InputError("The table has no rows of readings.")
    series = stages.run(pivoted, source, columns.pivot)
    timeline = stages.run(put_in_order, series)
    timeline = stages.run(with_longest_pause, timeline, windowing.longest_pause)
    timeline = stages.run(without_repeats, timeline, windowing.repeats)
    table = stages.run(without_codes, stages.run(survey, series), columns.missing)
    left_out = stages.run(left_out_by_default, table, timeline)

    label_column = recipe.read_options.label_column
    label = () if label_column in (None, "none") else (str(label_column),)
    named = (*columns.features, *columns.target, *columns.known, *columns.static, *label)
    numbers = stages.run(Readings, timeline, table)
    as_read = stages.run(with_categories, numbers, named, columns.categories)
    lasting = {"take_last": windowing.take_last, "static": columns.static, "label_column": label}
    levels = frozenset(
        column.name
        for setting, names in lasting.items()
        for column in named_columns(as_read.table, names, setting)
    )
    merged = stages.run(merge_repeats, as_read, windowing.repeats, levels)
    grid = windowing.resample, windowing.aggregate, levels, windowing.common_end
    history = stages.run(resample, merged, *grid)
    if history is not as_read:
        # On the grid a column may be full that was mostly empty, and a counter counts no longer.
        counters = {name: why for name, why in left_out.items() if why == ROW_COUNTER}
        left_out = stages.run(_left_out_of, history) | counters
    left_out = left_out | dict.fromkeys(as_read.table.columns.keys() - table.columns, "not numbers")

    use = ColumnUse.of(columns, label, calendar_names(history, columns.calendar))
    final, outlook = history, None
    if recipe.splitting.latest and not windowing.whole_series:
        dated = stages.run(with_calendar, history, columns.calendar)
        fields = columns_by_field(dated.table, left_out, use, windowing.horizon)
        leading = fields["y" if windowing.horizon else "x"]
        observed = tuple(column.name for column in leading if column.name not in use.calendar)
        inputs = tuple(column.name for column in fields["x"])
        outlook = stages.run(look_ahead, history, observed, windowing.horizon, inputs)
        final = outlook.readings
    final = stages.run(_with_covariates, final, columns.calendar, columns.static)
    return Preparation(source, as_read, merged, history, outlook, final, use, levels, left_out)


def _left_out_of(readings: Readings) -> dict[str, str]:
    # A sum that was left out had readings, and does not make its column emptier.
    as_full = {}
    for name, steps in readings.partial.steps.items():
        values = readings.table.columns[name][:].copy()
        values[steps] = 0
        as_full[name] = NumericColumn.of(name, values)
    reasons = left_out_by_default(readings.with_columns(as_full).table, readings.timeline)
    return {name: why for name, why in reasons.items() if why != ROW_COUNTER}


def _with_covariates(
    readings: Readings, calendar: tuple[Calendar, ...], static: tuple[str, ...]
) -> Readings:
    return with_static(with_calendar(readings, calendar), static)
