"""Reading a batch's windows: the inputs, and what lies over the horizon."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from batchlens.checks.hashing import Hashes, step_hashes
from batchlens.checks.rows import CheckedRows, called
from batchlens.core.arrays import Array, Bools, Ints
from batchlens.core.batch import Axis, Field, Role
from batchlens.core.batch.features import TARGET
from batchlens.core.batch.steps import by_step, extent

MOST_TARGETS = 16
# Of a wider field, this many features are read: the first and the last.
MOST_FEATURES = 64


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
    """The input that a target seems to continue, as far as single windows show it."""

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


class WindowColumn(NamedTuple):
    field: str
    role: Role
    feature: int
    # Empty where the batch gives none.
    name: str
    is_alone: bool

    def __str__(self) -> str:
        name, number = self.name.removesuffix(TARGET), f"feature {self.feature}"
        which = number if name in ("", number) else repr(name)
        return called(self.field) + ("" if self.is_alone and not self.name else f" ({which})")


@dataclass(frozen=True, eq=False)
class Windows:
    """Each row's last input comes just before its horizon. What a mask hides is NaN."""

    # Both are (rows, steps, columns), and `columns` describes one's and then the other's.
    past: Array
    ahead: Array
    columns: tuple[WindowColumn, ...]
    # How many of the last steps of `past` are no padding.
    lengths: Ints
    # (rows, steps) of `past`: equal for one step of a series, whichever window holds it.
    keys: Hashes

    @classmethod
    def of(cls, rows: CheckedRows) -> "Windows | None":
        if (windows := windows_of(rows)) is None or rows.input is None:
            return None
        (x, y), width, targets = windows, rows.width, rows.batch.field(Role.TARGETS)
        past = [(rows.input, x)]
        ahead = [(targets, y)] if targets and y is not None else []
        horizon = 0 if y is None else y.shape[1]
        for field in rows.fields(Role.COVARIATES, Role.KNOWN):
            values = _steps_of(field, rows.count)
            is_known, steps = field.role is Role.KNOWN, values.shape[1]
            if steps == width + horizon * is_known:
                past.append((field, values[:, :width]))
            if is_known and horizon and steps in (horizon, width + horizon):
                ahead.append((field, values[:, -horizon:]))
        (inputs, columns), (later, more) = _side_by_side(past, x), _side_by_side(ahead, x)
        first, end = extent(rows.attended)
        if not rows.attended.all():
            inputs[~rows.attended] = np.nan
            moved = (np.arange(width) + end[:, None]) % width
            inputs = np.take_along_axis(inputs, moved[..., None], axis=1)
        later[~_real_ahead(rows, later.shape[1])] = np.nan
        return cls(inputs, later, (*columns, *more), end - first, _keys(rows, inputs, columns))

    @property
    def x(self) -> Array:
        return self.past[..., : self._count(Role.VALUES)]

    @property
    def y(self) -> Array | None:
        return self.ahead[..., :count] if (count := self._count(Role.TARGETS)) else None

    def _count(self, role: Role) -> int:
        return sum(column.role is role for column in self.columns)


def _steps_of(field: Field, rows: int) -> Array:
    """(rows, steps, features), with no steps if it has another layout."""
    if not {Axis.BATCH, Axis.STEP} <= set(field.axes) or not field.values.size:
        return np.zeros((rows, 0, 0))
    values = by_step(field)
    return values.reshape(rows, values.shape[1], -1) if len(values) == rows else values[:, :0]


def _side_by_side(parts: list[tuple[Field, Array]], x: Array) -> tuple[Array, list[WindowColumn]]:
    arrays, columns = [], []
    for field, values in parts:
        count, names, half = values.shape[2], field.feature_names, MOST_FEATURES // 2
        kept = [*range(count)] if count <= MOST_FEATURES else [*range(half), *range(count)[-half:]]
        arrays.append(values if count <= MOST_FEATURES else values[..., kept])
        columns += [
            WindowColumn(field.name, field.role, i, names[i] if i < len(names) else "", count == 1)
            for i in kept
        ]
    joined = np.concatenate(arrays or [x[:, :0, :0]], axis=2, dtype=np.float32, casting="unsafe")
    return joined, columns


def _real_ahead(rows: CheckedRows, horizon: int) -> Bools:
    real: Bools = np.ones((rows.count, horizon), bool)
    for field in rows.fields(Role.DECODER_MASK):
        if field.values.shape in (real.shape, (*real.shape, 1)):
            real &= field.values.reshape(real.shape) != 0
    # The first lengths are those of the inputs.
    for field in rows.fields(Role.LENGTHS)[1:]:
        if field.values.shape == (rows.count,):
            real &= np.arange(horizon) < field.values[:, None]
    return real


def _keys(rows: CheckedRows, past: Array, columns: list[WindowColumn]) -> Hashes:
    """A stated time tells the steps apart, where covariates may be relative to the window."""
    parts, time = past, rows.batch.field(Role.TIME)
    if time is not None and time.values.size and len(time.values) == rows.count:
        steps = time.values.reshape(rows.count, -1)[:, :1] + np.arange(-rows.width, 0)
        stated = [steps[..., None], past[..., [c.role is Role.VALUES for c in columns]]]
        for field in rows.fields(Role.STATIC):
            stated.append(field.values.reshape(rows.count, 1, -1).repeat(rows.width, axis=1))
        parts = np.concatenate(stated, axis=2, dtype=np.float32)
    return step_hashes(parts)
