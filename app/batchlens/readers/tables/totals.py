"""Rows that sum up a table and are no part of it."""

import re

import numpy as np
import polars as pl

from batchlens.core.arrays import Bools
from batchlens.readers.tables.numbers import looks_like_number
from batchlens.readers.tables.table import row_texts

_WORD = (
    r"(?i)^\W*(?:(?:grand |sub-?)?totals?|totale|totaal|sum|summe|suma|gesamt|average|avg|mean"
    r"|mittelwert|promedio|moyenne|jumlah|rata-rata|итого|всего|среднее|合计|合計)"
)
# The start of a row's text.
TOTALS = _WORD + r":?(?:  |$)"
_COUNT = r"\d[\d,.]*(?: \w+)?"
_MOST_AT_FOOT = 5


def totals_at_foot(cells: pl.DataFrame, text_column: str) -> Bools:
    """Which of the last rows of a table of text are its totals."""
    found = np.zeros(len(cells), bool)
    for index in reversed(range(len(cells))[-_MOST_AT_FOOT:]):
        text = row_texts(cells[index]).item()
        if text and not _sums_up(text, cells[index], cells[:index], text_column):
            break
        found[index] = bool(text)
    return found


def _sums_up(text: str, row: pl.DataFrame, above: pl.DataFrame, text_column: str) -> bool:
    first, *others = text.split("  ")
    if not all(looks_like_number(cell) or re.fullmatch(_COUNT, cell) for cell in others):
        return False
    if re.fullmatch(rf"{_WORD}(?: \w+)?: {_COUNT}", first):
        return len(others) + 1 < row.width or row.width == 1
    if not re.fullmatch(rf"{_WORD}:?", first):
        return False
    if str(row[text_column].item()).strip() != first:
        return not any(first in column.cast(pl.String) for column in above)
    # "Average" with its three stars is a review: a total has holes, or outgrows its column.
    numbers = (part.cast(pl.Float64, strict=False) for part in (row, above))
    return len(others) + 1 < row.width or any(
        (own > column.max()).any() for own, column in zip(*numbers, strict=True) if column.count()
    )
