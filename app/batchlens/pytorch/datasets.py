"""A feed as a torch `Dataset` and `DataLoader`."""

import dataclasses
import inspect
import operator
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch.utils.data import DataLoader, Dataset, Sampler

from batchlens.core.arrays import Array, Ints
from batchlens.core.errors import InputError
from batchlens.core.feed import BuiltFeed
from batchlens.core.order.epoch import Epoch, plan_epoch

Tensors = dict[str, torch.Tensor]


def _tensors(arrays: Mapping[str, Array]) -> Tensors:
    return {name: torch.from_numpy(values) for name, values in arrays.items()}


def _only_row(arrays: Mapping[str, Array]) -> Tensors:
    return {name: torch.from_numpy(values[0, ...]) for name, values in arrays.items()}


class FeedDataset(Dataset[Tensors]):
    """The examples or windows of one part, in file order. Each is padded as a batch of one."""

    def __init__(self, feed: BuiltFeed) -> None:
        self.feed = feed

    def __len__(self) -> int:
        return self.feed.item_count

    def __getitem__(self, index: int) -> Tensors:
        fields = self.feed.gather(self._items([index])).fields
        return _only_row({field.name: field.batch_first for field in fields})

    def __getitems__(self, indices: Sequence[int]) -> Any:
        """What a `DataLoader` calls, to get a batch's items in one go."""
        if self.feed.recipe.windowing.time_first:
            return [self[index] for index in indices]
        singles = self.feed.arrays_of_batches(self._items(indices), np.arange(len(indices) + 1))
        return list(map(_only_row, singles))

    def _items(self, indices: Sequence[int]) -> Ints:
        every = range(len(self))
        return np.array([every[operator.index(index)] for index in indices], np.int64)


class _BatchedDataset(FeedDataset):
    """Hands a loader whole batches, which would confuse any collate function but `_unchanged`."""

    def __getitems__(self, indices: Sequence[int]) -> Tensors:
        return _tensors(self.feed.gather_arrays(np.asarray(indices)))


def _unchanged(batch: Any) -> Any:
    return batch


class EpochSampler(Sampler[list[int]]):
    """The first pass has the recipe's order; if that shuffles, each later pass has a new one."""

    def __init__(self, feed: BuiltFeed) -> None:
        self._feed = feed
        self._epoch_number = feed.recipe.ordering.epoch

    def __len__(self) -> int:
        return self._feed.batch_count

    def __iter__(self) -> Iterator[list[int]]:
        epoch = self.next_epoch()
        yield from (epoch.items(batch).tolist() for batch in range(len(epoch)))

    def next_epoch(self) -> Epoch:
        feed = self._feed
        ordering = dataclasses.replace(feed.recipe.ordering, epoch=self._epoch_number)
        self._epoch_number += 1
        if ordering == feed.recipe.ordering or not ordering.shuffles:
            return feed.epoch
        return plan_epoch(feed.item_count, feed.item_lengths, ordering)


class FeedLoader(DataLoader[Tensors]):
    def __iter__(self) -> Iterator[Tensors]:  # type: ignore[override]
        sampler, dataset = self.batch_sampler, self.dataset
        is_plain = not (self.num_workers or self.pin_memory) and self.collate_fn is _unchanged
        if is_plain and isinstance(sampler, EpochSampler) and isinstance(dataset, _BatchedDataset):
            # In one process the usual machinery costs more per batch than building the batch does.
            epoch = sampler.next_epoch()
            return map(_tensors, dataset.feed.arrays_of_batches(epoch.order, epoch.edges))
        return super().__iter__()


def feed_loader(feed: BuiltFeed, **options: Any) -> FeedLoader:
    """A `collate_fn` of the user's gets a list of items, as it would from any dataset."""
    own = inspect.signature(DataLoader).parameters.keys() - {"dataset", "sampler", "batch_sampler"}
    if stray := sorted(options.keys() - own):
        raise InputError(
            f"loader() takes the order settings and DataLoader's options, and not {stray[0]}=. "
            "Give other options to load(), and a sampler to DataLoader(data.dataset(), ...)."
        )
    collate = options.pop("collate_fn", None) or _unchanged
    dataset = _BatchedDataset(feed) if collate is _unchanged else FeedDataset(feed)
    return FeedLoader(dataset, batch_sampler=EpochSampler(feed), collate_fn=collate, **options)
