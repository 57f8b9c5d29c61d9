"""The one mask decoder: what a mask's numbers mean, judged by what lies under them."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from batchlens.core.arrays import Array, Bools
from batchlens.core.batch import Axis, Field, Role
from batchlens.core.batch.steps import by_step, equals_in_every_feature, is_uniform

# In an additive mask anything milder is a bias, such as ALiBi.
BLOCKING_SCORE = -1e3
_PIECE = 2**16


@dataclass(frozen=True, eq=False)
class DecodedMask:
    field: Field
    # Floats to add to the scores: 0 or a bias where attention may go, and very negative elsewhere.
    is_additive: bool
    # Floats of 0 and 1, which hide nothing if they are added.
    is_float_switch: bool
    # What a value other than 0 stands on. None if nothing tells.
    hides_where_true: bool | None

    def allows(self, cells: Array) -> Bools:
        """`cells` are any part of the field's values."""
        if self.is_additive:
            return np.asarray(cells > BLOCKING_SCORE)
        return np.asarray((cells != 0) != bool(self.hides_where_true))


def decode_mask(field: Field, inputs: Array | None, filler: float | None = None) -> DecodedMask:
    """For a mask over steps or over queries and keys. `inputs` is (batch, length, ...)."""
    values, is_float = field.values, field.values.dtype.kind == "f"
    is_additive = is_float and bool(values.min(initial=0) < 0 or not values.any())
    is_float_switch = is_float and is_binary(values) and not is_uniform(values.ravel())
    hides = _hides_where_true(field, inputs, filler) if values.size else None
    return DecodedMask(field, is_additive, is_float_switch, hides)


def _hides_where_true(field: Field, inputs: Array | None, filler: float | None) -> bool | None:
    if Axis.KEY in field.axes:
        # Every real step may attend to itself.
        matrix = by_query(field)
        on = (matrix[:, 0] if matrix.shape[1] == 1 else np.diagonal(matrix, 0, 1, 2)) != 0
        if on.all() or not on.any():
            return not on.any()
    elif field.role in (Role.MASK, Role.PADDING_MASK):
        return field.role is Role.PADDING_MASK
    elif Axis.STEP in field.axes:
        on = by_step(field) != 0
    else:
        return None
    is_over_inputs = inputs is not None and inputs.shape[:2] == on.shape
    return marks_padding(on, inputs, filler) if inputs is not None and is_over_inputs else None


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
    return values.dtype.kind == "b" or _holds_throughout(values, lambda v: (v == 0) | (v == 1))


def is_switch(values: Array) -> bool:
    """Whether these could be a mask in any form: 0 and 1, or 0 and a blocking score."""
    return is_binary(values) or (
        values.dtype.kind == "f"
        and _holds_throughout(values, lambda v: (v == 0) | (v < BLOCKING_SCORE))
    )


def _holds_throughout(values: Array, test: Callable[[Array], Bools]) -> bool:
    """In pieces that stay in the cache. Most fields fail in the first."""
    if values.size <= _PIECE:
        return bool(test(values).all())
    pieces = np.nditer(values, ("external_loop", "buffered"), buffersize=_PIECE)
    return all(test(np.asarray(piece)).all() for piece in pieces)


def by_query(field: Field) -> Array:
    """An attention mask as (batch or 1, query or 1, key), of its first head."""
    values = field.batch_first
    if Axis.BATCH not in field.axes:
        values = values[None]
    while values.ndim > 3 and values.size:
        values = values[:, 0]
    return values if values.ndim == 3 else values[:, None]
