"""The vocabulary as a table. Sorting and searching make an index array, off the GUI thread."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import polars as pl

from batchlens.core.arrays import Ints
from batchlens.core.lexicon import SpecialIds
from batchlens.core.text.feed import TextFeed
from batchlens.core.wording import visible
from batchlens.gui.widgets.cells import token_look
from batchlens.gui.widgets.row_list import ListColumn, Tinted

ID, TOKEN, COUNT = range(3)


@dataclass(frozen=True, eq=False)
class Listing:
    tokens: pl.Series
    ids: Ints
    counts: Ints
    # How much of each count the feed adds to the text: start and end tokens, and padding.
    added: Ints
    total: int
    specials: SpecialIds
    # Which entries are listed, in order.
    order: Ints

    def columns(self) -> list[ListColumn]:
        last_id, most = self.ids.max(initial=0), self.counts.max(initial=0)
        return [
            ListColumn("id", self._ids, is_number=True, widest=f"{last_id:04}"),
            ListColumn("token", self._tokens, stretch=8),
            ListColumn("count", self._counts, is_number=True, widest=f"{most:,}"),
            ListColumn("% of text", self._shares, is_number=True, widest=self._share(most)),
        ]

    def _ids(self, rows: range) -> list[str]:
        return [str(token_id) for token_id in self.ids[self.order[rows.start : rows.stop]]]

    def _tokens(self, rows: range) -> list[Tinted]:
        entries = self.order[rows.start : rows.stop]
        looks = (token_look(token_id, self.specials) for token_id in self.ids[entries].tolist())
        return [
            Tinted(visible(self.tokens[entry][:200]), ink.name(), paper)
            for entry, (paper, ink) in zip(entries.tolist(), looks, strict=True)
        ]

    def _counts(self, rows: range) -> list[str]:
        return [f"{count:,}" for count in self.counts[self.order[rows.start : rows.stop]]]

    def _shares(self, rows: range) -> list[str]:
        entries = self.order[rows.start : rows.stop]
        return [
            "added" if added and added == count else self._share(count - added)
            for count, added in zip(self.counts[entries], self.added[entries], strict=True)
        ]

    def _share(self, count: int) -> str:
        # Enough decimals for a token that is seen once, up to four.
        return f"{count / self.total:.{min(max(len(str(self.total)) - 2, 1), 4)}%}"


def list_tokens(feed: TextFeed, of_lost: bool, search: str, by: int, descending: bool) -> Listing:
    """The vocabulary with its training counts, or the tokens of any part that fell to <unk>."""
    if of_lost:
        codes = np.flatnonzero(feed.lost_codes & (feed.tokenized.counts > 0))
        tokens, ids = feed.tokenized.tokens.gather(codes), feed.id_of_code[codes]
        counts, total = feed.tokenized.counts[codes], len(feed.tokenized.codes)
        added = np.zeros_like(counts)
    else:
        tokens, counts = feed.tokens_by_id, feed.counts_by_id
        ids, total = np.arange(len(tokens)), int(counts.sum())
        added = _added_counts(feed, len(tokens))
        counts = counts + added
    order: Ints = np.arange(len(tokens))
    if search:
        matches = tokens.str.contains(f"(?i){pl.escape_regex(search)}").to_numpy()
        if search.isdecimal() and len(search) < 12:
            matches = matches | (ids == int(search))
        order = np.flatnonzero(matches)
    if by != ID:
        keys = tokens.gather(order) if by == TOKEN else pl.Series(counts[order])
        order = order[keys.arg_sort(descending=descending).to_numpy()]
    elif descending:
        order = order[::-1]
    return Listing(tokens, ids, counts, added, max(total, 1), feed.specials, order)


def _added_counts(feed: TextFeed, size: int) -> Ints:
    """By id, in the training part. Only the part on show has batches, and so padding."""
    rows, counts = feed.unpacked, Counter[int]()
    sides = len(feed.batch(0).texts()) if feed.batch_count else 1
    for token_id in (*rows.framing.prefix, *rows.framing.suffix):
        counts[token_id] += len(rows.parts.rows["train"].starts) * sides
    is_countable = feed.recipe.splitting.part == "train" and not feed.has_stored_ids
    if is_countable and (by_length := feed.rows_by_length) is not None:
        counts[feed.framing.pad_id] += feed.cell_count - int(by_length @ np.arange(len(by_length)))
    added = np.zeros(size, np.int64)
    for token_id, count in counts.items():
        added[token_id : token_id + 1] = count
    return added
