"""Telling a spike from the usual noise of a loss, one call at a time."""

import math
from collections import deque
from statistics import median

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
