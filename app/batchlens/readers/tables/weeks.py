"""The ways to number the weeks of a year, and the day on which each week starts."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from batchlens.core.table_layout import Weeks

Days = NDArray[np.datetime64]

# The weekday on which a week starts, the day of January that week 1 holds, and whether the new
# year cuts a week in two. The first that fits a file best is taken.
NUMBERINGS: dict[Weeks, tuple[str | None, int, bool]] = {
    "iso": ("Mon", 4, False),
    "epidemiological": ("Sun", 4, False),
    "first-sunday": ("Sun", 7, True),
    "first-monday": ("Mon", 7, True),
    "spreadsheet": ("Sun", 1, True),
    "spreadsheet-monday": ("Mon", 1, True),
    "from-january-1": (None, 1, True),
}


def week_starts(texts: pl.Series, numbering: Weeks) -> Days:
    """From a year and a week, as in "2026-W07"; NaT where the year has no such week."""
    weekday, held, is_cut = NUMBERINGS[numbering]
    fields = texts.str.extract_groups(r"^\D*(\d{4})\D+(\d\d?)\D*$").struct.unnest()
    years, weeks = fields.cast(pl.Int64, strict=False).fill_null(-1).to_numpy().T

    def new_year(later: int) -> Days:
        return np.asarray((years + later - 1970).astype("datetime64[Y]").astype("datetime64[D]"))

    def first_week(later: int) -> Days:
        day = new_year(later) + held - 1
        return np.busday_offset(day, 0, "backward", weekday) if weekday else day

    start = first_week(0) + 7 * (weeks - 1)
    begin, end = (new_year(0), new_year(1)) if is_cut else (first_week(0), first_week(1))
    exists = (years > 0) & (start + 7 > begin) & (start < end)
    return np.where(exists, np.maximum(start, begin), np.datetime64("NaT"))
