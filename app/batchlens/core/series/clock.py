"""Calendar time as whole microseconds, and the hour that daylight saving adds or removes."""

import numpy as np
import polars as pl

from batchlens.core.arrays import Bools, Ints
from batchlens.core.wording import counted

SECOND = 1_000_000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR
WEEK = 7 * DAY

_UNITS = (
    ("year", 365.25 * DAY, 0.01),
    ("month", 30.44 * DAY, 0.085),
    ("day", DAY, 0.0),
    ("hour", HOUR, 0.0),
    ("minute", MINUTE, 0.0),
    ("second", SECOND, 0.0),
    ("millisecond", 1000, 0.0),
)

# One zone for each common rule of when, by the wall clock, the hour changes.
_ZONES = (
    "Europe/London",
    "Europe/Berlin",
    "Europe/Helsinki",
    "Europe/Moscow",
    "America/New_York",
    "America/Mexico_City",
    "America/Santiago",
    "America/Sao_Paulo",
    "Australia/Sydney",
    "Pacific/Auckland",
)


def duration_text(microseconds: float) -> str:
    """Such as "1 month", "19 hours" or "2.5 seconds"."""
    for name, size, slack in _UNITS:
        amount = microseconds / size
        if slack and round(amount) and abs(amount - round(amount)) <= slack:
            return counted(round(amount), name)
        if not slack and amount >= 1:
            number = f"{amount:,.1f}".removesuffix(".0")
            return f"{number} {name}{'' if number == '1' else 's'}"
    return counted(round(microseconds), "microsecond")


def clock_text(seconds: float) -> str:
    """Such as "17:24:05". After midnight the hours go on: "24:10:00"."""
    minutes, rest = divmod(round(seconds * SECOND), MINUTE)
    return f"{minutes // 60:02}:{minutes % 60:02}:{rest / SECOND:09.6f}".rstrip("0").rstrip(".")


def seconds_of(clock: str) -> float:
    return sum(float(n) * size for n, size in zip(clock.split(":"), (3600, 60, 1), strict=False))


def is_clock_change(before: Ints, after: Ints, step: float) -> Bools:
    """Which pairs of wall-clock times are one step apart where daylight saving begins or ends."""
    explained = np.zeros(len(before), np.bool_)
    off_by_an_hour = np.abs(np.abs(after - before - step) - HOUR) < min(step, HOUR) / 2
    # Clocks change in the small hours.
    asked = np.flatnonzero(off_by_an_hour & ((after + HOUR) % DAY <= 6 * HOUR))
    if step <= 2 * HOUR and len(asked):
        pairs = pl.DataFrame({"before": before[asked], "after": after[asked]})
        elapsed = pairs.select(
            (_instant("after", zone, "latest") - _instant("before", zone, "earliest")).alias(zone)
            for zone in _ZONES
        )
        explained[asked] = (np.abs(elapsed.to_numpy() - step) < min(step, HOUR) / 2).any(axis=1)
    return explained


def _instant(column: str, zone: str, ambiguous: str) -> pl.Expr:
    wall = pl.col(column).cast(pl.Datetime("us"))
    zoned = wall.dt.replace_time_zone(zone, ambiguous=pl.lit(ambiguous), non_existent="null")
    return zoned.dt.epoch("us")
