"""Which steps' outputs were seen to depend on which, laid out like an attention mask."""

from collections.abc import Sequence
from enum import IntEnum

import numpy as np

from batchlens.core.arrays import Array, Ints
from batchlens.core.batch.attention import MaskReason, RowAttention
from batchlens.core.measured import Influence

# A row's own mask holds for one layer, and the next may pass on what it hid.
_FORBIDDING = (MaskReason.PADDING, MaskReason.FUTURE, MaskReason.OTHER_DOCUMENT)


class Dependence(IntEnum):
    """Of a query's output on a key."""

    UNMEASURED = 0
    NONE = 1
    MOVES = 2
    LEAKS = 3


class RowInfluence:
    def __init__(self, influences: Sequence[Influence], length: int) -> None:
        # A key takes the narrowest experiment that changed it. Line 0 stands for none.
        self._influences = sorted(influences, key=lambda one: one.changed[0] - one.changed[1])
        self._line_of_key = np.zeros(length, int)
        self._lines = np.zeros((len(influences) + 1, length), np.uint8)
        for number, influence in enumerate(self._influences, 1):
            line, (first, end) = self._lines[number], influence.changed
            self._line_of_key[first:end] = number
            line[slice(*influence.watched)] = Dependence.NONE
            line[[step for step in influence.moved if 0 <= step < length]] = Dependence.MOVES
            if end - first > 1:  # each of these moves with itself, which hides all else
                line[first:end] = Dependence.UNMEASURED

    def changed_with(self, key: int) -> tuple[int, int] | None:
        """The steps that were changed in the experiment on this key."""
        number = self._line_of_key[key]
        return self._influences[number - 1].changed if number else None

    def dependences(self, intended: RowAttention, queries: Ints, keys: Ints) -> Array:
        """The `Dependence` of each (query, key)."""
        cells: Array = self._lines[self._line_of_key[keys], queries[:, None]]
        is_forbidden = np.isin(intended.reasons(queries, keys), _FORBIDDING)
        cells[(cells == Dependence.MOVES) & is_forbidden] = Dependence.LEAKS
        if intended.real is not None:  # nobody reads the output on padding
            cells[~intended.real[queries]] = Dependence.UNMEASURED
        return cells
