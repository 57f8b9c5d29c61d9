"""Giving each distinct text a number, quickly, for a long stream of mostly repeated texts."""

import numpy as np
import polars as pl

from batchlens.core.arrays import Ints

_SLOTS = 2**20


class Numbering:
    """Polars' categories do the numbering, behind a cache that is several times faster.

    The cache knows a text by its 64-bit hash. The chance that any two of a million distinct texts
    share one is 3 in 100 million.
    """

    def __init__(self) -> None:
        self._categories = pl.Categories.random()
        # Polars forgets its categories once no column uses them.
        self._in_use = pl.Series(dtype=pl.Categorical(self._categories))
        self._hashes = np.zeros(_SLOTS, np.int64)
        # An empty slot must hold a hash that belongs in another.
        self._hashes[0] = 1
        self._numbers = np.zeros(_SLOTS, np.uint32)

    def numbers(self, texts: pl.Series) -> Ints:
        hashes = texts.hash().to_numpy().view(np.int64)
        slots = hashes & (_SLOTS - 1)
        numbers = self._numbers.take(slots)
        missed = np.flatnonzero(self._hashes.take(slots) != hashes)
        self._in_use = texts.gather(missed).cast(self._in_use.dtype)
        numbers[missed] = self._in_use.to_physical().to_numpy()
        self._hashes[slots[missed]] = hashes[missed]
        # Of several that share a slot one has won it, and its number must go with it.
        winners = missed[self._hashes[slots[missed]] == hashes[missed]]
        self._numbers[slots[winners]] = numbers[winners]
        return numbers

    def texts(self) -> pl.Series:
        """Each number's text."""
        return self._categories.to_series()
