"""Cutting texts into words, at places where a subword tokenizer would cut them anyway."""

import string
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import polars as pl

from batchlens.core.arrays import Bools, Ints
from batchlens.core.text.long_texts import byte_lengths

_UNASKED, _NO, _YES = range(3)
_ASCII = 128
# In the table of byte pairs: the letter before the space is longer than a byte, and decides.
_AFTER_WIDE_LETTER = 3


@dataclass(frozen=True, eq=False)
class WordCuts:
    """A text's ids are those of its words, one after the other. A word starts at a space that
    follows a letter which can end a word, and at the places below.
    """

    # Punctuation that starts a word after an ASCII letter.
    marks: str
    # Added tokens, such as <|im_start|>, that start a word wherever they stand.
    added: tuple[str, ...]
    # One of those that also leaves the word after it as it is, or "".
    separator: str
    # Whether each of some letters can end a word.
    end_words: Callable[[Sequence[str]], Sequence[bool]]
    # For a tokenizer that puts a space in front of every text: a letter behind which to encode
    # a word, so that it gets none. Otherwise "".
    lead: str = ""
    _answers: Ints = field(default_factory=lambda: np.zeros(sys.maxunicode + 1, np.uint8))

    def split(self, texts: pl.Series) -> tuple[pl.Series, Ints]:
        """The words of all the texts, and how many each text has."""
        data = texts.str.join().cast(pl.Binary).item()
        edges = np.append(0, np.cumsum(byte_lengths(texts), dtype=np.int64))
        octets = np.frombuffer(data, np.uint8)
        is_start = np.empty(len(data) + 1, np.uint8)
        # Every two bytes that stand side by side, as one number.
        pairs = np.ndarray(max(len(data) - 1, 0), "<u2", data, strides=1)
        self._verdicts.take(pairs, out=is_start[1 : len(pairs) + 1], mode="clip")
        is_start[edges] = 1
        if not data.isascii():
            spaces = np.flatnonzero(is_start == _AFTER_WIDE_LETTER)
            is_start[spaces] = self._can_end(_letters_before(octets, spaces))
        if self.added and any(first in data for first in self._first_bytes):
            is_start[self._added_in(texts, octets, edges)] = 1
        starts = np.flatnonzero(is_start.view(np.bool_))
        words = pl.lit(data).bin.slice(pl.Series(starts[:-1]), pl.Series(np.diff(starts)))
        counts = np.diff(np.searchsorted(starts, edges))
        return pl.select(words.cast(pl.String)).to_series()[: len(starts) - 1], counts

    @cached_property
    def _first_bytes(self) -> set[bytes]:
        return {token[0].encode() for token in self.added}

    def _added_in(self, texts: pl.Series, octets: Ints, edges: Ints) -> Ints:
        search = pl.first().str.find_many(list(self.added), leftmost=True)
        found = texts.to_frame().select(search).to_series()
        places = found.explode(empty_as_null=False).to_numpy()
        # Polars counts letters, and a byte that begins with the bits 10 is in the middle of one.
        inner = np.flatnonzero(octets >> 6 == 0b10)
        firsts = edges[:-1] - np.searchsorted(inner, edges[:-1])
        letters = np.repeat(firsts, found.list.len().to_numpy()) + places
        starts: Ints = letters + np.searchsorted(inner - np.arange(len(inner)), letters, "right")
        return starts

    @cached_property
    def _verdicts(self) -> Ints:
        """Whether a word starts between two bytes, by the second byte and then the first."""
        table = np.zeros((256, 256), np.uint8)
        table[ord(" "), :_ASCII] = self._can_end(np.arange(_ASCII))
        table[ord(" "), _ASCII:] = _AFTER_WIDE_LETTER
        letters = list(string.ascii_letters.encode())
        for mark in self.marks:
            table[ord(mark), letters] = table[ord(" "), letters]
        return table.ravel()

    def _can_end(self, points: Ints) -> Bools:
        new = np.unique(points[self._answers[points] == _UNASKED])
        if len(new):
            self._answers[new] = np.where(self.end_words([*map(chr, new.tolist())]), _YES, _NO)
        can_end: Bools = self._answers[points] == _YES
        return can_end


def _letters_before(octets: Ints, ends: Ints) -> Ints:
    """The code points of the UTF-8 letters, of two to four bytes, that stop at `ends`."""
    points = (octets[ends - 1] & 0x3F).astype(np.int32)
    open_ended = np.arange(len(ends))
    for size in (2, 3, 4):
        octet = octets[ends[open_ended] - size].astype(np.int32)
        is_first = octet >= 0xC0
        points[open_ended] |= (octet & np.where(is_first, 0x7F >> size, 0x3F)) << 6 * (size - 1)
        open_ended = open_ended[~is_first]
    return points
