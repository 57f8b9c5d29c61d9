"""Finding the next place where a token occurs, as the model will meet it."""

import numpy as np

from batchlens.core.runtime.progress import report_progress
from batchlens.core.text.feed import TextFeed

# A batch, a row and a step.
Cell = tuple[int, int, int]

_ROWS_AT_ONCE = 4096


def next_occurrence(
    feed: TextFeed, token_id: int, after: Cell, backwards: bool = False
) -> Cell | None:
    """The nearest cell beyond `after` that holds the id, going round at the end of the epoch."""
    count = feed.batch_count
    size = max(_ROWS_AT_ONCE // feed.recipe.ordering.batch_size, 1)
    groups = [range(start, min(start + size, count)) for start in range(0, count, size)]
    direction, here = -1 if backwards else 1, after[0] // size
    # The group that holds `after` is searched twice: first beyond it, and last up to it.
    for turn in range(len(groups) + 1 if groups else 0):
        report_progress("Searching", turn / len(groups))
        group = groups[(here + turn * direction) % len(groups)]
        batches = list(zip(group, feed.arrays_of_batches(*feed.epoch.part(group)), strict=True))
        for batch, arrays in batches[::direction]:
            if turn == 0 and (batch - after[0]) * direction < 0:
                continue
            ids = arrays["input_ids"]
            cells = np.flatnonzero(ids == token_id)[::direction]
            if turn == 0 and batch == after[0]:
                cells = cells[(cells - after[1] * ids.shape[1] - after[2]) * direction > 0]
            if len(cells):
                row, step = divmod(int(cells[0]), ids.shape[1])
                return batch, row, step
    return None
