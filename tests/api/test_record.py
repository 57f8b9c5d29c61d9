import copy
import errno
import itertools
import logging
import random
import subprocess
import sys
import textwrap
from types import SimpleNamespace

import numpy as np
import pytest
import tokenizers
import torch
from torch.utils.data import DataLoader, TensorDataset

import batchlens
from batchlens.checks.run import check_feed
from batchlens.core.recipe import Recipe
from batchlens.export import recorder
from batchlens.readers.batches import open_batches
from tests.tiny_tokenizer import word_pieces


def numbered(count, width=4):
    return [{"input_ids": np.full((2, width), number)} for number in range(count)]


def numbers_in(path):
    return [int(batch.fields[0].values.max()) for batch in open_batches(path, Recipe()).batches]


def bytes_in(path):
    return sum(file.stat().st_size for file in path.rglob("batch-*"))


def shuffling_loader():
    return DataLoader(TensorDataset(torch.arange(400).reshape(80, 5)), batch_size=8, shuffle=True)


def test_each_batch_is_the_same_object_and_is_on_disk_first(tmp_path):
    batches = numbered(3)
    for number, batch in enumerate(batchlens.record(batches, tmp_path)):
        assert batch is batches[number]
        assert numbers_in(tmp_path) == list(range(number + 1))
        batch["input_ids"] += 100  # what the loop does afterwards is not recorded


def test_training_is_the_same_with_and_without(tmp_path):
    def train(wrap):
        torch.manual_seed(0), random.seed(0), np.random.seed(0)
        loader, seen = wrap(shuffling_loader()), []
        for _ in range(2):
            batches = iter(loader)
            seen += [torch.rand(1).item(), *(batch[0].tolist() for batch in batches)]
        return seen, torch.rand(1).item(), random.random(), np.random.rand()

    assert train(lambda loader: batchlens.record(loader, tmp_path)) == train(lambda loader: loader)


def test_it_stands_in_for_the_loader(tmp_path):
    loader = shuffling_loader()
    recorded = batchlens.record(loader, tmp_path)
    assert (len(recorded), len(iter(recorded)), recorded.batch_size) == (10, 10, 8)
    assert recorded.sampler is loader.sampler
    recorded.timeout = 5
    assert loader.timeout == 5
    endless = batchlens.record((batch for batch in numbered(2)), tmp_path)
    assert not hasattr(endless, "__len__")
    assert next(endless)["input_ids"].shape == (2, 4)


@pytest.mark.parametrize("inside_the_loop", [False, True])
def test_epochs_are_passes_of_one_recording_and_not_duplicates(tmp_path, inside_the_loop):
    loader = shuffling_loader()
    recorded = batchlens.record(loader, tmp_path, training=True)
    for _ in range(3):
        list(batchlens.record(loader, tmp_path, training=True) if inside_the_loop else recorded)
    assert open_batches(tmp_path, Recipe()).passes == [0] * 10 + [1] * 10 + [2] * 10
    assert "duplicate-rows" not in {finding.code for finding in batchlens.check(tmp_path).findings}


def test_the_first_and_the_latest_are_kept(tmp_path):
    list(batchlens.record(numbered(20), tmp_path, first=2, latest=3))
    assert numbers_in(tmp_path) == [0, 1, 17, 18, 19]


@pytest.mark.parametrize("seed", range(5))
def test_the_size_cap_holds_at_every_step_and_the_newest_batch_is_there(tmp_path, seed):
    widths = np.random.default_rng(seed).integers(1, 500, 30)
    batches = [{"input_ids": np.full((2, width), number)} for number, width in enumerate(widths)]
    for number, _ in enumerate(batchlens.record(batches, tmp_path, max_bytes=10_000)):
        assert bytes_in(tmp_path) <= 10_000
        assert numbers_in(tmp_path)[-1] == number


def test_an_earlier_recording_stays_and_the_newest_opens(tmp_path):
    list(batchlens.record(numbered(3), tmp_path))
    earlier = {file: file.read_bytes() for file in tmp_path.rglob("*.*")}
    list(batchlens.record(numbered(5), tmp_path, first=1, latest=1))
    assert {file: file.read_bytes() for file in earlier} == earlier
    assert (numbers_in(tmp_path), numbers_in(tmp_path / "take-001")) == ([0, 4], [0, 1, 2])


