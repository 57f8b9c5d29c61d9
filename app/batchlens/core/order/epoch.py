"""An epoch is an order of example numbers, cut into batches."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from batchlens.core.arrays import CACHED_ROWS, Ints
from batchlens.core.order.shuffles import buffer_shuffle, full_shuffle
from batchlens.core.recipe.settings.batching import Ordering
from batchlens.core.runtime.progress import report_progress
from batchlens.core.stretches import spread

# Shuffled examples are grouped by length within this many batches, so epochs still differ.
BATCHES_PER_POOL = 50


@dataclass(frozen=True, eq=False)
class Epoch:
    """The whole order is spelled out only when someone needs more than its start."""

    # Batch i is order[edges[i]:edges[i + 1]].
    edges: Ints
    # Gives the order in pieces, afresh on each call. None for file order.
    pieces: Callable[[], Iterator[Ints]] | None = None

    def __len__(self) -> int:
        return len(self.edges) - 1

    @cached_property
    def order(self) -> Ints:
        count = self.edges[-1]
        return np.arange(count) if self.pieces is None else _joined(self.pieces(), count)

    @cached_property
    def _first_piece(self) -> Ints:
        assert self.pieces is not None
        return next(self.pieces())

    def items(self, batch: int) -> Ints:
        start, stop = self.edges[batch], self.edges[batch + 1]
        if self.pieces is None:
            return np.arange(start, stop)
        is_early = "order" not in vars(self) and stop <= len(self._first_piece)
        return (self._first_piece if is_early else self.order)[start:stop]

    def part(self, batches: range) -> tuple[Ints, Ints]:
        """The items of consecutive batches, and the batches' edges among those."""
        edges = self.edges[batches.start : batches.stop + 1]
        return self.order[edges[0] : edges[-1]], edges - edges[0]

    def locate(self, item: int) -> tuple[int, int] | None:
        """The batch and row that hold an example; None if it was dropped."""
        places = [item] if self.pieces is None else np.flatnonzero(self.order == item)
        if not len(places) or not 0 <= places[0] < self.edges[-1]:
            return None
        batch = int(np.searchsorted(self.edges, places[0], side="right")) - 1
        return batch, int(places[0] - self.edges[batch])


def plan_epoch(count: int, lengths: Ints | None, ordering: Ordering) -> Epoch:
    """`lengths` is None where all examples are equally long."""
    size = ordering.batch_size
    kept = count - count % size if ordering.drop_last else count
    edges = np.append(np.arange(0, kept, size), kept)
    shuffles_examples = ordering.shuffles and ordering.shuffle_stage == "examples"
    random, order = _random(ordering), None
    if ordering.group_by_length and lengths is not None:
        if shuffles_examples:
            order = _joined(_shuffled(count, ordering, random), kept)
            order = _sorted_within_pools(order, lengths, size * BATCHES_PER_POOL)
        else:
            order = _sorted_within_pools(np.arange(kept), lengths, max(kept, 1))
    elif shuffles_examples:
        return Epoch(edges, partial(_shuffled, count, ordering))
    elif not ordering.shuffles:
        return Epoch(edges)
    batches: Ints = np.arange(len(edges) - 1)
    if ordering.shuffles:
        batches = _joined(_shuffled(len(batches), ordering, random), len(batches))
    sizes = np.diff(edges)[batches]
    pieces = partial(_whole_batches, order, edges[batches], sizes, CACHED_ROWS // size + 1)
    return Epoch(np.append(0, np.cumsum(sizes)), pieces)


def _random(ordering: Ordering) -> np.random.Generator:
    return np.random.default_rng([ordering.seed, ordering.epoch])


def _shuffled(
    count: int, ordering: Ordering, random: np.random.Generator | None = None
) -> Iterator[Ints]:
    random = random or _random(ordering)
    if ordering.shuffle:
        return full_shuffle(count, random)
    return buffer_shuffle(count, ordering.shuffle_buffer, random)


def _joined(pieces: Iterator[Ints], count: int) -> Ints:
    """The first `count` of what the pieces hold."""
    order, done = np.empty(count, np.int64), 0
    for piece in pieces:
        order[done : done + len(piece)] = piece[: max(count - done, 0)]
        done += len(piece)
        report_progress("Shuffling", done / max(count, done, 1))
    return order


def _sorted_within_pools(order: Ints, lengths: Ints, pool: int) -> Ints:
    keys = lengths.astype(np.min_scalar_type(lengths.max(initial=0)))[order]
    pools = [
        order[start : start + pool][np.argsort(keys[start : start + pool], kind="stable")]
        for start in range(0, len(order), pool)
    ]
    return np.concatenate(pools) if pools else order


def _whole_batches(order: Ints | None, firsts: Ints, sizes: Ints, at_once: int) -> Iterator[Ints]:
    for start in range(0, len(firsts), at_once):
        places = spread(firsts[start : start + at_once], sizes[start : start + at_once])
        yield places if order is None else order[places]
