"""The ids of many texts by a subword tokenizer, as one flat array."""

import itertools
from dataclasses import replace

import numpy as np
import polars as pl

from batchlens.core.arrays import Ints
from batchlens.core.lexicon import Subwords
from batchlens.core.runtime.memory import require_memory
from batchlens.core.stretches import spread
from batchlens.core.text.distinct import offsets_of, split_and_number, substituted, text_chunks
from batchlens.core.text.long_texts import byte_lengths
from batchlens.core.text.token_source import TokenSource
from batchlens.core.text.word_cuts import WordCuts

_CHUNK_BYTES = 300_000
_WORDS_AT_ONCE = 64
_OVERLAP = 200
_MEMORY_PER_BYTE = 150


def encode_all(texts: pl.Series, subwords: Subwords) -> TokenSource:
    """What `subwords.encode` gives. Where it can, it encodes each distinct word only once."""
    cuts: WordCuts | None = getattr(subwords, "word_cuts", None)
    if cuts is None or not byte_lengths(texts).any():
        return _by_library(texts, subwords)
    if cuts.lead:
        return _behind_a_lead(texts, subwords, cuts)
    words = split_and_number(texts, cuts.split)
    return substituted(words, _many_at_once(words.tokens, subwords, cuts.separator))


def keeps_ids(subwords: Subwords, before: str, after: str) -> bool:
    """Whether a long text can be cut between these, for `encode_pieces`."""
    alone, joined = subwords.encode([before[-_OVERLAP:], before[-_OVERLAP:] + after])
    return joined[: len(alone)] == alone


def encode_pieces(pieces: pl.Series, edges: Ints, subwords: Subwords) -> TokenSource:
    """Text i is pieces[edges[i]:edges[i + 1]]. A tokenizer may treat the start of a text in its own
    way, so a later piece is encoded behind the end of the one before, whose ids are then left out.
    """
    if len(edges) > len(pieces):
        return encode_all(pieces, subwords)
    is_first = np.zeros(len(pieces), np.bool_)
    is_first[edges[:-1]] = True
    overlaps = pieces.str.tail(_OVERLAP).shift(1).set(pl.Series(is_first), "")
    return _without_first(
        encode_all(overlaps + pieces, subwords), _by_library(overlaps, subwords).lengths
    )


def _behind_a_lead(texts: pl.Series, subwords: Subwords, cuts: WordCuts) -> TokenSource:
    def with_start(some: pl.Series, start: str) -> pl.Series:
        return some.str.replace("^ ", f"{start} ")

    # The first word of a text does get the tokenizer's space, which is then written out.
    words = split_and_number(texts, lambda some: cuts.split(with_start(some, " ")))
    surplus = np.where(words.tokens.str.starts_with(" "), len(subwords.encode([cuts.lead])[0]), 0)
    led = _by_library(with_start(words.tokens, cuts.lead), subwords)
    return substituted(words, _without_first(led, surplus))


def _without_first(source: TokenSource, counts: Ints) -> TokenSource:
    codes = np.delete(source.codes, spread(source.offsets[:-1], counts))
    return replace(source, codes=codes, offsets=offsets_of([source.lengths - counts]))


def _many_at_once(words: pl.Series, subwords: Subwords, separator: str) -> TokenSource:
    """The library's cost for each text is more than that of a word, so words share texts.

    Only those that begin with a space do, since another might get one at the start of a text.
    """
    if not separator:
        return _by_library(words, subwords)
    shares = words.str.starts_with(" ") & ~words.str.contains(separator[0], literal=True)
    shared = (words.filter(shares) + separator).to_list()
    starts = range(0, len(shared), _WORDS_AT_ONCE)
    texts = ["".join(shared[start : start + _WORDS_AT_ONCE]) for start in starts]
    joined = _by_library(pl.Series(texts, dtype=pl.String), subwords).codes
    ends = np.flatnonzero(joined == subwords.encode([separator])[0][0])
    if len(ends) != len(shared):  # the separator is also the id of unknown words
        return _by_library(words, subwords)
    alone = _by_library(words.filter(~shares), subwords)
    is_shared, lengths = shares.to_numpy(), np.empty(len(words), np.int64)
    lengths[is_shared], lengths[~is_shared] = np.diff(ends, prepend=-1) - 1, alone.lengths
    from_shared = np.repeat(is_shared, lengths)
    codes = np.empty(len(from_shared), np.uint32)
    codes[from_shared], codes[~from_shared] = np.delete(joined, ends), alone.codes
    return TokenSource(codes, offsets_of([lengths]), alone.tokens)


def _by_library(texts: pl.Series, subwords: Subwords) -> TokenSource:
    require_memory(
        int(byte_lengths(texts).max(initial=0)) * _MEMORY_PER_BYTE,
        f"Splitting the longest word with {subwords.name}",
        "Break the text into shorter lines.",
    )
    codes, lengths = [np.empty(0, np.uint32)], []
    for chunk in text_chunks(texts, _CHUNK_BYTES):
        rows = subwords.encode(chunk.to_list())
        codes.append(np.fromiter(itertools.chain.from_iterable(rows), np.uint32))
        lengths.append(np.fromiter(map(len, rows), np.int64))
    tokens = pl.Series(subwords.tokens(), dtype=pl.String)
    return TokenSource(np.concatenate(codes), offsets_of(lengths), tokens)
