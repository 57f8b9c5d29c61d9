"""Whether one number for each row is its length or its class."""

import numpy as np

from batchlens.core.arrays import Array, Ints
from batchlens.core.batch import Field
from batchlens.core.batch.steps import by_step, equals_in_every_feature, extent, is_uniform

# Class labels do not rise and fall with this many different lengths.
_LENGTHS_BEYOND_CHANCE = 4


def are_lengths(
    values: Array, inputs: Array, mask: Field | None, filler: float | None, may_be_off: bool
) -> bool:
    """`inputs` is (batch, length, ...), and `filler` its pad id or mask value if that is known.

    With `may_be_off`, nothing else explains numbers that follow the lengths at a small distance.
    """
    rows, width = inputs.shape[:2]
    if values.shape != (rows,) or values.dtype.kind not in "iu" or rows < 2 or not width:
        return False
    if mask:
        seen = (by_step(mask) != 0).sum(1)
    elif filler is None:
        seen = _lengths_by_shortest(values, inputs)
    else:
        seen = _unpadded_lengths(inputs, filler)
    offsets = values - seen
    is_steady = is_uniform(offsets) and abs(offsets[0]) <= 2 and values.min() > 0
    if (
        is_steady
        and (may_be_off or not offsets[0])
        and len(np.unique(seen)) >= _LENGTHS_BEYOND_CHANCE
    ):
        return True  # right, or wrong by a start and an end token at most
    if may_be_off and _are_lengths_gone_wrong(values, inputs, seen):
        return True
    agree = offsets == 0
    too_long = (values > width) & (seen == width)
    on_a_padded_row = bool((agree & (seen < width)).any() and values.max() > 1)
    if agree.all():
        return on_a_padded_row or bool(width > 2)
    # One class label may equal its row's length by chance, and no slip makes a length 0.
    is_mostly_right = (agree | too_long).all() or (agree.mean() > 0.6 and values[~agree].all())
    return bool(on_a_padded_row and is_mostly_right and not is_uniform(values[agree]))


def _are_lengths_gone_wrong(values: Array, inputs: Array, seen: Ints) -> bool:
    """Taken after padding, sorted without their rows, or of rows padded with another id."""
    rows, width = inputs.shape[:2]
    if (
        rows >= _LENGTHS_BEYOND_CHANCE
        and width > _LENGTHS_BEYOND_CHANCE
        and (values == width).all()
    ):
        return True
    if len(np.unique(values)) < _LENGTHS_BEYOND_CHANCE:
        return False
    by_shortest = _lengths_by_shortest(values, inputs)
    return np.array_equal(np.sort(values), np.sort(seen)) or np.array_equal(values, by_shortest)


def _lengths_by_shortest(values: Array, inputs: Array) -> Ints:
    """With the filler that the shortest row ends in."""
    return _unpadded_lengths(inputs, float(inputs[values.argmin()].flat[-1]))


def _unpadded_lengths(inputs: Array, filler: float) -> Ints:
    first, end = extent(~equals_in_every_feature(inputs, filler))
    return end - first if (end == inputs.shape[1]).all() else end
