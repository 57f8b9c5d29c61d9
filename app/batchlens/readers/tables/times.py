"""Reading a time column, and settling day against month from the whole of it."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import get_args

import numpy as np
import polars as pl

from batchlens.core.arrays import Bools, Floats, Ints
from batchlens.core.errors import InputError, Remedy
from batchlens.core.recipe.settings.read_options import ReadOptions
from batchlens.core.table_layout import DateOrder, TimeFormat, TimeLayout
from batchlens.readers.layout.scoring import question
from batchlens.readers.tables.centuries import FIRST_YEAR_TOO_LATE, FULL_YEAR, in_one_run
from batchlens.readers.tables.numbers import numbers_in
from batchlens.readers.tables.swapped_dates import half_converted
from batchlens.readers.tables.time_formats import format_of, precision
from batchlens.readers.tables.weeks import NUMBERINGS, week_starts

NO_TIME = np.iinfo(np.int64).min
_MOST_FORMATS = 100
_EARLIEST, _LATEST = np.array(["1000", "9999"], "datetime64[us]").astype(np.int64)
_MINUTE = 60_000_000
_WEEK = 7 * 1440 * _MINUTE


@dataclass
class TimeReader:
    """Reads in one date order, and learns a format from each new spelling that it meets."""

    layout: TimeLayout
    order: DateOrder | None = None
    _tried: set[TimeFormat | None] = field(default_factory=lambda: {None})

    def read(self, cells: pl.DataFrame) -> tuple[Ints, Ints | None]:
        """Microseconds since 1970 or NO_TIME, in UTC where there are offsets; and the offsets."""
        first = cells[self.layout.columns[0]]
        offsets = None
        if self.layout.unix_unit:
            micros = (numbers_in(first) - self.layout.unix_zero) * self.layout.unix_unit
            times = _whole(micros.round(-6) if self.layout.unix_zero else micros)
        elif self.layout.weeks:
            starts = week_starts(time_texts(cells, self.layout), self.layout.weeks)
            times = starts.astype("datetime64[us]").view(np.int64)
        elif first.dtype.is_temporal() and len(self.layout.columns) == 1:
            times, offsets = _stored_times(first)
            self.layout = replace(self.layout, zone=getattr(first.dtype, "time_zone", None))
        else:
            times, offsets = self._read_texts(time_texts(cells, self.layout))
        for name, seconds in self.layout.added:
            added = _whole(numbers_in(cells[name]) * seconds * 1e6)
            times = np.where((times == NO_TIME) | (added == NO_TIME), NO_TIME, times + added)
        outside = (times < _EARLIEST) | (times > _LATEST)
        return np.where(outside, NO_TIME, times) if outside.any() else times, offsets

    def decisions(self) -> dict[str, str]:
        found = {"date_order": self.order, "weeks": self.layout.weeks}
        return {name: value for name, value in found.items() if value}

    def _read_texts(self, texts: pl.Series) -> tuple[Ints, Ints | None]:
        times = np.full(len(texts), NO_TIME)
        offsets = None
        left = np.arange(len(texts))
        index = 0
        while len(left) and (index < len(self.layout.formats) or self._learn(texts)):
            spelling = self.layout.formats[index]
            read = _strptime(texts, spelling)
            fits = read >= _EARLIEST
            if index == 0 and spelling.utc_offset is None and fits.all():
                return read, None
            done = left[fits]
            times[done] = read[fits] - (spelling.utc_offset or 0) * _MINUTE
            if spelling.utc_offset is not None:
                offsets = np.zeros(len(times), np.int16) if offsets is None else offsets
                offsets[done] = spelling.utc_offset
            left, texts = left[~fits], texts.filter(~fits)
            index += 1
        return times, offsets

    def _learn(self, texts: pl.Series) -> bool:
        known = self.layout.formats
        if len(known) >= _MOST_FORMATS:
            return False
        texts = texts.drop_nulls()
        spread = texts.gather_every(len(texts) // 200 + 1).to_list()
        # The middle row first: the rows at either end are the likeliest to be something else.
        for text in dict.fromkeys(spread[len(spread) // 2 :] + spread):
            spelling = format_of(text, self.order)
            if spelling is None or spelling in self._tried:
                continue
            self._tried.add(spelling)
            # "March 2026" below a month of days is a subtotal, not one more spelling.
            if not known or precision(spelling) == precision(known[0]):
                self.layout = replace(self.layout, formats=(*known, spelling))
                return True
        return False


def time_texts(cells: pl.DataFrame, layout: TimeLayout) -> pl.Series:
    text = pl.col(layout.columns).cast(pl.String)
    if len(layout.columns) > 1:
        # A table with one empty cell often holds its years as 2026.0.
        text = pl.concat_str(text.str.strip_chars().str.strip_suffix(".0"), separator=" ")
    for pattern, replacement in layout.rewrites:
        text = text.str.replace(pattern, replacement)
    return cells[list(layout.columns)].select(text).to_series()


def _strptime(texts: pl.Series, spelling: TimeFormat) -> Ints:
    text = pl.first()
    for pattern, replacement in spelling.rewrites:
        text = text.str.replace_all(pattern, replacement)
    time = text.str.to_datetime(spelling.pattern, time_unit="us", strict=False, cache=False)
    if "%y" in spelling.pattern:
        too_late = time.dt.year() >= FIRST_YEAR_TOO_LATE
        time = pl.when(too_late).then(time.dt.offset_by("-100y")).otherwise(time)
    query = texts.to_frame().lazy().select(time.to_physical().fill_null(NO_TIME))
    try:
        return query.collect(engine="streaming").to_series().to_numpy()
    except pl.exceptions.PolarsError:
        return np.full(len(texts), NO_TIME)


def _stored_times(column: pl.Series) -> tuple[Ints, Ints | None]:
    offsets = None
    if getattr(column.dtype, "time_zone", None):
        offset = column.dt.base_utc_offset() + column.dt.dst_offset()
        offsets = offset.dt.total_minutes().fill_null(0).to_numpy()
    return column.dt.epoch("us").fill_null(NO_TIME).to_numpy(), offsets


def _whole(values: Floats) -> Ints:
    return np.where(np.abs(values) < _LATEST, np.rint(values), NO_TIME).astype(np.int64)


@dataclass
class _Candidate:
    reader: TimeReader
    parts: list[tuple[Ints, Ints | None]] = field(default_factory=list)
    # Rows that another order reads and this one cannot.
    misses: int = 0

    @cached_property
    def times(self) -> Ints:
        times, layout = np.concatenate([times for times, _ in self.parts]), self.reader.layout
        spellings = {"%y" in spelling.pattern for spelling in layout.formats}
        if spellings == {True} or FULL_YEAR[0] in layout.rewrites:
            times[times != NO_TIME] = in_one_run(times[times != NO_TIME])
        return times


class TimeColumn:
    """Reads every chunk in each way that is still possible, and chooses one at the end."""

    def __init__(self, layout: TimeLayout, options: ReadOptions, first_rows: pl.DataFrame):
        readers = [TimeReader(layout, options.date_order)]
        spread = first_rows.gather_every(len(first_rows) // 2000 + 1)
        probe = TimeReader(layout)
        unread = spread.filter(probe.read(spread)[0] == NO_TIME)
        if any("-W" in new for spelling in probe.layout.formats for _, new in spelling.rewrites):
            numberings = [options.weeks] if options.weeks else list(NUMBERINGS)
            readers = [TimeReader(replace(probe.layout, weeks=weeks)) for weeks in numberings]
        elif options.date_order is None and not layout.unix_unit:
            texts = time_texts(unread, layout).drop_nulls().head(50)
            if ordered := [t for t in texts if format_of(t, "day-first") != format_of(t, None)]:
                self._example = ordered[0]
                orders = (order for order in get_args(DateOrder) if format_of(ordered[0], order))
                readers = [TimeReader(layout, order) for order in orders]
        self._candidates = list(map(_Candidate, readers))

    def read(self, cells: pl.DataFrame) -> Bools:
        """Which rows have a time. Those are kept."""
        results = [candidate.reader.read(cells) for candidate in self._candidates]
        timed = np.logical_or.reduce([times != NO_TIME for times, _ in results])
        for candidate, (times, offsets) in zip(self._candidates, results, strict=True):
            candidate.parts.append((times[timed], None if offsets is None else offsets[timed]))
            candidate.misses += int(np.count_nonzero(candidate.parts[-1][0] == NO_TIME))
        if any(not candidate.misses for candidate in self._candidates):
            self._candidates = [c for c in self._candidates if c.misses < 1000]
        return np.asarray(timed)

    def settled(self, file_name: str) -> tuple[TimeReader, Ints, Ints | None]:
        """The chosen reader, and its times and offsets. NO_TIME remains where it alone failed."""
        chosen = self._candidates[0] if len(self._candidates) == 1 else self._choose(file_name)
        times, offsets = chosen.times, None
        if any(part is not None for _, part in chosen.parts):
            offsets = np.concatenate(
                [np.zeros(len(t), np.int16) if part is None else part for t, part in chosen.parts]
            )
        if offsets is None and (mended := half_converted(chosen.reader.layout, times)):
            chosen.reader.layout, times = mended
        return chosen.reader, times, offsets

    def _choose(self, file_name: str) -> _Candidate:
        ranked = sorted(self._candidates, key=lambda candidate: candidate.misses)
        best = [candidate for candidate in ranked if candidate.misses == ranked[0].misses]
        if best[0].reader.layout.weeks:
            return min(best, key=_skipped_weeks)
        # Without marks between the numbers, 260313 is the usual way to write 13 March 2026.
        finest = min(best, key=_span)
        if finest.reader.order == "year-first" and finest.reader.layout.rewrites:
            return finest
        if ranked[0].misses * 5 > ranked[1].misses:
            raise self._question(file_name, "some dates fit only one order and some only the other")
        if len(best) > 1:
            self._candidates = best
            spacing = [_uneven_steps(candidate.times) for candidate in best]
            fewest, steps = min(spacing)
            if fewest <= 0.4 * steps and steps > 1:
                best = [c for c, (uneven, _) in zip(best, spacing, strict=True) if uneven == fewest]
        # Few write 26/03/13 for 13 March, so that order stays only if it gives the finest steps.
        finest = min(best, key=_span)
        usual = [c for c in best if c.reader.order != "year-first" or c is finest]
        if not all(np.array_equal(usual[0].times, c.times) for c in usual[1:]):
            raise self._question(file_name, "neither the dates nor their spacing tell which")
        return usual[0]

    def _question(self, file_name: str, why: str) -> InputError:
        remedies = []
        for candidate in self._candidates:
            order = candidate.reader.order
            spelling = format_of(self._example, order)
            time = _strptime(pl.Series([self._example]), spelling)[0] if spelling else NO_TIME
            label = str(order).replace("-", " ").capitalize()
            if time >= _EARLIEST:
                day = np.datetime64(int(time), "us").item()
                label += f": {day.day} {day:%B %Y}"
            remedies.append(Remedy(label, {"date_order": order}))
        doubt = f"In {file_name}, a date such as {self._example} could have the day or the month"
        return question(f"{doubt} first, and {why}.", remedies)


def _span(candidate: _Candidate) -> int:
    return int(np.ptp(candidate.times[candidate.times != NO_TIME]))


def _skipped_weeks(candidate: _Candidate) -> int:
    starts = np.unique(candidate.times[candidate.times != NO_TIME])
    return int(np.count_nonzero(np.diff(starts) > 1.5 * _WEEK))


def _uneven_steps(times: Ints) -> tuple[int, int]:
    """How many steps differ from the commonest one, and how many steps there are."""
    moments = np.unique(times[times != NO_TIME]).astype("datetime64[us]")
    months = moments.astype("datetime64[M]")
    if len(np.unique(moments - months)) == 1:
        moments = months
    steps = np.diff(moments)
    return len(steps) - int(np.unique(steps, return_counts=True)[1].max(initial=0)), len(steps)
