"""What part of a time each column could be, from its values: a date, a year, a month, an hour."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple, get_args

import numpy as np
import polars as pl

from batchlens.core.arrays import Floats
from batchlens.core.table_layout import DateOrder, Rewrite, TimeLayout
from batchlens.readers.layout import names
from batchlens.readers.layout.date_labels import are_labels
from batchlens.readers.tables.centuries import FULL_YEAR
from batchlens.readers.tables.numbers import are_missing, numbers_in
from batchlens.readers.tables.time_formats import is_clock, month_number
from batchlens.readers.tables.times import NO_TIME, TimeReader

DAY = 86400
YEAR = 365.25 * DAY


class Unit(NamedTuple):
    # Every month counts as 31 days, which is enough to judge order and pace.
    seconds: int
    low: int
    high: int
    # How many values it has to cover to have come round.
    cycle: int
    # The word of `names` for it.
    name: str
    # How to respell the columns so far, joined with spaces, as a usual date.
    rewrites: tuple[Rewrite, ...] = ()


_ORDINAL = ((r"^(\d+) (\d+)", "${1}-00${2}"), (r"^(\d+)-0*(\d{3})\b", "${1}-${2}"))
# A spreadsheet that marks thousands marks them in 2,026 too.
_MARKED_YEAR = (r"^([12])\W(\d{3})", "${1}${2}")
_PADDED = (r" (\d+)$", " 00000${1}")
UNITS = {
    "year": Unit(372 * DAY, 1000, 2500, 0, "year"),
    "short year": Unit(372 * DAY, 0, 99, 0, "year", FULL_YEAR),
    "quarter": Unit(93 * DAY, 1, 4, 4, "quarter", ((r" \D?0?(\d)\D*$", "Q${1}"),)),
    "month": Unit(31 * DAY, 1, 12, 12, "month"),
    "week": Unit(7 * DAY, 0, 54, 52, "week", ((r" \D?(\d+)\D?$", "-W${1}"),)),
    "day of year": Unit(DAY, 1, 366, 360, "day", _ORDINAL),
    "day": Unit(DAY, 1, 31, 28, "day"),
    "half hour": Unit(1800, 1, 48, 48, "period"),
    "quarter hour": Unit(900, 1, 96, 96, "period"),
    "hour": Unit(3600, 0, 24, 24, "hour"),
    "minute": Unit(60, 0, 59, 60, "minute"),
    "second": Unit(1, 0, 59, 60, "second"),
    "hhmm": Unit(60, 0, 2400, 60, "clock", (_PADDED, (r" 0*(\d\d)(\d\d)$", " ${1}:${2}"))),
    "hhmmss": Unit(
        1, 0, 240000, 60, "clock", (_PADDED, (r" 0*(\d\d)(\d\d)(\d\d)$", " ${1}:${2}:${3}"))
    ),
}
# Numbers that spell a date: their shape, how to respell them, and what they count up to.
_DIGIT_DATES: tuple[tuple[str, tuple[Rewrite, ...], str], ...] = (
    (r"(1[7-9]|2[01])\d\d(\d\d){2,5}|\d{3,4}(19|20)\d\d", (), "M"),
    (r"(1[7-9]|2[01])\d{4}|[01]\d\.(1[89]|20)\d\d|(1[89]|20)\d\d\.[01]\d", (), "Y"),
    (r"(19|20)\d\d-?[0-3]\d\d", ((r"^\s*(\d{4})-?", "${1}-"),), "Y"),
    (r"\d{5,6}", ((r"^\s*(\d{5})\b", "0${1}"), (r"^\s*(..)(..)(..)\b", "${1}/${2}/${3}")), "M"),
)
# Microseconds in a second, a millisecond, a microsecond and a nanosecond.
_UNIX_UNITS = (1e6, 1e3, 1.0, 1e-3)
_SPREADSHEET_1970 = 25569


@dataclass(frozen=True, eq=False)
class Part:
    column: str
    # A key of UNITS, or "clock" for 09:30, "date" for whole days and "time" for any other time.
    unit: str
    # What it adds to each row of the sample; NaN where it cannot be read.
    seconds: Floats
    is_named: bool
    # Letters or marks tell what it is: "March", "Q1", "09:30".
    is_spelled: bool = False
    comes_round: bool = False
    # For a date or a time: how to read it, and what speaks for that.
    layout: TimeLayout | None = None
    clues: Mapping[str, float] = field(default_factory=dict)
    # What makes a plain year of it.
    rewrites: tuple[Rewrite, ...] = ()


def is_ordered(values: Floats) -> bool:
    """Rising or falling nearly all the way; each new series may start again."""
    steps = np.diff(values[~np.isnan(values)])
    up, down = np.count_nonzero(steps > 0), np.count_nonzero(steps < 0)
    return bool(up + down and min(up, down) <= 0.25 * max(up, down))


def evenness(values: Floats) -> float:
    """The share of the steps that are the usual one."""
    steps = np.diff(values[~np.isnan(values)])
    steps = steps[steps != 0]
    return float(np.isclose(steps, np.median(steps), rtol=0.05).mean()) if len(steps) > 1 else 0


def distinct(values: Floats) -> Floats:
    return np.unique(values[~np.isnan(values)])


def seconds_by(layout: TimeLayout, sample: pl.DataFrame, share: float) -> Floats | None:
    """The sample's times in the date order that reads most, if that is more than the share."""
    filled = int((~are_missing(sample[layout.columns[0]])).sum())
    readings = []
    for order in (None, *get_args(DateOrder)):
        times, _ = TimeReader(layout, order).read(sample)
        if len(read := times[times != NO_TIME]) > share * filled:
            readings.append((len(read), -np.ptp(read), np.where(times == NO_TIME, np.nan, times)))
        if order is None and len(read) > 0.9 * filled:
            break
    return max(readings, key=lambda each: each[:2])[2] / 1e6 if readings else None


