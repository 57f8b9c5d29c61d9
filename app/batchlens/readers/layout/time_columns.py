"""Which columns hold the time: every chain of parts that makes one is proposed."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from batchlens.core.arrays import Floats
from batchlens.core.errors import InputError, Remedy
from batchlens.core.table_layout import TimeLayout
from batchlens.readers.layout import names
from batchlens.readers.layout.column_kinds import ColumnKinds
from batchlens.readers.layout.scoring import Candidate, choose
from batchlens.readers.layout.time_parts import (
    DAY,
    UNITS,
    Part,
    distinct,
    evenness,
    is_ordered,
    parts_of,
    seconds_by,
)
from batchlens.readers.tables.clock_times import is_clock_column
from batchlens.readers.tables.numbers import numbers_in
from batchlens.readers.tables.table import listed

Chain = tuple[Part, ...]

_CLOCKS = ("clock", "hhmm", "hhmmss", "hour", "half hour", "quarter hour")
# The units that can follow each.
_FINER = {
    "time": (),
    "date": _CLOCKS,
    "year": ("month", "quarter", "week", "day of year"),
    "short year": ("month",),
    "month": ("day",),
    "day": _CLOCKS,
    "day of year": _CLOCKS,
    "hour": ("minute",),
    "minute": ("second",),
}
_STARTS = ("time", "date", "year", "short year")
# These are added to the date as numbers; other parts are joined to it as text.
_ADDED = ("hour", "half hour", "quarter hour", "minute", "second")
# Of a wide table, this many columns at each end are looked at, and as many with a name or dates.
_AT_EACH_END = 16
# Without a name, a part lies this near to the others.
_NEAR = 3
_MOST_OF_A_UNIT = 3


def find_time(kinds: ColumnKinds, wanted: Sequence[str]) -> TimeLayout | str | None:
    """Calendar time, or the name of a column of steps or of clock times, or neither."""
    table = kinds.table
    chosen = table.columns_named(wanted, "--time-column")
    if wanted and not chosen:
        return None
    finder = _Finder(kinds, chosen)
    doubt = f"In {table.file_name}, the time can be read in more than one way."
    if chain := choose(finder.calendars(), doubt, lambda c: np.diff(_sum(c)).round().tobytes()):
        return _layout(chain)
    if not chosen:
        return choose(finder.steps())
    first = table.sample[chosen[0]]
    if len(chosen) == 1 and (is_clock_column(first) or chosen[0] in kinds.numeric):
        return chosen[0]
    if seconds_by(TimeLayout(chosen), table.sample, 0.5) is not None:
        return TimeLayout(chosen)
    example = " ".join(next(iter(kinds.cells[name]), "") for name in chosen)
    raise InputError(
        f"--time-column: {listed(chosen)} holds {example!r:.60}, which is neither a date "
        "with its year nor a number. Choose another column, or 'none' for file order."
    )


def _sum(chain: Chain) -> Floats:
    return np.asarray(np.sum([part.seconds for part in chain], axis=0))


def _layout(chain: Chain) -> TimeLayout:
    if len(chain) == 1 and chain[0].layout:
        return chain[0].layout
    joined = [part for part in chain if part.unit not in _ADDED]
    rewrites = chain[0].layout.rewrites if chain[0].layout else chain[0].rewrites
    rewrites += tuple(r for part in joined if part.unit in UNITS for r in UNITS[part.unit].rewrites)
    return TimeLayout(
        tuple(part.column for part in joined),
        rewrites=rewrites if len(chain) > 1 else (*rewrites, (r"\.0$", "")),
        added=tuple((p.column, UNITS[p.unit].seconds) for p in chain if p.unit in _ADDED),
    )


class _Finder:
    def __init__(self, kinds: ColumnKinds, chosen: tuple[str, ...]) -> None:
        self._sample, self._chosen, self._dates = kinds.table.sample, chosen, kinds.dates
        every = kinds.table.names
        self._places = {name: place for place, name in enumerate(chosen or every)}
        telling = [*kinds.dates, *filter(names.names_step, every)]
        some = {*every[:_AT_EACH_END], *every[-_AT_EACH_END:], *telling[:_AT_EACH_END]}
        self._names = chosen or sorted(some, key=self._places.__getitem__)
        self._parts: dict[str, list[Part]] = {}
        for name in self._names:
            for part in parts_of(self._sample[name], name in kinds.dates, bool(chosen)):
                self._parts.setdefault(part.unit, []).append(part)

    def calendars(self) -> Iterator[Candidate[Chain]]:
        starts = (part for unit in _STARTS for part in self._parts.get(unit, ()))
        for chain in (chain for part in starts for chain in self._chains((part,))):
            if len(chain) >= len(self._chosen) and self._is_whole(chain):
                columns = tuple(part.column for part in chain)
                answer = Remedy(f"Time in {', '.join(columns)}", {"time_column": columns})
                yield Candidate(chain, self._clues(chain), answer)

    def _chains(self, chain: Chain) -> Iterator[Chain]:
        yield chain
        for unit in _FINER.get(chain[-1].unit, ()):
            near = [
                (not part.is_named, away, part)
                for part in self._parts.get(unit, ())
                if (away := min(abs(self._place(part) - self._place(other)) for other in chain))
                and (away <= _NEAR or part.is_named or part.is_spelled)
            ]
            for *_, part in sorted(near, key=lambda each: each[:2])[:_MOST_OF_A_UNIT]:
                if part.is_named or self._chosen or self._may_follow(chain, part):
                    yield from self._chains((*chain, part))

    def _may_follow(self, chain: Chain, part: Part) -> bool:
        """Nobody writes year, day, month, or the minute before its hour."""
        if names.names_other_than_time(part.column):
            return False
        places = list(map(self._place, chain))
        if part.unit == "day":
            year, month, day = *places, self._place(part)
            return abs(day - month) == 1 and (year < month < day or year > max(month, day))
        is_free = part.is_spelled or part.unit in ("month", "quarter", "week")
        return is_free or self._place(part) > max(places)

    def _place(self, part: Part) -> int:
        return self._places[part.column]

    def _between(self, chain: Chain) -> int:
        places = list(map(self._place, chain))
        return max(places) - min(places) + 1 - len(chain)

    def _is_whole(self, chain: Chain) -> bool:
        """Whether the columns make a time, and each of them belongs to it."""
        if not (chain[0].layout or self._is_year(chain)):
            return False
        if len(chain) == 1:
            return True
        if not (self._chosen or self._ends_well(chain)):
            return False
        # Only a calendar lacks 30 February. Other weeks than ISO's are tried later.
        is_told = all(p.is_named or p.is_spelled or p.unit == "week" for p in chain[1:])
        most_lost = 0.2 if is_told or self._chosen else 0.002
        read = seconds_by(_layout(chain), self._sample, 0.5)
        return read is not None and np.isnan(read[~np.isnan(_sum(chain))]).mean() < most_lost

    def _is_year(self, chain: Chain) -> bool:
        year = chain[0]
        years = year.seconds / UNITS["year"].seconds
        low, high = np.nanpercentile(years, [10, 90], method="nearest")
        is_told = year.is_named or bool(self._chosen)
        if names.names_other_than_time(year.column) and not is_told:
            return False
        if year.unit == "short year":
            # It could be any small number, so it has to be seen to go on by one in January.
            months = chain[:2][-1].seconds / UNITS["month"].seconds
            turns = np.diff(months)[np.abs(np.diff(years)) == 1]
            is_seen = low >= 10 and len(turns) and np.mean(np.abs(turns) == 11) >= 0.5
            return len(chain) > 2 and bool(is_told or is_seen)
        if len(chain) > 1:
            return is_told or (1700 <= low <= high <= 2100 and (low < high or low >= 1950))
        # A column "time" of 1900, 1950 and 2000 could as well be milliseconds.
        is_paced = is_ordered(years) or evenness(years) > 0.5
        is_yearly = is_paced and 1700 <= low <= high <= 2100 and np.diff(distinct(years)).max() <= 5
        is_yearly = is_yearly and not year.rewrites
        return bool(is_yearly or (year.is_named and (is_paced or self._chosen)))

    def _ends_well(self, chain: Chain) -> bool:
        """Whether the last part counts within the others, as a month does within its year."""
        last, coarse, fine = chain[-1], _sum(chain[:-1]), _sum(chain)
        refines = len(distinct(fine)) > 1.3 * len(distinct(coarse))
        is_beside = not self._between(chain)
        if last.is_named or last.is_spelled:
            # Beside a written date that never repeats, it may be the hour of the day's peak.
            is_own = last.is_named and not (chain[0].layout and last.unit in _ADDED)
            is_stamp = evenness(coarse) < 0.9 or len(distinct(last.seconds)) == 1
            return refines or is_own or (last.is_spelled and is_beside and is_stamp)
        if not refines:
            is_first_of_month = last.unit == "day" and distinct(last.seconds).tolist() == [DAY]
            return is_first_of_month and is_beside and self._ends_well(chain[:-1])
        if not (last.comes_round or (is_beside and len(distinct(coarse)) == 1)):
            return False
        within = np.diff(fine)[np.diff(coarse) == 0]
        rises, falls = np.count_nonzero(within > 0), np.count_nonzero(within < 0)
        is_even = evenness(distinct(fine)) > 0.6
        if max(rises, falls) > 9 * min(rises, falls):
            return is_even or (is_beside and len(chain) > 2)
        # Shuffled rows: each time comes once, or no month has a day too many.
        is_shuffled = np.mean(np.diff(last.seconds) != 0) > 0.6 and last.comes_round
        is_unique = len(distinct(fine)) > 0.95 * len(fine)
        return bool(is_shuffled and is_even and (is_unique or last.unit == "day"))

    def _clues(self, chain: Chain) -> Mapping[str, float]:
        start, seconds = chain[0], _sum(chain)
        moments = distinct(seconds)
        clues = {"named": start.is_named or names.names_time(start.column), **start.clues}
        if len(chain) > 1:
            clues["follows_calendar"] = 1
            clues["named"] += np.mean([part.is_named for part in chain[1:]]) / 4
        if start.is_spelled:
            clues |= {"first": start.column == self._dates[0], "never_changes": len(moments) < 2}
        else:
            clues["leading"] = self._leads(min(chain, key=self._place).column)
            clues["misnamed"] = names.names_other_than_time(start.column) and not self._chosen
        if self._chosen:
            clues |= {"possible": 1, "first": [p.column for p in chain] == list(self._chosen)}
        is_proved = start.is_spelled or clues.get("follows_calendar") or clues["named"]
        return clues | {
            "ordered": is_ordered(seconds),
            "even_steps": evenness(moments) > 0.5,
            "detail": np.log1p(len(moments)) / np.log1p(len(seconds)) if is_proved else 0,
            "extra_parts": len(chain) - 1,
            "rare_part": any(part.unit in ("quarter", "week", "day of year") for part in chain),
            "columns_between": min(self._between(chain), _NEAR),
        }

    def _leads(self, name: str) -> bool:
        """Whether only ids stand before the column: words, or whole numbers that repeat."""
        before = self._sample[:, : self._places[name]]
        return before.width < 4 and not any(
            len(values := distinct(numbers_in(column))) > len(column) / 2 or (values % 1).any()
            for column in before
        )

    def steps(self) -> Iterator[Candidate[str]]:
        """Seconds elapsed, a count of cycles, a device's ticks, or a clock without a date."""
        for name in self._names if self._sample.width > 1 else ():
            place, values = self._places[name], numbers_in(self._sample[name])
            is_named = names.names_step(name)
            if is_clock_column(self._sample[name]):
                yield Candidate(name, {"possible": is_named or not place})
            if len(distinct(values)) < 3:
                continue
            restarts = place == 1 < self._sample.width - 1 and _counts_within(
                numbers_in(self._sample.to_series()), values
            )
            is_ticks = place > 0 and np.nanmedian(values) > 1e9 and self._leads(name)
            if restarts or is_named or (is_ticks and place < self._sample.width - 1):
                clues = {"follows_calendar": restarts, "sized_as_time": 1}
                # A temperature named "T" can rise for a while too, but seldom evenly.
                clues |= {"ordered": is_ordered(values), "leading": not place and name != "T"}
                yield Candidate(name, clues | {"even_steps": evenness(values) > 0.5})


def _counts_within(units: Floats, counts: Floats) -> bool:
    """A number for each run of rows, then a count that starts again with each run."""
    same = np.diff(units) == 0
    goes_on = np.where(same, np.diff(counts) == 1, counts[1:] == counts[0])
    # The days of months without a year, or the hours of numbered days, are one series.
    is_calendar = np.ptp(counts) + 1 in (12, 24, 31, 60)
    return bool(counts[0] in (0, 1) and goes_on.all() and same.sum() > 3 and not is_calendar)
