"""Long format, with a row for each quantity and time, as a column for each quantity."""

from dataclasses import replace

import numpy as np
import polars as pl

from batchlens.core.arrays import Bools, Floats, Ints
from batchlens.core.errors import InputError, Remedy
from batchlens.core.runtime.memory import require_memory
from batchlens.core.runtime.progress import report_progress
from batchlens.core.series.categories import word_columns, words_of
from batchlens.core.series.columns import ROW_COUNTER, folded, left_out_by_default, survey
from batchlens.core.series.row_order import put_in_order
from batchlens.core.series.table import Series

MOST_QUANTITIES = 10_000
_UNDO = [Remedy("Do not pivot", {"pivot": None})]


def pivoted(series: Series, asked: str | None) -> Series:
    """A quantity that is read twice at one time gives that time two rows."""
    if asked is None:
        return series
    report_progress("Making a column of each quantity")
    name, cells = _quantities(series, asked)
    quantity, firsts = _numbered(pl.DataFrame({"quantity": cells}))
    if len(firsts) > MOST_QUANTITIES:
        raise InputError(
            f"--pivot would make {len(firsts):,} columns of {name!r}, and the limit is "
            f"{MOST_QUANTITIES:,}. Name the column that says what each row measures.",
            _UNDO,
        )
    titles = cells.gather(firsts).to_list()
    keys = {key: words_of(series, key) for key in series.key_names}
    # A key that follows from the quantity, as its unit does, tells no series apart.
    keys = {key: one for key, one in keys.items() if not _is_shared(one, firsts[quantity])}
    times = series.steps if series.time is None else series.time
    index = pl.DataFrame(
        {"time": np.zeros(len(series)) if times is None else np.asarray(times)}
        | {f"key {number}": one for number, one in enumerate(keys.values())}
    )
    row, leads = _numbered(index)
    cell = pl.Series(row * len(titles) + quantity)
    if cell.n_unique() < len(cell):
        turns = cell.to_frame("cell").select(pl.int_range(pl.len()).over("cell")).to_series()
        row, leads = _numbered(pl.DataFrame({"row": row, "turn": turns}))

    numbers = {n: values for n, values in series.columns.items() if n != name}
    left_out = left_out_by_default(survey(series), put_in_order(series))
    numbers = {n: values for n, values in numbers.items() if left_out.get(n) != ROW_COUNTER}
    spread = [n for n, values in numbers.items() if not _is_shared(pl.Series(values), leads[row])]
    spread = spread or list(numbers)
    size = len(spread) * len(titles) * len(leads)
    require_memory(size * 10, f"A column for each {name!r}", "Use --first-rows.", _UNDO)
    columns: dict[str, Floats] = {}
    absent: dict[str, Bools] = {}
    has_no_row = np.ones((len(titles), len(leads)), np.bool_)
    has_no_row[quantity, row] = False
    for column, values in numbers.items():
        if column not in spread:
            columns[column] = values[leads]
            continue
        wide = np.full((len(titles), len(leads)), np.nan)
        wide[quantity, row] = values
        is_plain = len(spread) == 1 and set(titles).isdisjoint([*numbers, *word_columns(series)])
        names = titles if is_plain else [f"{column}_{title}" for title in titles]
        columns |= zip(names, wide, strict=True)
        absent |= zip(names, has_no_row, strict=True)

    groups, group_names = None, tuple[str, ...]()
    if keys:
        named = pl.DataFrame(keys)[leads]
        groups, group_firsts = _numbered(named)
        group_names = tuple(map(" / ".join, named[group_firsts].rows()))
    layout = series.notes.layout and replace(series.notes.layout, series_columns=tuple(keys))
    labels = {n: one for n, one in series.labels.items() if n != name}
    return Series(
        columns,
        series.lines[leads],
        None if series.time is None else series.time[leads],
        None if series.utc_offsets is None else series.utc_offsets[leads],
        None if series.steps is None else series.steps[leads],
        groups,
        group_names,
        {n: one.gather(leads) for n, one in labels.items() if _is_shared(one, leads[row])},
        replace(series.notes, layout=layout),
        series.unread_words,
        absent,
    )


def _quantities(series: Series, asked: str) -> tuple[str, pl.Series]:
    names = [*word_columns(series), *series.columns]
    name = asked if asked in names else next((n for n in names if folded(n) == folded(asked)), None)
    if name is None:
        choice = ", ".join(names[:12])
        raise InputError(f"--pivot names {asked!r}, which is not one of: {choice}.", _UNDO)
    if name not in series.columns:
        return name, words_of(series, name).fill_null("(blank)")
    if len(series.columns) == 1:
        raise InputError(f"--pivot names {name!r}, which holds the readings themselves.", _UNDO)
    return name, pl.Series(series.columns[name]).cast(pl.String).str.strip_suffix(".0")


def _numbered(keys: pl.DataFrame) -> tuple[Ints, Ints]:
    """Each row's number among the different rows, and where each of those first appears."""
    first = pl.col("number").first().over(keys.columns)
    leads = keys.with_row_index("number").select(first).to_series().to_numpy()
    is_first = leads == np.arange(len(leads))
    return (is_first.cumsum() - 1)[leads], np.flatnonzero(is_first)


def _is_shared(cells: pl.Series, leads: Ints) -> bool:
    """Whether every row holds what its lead does."""
    return bool(cells.eq_missing(cells.gather(leads)).all())