def parts_of(cells: pl.Series, is_dated: bool, is_chosen: bool) -> Iterator[Part]:
    """`is_dated` says that the cells look like written dates."""
    some = [cell for cell in cells.head(40).to_list() if cell] or cells.drop_nulls()[:40].to_list()
    values = numbers_in(cells)
    if some and all(re.match(_MARKED_YEAR[0] + "$", cell) for cell in some):
        for part in _counts(cells, some, numbers_in(cells.str.replace(*_MARKED_YEAR)), "year"):
            yield replace(part, is_spelled=False, rewrites=(_MARKED_YEAR,))
    if 2 * sum(map(is_clock, some)) > len(some):
        fields = cells.str.extract_groups(r"(\d+)\D(\d\d)\D?(\d\d)?").struct.unnest()
        hours, minutes, seconds = fields.cast(pl.Float64, strict=False).to_numpy().T
        added = hours * 3600 + minutes * 60 + np.nan_to_num(seconds)
        yield Part(cells.name, "clock", added, names.names_time_part(cells.name, "clock"), True)
    if is_dated or 2 * np.isnan(values).sum() < len(values) + cells.null_count():
        yield from _dates(cells, some, values, is_dated, is_chosen)
        yield from _counts(cells, some, values, spelled_as=None)
    elif some and all(map(month_number, some)):
        months = [month_number(cell or "") for cell in cells.to_list()]
        yield from _counts(cells, some, np.array(months, float), "month")
    elif some and (marked := re.fullmatch(r"([MQW])\d\d?|\d+([年년月월日일])", some[0])):
        unit = {"M": "month", "Q": "quarter", "W": "week"}.get(marked[1])
        values = numbers_in(cells.str.strip_chars(marked[1] or marked[2]))
        yield from _counts(cells, some, values, unit)


