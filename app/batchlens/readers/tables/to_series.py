"""A table of readings, read as a series."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from batchlens.core.arrays import Array, Bools, Floats, Ints
from batchlens.core.errors import InputError, Remedy
from batchlens.core.recipe.settings.read_options import ReadOptions
from batchlens.core.runtime.progress import allow_cancel, report_progress
from batchlens.core.runtime.threads import one_ahead
from batchlens.core.series.table import Series
from batchlens.core.source_notes import UnreadableCells
from batchlens.core.table_layout import Layout, TimeLayout
from batchlens.readers.formats.delimited import TOO_LONG
from batchlens.readers.layout import names, unnamed
from batchlens.readers.layout.column_kinds import Roles, are_numbers
from batchlens.readers.layout.grouping import find_series_columns
from batchlens.readers.layout.time_columns import find_time
from batchlens.readers.tables.clock_times import find_clock
from batchlens.readers.tables.series_ids import filled_down, number_groups
from batchlens.readers.tables.series_rows import NO_TIME_REASON, SeriesCollector
from batchlens.readers.tables.table import Hints, Table, listed, table_notes
from batchlens.readers.tables.times import NO_TIME, TimeColumn

_MOST_WORDED_COLUMNS = 16
_ADVICE = {
    TOO_LONG: "If numbers hold commas, save the file with quotes or with semicolons; "
    "otherwise check --separator and --header-line.",
    NO_TIME_REASON: "Check --time-column and --date-order, or keep the rows in the file's order "
    "with --time-column none.",
}
# Notes below a small table can outnumber its rows.
_TRIFLING = {TOO_LONG: 5, NO_TIME_REASON: 30}


@dataclass
class _Columns:
    numbers: dict[str, Floats]
    labels: dict[str, pl.Series]
    lines: Ints
    times: Ints | None = None
    offsets: Ints | None = None

    def keep(self, rows: Bools | slice) -> None:
        self.numbers = {name: values[rows] for name, values in self.numbers.items()}
        self.labels = {
            name: cells[rows] if isinstance(rows, slice) else cells.filter(rows)
            for name, cells in self.labels.items()
        }
        self.lines = self.lines[rows]
        self.times = None if self.times is None else self.times[rows]
        self.offsets = None if self.offsets is None else self.offsets[rows]


def read_series(roles: Roles, read_options: ReadOptions) -> Series:
    table = roles.table
    time = find_time(table, read_options.time_column)
    keys = table.columns_named(read_options.series_column, "--series-column")
    rows = _read_rows(roles, read_options, time, keys, roles.numeric)
    report_progress("Putting the columns together")
    values, lines, labels = rows.finished()
    if not len(lines):
        raise _no_numbers(table)
    if late := _numbers_after_all(labels, {*rows.styles, *keys}):
        numeric = tuple(name for name in table.names if name in {*roles.numeric, *late})
        rows = _read_rows(roles, read_options, time, keys, numeric)
        values, lines, labels = rows.finished()
    columns = _Columns(dict(zip(rows.styles, values, strict=True)), labels, lines)
    layout = Layout()
    decisions: dict[str, str] = {"decimal": rows.decimal or "point"}
    allow_cancel()
    if rows.time:
        reader, columns.times, columns.offsets = rows.time.settled(table.file_name)
        allow_cancel()
        layout = Layout(time=reader.layout)
        decisions |= {"date_order": reader.order} if reader.order else {}
        _drop_untimed(columns, columns.times == NO_TIME, rows)
    columns.keep(slice(read_options.first_rows))
    last_line = columns.lines[-1] if len(columns.lines) == read_options.first_rows else np.inf
    empty = tuple(name for name, values in columns.numbers.items() if not _has_number(values))
    for name in empty:
        del columns.numbers[name]
    steps = columns.numbers.pop(time, None) if isinstance(time, str) else None
    clock = _find_clock(table, read_options, columns) if time is None else None
    steps = clock[1] if clock else steps
    report_progress("Telling the series apart")
    times = steps if columns.times is None else columns.times
    columns.labels = {name: filled_down(cells, times) for name, cells in columns.labels.items()}
    if not read_options.series_column:
        keys = find_series_columns(columns.labels, columns.numbers, times)
        if table.names[0] not in (time.all_columns if isinstance(time, TimeLayout) else ()):
            keys = tuple(
                dict.fromkeys(unnamed.id_before_time(table, times, columns.numbers) + keys)
            )
    groups, group_names = _take_groups(columns, keys, times)
    if isinstance(time, str) and steps is not None:
        if read_options.time_column or _orders_rows(steps, groups):
            layout = Layout(step_column=time)
            counted = ~np.isnan(steps)
            _drop_untimed(columns, ~counted, rows)
            steps, groups = steps[counted], None if groups is None else groups[counted]
        else:
            numbers = columns.numbers | {time: steps}
            columns.numbers, steps = {n: numbers[n] for n in table.names if n in numbers}, None
    if clock and (read_options.time_column or _orders_rows(clock[1], groups)):
        layout = Layout(clock_column=clock[0])
    elif clock:
        steps = None
    if not columns.numbers:
        raise _no_numbers(table)

    styles = rows.styles
    layout = replace(layout, numbers={n: styles[n] for n in columns.numbers}, series_columns=keys)
    step_name = layout.step_column or layout.clock_column or "none"
    time_names = layout.time.all_columns if layout.time else (step_name,)
    decisions["series_in"] = "columns"
    decisions |= {"time_column": ", ".join(time_names), "series_column": ", ".join(keys) or "none"}
    unreadable = tuple(
        UnreadableCells(*entry)
        for entry in rows.unreadable.entries(columns.lines[-1])
        if entry[0] in columns.numbers
    )
    ids = tuple(name for name in columns.labels if names.names_identifier(name))
    notes = table_notes(table, layout, decisions, rows.skipped, last_line)
    return Series(
        columns.numbers,
        columns.lines,
        None if columns.times is None else columns.times.view("datetime64[us]"),
        columns.offsets,
        steps,
        groups,
        group_names,
        {name: cells for name, cells in columns.labels.items() if name not in columns.numbers},
        replace(notes, unreadable=unreadable, empty_columns=empty, named_as_ids=ids),
    )


def _read_rows(
    roles: Roles,
    read_options: ReadOptions,
    time: TimeLayout | str | None,
    keys: tuple[str, ...],
    numbers: tuple[str, ...],
) -> SeriesCollector:
    table = roles.table
    clock = None
    taken = set(keys)
    if isinstance(time, TimeLayout):
        clock = TimeColumn(time, read_options.date_order, table.first_rows)
        taken |= set(time.all_columns)
    numeric = [name for name in numbers if name not in taken]
    if not numeric:
        raise _no_numbers(table)
    taken |= set(numeric)
    # An id is kept as written too: 007 is not 7, and a float has only 15 digits.
    worded = [n for n in numeric if names.names_series(n) and n != time]
    worded += [name for name in table.names if name not in taken]
    worded = [
        *keys,
        *sorted(worded, key=lambda n: not names.names_series(n))[:_MOST_WORDED_COLUMNS],
    ]
    rows = SeriesCollector(roles, numeric, worded, clock, read_options.decimal)
    read_all_rows(rows, read_options.first_rows)
    return rows


def read_all_rows(rows: SeriesCollector, limit: int | None) -> None:
    hints = Hints(floats=rows.plain_columns(), kept_per_row=rows.bytes_per_row)
    for chunk in one_ahead(rows.table.chunks(hints)):
        rows.add(chunk if limit is None else replace(chunk, share_done=1.0))
        if rows.count >= (limit or np.inf):
            break
    _check_enough_rows(rows)


def _find_clock(
    table: Table, read_options: ReadOptions, columns: _Columns
) -> tuple[str, Floats] | None:
    chosen = table.columns_named(read_options.time_column, "--time-column")
    if read_options.time_column and not chosen:
        return None
    clock = find_clock(columns.labels, table.names[0], chosen)
    if chosen and not clock:
        raise InputError(
            f"--time-column: the clock times in {listed(chosen)} have holes or go back, and there "
            "is no date to order them by. Add the column of dates, or choose 'none' for file order."
        )
    return clock


def _numbers_after_all(labels: dict[str, pl.Series], settled: set[str]) -> list[str]:
    """Columns that read "offline" all through the sample, and hold numbers later."""
    late = []
    for name in labels.keys() - settled:
        cells = labels[name].gather_every(len(labels[name]) // 200 + 1).cast(pl.String)
        if len(distinct := list(set(cells.drop_nulls()))) > 5 and are_numbers(distinct):
            late.append(name)
    return late


def _check_enough_rows(rows: SeriesCollector) -> None:
    """Skipping a few rows is tidying. Skipping many would hide that the layout is wrong."""
    name = rows.table.file_name
    for reason, lines, texts in rows.skipped.entries(np.inf):
        if reason in _ADVICE and len(lines) > max(_TRIFLING[reason], 0.2 * rows.count):
            raise InputError(
                f"{len(lines):,} rows of {name} have {reason}, such as line {lines[0]:,}: "
                f"{texts[0]!r:.80}. {_ADVICE[reason]}",
                [Remedy("Keep the file's order", {"time_column": ("none",)})]
                * (reason == NO_TIME_REASON),
            )
    if not rows.count:
        raise _no_numbers(rows.table)


def _no_numbers(table: Table) -> InputError:
    return InputError(
        f"{table.file_name} has no column of numbers to make a series of; its columns are "
        f"{listed(table.names)}. Check --separator and --header-line, or use --kind text.",
        [Remedy("Read as text", {"kind": "text"})],
    )


def _has_number(values: Floats) -> bool:
    return not (np.isnan(values[:100]).all() and np.isnan(values).all())


def _drop_untimed(columns: _Columns, untimed: Bools, rows: SeriesCollector) -> None:
    if untimed.any():
        rows.skipped.add(NO_TIME_REASON, columns.lines[untimed])
        columns.keep(~untimed)


def _take_groups(
    columns: _Columns, keys: tuple[str, ...], times: Array | None
) -> tuple[Ints | None, tuple[str, ...]]:
    if not keys:
        return None, ()
    cells = [
        columns.labels.pop(key) if key in columns.labels else pl.Series(columns.numbers[key])
        for key in keys
    ]
    columns.numbers = {name: v for name, v in columns.numbers.items() if name not in keys}
    return number_groups(cells, times)


def _orders_rows(steps: Floats, groups: Ints | None) -> bool:
    """Hours of the day look like steps at first, but come round again."""
    pairs = pl.DataFrame({"step": steps} if groups is None else {"step": steps, "group": groups})
    return bool((steps[1:] > steps[:-1]).all()) or pairs.n_unique() >= 0.9 * len(steps)
