"""The `BatchNumbers` of every batch of an epoch."""

from collections.abc import Iterator

import numpy as np

from batchlens.core.arrays import Array, Ints
from batchlens.core.batch import Axis, Role
from batchlens.core.batch.calls import BatchNumbers, numbers_of
from batchlens.core.batch.labels import read_labels
from batchlens.core.batch.steps import real_steps
from batchlens.core.feed import BuiltFeed, Feed
from batchlens.core.runtime.progress import report_progress

_CELLS_AT_ONCE, _MOST_AT_ONCE = 500_000, 500


def epoch_numbers(feed: Feed, count: int) -> Array:
    """A row for each of the first `count` batches."""
    numbers = np.empty((count, len(BatchNumbers._fields)), np.float32)
    # An exercise changes the batches of the pipeline behind it.
    built = feed.built if feed.built is feed else None
    for group in _groups(built, count) if built else (range(n, n + 1) for n in range(count)):
        report_progress("Reading the epoch", group.start / count)
        numbers[group.start : group.stop] = (
            _of_batches(built, *built.epoch.part(group))
            if built
            else numbers_of(feed.batch(group.start), feed.facts)
        )
    return numbers


def _groups(feed: BuiltFeed, count: int) -> Iterator[range]:
    """Batches to build as one, which pads them all to the longest row among them."""
    if not count:
        return
    items, edges = feed.epoch.part(range(count))
    lengths = feed.item_lengths
    widths = np.ones(count, int) if lengths is None else feed.widths(lengths[items], edges)
    first_batch = feed.gather_arrays(items[: edges[1]]).values()
    sizes = widths / max(widths[0], 1) * sum(values.size for values in first_batch)
    first = 0
    while first < count:
        padded = np.maximum.accumulate(sizes[first : first + _MOST_AT_ONCE])
        fitting = np.count_nonzero(padded * np.arange(1, len(padded) + 1) <= _CELLS_AT_ONCE)
        yield range(first, first := first + max(int(fitting), 1))


def _of_batches(feed: BuiltFeed, items: Ints, edges: Ints) -> Array:
    batch, firsts, rows = feed.gather(items), edges[:-1], np.diff(edges)
    length, padding, trained, largest = np.full((4, len(rows)), np.nan)
    for field in batch.fields:
        if field.role in (Role.VALUES, Role.TARGETS) and field.values.dtype.kind == "f":
            cells = np.moveaxis(field.values, field.axes.index(Axis.BATCH), 0).ravel()
            starts = firsts * (len(cells) // len(items))
            low, high = (pick.reduceat(cells, starts) for pick in (np.fmin, np.fmax))
            largest = np.fmax(largest, np.fmax(high, -low).clip(max=np.finfo("f4").max))
    real = real_steps(batch, feed.facts)
    if real is not None and real.size:
        lengths, counts = feed.item_lengths, np.add.reduceat(real.sum(1), firsts)
        widths = real.shape[1] if lengths is None else feed.widths(lengths[items], edges)
        length, padding = counts / rows, 1 - counts / np.maximum(rows * widths, 1)
        if labels := read_labels(batch, feed.facts, real):
            trained = np.add.reduceat((labels.trained & real).sum(1), firsts) / counts.clip(1)
    return np.column_stack([rows, length, padding, trained, largest])
