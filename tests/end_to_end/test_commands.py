import csv
import json
import os
import subprocess
import sys
from xml.etree import ElementTree

import numpy as np
import pytest
import torch

from batchlens.cli import main
from batchlens_resources import SAMPLES

TEXT = "the cat sat\n\nthe <b> =1+1\n"
IDS = [[2, 8, 6, 7, 3], [2, 8, 4, 5, 3]]


@pytest.fixture
def corpus(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "c.txt").write_text(TEXT)
    return "c.txt"


def run(*words, **environment):
    bare = {k: v for k, v in os.environ.items() if "DISPLAY" not in k and k != "QT_QPA_PLATFORM"}
    command = [sys.executable, "-m", "batchlens", *map(str, words)]
    return subprocess.run(command, capture_output=True, text=True, env=bare | environment)


def test_describe(corpus, capsys):
    assert main(["describe", "--lowercase", corpus, "--json", "--drop-last", "false"]) == 0
    summary = json.loads(capsys.readouterr().out)
    expected = {
        "examples": 2,
        "tokens": 6,
        "distinct_tokens": 5,
        "vocabulary_size": 9,
        "batches": 1,
    }
    assert expected.items() <= summary.items()


def test_export_tensors(corpus):
    assert (
        main(["export", corpus, "-o", "out.npz"]) == main(["export", corpus, "-o", "out.pt"]) == 0
    )
    assert np.load("out.npz")["input_ids"].tolist() == IDS
    assert torch.load("out.pt", weights_only=True)["input_ids"].tolist() == IDS


def test_an_exported_vocabulary_loads_again_and_is_safe_in_a_spreadsheet(corpus, tmp_path):
    assert main(["export", corpus, "-o", "v.json"]) == main(["export", corpus, "-o", "v.csv"]) == 0
    (tmp_path / "new.txt").write_text("sat dog")
    assert main(["export", "new.txt", "--vocabulary-from", "v.json", "-o", "out.npz"]) == 0
    assert np.load("out.npz")["input_ids"].tolist() == [[2, 7, 1, 3]]
    rows = list(csv.DictReader((tmp_path / "v.csv").read_text("utf-8-sig").splitlines()))
    assert [row["token"] for row in rows[4:6]] == ["<b>", "'=1+1"]


def test_the_status_of_check(corpus, capsys):
    assert main(["check", corpus]) == 0
    assert main(["check", corpus, "--max-length", "2"]) == 1
    assert "truncation" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["describe", "absent.txt"], "absent.txt"),
        (["describe", "c.txt", "--max-length", "0"], "at least 1"),
        (["describe", "c.txt", "--colour"], "--colour"),
        (["describe", "c.txt", "--part", "test"], "--split"),
        (["export", "c.txt", "-o", "out.xls"], ".npz"),
        (["export", "c.txt", "-o", "nowhere/out.npz"], "Cannot save"),
        (["export", "c.txt", "--drop-last", "-o", "out.npz"], "nothing to export"),
    ],
)
def test_unusable_input_gets_one_line(corpus, capsys, words, cause):
    assert main(words) == 2
    (message,) = capsys.readouterr().err.splitlines()
    assert cause in message


def test_an_export_never_replaces_its_own_source(tmp_path):
    source = tmp_path / "texts.csv"
    source.write_bytes((SAMPLES / "sorted-reviews.csv").read_bytes())
    assert main(["export", str(source), "-o", str(source)]) == 2
    assert source.read_bytes() == (SAMPLES / "sorted-reviews.csv").read_bytes()


def test_render_draws_tokens_as_text_with_no_display(corpus):
    done = run("render", corpus, "--view", "tokens", "-o", "out.svg")
    assert (done.returncode, done.stderr) == (0, "")
    texts = {text.strip() for text in ElementTree.parse("out.svg").getroot().itertext()}
    assert {"<b>", "=1+1", "<sos>", "int64 (batch 2, length 5)"} <= texts


def test_render_names_the_views_that_there_are(corpus):
    done = run("render", corpus, "--view", "windows", "-o", "out.png")
    assert done.returncode == 2
    assert "vocabulary" in done.stderr


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux can lack a display")
def test_the_window_explains_a_missing_display(corpus):
    done = run(corpus)
    assert done.returncode == 2
    assert "no display" in done.stderr


@pytest.mark.skipif(sys.platform != "linux", reason="needs a cap on the address space")
def test_a_file_beyond_a_memory_cap_is_refused_before_it_is_read(tmp_path):
    with (tmp_path / "big.txt").open("wb") as file:
        file.write(b"a b c\n" * 1_000_000)
        file.truncate(2 * 10**9)
    capped = 'ulimit -v 6000000; exec "$0" -m batchlens describe big.txt'
    few_threads = os.environ | {"POLARS_MAX_THREADS": "2"}
    done = subprocess.run(
        ["sh", "-c", capped, sys.executable],
        cwd=tmp_path,
        env=few_threads,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 2
    assert "--first-rows" in done.stderr


def test_a_lesson_is_rendered_with_or_without_its_mistake(tmp_path):
    pictures = [tmp_path / "right.svg", tmp_path / "wrong.svg"]
    for picture, switch in zip(pictures, ("--no-mistake", "--mistake"), strict=True):
        done = run("render", "--lesson", "unknown-words", "--step", "2", switch, "-o", picture)
        assert done.returncode == 0, done.stderr
    assert ["Mistake: " in picture.read_text("utf-8") for picture in pictures] == [False, True]


def test_export_says_what_it_wrote_and_what_is_wrong(tmp_path, capsys):
    words = ["export", str(SAMPLES / "sensors.csv"), "-o", str(tmp_path / "x.npz")]
    assert main(words) == 0
    printed = capsys.readouterr().out
    assert f"{len(np.load(tmp_path / 'x.npz')['x'])} windows" in printed
    assert "WARNING time-gap" in printed
