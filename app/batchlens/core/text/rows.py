"""Which stretch of a token source each row is, and to which part it belongs."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import cast

import numpy as np

from batchlens.core.arrays import CACHED_ROWS, Ints
from batchlens.core.errors import InputError, Remedy
from batchlens.core.order.splits import split_by_share
from batchlens.core.recipe.settings.batching import Part
from batchlens.core.stretches import spread
from batchlens.core.text.lazy_ints import lazy_ints, positions
from batchlens.core.text.token_source import TokenSource


@dataclass(frozen=True, eq=False)
class RowSpans:
    """Row i is codes[starts[i]:starts[i] + lengths[i]]."""

    starts: Ints
    lengths: Ints
    # The example of each row; None for the blocks of a stream.
    examples: Ints | None


@dataclass(frozen=True, eq=False)
class TextParts:
    source: TokenSource
    rows: dict[Part, RowSpans]
    # The codes of each part; None where its examples lie all over the source.
    stretches: dict[Part, range] | None

    @cached_property
    def counts(self) -> dict[Part, Ints]:
        """How often each code occurs in each part."""
        source = self.source
        # The training part is the largest, so it is found by subtraction and not counted again.
        counts: dict[Part, Ints] = {
            part: source.count(self.codes_of(part)) for part in self.rows if part != "train"
        }
        return {"train": source.counts - sum(counts.values()), **counts}

    def codes_of(self, part: Part) -> Ints:
        codes, rows = self.source.codes, self.rows[part]
        if self.stretches is not None:
            return codes[self.stretches[part].start : self.stretches[part].stop]
        at_once = CACHED_ROWS * len(rows.starts) // max(int(rows.lengths.sum()), 1) + 1
        runs = (slice(first, first + at_once) for first in range(0, len(rows.starts) + 1, at_once))
        places = (spread(rows.starts[run], rows.lengths[run]) for run in runs)
        return np.concatenate([codes.take(some) for some in places])


def split_examples(source: TokenSource, shares: tuple[float, ...], seed: int | None) -> TextParts:
    offsets, lengths = source.offsets, source.lengths
    examples = _saved_parts(source, shares) or split_by_share(len(lengths), shares)
    rows: dict[Part, RowSpans] = {}
    if seed is not None and shares and len(examples) > 1:
        part_of_example = np.repeat(np.arange(len(examples)), [*map(len, examples.values())])
        np.random.default_rng(seed).shuffle(part_of_example)
        for number, part in enumerate(examples):
            dealt = np.flatnonzero(part_of_example == number)
            rows[part] = RowSpans(offsets[dealt], lengths[dealt], dealt)
        return TextParts(source, rows, None)
    stretches: dict[Part, range] = {}
    for part, some in examples.items():
        first, stop = some.start, some.stop
        rows[part] = RowSpans(offsets[first:stop], lengths[first:stop], np.arange(first, stop))
        stretches[part] = range(offsets[first], offsets[stop])
    return TextParts(source, rows, stretches)


def split_stream(source: TokenSource, shares: tuple[float, ...], block: int) -> TextParts:
    """Blocks end one token short of their part, since each token's target is the next one."""
    rows: dict[Part, RowSpans] = {}
    stretches = {
        part: range(source.offsets[some.start], source.offsets[some.stop])
        for part, some in _saved_parts(source, shares).items()
    } or split_by_share(len(source.codes), shares)
    for part, stretch in stretches.items():
        blocks = range(stretch.start, stretch.stop - 1, block)
        # The slice spells out all but the arrays of a large shard.
        starts, lengths = (
            lazy_ints(len(blocks), partial(f, blocks))[:] for f in (_starts, _lengths)
        )
        rows[part] = RowSpans(starts, lengths, None)
    return TextParts(source, rows, stretches)


def _starts(blocks: range, which: Ints | slice) -> Ints:
    return blocks.start + blocks.step * positions(which)


def _lengths(blocks: range, which: Ints | slice) -> Ints:
    return np.minimum(blocks.step, blocks.stop - _starts(blocks, which))


def _saved_parts(source: TokenSource, shares: tuple[float, ...]) -> dict[Part, range]:
    """The examples of each part, where the data came with its splits."""
    saved = source.notes.parts
    if saved and shares:
        raise InputError(
            f"This data has its own parts ({', '.join(saved)}), which --split would mix. "
            "Leave it out, or open one part's own file or folder.",
            [Remedy("Use the saved parts", {"split": ()})],
        )
    parts = {}
    for part, lines in saved.items():
        edges = np.array([lines.start, lines.stop])
        found = edges - 1 if source.corpus is None else np.searchsorted(source.corpus.lines, edges)
        parts[cast(Part, part)] = range(*found.tolist())
    return parts
