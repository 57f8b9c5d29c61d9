"""The numeric columns: what each is missing, and which of them a model gets."""

import difflib
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from batchlens.core.arrays import Bools, Floats, Ints
from batchlens.core.errors import InputError, Remedy
from batchlens.core.recipe import SETTINGS
from batchlens.core.runtime.pieces import pieces, value_range
from batchlens.core.runtime.threads import two_at_once
from batchlens.core.series.missing_codes import (
    Suspect,
    find_suspects,
    proved_codes,
    without_top_readings,
)
from batchlens.core.series.table import Series
from batchlens.core.series.timeline import Timeline

_COUNTER_NAME = re.compile(
    r"(unnamed\W*\d*|(row|record|entry)?[ _]?(id|no|nr|num|number|index|idx|#|№)?)\.?", re.I
)
_NAMES_LISTED = 12
ROW_COUNTER = "row counter"


@dataclass(frozen=True, eq=False)
class NumericColumn:
    """`column[rows]` are values in file order, with NaN for every kind of missing value."""

    name: str
    as_read: Floats
    # None where nothing is missing.
    holes: Bools | None
    # Some holes hold a code or an infinity, which is replaced only in the rows that are asked for.
    has_stand_ins: bool
    # The numbers in it that are taken for "no reading", each with its count of cells.
    codes: Mapping[float, int] = field(default_factory=dict)
    # What 0, 1, 2 and so on stand for; empty for a column of quantities.
    categories: tuple[str, ...] = ()

    @classmethod
    def of(cls, name: str, values: Floats, categories: tuple[str, ...] = ()) -> "NumericColumn":
        """For values in which only NaN is missing."""
        holes = np.isnan(values)
        return cls(name, values, holes if holes.any() else None, False, categories=categories)

    def __len__(self) -> int:
        return len(self.as_read)

    def __getitem__(self, rows: slice | Ints) -> Floats:
        if not self.has_stand_ins or self.holes is None:
            return self.as_read[rows]
        values = self.as_read[rows].copy()
        values[self.holes[rows]] = np.nan
        return values

    @cached_property
    def missing(self) -> int:
        return 0 if self.holes is None else int(np.count_nonzero(self.holes))

    @cached_property
    def range(self) -> tuple[float, float]:
        """The lowest and the highest value; NaN where everything is missing."""
        if self.holes is None:
            return float(self.as_read.min(initial=np.inf)), float(self.as_read.max(initial=-np.inf))
        return value_range(pieces(self, len(self)))

    @cached_property
    @np.errstate(over="ignore", invalid="ignore")
    def mean(self) -> float | None:
        total = 0.0
        for piece in pieces(self, len(self)):
            total += float(piece.sum() if self.holes is None else np.nansum(piece))
        return float(total / (len(self) - self.missing)) if self.missing < len(self) else None


@dataclass(frozen=True, eq=False)
class NumericColumns:
    columns: Mapping[str, NumericColumn]
    # By column, the values that look like missing codes, whether or not they count as missing.
    suspects: Mapping[str, tuple[Suspect, ...]]
    # The columns in which the user says that such values are readings.
    vouched_for: frozenset[str] = frozenset()
    # The columns of words, which a setting may also name.
    words: tuple[str, ...] = ()

    def possible_codes(self, name: str) -> dict[float, int]:
        """A column's codes and suspects, each with its count of cells."""
        suspects = {each.code: each.cells for each in self.suspects.get(name, ())}
        return {**suspects, **self.columns[name].codes}

    def find(self, name: str) -> NumericColumn | None:
        """Letter case is ignored where that leaves no doubt."""
        matches = self._by_folded_name.get(folded(name), [])
        return matches[0] if len(matches) == 1 else self.columns.get(name)

    @cached_property
    def _by_folded_name(self) -> dict[str, list[NumericColumn]]:
        alike: dict[str, list[NumericColumn]] = {}
        for column in self.columns.values():
            alike.setdefault(folded(column.name), []).append(column)
        return alike

    @cached_property
    def columns_by_code(self) -> dict[float, list[str]]:
        found: dict[float, list[str]] = {}
        for column in self.columns.values():
            for code in column.codes:
                found.setdefault(code, []).append(column.name)
        return found


def survey(series: Series) -> NumericColumns:
    def surveyed(name: str) -> tuple[NumericColumn, tuple[Suspect, ...]]:
        values = series.columns[name]
        column = NumericColumn(name, values, None, has_stand_ins=False)
        # NaN and infinity show in the extremes, so a column without them needs one pass.
        if not all(map(math.isfinite, column.range)):
            holes = ~np.isfinite(values)
            column = NumericColumn(name, values, holes, bool(np.isinf(values[holes]).any()))
        return column, tuple(find_suspects(column[:], column.range, series.groups))

    found = two_at_once(surveyed, list(series.columns), "Counting missing values", len(series))
    highest = [column.range[1] for column, _ in found]
    suspects = without_top_readings({column.name: own for column, own in found}, highest)
    words = (*series.labels, *series.key_names, *series.unread_words)
    return NumericColumns({c.name: c for c, _ in found}, suspects, words=words)


