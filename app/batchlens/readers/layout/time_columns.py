"""Which columns hold the time, from their content first and their names second."""

import re
from collections.abc import Sequence

import numpy as np
import polars as pl

from batchlens.core.arrays import Floats
from batchlens.core.errors import InputError
from batchlens.core.table_layout import TimeFormat, TimeLayout
from batchlens.readers.layout import names, unnamed
from batchlens.readers.layout.date_labels import are_labels
from batchlens.readers.tables.clock_times import is_clock_column
from batchlens.readers.tables.numbers import are_missing, looks_like_number
from batchlens.readers.tables.table import Table, listed
from batchlens.readers.tables.time_formats import format_of, is_clock, looks_like_date
from batchlens.readers.tables.times import NO_TIME, TimeReader

_CLOCK_PARTS = {"hour": 3600, "minute": 60, "second": 1}
_PARTS = ("year", "month", "day", *_CLOCK_PARTS)
# Microseconds in a second, a millisecond, a microsecond and a nanosecond.
_UNIX_UNITS = (1e6, 1e3, 1.0, 1e-3)
_YEAR = 365.25 * 86400e6
_SPREADSHEET_1970 = 25569
_ORDINAL = r"\d{4}-\d{3}"
# By the periods in a day; the day on which the clocks go back has an hour more.
_SECONDS_OF_PERIOD = {48: 1800, 50: 1800, 96: 900, 100: 900}
_UNPADDED_CLOCK = (
    (r" (\d+)$", " 000${1}"),
    (r" 0*(\d\d)(\d\d)$", " ${1}:${2}:00"),
    (" 24:00:00$", " 23:59:60"),
)


def find_time(table: Table, wanted: Sequence[str]) -> TimeLayout | str | None:
    """Calendar time, or the name of a column of steps such as seconds elapsed, or neither."""
    chosen = table.columns_named(wanted, "--time-column")
    if wanted and not chosen:
        return None
    finder = _Finder(table, chosen)
    found = finder.written() or finder.in_parts() or finder.counted() or finder.steps()
    used = found.all_columns if isinstance(found, TimeLayout) else (found,)
    if chosen and set(used) != set(chosen):
        joined = TimeLayout(chosen)
        if not finder.reads(joined):
            if len(chosen) == 1 and is_clock_column(table.sample[chosen[0]]):
                return None
            example = " ".join(next(iter(finder.cells(name)), "") for name in chosen)
            raise InputError(
                f"--time-column: {listed(chosen)} holds {example!r:.60}, which is neither a date "
                "with its year nor a number. Choose another column, or 'none' for file order."
            )
        return joined
    return found


def _mostly(flags: Sequence[bool]) -> bool:
    return sum(flags) > 0.5 * len(flags)


def _is_ordered(values: Floats) -> bool:
    """Rising or falling nearly all the way; each new series may start again."""
    steps = np.diff(values)
    up, down = np.count_nonzero(steps > 0), np.count_nonzero(steps < 0)
    return bool(min(up, down) <= 0.25 * max(up, down))


def _is_even(values: Floats) -> bool:
    steps = np.diff(values)
    steps = steps[steps != 0]
    usual = np.median(steps) if len(steps) > 1 else np.nan
    return _mostly(np.isclose(steps, usual, rtol=0.05).tolist())


def _is_spreadsheet_date(name: str, values: Floats) -> bool:
    """46094 is 13 March 2026, in a column named as dates or one that steps by 1/24 of a day."""
    if not 15_000 < values.min() <= values.max() < 60_000 or not names.names_time(name):
        return False
    step = abs(float(np.median(np.diff(values)))) if len(values) > 1 else 0
    minutes, thousandths = step * 1440, step * 1000
    by_the_clock = abs(minutes - round(minutes)) < 0.02 < abs(thousandths - round(thousandths))
    return names.names_date(name) or (by_the_clock and step < 1)


