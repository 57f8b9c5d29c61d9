"""How soon the real window answers on the large inputs, and how long its event loop ever stalls.

python tests/benchmarks/responsiveness.py [--scale 10] [FILE ...] [--only chats shard ...]
"""

import argparse
import json
import os
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
from PySide6.QtCore import QEventLoop, Qt, QTimer
from PySide6.QtWidgets import QApplication

import inputs
from batchlens.core.recipe import Recipe
from batchlens.gui.application import build_window
from batchlens.gui.preferences import Preferences
from batchlens.gui.tabs import tabs_for
from batchlens_resources import SAMPLES
from measuring import Bench

ORDER = {"batch_size": 64, "shuffle_buffer": 100, "shuffle": True, "split": "0.8,0.2", "seed": 1}
CHANGES = {
    "text": {
        "top_k": 5000,
        "vocabulary_order": "frequency",
        "max_length": 20,
        "pad_side": "left",
        **ORDER,
        "group_by_length": True,
    },
    "series": {
        "window": 48,
        "horizon": 6,
        "stride": 2,
        "fill": "forward",
        **ORDER,
        "scale": "standard",
        # A value that every generated column holds.
        "missing": 50,
    },
    "batches": {"pad_id": 0, "task": "causal-lm"},
}


class Stopwatch:
    def __init__(self, window):
        self._document = window.document
        self._last = self._stall = 0
        self._pulse = QTimer(interval=1, timerType=Qt.TimerType.PreciseTimer)
        self._pulse.timeout.connect(self._beat)
        self._pulse.start()

    def _beat(self):
        now = time.perf_counter()
        self._stall, self._last = max(self._stall, now - self._last), now

    def wait(self, is_done):
        while not is_done():
            QApplication.processEvents(QEventLoop.ProcessEventsFlag.WaitForMoreEvents)
        QApplication.processEvents()

    def time(self, name, act, is_shown):
        start = self._last = time.perf_counter()
        self._stall = 0
        act()
        self.wait(is_shown)
        shown = time.perf_counter() - start
        self.wait(lambda: self._document.jobs.is_idle)
        self._beat()
        done = time.perf_counter() - start
        # A refusal is quick, and must not pass for a result.
        problem = self._document.problem
        assert problem is None or not problem.is_error, problem
        print(
            f"  {name:26} {shown * 1e3:7.0f} {done * 1e3:7.0f} {self._stall * 1e3:7.0f}", flush=True
        )
        return shown


def measure(window, path, settings):
    document, tabs, watch = window.document, window.workspace.tabs, Stopwatch(window)
    print(f"{path.name[:17]:17} {path.stat().st_size / 1e6:7.0f} MB   shown    done   stall (ms)")
    watch.time(
        "open",
        partial(document.open, path, Recipe().changed(**settings)),
        lambda: document.source == path and tabs.current,
    )
    for name, value in ({} if settings else CHANGES.get(document.feed.kind, {})).items():
        watch.time(
            name, partial(document.change, **{name: value}), lambda: not document.is_building
        )
    for tab in tabs_for(document.feed, document.batch):
        page = f"compare/{path}" if tab.name == "compare" else tab.name
        for name, act in (
            (f"{tab.name} view", partial(tabs.show_view, page)),
            ("  a whole frame", tabs.update),
            ("  its next batch", partial(document.step_batch, 1)),
        ):
            watch.time(name, act, lambda: document.jobs.is_idle)
    load = watch.time("reload", document.reload, lambda: not document.is_building)
    for share in (0.1, 0.3, 0.5, 0.7, 0.8, 0.9, 0.95):
        document.reload()
        until = time.perf_counter() + share * load
        watch.wait(lambda until=until: time.perf_counter() > until)
        watch.time(
            f"cancel {share:.0%} into a load", document.cancel, lambda: document.jobs.is_idle
        )
    watch.time("close", document.close, lambda: True)


def chats(bench):
    """The sample over and over, with one chat of many turns at the start."""
    lines = (SAMPLES / "chats.jsonl").read_text("utf-8").splitlines()
    long = {"messages": json.loads(lines[1])["messages"] * bench.sized(100)}
    path = bench.folder / "chats.jsonl"
    path.write_text("\n".join([json.dumps(long), *lines * bench.sized(1000)]), "utf-8")
    return path, {"tokenizer": str(SAMPLES / "chat-tokenizer"), "batch_size": 8}


def shard(bench):
    ids = np.random.default_rng(6).integers(1, 50_000, bench.sized(20_000_000), np.uint16)
    ids[::700] = 50_256
    ids.tofile(path := bench.folder / "shard.bin")
    return path, {"eos_id": 50_256, "max_length": 1024}


def long_rows(bench):
    """Saved batches of 16 rows, which are what grows."""
    ids = np.random.default_rng(7).integers(4, 50_000, (16, bench.sized(4096)))
    labels = np.where(np.arange(ids.shape[1]) % 200 < 100, -100, ids)
    path = bench.folder / "long-rows.npz"
    np.savez(path, input_ids=ids, attention_mask=np.ones_like(ids), labels=labels)
    return path, {}


SOURCES = {
    "corpus": lambda bench: (inputs.corpus(bench, bench.sized(10**6)), {}),
    "series": lambda bench: (inputs.sensors(bench, bench.sized(5_000_000)), {}),
    "chats": chats,
    "shard": shard,
    "batches": long_rows,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path)
    parser.add_argument("--scale", type=float, default=1.0)
    parser.add_argument("--only", nargs="+", choices=SOURCES, default=SOURCES)
    arguments = parser.parse_args()
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(Path(folder), arguments.scale)
        files = [(path, {}) for path in arguments.files]
        files = files or [SOURCES[name](bench) for name in arguments.only]
        window = build_window(Preferences(bench.folder / "preferences.ini"))
        window.resize(1600, 900)
        window.show()
        for path, settings in files:
            measure(window, path.absolute(), settings)


if __name__ == "__main__":
    main()
