"""Token ids as a file holds them. They are never tokenized again."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from batchlens.core.arrays import Ints
from batchlens.core.lexicon import SpecialIds
from batchlens.core.runtime.progress import report_progress
from batchlens.core.source_notes import SourceNotes
from batchlens.core.text.token_source import SideField, TokenField, TokenSource

SCANNED_AT_ONCE = 2**19
# No tokenizer has more. Larger ids are only counted together.
MOST_IDS = 2**22


@dataclass(frozen=True)
class Shard:
    """A file, or the stretch of one, that holds ids end to end."""

    path: str
    dtype: np.dtype[np.integer]
    # In bytes.
    offset: int
    count: int


@dataclass(frozen=True, eq=False)
class StoredIds:
    """An example is a row of a table, or else a whole shard of one stream."""

    ids: Ints
    offsets: Ints
    notes: SourceNotes
    files: tuple[str, ...]
    fields: Mapping[str, TokenField] = field(default_factory=dict)
    side_fields: Mapping[str, SideField] = field(default_factory=dict)
    # The column of one number for each example, and its values.
    labels: tuple[str, Ints] | None = None
    # How many rows of a table were read from each file.
    rows_in_files: tuple[int, ...] = ()
    shards: tuple[Shard, ...] = ()
    # Where each document starts, and the last one ends, if an index says.
    read_documents: Callable[[], Ints] | None = None
    # The end token of the tokenizer that the format was made for.
    usual_end: int | None = None
    # What the bytes look like, where --dtype says something else.
    likelier_dtype: str | None = None

    @cached_property
    def id_counts(self) -> "IdCounts":
        return count_ids(self.ids)


@dataclass(frozen=True, eq=False)
class IdCounts:
    # Up to the largest id below MOST_IDS.
    counts: Ints
    smallest: int
    largest: int


def count_ids(ids: Ints) -> IdCounts:
    counts: Ints = np.zeros(0, np.int64)
    lows, highs = [], []
    for start in range(0, len(ids), SCANNED_AT_ONCE):
        report_progress("Counting tokens", start / len(ids))
        some = ids[start : start + SCANNED_AT_ONCE]
        lows.append(int(some.min()))
        highs.append(int(some.max()))
        if lows[-1] < 0 or highs[-1] >= MOST_IDS:
            some = some[(some >= 0) & (some.astype(np.int64) < MOST_IDS)]
        more = np.bincount(some.astype(np.intp), minlength=len(counts))
        more[: len(counts)] += counts
        counts = more
    return IdCounts(counts, min(lows, default=0), max(highs, default=0))


@dataclass(frozen=True, eq=False, kw_only=True)
class StoredSource(TokenSource):
    """Its codes are ids, and some may lie outside the table of tokens."""

    stored: StoredIds

    def count(self, codes: Ints) -> Ints:
        counts = (self.stored.id_counts if codes is self.codes else count_ids(codes)).counts
        size = len(self.tokens)
        return np.pad(counts[:size], (0, max(size - len(counts), 0)))


@dataclass(frozen=True)
class NumberedIds:
    """Implements `Subwords` where no tokenizer is known: a token's text is its id."""

    size: int
    specials: SpecialIds
    name: str = "no tokenizer"
    prefix: tuple[int, ...] = ()
    suffix: tuple[int, ...] = ()

    def __len__(self) -> int:
        return self.size

    def token(self, token_id: int) -> str | None:
        return str(token_id) if 0 <= token_id < self.size else None

    def tokens(self) -> list[str]:
        return [*map(str, range(self.size))]

    def decode(self, ids: Sequence[int]) -> str:
        return " ".join(map(str, ids))

    def encode(self, texts: list[str]) -> list[list[int]]:
        return [[int(word) for word in text.split() if word.isdecimal()] for text in texts]

    def spans(self, text: str) -> list[tuple[int, int]]:
        return [word.span() for word in re.finditer(r"(?<!\S)\d+(?!\S)", text)]
