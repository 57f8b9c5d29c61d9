"""The numeric columns: what each is missing, and which of them a model gets."""

import difflib
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from batchlens.core.arrays import CACHED_ROWS, Bools, Floats
from batchlens.core.errors import InputError, Remedy
from batchlens.core.forecasting.timeline import Timeline
from batchlens.core.progress import allow_cancel
from batchlens.core.series import Series
from batchlens.core.threads import two_at_once

_COUNTER_NAME = re.compile(
    r"(unnamed\W*\d*|(row|record|entry)?[ _]?(id|no|nr|num|number|index|idx|#|№)?)\.?", re.I
)
_NAMES_LISTED = 12


@dataclass(frozen=True, eq=False)
class Column:
    """In file order. NaN stands for every kind of missing value."""

    name: str
    values: Floats
    # None where nothing is missing.
    holes: Bools | None
    missing: int
    mean: float | None
    # NaN where everything is missing.
    low: float
    high: float


@dataclass(frozen=True, eq=False)
class Table:
    columns: Mapping[str, Column]


def survey(series: Series) -> Table:
    def surveyed(name: str) -> Column:
        return _surveyed(name, series.columns[name], ())

    columns = two_at_once(surveyed, list(series.columns), "Counting missing values", len(series))
    return Table({column.name: column for column in columns})


def without_codes(table: Table, codes: tuple[float, ...]) -> Table:
    """A column that holds none of the codes stays the same object, and keeps what was cached."""

    def cleaned(column: Column) -> Column:
        possible = tuple(code for code in codes if column.low <= code <= column.high)
        again = _surveyed(column.name, column.values, possible) if possible else column
        return again if again.missing > column.missing else column

    columns = list(table.columns.values())
    size = len(columns[0].values) if columns else 0
    columns = two_at_once(cleaned, columns, "Counting missing values", size)
    return Table({column.name: column for column in columns})


@np.errstate(over="ignore", invalid="ignore")
def _surveyed(name: str, values: Floats, codes: tuple[float, ...]) -> Column:
    holes = np.zeros(len(values), np.bool_)
    cleaned: Floats | None = None
    total, low, high = 0.0, np.nan, np.nan
    for first in range(0, len(values), CACHED_ROWS):
        allow_cancel()
        rows = slice(first, first + CACHED_ROWS)
        chunk, absent = values[rows], holes[rows]
        if codes or not np.isfinite(subtotal := chunk.sum()):
            np.logical_not(np.isfinite(chunk), out=absent)
            for code in codes:
                absent |= chunk == code
            places = np.flatnonzero(absent)
            if cleaned is None and not np.isnan(chunk[places]).all():
                cleaned = np.empty_like(values)
                cleaned[:first] = values[:first]
            chunk = chunk.copy()
            chunk[places] = 0
            subtotal = chunk.sum()
            chunk[places] = np.nan
        if cleaned is not None:
            cleaned[rows] = chunk
        total += subtotal
        low, high = np.fmin.reduce(chunk, initial=low), np.fmax.reduce(chunk, initial=high)
    missing = int(np.count_nonzero(holes))
    mean = float(total / (len(values) - missing)) if missing < len(values) else None
    values = values if cleaned is None else cleaned
    return Column(name, values, holes if missing else None, missing, mean, float(low), float(high))


def left_out_by_default(table: Table, timeline: Timeline) -> dict[str, str]:
    """The columns that are no use as features, each with the reason."""
    rows = len(timeline.series)
    counters = [name for name, column in table.columns.items() if _counts_rows(column, timeline)]
    others = [column for column in table.columns.values() if column.name not in counters]
    fullest = max((rows - column.missing for column in others), default=0)
    reasons = dict.fromkeys(counters if fullest else (), "row counter")
    for column in others:
        if rows - column.missing <= fullest / 2:
            reasons[column.name] = "empty" if column.missing == rows else "mostly empty"
    notes = timeline.series.notes
    # "0", "a" and "b" name kinds of day: as a feature, every letter would cost its windows.
    suspects = {entry.column: "words and one number" for entry in notes.unreadable}
    suspects |= dict.fromkeys(notes.named_as_ids, "an id that never changes")
    constant = {c.name: suspects[c.name] for c in others if c.name in suspects and c.low == c.high}
    if len(constant | reasons) < len(table.columns):
        reasons = constant | reasons
    return reasons


def _counts_rows(column: Column, timeline: Timeline) -> bool:
    values = column.values
    if column.missing or len(values) < 3 or (values[:64] % 1).any():
        return False
    named_so = _COUNTER_NAME.fullmatch(column.name) is not None

    def counts(numbers: Floats, seams: Sequence[int] | np.ndarray = ()) -> bool:
        steps = np.delete(np.diff(numbers), np.asarray(seams, np.int64))
        if len(steps) < 2:
            return False
        if named_so:
            return bool((steps > 0).all() or (steps < 0).all())
        return bool(abs(steps[0]) == 1 and (steps == steps[0]).all())

    # The first rows rule out nearly every column at no cost.
    head = np.arange(min(len(timeline), 64))
    seams = timeline.edges[1:-1] - 1
    may_count = counts(values[:64]) or counts(
        values[timeline.file_rows(head)], seams[seams < len(head) - 1]
    )
    if not may_count or not (named_so or column.low in (0, 1)):
        return False
    return counts(values) or counts(timeline.in_order(values), seams)


def named_columns(table: Table, names: Sequence[str], setting: str) -> tuple[Column, ...]:
    """Look names up, ignoring case where that leaves no doubt."""
    found: dict[str, Column] = {}
    names = list(names)
    alike: dict[str, list[Column]] = {}
    for known in table.columns.values():
        alike.setdefault(_folded(known.name), []).append(known)
    while names:
        # A name with commas in it arrives from the command line in pieces.
        for pieces in range(min(len(names), 4), 0, -1):
            if column := _find(table, alike, ",".join(names[:pieces])):
                break
        else:
            raise _unknown(table, names[0], setting)
        found[column.name] = column
        del names[:pieces]
    return tuple(found.values())


def _find(table: Table, alike: Mapping[str, list[Column]], name: str) -> Column | None:
    if name in table.columns:
        return table.columns[name]
    matches = alike.get(_folded(name), [])
    return matches[0] if len(matches) == 1 else None


def _folded(name: str) -> str:
    return name.casefold().replace(", ", ",").strip()


def _unknown(table: Table, name: str, setting: str) -> InputError:
    by_folded = {_folded(known): known for known in table.columns}
    close = difflib.get_close_matches(_folded(name), by_folded, n=1)
    hint = f" Did you mean {by_folded[close[0]]!r}?" if close else ""
    listed = ", ".join(list(table.columns)[:_NAMES_LISTED])
    more = ", …" if len(table.columns) > _NAMES_LISTED else ""
    return InputError(
        f"--{setting} names {name!r}, which is not one of the numeric columns: "
        f"{listed}{more}.{hint}",
        [Remedy("Use the default columns", {setting: ()})],
    )
