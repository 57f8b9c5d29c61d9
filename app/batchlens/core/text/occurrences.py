"""Finding the next place where a token occurs, as the model will meet it."""

from typing import NamedTuple

import numpy as np

from batchlens.core.runtime.progress import report_progress
from batchlens.core.text.feed import TextFeed


class Cell(NamedTuple):
    batch: int
    row: int
    step: int
    # A pair has two fields of ids. Any other name stands for the first.
    field: str | None = None


_ROWS_AT_ONCE = 4096


def next_occurrence(
    feed: TextFeed, token_id: int, after: Cell, backwards: bool = False
) -> Cell | None:
    """The nearest cell beyond `after` that holds the id, going round at the end of the epoch."""
    count = feed.batch_count
    size = max(_ROWS_AT_ONCE // feed.recipe.ordering.batch_size, 1)
    groups = [range(start, min(start + size, count)) for start in range(0, count, size)]
    direction, here = -1 if backwards else 1, after.batch // size
    # The group that holds `after` is searched twice: first beyond it, and last up to it.
    for turn in range(len(groups) + 1 if groups else 0):
        report_progress("Searching", turn / len(groups))
        group = groups[(here + turn * direction) % len(groups)]
        batches = list(zip(group, feed.arrays_of_batches(*feed.epoch.part(group)), strict=True))
        for batch, arrays in batches[::direction]:
            if turn == 0 and (batch - after.batch) * direction < 0:
                continue
            # A row runs through all its texts, one after the other.
            names = [name for name in arrays if name.endswith("input_ids")]
            starts = np.cumsum([0, *(arrays[name].shape[1] for name in names)])
            ids = np.hstack([arrays[name] for name in names])
            cells = np.flatnonzero(ids == token_id)[::direction]
            if turn == 0 and batch == after.batch:
                start = starts[names.index(after.field)] if after.field in names else 0
                passed = after.row * ids.shape[1] + start + after.step
                cells = cells[(cells - passed) * direction > 0]
            if len(cells):
                row, step = divmod(int(cells[0]), ids.shape[1])
                text = int(starts.searchsorted(step, "right")) - 1
                field = names[text] if len(names) > 1 else None
                return Cell(batch, row, step - int(starts[text]), field)
    return None
