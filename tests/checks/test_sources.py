import itertools
import random
import tracemalloc

import numpy as np
import pytest
import torch
from torch.utils.data import DataLoader, Dataset, IterableDataset, TensorDataset

import batchlens
from batchlens.checks.run import check_feed
from batchlens.core.captured.feed import CapturedFeed
from batchlens.core.captured.intake import to_batch
from batchlens.core.recipe import Recipe
from tests.checks.making import (
    CAUSAL,
    START,
    alarms,
    causal,
    only_finding,
    packed,
    rows_of,
    texts,
    walk,
    windows,
)


class Unsized(Dataset):
    def __init__(self, items):
        self.items = items

    def __getitem__(self, index):
        return self.items[index]


class Sized(Unsized):
    def __len__(self):
        return len(self.items)


class Stream(IterableDataset):
    def __init__(self, items):
        self.items = items

    def __iter__(self):
        return iter(self.items)


def samples(rows=None):
    return [
        {"input_ids": torch.tensor(row), "labels": torch.tensor(row)} for row in rows or texts()
    ]


@pytest.mark.parametrize("kind", [Sized, Stream, list])
def test_samples_of_different_lengths_are_healthy(kind):
    assert alarms(kind(samples()), **CAUSAL, batch_first=False, training=True) == []


def test_faults_inside_items_name_the_item():
    rows = texts()
    rows[3].insert(0, START)
    assert "first at item 3, steps 0 to 1" in only_finding(Sized(samples(rows)), **CAUSAL).message


def test_dataset_without_a_length():
    assert alarms(Unsized(samples())) == alarms(DataLoader(Unsized(samples()))) == ["no-length"]
    assert alarms(DataLoader(Stream(samples()))) == []


@pytest.mark.parametrize(
    ("odd", "words"),
    [
        ({"input_ids": torch.tensor([5, 6])}, "lacks labels"),
        ({"input_ids": torch.tensor([[5, 6]]), "labels": [5, 6]}, "2-D integer, not 1-D"),
        ((torch.tensor([5, 6]), [5, 6]), "adds 0"),
        (None, "is None"),
    ],
)
def test_items_of_another_structure(odd, words):
    finding = only_finding(Sized([*samples(), odd, *samples()]))
    assert finding.code == "inconsistent-items"
    assert "1 of 11 items" in finding.message
    assert "item 5 " in finding.message
    assert words in finding.message


def test_tensor_dataset_and_its_loader():
    for gap, wanted in ((0, []), (-1, ["target-in-input"])):
        data = TensorDataset(*map(torch.from_numpy, windows(walk(), gap=gap).values()))
        for source in (data, DataLoader(data, 16), next(iter(DataLoader(data, 16)))):
            assert alarms(source, task="forecast", consumer="rnn", batch_first=True) == wanted


def test_held_out_may_be_a_dataset_or_a_file(tmp_path):
    every = windows(walk())
    data = TensorDataset(*map(torch.from_numpy, every.values()))
    train, test = torch.utils.data.random_split(data, [0.8, 0.2], torch.Generator().manual_seed(0))
    assert alarms(DataLoader(train, 8), held_out=test) == ["split-leak"]
    for name, part in (("train", train), ("test", test)):
        np.savez(tmp_path / name, **{key: every[key][part.indices] for key in every})
    assert alarms(train, held_out=tmp_path / "test.npz") == ["split-leak"]
    assert alarms(tmp_path / "train.npz", held_out=test) == ["split-leak"]


def test_an_endless_loader_is_bounded_and_says_so():
    assert "the first 200 batches" in str(batchlens.check(itertools.repeat(causal())))
    loader = DataLoader(Sized(samples()), batch_size=1)
    assert "the first 2 of 5 batches" in str(batchlens.check(loader, limit=2))
    assert "in 5 batches" in str(batchlens.check(loader))


def test_workers_that_each_replay_the_whole_stream():
    stream = Stream(list(torch.arange(5, 125).reshape(20, 6)))
    assert alarms(DataLoader(stream, 4, num_workers=2), training=True) == ["duplicate-rows"]
    assert alarms(DataLoader(stream, 4), training=True) == []


def test_a_loader_may_reuse_its_buffer():
    def refilling():
        buffer = np.zeros((4, 6), int)
        for seed in range(10):
            buffer[:] = np.random.default_rng(seed).integers(5, 900, buffer.shape)
            yield buffer

    assert alarms(refilling(), training=True) == []


def test_repeats_count_within_one_pass_only():
    batches = [to_batch(causal(texts(seed % 3))) for seed in range(6)]
    recipe = Recipe().changed(training=True)
    assert check_feed(CapturedFeed(batches, recipe)).codes == ["duplicate-rows"]
    assert check_feed(CapturedFeed(batches, recipe, passes=[0, 0, 0, 1, 1, 1])).codes == []


