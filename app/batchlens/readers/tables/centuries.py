"""The century of years that have two digits.

Each is first read as a year from 1945 to 2044. That tears a run of dates which passes 1945 in
two, so its earlier piece is moved back.
"""

import numpy as np
import polars as pl

from batchlens.core.arrays import Ints
from batchlens.core.series.clock import DAY

FIRST_YEAR_TOO_LATE = 2045
# The same for a column of years, at the start of the joined cells of a date.
FULL_YEAR = ((r"^(4[5-9]|[5-9]\d) ", "19${1} "), (r"^(\d) ", "0${1} "), (r"^(\d\d) ", "20${1} "))
_CENTURY = 36_525 * DAY
# A hole among the dates is the tear when it is this many times as long as the step over 1945.
_TEAR_RATIO = 4
# In a file in time order, at most this share of the steps go back to begin another series.
_RESTART_SHARE = 0.1


def in_one_run(times: Ints) -> Ints:
    """`times` are microseconds, in the file's order."""
    if not len(times) or np.ptp(times) < _CENTURY / 2:
        return times
    steps = np.diff(times)
    if (steps >= 0).all() or (steps <= 0).all():
        return times
    back = _by_spacing(times)
    if not back.any():
        is_rising = np.count_nonzero(steps > 0) >= np.count_nonzero(steps < 0)
        back = _by_order(times) if is_rising else _by_order(times[::-1])[::-1]
    dates = pl.Series(times).cast(pl.Datetime("us"))
    moved = _moved_back(dates, back)
    # 1900 had no 29 February, so a run with that day passes 2000 and ends after 2044.
    if (moved.dt.day() != dates.dt.day()).any():
        moved = _moved_back(dates, back - 1)
    return moved.to_physical().to_numpy()


def _moved_back(dates: pl.Series, centuries: Ints) -> pl.Series:
    return dates.dt.offset_by(pl.Series(-100 * centuries).cast(pl.String) + "y")


def _by_spacing(times: Ints) -> Ints:
    """How many centuries too late each date is, where they all fit into one."""
    moments = np.unique(times)
    holes = np.diff(moments)
    is_torn = holes.max() > _TEAR_RATIO * (_CENTURY - np.ptp(moments))
    return np.asarray(is_torn & (times > moments[holes.argmax()]), np.int64)


def _by_order(times: Ints) -> Ints:
    """The same for rising dates of any span: they fall by a century, less one ordinary step."""
    steps = np.diff(times)
    is_tear = steps + _CENTURY <= min(1.5 * steps.max(), _CENTURY / 4)
    restarts = np.flatnonzero((steps < 0) & ~is_tear)
    if len(restarts) > _RESTART_SHARE * np.count_nonzero(steps):
        return np.zeros(len(times), np.int64)
    tears, lasts = np.append(0, is_tear.cumsum()), np.append(restarts, len(steps))
    return np.asarray(tears[lasts].repeat(np.diff(lasts, prepend=-1)) - tears)
