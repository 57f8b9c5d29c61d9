import numpy as np
import pytest
import torch
from torch.utils.data import DataLoader, DistributedSampler, default_collate

import batchlens
from batchlens.core.captured.shuffling import stated_facts
from tests.checks.making import CAUSAL, IGNORE, alarms, causal, texts

ITEMS = [{"input_ids": torch.tensor(row)} for row in texts(lengths=[6] * 48)]


def recorded(folder, monkeypatch, loaders, epochs=1, before=lambda loader, epoch: None):
    for rank, loader in enumerate(loaders):
        monkeypatch.setenv("RANK", str(rank))
        monkeypatch.setenv("WORLD_SIZE", str(len(loaders)))
        batches = batchlens.record(loader, folder)
        for epoch in range(epochs):
            before(loader, epoch)
            list(batches)
    return folder


@pytest.mark.parametrize(
    ("shares", "wanted"), [((0, 0, 0, 0), ["same-across-ranks"]), ((0, 0, 1, 1), []), ((0, 1), [])]
)
def test_ranks_that_get_the_same_batches(tmp_path, monkeypatch, shares, wanted):
    run = recorded(tmp_path, monkeypatch, [DataLoader(ITEMS[share::2], 4) for share in shares])
    assert alarms(run, training=True) == wanted
    assert alarms(run, training=False) == []


@pytest.mark.parametrize(
    ("shuffle", "sets_epoch", "wanted"),
    [(True, False, ["same-order-every-epoch"]), (True, True, []), (False, False, [])],
)
def test_epochs_in_one_order(tmp_path, monkeypatch, shuffle, sets_epoch, wanted):
    samplers = [DistributedSampler(ITEMS, 2, rank, shuffle) for rank in range(2)]
    loaders = [DataLoader(ITEMS, 4, sampler=sampler) for sampler in samplers]

    def before(loader, epoch):
        loader.sampler.set_epoch(epoch if sets_epoch else 0)

    run = recorded(tmp_path, monkeypatch, loaders, 3, before)
    assert alarms(run, training=True) == wanted
    assert alarms(run, training=False) == []


def test_a_loader_says_whether_it_shuffles():
    loaders = [DataLoader(ITEMS, 4, shuffle=True), DataLoader(ITEMS, 4), ITEMS]
    assert [stated_facts(loader).get("shuffled") for loader in loaders] == [True, False, None]


def copying(items):
    batch = default_collate(items)
    return batch | {"labels": batch["input_ids"].masked_fill(batch["attention_mask"] == 0, IGNORE)}


@pytest.mark.parametrize(
    ("prompt", "collator", "wanted"),
    [(4, copying, ["labels-overwritten"]), (4, default_collate, []), (0, copying, [])],
)
def test_a_collator_that_copies_the_ids_over_the_labels(prompt, collator, wanted):
    batch = causal(texts(lengths=[5, 9, 7] * 4))
    batch["labels"][:, :prompt] = IGNORE
    items = [{name: rows[row] for name, rows in batch.items()} for row in range(12)]
    before = batch["labels"].copy()
    assert alarms(DataLoader(items, 4, collate_fn=collator), **CAUSAL) == wanted
    assert np.array_equal(batch["labels"], before)


def test_the_ranks_of_one_tensor_parallel_group_share_their_batches(tmp_path, monkeypatch):
    loaders = [DataLoader(ITEMS, 4, sampler=DistributedSampler(ITEMS, 1, 0)) for _ in range(2)]
    assert alarms(recorded(tmp_path, monkeypatch, loaders), training=True) == []


def test_ranks_that_do_not_say_so_can_be_declared_to_share(tmp_path, monkeypatch):
    folder = recorded(tmp_path, monkeypatch, [DataLoader(ITEMS, 4) for _ in range(2)])
    (finding,) = batchlens.check(folder, training=True).findings
    assert finding.code == "same-across-ranks"
    assert alarms(folder, training=True, **finding.remedy.changes) == []
