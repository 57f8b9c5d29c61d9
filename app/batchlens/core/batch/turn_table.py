"""The turns of many rows at once, as one array for each thing that is known about a turn."""

from dataclasses import dataclass

import numpy as np

from batchlens.core.arrays import Array, Bools, Ints
from batchlens.core.batch.turns import NO_TURN, TurnPart, read_turns
from batchlens.core.lexicon import Lexicon


@dataclass(frozen=True, eq=False)
class TurnTable:
    """Places count along `tokens`, the real steps of all the rows one after another."""

    real: Bools
    tokens: Array
    role: Array
    # The row, or the packed document, that holds the turn, and where that begins and stops.
    document: Ints
    document_start: Ints
    document_stop: Ints
    # Where the turn's header, its content and its end token begin, and where it stops.
    start: Ints
    content: Ints
    end: Ints
    stop: Ints

    @property
    def is_answer(self) -> Bools:
        return np.asarray(self.role == "assistant")

    @property
    def is_closed(self) -> Bools:
        return self.stop > self.end

    @property
    def is_first(self) -> Bools:
        return np.asarray(np.diff(self.document, prepend=-1) != 0)

    @property
    def is_last(self) -> Bools:
        return np.asarray(np.diff(self.document, append=-1) != 0)

    def in_document_with(self, turns: Bools) -> Bools:
        return np.isin(self.document, self.document[turns])

    def cells(self, turns: Bools, first: Ints, stop: Ints) -> Bools:
        """(batch, length), true from `first` up to `stop` in each of these turns."""
        edges = np.zeros(len(self.tokens) + 1, np.int32)
        np.add.at(edges, first[turns], 1)
        np.add.at(edges, stop[turns], -1)
        cells = np.zeros(self.real.shape, bool)
        cells[self.real] = edges[:-1].cumsum() > 0
        return cells


def read_turn_table(
    ids: Array, real: Bools, document_starts: Bools | None, lexicon: Lexicon
) -> TurnTable | None:
    """None where the rows hold no turn. One search of all the rows is much quicker than many."""
    tokens = ids[real]
    turns = read_turns(tokens, lexicon) if len(tokens) else None
    if turns is None or not turns.roles:
        return None
    borders = np.append(0, real.sum(1).cumsum())
    if document_starts is not None:
        borders = np.union1d(borders, np.flatnonzero(document_starts[real]))
    start = np.flatnonzero((turns.turn != NO_TURN) & (np.diff(turns.turn, prepend=NO_TURN) != 0))
    numbers = turns.turn[start]
    content, end, stop = start + np.cumsum(
        [
            np.bincount(turns.turn[turns.part == part], minlength=len(turns.roles))[numbers]
            for part in (TurnPart.HEADER, TurnPart.CONTENT, TurnPart.END)
        ],
        axis=0,
    )
    document = np.searchsorted(borders, start, "right") - 1
    limit = borders[document + 1]
    # A turn that was cut runs on into the next row, and a header across two rows is none.
    columns = (document, borders[document], limit, start, content, *np.minimum((end, stop), limit))
    kept = content <= limit
    if not kept.any():
        return None
    roles = np.array(turns.roles)[numbers]
    return TurnTable(real, tokens, roles[kept], *(column[kept] for column in columns))
