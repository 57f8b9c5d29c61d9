"""Splitting text into tokens."""

import itertools
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

from batchlens.core.arrays import Ints
from batchlens.core.batch import Role
from batchlens.core.lexicon import Subwords
from batchlens.core.recipe.settings.text import Tokenizing
from batchlens.core.runtime.memory import require_memory
from batchlens.core.runtime.progress import report_progress
from batchlens.core.runtime.threads import mapped_ahead
from batchlens.core.text.classes import IGNORED_TARGET
from batchlens.core.text.corpus import Corpus
from batchlens.core.text.long_texts import byte_lengths, each_text, in_pieces
from batchlens.core.text.numbering import Numbering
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
# Work is done in pieces of this size, which bounds both memory and the wait after Cancel.
_CHUNK_BYTES = 2_000_000
_SUBWORD_CHUNK_BYTES = 300_000
_CHUNK_TOKENS = 1_000_000
_PIECE_BYTES = 50_000
_OVERLAP = 200
_SUBWORD_MEMORY_PER_BYTE = 150


def tokenize(
    corpus: Corpus, tokenizing: Tokenizing, subwords: Subwords | None = None
) -> TokenSource:
    texts = corpus.texts
    if subwords is not None:
        is_safe = partial(_keeps_ids, subwords)
        pieces, edges = in_pieces(_cased(texts, tokenizing), _PIECE_BYTES, r"\b", is_safe)
        source = _by_subwords(pieces, edges, subwords)
    else:
        name = tokenizing.tokenizer or "whitespace"
        if (byte_lengths(texts) > _PIECE_BYTES).any():
            # Before cutting, since the lower case of Σ depends on its neighbours.
            texts = _cased(texts, tokenizing)
        pieces, edges = in_pieces(texts, _PIECE_BYTES, _BOUNDARIES[name])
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


def split_texts(texts: pl.Series, tokenizing: Tokenizing) -> pl.Series:
    """Each text as a list of tokens, by one of the built-in tokenizers."""
    name, texts = tokenizing.tokenizer or "whitespace", _cased(texts, tokenizing)
    if name == "whitespace" and not texts.str.contains(f"^$|[{_SPACE}]").any():
        # Each is one token already, and looking for a space is far quicker than extracting.
        return texts.str.split(" ")
    return texts.str.extract_all(PATTERNS[name])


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


def _offsets(lengths: Sequence[Ints]) -> Ints:
    return np.cumsum(np.concatenate([np.zeros(1, np.int64), *lengths]), dtype=np.int64)


def _runs(offsets: Ints, size: int) -> Iterator[tuple[int, int]]:
    """Consecutive runs of examples that each hold about `size` of what `offsets` counts."""
    starts = np.searchsorted(offsets[:-1], np.arange(0, offsets[-1], size)).tolist()
    for start, stop in itertools.pairwise(sorted({0, *starts, len(offsets) - 1})):
        report_progress("Tokenizing", start / len(offsets))
        yield start, stop


def _chunks(texts: pl.Series, size: int) -> Iterator[pl.Series]:
    for start, stop in _runs(_offsets([byte_lengths(texts)]), size):
        yield texts[start:stop]


def _by_pattern(texts: pl.Series, tokenizing: Tokenizing) -> TokenSource:
    # No token holds a space, so the text is only cut at spaces, which is quick, and the pattern
    # then runs once per distinct piece and not once per occurrence.
    pieces = _split_and_number(texts, lambda texts: texts.str.split(" "))
    parts = _split_and_number(pieces.tokens, lambda texts: split_texts(texts, tokenizing))
    return _substituted(pieces, parts)


def _split_and_number(texts: pl.Series, split: Callable[[pl.Series], pl.Series]) -> TokenSource:
    def flat(chunk: pl.Series) -> tuple[pl.Series, Ints]:
        lists = split(chunk)
        return lists.explode(empty_as_null=False), lists.list.len().to_numpy()

    numbering = Numbering()
    lengths = []
    for tokens, sizes in mapped_ahead(flat, _chunks(texts, _CHUNK_BYTES)):
        numbering.add(tokens)
        lengths.append(sizes)
    codes, distinct = numbering.finish()
    return TokenSource(codes, _offsets(lengths), distinct)


def _substituted(pieces: TokenSource, parts: TokenSource) -> TokenSource:
    """Put in place of each piece with code i the tokens of example i of `parts`, if any."""
    first_part, sizes = parts.offsets[:-1], parts.lengths
    if (sizes == 1).all():
        if len(parts.tokens) == len(sizes):
            # Each piece is a token of its own, so the codes can stay.
            return TokenSource(pieces.codes, pieces.offsets, parts.tokens.gather(parts.codes))
        return TokenSource(parts.codes[pieces.codes], pieces.offsets, parts.tokens)
    codes = np.empty(int(pieces.counts @ sizes), np.uint32)
    offsets = np.zeros_like(pieces.offsets)
    for start, stop in _runs(pieces.offsets, _CHUNK_TOKENS):
        edges = pieces.offsets[start : stop + 1]
        run = pieces.codes[edges[0] : edges[-1]]
        repeats = sizes.take(run)
        before = _offsets([repeats])
        offsets[start : stop + 1] = offsets[start] + before[edges - edges[0]]
        positions = np.repeat(first_part.take(run) - before[:-1], repeats) + np.arange(before[-1])
        codes[offsets[start] : offsets[stop]] = parts.codes.take(positions)
    return TokenSource(codes, offsets, parts.tokens)


def _by_characters(texts: pl.Series, tokenizing: Tokenizing) -> TokenSource:
    code_of_point = np.full(sys.maxunicode + 1, -1, np.int32)
    letters: list[str] = []
    codes, lengths = [], []
    for chunk in _chunks(texts, _CHUNK_TOKENS):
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
        np.concatenate(codes), _offsets(lengths), pl.Series(letters, dtype=pl.String)
    )


def _keeps_ids(subwords: Subwords, before: str, after: str) -> bool:
    alone, joined = subwords.encode([before[-_OVERLAP:], before[-_OVERLAP:] + after])
    return joined[: len(alone)] == alone


def _by_subwords(pieces: pl.Series, edges: Ints, subwords: Subwords) -> TokenSource:
    """A tokenizer may treat the start of a text in its own way, so a later piece of a text is
    encoded behind the end of the piece before it, whose ids are then left out.
    """
    require_memory(
        int(byte_lengths(pieces).max()) * _SUBWORD_MEMORY_PER_BYTE,
        f"Splitting the longest word with {subwords.name}",
        "Break the text into shorter lines.",
    )
    is_later = np.ones(len(pieces), np.bool_)
    is_later[edges[:-1]] = False
    codes, lengths, done = [], [], 0
    for chunk in _chunks(pieces, _SUBWORD_CHUNK_BYTES):
        inputs, later = chunk.to_list(), np.flatnonzero(is_later[done : done + len(chunk)]).tolist()
        overlaps = [pieces[done + index - 1][-_OVERLAP:] for index in later]
        for index, overlap in zip(later, overlaps, strict=True):
            inputs[index] = overlap + inputs[index]
        rows = subwords.encode(inputs + overlaps)
        for index in reversed(later):
            del rows[index][: len(rows.pop())]
        codes.append(np.fromiter(itertools.chain.from_iterable(rows), np.uint32))
        lengths.append(np.fromiter(map(len, rows), np.int64))
        done += len(chunk)
    tokens = pl.Series(subwords.tokens(), dtype=pl.String)
    return TokenSource(np.concatenate(codes), _offsets(lengths), tokens)