def without_codes(table: NumericColumns, missing: tuple[str, ...]) -> NumericColumns:
    """A column that holds none of the codes stays the same object, and keeps what was cached."""
    stated = _stated_codes(table, missing)
    general = stated.pop(None, [])
    proved = {} if None in general else proved_codes(table.suspects)

    def cleaned(column: NumericColumn) -> NumericColumn:
        codes = stated.get(column.name, [])
        if None not in codes:
            codes = [*proved.get(column.name, ()), *general, *codes]
        for code in dict.fromkeys(c for c in codes if c is not None and np.isfinite(c)):
            if cells := int(np.count_nonzero(holes := column.as_read == code)):
                if column.holes is not None:
                    holes |= column.holes
                found = {**column.codes, code: cells}
                column = NumericColumn(column.name, column.as_read, holes, True, found)
        return column

    columns = list(table.columns.values())
    size = len(columns[0]) if columns and (missing or proved) else 0
    columns = two_at_once(cleaned, columns, "Counting missing values", size)
    vouched_for = frozenset(name for name, codes in stated.items() if name and None in codes)
    return NumericColumns({c.name: c for c in columns}, table.suspects, vouched_for, table.words)


def _stated_codes(
    table: NumericColumns, missing: Sequence[str]
) -> dict[str | None, list[float | None]]:
    """What --missing says of each column, and under None of all. The code None is "none"."""
    stated: dict[str | None, list[float | None]] = {}
    unread: list[str] = []
    for entry in missing:
        name, equals, text = entry.rpartition("=")
        try:
            code = None if text.strip().lower() == "none" else float(text)
        except ValueError:
            # A name with commas in it arrives in pieces.
            unread.append(entry)
            continue
        if not equals:
            stated.setdefault(None, []).append(code)
            continue
        for column in named_columns(table, [*unread, name], "missing"):
            stated.setdefault(column.name, []).append(code)
        unread = []
    if unread:
        raise InputError(
            f"--missing must be a number, COLUMN=NUMBER or none, not {unread[-1]!r:.60}.",
            [Remedy("Use the codes that the values prove", {"missing": ()})],
        )
    return stated


def left_out_by_default(table: NumericColumns, timeline: Timeline) -> dict[str, str]:
    """The columns that are no use as features, each with the reason."""
    rows = len(timeline.series)
    counters = [name for name, column in table.columns.items() if _counts_rows(column, timeline)]
    others = [column for column in table.columns.values() if column.name not in counters]
    fullest = max((rows - column.missing for column in others), default=0)
    reasons = dict.fromkeys(counters if fullest else (), ROW_COUNTER)
    for column in others:
        if rows - column.missing <= fullest / 2:
            reasons[column.name] = "empty" if column.missing == rows else "mostly empty"
    notes = timeline.series.notes
    # "0", "a" and "b" name kinds of day: as a feature, every letter would cost its windows.
    suspects = {entry.column: "words and one number" for entry in notes.unreadable}
    suspects |= dict.fromkeys(notes.named_as_ids, "an id that never changes")
    constant = {
        c.name: suspects[c.name] for c in others if c.name in suspects and np.ptp(c.range) == 0
    }
    if len(constant | reasons) < len(table.columns):
        reasons = constant | reasons
    return reasons


def _counts_rows(column: NumericColumn, timeline: Timeline) -> bool:
    values, named_so = column.as_read, _COUNTER_NAME.fullmatch(column.name) is not None
    if column.missing or len(values) < 3 or not (named_so or column.range[0] in (0, 1)):
        return False
    if (values[:64] % 1).any():
        return False

    def counts(numbers: Floats, seams: Sequence[int] | np.ndarray = ()) -> bool:
        steps = numbers[1:] - numbers[:-1]
        steps = np.delete(steps, seams) if len(seams) else steps
        if len(steps) < 2:
            return False
        if named_so:
            # A logger's count starts again when it does.
            return bool((steps > 0).all() or (steps < 0).all() or np.mean(steps == 1) > 0.9)
        return bool(abs(steps[0]) == 1 and (steps == steps[0]).all())

    # The first rows rule out nearly every column at no cost.
    head = np.arange(min(len(timeline), 64))
    seams = timeline.edges[1:-1] - 1
    may_count = counts(values[:64]) or counts(
        values[timeline.file_rows(head)], seams[seams < len(head) - 1]
    )
    return may_count and (counts(values) or counts(timeline.in_order(values), seams))


def named_columns(
    table: NumericColumns, names: Sequence[str], setting: str
) -> tuple[NumericColumn, ...]:
    found: dict[str, NumericColumn] = {}
    names = list(names)
    while names:
        # A name with commas in it arrives from the command line in pieces.
        for count in range(min(len(names), 4), 0, -1):
            if column := table.find(",".join(names[:count])):
                break
        else:
            raise _unknown(table, names[0], setting)
        found[column.name] = column
        del names[:count]
    return tuple(found.values())


def folded(name: str) -> str:
    return name.casefold().replace(", ", ",").strip()


def among(columns: Sequence[str], named: Sequence[str]) -> tuple[str, ...]:
    """The `columns` that are `named`. A name with commas in it arrives in pieces."""
    asked = f",{folded(','.join(named))},"
    return tuple(name for name in columns if f",{folded(name)}," in asked)


def _unknown(table: NumericColumns, name: str, setting: str) -> InputError:
    by_folded = {folded(known): known for known in (*table.words, *table.columns)}
    close = difflib.get_close_matches(folded(name), by_folded, n=1)
    close = [one for one in close if one != folded(name)]
    hint = f" Did you mean {by_folded[close[0]]!r}?" if close else ""
    listed = ", ".join(list(table.columns)[:_NAMES_LISTED])
    more = ", …" if len(table.columns) > _NAMES_LISTED else ""
    return InputError(
        f"--{setting.replace('_', '-')} names {name!r}, which is not one of the numeric columns: "
        f"{listed}{more}.{hint}",
        [Remedy("Use the default", {setting: SETTINGS[setting].default})],
    )
