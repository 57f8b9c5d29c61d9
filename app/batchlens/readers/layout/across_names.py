"""Names of columns that are times: 1960, 1961, ... or dates, or d_1, d_2, ..."""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise

from batchlens.readers.layout.split import Holds, Row, Split
from batchlens.readers.tables.numbers import looks_like_number
from batchlens.readers.tables.time_formats import (
    format_of,
    looks_like_date,
    month_number,
    precision,
)

# R and Stata put a letter before a year, and the World Bank's DataBank says it twice.
NUMBERED_DATE = r"^(?:[XFYy]|YR|FY ?)?((?:1[5-9]|2[01])\d\d(?:\d\d){0,2})(?:\.0| \[YR\d{4}\])?$"
_STEP = re.compile(r"(?i)(d|w|day|week|month|hour|step|period)[_ ]?(\d{1,5})")
_FEWEST_TIMES = 3
_LONGEST_STEP_IN_YEARS = 25
_FEWEST_STEPS = 6
# A handful of d1, d2, ... are more likely diameters than days.
_FEWEST_LETTERED_STEPS = 41


def time_places(names: Sequence[str]) -> list[int]:
    """Where the commonest kind of time stands, without the subtotals and flags in between."""
    kinds: dict[str | None, list[int]] = defaultdict(list)
    for place, name in enumerate(names):
        kinds[_kind(name)].append(place)
    # Beside other numbers, 1990, 1991 and 1992 are a row of readings.
    if any(looks_like_number(names[place]) for place in kinds.pop(None, ())) or not kinds:
        return []
    kind = max(kinds, key=lambda kind: len(kinds[kind]))
    times = list(dict.fromkeys(names[place] for place in kinds[kind]))
    return kinds[kind] if kind and len(times) >= _FEWEST_TIMES and _advance(kind, times) else []


def names_times(split: Split, row: Row) -> bool:
    """Whether the row holds times above columns of plain numbers."""
    places = time_places(row.cells)
    below = [split.columns[place] for place in places if place < len(split.columns)]
    if not places or Holds.TIME in below or row is split.rows[-1]:
        return False
    years = [re.match(NUMBERED_DATE, row.cells[place]) for place in places]
    steps = {int(b[1]) - int(a[1]) for a, b in pairwise(years) if a and b}
    # Readings near 2000 go on in the next rows, and seldom count up one by one.
    later = [other for other in split.body if other.line > row.line][:5]
    cells = [cell for other in later for cell in other.cells[places[0] : places[-1] + 1] if cell]
    # With no word in the row, any whole numbers of about that size are its like.
    like = r"\d{3,4}$" if len(places) == len(row.cells) and steps else NUMBERED_DATE
    is_alike = 2 * sum(bool(re.match(like, cell)) for cell in cells) > len(cells)
    return not is_alike or (steps == {1} and not all(time_places(other.cells) for other in later))


def step_number(name: str) -> int | None:
    """7 for "day 7" and for "July"."""
    return int(step[2]) if (step := _STEP.fullmatch(name)) else month_number(name)


def _kind(name: str) -> str | None:
    if numbered := re.match(NUMBERED_DATE, name):
        return f"digits {len(numbered[1])}"
    if step_number(name) is not None:
        return step[1].lower() if (step := _STEP.fullmatch(name)) else "month name"
    if looks_like_number(name) or not looks_like_date(name):
        return None
    spelling = format_of(name, "day-first")
    return f"date {precision(spelling)}" if spelling else None


def _advance(kind: str, names: list[str]) -> bool:
    if kind.startswith("date"):
        return True
    if not kind.startswith("digits"):
        steps = {b - a for a, b in pairwise(step_number(name) or 0 for name in names)}
        # A business year can run from April to March.
        counts = steps <= ({1, -11} if kind == "month name" else {1})
        return counts and len(names) >= (_FEWEST_STEPS if len(kind) > 1 else _FEWEST_LETTERED_STEPS)
    numbers = [int(re.sub(NUMBERED_DATE, r"\1", name)) for name in names]
    steps = {later - earlier for earlier, later in pairwise(numbers)}
    if not (min(steps) > 0 or max(steps) < 0):
        return False
    if min(numbers) > 9999:
        return all(0 < int(str(number)[4:6]) <= 12 for number in numbers)
    return 1900 <= max(numbers) <= 2100 and max(map(abs, steps)) <= _LONGEST_STEP_IN_YEARS
