"""Cutting very long texts into pieces, since a tokenizer needs many times the size of its input."""

from collections.abc import Callable, Iterator
from itertools import pairwise

import numpy as np
import polars as pl

from batchlens.core.arrays import Ints
from batchlens.core.runtime.progress import allow_cancel

# How much of the text on each side decides whether a cut is safe.
_CONTEXT_BYTES = 1000


def each_text(texts: pl.Series, work: Callable[[pl.Series], pl.Series]) -> pl.Series:
    """Polars makes four copies of a text that is alone in its Series, so it gets company."""
    if len(texts) != 1:
        return work(texts)
    return work(pl.concat([texts, pl.Series([""])]))[:1]


def byte_lengths(texts: pl.Series) -> Ints:
    return each_text(texts, lambda some: some.str.len_bytes()).to_numpy()


def in_pieces(
    texts: pl.Series, size: int, boundary: str, is_safe: Callable[[str, str], bool] | None = None
) -> tuple[pl.Series, Ints]:
    """Pieces of about `size` bytes, and edges: text i is pieces[edges[i]:edges[i + 1]].

    A piece starts where the pattern `boundary` does, if `is_safe` accepts what stands before and
    after that.
    """
    counts = np.ones(len(texts), np.int64)
    parts, done = [], 0
    for index in np.flatnonzero(byte_lengths(texts) > 2 * size).tolist():
        data = texts[index : index + 1].cast(pl.Binary).item()
        cuts = [0, *_cuts(data, size, boundary, is_safe), len(data)]
        pieces = (pl.Series([data[start:stop]]).cast(pl.String) for start, stop in pairwise(cuts))
        parts += [texts[done:index], pl.concat(pieces, rechunk=True)]
        counts[index], done = len(cuts) - 1, index + 1
    return pl.concat([*parts, texts[done:]]), np.append(0, np.cumsum(counts))


def _cuts(
    data: bytes, size: int, boundary: str, is_safe: Callable[[str, str], bool] | None
) -> Iterator[int]:
    def text(start: int, stop: int) -> str:
        """Without the letters that its ends cut in two."""
        return data[max(start, 0) : stop].decode(errors="ignore")

    for start in range(size, len(data) - size // 2, size):
        allow_cancel()
        # In UTF-8, a byte that begins with the bits 10 is in the middle of a letter.
        while data[start] >> 6 == 0b10:
            start += 1
        before = pl.Series([text(start, start + size // 2)]).str.extract(f"(?s)^(.+?){boundary}")[0]
        if before is not None:
            cut = start + len(before.encode())
            sides = text(cut - _CONTEXT_BYTES, cut), text(cut, cut + _CONTEXT_BYTES)
            if is_safe is None or is_safe(*sides):
                yield cut
