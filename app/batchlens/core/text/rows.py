"""Which stretch of a tokenized corpus each row is, and to which part it belongs."""

from dataclasses import dataclass

import numpy as np

from batchlens.core.arrays import CACHED_ROWS, Ints
from batchlens.core.order.splits import split_by_share
from batchlens.core.recipe.settings.batching import Part
from batchlens.core.stretches import spread
from batchlens.core.text.tokenizers import Tokenized


@dataclass(frozen=True, eq=False)
class RowSpans:
    """Row i is codes[starts[i]:starts[i] + lengths[i]]."""

    starts: Ints
    lengths: Ints
    # The example of each row; None for the blocks of a stream.
    examples: Ints | None


@dataclass(frozen=True, eq=False)
class TextParts:
    rows: dict[Part, RowSpans]
    # How often each code occurs in each part.
    counts: dict[Part, Ints]


def split_examples(tokenized: Tokenized, shares: tuple[float, ...], seed: int | None) -> TextParts:
    offsets, lengths = tokenized.offsets, tokenized.lengths
    stretches = split_by_share(len(lengths), shares)
    if seed is not None and len(stretches) > 1:
        return _dealt_out(tokenized, stretches, seed)
    rows: dict[Part, RowSpans] = {}
    held_out: dict[Part, Ints] = {}
    for part, stretch in stretches.items():
        first, stop = stretch.start, stretch.stop
        rows[part] = RowSpans(offsets[first:stop], lengths[first:stop], np.arange(first, stop))
        if part != "train":
            held_out[part] = tokenized.codes[offsets[first] : offsets[stop]]
    return TextParts(rows, _part_counts(tokenized, held_out))


def _dealt_out(tokenized: Tokenized, stretches: dict[Part, range], seed: int) -> TextParts:
    offsets = tokenized.offsets
    part_of_example = np.repeat(
        np.arange(len(stretches)), [len(part) for part in stretches.values()]
    )
    np.random.default_rng(seed).shuffle(part_of_example)
    rows: dict[Part, RowSpans] = {}
    held_out: dict[Part, Ints] = {}
    for number, part in enumerate(stretches):
        examples = np.flatnonzero(part_of_example == number)
        rows[part] = RowSpans(offsets[examples], tokenized.lengths[examples], examples)
        if part != "train":
            held_out[part] = _codes_in(tokenized, rows[part])
    return TextParts(rows, _part_counts(tokenized, held_out))


def _codes_in(tokenized: Tokenized, rows: RowSpans) -> Ints:
    at_once = CACHED_ROWS * len(rows.starts) // max(int(rows.lengths.sum()), 1) + 1
    runs = (slice(first, first + at_once) for first in range(0, len(rows.starts) + 1, at_once))
    places = (spread(rows.starts[run], rows.lengths[run]) for run in runs)
    return np.concatenate([tokenized.codes.take(some) for some in places])


def split_stream(tokenized: Tokenized, shares: tuple[float, ...], block: int) -> TextParts:
    """Blocks end one token short of their part, since each token's target is the next one."""
    rows: dict[Part, RowSpans] = {}
    held_out: dict[Part, Ints] = {}
    for part, stretch in split_by_share(len(tokenized.codes), shares).items():
        starts = np.arange(stretch.start, stretch.stop - 1, block)
        rows[part] = RowSpans(starts, np.minimum(block, stretch.stop - 1 - starts), None)
        if part != "train":
            held_out[part] = tokenized.codes[stretch.start : stretch.stop]
    return TextParts(rows, _part_counts(tokenized, held_out))


def _part_counts(tokenized: Tokenized, held_out: dict[Part, Ints]) -> dict[Part, Ints]:
    # The training part is the largest, so it is found by subtraction and not counted again.
    counts = {part: tokenized.count(codes) for part, codes in held_out.items()}
    return {"train": tokenized.counts - sum(counts.values()), **counts}
