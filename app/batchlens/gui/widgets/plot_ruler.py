"""Round positions along a time axis, and their labels."""

import math
from datetime import datetime

import numpy as np

from batchlens.core.arrays import Floats
from batchlens.core.series.clock import clock_text

_DAY = 86_400
# NumPy's unit, its usual length in seconds, and the multiples of it that read well.
_CALENDAR_STEPS = [
    (unit, seconds, multiple)
    for unit, seconds, multiples in (
        ("ms", 1e-3, (1, 2, 5, 10, 20, 50, 100, 200, 500)),
        ("s", 1, (1, 2, 5, 15, 30)),
        ("m", 60, (1, 2, 5, 15, 30)),
        ("h", 3600, (1, 2, 3, 6, 12)),
        ("D", _DAY, (1, 2, 4, 7, 14)),
        ("M", 30.4 * _DAY, (1, 2, 3, 6)),
        ("Y", 365.25 * _DAY, (1, 2, 5, 10, 20, 50, 100, 200, 500, 1000, 5000)),
    )
    for multiple in multiples
]


def round_step(at_least: float) -> float:
    """The smallest of 1, 2, 5, 10, 20 and so on, or of their tenths, that is large enough."""
    decade = 10.0 ** math.floor(math.log10(at_least))
    return next(decade * factor for factor in (1, 2, 5, 10) if decade * factor >= at_least)


def number_ticks(left: float, right: float, apart: float) -> tuple[Floats, list[str]]:
    step = round_step(apart)
    positions = np.arange(math.ceil(left / step), math.floor(right / step) + 1) * step
    decimals = max(-math.floor(math.log10(step)), 0)
    return positions, [f"{position:,.{decimals}f}" for position in positions.tolist()]


def clock_ticks(left: float, right: float, apart: float) -> tuple[Floats, list[str]]:
    """Positions are seconds since a midnight, in a file that gives no dates."""
    steps = (seconds * multiple for unit, seconds, multiple in _CALENDAR_STEPS if unit not in "MY")
    step = next((step for step in steps if step >= apart), _DAY * round_step(apart / _DAY))
    positions = np.arange(math.ceil(max(left, 0) / step), math.floor(right / step) + 1) * step
    labels = map(clock_text, positions.tolist())
    return positions, [text.removesuffix(":00") if step >= 60 else text for text in labels]


def calendar_ticks(left: float, right: float, apart: float) -> tuple[Floats, list[str]]:
    """Positions are seconds since 1970."""
    fitting = (step for step in _CALENDAR_STEPS if step[1] * step[2] >= apart)
    unit, _, multiple = next(fitting, _CALENDAR_STEPS[-1])
    ends = np.array([left * 1000, right * 1000], np.int64).astype("M8[ms]")
    first, last = ends.astype(f"M8[{unit}]").astype(np.int64).tolist()
    # Years are round as people count them, and not from 1970.
    first -= (first + 1970 * (unit == "Y")) % multiple
    moments = np.arange(first, last + 1, multiple).astype(f"M8[{unit}]").astype("M8[ms]")
    moments = moments[moments >= ends[0]]
    return moments.astype(np.int64) / 1000, [_label(moment, unit) for moment in moments.tolist()]


def _label(moment: datetime | int, unit: str) -> str:
    """Each names the largest unit that begins at it."""
    if not isinstance(moment, datetime):  # outside the years 1 to 9999
        return ""
    if moment.microsecond:
        return f"{moment:%S.%f}"[:-3]
    if moment.second or moment.minute or moment.hour:
        return f"{moment:%H:%M:%S}" if unit in ("ms", "s") else f"{moment:%H:%M}"
    if unit in ("M", "Y"):
        return str(moment.year) if moment.month == 1 else f"{moment:%b}"
    return f"{moment.day} {moment:%b}"
