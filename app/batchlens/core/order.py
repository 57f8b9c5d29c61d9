"""An epoch is an order of example numbers, cut into batches."""

from dataclasses import dataclass

import numpy as np

from batchlens.core.arrays import Ints
from batchlens.core.settings.batching import Ordering

# Shuffled examples are grouped by length within this many batches, so epochs still differ.
BATCHES_PER_POOL = 50


@dataclass(frozen=True, eq=False)
class Epoch:
    order: Ints
    # Batch i is order[edges[i]:edges[i + 1]].
    edges: Ints

    def __len__(self) -> int:
        return len(self.edges) - 1

    def items(self, batch: int) -> Ints:
        return self.order[self.edges[batch] : self.edges[batch + 1]]

    def locate(self, item: int) -> tuple[int, int] | None:
        """The batch and row that hold an example; None if it was dropped."""
        stayed = item < len(self.order) and self.order[item] == item
        position = np.array([item]) if stayed else np.flatnonzero(self.order == item)
        if not len(position):
            return None
        batch = int(np.searchsorted(self.edges, position[0], side="right")) - 1
        return batch, int(position[0] - self.edges[batch])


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
    slot_of_item = np.concatenate([np.arange(size), slots]).astype(np.min_scalar_type(size))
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
    order = shuffled(count) if shuffles_examples else np.arange(count)
    if ordering.drop_last:
        order = order[: count - count % size]
    edges = np.append(np.arange(0, len(order), size), len(order))
    groups = ordering.group_by_length and lengths is not None
    if groups and lengths is not None:
        pool = size * BATCHES_PER_POOL if shuffles_examples else max(len(order), 1)
        order = _sorted_within_pools(order, lengths, pool)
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
