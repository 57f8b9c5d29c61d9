"""Reading the series out of a batch's windows and their targets."""

from dataclasses import dataclass

import numpy as np

from batchlens.checks.rows import CheckedRows
from batchlens.core.arrays import Array, Bools, Ints
from batchlens.core.batch import Axis, Role
from batchlens.core.batch.steps import by_step

MOST_TARGETS = 16


def windows_of(rows: CheckedRows) -> tuple[Array, Array | None] | None:
    """x as (rows, steps, features) and y as (rows, horizon, targets)."""
    if rows.input is None or rows.input.role is not Role.VALUES or not rows.values.size:
        return None
    x = rows.values.reshape(rows.count, rows.width, -1)
    field = rows.batch.field(Role.TARGETS)
    if field is None or Axis.BATCH not in field.axes or not field.values.size:
        return x, None
    y = by_step(field) if Axis.STEP in field.axes else field.batch_first
    if len(y) != rows.count:
        return x, None
    is_one_step = y.ndim == 1 or (y.ndim == 2 and y.shape[1] == x.shape[2])
    return x, y.reshape(rows.count, 1 if is_one_step else y.shape[1], -1)


def repeats_of(x: Array, y: Array, candidates: Ints | None = None) -> Ints:
    """Each (target, step, feature) at which x holds y's first step in every window."""
    first = y[:, 0, :MOST_TARGETS]
    if candidates is None:
        candidates = np.argwhere(_same(first[0, :, None, None], x[0]))
    # Most fall at once, so a few rows spare the comparison of them all.
    for rows in (slice(1, 4), slice(4, 32), slice(32, None), slice(0, 1)):
        target, step, feature = candidates.T
        candidates = candidates[_same(first[rows][:, target], x[rows][:, step, feature]).all(0)]
    return candidates


def _same(one: Array, other: Array) -> Bools:
    if one.dtype != other.dtype:
        one, other = one.astype(np.float32), other.astype(np.float32)
    return np.asarray((one == other) | ((one != one) & (other != other)))


@dataclass(frozen=True)
class Thread:
    """How to read one column of the series out of a window, its targets included."""

    feature: int
    target: int
    # Where y starts to hold steps that x does not; None without targets.
    first_new: int | None

    @classmethod
    def of(cls, x: Array, y: Array | None) -> "Thread":
        changes = (x[:, 1:] != x[:, :-1]).sum((0, 1))
        # Near ties go to the earlier column, so that the choice hardly depends on the batch.
        liveliest = int((changes >= 0.9 * changes.max()).argmax())
        if y is None:
            return cls(liveliest, 0, None)
        has_all = y.shape[2] == x.shape[2]
        chosen = liveliest if has_all else 0
        for target, step, feature in repeats_of(x, y).tolist():
            overlap = x.shape[1] - step
            if target == chosen and overlap < y.shape[1] and len(np.unique(x[:, :, feature])) > 2:
                return cls(feature, chosen, overlap)
        if has_all:
            return cls(chosen, chosen, 0)
        distance = np.nan_to_num(np.abs(x[:, -1] - y[:, 0, :1].astype(float))).sum(0)
        return cls(int(distance.argmin()), chosen, 0)

    def series(self, x: Array, y: Array | None) -> Array:
        """(rows, steps): the inputs, then the targets."""
        inputs = x[:, :, min(self.feature, x.shape[2] - 1)]
        targets = (
            inputs[:, :0] if y is None else y[:, self.first_new :, min(self.target, y.shape[2] - 1)]
        )
        return np.concatenate([inputs, targets], axis=1, dtype=np.float32)
