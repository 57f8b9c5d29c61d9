"""Scaling: (value - offset) / scale, with both numbers taken from the training rows alone."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

import numpy as np

from batchlens.core.arrays import CACHED_ROWS, Array, Bools, Floats, Ints, Numbers
from batchlens.core.errors import InputError
from batchlens.core.recipe.settings.series import Scale
from batchlens.core.runtime.pieces import pieces, value_range
from batchlens.core.runtime.progress import allow_cancel

WHICH_SERIES = (
    "Each series has its own scaler. Give all the rows of a part with its name, as in "
    "unscale(y, 'test'), or name the series of each row with series_id=."
)


@dataclass(frozen=True)
class Scaler:
    offset: float = 0.0
    scale: float = 1.0
    # The offsets and the scales of the series, where each has its own.
    per_series: Floats | None = field(default=None, compare=False)

    def of(self, groups: Ints) -> Floats:
        """The offsets and the scales for these series."""
        if self.per_series is None:
            return np.broadcast_to([[self.offset], [self.scale]], (2, len(groups)))
        return self.per_series[:, groups]


def fit_scaler(values: Numbers, method: Scale, training: int | Bools) -> Scaler:
    """`training` is how many of the first rows to fit on, or which rows.

    Missing values are ignored. A column without spread is only shifted.
    """
    if method == "standard":
        return _standard(pieces(values, training))
    low, high = value_range(pieces(values, training))
    return Scaler() if np.isnan(low) else Scaler(low, high - low or 1.0)


def fit_each_series(
    values: Floats, method: Scale, training: Bools, edges: Ints, shared: Scaler
) -> Scaler:
    """`values` are in time order. A series without a training reading takes the `shared` scaler."""
    numbers = shared.of(edges[1:]).copy()
    # Some series at a time, as the work takes several times the room of their values.
    firsts = np.unique(edges[:-1] // CACHED_ROWS, return_index=True)[1]
    for first, stop in pairwise([*firsts, len(edges) - 1]):
        allow_cancel()
        some = slice(edges[first], edges[stop])
        is_used = training[some] & ~np.isnan(values[some])
        counts = np.add.reduceat(is_used, edges[first:stop] - some.start, dtype=np.int64)
        fitted = np.flatnonzero(counts)
        numbers[:, first + fitted] = _fit_runs(values[some][is_used], counts[fitted], method)
    return Scaler(shared.offset, shared.scale, numbers)


def _fit_runs(values: Floats, counts: Ints, method: Scale) -> tuple[Floats, Floats]:
    firsts = counts.cumsum() - counts
    offset = np.minimum.reduceat(values, firsts)
    above = values - offset.repeat(counts)
    if method == "standard":
        mean = np.add.reduceat(above, firsts) / counts
        squares = np.add.reduceat((above - mean.repeat(counts)) ** 2, firsts)
        offset, scale = offset + mean, np.sqrt(squares / counts)
    else:
        scale = np.maximum.reduceat(above, firsts)
    return offset, np.where(scale > 0, scale, 1)


def unscaled(values: Any, offset: Array, scale: Array, is_time_first: bool) -> Any:
    """For an array or a tensor. The axis of a single column may be left out."""
    is_tensor = hasattr(values, "new_tensor")
    values = values if is_tensor else np.asarray(values)
    shape, columns = tuple(values.shape), offset.shape[-1]
    if columns > 1 and shape[-1:] != (columns,):
        raise InputError(f"The last axis must hold the {columns} columns; the shape is {shape}.")
    if offset.ndim == 1 or len(offset) == 1:
        offset, scale = offset.ravel(), scale.ravel()
    else:
        has_steps = len(shape) > 2 or (columns == 1 and len(shape) == 2 and shape[1] > 1)
        axis = int(is_time_first and has_steps)
        if len(shape) <= axis + (columns > 1) or shape[axis] != len(offset):
            raise InputError(WHICH_SERIES)
        sizes = [*[1] * (len(shape) - 1), columns]
        sizes[axis] = len(offset)
        offset, scale = offset.reshape(sizes), scale.reshape(sizes)
    if is_tensor:
        # Half precision cannot hold a large reading.
        values = values.double() if values.element_size() == 8 else values.float()
        offset, scale = values.new_tensor(offset), values.new_tensor(scale)
    return values * scale + offset


def _standard(training: Iterator[Floats]) -> Scaler:
    # Measured from a low value, so that large readings keep their small differences.
    low, count, total, squares = np.nan, 0, 0.0, 0.0
    for piece in training:
        if not count:
            low = float(np.fmin.reduce(piece, initial=np.nan))
        above = piece - low
        holes = np.flatnonzero(np.isnan(above))
        above[holes] = 0
        count += len(above) - len(holes)
        total += float(above.sum())
        squares += float(np.einsum("i,i", above, above))
    if not count:
        return Scaler()
    mean = total / count
    return Scaler(low + mean, max(squares / count - mean * mean, 0.0) ** 0.5 or 1.0)
