"""A table with its times across the header, read as one series for each row."""

import re
from dataclasses import replace

import numpy as np
import polars as pl

from batchlens.core.arrays import Floats, Ints
from batchlens.core.errors import InputError, Remedy
from batchlens.core.recipe.settings.read_options import ReadOptions
from batchlens.core.series.shared_column import SharedColumn
from batchlens.core.series.table import Series
from batchlens.core.source_notes import TimeAcross, UnreadableCells
from batchlens.core.stretches import Stretches
from batchlens.core.table_layout import Layout, TimeFormat, TimeLayout
from batchlens.readers.layout import names
from batchlens.readers.layout.across_names import NUMBERED_DATE, step_number, time_places
from batchlens.readers.layout.column_kinds import ColumnKinds
from batchlens.readers.layout.date_labels import are_labels
from batchlens.readers.layout.scoring import question
from batchlens.readers.room import require_room
from batchlens.readers.tables.series_rows import GrowingColumns, SeriesCollector
from batchlens.readers.tables.table import KEPT_TEXTS, Table, table_notes
from batchlens.readers.tables.time_formats import COMPACT, is_clock, looks_like_date, month_number
from batchlens.readers.tables.times import NO_TIME, TimeColumn, TimeReader

TIME, VALUE = "time", "value"
_MOST_NAMING_COLUMNS = 16
_MOST_NUMBERED_FEATURES = 40
_BYTES_TO_SORT_A_NUMBER = 50


def find_across(kinds: ColumnKinds, options: ReadOptions) -> list[str] | None:
    """The columns that are times; None where time runs down the table, as is usual."""
    table, is_asked = kinds.table, options.series_in == "rows"
    is_given = options.series_in or options.time_column or options.header_line is not None
    if is_given and not is_asked:
        return None
    keys = table.columns_named(options.series_column, "--series-column")
    numeric = kinds.numeric.difference(keys)
    places = time_places(table.names)
    if not places or 2 * sum(table.names[place] in numeric for place in places) < len(places):
        if not is_asked:
            return None
        places = _longest_run(table, numeric)
    timed = [table.names[place] for place in places]
    beside = _beside(table, timed)
    down = [name for name in beside if _holds_times(kinds, name)]
    if not is_asked and _are_features(kinds, timed, beside, down):
        return None
    if not is_asked and down and table.names.index(down[0]) < places[0]:
        raise question(
            f"In {table.file_name}, time runs both across the header and down the column "
            f"{down[0]!r}, so a series could be in either.",
            [Remedy(f"Series in {way}", {"series_in": way}) for way in ("columns", "rows")],
        )
    if twice := next((name for name in timed if f"{name} 2" in numeric), None):
        raise InputError(
            f"The header of {table.file_name} names the time {twice} twice. Save each measure in "
            "rows of its own, or read the table as it stands with --series-in columns.",
            [Remedy("Series in columns", {"series_in": "columns"})],
        )
    return timed


def _beside(table: Table, timed: list[str]) -> list[str]:
    times = set(timed)
    return [name for name in table.names if name not in times]


def _are_features(kinds: ColumnKinds, timed: list[str], beside: list[str], down: list[str]) -> bool:
    """Whether columns that are named like times are features of each row after all."""
    if _is_one_hot([kinds.cells[name] for name in timed]):
        return True
    if step_number(timed[0]) is None:
        # Beside full times, 1950 and 2000 are wavelengths or prices.
        is_numbered = re.match(NUMBERED_DATE, timed[0]) is not None
        return is_numbered and any(_holds_full_times(kinds, name) for name in down)
    names_rows = any(name not in kinds.numeric or names.names_identifier(name) for name in beside)
    is_daily = timed[0][0] in "dD" and len(timed) > _MOST_NUMBERED_FEATURES
    is_prose = any(map(names.names_text, beside)) and kinds.is_text
    # With a time in each row, the hours of a day or the months of a year are its features.
    return bool(down) or is_prose or not (names_rows or is_daily)


