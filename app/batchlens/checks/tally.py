"""Counting a fault over many blocks, and keeping only its first places."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from batchlens.checks.excerpt import Excerpt, excerpt_at
from batchlens.checks.registry import MOST_PLACES, Rule
from batchlens.checks.rows import CheckedRows, Hit, listed
from batchlens.core.arrays import Bools
from batchlens.core.batch.steps import any_within
from batchlens.core.errors import Remedy
from batchlens.core.finding import Finding, Place, Severity
from batchlens.core.wording import counted


class Diagnosis(NamedTuple):
    message: str
    places: Sequence[Place] = ()
    # The cells at the first place.
    excerpt: Excerpt | None = None
    # Where these differ from those of the rule that the check is registered for.
    rule: Rule | None = None
    severity: Severity | None = None
    fix: str | None = None
    remedy: Remedy | None = None
    view: str | None = None
    # How many rows have the fault, where that was counted.
    rows: int = 0

    def finding(self, rule: Rule) -> Finding:
        own = {name: getattr(self, name) for name in ("severity", "fix", "remedy", "view")}
        return rule.finding(self.message, self.places, **{n: v for n, v in own.items() if v})


def rows_of(hit: Hit, count: int) -> Bools:
    if hit.cells is None or len(hit.cells) != count:
        return np.ones(count, bool)
    return any_within(hit.cells, 1)


class FaultTally:
    def __init__(self) -> None:
        self.rows = 0
        self.places: list[Place] = []
        self.hit: Hit | None = None
        self.excerpt: Excerpt | None = None
        self._batches = 0
        self._fields: dict[str, None] = {}

    def add(self, rows: CheckedRows, hit: Hit, left_out: Bools | None = None) -> None:
        """`left_out` marks the rows that are counted elsewhere."""
        struck = rows_of(hit, rows.count)
        self._fields[hit.field] = None
        if left_out is not None:
            struck = struck & ~left_out
        indices = np.flatnonzero(struck)
        if not len(indices):
            return
        self.rows += len(indices)
        if hit.cells is None:
            indices = indices[indices % rows.batch_size == 0]
            self._batches += len(indices)
        found = []
        for index in indices[:MOST_PLACES].tolist():
            place = _place(rows, hit, index)
            if len(self.places) == MOST_PLACES and _order(place) >= _order(self.places[-1]):
                break
            found.append(place)
        self.places = sorted(self.places + found, key=_order)[:MOST_PLACES]
        is_graver = self.hit is None or (self.hit.severity is Severity.NOTE and not hit.severity)
        if found and (self.places[0] is found[0] or is_graver):
            batch = rows.block.batches[indices[0] // rows.batch_size]
            self.hit, self.excerpt = hit, excerpt_at(batch, found[0], rows.lexicon)

    def absorb(self, other: "FaultTally") -> None:
        self.rows += other.rows
        self.places = sorted(self.places + other.places, key=_order)[:MOST_PLACES]
        if other.places and self.places[0] is other.places[0]:
            self.hit, self.excerpt = other.hit, other.excerpt

    def counted_in(self, of_rows: int, of_batches: int, unit: str) -> Diagnosis | None:
        """`unit` is what the source's parts are called: "batch" or "item"."""
        if (hit := self.hit) is None:
            return None
        if hit.cells is None:
            total = counted(of_batches, unit, "batches" if unit == "batch" else None)
            often = f"{self._batches:,} of {total}"
        else:
            often = f"{self.rows:,} of {counted(of_rows, 'row')}"
        others = [name for name in self._fields if name != hit.field]
        also = f" (also in {listed(others)})" if others else ""
        return self.verdict(f"{hit.what} in {often}{also}", unit)

    def verdict(self, statement: str, unit: str, **changes: Any) -> Diagnosis:
        """`changes` are to what the first hit said, now that all the rows are seen."""
        hit = self.hit
        assert hit is not None
        message = f"{statement}; first at {describe_place(self.places[0], unit)}."
        found = Diagnosis(
            message, self.places, self.excerpt, None, hit.severity, hit.fix, hit.remedy
        )
        return found._replace(rows=self.rows, **changes)


def describe_place(place: Place, unit: str = "batch") -> str:
    """Such as "batch 1, row 2, step 5". Batches count from 1; the rest are indices."""
    parts = [] if place.batch is None else [f"{unit} {place.batch + (unit == 'batch'):,}"]
    if place.row is not None and unit == "batch":
        parts.append(f"row {place.row:,}")
    if place.steps is not None:
        first, last = place.steps[0], place.steps[1] - 1
        parts.append(f"step {first:,}" if first >= last else f"steps {first:,} to {last:,}")
    if place.line is not None:
        parts.append(f"line {place.line:,}")
    return ", ".join(parts)


def _place(rows: CheckedRows, hit: Hit, index: int) -> Place:
    which, row = divmod(index, rows.batch_size)
    number = rows.block.numbers[which]
    if hit.cells is None or len(hit.cells) != rows.count:
        return Place(number, hit.field)
    if hit.cells.ndim == 1:
        return Place(number, hit.field, row)
    cells = hit.cells[index]
    first = int(cells.argmax())
    run = int(cells[first:].argmin()) or len(cells) - first
    return Place(number, hit.field, row, (first, first + run))


def _order(place: Place) -> tuple[int, int]:
    return place.batch or 0, place.row or 0
