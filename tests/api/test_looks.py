"""How much of the training and the held-out data is read."""

import itertools
import sys

import numpy as np
import pytest
import torch
from torch.utils.data import DataLoader

import batchlens

ROWS = torch.randint(5, 900, (900, 8), generator=torch.Generator().manual_seed(0))
TRAIN, VALIDATION, TEST = ROWS[:500], ROWS[500:700], ROWS[700:]


def loader(*rows):
    return DataLoader(torch.cat(rows), batch_size=2)


def through_show(source, **facts):
    return batchlens.check(batchlens.show(source, **facts))


def through_record(source, **facts):
    list(batchlens.record(source, "run", **facts))
    return batchlens.check("run")


def is_skipped(report):
    return "split-leak" in [skipped.code for skipped in report.skipped]


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("check", [batchlens.check, through_show, through_record])
@pytest.mark.parametrize("leaks", [False, True])
def test_a_leak_between_the_ends_of_long_loaders_is_found(check, leaks):
    last = TRAIN[-20:] if leaks else TEST[-20:]
    report = check(loader(TRAIN), held_out=[loader(VALIDATION), loader(TEST[:-20], last)])
    assert report.checked.startswith("250 batches")
    assert (report.codes, is_skipped(report)) == (["split-leak"] if leaks else [], False)


@pytest.mark.parametrize("place", range(4))
def test_held_out_parts_may_be_of_different_forms(place):
    rows = list(VALIDATION.split(50))
    rows[place] = TRAIN[:50]
    np.save("part.npy", rows[0])
    parts = ("part.npy", loader(rows[1]), list(rows[2]), iter(loader(rows[3])))
    assert batchlens.check(loader(TRAIN), held_out=parts).codes == ["split-leak"]


@pytest.mark.parametrize(
    ("train", "held_out", "limit"),
    [
        (loader(TRAIN), TEST, 200),
        (loader(TRAIN[:20]), loader(TEST), 20),
        (itertools.repeat(TRAIN[:2]), TEST, None),
    ],
)
def test_a_leak_check_that_did_not_read_everything_is_skipped(train, held_out, limit):
    assert is_skipped(batchlens.check(train, held_out=held_out, limit=limit))


def test_held_out_data_takes_at_most_a_share_of_free_memory(monkeypatch):
    assert batchlens.check(TRAIN)
    monkeypatch.setattr(sys.modules["batchlens.api.check"], "free_memory", lambda: 4 * 3 * 128)
    report = batchlens.check(TRAIN, held_out=loader(TEST))
    assert "only the first 3 of 100 batches" in str(report)
    assert is_skipped(report)


@pytest.mark.parametrize("is_terminal", [False, True])
def test_progress_shows_on_a_terminal_only(monkeypatch, capsys, is_terminal):
    monkeypatch.setattr("batchlens.api.looks._SECONDS_BETWEEN_NEWS", 0)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: is_terminal)
    batchlens.check(loader(TRAIN), held_out=TEST)
    assert ("read 249 of 250 batches" in capsys.readouterr().err) == is_terminal


@pytest.mark.parametrize("call", [batchlens.check, batchlens.show])
@pytest.mark.parametrize(
    ("source", "facts", "words"),
    [
        ([], {}, "list is empty"),
        (TRAIN, {"held_out": []}, "list is empty"),
        (TRAIN, {"held_out": [loader(TEST), []]}, "list is empty"),
        ({"train": loader(TRAIN), "test": loader(TEST)}, {}, "held_out="),
        ({"train": [{"input_ids": [5, 6]}], "test": [{"input_ids": [7]}]}, {}, "held_out="),
        (TRAIN, {"max_length": 4}, "an option for a file"),
    ],
)
def test_refusals(call, source, facts, words):
    with pytest.raises(batchlens.InputError, match=words):
        call(source, **facts)