def _is_one_hot(columns: list[list[str]]) -> bool:
    if not all(re.fullmatch(r"[01](?:\.0+)?", cell) for cells in columns for cell in cells):
        return False
    return sum(cell[0] == "1" for cells in columns for cell in cells) <= max(map(len, columns))


def _holds_full_times(kinds: ColumnKinds, name: str) -> bool:
    """Not months, years or times of day, which the header's years would complete."""
    cell = next(iter(kinds.cells[name]), "")
    if name in kinds.numeric:
        return names.names_whole_time(name)
    return looks_like_date(cell) and len(re.findall(r"\w+", cell)) > 2


def _longest_run(table: Table, numeric: frozenset[str]) -> list[int]:
    places = [place for place, name in enumerate(table.names) if name in numeric]
    longest = max(np.split(places, np.flatnonzero(np.diff(places) > 1) + 1), key=len)
    if len(longest) < 2:
        raise InputError(
            f"--series-in rows: {table.file_name} has no columns of numbers side by side. "
            "Check --separator and --header-line."
        )
    return list(map(int, longest))


def _holds_times(kinds: ColumnKinds, name: str) -> bool:
    cells = kinds.cells[name][:12]
    if name in kinds.numeric:
        is_yearly = bool(cells) and all(re.fullmatch(r"(1[7-9]|20)\d\d", cell) for cell in cells)
        return names.names_step(name) or (is_yearly and not names.names_identifier(name))
    dated = sum(bool(is_clock(c) or month_number(c) or looks_like_date(c)) for c in cells)
    return 2 * dated > len(cells)


def read_across(kinds: ColumnKinds, options: ReadOptions, timed: list[str]) -> Series:
    table = kinds.table
    keys = table.columns_named(options.series_column, "--series-column")
    beside = _beside(table, timed)
    naming = list(keys) if options.series_column else beside[:_MOST_NAMING_COLUMNS]
    rows = SeriesCollector(kinds, timed, naming, None, replace(options, series_in="rows"))
    numbers, extents = GrowingColumns(1), []
    for some, share_done in rows.numbers():
        held, extent = _without_padding(some.T)
        numbers.append(held[None], share_done)
        extents.append(extent)
    lines, labels = rows.lines_and_words()
    lines = lines[: options.first_rows]
    last_line = lines[-1] if len(lines) == options.first_rows else np.inf
    firsts, counts = np.hstack(extents)[:, : len(lines)]
    filled = counts > 0
    if not filled.any():
        raise InputError(f"{table.file_name} has no numbers below its times. Choose another file.")
    empty = lines[~filled]
    shown = [table.preview[line - 1] for line in empty[empty <= len(table.preview)]]
    rows.skipped.add("no values", empty, shown)
    cells = pl.DataFrame({name: labels[name][: len(lines)].filter(filled) for name in labels})
    keys = keys if options.series_column else _telling_columns(cells, kinds.numeric)
    reader, times = _header_times(table, timed, options)
    first_step = step_number(timed[0])
    steps = np.arange(len(timed), dtype=float) + (1 if first_step is None else first_step)
    firsts, edges = firsts[filled], np.append(0, counts[filled].cumsum())
    if reader and (np.diff(times) <= 0).any():
        require_room(table.file_name, edges[-1] * _BYTES_TO_SORT_A_NUMBER, len(lines))

    layout = Layout(
        numbers={VALUE: rows.styles[timed[firsts[np.diff(edges).argmax()]]]},
        time=reader.layout if reader else None,
        step_column=None if reader else TIME,
        series_columns=keys or ("series",),
    )
    decisions, conversions = rows.account(shown_as=VALUE)
    decisions |= {
        **(reader.decisions() if reader else {}),
        "series_in": "rows",
        "time_column": f"{timed[0]} to {timed[-1]}",
        "series_column": ", ".join(keys) or "none",
    }
    notes = table_notes(table, layout, decisions, rows.skipped, last_line)
    across = TimeAcross(tuple(name for name in beside if name not in keys))
    return Series(
        {VALUE: numbers.values[0, : edges[-1]]},
        SharedColumn.by_series(lines[filled], edges),
        time=SharedColumn(times.view("datetime64[us]"), firsts, edges) if reader else None,
        steps=None if reader else SharedColumn(steps, firsts, edges),
        groups=SharedColumn.by_series(np.arange(len(firsts), dtype=np.int32), edges),
        group_names=_series_names(cells[list(keys)], lines[filled]),
        notes=replace(
            notes, across=across, unreadable=_unreadable(rows, lines[-1]), conversions=conversions
        ),
    )