@pytest.mark.parametrize("seed", range(60))
def test_stacking_batches_of_different_widths_changes_no_finding(seed, monkeypatch):
    random = np.random.default_rng(seed)
    if seed % 3:
        side = ["left", "right"][seed % 2]
        batches = [causal(texts(n, random.integers(2, 9, 4)), side=side) for n in range(12)]
    else:
        batches = [packed(random.integers(1, 9, random.integers(1, 5))) for _ in range(12)]
        batches = [{k: v for k, v in b.items() if k != "attention_mask"} for b in batches]
    spoiled = batches[10]
    name = random.choice(list(spoiled))
    tail = spoiled[name][..., -random.integers(1, 4) :]
    tail[:] = random.choice([0, 1, 3, -100, tail.max() + 1])
    facts = CAUSAL if seed % 4 else {}
    stacked = batchlens.check(batches, **facts)
    monkeypatch.setattr("batchlens.checks.blocks._BLOCK_CELLS", 0)
    apart = batchlens.check(batches, **facts)
    assert [(f.code, f.places) for f in stacked.findings] == [
        (f.code, f.places) for f in apart.findings
    ]


def test_a_leak_is_found_in_a_recording_of_several_passes():
    every = windows(walk())
    train, held_out = (to_batch(rows_of(every, np.s_[start::2])) for start in (0, 1))
    feed = CapturedFeed([train] * 3, Recipe(), held_out=[held_out], passes=[4, 5, 6])
    assert check_feed(feed).codes == ["split-leak"]


def test_memory_does_not_grow_with_the_number_of_batches():
    batch = causal(texts(lengths=(500, 300, 400, 200)))
    batch["labels"] = batch["input_ids"]

    def peak(count):
        tracemalloc.start()
        batchlens.check(itertools.repeat(batch), limit=count, **CAUSAL)
        size = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return size

    assert peak(2000) < 1.2 * peak(200)


@pytest.mark.parametrize(
    ("source", "facts", "words"),
    [
        (42, {}, "holds no arrays"),
        ({"text": ["a", "b"]}, {}, "holds no arrays"),
        (iter([]), {}, "gave nothing"),
        (DataLoader(Sized(samples()), 2, collate_fn=int), {}, "Batch 1 could not be made"),
        (causal(), {"pad": 0}, "Did you mean"),
        (causal(), {"limit": 0}, "at least 1"),
        (causal(), {"roles": "lables=labels"}, "the fields are"),
        (causal(), {"roles": {"labels": "answers"}}, "takes ids, mask"),
        (causal(), {"axes": "labels=batch"}, "names 1 axes"),
    ],
)
def test_refusals_name_the_cause(source, facts, words):
    with pytest.raises(batchlens.InputError, match=words):
        batchlens.check(source, **facts)


@pytest.mark.parametrize("seed", range(300))
def test_any_arrays_under_any_names_give_a_report(seed):
    draw = random.Random(seed)
    names = "input_ids attention_mask labels x y lengths position_ids cu_seqlens segment_ids "
    names += "loss_mask decoder_input_ids decoder_attention_mask src_key_padding_mask 0 1 2 other"
    values = np.random.default_rng(seed)
    sizes = [draw.choice([0, 1, 1, 2, 3, 3, 5]) for _ in range(2)]

    def array():
        shape = draw.choice([sizes] * 4 + [draw.choices([*sizes, 1], k=draw.randint(0, 4))] * 3)
        pool = draw.choice([[0, 1], [0, 1, 2, 3], [-100, 2, 3], [1]])
        dtype = draw.choice(["int64", "int64", "uint8", "bool", "float32", "float16"])
        pool = [*pool, np.nan, np.inf] if "float" in dtype and draw.random() < 0.3 else pool
        return np.asarray(values.choice(pool, shape)).astype(dtype)

    batch = {name: array() for name in draw.sample(names.split(), draw.randint(1, 5))}
    batch["ballast"] = np.zeros(1)
    facts = {
        "task": draw.choice(["causal-lm", "masked-lm", "seq2seq", "generation", "forecast"]),
        "consumer": draw.choice(["huggingface", "torch-transformer", "sdpa", "rnn"]),
        **dict.fromkeys(["model_shifts", "batch_first", "absolute_positions"], seed % 2 == 0),
        **{name: draw.randint(0, 3) for name in ("pad_id", "bos_id", "eos_id", "mask_value")},
        "training": True,
        "held_out": batch,
    }
    source = draw.choice([batch, [batch] * 3, Sized([batch] * 2)])
    report = batchlens.check(source, **{n: v for n, v in facts.items() if draw.random() < 0.6})
    assert all(
        finding.message in report.as_json()["findings"][index].values()
        for index, finding in enumerate(report.findings)
    )
    assert report.headline() in str(report)
    assert "batchlens" in report._repr_html_()
