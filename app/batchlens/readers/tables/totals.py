"""Rows that sum up a table and are no part of it."""

import re

import numpy as np
import polars as pl

from batchlens.core.arrays import Bools
from batchlens.readers.tables.numbers import looks_like_number

_WORD = (
    r"(?i)^\W*(?:(?:grand |sub-?)?totals?|totale|totaal|sum|summe|suma|gesamt|average|avg|mean"
    r"|mittelwert|promedio|moyenne|jumlah|rata-rata|итого|всего|среднее|合计|合計)"
)
# The start of a row's text.
TOTALS = _WORD + r":?(?:  |$)"
_COUNT = r"\d[\d,.]*(?: \w+)?"
_TITLE = rf"{_WORD}(?::|(?: \w+)?: {_COUNT})?"
_MOST_AT_FOOT = 5


def totals_at_foot(cells: pl.DataFrame, text_column: str) -> Bools:
    """Which of the last rows of a table of text are its totals."""
    found = np.zeros(len(cells), bool)
    for index in reversed(range(len(cells))[-_MOST_AT_FOOT:]):
        row = {
            name: ("" if cell is None else str(cell)).strip(" `")
            for name, cell in cells.row(index, named=True).items()
        }
        if any(row.values()) and not _sums_up(row, cells[:index], text_column):
            break
        found[index] = any(row.values())
    return found


def _sums_up(row: dict[str, str], above: pl.DataFrame, text_column: str) -> bool:
    title = next((name for name, cell in row.items() if re.fullmatch(_TITLE, cell)), None)
    if title is None:
        return False
    if title != text_column:
        text = row[text_column]
        is_count = not text or looks_like_number(text) or bool(re.fullmatch(_COUNT, text))
        return is_count and row[title] not in above[title].cast(pl.String)
    # "Average" with its three stars is a review: a total has holes, or outgrows its column.
    return row[title][-1].isdigit() or any(
        _outgrows(cell, above[name]) if cell else above[name].null_count() <= len(above) / 4
        for name, cell in row.items()
        if name != title
    )


def _outgrows(cell: str, column: pl.Series) -> bool:
    numbers = pl.concat([column.cast(pl.String), pl.Series([cell])]).cast(float, strict=False)
    above, last = numbers[:-1].drop_nulls().to_numpy(), numbers[-1]
    # A running number or a time also tops its column, but only just.
    return bool(len(above) and last is not None and last > 1.5 * above.max())
