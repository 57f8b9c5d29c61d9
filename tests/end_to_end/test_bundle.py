"""The built app, moved away from the checkout and run with no Python on the path."""

import json
import lzma
import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from PySide6.QtGui import QImage

from batchlens.core.batch.colours import heat_colours, token_colours
from batchlens.gui.tabs import TABS
from batchlens_resources import SAMPLES

pytestmark = pytest.mark.bundle

BUILT = Path(__file__).parents[2] / "dist" / "batchlens"
SAMPLE_OF_KIND = {
    "tabular": "seeds.csv",
    "text": "reviews.txt",
    "series": "sensors.csv",
    "batches": "never-stops.json",
}
# For the views that only some data has.
OPENED_FOR = {
    "chat": ("chats.jsonl", "--tokenizer", "chat-tokenizer"),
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
def run(app, tmp_path):
    shutil.copytree(SAMPLES, tmp_path, dirs_exist_ok=True)
    kept = {
        name: os.environ[name] for name in ("SYSTEMROOT", "TEMP", "USERNAME") if name in os.environ
    }
    environment = {"PATH": "", "HOME": str(tmp_path), "USERPROFILE": str(tmp_path), **kept}

    def run(*words, status=0):
        done = subprocess.run(
            [app, *words], cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        assert done.returncode == status, done.stderr
        return done.stdout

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


def test_a_lesson_is_rendered(run, tmp_path):
    lessons = json.loads(run("lessons", "--json"))
    run("render", "--lesson", lessons[6]["name"], "-o", "lesson.png")
    assert colours_in(tmp_path / "lesson.png") > 200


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


def test_subwords_old_encodings_and_every_export(run, tmp_path):
    assert json.loads(run("describe", "reviews.txt", "--tokenizer", "tokenizer.json", "--json"))[
        "tokens"
    ]
    (tmp_path / "old.txt").write_bytes(
        "Вечером пошёл тёплый дождь, и все разошлись по домам.\n".encode("cp1251")
    )
    run("export", "old.txt", "-o", "old.json")
    assert "дождь," in json.loads((tmp_path / "old.json").read_bytes())["tokens"]
    for suffix in ("pt", "npz", "py", "html"):
        run("export", "sensors.csv", "-o", f"out.{suffix}")
        assert (tmp_path / f"out.{suffix}").stat().st_size > 500


def test_workbooks_and_compressed_files(run, tmp_path):
    pd.read_csv(tmp_path / "sales.csv").to_excel(tmp_path / "sales.xlsx", index=False)
    (tmp_path / "sales.csv.xz").write_bytes(lzma.compress((tmp_path / "sales.csv").read_bytes()))
    plain, *others = (
        json.loads(run("describe", f"sales.{ending}", "--json"))["columns"]
        for ending in ("csv", "xlsx", "csv.xz")
    )
    assert others == [plain, plain]


def test_it_holds_its_manual_and_licences(app):
    (listing,) = app.parent.rglob("licences/README.txt")
    assert all(
        name in listing.read_text("utf-8") for name in ("torch", "PySide6", "polars", "numpy")
    )
    assert list(app.parent.rglob("manual/index.md"))
