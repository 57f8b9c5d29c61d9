"""On a cluster node, where Qt is not installed or a system library of its is missing."""

import os
import subprocess
import sys

import pytest

from batchlens_resources import SAMPLES

FAULTS = {
    "absent": "ModuleNotFoundError(\"No module named 'PySide6'\")",
    "broken": "ImportError('libEGL.so.1: cannot open shared object file')",
}
TRAINING = """
import batchlens, torch
from batchlens.cli import main

loader = torch.utils.data.DataLoader([{"x": torch.rand(3)} for _ in range(8)], batch_size=2)
class Model(torch.nn.Linear):
    def forward(self, x):
        return super().forward(x).sum()
model = Model(3, 1)
batchlens.watch(model, "watched")
for batch in batchlens.record(loader, "recorded"):
    model(**batch)
assert "4 batches" in batchlens.check(loader)._repr_html_()
assert batchlens.show(loader).is_dir()
for words in ("check watched", "check recorded", "export recorded -o report.html"):
    assert main(words.split()) in (0, 1), words
"""
COMMANDS = """
import sys
from batchlens.cli import main

for name in sys.argv[1:]:
    for words in (["describe"], ["check"], ["read"], ["export", "-o", "out.npz"]):
        assert main([*words, name]) in (0, 1), words
assert main(["lessons"]) == 0
"""


def run(folder, fault, *words):
    (folder / "PySide6.py").write_text(f"raise {FAULTS[fault]}")
    paths = os.pathsep.join([str(folder), os.environ.get("PYTHONPATH", "")])
    # With a display, as under `ssh -X`, `show` tries to open its window.
    environment = os.environ | {"PYTHONPATH": paths, "QT_QPA_PLATFORM": "xcb", "DISPLAY": "none"}
    return subprocess.run(
        [sys.executable, *words], cwd=folder, env=environment, capture_output=True, text=True
    )


def test_a_run_is_checked_recorded_and_watched(tmp_path):
    done = run(tmp_path, "broken", "-c", TRAINING)
    assert (done.returncode, done.stderr) == (0, "")
    assert "libEGL.so.1" in done.stdout


def test_the_commands_that_draw_nothing_work(tmp_path):
    done = run(tmp_path, "absent", "-c", COMMANDS, SAMPLES / "reviews.txt", SAMPLES / "sensors.csv")
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize("words", [[], ["render", "-o", "out.png"]], ids=["window", "render"])
@pytest.mark.parametrize(
    ("fault", "cause"), [("absent", "pip install PySide6-Essentials"), ("broken", "libEGL.so.1")]
)
def test_what_needs_qt_says_so(tmp_path, words, fault, cause):
    done = run(tmp_path, fault, "-m", "batchlens", *words, SAMPLES / "reviews.txt")
    (line,) = done.stderr.splitlines()
    assert done.returncode == 2
    assert cause in line
    assert "Only the window and `render` need Qt" in line