class _Finder:
    def __init__(self, table: Table, chosen: tuple[str, ...]) -> None:
        self.table = table
        self.is_chosen = bool(chosen)
        self.names = chosen or table.names
        self._first_cells = table.sample.head(40).to_dict(as_series=False)

    def cells(self, name: str) -> list[str]:
        return [cell for cell in self._first_cells[name] if cell]

    def numbers(self, name: str) -> Floats:
        """Empty unless the column is one of plain numbers."""
        column = self.table.sample[name].drop_nulls().str.replace(",", ".", literal=True)
        values: Floats = column.cast(pl.Float64, strict=False).drop_nulls().to_numpy()
        values = values[np.abs(values) < 1e20]
        return values if len(values) > 0.5 * len(column) else values[:0]

    def reads(self, layout: TimeLayout, share: float = 0.5) -> bool:
        return len(self.times(layout, share)) > 0

    def times(self, layout: TimeLayout, share: float = 0.5) -> Floats:
        """The sample's times, if some date order reads more than that share of them."""
        rows = self.table.sample.filter(~are_missing(self.table.sample[layout.columns[0]]))
        for order in ("day-first", "month-first", "year-first"):
            times, _ = TimeReader(layout, order).read(rows)
            if np.count_nonzero(times != NO_TIME) > share * len(rows):
                return np.asarray(times[times != NO_TIME], float)
        return np.zeros(0)

    def written(self) -> TimeLayout | None:
        """The first column of dates that changes, such as 2026-03-13 or 13 March 2026.

        One whose dates are scattered, such as "last updated", gives way to one that keeps a pace.
        """
        constant = scattered = None
        moments = 0
        # 2026-001 numbers invoices as well as days, so it needs a name, and comes last.
        for name in sorted(self.names, key=lambda name: self._is_written_like(name, _ORDINAL)):
            cells = self.cells(name)[:12]
            if not _mostly([not looks_like_number(c) and looks_like_date(c) for c in cells]):
                continue
            layout = self._with_clock(TimeLayout((name,)))
            is_ordinal = self._is_written_like(name, _ORDINAL)
            times = self.times(layout, 0.9 if is_ordinal else 0.5)
            is_dated = self.is_chosen or names.names_time(name) or names.names_date(name)
            dates = times if len(layout.all_columns) == 1 else self.times(TimeLayout((name,)))
            written = self.table.sample[name].drop_nulls().to_list()
            if (is_ordinal and not is_dated) or are_labels(written, dates):
                continue
            distinct = np.unique(times)
            if len(distinct) < 2:
                constant = constant or (layout if len(times) else None)
            elif scattered is None:
                if _is_ordered(times) or _is_even(distinct):
                    return layout
                scattered, moments = layout, len(distinct)
            elif _is_ordered(times) and _is_even(distinct) and len(distinct) >= 0.9 * moments:
                return layout
        return scattered or constant

    def _named(self, part: str, taken: Sequence[str] = ()) -> str | None:
        return next(
            (n for n in self.names if n not in taken and names.names_time_part(n, part)), None
        )

    def _written_like(self, pattern: str) -> str | None:
        return next((n for n in self.names[:40] if self._is_written_like(n, pattern)), None)

    def _is_written_like(self, name: str, pattern: str) -> bool:
        cells = self.cells(name)
        return bool(cells) and all(re.fullmatch(pattern, cell) for cell in cells)

    def _with_clock(self, date: TimeLayout) -> TimeLayout:
        """The date with the column of clock times, or the columns of hours and so on."""
        if any(re.search(r"\d:\d\d", cell) for cell in self.cells(date.columns[-1])):
            midnights = all("00:00:00" in cell for cell in self.cells(date.columns[-1]))
            if not midnights:
                return date
        after = self.names.index(date.columns[-1]) + 1
        for name in self.names[:40]:
            cells = self.cells(name)
            is_beside = name in self.names[after : after + 1] and name.startswith("column ")
            may_be = is_beside or names.names_clock(name) or names.names_time_part(name, "hour")
            if name in date.columns or not (may_be or self.is_chosen or self._repeats(date)):
                continue
            padded = may_be and all(re.fullmatch(r"[0-2]\d[0-5]\d(\d\d)?", c) for c in cells)
            joined = TimeLayout((*date.columns, name))
            if cells and (padded or _mostly(list(map(is_clock, cells)))) and self.reads(joined):
                return joined
        added: list[tuple[str, int]] = []
        for part, seconds in _CLOCK_PARTS.items():
            found = self._named(part, [*date.columns, *dict(added)])
            values = self.numbers(found) if found else np.zeros(0)
            limit = 24 if part == "hour" else 60
            if not (found and len(values) and values.min() >= 0 and values.max() <= limit):
                break
            added.append((found, seconds))
        if not added and self._repeats(date):
            return self._with_count_of_day(date)
        is_wanted = added and (self.is_chosen or len(date.columns) > 1 or self._repeats(date))
        return TimeLayout(date.columns, date.formats, added=tuple(added) if is_wanted else ())

    def _with_count_of_day(self, date: TimeLayout) -> TimeLayout:
        """930 for 09:30, or the number of the half hour or quarter hour."""
        for name in self.names[:40]:
            is_clock_name = names.names_clock(name) or names.names_time_part(name, "hour")
            if name in date.columns or not (is_clock_name or names.names_period(name)):
                continue
            values = self.numbers(name)
            if not len(values) or values.min() < 0 or (values % 1).any():
                continue
            if not is_clock_name and values.max() in _SECONDS_OF_PERIOD:
                added = ((name, _SECONDS_OF_PERIOD[values.max()]),)
                return TimeLayout(date.columns, date.formats, added=added)
            written = " ".join(self.cells(column)[0] for column in date.columns)
            day = date.formats[0] if date.formats else format_of(written, None)
            if is_clock_name and day and 100 <= values.max() <= 2400 and (values % 100 < 60).all():
                spelling = TimeFormat(f"{day.pattern} %H:%M:%S", _UNPADDED_CLOCK)
                if self.reads(joined := TimeLayout((*date.columns, name), (spelling,)), 0.95):
                    return joined
        return date

    def _repeats(self, date: TimeLayout) -> bool:
        dates = self.table.sample[list(date.columns)].drop_nulls()
        return dates.n_unique() < 0.75 * len(dates)

    def in_parts(self) -> TimeLayout | None:
        """A column of years with one of months, quarters, weeks or days."""
        year = self._named("year")
        if year is None:
            return self._in_parts_by_position()
        month = self._named("month") or self._written_like(r"M\d\d")
        quarter = self._named("quarter") or self._written_like(r"Q0?[1-4]")
        day, week = self._named("day"), self._named("week")
        layouts = []
        if month and day:
            short = TimeFormat("%y %m %d")
            is_short = all(len(cell) <= 2 for cell in self.cells(year))
            layouts.append(TimeLayout((year, month, day), (short,) if is_short else ()))
        if day and not month:
            layouts.append(TimeLayout((year, day), (TimeFormat("%Y %j"),)))
        if week:
            layouts.append(TimeLayout((year, week), (TimeFormat("%G %V %u", (("$", " 1"),)),)))
        if month:
            layouts.append(TimeLayout((year, month)))
        if quarter:
            months = tuple((f" [Qq]?0?{n + 1}$", f"-{3 * n + 1:02}") for n in range(4))
            layouts.append(TimeLayout((year, quarter), (TimeFormat("%Y-%m", months),)))
        found = next((layout for layout in layouts if self.reads(layout, 0.8)), None)
        return self._with_clock(found) if found and day in found.columns else found

    def _in_parts_by_position(self) -> TimeLayout | None:
        parts = self.names if self.is_chosen else unnamed.date_parts(self.table)
        if not 1 < len(parts) <= len(_PARTS):
            return None
        added = tuple(zip(parts[3:], _CLOCK_PARTS.values(), strict=False))
        layout = TimeLayout(parts[:3], added=added)
        return layout if self.reads(layout) else None

    def counted(self) -> TimeLayout | None:
        """A number that is a date: 2026, 20260313 or Unix time. It needs a name or even steps."""
        for name in self.names:
            is_named = self.is_chosen or names.names_time(name)
            is_leading = name in self.names[:-1][: unnamed.leading_count(self.table)]
            if not is_named and (not is_leading or names.names_identifier(name)):
                continue
            values = self.numbers(name)
            # Further right, a short number such as 2026 is more likely a reading.
            is_telling = len(values) and (is_named or name == self.names[0] or values[0] > 1e7)
            if is_telling and (layout := self._as_date(name, values, is_named)):
                return layout
        return None

    def _as_date(self, name: str, values: Floats, is_named: bool) -> TimeLayout | None:
        low, high = np.percentile(values, [10, 90], method="nearest")
        digits = len(str(int(low)))
        is_year = names.names_time_part(name, "year")
        century = (1000, 2500) if is_year else (1700, 2100)
        if digits in (4, 6, 8, 10, 12, 14) and (values == np.rint(values)).all():
            first, last = (value // 10 ** (digits - 4) for value in (low, high))
            spelling = TimeFormat("%Y", ((r"\.0$", ""),))
            layout = TimeLayout((name,), (spelling,) if digits == 4 else ())
            times = self.times(layout, 0.85) if century[0] <= first <= last <= century[1] else None
            if times is not None and self._is_plausible(times, digits, is_named, is_year):
                return self._with_clock(layout) if digits == 8 else layout
        if (
            is_named
            and self._is_written_like(name, r"\d{3,4}(19|20)\d\d")
            and self.reads(TimeLayout((name,)), 0.85)
        ):
            return self._with_clock(TimeLayout((name,)))
        if names.names_date(name) and self._is_written_like(name, r"(19|20)\d\d[0-3]\d\d"):
            spelling = TimeFormat("%Y-%j", ((r"^\s*(\d{4})", "${1}-"),))
            if self.reads(layout := TimeLayout((name,), (spelling,)), 0.9):
                return self._with_clock(layout)
        if is_named and self._spells_months(name, values):
            return TimeLayout((name,))
        for unit in _UNIX_UNITS:
            first, last = (1970 + value * unit / _YEAR for value in (low, high))
            if is_named and 1975 < first <= last < 2100 and (self.is_chosen or _is_ordered(values)):
                return TimeLayout((name,), unix_unit=unit)
            if 2001 < first < last < 2040 and _is_ordered(values) and _is_even(values):
                return TimeLayout((name,), unix_unit=unit)
        if _is_spreadsheet_date(name, values):
            return TimeLayout((name,), unix_unit=86400e6, unix_zero=_SPREADSHEET_1970)
        return None

    def _spells_months(self, name: str, values: Floats) -> bool:
        """03.2026 and 2026.03 are months, not fractions."""
        month, year = r"(0[1-9]|1[0-2])", r"(1[89]|20)\d\d"
        spelled = self._is_written_like(name, rf"{month}\.{year}|{year}\.{month}")
        return spelled and len(np.unique(values)) > 2 and self.reads(TimeLayout((name,)), 0.85)

    def _is_plausible(self, times: Floats, digits: int, is_named: bool, is_year: bool) -> bool:
        if len(np.unique(times)) < (2 if digits == 4 and not self.is_chosen else 1):
            return False
        if digits > 4:
            return is_named or (_is_ordered(times) and _is_even(times))
        # A column "time" of 1900, 1950 and 2000 could as well be milliseconds.
        is_yearly = _is_even(times) and np.abs(np.diff(times)).max() < 1.5 * _YEAR
        return bool(is_yearly or (is_year and (self.is_chosen or _is_ordered(times))))

    def steps(self) -> str | None:
        if not self.is_chosen and (pair := unnamed.unit_and_cycle(self.table)):
            return pair[1]
        if not self.is_chosen:
            for name in self.names[:-1][1 : unnamed.leading_count(self.table)]:
                # A device's clock, in ticks since it was switched on.
                ticks = self.numbers(name)
                if len(ticks) and np.median(ticks) > 1e9 and _is_ordered(ticks) and _is_even(ticks):
                    return name
        for name in self.names:
            if self.is_chosen and len(self.numbers(name)):
                return name
            if len(self.names) > 1 and names.names_step(name):
                values = self.numbers(name)
                # A temperature named "T" can rise for a while too, but seldom evenly.
                leads = name == self.names[0] and name != "T"
                if (
                    len(np.unique(values)) > 2
                    and _is_ordered(values)
                    and (leads or _is_even(values))
                ):
                    return name
        return None
