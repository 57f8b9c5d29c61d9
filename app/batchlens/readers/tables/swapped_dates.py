"""Dates that a spreadsheet with the other date order converted where it could.

12/01/2026 and 13/01/2026 come out of it as 2026-12-01 and 13/01/2026.
"""

from dataclasses import replace

import numpy as np

from batchlens.core.arrays import Ints
from batchlens.core.table_layout import TimeLayout

_CONVERTED, _MEANT = "%Y-%m-%d", "%Y-%d-%m"


def half_converted(layout: TimeLayout, times: Ints) -> tuple[TimeLayout, Ints] | None:
    """The layout and the times with day and month changed back, if that puts them in order."""
    if {_CONVERTED in spelling.pattern for spelling in layout.formats} != {True, False}:
        return None
    moments = times.view("datetime64[us]")
    years, months, days = (moments.astype(f"datetime64[{unit}]") for unit in "YMD")
    month, day = (months - years).astype(np.int64), (days - months).astype(np.int64)
    rows = np.flatnonzero((day < 12) & ~np.isnat(moments))
    mended = moments.copy()
    dates = (years[rows].astype(months.dtype) + day[rows]).astype(days.dtype) + month[rows]
    mended[rows] = dates + (moments[rows] - days[rows])
    if 4 * _turns(mended.view(np.int64)) >= _turns(times):
        return None
    formats = (replace(f, pattern=f.pattern.replace(_CONVERTED, _MEANT)) for f in layout.formats)
    return replace(layout, formats=tuple(formats)), mended.view(np.int64)


def _turns(times: Ints) -> int:
    """The steps that go against the way in which the file runs."""
    rises, falls = times[1:] > times[:-1], times[1:] < times[:-1]
    return int(min(np.count_nonzero(rises), np.count_nonzero(falls)))
