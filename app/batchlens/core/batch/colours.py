"""Colour as a pure function of the value, so that it is the same in every view and run."""

import colorsys

import numpy as np
from numpy.typing import NDArray

from batchlens.core.arrays import Array

Colours = NDArray[np.uint8]

_GOLDEN_TURN = (3 - 5**0.5) / 2
# Neighbouring ids get distant hues. All are light, so that dark text reads on any of them.
_TOKEN_PALETTE = np.array(
    [
        colorsys.hls_to_rgb(index * _GOLDEN_TURN % 1, (0.74, 0.81, 0.87)[index % 3], 0.68)
        for index in range(509)
    ]
)
_TOKEN_PALETTE = (_TOKEN_PALETTE * 255).astype(np.uint8)

# Lightness rises steadily, so the scale reads without colour vision and in print.
_HEAT_STOPS = np.array(
    [(38, 35, 105), (44, 96, 165), (42, 157, 160), (140, 205, 115), (252, 236, 130)]
)
_HEAT_PALETTE = np.stack(
    [np.interp(np.linspace(0, 4, 256), range(5), channel) for channel in _HEAT_STOPS.T], axis=-1
).astype(np.uint8)


def token_colours(ids: Array) -> Colours:
    """RGB for each id, on a new last axis."""
    return _TOKEN_PALETTE.take(np.asarray(ids, np.int64) % len(_TOKEN_PALETTE), axis=0)


def heat_colours(values: Array, low: float | Array, high: float | Array) -> Colours:
    """RGB from dark at `low` to light at `high`. NaN and a flat range get the middle."""
    with np.errstate(all="ignore"):
        shares = (np.asarray(values, np.float64) - low) / (high - low)
    steps: Array = np.nan_to_num(shares, nan=0.5).clip(0, 1) * 255
    colours: Colours = _HEAT_PALETTE.take(steps.astype(np.intp), axis=0)
    return colours
