"""The built app, moved away from the checkout and run with no Python on the path."""

import io
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from huggingface_hub import constants
from PySide6.QtGui import QImage

from batchlens.cli import main
from batchlens.core.batch.colours import heat_colours, token_colours
from batchlens.export.files import FORMATS
from batchlens.gui.handout_process import export_lesson
from batchlens.gui.tabs import TABS
from batchlens.readers.stored.lessons import bundled_lessons
from batchlens_resources import SAMPLES
from tests.end_to_end.every_format import WRITERS
from tests.mock_hub import NAME, mock_hub

pytestmark = pytest.mark.bundle

BUILT = Path(__file__).parents[2] / "dist" / "batchlens"
SAMPLE_OF_KIND = {
    "tabular": "seeds.csv",
    "text": "reviews.txt",
    "series": "sensors.csv",
    "batches": "never-stops.json",
}
CHATS = ["chats.jsonl", "--tokenizer", "chat-tokenizer"]
# For the views that only some data has.
OPENED_FOR = {
    "chat": CHATS,
    "documents": ("ids.npy",),
    "split": ("train.npz", "--held-out", "test.npz"),
}


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    folder = tmp_path_factory.mktemp("moved") / "an app"
    shutil.copytree(BUILT, folder, symlinks=True)
    yield folder / "batchlens"
    shutil.rmtree(folder)


@pytest.fixture
def run(app, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(SAMPLES, tmp_path, dirs_exist_ok=True)
    kept = {
        name: os.environ[name] for name in ("SYSTEMROOT", "TEMP", "USERNAME") if name in os.environ
    }
    environment = {"PATH": "", "HOME": str(tmp_path), "USERPROFILE": str(tmp_path), **kept}
    # As on Windows, the system has no time zones.
    environment["PYTHONTZPATH"] = ""

    def run(*words, status=0, **settings):
        done = subprocess.run(
            [app, *words], env=environment | settings, capture_output=True, text=True
        )
        assert done.returncode == status, done.stderr
        return done.stderr if status == 2 else done.stdout

    return run


def colours_in(path):
    image = QImage(str(path)).convertToFormat(QImage.Format.Format_RGB32)
    return len(np.unique(np.frombuffer(image.constBits(), np.uint32)))


def test_a_corpus_and_a_series_open_in_a_real_window(app, run, screen, tmp_path):
    (tmp_path / "birds.txt").write_text("owls hunt\n")
    screen.expect_window([app, "birds.txt"], "birds", token_colours(5))
    screen.expect_window(
        [app, "temperature.csv", "--view", "batch"], "temperature", heat_colours(0, 0, 1)
    )


def test_the_probe(run):
    errors = json.loads(run("probe", "reviews.txt", "--layer", "lstm", "--json"))
    assert errors["masked_error"] < 1e-5 < errors["unmasked_error"]


def test_a_pt_batch_is_checked(run, tmp_path):
    torch.save({"input_ids": torch.tensor([[5, 6, 99]])}, tmp_path / "batch.pt")
    report = json.loads(run("check", "batch.pt", "--vocab-size", "50", "--json", status=1))
    assert [finding["code"] for finding in report["findings"]] == ["id-out-of-range"]


@pytest.mark.parametrize(
    "tab", [tab for tab in TABS if tab.name != "items"], ids=lambda tab: tab.name
)
def test_every_view_is_there(run, tmp_path, tab):
    np.save(tmp_path / "ids.npy", np.arange(500, dtype=np.uint16) * 7 % 90)
    windows = np.lib.stride_tricks.sliding_window_view(np.sin(np.arange(200) / 7), 9)[..., None]
    for name, part in (("train", windows[:150]), ("test", windows[140:])):
        np.savez(tmp_path / f"{name}.npz", x=part[:, :8], y=part[:, 8:])
    opened = OPENED_FOR.get(tab.name, [SAMPLE_OF_KIND[tab.kinds[0]]])
    run("render", *opened, "--view", tab.name, "-o", "view.png")
    assert colours_in(tmp_path / "view.png") > 50


@pytest.mark.parametrize("name", WRITERS)
def test_a_file_is_read_as_the_installed_program_reads_it(run, tmp_path, capsys, name):
    WRITERS[name](tmp_path / name)
    assert main(["describe", name, "--json"]) == 0
    assert json.loads(run("describe", name, "--json")) == json.loads(capsys.readouterr().out)


@pytest.mark.parametrize("words", [["never-stops.json"], ["sensors.csv"], CHATS], ids=str)
def test_the_findings_are_those_of_the_installed_program(run, capsys, words):
    status = main(["check", *words])
    assert run("check", *words, status=status) == capsys.readouterr().out


@pytest.mark.parametrize(
    ("words", "suffix"),
    [
        *((CHATS, suffix) for suffix in FORMATS),
        (["sensors.csv"], ".py"),
        (["sensors.csv"], ".html"),
    ],
    ids=str,
)
def test_an_export_is_that_of_the_installed_program(run, tmp_path, words, suffix):
    def taken():
        files = {path.name: path.read_bytes() for path in tmp_path.glob("out.*")}
        if suffix in (".npz", ".pt"):  # these hold the time, or an id of their own
            tensors = (np.load if suffix == ".npz" else torch.load)(io.BytesIO(*files.values()))
            files = {name: tensors[name].tolist() for name in tensors}
        for path in tmp_path.glob("out.*"):
            path.unlink()
        return files

    assert main(["export", *words, "-o", f"out{suffix}"]) == 0
    expected = taken()
    run("export", *words, "-o", f"out{suffix}")
    assert taken() == expected != {}


def test_a_chat_template_stays_in_its_sandbox(run):
    assert "unsafe" in run("describe", *CHATS, "--chat-template", "{{ messages.pop() }}", status=2)


def test_a_tokenizer_is_downloaded(run, tmp_path, monkeypatch):
    with mock_hub(tmp_path, monkeypatch) as hub:
        settings = {"HF_ENDPOINT": constants.ENDPOINT, "HF_HUB_DISABLE_TELEMETRY": "1"}
        described = run("describe", "reviews.txt", "--tokenizer", NAME, "--json", **settings)
    assert hub.asked
    assert json.loads(described)["vocabulary_size"] == 10


@pytest.mark.parametrize("index", range(len(bundled_lessons())))
def test_the_window_can_export_each_lesson(app, tmp_path, monkeypatch, index):
    lesson = bundled_lessons(("en", "id", "ru")[index % 3])[index]
    monkeypatch.setattr(sys, "executable", str(app))
    monkeypatch.setattr(sys, "frozen", True, raising=False)
    export_lesson(lesson, tmp_path / "lesson.pdf")
    assert (tmp_path / "lesson.pdf").read_bytes().count(b"/Type /Page\n") == len(lesson.pages)


def test_a_picture_is_saved_as_svg(run, tmp_path):
    run("render", "reviews.txt", "-o", "view.svg")
    assert "&lt;sos&gt;" in (tmp_path / "view.svg").read_text("utf-8")


def test_it_holds_its_manual_and_licences(app):
    (listing,) = app.parent.rglob("licences/README.txt")
    assert all(
        name in listing.read_text("utf-8") for name in ("torch", "PySide6", "polars", "numpy")
    )
    assert list(app.parent.rglob("manual/index.md"))
    assert "LESSER GENERAL PUBLIC LICENSE" in (listing.parent / "Qt" / "LGPL-3").read_text()
    assert (listing.parent / "Qt" / "GPL-3").is_file()
