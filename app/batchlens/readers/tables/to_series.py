"""A table of readings, read as a series."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from batchlens.core.arrays import Bools, Floats, Ints
from batchlens.core.errors import InputError
from batchlens.core.recipe import Recipe
from batchlens.core.recipe.settings.read_options import ReadOptions
from batchlens.core.runtime.progress import allow_cancel, report_progress
from batchlens.core.series.columns import among
from batchlens.core.series.table import Series
from batchlens.core.source_notes import UnreadableCells
from batchlens.core.table_layout import Layout, TimeLayout
from batchlens.readers.layout import names
from batchlens.readers.layout.column_kinds import ColumnKinds, are_numbers
from batchlens.readers.layout.grouping import find_series_columns
from batchlens.readers.layout.time_columns import find_time
from batchlens.readers.tables.clock_times import clock_seconds
from batchlens.readers.tables.series_ids import filled_down, number_groups
from batchlens.readers.tables.series_rows import GrowingColumns, SeriesCollector, no_numbers
from batchlens.readers.tables.stray_rows import NO_TIME_REASON
from batchlens.readers.tables.table import Table, table_notes
from batchlens.readers.tables.times import NO_TIME, TimeColumn

# Each costs time and memory, though few are ever used.
_WORD_COLUMNS_UNASKED = 16


@dataclass(frozen=True)
class _WithWords(ReadOptions):
    words: tuple[str, ...] = ()


def options_for_more_words(series: Series, recipe: Recipe) -> ReadOptions | None:
    """How to read the file again, if the recipe names words that the first reading has lost."""
    use = recipe.columns
    named = (*use.features, *use.target, *use.known, *use.static, *use.categories, use.pivot or "")
    lost, notes = list(series.unread_words), series.notes
    # Codes such as 12, 15 and A-1 look like numbers with a few unreadable cells.
    codes = among([*series.columns], (*use.categories, use.pivot or ""))
    for name in among([entry.column for entry in notes.unreadable], named):
        values = series.columns.get(name, np.zeros(0))
        if name in codes or len(np.unique(values[~np.isnan(values)])) == 1:
            lost.append(name)
    words = among(lost, named) if len(lost) - len(series.unread_words) < len(series.columns) else ()
    return _WithWords(**vars(recipe.read_options), words=words) if words else None


@dataclass
class _Columns:
    numbers: dict[str, Floats]
    labels: dict[str, pl.Series]
    lines: Ints
    # The later columns of words. They are in `labels` only if they were asked for.
    spare: tuple[str, ...]
    times: Ints | None = None
    offsets: Ints | None = None
    steps: Floats | None = None
    groups: Ints | None = None

    def keep(self, rows: Bools | slice) -> None:
        self.numbers = {name: values[rows] for name, values in self.numbers.items()}
        self.labels = {
            name: cells[rows] if isinstance(rows, slice) else cells.filter(rows)
            for name, cells in self.labels.items()
        }
        self.lines = self.lines[rows]
        self.times, self.offsets, self.groups = (
            None if each is None else each[rows] for each in (self.times, self.offsets, self.groups)
        )
        self.steps = None if self.steps is None else self.steps[rows]

    def drop_untimed(self, untimed: Bools, rows: SeriesCollector) -> None:
        if untimed.any():
            files = self.labels.get(rows.table.file_column or "", pl.Series([""] * len(untimed)))
            rows.skipped.add(NO_TIME_REASON, self.lines[untimed], (), [*files.filter(untimed)])
            self.keep(~untimed)


def read_series(kinds: ColumnKinds, options: ReadOptions) -> Series:
    table = kinds.table
    time = find_time(kinds, options.time_column)
    keys = table.columns_named(options.series_column, "--series-column")
    rows, columns = _read_rows(kinds, options, time, keys, kinds.numeric)
    late = _numbers_after_all(columns.labels, {*rows.styles, *keys, *columns.spare})
    label = table.columns_named(filter(None, [options.label_column]), "--label-column")
    worded = {name for name in label if _has_worded_classes(name, columns, rows)}
    if late or worded:
        rows, columns = _read_rows(kinds, options, time, keys, kinds.numeric.union(late) - worded)
    layout = Layout()
    decisions, conversions = rows.account()
    if rows.time:
        allow_cancel()
        reader, columns.times, columns.offsets = rows.time.settled(table.file_name)
        allow_cancel()
        layout, decisions = Layout(time=reader.layout), decisions | reader.decisions()
        columns.drop_untimed(columns.times == NO_TIME, rows)
    columns.keep(slice(options.first_rows))
    last_line = columns.lines[-1] if len(columns.lines) == options.first_rows else np.inf
    empty = tuple(name for name, values in columns.numbers.items() if not _has_number(values))
    columns.numbers = {name: v for name, v in columns.numbers.items() if name not in empty}
    if isinstance(time, str):
        columns.steps = _steps_of(columns, time, bool(options.time_column))
    keys, group_names = _take_groups(columns, table, keys if options.series_column else None, time)
    is_counted = columns.steps is not None and (options.time_column or _orders_rows(columns))
    if isinstance(time, str) and columns.steps is not None and is_counted:
        is_clock = columns.numbers.pop(time, None) is None
        layout = Layout(clock_column=time) if is_clock else Layout(step_column=time)
        columns.drop_untimed(np.isnan(columns.steps), rows)
    if not columns.numbers:
        raise no_numbers(table)

    styles = rows.styles
    layout = replace(layout, numbers={n: styles[n] for n in columns.numbers}, series_columns=keys)
    timing = layout.time.all_columns if layout.time else (str(time),) if is_counted else ()
    decisions |= {
        "series_in": "columns",
        "time_column": ", ".join(timing) or "none",
        "series_column": ", ".join(keys) or "none",
    }
    # A logger's or a station's number stands before the time.
    before = table.names[: min(map(table.names.index, timing), default=0)][:1]
    unreadable = rows.unreadable.entries(columns.lines.max())
    return Series(
        columns.numbers,
        columns.lines,
        None if columns.times is None else columns.times.view("datetime64[us]"),
        columns.offsets,
        columns.steps if is_counted else None,
        columns.groups,
        group_names,
        {name: cells for name, cells in columns.labels.items() if name not in columns.numbers},
        replace(
            table_notes(table, layout, decisions, rows.skipped, last_line),
            unreadable=tuple(UnreadableCells(*e) for e in unreadable if e[0] in columns.numbers),
            empty_columns=empty,
            conversions=conversions,
            named_as_ids=(*before, *filter(names.names_identifier, columns.labels)),
        ),
        tuple(name for name in columns.spare if name not in (*columns.labels, *rows.styles)),
    )


def _read_rows(
    kinds: ColumnKinds,
    options: ReadOptions,
    time: TimeLayout | str | None,
    keys: tuple[str, ...],
    numbers: frozenset[str],
) -> tuple[SeriesCollector, _Columns]:
    table = kinds.table
    taken = {*keys, *(time.all_columns if isinstance(time, TimeLayout) else ())}
    asked = options.words if isinstance(options, _WithWords) else ()
    free = [name for name in table.names if name not in taken and name not in asked]
    if not (numeric := [name for name in free if name in numbers]):
        raise no_numbers(table)
    # An id is kept as written too: 007 is not 7, and a float has only 15 digits.
    worded = [n for n in free if n not in numbers or (names.names_series(n) and n != time)]
    firsts = (time, table.file_column, options.label_column)
    worded.sort(key=lambda name: (name not in firsts, not names.names_series(name)))
    clock = TimeColumn(time, options, table.first_rows) if isinstance(time, TimeLayout) else None
    usual, spare = worded[:_WORD_COLUMNS_UNASKED], (*worded[_WORD_COLUMNS_UNASKED:], *asked)
    rows = SeriesCollector(kinds, numeric, [*keys, *usual, *asked], clock, options)
    read = GrowingColumns(len(numeric))
    for some, share_done in rows.numbers():
        read.append(some, share_done)
    lines, labels = rows.lines_and_words()
    values = read.values[:, : len(lines)]
    return rows, _Columns(dict(zip(numeric, values, strict=True)), labels, lines, spare)


def _steps_of(columns: _Columns, name: str, is_chosen: bool) -> Floats | None:
    if name in columns.numbers or name not in columns.labels:
        return columns.numbers.get(name)
    if (seconds := clock_seconds(columns.labels[name])) is None and is_chosen:
        raise InputError(
            f"--time-column: the clock times in {name!r} have holes or go back, and there "
            "is no date to order them by. Add the column of dates, or choose 'none' for file order."
        )
    return seconds


def _numbers_after_all(labels: dict[str, pl.Series], settled: set[str]) -> list[str]:
    """Columns that read "offline" all through the sample, and hold numbers later."""
    late = []
    for name in labels.keys() - settled:
        cells = labels[name].gather_every(len(labels[name]) // 200 + 1).cast(pl.String)
        if len(distinct := list(set(cells.drop_nulls()))) > 5 and are_numbers(distinct):
            late.append(name)
    return late


def _has_worded_classes(name: str, columns: _Columns, rows: SeriesCollector) -> bool:
    """In 0, 1, 2 and "idle" the word is a class. Among many different numbers it is a fault."""
    if name not in columns.numbers or not (words := rows.unreadable.counts[name]):
        return False
    return len(np.unique(columns.numbers[name])) <= words


def _has_number(values: Floats) -> bool:
    return not (np.isnan(values[:100]).all() and np.isnan(values).all())


def _take_groups(
    columns: _Columns, table: Table, keys: tuple[str, ...] | None, time: object
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The columns that name the series, given or found, and the names. They are no features."""
    report_progress("Telling the series apart")
    times = columns.steps if columns.times is None else columns.times
    labels = columns.labels = {n: filled_down(cells, times) for n, cells in columns.labels.items()}
    if keys is None:
        words = {name: labels[name] for name in labels if name not in (time, *columns.spare)}
        numbers = {name: values for name, values in columns.numbers.items() if name != time}
        keys = find_series_columns(words, numbers, times, table.names[0], table.file_name)
        if times is None and table.file_column in labels:
            # Nothing says that one file goes on where another ends.
            keys = (*keys, table.file_column)
    if not keys:
        return (), ()
    cells = [labels.pop(key) if key in labels else pl.Series(columns.numbers[key]) for key in keys]
    columns.numbers = {name: v for name, v in columns.numbers.items() if name not in keys}
    columns.groups, group_names = number_groups(cells, times)
    return keys, group_names


def _orders_rows(columns: _Columns) -> bool:
    """Hours of the day look like steps at first, but come round again."""
    steps = np.asarray(columns.steps)
    pairs = pl.DataFrame({"step": steps, "group": columns.groups})
    return bool((steps[1:] > steps[:-1]).all()) or pairs.n_unique() >= 0.9 * len(steps)
