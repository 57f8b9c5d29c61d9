"""What differs between two batches, and between what was found in them."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

import numpy as np

from batchlens.core.arrays import Bools
from batchlens.core.batch import Batch, Field, Role
from batchlens.core.finding import Finding, Skipped
from batchlens.core.wording import counted


@dataclass(frozen=True, eq=False)
class FieldChange:
    """A field that one batch lacks is None there."""

    before: Field | None
    after: Field | None
    # True, in that field's own shape, where the other has another value or no cell at all.
    changed_before: Bools | None
    changed_after: Bools | None
    # Of the cells that both have.
    count: int

    @property
    def name(self) -> str:
        return " → ".join(dict.fromkeys(f.name for f in (self.before, self.after) if f))

    @property
    def differences(self) -> list[str]:
        if self.before is None or self.after is None:
            return ["only after" if self.after else "only before"]
        pairs = [(self.before.values.shape, self.after.values.shape)]
        words = [f"{a} → {b}" for a, b in [*pairs, (self.before.dtype, self.after.dtype)] if a != b]
        return [f"{counted(self.count, 'cell')} changed", *words] if self.count else words


def compare_batches(before: Batch, after: Batch) -> list[FieldChange]:
    """Fields pair up by name, and those left over by role."""
    spare = [field for field in after.fields if before.named(field.name) is None]
    changes = []
    for field in before.fields:
        other = after.named(field.name)
        if other is None and field.role is not Role.OTHER:
            other = next((each for each in spare if each.role is field.role), None)
            spare = [each for each in spare if each is not other]
        changes.append(_compare(field, other))
    return changes + [_compare(None, field) for field in spare]


def _compare(before: Field | None, after: Field | None) -> FieldChange:
    if before is None or after is None or before.values.ndim != after.values.ndim:
        return FieldChange(before, after, None, None, 0)
    shapes = before.values.shape, after.values.shape
    shared: Any = (*(slice(min(sizes)) for sizes in zip(*shapes, strict=True)), ...)
    one, other = before.values[shared], after.values[shared]
    if "V" in (one.dtype.kind, other.dtype.kind) and one.dtype != other.dtype:
        differs = np.ones(one.shape, bool)
    else:
        # NaN differs from itself, but a NaN that stayed is no change.
        differs = (one != other) & ((one == one) | (other == other))
    differs = differs | (_present(before)[shared] != _present(after)[shared])
    changed_before, changed_after = (np.ones(shape, bool) for shape in shapes)
    changed_before[shared] = changed_after[shared] = differs
    return FieldChange(before, after, changed_before, changed_after, int(np.count_nonzero(differs)))


def _present(field: Field) -> Bools:
    """False on the zeros that fill out ragged rows."""
    shape, lengths = field.values.shape, field.ragged_lengths
    if lengths is None or len(shape) < 2 or len(lengths) != shape[0]:
        return np.broadcast_to(True, shape)
    present = np.arange(shape[1]) < lengths[:, None]
    return np.broadcast_to(present.reshape(shape[:2] + (1,) * (len(shape) - 2)), shape)


class Outcome(StrEnum):
    NEW = "new"
    STAYS = "still there"
    UNCHECKED = "not checked after"
    GONE = "gone"


def compare_findings(
    before: Sequence[Finding], after: Sequence[Finding], skipped_after: Sequence[Skipped]
) -> list[tuple[Outcome, Finding]]:
    """A fault is not called gone just because its check could not run."""
    earlier, later = ({finding.code for finding in findings} for findings in (before, after))
    unchecked = {skipped.code for skipped in skipped_after}
    outcomes = [(Outcome.STAYS if f.code in earlier else Outcome.NEW, f) for f in after]
    outcomes += [
        (Outcome.UNCHECKED if finding.code in unchecked else Outcome.GONE, finding)
        for finding in before
        if finding.code not in later
    ]
    return sorted(outcomes, key=lambda pair: list(Outcome).index(pair[0]))
