import numpy as np
import pytest
import torch
from torch.utils.data import DataLoader, Dataset

import batchlens
from batchlens.core.recipe import Recipe
from batchlens.readers.opening import open_feed
from batchlens_resources import SAMPLES

CASES = [
    ("reviews.txt", {"batch_size": 7, "shuffle_buffer": 9, "seed": 2}),
    ("sorted-reviews.csv", {"max_length": 6, "group_by_length": True, "drop_last": True}),
    ("reviews.txt", {"examples": "stream", "tokenizer": "characters", "max_length": 9}),
    ("sensors.csv", {"window": 5, "shuffle": True, "scale": "standard", "time_first": True}),
]


def as_lists(batches):
    return [{name: values.tolist() for name, values in batch.items()} for batch in batches]


@pytest.mark.parametrize("workers", [0, 2])
@pytest.mark.parametrize(("sample", "options"), CASES)
def test_the_loader_yields_what_the_window_shows(sample, options, workers):
    feed = open_feed(SAMPLES / sample, Recipe().changed(**options))
    loader = batchlens.load(SAMPLES / sample, **options).loader(num_workers=workers)
    assert isinstance(loader, DataLoader)
    assert len(loader) == feed.batch_count
    assert as_lists(loader) == as_lists(feed.batch(i).arrays() for i in range(feed.batch_count))


def test_workers_that_are_spawned_get_the_same_batches():
    data = batchlens.load(SAMPLES / "reviews.txt")
    spawned = data.loader(num_workers=1, multiprocessing_context="spawn")
    assert as_lists(spawned) == as_lists(data.loader())


def test_each_pass_has_the_order_of_the_next_epoch():
    data = batchlens.load(SAMPLES / "reviews.txt", shuffle=True)
    loader = data.loader()
    first, second = as_lists(loader), as_lists(loader)
    assert first != second
    assert second == as_lists(data.loader(epoch=1))


@pytest.mark.parametrize(
    ("sample", "options"), [("sorted-reviews.csv", {"max_length": 6}), ("sensors.csv", {})]
)
def test_the_dataset_works_in_a_plain_loader(sample, options):
    data = batchlens.load(SAMPLES / sample, **options)
    dataset = data.dataset()
    assert isinstance(dataset, Dataset)
    assert as_lists(DataLoader(dataset, batch_size=32)) == as_lists(data.loader())
    assert as_lists([dataset[-1]]) == as_lists([dataset[torch.tensor(len(dataset) - 1)]])
    with pytest.raises(IndexError):
        dataset[len(dataset)]


@pytest.mark.parametrize(
    ("sample", "options"),
    [*CASES, ("sales.csv", {"whole_series": True, "time_first": True, "fill": "mask"})],
)
def test_a_plain_loader_gets_the_items_that_indexing_gives(sample, options):
    dataset = batchlens.load(SAMPLES / sample, **options).dataset()
    indices = [-1, 0, 0]
    together = next(iter(DataLoader(dataset, batch_sampler=[indices], collate_fn=list)))
    assert as_lists(together) == as_lists(dataset[index] for index in indices)
    assert all(values.is_contiguous() for item in together for values in item.values())
    fields = dataset.feed.gather(np.array([0])).fields
    assert as_lists(together[1:2]) == as_lists([{f.name: f.batch_first[0] for f in fields}])


def test_parts_share_one_vocabulary(tmp_path):
    (tmp_path / "c.txt").write_text("red fox\nred hen\nred fox\nblue fox\n")
    data = batchlens.load(tmp_path / "c.txt", split=(0.75, 0.25))
    assert data.vocabulary.decode(data.dataset("test")[0]["input_ids"]) == "<sos> <unk> fox <eos>"


@pytest.mark.parametrize("workers", [0, 1])
def test_a_collate_function_gets_the_items_of_each_batch(workers):
    data = batchlens.load(SAMPLES / "reviews.txt", shuffle=True, batch_size=5)
    own = data.loader(
        collate_fn=lambda items: [len(i["input_ids"]) for i in items], num_workers=workers
    )
    assert list(own) == [batch["attention_mask"].sum(1).tolist() for batch in data.loader()]


@pytest.mark.parametrize("keyword", ["sampler", "max_length", "workers"])
def test_a_keyword_that_the_loader_cannot_use_is_refused(keyword):
    with pytest.raises(batchlens.InputError, match=f"not {keyword}="):
        batchlens.load(SAMPLES / "reviews.txt").loader(**{keyword: 3})
