"""From ragged rows to a rectangle of ids, and the mask that says which cells are real.

With start 2, end 3 and pad 0, the rows [7] and [8, 9] become

    ids  [[2, 7, 3, 0],    mask [[1, 1, 1, 0],
          [2, 8, 9, 3]]          [1, 1, 1, 1]]

The mask comes from the lengths, never from `ids != 0`: a text may itself hold <pad>.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from batchlens.core.arrays import Ints
from batchlens.core.order.epoch import Epoch
from batchlens.core.recipe.settings.text import Padding
from batchlens.core.runtime.memory import require_memory
from batchlens.core.runtime.progress import report_progress

# The ids and the mask.
_BYTES_PER_CELL = 16
_TOKENS_AT_ONCE = 50_000


@dataclass(frozen=True)
class Framing:
    """The ids that go around a row's own tokens, and the rules for padding and cutting."""

    prefix: tuple[int, ...]
    suffix: tuple[int, ...]
    pad_id: int
    rules: Padding

    def filled_with(self, filler: int) -> "Framing":
        """For a field beside the ids, which has no value of its own on the added tokens."""
        prefix, suffix = (filler,) * len(self.prefix), (filler,) * len(self.suffix)
        return Framing(prefix, suffix, filler, self.rules)

    def full_lengths(self, lengths: Ints) -> Ints:
        return lengths + (len(self.prefix) + len(self.suffix))

    def kept_lengths(self, lengths: Ints) -> Ints:
        """The special tokens are added first, so cutting on the right takes the end token."""
        full = self.full_lengths(lengths)
        return full if self.rules.max_length is None else np.minimum(full, self.rules.max_length)

    def widths(self, kept: Ints, edges: Ints) -> Ints:
        """The padded length of each batch, where batch i is rows edges[i] to edges[i + 1]."""
        rules = self.rules
        widths: Ints
        if rules.max_length is not None and rules.pad_to == "max-length":
            widths = np.full(len(edges) - 1, rules.max_length)
        else:
            widths = np.maximum.reduceat(kept, edges[:-1])
        return widths + -widths % rules.pad_multiple

    def cell_count(self, kept: Ints, epoch: Epoch) -> int:
        """The steps of all the batches, padding included."""
        return int(self.widths(kept[epoch.order], epoch.edges) @ np.diff(epoch.edges))

    def surviving(self, lengths: Ints) -> tuple[Ints, Ints]:
        """Of each row's own tokens, the first that cutting leaves, and the one after the last."""
        cut = self.full_lengths(lengths) - self.kept_lengths(lengths)
        if self.rules.cut_side == "left":
            return (cut - len(self.prefix)).clip(0, lengths), lengths
        lost_suffix = 0 if self.rules.keep_eos else len(self.suffix)
        return np.zeros_like(lengths), lengths - (cut - lost_suffix).clip(0, lengths)


def pad_batches(
    codes: Ints,
    id_of_code: Ints | None,
    starts: Ints,
    lengths: Ints,
    edges: Ints,
    framing: Framing,
) -> list[tuple[Ints, Ints]]:
    """The ids and mask of each batch. Row i is codes[starts[i]:starts[i] + lengths[i]].

    All the batches are filled in one flat buffer, so many small ones cost no more than one big.
    """
    rules = framing.rules
    full, kept = framing.full_lengths(lengths), framing.kept_lengths(lengths)
    sizes, widths = np.diff(edges), framing.widths(kept, edges)
    row_widths = np.repeat(widths, sizes)
    cell_count = int(row_widths.sum())
    require_memory(
        cell_count * _BYTES_PER_CELL,
        f"Padding {len(starts):,} rows to {int(widths.max()):,} steps",
        "Set a lower --max-length or --batch-size.",
    )
    first_cell = np.cumsum(row_widths) - (kept if rules.pad_side == "left" else row_widths)
    lost_in_front = full - kept if rules.cut_side == "left" else np.zeros_like(kept)

    ids = (
        np.full(cell_count, framing.pad_id, np.int64)
        if framing.pad_id
        else np.zeros(cell_count, np.int64)
    )
    mask = np.zeros(cell_count, np.int64)
    # The cells of the added tokens pick up a neighbour's here, and are put right below.
    for cells, sources in _copies(first_cell, starts - len(framing.prefix) + lost_in_front, kept):
        taken = codes.take(sources, mode="clip")
        ids[cells] = taken if id_of_code is None else id_of_code.take(taken)
        mask[cells] = 1

    suffix_at = (kept if rules.keep_eos else full - lost_in_front) - len(framing.suffix)
    for added, first_step in ((framing.prefix, -lost_in_front), (framing.suffix, suffix_at)):
        for offset, token_id in enumerate(added):
            steps = first_step + offset
            ids[(first_cell + steps)[(steps >= 0) & (steps < kept)]] = token_id

    ends = np.cumsum(sizes * widths).tolist()
    return [
        (ids[start:end].reshape(shape), mask[start:end].reshape(shape))
        for start, end, *shape in zip(
            [0, *ends], ends, sizes.tolist(), widths.tolist(), strict=False
        )
    ]


def _copies(cells: Ints, sources: Ints, counts: Ints) -> Iterator[tuple[Ints | slice, Ints]]:
    """Which cells to fill from which places, for as many rows at a time as fit the cache."""
    at_once = _TOKENS_AT_ONCE * len(counts) // max(int(counts.sum()), 1) + 1
    for first in range(0, len(counts), at_once):
        if first:
            report_progress("Padding", first / len(counts))
        rows = slice(first, first + at_once)
        if counts[rows].sum() > 4 * _TOKENS_AT_ONCE:
            for cell, source, count in zip(cells[rows], sources[rows], counts[rows], strict=True):
                for done in range(0, count, _TOKENS_AT_ONCE):
                    ramp = np.arange(done, min(done + _TOKENS_AT_ONCE, count))
                    yield slice(cell + done, cell + done + len(ramp)), source + ramp
        else:
            before, ramp = np.cumsum(counts[rows]) - counts[rows], np.arange(counts[rows].sum())
            yield (
                np.repeat(cells[rows] - before, counts[rows]) + ramp,
                np.repeat(sources[rows] - before, counts[rows]) + ramp,
            )
