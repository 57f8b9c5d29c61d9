"""Calendar time as whole microseconds."""

from batchlens.core.wording import counted

SECOND = 1_000_000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR
WEEK = 7 * DAY
MONTH = 365.25 * DAY / 12

_UNITS = (
    ("year", 365.25 * DAY, 0.01),
    ("month", MONTH, 0.085),
    ("day", DAY, 0.0),
    ("hour", HOUR, 0.0),
    ("minute", MINUTE, 0.0),
    ("second", SECOND, 0.0),
    ("millisecond", 1000, 0.0),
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
