"""Splitting text into tokens."""

import sys
from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

from batchlens.core.arrays import Ints
from batchlens.core.batch import Role
from batchlens.core.errors import InputError, Remedy
from batchlens.core.lexicon import Subwords
from batchlens.core.recipe.settings.text import Tokenizing
from batchlens.core.text.classes import IGNORED_TARGET
from batchlens.core.text.corpus import Corpus
from batchlens.core.text.distinct import (
    CHUNK_TOKENS,
    offsets_of,
    split_and_number,
    substituted,
    text_chunks,
)
from batchlens.core.text.long_texts import byte_lengths, each_text, in_pieces
from batchlens.core.text.subword_ids import encode_pieces, keeps_ids
from batchlens.core.text.token_source import TokenField, TokenSource

# `str.split` also splits at these four separators, which Unicode does not count as space.
_SPACE = r"\s\x1c-\x1f"
PATTERNS = {
    "whitespace": f"[^{_SPACE}]+",
    # Here \w takes in combining marks, so they stay with their letter.
    "words": rf"<(?:pad|unk|sos|eos)>|\w+|[^\w{_SPACE}]\p{{M}}*",
    "characters": "(?s).",
}
# What a built-in tokenizer never joins to the letter before it.
_BOUNDARIES = {"whitespace": f"[{_SPACE}]", "words": r"[^\w>]", "characters": "(?s)."}
_PIECE_BYTES = 50_000
# Each call with a pattern of Unicode's letters takes as long to start as 2 MB take to split.
_PATTERN_BYTES = 7_000_000
# Splitting takes many times the size of a piece, and a token cannot be cut into pieces.
LONGEST_TOKEN = 10_000_000


def tokenize(
    corpus: Corpus, tokenizing: Tokenizing, subwords: Subwords | None = None
) -> TokenSource:
    texts = corpus.texts
    if subwords is not None:
        is_safe = partial(keeps_ids, subwords)
        pieces, edges = in_pieces(_cased(texts, tokenizing), _PIECE_BYTES, r"\b", is_safe)
        source = encode_pieces(pieces, edges, subwords)
    else:
        name = tokenizing.tokenizer or "whitespace"
        if (byte_lengths(texts) > _PIECE_BYTES).any():
            # Before cutting, since the lower case of Σ depends on its neighbours.
            texts = _cased(texts, tokenizing)
        pieces, edges = in_pieces(texts, _PIECE_BYTES, _BOUNDARIES[name])
        _refuse_endless_token(corpus, pieces, edges)
        source = (_by_characters if name == "characters" else _by_pattern)(pieces, tokenizing)
    cuts: dict[int, int] = {}
    for example in np.flatnonzero(np.diff(edges) > 1):
        first, last = edges[example], edges[example + 1] - 1
        letters = pieces[first:last].str.len_chars().cum_sum()
        cuts |= zip(source.offsets[first + 1 : last + 1].tolist(), letters, strict=True)
    next_tokens = TokenField(source.codes[1:], Role.LABELS, IGNORED_TARGET, holds_codes=True)
    return replace(
        source,
        offsets=source.offsets[edges],
        fields={"targets": next_tokens} if corpus.is_stream else {},
        is_stream=corpus.is_stream,
        notes=corpus.notes,
        corpus=corpus,
        cuts=cuts,
    )


def _refuse_endless_token(corpus: Corpus, pieces: pl.Series, edges: Ints) -> None:
    for piece in np.flatnonzero(byte_lengths(pieces) > LONGEST_TOKEN)[:1]:
        line = corpus.lines[np.searchsorted(edges, piece, side="right") - 1]
        raise InputError(
            f"Line {line:,} has a token longer than the limit of {LONGEST_TOKEN // 10**6} MB. "
            "Split it with --tokenizer words or characters.",
            [Remedy(f"Split into {name}", {"tokenizer": name}) for name in ("words", "characters")],
        )


def split_texts(texts: pl.Series, tokenizing: Tokenizing) -> pl.Series:
    """Each text as a list of tokens, by one of the built-in tokenizers."""
    texts = _cased(texts, tokenizing)
    if _are_tokens(texts, tokenizing):
        return texts.str.split(" ")
    return texts.str.extract_all(PATTERNS[tokenizing.tokenizer or "whitespace"])


def _are_tokens(texts: pl.Series, tokenizing: Tokenizing) -> bool:
    """Whether each is one token already. Looking for a space is far quicker than extracting."""
    is_by_spaces = tokenizing.tokenizer in (None, "whitespace")
    return is_by_spaces and not texts.str.contains(f"^$|[{_SPACE}]").any()


def joiner(tokenizing: Tokenizing) -> str:
    return "" if tokenizing.tokenizer == "characters" else " "


def token_spans(
    text: str, tokenizing: Tokenizing, subwords: Subwords | None
) -> list[tuple[int, int]]:
    """The characters of `text` that each of its tokens came from."""
    if subwords is not None:
        return subwords.spans(text.lower() if tokenizing.lowercase else text)
    spans = []
    end = 0
    for token in split_texts(pl.Series([text]), Tokenizing(tokenizing.tokenizer))[0].to_list():
        start = text.index(token, end)
        end = start + len(token)
        spans.append((start, end))
    return spans


def _cased(texts: pl.Series, tokenizing: Tokenizing) -> pl.Series:
    return each_text(texts, lambda some: some.str.to_lowercase()) if tokenizing.lowercase else texts


def _by_pattern(texts: pl.Series, tokenizing: Tokenizing) -> TokenSource:
    # No token holds a space, so the text is only cut at spaces, which is quick, and the pattern
    # then runs once per distinct piece and not once per occurrence.
    pieces = split_and_number(texts, lambda texts: _flat(texts.str.split(" ")))
    if not tokenizing.lowercase and _are_tokens(pieces.tokens, tokenizing):
        return pieces
    parts = split_and_number(
        pieces.tokens, lambda texts: _flat(split_texts(texts, tokenizing)), _PATTERN_BYTES
    )
    return substituted(pieces, parts)


def _flat(lists: pl.Series) -> tuple[pl.Series, Ints]:
    return lists.explode(empty_as_null=False), lists.list.len().to_numpy()


def _by_characters(texts: pl.Series, tokenizing: Tokenizing) -> TokenSource:
    code_of_point = np.full(sys.maxunicode + 1, -1, np.int32)
    letters: list[str] = []
    codes, lengths = [], []
    for chunk in text_chunks(texts, CHUNK_TOKENS):
        cased = _cased(chunk, tokenizing)
        points = np.frombuffer(cased.str.join().item().encode("utf-32-le"), np.uint32)
        coded = code_of_point.take(points)
        if len(new := np.unique(points[coded < 0])):
            code_of_point[new] = np.arange(len(letters), len(letters) + len(new))
            letters += map(chr, new.tolist())
            coded = code_of_point.take(points)
        codes.append(coded.astype(np.min_scalar_type(len(letters))))
        lengths.append(cased.str.len_chars().to_numpy())
    return TokenSource(
        np.concatenate(codes), offsets_of(lengths), pl.Series(letters, dtype=pl.String)
    )
