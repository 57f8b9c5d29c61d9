"""Packing: several examples in one row, so that few cells are padding.

Examples of 3, 2 and 4 tokens, in rows of 5:

    wrapped   [a a a b b] [c c c c]      end to end, and cut wherever a row is full
    best-fit  [c c c c] [a a a b b]      whole, longest first, each into the fullest row with room
"""

import bisect
from collections import defaultdict, deque
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from batchlens.core.arrays import Ints
from batchlens.core.runtime.progress import report_progress


@dataclass(frozen=True, eq=False)
class Packs:
    """Row i holds the pieces edges[i] to edges[i + 1]. A piece is a stretch of one example."""

    edges: Ints
    # For each piece: its example's number in the part, the steps of it before the piece, its steps.
    examples: Ints
    skips: Ints
    lengths: Ints

    @cached_property
    def steps_before(self) -> Ints:
        """Each piece, with all rows laid end to end; then the total."""
        return np.append(0, np.cumsum(self.lengths))

    @cached_property
    def row_lengths(self) -> Ints:
        return np.diff(self.steps_before[self.edges])


def pack_wrapped(lengths: Ints, width: int) -> Packs:
    ends = np.cumsum(lengths)
    row_starts = np.arange(0, ends[-1], width)
    starts = np.union1d(row_starts, (ends - lengths)[lengths > 0])
    examples = np.searchsorted(ends, starts, side="right")
    edges = np.append(np.searchsorted(starts, row_starts), len(starts))
    skips = starts - (ends - lengths)[examples]
    return Packs(edges, examples, skips, np.diff(starts, append=ends[-1]))


def pack_best_fit(lengths: Ints, width: int) -> Packs:
    """Best fit decreasing, as in TRL. No length is over `width`."""
    order = np.argsort(-lengths, kind="stable")[: np.count_nonzero(lengths)]
    rows_with: dict[int, deque[int]] = defaultdict(deque)
    # The amounts of room that rows have, ascending.
    rooms: list[int] = []
    row_of, row_count = [], 0
    for done, length in enumerate(lengths[order].tolist()):
        if not done % 50_000:
            report_progress("Packing", done / len(order))
        at = bisect.bisect_left(rooms, length)
        if at == len(rooms):
            room, row, row_count = width, row_count, row_count + 1
        else:
            room, row = rooms[at], rows_with[rooms[at]].popleft()
            if not rows_with[room]:
                del rooms[at]
        row_of.append(row)
        if not rows_with[room - length]:
            bisect.insort(rooms, room - length)
        rows_with[room - length].append(row)
    examples = order[np.argsort(row_of, kind="stable")]
    edges = np.append(0, np.cumsum(np.bincount(row_of)))
    return Packs(edges, examples, np.zeros_like(examples), lengths[examples])
