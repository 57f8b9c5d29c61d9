"""Scaling: (value - offset) / scale, with both numbers taken from the training rows alone."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from batchlens.core.arrays import Bools, Floats, Numbers
from batchlens.core.recipe.settings.series import Scale
from batchlens.core.runtime.pieces import pieces, value_range


@dataclass(frozen=True)
class Scaler:
    offset: float = 0.0
    scale: float = 1.0


def fit_scaler(values: Numbers, method: Scale, training: int | Bools) -> Scaler:
    """`training` is how many of the first rows to fit on, or which rows.

    Missing values are ignored. A column without spread is only shifted.
    """
    if method == "standard":
        return _standard(pieces(values, training))
    low, high = value_range(pieces(values, training))
    return Scaler() if np.isnan(low) else Scaler(low, high - low or 1.0)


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
