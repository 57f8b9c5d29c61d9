"""Short names for the array types used throughout."""

from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Ints = NDArray[np.integer[Any]]
Floats = NDArray[np.floating[Any]]
Bools = NDArray[np.bool_]


class Numbers(Protocol):
    """An array of floats, or something that makes only the rows that are asked for."""

    def __len__(self) -> int: ...

    def __getitem__(self, rows: slice | Ints, /) -> Floats: ...


# Work on this many rows at a time stays in the processor's cache.
CACHED_ROWS = 2**16
