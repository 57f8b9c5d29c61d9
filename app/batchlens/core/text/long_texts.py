"""Cutting very long texts into pieces, since a tokenizer needs many times the size of its input."""

from collections.abc import Callable, Iterator
from itertools import pairwise

import numpy as np
import polars as pl

from batchlens.core.arrays import Ints
from batchlens.core.runtime.progress import allow_cancel

# How much of the text on each side decides whether a cut is safe.
_CONTEXT_BYTES = 1000
# In UTF-8, these never start a letter.
_LATER_BYTES = {bytes([byte]) for byte in range(0x80, 0xC0)}


def in_pieces(
    texts: pl.Series, size: int, boundary: str, is_safe: Callable[[str, str], bool] | None = None
) -> tuple[pl.Series, Ints]:
    """Pieces of about `size` bytes, and edges: text i is pieces[edges[i]:edges[i + 1]].

    A piece starts where the pattern `boundary` does, if `is_safe` accepts what stands before and
    after that. The pieces share the memory of the texts.
    """
    lengths = texts.str.len_bytes().to_numpy()
    counts = np.ones(len(texts), np.int64)
    parts, done = [], 0
    for index in np.flatnonzero(lengths > 2 * size).tolist():
        data = texts[index : index + 1].cast(pl.Binary)
        cuts = [0, *_cuts(data, size, boundary, is_safe), int(lengths[index])]
        counts[index] = len(cuts) - 1
        parts.append(texts[done:index])
        parts += (data.bin.slice(a, b - a).cast(pl.String) for a, b in pairwise(cuts))
        done = index + 1
    return pl.concat([*parts, texts[done:]], rechunk=bool(parts)), np.append(0, np.cumsum(counts))


def _cuts(
    data: pl.Series, size: int, boundary: str, is_safe: Callable[[str, str], bool] | None
) -> Iterator[int]:
    def text(start: int, length: int) -> str:
        """Without the letters that its ends cut in two."""
        return str(data.bin.slice(max(start, 0), length + min(start, 0))[0], errors="ignore")

    for start in range(size, data.bin.size()[0] - size // 2, size):
        allow_cancel()
        while data.bin.slice(start, 1)[0] in _LATER_BYTES:
            start += 1
        before = pl.Series([text(start, size // 2)]).str.extract(f"(?s)^(.+?){boundary}")
        if before[0] is not None:
            cut = start + before.str.len_bytes()[0]
            sides = text(cut - _CONTEXT_BYTES, _CONTEXT_BYTES), text(cut, _CONTEXT_BYTES)
            if is_safe is None or is_safe(*sides):
                yield cut
