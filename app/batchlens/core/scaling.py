"""Scaling: (value - offset) / scale, with both numbers taken from the training rows alone."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from batchlens.core.arrays import CACHED_ROWS, Bools, Floats
from batchlens.core.progress import allow_cancel
from batchlens.core.settings.series import Scale


@dataclass(frozen=True)
class Scaler:
    offset: float = 0.0
    scale: float = 1.0


def fit_scaler(values: Floats, method: Scale, is_training: Bools | None = None) -> Scaler:
    """Missing values are ignored. A column without spread is only shifted."""
    pieces = _pieces(values, is_training)
    return _standard(pieces) if method == "standard" else _minmax(pieces)


def _pieces(values: Floats, is_training: Bools | None) -> Iterator[Floats]:
    for first in range(0, len(values), CACHED_ROWS):
        allow_cancel()
        rows = slice(first, first + CACHED_ROWS)
        yield values[rows] if is_training is None else values[rows][is_training[rows]]


def _minmax(pieces: Iterator[Floats]) -> Scaler:
    low = high = np.nan
    for piece in pieces:
        low, high = np.fmin.reduce(piece, initial=low), np.fmax.reduce(piece, initial=high)
    return Scaler() if np.isnan(low) else Scaler(float(low), float(high - low) or 1.0)


def _standard(pieces: Iterator[Floats]) -> Scaler:
    # Measured from a low value, so that large readings keep their small differences.
    low, count, total, squares = np.nan, 0, 0.0, 0.0
    for piece in pieces:
        if not count:
            low = float(np.fmin.reduce(piece, initial=np.nan))
        above = piece - low
        count += len(above)
        if np.isnan(subtotal := above.sum()):
            holes = np.flatnonzero(np.isnan(above))
            above[holes] = 0
            count, subtotal = count - len(holes), above.sum()
        total += float(subtotal)
        squares += float(np.einsum("i,i", above, above))
    if not count:
        return Scaler()
    mean = total / count
    return Scaler(low + mean, max(squares / count - mean * mean, 0.0) ** 0.5 or 1.0)
