"""Telling a .npy file of token ids from one of batches, without loading Polars."""

from pathlib import Path
from typing import Any

import numpy as np


def one_axis_of_ids(path: Path) -> "np.memmap[Any, Any] | None":
    if path.suffix.lower() != ".npy":
        return None
    try:
        array = np.lib.format.open_memmap(path, "r")
    except Exception:  # the reader of batches says what is wrong with it
        return None
    return array if array.ndim == 1 and array.dtype.kind in "iu" else None
