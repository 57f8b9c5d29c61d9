"""The documents among stored ids, and whether an end token keeps them apart."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np

from batchlens.core.arrays import Bools, Ints
from batchlens.core.lexicon import SpecialIds
from batchlens.core.runtime.memory import require_memory
from batchlens.core.runtime.progress import report_progress
from batchlens.core.stretches import merged
from batchlens.core.text.stored_ids import SCANNED_AT_ONCE, StoredIds

_BYTES_PER_DOCUMENT = 48
_DOCUMENTS_AT_ONCE = 10_000
# An id that ends or starts this share of the documents, and is rare elsewhere, is there for that.
_MOST_DOCUMENTS = 0.5


@dataclass(frozen=True, eq=False)
class StoredDocuments:
    # Document i is ids[offsets[i]:offsets[i + 1]]. None where nothing tells them apart.
    offsets: Ints | None
    # The ids that mark the edge of a document; none if they are unknown.
    marks: tuple[int, ...] = ()
    # Where an index or a table gives the documents: which have no mark at either edge.
    unmarked: Bools | None = None
    # The shards that hold no mark at all.
    unmarked_shards: tuple[int, ...] = ()


@dataclass(frozen=True, eq=False)
class DocumentFinder:
    """Outlives a feed, so that a change of setting does not read the shards again."""

    stored: StoredIds
    specials: SpecialIds

    @cached_property
    def documents(self) -> StoredDocuments:
        stored, specials = self.stored, self.specials
        marks = tuple(dict.fromkeys(i for i in (*specials.end, specials.start) if i is not None))
        if not stored.shards:
            return StoredDocuments(stored.offsets, marks)
        if stored.read_documents is not None:
            return _indexed(stored, stored.read_documents(), marks)
        usual = None if marks else stored.usual_end
        # Others write this format with a smaller or a larger vocabulary of their own.
        if usual is not None and 0.9 * usual < stored.id_counts.largest < 1.01 * usual:
            marks = (usual,)
        if not marks:
            return StoredDocuments(None)
        ends, starts = _edges(stored.ids, specials.end or marks, specials.start)
        # An edge lies after its end token, and before its start token.
        edges = stored.offsets
        held = np.diff(np.searchsorted(ends, edges, "right") + np.searchsorted(starts, edges))
        offsets = merged(edges[:1], ends, starts, edges[-1:]) if held.any() else None
        return StoredDocuments(offsets, marks, None, tuple(np.flatnonzero(held == 0).tolist()))


def _edges(ids: Ints, ends: Sequence[int], start: int | None) -> tuple[Ints, Ints]:
    """The places after each run of end tokens, and those of the start tokens."""
    after, before, count = [], [np.empty(0, np.int64)], 0
    for first in range(0, len(ids), SCANNED_AT_ONCE):
        report_progress("Finding documents", first / len(ids))
        some = ids[first : first + SCANNED_AT_ONCE + 1]
        places = np.flatnonzero(reduce(np.logical_or, [some == end for end in ends]))
        is_last = (np.diff(places, append=-1) != 1) & (places < SCANNED_AT_ONCE)
        after.append(places[is_last] + first + 1)
        if start is not None and start not in ends:
            before.append(np.flatnonzero(some[:SCANNED_AT_ONCE] == start) + first)
        count += len(after[-1])
        require_memory(count * _BYTES_PER_DOCUMENT, f"{count:,} documents", "Open fewer shards.")
    return np.concatenate(after), np.concatenate(before)


def _indexed(stored: StoredIds, offsets: Ints, marks: tuple[int, ...]) -> StoredDocuments:
    firsts, lasts = np.empty((2, len(offsets) - 1), np.int64)
    for start in range(0, len(firsts), _DOCUMENTS_AT_ONCE):
        report_progress("Reading documents", start / len(firsts))
        some = slice(start, start + _DOCUMENTS_AT_ONCE)
        firsts[some] = stored.ids.take(offsets[:-1][some])
        lasts[some] = stored.ids.take(offsets[1:][some] - 1)
    marks = marks or _mark_among(lasts, stored) or _mark_among(firsts, stored)
    return StoredDocuments(offsets, marks, ~(np.isin(firsts, marks) | np.isin(lasts, marks)))


def _mark_among(edge_ids: Ints, stored: StoredIds) -> tuple[int, ...]:
    """A full stop also ends most documents, but it is commoner inside them."""
    ids, counts = np.unique(edge_ids, return_counts=True)
    commonest, count = int(ids[counts.argmax()]), int(counts.max())
    everywhere = int(stored.id_counts.counts[commonest : commonest + 1].sum())
    return (commonest,) if count > _MOST_DOCUMENTS * max(len(edge_ids), everywhere) else ()
