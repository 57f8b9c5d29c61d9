"""What the command line refuses, in one line and with nothing lost."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from batchlens.cli import main
from batchlens.core.recipe import Recipe
from batchlens.export.files import FORMATS
from batchlens.readers.stored.recipes import read_recipe, save_recipe
from batchlens_resources import SAMPLES
from tests.tiny_tokenizer import word_pieces

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's kinds of file")
SERIES, BATCHES = str(SAMPLES / "sensors.csv"), str(SAMPLES / "never-stops.json")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("c.txt").write_text("green tea\ngreen teapot\n")


@pytest.fixture
def refusal(capsys):
    def message(*words):
        assert main(list(words)) == 2
        (line,) = capsys.readouterr().err.splitlines()
        return line

    return message


def command(*words, before=(), **options):
    words = [*before, sys.executable, "-m", "batchlens", *words]
    return subprocess.run(words, stderr=subprocess.PIPE, text=True, timeout=60, **options)


@pytest.mark.parametrize(
    ("words", "victim"),
    [
        (["c.txt", "--vocabulary-from", "train.csv"], "train.csv"),
        (["c.txt", "--tokenizer", "tokenizer.json"], "tokenizer.json"),
        (["c.txt", "--tokenizer", "tokenizer.json"], "config.json"),
        (["c.txt", "--tokenizer", "."], "tokenizer.json"),
        (["recipe.json"], "recipe.json"),
        (["."], "train.csv"),
        ([BATCHES, "--held-out", "held.json"], "held.html"),
    ],
)
def test_an_export_replaces_no_input(refusal, words, victim):
    shutil.copy(SAMPLES / "sorted-reviews.csv", "train.csv")
    shutil.copy(BATCHES, "held.json")
    os.link("held.json", "held.html")
    Path("tokenizer.json").write_text(word_pieces(), "utf-8")
    Path("config.json").write_text("{}")
    save_recipe(Path("recipe.json"), Path("c.txt"), Recipe())
    before = Path(victim).read_bytes()
    assert "would destroy" in refusal("export", *words, "-o", victim)
    assert Path(victim).read_bytes() == before


def test_a_picture_replaces_no_input():
    os.link("c.txt", "c.svg")
    done = command("render", "c.txt", "-o", "c.svg")
    assert (done.returncode, "would destroy" in done.stderr) == (2, True)


@pytest.mark.parametrize(
    "words",
    [
        [SERIES, "--max-length", "5"],
        [SERIES, "--split", "0.8,0.2", "--split-seed", "1"],
        [SERIES, "--label-column", "nonesuch"],
        ["c.txt", "--window", "5"],
        ["c.txt", "--split-seed", "1"],
        ["c.txt", "--keep-eos"],
        ["c.txt", "--examples", "stream", "--max-length", "2", "--cut-side", "left"],
        [BATCHES, "--batch-size", "2"],
    ],
    ids=lambda words: " ".join(words[1:]),
)
def test_an_option_that_does_nothing_is_refused(refusal, words):
    option = next(word for word in reversed(words) if word.startswith("--"))
    assert option in refusal("describe", *words)


def test_a_stored_setting_that_does_nothing_still_opens():
    save_recipe(Path("r.batchlens"), Path("c.txt"), Recipe().changed(window=5, split_seed=1))
    assert main(["describe", "r.batchlens", "--scale", "none"]) == 0


@linux_only
@pytest.mark.parametrize("name", ["pipe", "loop"])
@pytest.mark.parametrize(
    "words",
    [
        "describe {}.txt",
        "describe {}.json",
        "describe {}.npz",
        "describe {}.batchlens",
        "describe c.txt --vocabulary-from {}.txt",
        "describe c.txt --tokenizer {}.json",
        "check batches.json --held-out {}.npz",
        "export c.txt -o {}.npz",
        "export c.txt -o {}.py",
    ],
)
def test_a_pipe_or_a_loop_of_links_is_named(refusal, words, name):
    shutil.copy(BATCHES, "batches.json")
    words = words.format(name).split()
    os.mkfifo(words[-1]) if name == "pipe" else Path(words[-1]).symlink_to(words[-1])
    assert words[-1] in refusal(*words)
    assert not Path(words[-1]).is_file()


@linux_only
@pytest.mark.parametrize("suffix", FORMATS)
def test_a_full_disk_is_named_and_the_old_file_stays(refusal, suffix):
    import resource

    output, limits = Path(f"out{suffix}"), resource.getrlimit(resource.RLIMIT_FSIZE)
    words = ["export", str(SAMPLES / "reviews.txt"), "-o", str(output)]
    assert main(words) == 0
    before = {path: path.read_bytes() for path in Path().iterdir()}
    resource.setrlimit(resource.RLIMIT_FSIZE, (400, limits[1]))
    try:
        message = refusal(*words)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert "Cannot save" in message
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


@linux_only
def test_a_closed_pipe_keeps_the_status_and_a_full_one_is_named():
    reading, writing = os.pipe()
    os.close(reading)
    done = command("check", "c.txt", "--max-length", "2", stdout=writing)
    os.close(writing)
    assert (done.returncode, done.stderr) == (1, "")
    with Path("/dev/full").open("w") as full:
        done = command("--help", stdout=full)
    assert done.returncode == 2
    assert done.stderr == "batchlens: Cannot write to standard output: No space left on device.\n"


def test_a_stream_that_lacks_a_script_gets_escapes():
    Path("чай.txt").write_text("чай\n", "utf-8")
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    done = command("export", "чай.txt", "-o", "чай.npz", stdout=subprocess.PIPE, env=environment)
    assert (done.returncode, "\\u0447" in done.stdout) == (0, True)


@linux_only
@pytest.mark.parametrize("sample", ["reviews.txt", "sensors.csv", "never-stops.json"])
def test_a_name_that_is_not_utf8_works_everywhere(sample, capsys):
    name = os.fsdecode(b"caf\xe9") + Path(sample).suffix
    shutil.copy(SAMPLES / sample, name)
    save_recipe(Path("r.batchlens"), Path(name), Recipe())
    assert read_recipe(Path("r.batchlens"))[0].name == name
    assert main(["describe", "r.batchlens", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["batches"]
    assert main(["check", name]) in (0, 1)
    for suffix in (".html",) if sample.endswith(".json") else (".html", ".npz", ".py"):
        assert main(["export", name, "-o", name + suffix]) == 0
