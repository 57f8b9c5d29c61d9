import itertools
import os
import shlex
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pytest
import tokenizers
import torch
from torch.utils.data import DataLoader, Dataset, IterableDataset, TensorDataset

import batchlens
from batchlens.api.looks import Budget
from batchlens.cli.arguments import parse_arguments
from batchlens.core.recipe import Recipe
from batchlens.readers.opening import open_feed
from tests.tiny_tokenizer import word_pieces

BATCH = {"input_ids": np.array([[2, 6, 7, 3], [2, 4, 3, 0]])}


class Counting(Dataset):
    def __init__(self, broken=None):
        self.broken = broken

    def __len__(self):
        return 10**9

    def __getitem__(self, index):
        print("fetched", index)
        if index == self.broken:
            raise KeyError("label")
        return {"x": torch.full((5, 2), float(index))}


class Endless(IterableDataset):
    def __iter__(self):
        return ({"input_ids": torch.tensor([n, n + 1])} for n in itertools.count())


@pytest.fixture(autouse=True)
def temporary(tmp_path, monkeypatch):
    """No display, and a working directory and a temporary one of the test's own."""
    monkeypatch.setenv("QT_QPA_PLATFORM", "offscreen")
    monkeypatch.chdir(tmp_path)
    (tmp_path / "temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "temporary"))
    return tmp_path / "temporary"


def left_in(temporary):
    return list(temporary.glob("batchlens-*"))


def feed_from_advice(capsys):
    """What the command that `show` printed would open."""
    (command,) = [line for line in capsys.readouterr().out.splitlines() if line.startswith("  ")]
    words = shlex.split(command)[1:]
    return open_feed(Path(words[0]), Recipe().changed(**parse_arguments(words).options))


@pytest.mark.parametrize("from_file", [False, True])
def test_without_a_display_the_printed_command_opens_it_all(capsys, temporary, from_file):
    np.savez("my batch.npz", **BATCH)
    tokenizer = tokenizers.Tokenizer.from_str(word_pieces())
    facts = {"tokenizer": tokenizer, "held_out": BATCH, "training": False, "eos_id": [3, 9]}
    batchlens.show("my batch.npz" if from_file else BATCH, **facts)
    feed = feed_from_advice(capsys)
    assert feed.batch(0).fields[0].values.tolist() == BATCH["input_ids"].tolist()
    assert (feed.lexicon.token(6), feed.facts.training, feed.facts.eos_id) == ("tea", False, (3, 9))
    assert len(feed.held_out) == 1
    assert not left_in(temporary)


def test_only_the_items_shown_are_fetched_and_the_bound_is_stated(capsys):
    feed = open_feed(batchlens.show(Counting(), limit=3), Recipe())
    said = capsys.readouterr().out
    assert said.startswith("fetched 0\nfetched 1\nfetched 2\nbatchlens: ")
    assert "the first 3 of 1,000,000,000 items" in said
    assert feed.trail()[0] == "the first 3 of 1,000,000,000 items"


@pytest.mark.parametrize("budget", [Budget(seconds=-1), Budget(size=1)])
def test_a_slow_or_large_source_gives_less_unless_a_limit_is_set(monkeypatch, budget):
    monkeypatch.setattr("batchlens.api.show._QUICK", budget)
    dataset, held_out = Counting(), Counting()
    feed = open_feed(batchlens.show(dataset, held_out=held_out), Recipe())
    assert (
        feed.trail()[0] == feed.held_out_sampling.phrase(1) == "the first 1 of 1,000,000,000 items"
    )
    assert open_feed(batchlens.show(dataset, limit=5), Recipe()).batch_count == 5


def test_any_items_can_be_asked_for():
    feed = open_feed(batchlens.show(Counting(), items=[70, -1]), Recipe())
    assert list(feed.titles) == ["item 70", "item 999,999,999"]
    assert feed.trail()[0] == "2 of 1,000,000,000 items"
    assert feed.batches[0].fields[0].values.max() == 70
    with pytest.raises(batchlens.InputError, match="below 1,000,000,000"):
        batchlens.show(Counting(), items=[10**9])


def test_an_endless_loader_is_bounded():
    feed = open_feed(batchlens.show(DataLoader(Endless(), batch_size=4)), Recipe())
    assert feed.trail()[0] == "the first 200 batches"


def test_the_random_state_is_left_alone():
    loader = DataLoader(TensorDataset(torch.rand(20, 3, 1)), batch_size=2, shuffle=True)
    before = torch.get_rng_state()
    batchlens.show(loader, limit=2)
    assert torch.equal(torch.get_rng_state(), before)


def test_the_items_before_a_failure_are_shown_and_the_failure_is_told(capsys, temporary):
    assert open_feed(batchlens.show(Counting(broken=4)), Recipe()).batch_count == 4
    assert "Item 4 could not be made" in capsys.readouterr().out
    with pytest.raises(batchlens.InputError, match="Item 0"):
        batchlens.show(Counting(broken=0))
    assert not left_in(temporary)


@pytest.fixture
def window_program(tmp_path, monkeypatch):
    """Puts a script in the place of `python -m batchlens`."""

    def install(script):
        (tmp_path / "stand-in/batchlens").mkdir(parents=True)
        (tmp_path / "stand-in/batchlens/__init__.py").touch()
        (tmp_path / "stand-in/batchlens/__main__.py").write_text(script)
        monkeypatch.setenv("PYTHONPATH", str(tmp_path / "stand-in"))
        monkeypatch.setattr(sys.modules["batchlens.api.show"], "has_display", lambda: True)

    assert batchlens.show
    return install


def test_the_window_runs_apart_and_its_files_go_when_it_closes(window_program, temporary):
    window_program(
        "import os, sys, time\n"
        "open('seen', 'w').write(f'{os.getpid()} {sorted(os.listdir(sys.argv[1]))[0]}')\n"
        "while not os.path.exists('close'): time.sleep(0.02)"
    )
    assert batchlens.show(BATCH) is None
    was_there = bool(left_in(temporary))
    Path("close").touch()
    deadline = time.monotonic() + 30
    while left_in(temporary) and time.monotonic() < deadline:
        time.sleep(0.02)
    pid, first_file = Path("seen").read_text().split()
    assert (was_there, left_in(temporary)) == (True, [])
    assert int(pid) != os.getpid()
    assert first_file.startswith("batch-")


def test_a_window_that_cannot_start_leaves_a_recording(window_program, capsys, monkeypatch):
    window_program("raise SystemExit('could not connect to display')")
    monkeypatch.setattr("batchlens.api.window_process._SECONDS_TO_FAIL", 30)
    assert open_feed(batchlens.show(BATCH), Recipe()).batch_count == 1
    assert "could not connect to display" in capsys.readouterr().out
