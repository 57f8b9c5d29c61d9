"""What a text feed is built on: one flat array of tokens, and where each example starts.

["a b", "b"] is codes [0, 1, 1], offsets [0, 2, 3] and tokens ["a", "b"]. Codes only number the
distinct tokens; a vocabulary turns them into ids later, so changing the vocabulary never splits
the text again. With a subword tokenizer, the codes are its ids.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import polars as pl

from batchlens.core.arrays import Array, Ints
from batchlens.core.batch import Role
from batchlens.core.runtime.progress import allow_cancel
from batchlens.core.source_notes import SourceNotes
from batchlens.core.text.corpus import Corpus

_COUNTED_AT_ONCE = 1_000_000
_KEY_BYTES = 16


@dataclass(frozen=True, eq=False)
class TokenField:
    """A value for each token, such as its target. It is cut and padded along with the ids."""

    values: Ints
    role: Role
    # The value on padding, and on the start and end tokens that the feed adds.
    filler: int
    # The values are codes, which the vocabulary turns into ids.
    holds_codes: bool = False


@dataclass(frozen=True, eq=False)
class SideField:
    """A list for each example that has a length of its own, such as a decoder's labels."""

    field: TokenField
    offsets: Ints


@dataclass(frozen=True, eq=False)
class TokenSource:
    """The arrays can be memory-mapped: a batch reads only its own rows, and counts are lazy."""

    codes: Ints
    # Example i is codes[offsets[i]:offsets[i + 1]].
    offsets: Ints
    # The text of each code.
    tokens: pl.Series
    fields: Mapping[str, TokenField] = field(default_factory=dict)
    # Rows are blocks that run on from one example into the next.
    is_stream: bool = False
    notes: SourceNotes = field(default_factory=SourceNotes)
    # The text, line and class of each example; None for ids that came without them.
    corpus: Corpus | None = None
    # Where long texts were cut for tokenizing: a position in `codes`, to its letter in the text.
    cuts: Mapping[int, int] = field(default_factory=dict)
    side_fields: Mapping[str, SideField] = field(default_factory=dict)
    # A field with one value for each example, and its values.
    labels: tuple[str, Array] | None = None

    @cached_property
    def lengths(self) -> Ints:
        return np.diff(self.offsets)

    @cached_property
    def counts(self) -> Ints:
        """How often each code occurs."""
        return self.count(self.codes)

    @cached_property
    def code_point_order(self) -> Ints:
        """Sorting the first bytes as one number is ten times faster than comparing texts."""
        padded = pl.first().cast(pl.Binary).bin.slice(0, _KEY_BYTES) + bytes(_KEY_BYTES)
        key = padded.bin.slice(0, _KEY_BYTES).bin.reinterpret(dtype=pl.UInt128, endianness="big")
        keys = self.tokens.to_frame().select(key).to_series()
        order = keys.arg_sort().to_numpy(writable=True)
        keys = keys.gather(order)
        is_repeat = keys.eq_missing(keys.shift()).to_numpy()
        tied = np.flatnonzero(is_repeat | np.roll(is_repeat, -1))
        order[tied] = order[tied][self.tokens.gather(order[tied]).arg_sort().to_numpy()]
        return order

    def example_at(self, position: int) -> int:
        """The example that holds `codes[position]`."""
        return int(np.searchsorted(self.offsets, position, side="right")) - 1

    def token_at(self, position: int) -> tuple[int, int]:
        """That example, and which of its tokens it is."""
        example = self.example_at(position)
        return example, position - int(self.offsets[example])

    def count(self, codes: Ints) -> Ints:
        counts = np.zeros(len(self.tokens), np.int64)
        for start in range(0, len(codes), _COUNTED_AT_ONCE):
            allow_cancel()
            np.add.at(counts, codes[start : start + _COUNTED_AT_ONCE], 1)
        return counts
