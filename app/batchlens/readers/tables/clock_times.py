"""A column of clock times without dates, as seconds since the first midnight."""

import re

import numpy as np
import polars as pl

from batchlens.core.arrays import Floats

_DAY = 86400
_CLOCK = re.compile(r"\d+:[0-5]\d(:[0-5]\d(\.\d+)?)?")


def is_clock_column(cells: pl.Series) -> bool:
    return all(_CLOCK.fullmatch(cell or "") for cell in cells.head(5).cast(pl.String))


def clock_seconds(cells: pl.Series) -> Floats | None:
    """None for durations, and for times of day that come round again."""
    parts = cells.cast(pl.String).str.split_exact(":", 2).struct.unnest().fill_null("0")
    seconds: Floats = parts.cast(pl.Float64, strict=False).to_numpy() @ [3600, 60, 1]
    seconds[cells.is_null().to_numpy()] = np.nan
    if seconds.max() <= _DAY:
        seconds[1:] += _DAY * np.cumsum(np.diff(seconds) < -_DAY / 2)
    steps = np.diff(seconds)
    return seconds if (steps >= 0).all() or (steps <= 0).all() else None
