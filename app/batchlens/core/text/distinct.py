"""Doing the slow part of tokenizing once for each distinct piece of text, and not for each use."""

import itertools
from collections.abc import Callable, Iterator, Sequence

import numpy as np
import polars as pl

from batchlens.core.arrays import Ints
from batchlens.core.runtime.progress import report_progress
from batchlens.core.runtime.threads import mapped_ahead
from batchlens.core.text.long_texts import byte_lengths
from batchlens.core.text.numbering import Numbering
from batchlens.core.text.token_source import TokenSource

# Work is done in pieces of this size, which bounds both memory and the wait after Cancel.
_CHUNK_BYTES = 2_000_000
CHUNK_TOKENS = 1_000_000


def offsets_of(lengths: Sequence[Ints]) -> Ints:
    return np.cumsum(np.concatenate([np.zeros(1, np.int64), *lengths]), dtype=np.int64)


def runs_of(offsets: Ints, size: int, activity: str = "Tokenizing") -> Iterator[tuple[int, int]]:
    """Consecutive runs of examples that each hold about `size` of what `offsets` counts."""
    starts = np.searchsorted(offsets[:-1], np.arange(0, offsets[-1], size)).tolist()
    for start, stop in itertools.pairwise(sorted({0, *starts, len(offsets) - 1})):
        report_progress(activity, start / len(offsets))
        yield start, stop


def text_chunks(texts: pl.Series, size: int) -> Iterator[pl.Series]:
    for start, stop in runs_of(offsets_of([byte_lengths(texts)]), size):
        yield texts[start:stop]


def split_and_number(
    texts: pl.Series, split: Callable[[pl.Series], tuple[pl.Series, Ints]], size: int = _CHUNK_BYTES
) -> TokenSource:
    """`split` gives the pieces of some texts, and how many each has."""
    numbering = Numbering()
    lengths = []
    for tokens, sizes in mapped_ahead(split, text_chunks(texts, size)):
        numbering.add(tokens)
        lengths.append(sizes)
    codes, distinct = numbering.finish()
    return TokenSource(codes, offsets_of(lengths), distinct)


def substituted(pieces: TokenSource, parts: TokenSource) -> TokenSource:
    """Put in place of each piece with code i the tokens of example i of `parts`, if any."""
    first_part, sizes = parts.offsets[:-1], parts.lengths
    if (sizes == 1).all():
        if len(parts.tokens) == len(sizes):
            # Each piece is a token of its own, so the codes can stay.
            return TokenSource(pieces.codes, pieces.offsets, parts.tokens.gather(parts.codes))
        return TokenSource(parts.codes[pieces.codes], pieces.offsets, parts.tokens)
    codes = np.empty(int(pieces.counts @ sizes), np.uint32)
    offsets = np.zeros_like(pieces.offsets)
    # In text without spaces, one piece gives thousands of tokens.
    pieces_at_once = CHUNK_TOKENS * len(pieces.codes) // max(len(codes), len(pieces.codes)) + 1
    for start, stop in runs_of(pieces.offsets, pieces_at_once):
        edges = pieces.offsets[start : stop + 1]
        run = pieces.codes[edges[0] : edges[-1]]
        repeats = sizes.take(run)
        before = offsets_of([repeats])
        offsets[start : stop + 1] = offsets[start] + before[edges - edges[0]]
        positions = np.repeat(first_part.take(run) - before[:-1], repeats) + np.arange(before[-1])
        codes[offsets[start] : offsets[stop]] = parts.codes.take(positions)
    return TokenSource(codes, offsets, parts.tokens)
