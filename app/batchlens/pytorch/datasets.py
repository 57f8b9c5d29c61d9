"""A feed as a torch `Dataset` and `DataLoader`."""

import dataclasses
import operator
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch.utils.data import DataLoader, Dataset, Sampler

from batchlens.core.arrays import Array
from batchlens.core.batch import Axis
from batchlens.core.feed import BuiltFeed
from batchlens.core.order import Epoch, plan_epoch

Tensors = dict[str, torch.Tensor]


def _tensors(arrays: Mapping[str, Array]) -> Tensors:
    return {name: torch.from_numpy(values) for name, values in arrays.items()}


class FeedDataset(Dataset[Tensors]):
    """The examples or windows of one part, in file order. Each is padded as a batch of one."""

    def __init__(self, feed: BuiltFeed) -> None:
        self.feed = feed

    def __len__(self) -> int:
        return self.feed.item_count

    def __getitem__(self, index: int) -> Tensors:
        item = range(len(self))[operator.index(index)]
        fields = self.feed.gather(np.array([item])).fields
        rows = {f.name: f.batch_first[0, ...] for f in fields if Axis.BATCH in f.axes}
        return _tensors({name: np.require(row, requirements="C") for name, row in rows.items()})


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
        if self.num_workers or self.pin_memory or self.collate_fn is not _unchanged:
            return super().__iter__()
        # In one process the usual machinery costs more per batch than building the batch does.
        assert isinstance(sampler, EpochSampler)
        assert isinstance(dataset, FeedDataset)
        epoch = sampler.next_epoch()
        return map(_tensors, dataset.feed.arrays_of_batches(epoch, range(len(epoch))))


def feed_loader(feed: BuiltFeed, **options: Any) -> FeedLoader:
    options = {"collate_fn": _unchanged, **options}
    return FeedLoader(_BatchedDataset(feed), batch_sampler=EpochSampler(feed), **options)