def _without_padding(rows: Floats) -> tuple[Floats, Ints]:
    """The series end to end; and the column in which each begins, above its length.

    Empty cells at either end of a row only pad a series that is shorter than the others.
    """
    rows = np.ascontiguousarray(rows)
    known = ~np.isnan(rows)
    firsts = known.argmax(axis=1)
    stops = np.where(known.any(axis=1), rows.shape[1] - known[:, ::-1].argmax(axis=1), 0)
    before = np.arange(len(rows)) * rows.shape[1]
    held = Stretches(before + firsts, before + stops).flags(rows.size)
    return rows.ravel()[held], np.array([firsts, stops - firsts])


def _header_times(
    table: Table, timed: list[str], options: ReadOptions
) -> tuple[TimeReader | None, Ints]:
    """No reader where the names are steps, or labels such as days without a year."""
    cells, layout = pl.DataFrame({TIME: timed}), TimeLayout((TIME,))
    if numbered := re.match(NUMBERED_DATE, timed[0]):
        spelling = TimeFormat(COMPACT[len(numbered[1])], ((NUMBERED_DATE, "${1}"),))
        layout = TimeLayout((TIME,), (spelling,))
    column = TimeColumn(layout, options, cells)
    if not column.read(cells).all():
        return None, np.zeros(0, np.int64)
    reader, times, _ = column.settled(table.file_name)
    return None if NO_TIME in times or are_labels(timed, times) else reader, times


def _telling_columns(cells: pl.DataFrame, numeric: frozenset[str]) -> tuple[str, ...]:
    """One column that names every row or else as few as will do, and words before numbers."""
    ranked = sorted(cells.columns, key=lambda name: name in numeric)
    for name in ranked:
        if name not in numeric and cells[name].drop_nulls().n_unique() == len(cells):
            return (name,)
    keys: list[str] = []
    for name in ranked:
        has_blanks = keys and cells.select(pl.all_horizontal(pl.col(keys).is_null()).any()).item()
        if has_blanks or cells.n_unique([*keys, name]) > (cells.n_unique(keys) if keys else 1):
            keys.append(name)
    return tuple(keys)


def _series_names(cells: pl.DataFrame, lines: Ints) -> tuple[str, ...]:
    found = [" / ".join(filter(None, row)) for row in cells.rows()] or [""] * len(lines)
    if all(found) and len(set(found)) == len(found):
        return tuple(found)
    return tuple(
        f"{name} (line {line})" if name else f"line {line}"
        for name, line in zip(found, lines.tolist(), strict=True)
    )


def _unreadable(rows: SeriesCollector, last_line: int) -> tuple[UnreadableCells, ...]:
    entries = [entry[:3] for entry in rows.unreadable.entries(last_line)]
    if not entries:
        return ()
    lines = np.concatenate([some for _, some, _ in entries])
    texts = [t for _, some, known in entries for t in (*known, *[""] * (len(some) - len(known)))]
    order = np.argsort(lines, kind="stable")
    return (UnreadableCells(VALUE, lines[order], tuple(texts[i] for i in order[:KEPT_TEXTS])),)
