"""The colours of a passage: what is trained, whose turn it is, and how large the loss is."""

import numpy as np

from batchlens.core.arrays import Array
from batchlens.gui.theme import theme

# For the light theme and the dark one. Green is kept for what is trained.
_ROLE_COLOURS = {
    "system": ("#7b5ea7", "#b9a1e3"),
    "user": ("#1f6fb2", "#6fb3ee"),
    "assistant": ("#b3540f", "#f0a066"),
    "tool": ("#b02f7a", "#ee8cc4"),
}
# Lightness moves one way, and the theme's text reads on all of them.
_LIGHT_LOSSES = np.array([(255, 250, 225), (253, 200, 110), (244, 105, 90)])
_DARK_LOSSES = np.array([(48, 44, 38), (128, 76, 20), (196, 44, 52)])


def trained_colour() -> str:
    return "#24523f" if theme().is_dark else "#c4ecd5"


def untrained_colour() -> str:
    return "#3d4250" if theme().is_dark else "#d6dae3"


def parting_colour() -> str:
    return "#6b4a12" if theme().is_dark else "#ffdf9e"


def role_colour(role: str) -> str:
    return _ROLE_COLOURS[role][theme().is_dark] if role in _ROLE_COLOURS else theme().muted


def loss_colours(shares: Array) -> Array:
    """RGB on a new last axis, for shares of the scale from 0 to 1."""
    stops, shares = _DARK_LOSSES if theme().is_dark else _LIGHT_LOSSES, np.nan_to_num(shares)
    channels = [np.interp(shares, (0, 0.5, 1), channel) for channel in stops.T]
    return np.stack(channels, -1).astype(np.uint8)
