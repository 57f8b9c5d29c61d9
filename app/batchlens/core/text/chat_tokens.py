"""Rendered chats as tokens: which of them each turn and each answer holds."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from batchlens.core.arrays import Bools, Ints
from batchlens.core.lexicon import Subwords
from batchlens.core.recipe.settings.text import Tokenizing, TrainOn
from batchlens.core.runtime.progress import allow_cancel
from batchlens.core.stretches import Stretches
from batchlens.core.text.chat_rendering import RenderedChats
from batchlens.core.text.corpus import Corpus
from batchlens.core.text.distinct import offsets_of, runs_of
from batchlens.core.text.token_source import TokenSource
from batchlens.core.text.tokenizers import PATTERNS, token_spans, tokenize

_TOKENS_AT_ONCE = 500_000


@dataclass(frozen=True, eq=False)
class ChatTokens:
    rendered: RenderedChats
    source: TokenSource
    # The first token of each of `rendered.turns`, as a position in the source's codes.
    turn_starts: Ints
    # The first token of each of `rendered.answers`, and the one after its last.
    answer_starts: Ints
    answer_stops: Ints

    @cached_property
    def answer_chats(self) -> Ints:
        return self.rendered.answers["chat"].to_numpy()

    def chosen_answers(self, train_on: TrainOn) -> Bools:
        is_last: Bools = self.rendered.answers["is_last"].to_numpy()
        return is_last | (train_on != "last-answer")

    def trained(self, train_on: TrainOn) -> Stretches:
        """Of the source's codes."""
        if train_on == "all":
            return disjoint(np.array([0]), np.array([len(self.source.codes)]))
        chosen = self.chosen_answers(train_on)
        return disjoint(self.answer_starts[chosen], self.answer_stops[chosen])


def disjoint(starts: Ints, stops: Ints) -> Stretches:
    """From ranges that ascend, but may be empty or share a token."""
    edges = np.maximum.accumulate(np.column_stack([starts, stops]).ravel())
    return Stretches.between(edges[::2], edges[1::2])


def tokens_over(token_starts: Ints, token_stops: Ints, starts: Ints, stops: Ints) -> Sequence[Ints]:
    """The range of the tokens that hold any letter of each range of letters."""
    firsts = np.searchsorted(token_stops, starts, side="right")
    whole = np.searchsorted(token_stops, stops, side="right")
    return firsts, np.maximum(whole, np.searchsorted(token_starts, stops))


def tokenize_chats(
    rendered: RenderedChats, tokenizing: Tokenizing, subwords: Subwords | None
) -> ChatTokens:
    chats = rendered.chats
    source = tokenize(Corpus(rendered.texts, chats.lines, notes=chats.notes), tokenizing, subwords)
    letters = _TokenLetters(source, rendered.texts, tokenizing, subwords)
    turns: list[Ints] = []
    answers: list[Ints] = []
    for first, stop in runs_of(source.offsets, _TOKENS_AT_ONCE, "Finding the answers"):
        edges = letters.edges(first, stop)
        for spans, found in ((rendered.turns, turns), (rendered.answers, answers)):
            low, high = spans["chat"].to_numpy().searchsorted([first, stop]).tolist()
            chat, starts, stops = spans[low:high].select("chat", "start", "stop").to_numpy().T
            before = letters.before[chat]
            ranges = np.array(tokens_over(*edges, starts + before, stops + before))
            found.append((ranges + source.offsets[first]).clip(*source.offsets[[chat, chat + 1]]))
    return ChatTokens(rendered, source, np.hstack(turns)[0], *np.hstack(answers))


