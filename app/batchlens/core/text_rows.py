"""Which stretch of a tokenized corpus each row is, and to which part it belongs."""

from dataclasses import dataclass

import numpy as np

from batchlens.core.arrays import Ints
from batchlens.core.settings.batching import Part
from batchlens.core.splits import split_by_share
from batchlens.core.tokenizers import Tokenized


@dataclass(frozen=True, eq=False)
class Rows:
    """Row i is codes[starts[i]:starts[i] + lengths[i]]."""

    starts: Ints
    lengths: Ints
    # The example of each row; None for the blocks of a stream.
    examples: Ints | None


@dataclass(frozen=True, eq=False)
class TextParts:
    rows: dict[Part, Rows]
    # How often each code occurs in each part.
    counts: dict[Part, Ints]


def split_examples(tokenized: Tokenized, shares: tuple[float, ...], seed: int | None) -> TextParts:
    offsets = tokenized.offsets
    lengths = np.diff(offsets)
    stretches = split_by_share(len(lengths), shares)
    part_of_example = np.repeat(
        np.arange(len(stretches), dtype=np.uint8), [len(part) for part in stretches.values()]
    )
    if seed is not None:
        np.random.default_rng(seed).shuffle(part_of_example)
    rows: dict[Part, Rows] = {}
    held_out: dict[Part, Ints] = {}
    for number, (part, stretch) in enumerate(stretches.items()):
        chosen = part_of_example == number
        rows[part] = Rows(offsets[:-1][chosen], lengths[chosen], np.flatnonzero(chosen))
        if part != "train":
            in_order = slice(offsets[stretch.start], offsets[stretch.stop])
            held_out[part] = tokenized.codes[in_order if seed is None else chosen.repeat(lengths)]
    return TextParts(rows, _part_counts(tokenized, held_out))


def split_stream(tokenized: Tokenized, shares: tuple[float, ...], block: int) -> TextParts:
    """Blocks end one token short of their part, since each token's target is the next one."""
    rows: dict[Part, Rows] = {}
    held_out: dict[Part, Ints] = {}
    for part, stretch in split_by_share(len(tokenized.codes), shares).items():
        starts = np.arange(stretch.start, stretch.stop - 1, block)
        rows[part] = Rows(starts, np.minimum(block, stretch.stop - 1 - starts), None)
        if part != "train":
            held_out[part] = tokenized.codes[stretch.start : stretch.stop]
    return TextParts(rows, _part_counts(tokenized, held_out))


def _part_counts(tokenized: Tokenized, held_out: dict[Part, Ints]) -> dict[Part, Ints]:
    # The training part is the largest, so it is found by subtraction and not counted again.
    counts = {part: tokenized.count(codes) for part, codes in held_out.items()}
    return {"train": tokenized.counts - sum(counts.values()), **counts}
