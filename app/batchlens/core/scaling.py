"""Scaling: (value - offset) / scale, with both numbers taken from the training rows alone."""

from dataclasses import dataclass

import numpy as np

from batchlens.core.arrays import Floats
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
    holes = np.flatnonzero(np.isnan(training_values))
    count = len(training_values) - len(holes)
    centred = training_values - low
    centred[holes] = 0
    mean = float(centred.sum()) / count
    centred -= mean
    centred[holes] = 0
    return Scaler(low + mean, float(np.sqrt(np.einsum("i,i", centred, centred) / count)) or 1.0)