class _TokenLetters:
    """Where tokens begin and end, in the letters of all texts laid end to end."""

    def __init__(
        self,
        source: TokenSource,
        texts: pl.Series,
        tokenizing: Tokenizing,
        subwords: Subwords | None,
    ) -> None:
        self._source, self._texts = source, texts
        self._tokenizing, self._subwords = tokenizing, subwords
        self.before: Ints = offsets_of([texts.str.len_chars().to_numpy()])
        # A letter counts for the token that holds its first byte.
        spelled = source.tokens.str.replace_all("<0x[89AB][0-9A-F]>", "")
        sizes = spelled.str.replace_all("<0x[0-9A-F]{2}>", "?").str.len_chars()
        self._sizes = (sizes if subwords else source.tokens.str.len_chars()).to_numpy()

    def edges(self, first: int, stop: int) -> tuple[Ints, Ints]:
        """Of the tokens of these texts."""
        offsets = self._source.offsets[first : stop + 1]
        sizes = self._sizes.take(self._source.codes[offsets[0] : offsets[-1]]).astype(np.int64)
        offsets, before = offsets - offsets[0], self.before[first : stop + 1]
        steps = sizes
        if self._subwords is None and self._tokenizing.tokenizer != "characters":
            pattern = rf"[\s\x1c-\x1f]*(?:{PATTERNS[self._tokenizing.tokenizer or 'whitespace']})"
            spaced = self._texts[first:stop].str.extract_all(pattern).explode(empty_as_null=False)
            steps = spaced.str.len_chars().to_numpy() if len(spaced) == len(sizes) else sizes
        total, spaced_by_tokenizer = offsets_of([steps]), offsets[:0]
        if self._subwords and (np.diff(total[offsets]) > np.diff(before)).any():
            spaced_by_tokenizer = self._with_added_space(self._subwords, first, stop, total)
            sizes[spaced_by_tokenizer] -= 1
            total = offsets_of([sizes])
        stops = total[1:] + np.repeat(before[:-1] - total[offsets[:-1]], np.diff(offsets))
        starts = stops - sizes
        # An added space on its own counts for the letter after it, as in the library's offsets.
        stops[spaced_by_tokenizer[sizes[spaced_by_tokenizer] == 0]] += 1
        if steps is sizes:
            # The tokens do not spell these texts, as when the tokenizer drops spaces.
            for index in np.flatnonzero(np.diff(total[offsets]) != np.diff(before)).tolist():
                allow_cancel()
                own = slice(*offsets[index : index + 2])
                spans = self._spans(first + index, own.stop - own.start)
                starts[own], stops[own] = spans.T + before[index]
        return starts, stops

    def _with_added_space(self, subwords: Subwords, first: int, stop: int, total: Ints) -> Ints:
        """The tokens that begin with a space which the text lacks, as Llama 2 puts one at the start
        and after each special token. Between two of those, the tokens then have a letter too many.
        """
        source, specials = self._source, sorted(subwords.specials.all)
        offsets, before = source.offsets[first : stop + 1], self.before[first : stop + 1]
        codes, offsets = source.codes[offsets[0] : offsets[-1]], offsets - offsets[0]
        spelled = sorted(filter(None, source.tokens.gather(specials)), key=len, reverse=True)
        search = pl.first().str.find_many(
            pl.Series(spelled, dtype=pl.String).implode(), leftmost=True
        )
        found = self._texts[first:stop].to_frame().select(search).to_series()
        places = np.flatnonzero(np.isin(codes, specials, kind="table"))
        counts = np.diff(np.searchsorted(places, offsets))
        agree = counts == found.list.len().to_numpy()
        places = places[agree.repeat(counts)]
        letters = found.filter(agree).explode(empty_as_null=False).to_numpy()
        letters = letters + before[:-1][agree].repeat(counts[agree])
        token_edges = np.sort(np.r_[offsets, places, places + 1])
        letter_edges = np.sort(np.r_[before, letters, letters + self._sizes[codes[places]]])
        starts = token_edges[:-1][np.diff(total[token_edges]) == np.diff(letter_edges) + 1]
        is_space = source.tokens.gather(codes[starts]).str.contains("^[ ▁]").to_numpy()
        spaced: Ints = starts[is_space]
        return spaced

    def _spans(self, index: int, count: int) -> Ints:
        spans = token_spans(self._texts[index], self._tokenizing, self._subwords)
        found = np.array(spans[:count], np.int64).reshape(-1, 2)
        length = self.before[index + 1] - self.before[index]
        padded = np.pad(found, ((0, count - len(found)), (0, 0)), constant_values=length)
        return np.maximum.accumulate(padded.clip(max=length))
