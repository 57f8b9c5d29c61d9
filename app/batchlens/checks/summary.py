"""What each field was taken for, which went unchecked, and the plain numbers of a run."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from batchlens.checks.rows import CheckedRows, called
from batchlens.core.arrays import Ints
from batchlens.core.batch import Role
from batchlens.core.batch.steps import Evidence, any_within
from batchlens.core.wording import counted, percent


@dataclass(frozen=True)
class Sizes:
    """None is what the batches do not tell."""

    rows: int
    shortest: int
    median: int
    longest: int
    # Shares: of all cells, and of the real ones.
    padding: float | None
    trained: float | None
    cut_rows: int | None

    @classmethod
    def of(
        cls, rows_by_length: Ints, padding: float | None, trained: float | None, cut: int | None
    ) -> "Sizes":
        up_to = rows_by_length.cumsum()
        rows = int(up_to[-1])
        shortest, median, longest = np.searchsorted(up_to, [1, rows / 2, rows]).tolist()
        return cls(rows, shortest, median, longest, padding, trained, cut)

    def __str__(self) -> str:
        steps = counted(self.longest, "step")
        if self.shortest < self.longest:
            steps = f"{self.shortest:,} to {steps} (median {self.median:,})"
        parts = [f"{counted(self.rows, 'row')} of {steps}"]
        if self.padding is not None:
            parts.append(f"{percent(self.padding)} padding")
        if self.trained is not None:
            parts.append(f"{percent(self.trained)} of the tokens trained")
        if self.cut_rows is not None:
            parts.append(f"{counted(self.cut_rows, 'row')} cut")
        return ", ".join(parts)


@dataclass(frozen=True)
class TextSummary:
    """One text of the batch, or one float input, with the fields that go with it."""

    name: str
    roles: Mapping[str, Role]
    sizes: Sizes | None


@dataclass
class _Totals:
    roles: dict[str, Role] = field(default_factory=dict)
    rows_by_length: Ints = field(default_factory=lambda: np.zeros(0, int))
    # The cells of the rows whose padding is known, and how many of them are padding.
    cells: int = 0
    padded: int = 0
    # The same for the tokens that have labels.
    labelled: int = 0
    trained: int = 0
    # The rows that fill the greatest width and hold no end token.
    widest: int = 0
    cut: int | None = None

    def add(self, rows: CheckedRows) -> None:
        lengths, labels = rows.lengths, rows.labels
        counts = np.bincount(lengths, minlength=len(self.rows_by_length))
        counts[: len(self.rows_by_length)] += self.rows_by_length
        self.rows_by_length = counts
        if rows.evidence is not Evidence.NONE:
            self.cells += int(rows.widths.sum())
            self.padded += int((rows.widths - lengths).sum())
        if labels is not None and labels.real is not None and not labels.of_decoder:
            self.labelled += int(lengths.sum())
            self.trained += int(np.count_nonzero(labels.trained & rows.attended))
        if rows.ids is not None and rows.facts.eos_id and rows.width >= self.widest:
            full = rows.ids[lengths == rows.width]
            before = (self.cut or 0) if rows.width == self.widest else 0
            self.widest = rows.width
            self.cut = before + int(np.count_nonzero(~any_within(rows.is_end(full), 1)))

    def sizes(self) -> Sizes | None:
        if not self.rows_by_length.any():
            return None
        padding = self.padded / self.cells if self.cells else None
        trained = self.trained / self.labelled if self.labelled else None
        return Sizes.of(self.rows_by_length, padding, trained, self.cut)


class Summary:
    def __init__(self, doubts: Mapping[str, Role]) -> None:
        """`doubts` are fields that may have another role, whose checks did not read them."""
        self._doubts = doubts
        self._texts: dict[str, _Totals] = {}
        self._unchecked: dict[str, None] = {}

    def add(self, texts: Sequence[CheckedRows]) -> None:
        for rows in texts:
            totals = self._texts.setdefault(called(rows.name), _Totals())
            for each in rows.batch.fields:
                totals.roles.setdefault(each.name, each.role)
                if each.name in self._doubts or not rows.reads(each):
                    self._unchecked[each.name] = None
            if rows.input is not None:
                totals.add(rows)

    def texts(self) -> list[TextSummary]:
        return [TextSummary(name, each.roles, each.sizes()) for name, each in self._texts.items()]

    def unchecked(self) -> list[str]:
        return list(self._unchecked)