def test_ranks_write_apart_and_open_together(tmp_path, monkeypatch):
    list(batchlens.record(numbered(9), tmp_path))
    monkeypatch.setenv("WORLD_SIZE", "2")
    for rank in (1, 0):
        monkeypatch.setenv("RANK", str(rank))
        list(batchlens.record(numbered(4)[rank::2], tmp_path))
    assert numbers_in(tmp_path) == [0, 1, 2, 3]
    assert open_batches(tmp_path, Recipe()).titles[1] == "iteration 0, epoch 0, rank 1"


def test_a_rank_that_saved_nothing_does_not_show_its_previous_take(tmp_path, monkeypatch):
    monkeypatch.setenv("WORLD_SIZE", "2")
    clock = iter([0, 1, 100, 200, 201])
    monkeypatch.setattr("batchlens.api.takes.time", SimpleNamespace(time=clock.__next__))
    for run, ranks in enumerate([(0, 1), (0,), (1, 0)]):
        for rank in ranks:
            monkeypatch.setenv("RANK", str(rank))
            list(batchlens.record([numbered(6)[2 * run + rank]], tmp_path))
        assert numbers_in(tmp_path) == [2 * run + rank for rank in sorted(ranks)]
        assert ("1 of 2 ranks" in open_batches(tmp_path, Recipe()).notes) == (len(ranks) == 1)


@pytest.mark.parametrize(
    ("rank_name", "others"),
    [
        ("OMPI_COMM_WORLD_RANK", {"OMPI_COMM_WORLD_SIZE": "3", "SLURM_PROCID": "0"}),
        ("PMI_RANK", {"PMI_SIZE": "3"}),
        ("SLURM_PROCID", {"SLURM_STEP_NUM_TASKS": "3", "SLURM_NTASKS": "8"}),
        ("SLURM_PROCID", {}),
        ("RANK", {}),
    ],
)
def test_every_launcher_s_ranks_open_together(tmp_path, monkeypatch, rank_name, others):
    for name, value in others.items():
        monkeypatch.setenv(name, value)
    for rank in (2, 0, 1):
        monkeypatch.setenv(rank_name, str(rank))
        list(batchlens.record(numbered(6)[rank::3], tmp_path))
    assert numbers_in(tmp_path) == list(range(6))
    assert "3 ranks" in open_batches(tmp_path, Recipe()).notes


def test_a_plain_sbatch_script_is_one_process(tmp_path, monkeypatch):
    monkeypatch.setenv("SLURM_PROCID", "0")
    monkeypatch.setenv("SLURM_NTASKS", "8")
    list(batchlens.record(numbered(2), tmp_path))
    assert open_batches(tmp_path, Recipe()).trail() == ["2 batches", "take-001"]


@pytest.mark.parametrize("content", [b"", b"\0" * 99], ids=["empty", "zeros"])
@pytest.mark.parametrize("step", [0, 2, 3])
def test_a_damaged_batch_file_costs_that_batch_alone(tmp_path, caplog, content, step):
    list(batchlens.record(numbered(4), tmp_path))
    files = sorted(tmp_path.rglob("batch-*"))
    files[step].write_bytes(content)
    assert batchlens.check(tmp_path).checked.startswith("3 of 4 batches")
    assert open_batches(tmp_path, Recipe()).batch(0).fields
    assert caplog.text.count(files[step].name) == 1
    for file in files:
        file.write_bytes(content)
    with pytest.raises(batchlens.InputError, match="no batch that can be read"):
        batchlens.check(tmp_path)


@pytest.mark.parametrize(
    ("steps", "first", "is_compared"), [(30, 5, False), (30, 10, True), (7, 10, False)]
)
def test_a_leak_check_needs_one_whole_epoch_of_a_recording(tmp_path, steps, first, is_compared):
    options = {"first": first, "latest": 2, "held_out": (torch.arange(900, 940).reshape(8, 5),)}
    loader = batchlens.record(shuffling_loader(), tmp_path, **options)
    list(itertools.islice(itertools.chain(loader, loader, loader), steps))
    report = batchlens.check(tmp_path)
    assert report.checked.startswith(f"{min(first + 2, steps)} batches")
    assert ("split-leak" not in [skipped.code for skipped in report.skipped]) == is_compared


def rebuilt_by_type(loader):
    return type(loader)(loader.dataset, batch_size=8)


def rebuilt_from_attributes(loader):
    return DataLoader(loader.dataset, batch_size=8, collate_fn=loader.collate_fn, num_workers=1)


