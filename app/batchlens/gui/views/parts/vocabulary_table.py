"""The vocabulary as a table. Sorting and searching make an index array, off the GUI thread."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, Qt

from batchlens.core.arrays import Ints
from batchlens.core.lexicon import SpecialIds
from batchlens.core.text.feed import TextFeed
from batchlens.core.wording import visible
from batchlens.gui.widgets.cells import token_look

ID, TOKEN, COUNT, SHARE = range(4)
_HEADERS = ("id", "token", "count", "share")
_Index = QModelIndex | QPersistentModelIndex
_NO_PARENT = QModelIndex()
_Role = Qt.ItemDataRole


@dataclass(frozen=True, eq=False)
class Listing:
    tokens: pl.Series
    ids: Ints
    counts: Ints
    total: int
    specials: SpecialIds
    # Which entries are listed, in order.
    order: Ints


def list_tokens(feed: TextFeed, of_lost: bool, search: str, by: int, descending: bool) -> Listing:
    """The vocabulary with its training counts, or the tokens of any part that fell to <unk>."""
    if of_lost:
        codes = np.flatnonzero(feed.lost_codes & (feed.tokenized.counts > 0))
        tokens, ids = feed.tokenized.tokens.gather(codes), feed.id_of_code[codes]
        counts, total = feed.tokenized.counts[codes], len(feed.tokenized.codes)
    else:
        tokens, counts = feed.tokens_by_id, feed.counts_by_id
        ids, total = np.arange(len(tokens)), int(counts.sum())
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
    return Listing(tokens, ids, counts, max(total, 1), feed.specials, order)


class VocabularyModel(QAbstractTableModel):
    def __init__(self) -> None:
        super().__init__()
        self.listing: Listing | None = None

    def show(self, listing: Listing | None) -> None:
        self.beginResetModel()
        self.listing = listing
        self.endResetModel()

    def id_at(self, row: int) -> int:
        assert self.listing is not None
        return int(self.listing.ids[self.listing.order[row]])

    def row_of(self, token_id: int) -> int | None:
        """Only for the vocabulary itself, in which an entry's number is its id."""
        if self.listing is None:
            return None
        rows = np.flatnonzero(self.listing.order == token_id)
        return int(rows[0]) if len(rows) else None

    def rowCount(self, parent: _Index = _NO_PARENT) -> int:
        return len(self.listing.order) if self.listing else 0

    def columnCount(self, parent: _Index = _NO_PARENT) -> int:
        return len(_HEADERS)

    def headerData(
        self, section: int, orientation: Qt.Orientation, role: int = _Role.DisplayRole
    ) -> Any:
        is_title = role == _Role.DisplayRole and orientation == Qt.Orientation.Horizontal
        return _HEADERS[section] if is_title else None

    def data(self, index: _Index, role: int = _Role.DisplayRole) -> Any:
        listing, column = self.listing, index.column()
        assert listing is not None
        if role == _Role.DisplayRole:
            entry = int(listing.order[index.row()])
            if column == TOKEN:
                return visible(listing.tokens[entry][:200])
            count = listing.counts[entry]
            # Enough decimals for a token that is seen once, up to four.
            decimals = min(max(len(str(listing.total)) - 2, 1), 4)
            share = f"{count / listing.total:.{decimals}%}"
            return {ID: str(listing.ids[entry]), COUNT: f"{count:,}", SHARE: share}[column]
        if role == _Role.TextAlignmentRole:
            side = Qt.AlignmentFlag.AlignHCenter if column == TOKEN else Qt.AlignmentFlag.AlignRight
            return side | Qt.AlignmentFlag.AlignVCenter
        if column == TOKEN and role in (_Role.BackgroundRole, _Role.ForegroundRole):
            return token_look(self.id_at(index.row()), listing.specials)[
                role == _Role.ForegroundRole
            ]
        return None
