"""Which steps of a batch are real and which are padding, however the batch says so."""

import math
from enum import StrEnum

import numpy as np

from batchlens.core.arrays import Array, Bools, Ints
from batchlens.core.batch import Axis, Batch, Field, Role
from batchlens.core.recipe.settings.facts import Facts


class Evidence(StrEnum):
    """What told the real steps from the padding."""

    MASK = "mask"
    LENGTHS = "lengths"
    VALUE = "value"  # the pad id or the mask value
    NONE = "none"


def input_field(batch: Batch) -> Field | None:
    """The sequences that the other fields describe: token ids, or else float inputs."""
    for role in (Role.IDS, Role.VALUES):
        for field in batch.texts()[0].fields:
            if field.role is role and Axis.STEP in field.axes:
                return field
    return None


def by_step(field: Field) -> Array:
    """A view of a field that has a step axis as (batch, length, ...)."""
    axes = field.axes
    if axes[:2] == (Axis.BATCH, Axis.STEP):
        return field.values
    if Axis.BATCH not in axes:
        return np.moveaxis(field.values, axes.index(Axis.STEP), 0)[None]
    return np.moveaxis(field.values, (axes.index(Axis.BATCH), axes.index(Axis.STEP)), (0, 1))


def step_field(batch: Batch, shape: tuple[int, ...], *roles: Role) -> Field | None:
    """The first field in one of the roles with one value for each of `shape`'s steps."""
    for field in batch.fields:
        if field.role in roles and Axis.STEP in field.axes and by_step(field).shape == shape[:2]:
            return field
    return None


def real_steps(batch: Batch, facts: Facts) -> Bools | None:
    """(batch, length), true on real steps; None if the batch holds no sequences."""
    field = input_field(batch)
    return None if field is None else find_real_steps(batch, field, facts)[0]


def find_real_steps(batch: Batch, field: Field, facts: Facts) -> tuple[Bools, Evidence]:
    batch, values = batch.text_of(field), by_step(field)
    rows, width = values.shape[:2]
    if mask := step_field(batch, values.shape, Role.MASK, Role.PADDING_MASK):
        on: Bools = by_step(mask) != 0
        return (on if mask.role is Role.MASK else ~on), Evidence.MASK
    lengths = field.ragged_lengths
    if lengths is None and (stated := batch.field(Role.LENGTHS)) and stated.values.size == rows:
        lengths = stated.values.reshape(-1)
    if lengths is not None and len(lengths) == rows:
        at_front = np.arange(width) < lengths[:, None]
        pads_left = _pads_left(batch, field, ~at_front, facts)
        return (at_front[:, ::-1] if pads_left else at_front), Evidence.LENGTHS
    if field.role is Role.IDS and facts.pad_id is not None and values.ndim == 2 and width:
        return without_edge_padding(values, facts), Evidence.VALUE
    if field.role is Role.VALUES and facts.mask_value is not None:
        return ~equals_in_every_feature(values, facts.mask_value), Evidence.VALUE
    return np.ones((rows, width), bool), Evidence.NONE


def filler_of(field: Field, facts: Facts) -> float | None:
    """The value that pads these inputs."""
    return facts.mask_value if field.role is Role.VALUES else facts.pad_id


def _pads_left(batch: Batch, field: Field, on_right: Bools, facts: Facts) -> bool:
    """Lengths leave the side open. Where the inputs fit both, take the one that is no fault."""
    if field.ragged_lengths is not None:
        return False
    witnesses = [(field, filler_of(field, facts))]
    if labels := step_field(batch, on_right.shape, Role.LABELS):
        witnesses.append((labels, facts.ignore_id))
    for witness, filler in witnesses:
        values = by_step(witness)
        left, right = (_is_filled(values[cells], filler) for cells in (on_right[:, ::-1], on_right))
        if left != right:
            return left > right
    return facts.task == "generation"


def _is_filled(cells: Array, filler: float | None) -> int:
    """How much the cells look like padding: 0 if they differ, 2 if all are the filler."""
    return is_uniform(cells) + bool((cells == filler).all())


def without_edge_padding(ids: Array, facts: Facts) -> Bools:
    """All but the pad ids at either end. One of them is text if it also starts or ends texts."""
    text = ids != facts.pad_id
    first, end = extent(text)
    if facts.pad_id in facts.eos_id:
        end = end + (end > 0)
    elif facts.pad_id == facts.bos_id:
        first = first - 1
    return between(first, end, ids.shape[1])


def equals_in_every_feature(values: Array, number: float) -> Bools:
    equal = np.isnan(values) if math.isnan(number) else values == number
    return np.asarray(equal.all(axis=tuple(range(2, values.ndim))))


def any_within(cells: Array, kept_axes: int) -> Bools:
    """`any_within(cells, 1)` has one answer for each row, and 2 one for each step."""
    return np.asarray(cells.any(tuple(range(kept_axes, cells.ndim))))


def is_uniform(cells: Array) -> bool:
    """Whether all are the same, as padding is. NaN counts as equal to itself."""
    if not cells.size:
        return True
    return bool(((cells == cells[0]) | (cells != cells)).all())


def extent(cells: Bools) -> tuple[Ints, Ints]:
    """Each row's first true step and the step after its last; (0, 0) for a row with none."""
    if not cells.shape[1]:
        return np.zeros(len(cells), int), np.zeros(len(cells), int)
    first = cells.argmax(1)
    end = cells.shape[1] - cells[:, ::-1].argmax(1)
    return first, end * cells[np.arange(len(cells)), first]


def between(first: Array, end: Array, width: int) -> Bools:
    steps = np.arange(width, dtype=np.int32)
    # Comparing within one narrow dtype is several times quicker.
    first, end = first.astype(np.int32)[:, None], end.astype(np.int32)[:, None]
    return np.asarray((steps >= first) & (steps < end))


def moved(cells: Array, by: int) -> Array:
    """`moved(cells, by)[:, t]` is `cells[:, t + by]`, and zero beyond the edge."""
    if not by:
        return cells
    result = np.zeros_like(cells)
    if by > 0:
        result[:, :-by] = cells[:, by:]
    else:
        result[:, -by:] = cells[:, :by]
    return result


def repeated_tail(values: Array) -> Bools | None:
    """Cells that look like padding with no help: one value that only ever fills out rows."""
    if values.shape[1] < 3 or len(values) < 2:
        return None
    features = tuple(range(1, values.ndim - 1))
    repeating = np.flatnonzero((values[:, -1] == values[:, -2]).all(features))
    if not len(repeating):
        return None
    filler = (values == values[repeating[0], -1]).all(tuple(range(2, values.ndim)))
    _, end = extent(~filler)
    tails = values.shape[1] - end
    only_at_ends = filler.sum() == tails.sum()
    if only_at_ends and end.all() and len(set(tails.tolist())) > 1 and (tails > 1).sum() > 1:
        return np.asarray(filler)
    return None
