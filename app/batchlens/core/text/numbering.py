"""Giving each distinct text a number, quickly, for a long stream of mostly repeated texts."""

import numpy as np
import polars as pl

from batchlens.core.arrays import Ints
from batchlens.core.runtime.progress import allow_cancel, report_progress

_SLOTS = 2**20
_RENUMBERED_AT_ONCE = 1_000_000


class Numbering:
    """A text is known by its 64-bit hash: the chance that any two of a million distinct texts
    share one is 3 in 100 million.

    A table with one text per slot is several times faster than a full hash map. A text that was
    pushed out of it gets a second number, and `finish` merges those.
    """

    def __init__(self) -> None:
        self._slot_hashes = np.zeros(_SLOTS, np.int64)
        # An empty slot must hold a hash that belongs in another.
        self._slot_hashes[0] = 1
        self._slot_numbers = np.zeros(_SLOTS, np.uint32)
        self._count = 0
        self._hashes: list[Ints] = [np.empty(0, np.int64)]
        self._texts = [pl.Series(dtype=pl.String)]
        # Grown in place: joining the chunks afterwards would need twice the memory.
        self._numbers = bytearray()

    def add(self, texts: pl.Series) -> None:
        hashes = texts.hash().to_numpy().view(np.int64)
        slots = hashes & (_SLOTS - 1)
        numbers = self._slot_numbers.take(slots)
        missed = np.flatnonzero(self._slot_hashes.take(slots) != hashes)
        new, examples, which = _distinct(hashes[missed])
        numbers[missed] = self._count + which
        self._numbers += numbers.data

        slots = new & (_SLOTS - 1)
        self._slot_numbers[slots] = self._count + np.arange(len(new))
        # Of several that share a slot one has won it, and its hash must go with its number.
        self._slot_hashes[slots] = new[self._slot_numbers[slots] - self._count]
        self._count += len(new)
        self._hashes.append(new)
        self._texts.append(texts.gather(missed[examples]))

    def finish(self) -> tuple[Ints, pl.Series]:
        """The number of every text that was added, and the text of every number."""
        _, examples, merged = _distinct(np.concatenate(self._hashes))
        allow_cancel()
        # Numbers keep the order in which they were given, so the common ones stay close together.
        is_kept = np.zeros(self._count, np.bool_)
        is_kept[examples] = True
        final = (np.cumsum(is_kept, dtype=np.uint32) - 1)[examples[merged]]
        numbers = np.frombuffer(self._numbers, np.uint32)
        for start in range(
            0, len(numbers) if len(examples) < self._count else 0, _RENUMBERED_AT_ONCE
        ):
            report_progress("Tokenizing")
            stretch = numbers[start : start + _RENUMBERED_AT_ONCE]
            stretch[:] = final.take(stretch)
        allow_cancel()
        return numbers, pl.concat(self._texts, rechunk=True).filter(is_kept)


def _distinct(hashes: Ints) -> tuple[Ints, Ints, Ints]:
    """Like `np.unique` with index and inverse, but any occurrence will do, which sorts faster."""
    distinct, which = np.unique(hashes, return_inverse=True)
    examples = np.empty(len(distinct), np.intp)
    examples[which] = np.arange(len(hashes))
    return distinct, examples, which
