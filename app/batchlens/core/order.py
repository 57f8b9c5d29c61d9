"""An epoch is an order of example numbers, cut into batches."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from batchlens.core.arrays import Ints
from batchlens.core.settings.batching import Ordering

# Shuffled examples are grouped by length within this many batches, so epochs still differ.
BATCHES_PER_POOL = 50


@dataclass(frozen=True, eq=False)
class Epoch:
    # None for file order, which is then not spelled out until someone needs all of it.
    rearranged: Ints | None
    # Batch i is order[edges[i]:edges[i + 1]].
    edges: Ints

    def __len__(self) -> int:
        return len(self.edges) - 1

    @cached_property
    def order(self) -> Ints:
        return np.arange(self.edges[-1]) if self.rearranged is None else self.rearranged

    def items(self, batch: int) -> Ints:
        start, stop = self.edges[batch], self.edges[batch + 1]
        return np.arange(start, stop) if self.rearranged is None else self.rearranged[start:stop]

    def locate(self, item: int) -> tuple[int, int] | None:
        """The batch and row that hold an example; None if it was dropped."""
        places = [item] if self.rearranged is None else np.flatnonzero(self.rearranged == item)
        if not len(places) or not 0 <= places[0] < self.edges[-1]:
            return None
        batch = int(np.searchsorted(self.edges, places[0], side="right")) - 1
        return batch, int(places[0] - self.edges[batch])


def buffer_shuffle(count: int, size: int, random: np.random.Generator) -> Ints:
    """The order in which `count` items leave a shuffle buffer that holds `size`.

    The buffer is filled; then each draw takes a random slot, and the next item refills it.
    An item can so move at most `size - 1` places earlier, but any distance later.
    """
    if size >= count:
        return random.permutation(count)
    slots = random.integers(size, size=count - size)
    # A draw takes whatever the previous draw from its slot put there. Listing the items by
    # slot, in order of arrival, finds that without a loop: each leaves when the next comes.
    narrow = np.min_scalar_type(size)
    slot_of_item = np.concatenate([np.arange(size), slots], dtype=narrow, casting="unsafe")
    by_slot = np.argsort(slot_of_item, kind="stable")
    replaced = np.empty(count, np.int64)
    replaced[by_slot[1:]] = by_slot[:-1]
    left_in_buffer = by_slot[np.append(by_slot[1:] < size, True)]
    return np.concatenate([replaced[size:], random.permutation(left_in_buffer)])


def plan_epoch(count: int, lengths: Ints | None, ordering: Ordering) -> Epoch:
    """`lengths` is None where all examples are equally long."""
    random = np.random.default_rng([ordering.seed, ordering.epoch])
    size = ordering.batch_size

    def shuffled(things: int) -> Ints:
        return buffer_shuffle(
            things, things if ordering.shuffle else ordering.shuffle_buffer, random
        )

    shuffles_examples = ordering.shuffles and ordering.shuffle_stage == "examples"
    kept = count - count % size if ordering.drop_last else count
    order = shuffled(count)[:kept] if shuffles_examples else None
    edges = np.append(np.arange(0, kept, size), kept)
    groups = ordering.group_by_length and lengths is not None
    if groups and lengths is not None:
        pool = size * BATCHES_PER_POOL if shuffles_examples else max(kept, 1)
        order = _sorted_within_pools(Epoch(order, edges).order, lengths, pool)
    if ordering.shuffles and (groups or not shuffles_examples):
        return _with_batches_in_order(Epoch(order, edges), shuffled(len(edges) - 1))
    return Epoch(order, edges)


def _sorted_within_pools(order: Ints, lengths: Ints, pool: int) -> Ints:
    keys = lengths[order].astype(np.min_scalar_type(lengths.max(initial=0)))
    pools = [
        order[start : start + pool][np.argsort(keys[start : start + pool], kind="stable")]
        for start in range(0, len(order), pool)
    ]
    return np.concatenate(pools) if pools else order


def _with_batches_in_order(epoch: Epoch, batches: Ints) -> Epoch:
    sizes = np.diff(epoch.edges)[batches]
    edges = np.append(0, np.cumsum(sizes))
    moves = np.repeat(epoch.edges[batches] - edges[:-1], sizes)
    return Epoch(epoch.order[np.arange(len(moves)) + moves], edges)
