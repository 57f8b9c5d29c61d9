"""A column of clock times without dates, as seconds since the first midnight."""

import re
from collections.abc import Mapping

import numpy as np
import polars as pl

from batchlens.core.arrays import Floats
from batchlens.readers.layout import names

_DAY = 86400
_CLOCK = re.compile(r"\d+:[0-5]\d(:[0-5]\d(\.\d+)?)?")


def is_clock_column(cells: pl.Series) -> bool:
    return all(_CLOCK.fullmatch(cell or "") for cell in cells.head(5).cast(pl.String))


def find_clock(
    labels: Mapping[str, pl.Series], first_name: str, chosen: tuple[str, ...]
) -> tuple[str, Floats] | None:
    """The column and its seconds. Durations and times of day that come round again are none."""
    for name, cells in labels.items():
        may_be = name in chosen if chosen else name == first_name or names.names_step(name)
        if may_be and is_clock_column(cells):
            seconds = _seconds(cells)
            steps = np.diff(seconds)
            if (steps >= 0).all() or (steps <= 0).all():
                return name, seconds
    return None


def _seconds(cells: pl.Series) -> Floats:
    parts = cells.cast(pl.String).str.split_exact(":", 2).struct.unnest().fill_null("0")
    seconds: Floats = parts.cast(pl.Float64, strict=False).to_numpy() @ [3600, 60, 1]
    seconds[cells.is_null().to_numpy()] = np.nan
    if seconds.max() <= _DAY:
        seconds[1:] += _DAY * np.cumsum(np.diff(seconds) < -_DAY / 2)
    return seconds