def _counts(
    cells: pl.Series, some: list[str], values: Floats, spelled_as: str | None
) -> Iterator[Part]:
    whole = values[values == np.rint(values)]
    if not len(whole) or len(whole) < 0.9 * np.count_nonzero(~np.isnan(values)):
        return
    named = {unit.name for unit in UNITS.values() if names.names_time_part(cells.name, unit.name)}
    for key, unit in UNITS.items():
        is_named = unit.name in named
        if not is_named and named - {"clock", "period"}:
            continue
        counts, fitting = values, whole[(unit.low <= whole) & (whole <= unit.high)]
        if unit.name == "clock":
            digits = np.percentile([len(cell.split(".")[0]) for cell in some], 90, method="lower")
            digits = max(digits, len(str(int(np.percentile(whole, 90, method="lower")))))
            if digits not in (len(key) - 1, len(key)) or (fitting % 100 >= 60).any():
                continue
            counts = (values // 10000 * 60 + values // 100 % 100) * 60 + values % 100
            # Whole hours have to cover the day; else it is enough that the minutes cover an hour.
            in_minutes = fitting if key == "hhmm" else fitting // 100
            fitting = in_minutes % 100 if (in_minutes % 100).any() else in_minutes / 40
        if spelled_as in (None, key) and len(fitting) >= (0.9 if is_named else 0.97) * len(whole):
            seen = np.unique(fitting)
            comes_round = len(seen) > 1 and np.ptp(seen) + np.median(np.diff(seen)) >= unit.cycle
            is_named = is_named and (unit.name != "period" or comes_round)
            seconds = counts * unit.seconds
            yield Part(cells.name, key, seconds, is_named, bool(spelled_as), bool(comes_round))


def _dates(
    cells: pl.Series, some: list[str], values: Floats, is_dated: bool, is_chosen: bool
) -> Iterator[Part]:
    name, sample = cells.name, cells.to_frame()
    is_named = is_chosen or names.names_time(name) or names.names_date(name)

    def part(layout: TimeLayout, seconds: Floats, **clues: float) -> Part:
        is_whole_days = not layout.unix_unit and not (distinct(seconds) % DAY).any()
        unit = "date" if is_whole_days else "time"
        return Part(name, unit, seconds, is_named, "spelled_as_date" in clues, False, layout, clues)

    whole = ((r"\.0$", ""),) if some and some[0].endswith(".0") else ()
    for shape, rewrites, cycle in _DIGIT_DATES:
        if sum(bool(re.fullmatch(rf"({shape})(\.0)?", cell)) for cell in some) > 0.8 * len(some):
            is_dated = False
            layout = TimeLayout((name,), rewrites=whole + rewrites)
            # 2026.03 and 2026.04 could be readings, and so could a 120315 that never changes.
            is_sure = some[0].isdecimal() and not rewrites
            seconds = seconds_by(layout, sample, 0.85)
            if seconds is not None and (is_sure or len(distinct(seconds)) > 2):
                is_long = is_sure and len(some[0]) > 7
                yield part(
                    layout,
                    seconds,
                    follows_calendar=_carries(seconds, values, cycle),
                    sized_as_time=is_long,
                    few_digits=bool(rewrites) or not is_sure,
                    named=is_named and (not rewrites or is_chosen or names.names_date(name)),
                )
                return
    if is_dated:
        seconds = seconds_by(layout := TimeLayout((name,)), sample, 0.5)
        written = cells.drop_nulls().to_list()
        if seconds is not None and not are_labels(written, seconds[~np.isnan(seconds)] * 1e6):
            yield part(layout, seconds, spelled_as_date=1, named=0.15 * is_named)
    elif found := _since_an_epoch(name, values, is_named, is_chosen):
        seconds = (values - found.unix_zero) * (found.unix_unit or 0) / 1e6
        yield part(found, seconds, sized_as_time=1, named=is_named)


def _carries(seconds: Floats, values: Floats, cycle: str) -> bool:
    """Whether the numbers jump where a month or a year ends, as only dates do."""
    moments = distinct(seconds)
    if len(moments) < 5 or np.mean(np.isnan(seconds) & ~np.isnan(values)) > 0.02:
        return False
    steps = np.diff(moments)
    cycles = moments.astype("datetime64[s]").astype(f"datetime64[{cycle}]")
    return bool((steps[cycles[1:] != cycles[:-1]] <= 4 * np.median(steps)).any())


def _since_an_epoch(
    name: str, values: Floats, is_named: bool, is_chosen: bool
) -> TimeLayout | None:
    if not len(known := values[~np.isnan(values)]):
        return None
    low, high = np.percentile(known, [10, 90], method="nearest")
    earliest, latest = (1975, 2100) if is_named else (2001, 2040)
    for unit in _UNIX_UNITS:
        if earliest < 1970 + low * unit / 1e6 / YEAR <= 1970 + high * unit / 1e6 / YEAR < latest:
            is_paced = is_ordered(known) or evenness(distinct(known)) > 0.5 or low == high
            return TimeLayout((name,), unix_unit=unit) if is_paced or is_chosen else None
    if not 15_000 < known.min() <= known.max() < 60_000:
        return None
    # 46094 is 13 March 2026, in a column named as dates or one that steps by 1/24 of a day.
    step = abs(float(np.median(np.diff(known)))) if len(known) > 1 else 0
    minutes, thousandths = step * 1440, step * 1000
    by_the_clock = abs(minutes - round(minutes)) < 0.02 < abs(thousandths - round(thousandths))
    if names.names_date(name) or (by_the_clock and step < 1 and evenness(known) > 0.5):
        return TimeLayout((name,), unix_unit=DAY * 1e6, unix_zero=_SPREADSHEET_1970)
    return None
