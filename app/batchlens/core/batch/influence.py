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
        # The narrowest experiment on a cell has the last word.
        self._influences = sorted(influences, key=lambda one: one.changed[0] - one.changed[1])
        is_changed = np.zeros(length, bool)
        for influence in influences:
            is_changed[slice(*influence.changed)] = True
        # Only the changed keys have a line of their own. The others share line 0.
        self._line_of_key = is_changed.cumsum() * is_changed
        self._lines = np.zeros((is_changed.sum() + 1, length), np.uint8)
        for influence in self._influences:
            queries = _telling_queries(influence, length)
            found = np.where(np.isin(queries, influence.moved), Dependence.MOVES, Dependence.NONE)
            self._lines[self._line_of_key[slice(*influence.changed), None], queries] = found
        self.watched = range(
            min(one.watched[0] for one in influences), max(one.watched[1] for one in influences)
        )

    def changed_with(self, query: int, key: int) -> tuple[int, int] | None:
        """The steps that were changed in the experiment behind this cell."""
        for one in reversed(self._influences):
            if key in range(*one.changed) and query in _telling_queries(one, self._lines.shape[1]):
                return one.changed
        return None

    def dependences(self, intended: RowAttention, queries: Ints, keys: Ints) -> Array:
        """The `Dependence` of each (query, key)."""
        cells: Array = self._lines[self._line_of_key[keys], queries[:, None]]
        is_forbidden = np.isin(intended.reasons(queries, keys), _FORBIDDING)
        cells[(cells == Dependence.MOVES) & is_forbidden] = Dependence.LEAKS
        if intended.real is not None:  # nobody reads the output on padding
            cells[~intended.real[queries]] = Dependence.UNMEASURED
        return cells


def _telling_queries(influence: Influence, length: int) -> Ints:
    """Of several changed steps, each moves with itself, which hides all else."""
    queries, (first, end) = np.arange(length)[slice(*influence.watched)], influence.changed
    return queries if end - first == 1 else queries[(queries < first) | (queries >= end)]
