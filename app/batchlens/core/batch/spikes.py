"""Telling a spike from the usual noise of a loss, one call at a time, and finding its row."""

import math
from collections import deque
from statistics import median

import numpy as np

from batchlens.core.arrays import Array, Bools
from batchlens.core.batch import Axis, Batch, Role

# A loss that is not finite is the worst spike. Those that follow it at once are only its echo.
NOT_FINITE, ECHO = math.inf, math.ulp(0)
# The level comes from few losses, so that it keeps up with a steep fall; the noise from many.
_LEVEL_LOSSES, _NOISE_LOSSES, _FEWEST_LOSSES = 7, 64, 3
_NOISES_OF_A_SPIKE = 5
_LEAST_SHARE_OF_LEVEL = 0.1


class SpikeDetector:
    def __init__(self) -> None:
        self._latest: deque[float] = deque(maxlen=_LEVEL_LOSSES)
        self._changes: deque[float] = deque(maxlen=_NOISE_LOSSES)
        self._was_finite = True

    def rise(self, loss: float) -> float:
        """How far a spike stands above the losses before it; 0 for an ordinary loss."""
        if not math.isfinite(loss):
            return NOT_FINITE if self._was_finite else ECHO
        if len(self._latest) < _FEWEST_LOSSES:
            return 0.0
        level = median(self._latest)
        # A few changes may all be small by chance, so they count for more.
        noise = median(self._changes) * (1 + 8 / len(self._changes))
        least = max(_NOISES_OF_A_SPIKE * noise, _LEAST_SHARE_OF_LEVEL * abs(level))
        return loss - level if loss - level > least else 0.0

    def add(self, loss: float) -> None:
        self._was_finite = math.isfinite(loss)
        if self._was_finite:
            if self._latest:
                self._changes.append(abs(loss - self._latest[-1]))
            self._latest.append(loss)


def row_to_blame(batch: Batch, losses: Array, counted: Bools) -> int | None:
    """The row whose labels add most to the loss, beyond what those of a typical row would.

    `losses` are in the order of the batch's labels, less one step if the model shifts them.
    """
    roles = (Role.LABELS, Role.CLASSES, Role.DECODER_IDS, Role.IDS, Role.VALUES)
    field = next(filter(None, map(batch.field, roles)), None)
    if field is None or Axis.BATCH not in field.axes or not (rows := batch.size):
        return None
    width = field.batch_first.shape[1] if Axis.STEP in field.axes else 1
    if losses.size not in (rows, rows * width, rows * (width - 1)) or not counted.any():
        return None
    cells = np.stack([np.where(counted.ravel(), losses.ravel(), 0), counted.ravel()])
    is_batch_first = field.axes[0] is Axis.BATCH
    sums, counts = (
        cells.reshape(2, rows, -1).sum(2) if is_batch_first else cells.reshape(2, -1, rows).sum(1)
    )
    if not np.isfinite(sums).all():
        return int(np.isfinite(sums).argmin())
    means = np.sort(sums[counts > 0] / counts[counts > 0])
    excess = sums - counts * means[(len(means) - 1) // 2]
    return int(np.where(counts > 0, excess, -np.inf).argmax())
