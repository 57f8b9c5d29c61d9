"""Scaling: (value - offset) / scale, with both numbers taken from the training rows alone."""

from dataclasses import dataclass

import numpy as np

from batchlens.core.arrays import Floats
from batchlens.core.forecasting.columns import CACHED_ROWS
from batchlens.core.settings.series import Scale


@dataclass(frozen=True)
class Scaler:
    offset: float = 0.0
    scale: float = 1.0

    def apply(self, values: Floats) -> Floats:
        return (values - self.offset) / self.scale


def fit_scaler(training_values: Floats, method: Scale) -> Scaler:
    """Missing values are ignored. A column without spread is only shifted."""
    if method == "none" or not len(training_values):
        return Scaler()
    low, high = float(np.fmin.reduce(training_values)), float(np.fmax.reduce(training_values))
    if not low < high:
        return Scaler(0.0 if np.isnan(low) else low)
    if method == "minmax":
        return Scaler(low, high - low)
    # Measured from the lowest value, so that large readings keep their small differences.
    count, total, squares = 0, 0.0, 0.0
    for first in range(0, len(training_values), CACHED_ROWS):
        above = training_values[first : first + CACHED_ROWS] - low
        holes = np.flatnonzero(np.isnan(above))
        above[holes] = 0
        count += len(above) - len(holes)
        total += float(above.sum())
        squares += float(np.einsum("i,i", above, above))
    mean = total / count
    return Scaler(low + mean, max(squares / count - mean * mean, 0.0) ** 0.5 or 1.0)
