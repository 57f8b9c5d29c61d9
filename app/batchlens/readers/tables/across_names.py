"""Names of columns that are times: 1960, 1961, ... or dates, or d_1, d_2, ..."""

import re
from collections.abc import Sequence
from itertools import groupby, pairwise

from batchlens.readers.tables.numbers import looks_like_number
from batchlens.readers.tables.split import Holds, Row, Split
from batchlens.readers.tables.time_formats import looks_like_date

# R and Stata put a letter before a year, and the World Bank's DataBank says it twice.
NUMBERED_DATE = r"^(?:[XFYy]|YR|FY ?)?((?:1[5-9]|2[01])\d\d(?:\d\d){0,2})(?:\.0| \[YR\d{4}\])?$"
_STEP = re.compile(r"(?i)(d|w|day|week|month|hour|step|period)[_ ]?(\d{1,5})")
_FEWEST_TIMES = 3
_LONGEST_STEP_IN_YEARS = 25
_FEWEST_STEPS = 12
# A handful of d1, d2, ... are more likely diameters than days.
_FEWEST_LETTERED_STEPS = 41


def time_places(names: Sequence[str]) -> range:
    """The longest run of names that are times of one kind; empty if there is none."""
    runs, start = [range(0)], 0
    for kind, run in groupby(names, _kind):
        cells = list(run)
        if kind and len(cells) >= _FEWEST_TIMES and _advance(kind, cells):
            runs.append(range(start, start + len(cells)))
        start += len(cells)
    places = max(runs, key=len)
    # Beside other numbers, 1990, 1991 and 1992 are a row of readings.
    others = [*names[: places.start], *names[places.stop :]]
    return range(0) if any(map(looks_like_number, others)) else places


def names_times(split: Split, row: Row) -> bool:
    """Whether the row holds times above columns of plain numbers."""
    places = time_places(row.cells)
    below = split.columns[places.start : places.stop]
    if not places or Holds.TIME in below or row is split.rows[-1]:
        return False
    years = [re.match(NUMBERED_DATE, cell) for cell in row.cells[places.start : places.stop]]
    steps = {int(b[1]) - int(a[1]) for a, b in pairwise(years) if a and b}
    # Readings near 2000 go on in the next rows, and seldom count up one by one.
    later = [other for other in split.body if other.line > row.line][:5]
    cells = [cell for other in later for cell in other.cells[places.start : places.stop] if cell]
    is_alike = 2 * sum(bool(re.match(NUMBERED_DATE, cell)) for cell in cells) > len(cells)
    return not is_alike or (steps == {1} and not all(time_places(other.cells) for other in later))


def step_number(name: str) -> int | None:
    return int(step[2]) if (step := _STEP.fullmatch(name)) else None


def _kind(name: str) -> str | None:
    if re.match(NUMBERED_DATE, name):
        return "number"
    if step := _STEP.fullmatch(name):
        return step[1].lower()
    return "date" if not looks_like_number(name) and looks_like_date(name) else None


def _advance(kind: str, names: list[str]) -> bool:
    if kind == "date":
        return True
    if kind != "number":
        fewest = _FEWEST_STEPS if len(kind) > 1 else _FEWEST_LETTERED_STEPS
        first = step_number(names[0]) or 0
        return len(names) >= fewest and all(step_number(n) == i for i, n in enumerate(names, first))
    numbers = [int(re.sub(NUMBERED_DATE, r"\1", name)) for name in names]
    steps = {later - earlier for earlier, later in pairwise(numbers)}
    if not (min(steps) > 0 or max(steps) < 0):
        return False
    if min(numbers) > 9999:
        return all(looks_like_date(str(n)) and 0 < int(str(n)[4:6]) <= 12 for n in numbers)
    return max(numbers) <= 2100 and max(map(abs, steps)) <= _LONGEST_STEP_IN_YEARS
