"""Whether a mask is true on real steps or on padding, judged by what lies under it."""

import numpy as np

from batchlens.core.arrays import Array, Bools
from batchlens.core.batch import Axis, Field
from batchlens.core.batch.steps import equals_in_every_feature, is_uniform

# In an additive mask anything milder is a bias, such as ALiBi.
BLOCKING_SCORE = -1e3


def marks_padding(on: Bools, values: Array, filler: float | None) -> bool | None:
    """`on` is (batch, length), and `filler` the pad id or mask value. None if nothing tells."""
    if filler is not None:
        fills = equals_in_every_feature(values, filler)
        if fills.all():
            return None
        if fills[~on].all():
            return False
        if fills[on].all():
            return True
    under_on, under_off = is_uniform(values[on]), is_uniform(values[~on])
    if under_on == under_off:
        return None
    # One marked cell is always uniform, so it proves nothing unless it stands at an edge.
    return under_on if under_off or is_edge_shaped(on) else None


def is_edge_shaped(on: Bools) -> bool:
    """Whether each row switches at most once, as a mask of one-sided padding does."""
    return bool(((on[:, 1:] != on[:, :-1]).sum(1) <= 1).all())


def is_square(values: Array) -> bool:
    return values.ndim > 1 and values.shape[-1] == values.shape[-2] > 1


def is_binary(values: Array) -> bool:
    return values.dtype.kind == "b" or bool(((values == 0) | (values == 1)).all())


def is_additive(values: Array) -> bool:
    """Zero where attention may go, and very negative elsewhere."""
    return values.dtype.kind == "f" and not (values > 0).any()


def by_query(field: Field) -> Array:
    """An attention mask as (batch or 1, query or 1, key), of its first head."""
    values = field.batch_first
    if Axis.BATCH not in field.axes:
        values = values[None]
    while values.ndim > 3 and values.size:
        values = values[:, 0]
    return values if values.ndim == 3 else values[:, None]


def own_step(matrix: Array) -> Array:
    """Each step's entry for attending to itself."""
    return matrix[:, 0] if matrix.shape[1] == 1 else np.diagonal(matrix, axis1=1, axis2=2)


def blocks_where_true(field: Field, inputs: Array | None, filler: float | None) -> bool | None:
    """The polarity of an attention mask. Every real step may attend to itself."""
    own = own_step(by_query(field)) != 0
    if own.all() or not own.any():
        return not own.any()
    if inputs is None or inputs.shape[:2] != own.shape:
        return None
    return marks_padding(own, inputs, filler)