@pytest.mark.parametrize("rebuilt", [rebuilt_by_type, rebuilt_from_attributes, copy.deepcopy])
def test_a_loader_that_a_library_rebuilds_still_records_each_batch_once(tmp_path, rebuilt):
    loader = DataLoader(torch.arange(24), batch_size=8)
    recorded = batchlens.record(loader, tmp_path)
    assert isinstance(recorded, DataLoader)
    assert torch.equal(torch.cat(list(rebuilt(recorded))), loader.dataset)
    list(loader)
    assert numbers_in(tmp_path) == [7, 15, 23]


def test_looking_at_a_recorded_loader_records_nothing(tmp_path):
    for loader in (shuffling_loader(), numbered(3)):
        assert batchlens.check(batchlens.record(loader, tmp_path)).checked
    assert not list(tmp_path.iterdir())


def fill_disk_at(monkeypatch, path, capacity):
    save = recorder.save_batch

    def save_if_room(file, content):
        if bytes_in(path) + sum(map(len, content)) > capacity:
            raise batchlens.InputError("No space") from OSError(errno.ENOSPC, "No space")
        save(file, content)

    monkeypatch.setattr(recorder, "save_batch", save_if_room)


def test_a_full_disk_warns_once_and_training_goes_on(tmp_path, monkeypatch, caplog):
    fill_disk_at(monkeypatch, tmp_path, 0)
    assert len(list(batchlens.record(numbered(5), tmp_path))) == 5
    assert [entry.levelno for entry in caplog.records] == [logging.WARNING]


def test_on_a_full_disk_old_batches_make_room_for_the_newest(tmp_path, monkeypatch):
    fill_disk_at(monkeypatch, tmp_path, 4 * 17_000)
    list(batchlens.record(numbered(12, width=1000), tmp_path))
    assert numbers_in(tmp_path)[0] == 0
    assert numbers_in(tmp_path)[-1] == 11


def test_neither_an_unusable_path_nor_an_unreadable_batch_stops_training(tmp_path, caplog):
    (tmp_path / "file").write_text("mine")
    assert len(list(batchlens.record(numbered(2), tmp_path / "file"))) == 2
    assert (tmp_path / "file").read_text() == "mine"
    batches = numbered(3)
    batches[1] = {"input_ids": torch.ones(2, device="meta")}
    assert len(list(batchlens.record(batches, tmp_path / "run"))) == 3
    assert numbers_in(tmp_path / "run") == [0, 2]
    assert "batch 1 was not recorded" in caplog.text


def test_facts_tokenizer_and_held_out_data_travel_with_it(tmp_path):
    tokenizer = tokenizers.Tokenizer.from_str(word_pieces())
    facts = {"tokenizer": tokenizer, "held_out": numbered(4), "task": "masked-lm", "eos_id": 9}
    list(batchlens.record(numbered(2), tmp_path, **facts))
    feed = open_batches(tmp_path, Recipe())
    assert (feed.facts.task, feed.facts.eos_id, feed.facts.bos_id) == ("masked-lm", (9,), 2)
    assert (feed.lexicon.token(6), len(feed.held_out)) == ("tea", 4)
    assert open_batches(tmp_path, Recipe().changed(task="seq2seq")).facts.task == "seq2seq"
    with pytest.raises(batchlens.InputError, match="Did you mean 'pad_id'"):
        batchlens.record(numbered(2), tmp_path, pad_idx=0)


def test_a_batch_dropped_while_the_recording_is_open_is_not_counted(tmp_path):
    batches = iter(batchlens.record(numbered(9), tmp_path, first=1, latest=2))
    for _ in range(3):
        next(batches)
    feed = open_batches(tmp_path, Recipe())
    next(batches)
    assert [len(batch.fields) for batch in feed.batches] == [1, 0, 1]
    assert check_feed(feed).checked.startswith("2 of 3 batches")


def test_a_kill_in_the_middle_of_a_write_leaves_it_readable_and_no_qt_was_loaded(tmp_path):
    script = """
        import os, sys, numpy, batchlens
        batches = [{"input_ids": numpy.full((2, 4), n)} for n in range(9)]
        for number, _ in enumerate(batchlens.record(batches, sys.argv[1])):
            if number == 2:
                print(sorted({"PySide6", "polars", "torch"} & set(sys.modules)), flush=True)
                os.replace = lambda *_: os._exit(9)
    """
    command = [sys.executable, "-c", textwrap.dedent(script), str(tmp_path)]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (9, "[]\n")
    assert numbers_in(tmp_path) == [0, 1, 2]
