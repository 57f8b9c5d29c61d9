"""Renew the pictures of the README and the manual: python build_spec/screenshots.py"""

import contextlib
import tempfile
import time
from pathlib import Path

import torch
from torch import nn

import batchlens
from batchlens.core.recipe import Recipe
from batchlens.gui.main_window import MainWindow
from batchlens.gui.menus import Menus
from batchlens.gui.preferences import Preferences
from batchlens.gui.runtime import start_application
from batchlens_resources import MANUAL, SAMPLES

_PICTURES = MANUAL / "pictures"
_SIZE = (1360, 780)
_QUIET_SECONDS = 0.6
_WORDS = 30
_DAMAGED_BATCHES = (110, 190, 260)


class NextToken(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.scores = nn.Embedding(_WORDS + 1, _WORDS + 1)

    def forward(self, input_ids: torch.Tensor, attention_mask: torch.Tensor) -> torch.Tensor:
        scores: torch.Tensor = self.scores(input_ids) * attention_mask[..., None]
        return scores


def record_run(folder: Path) -> None:
    """Teach a tiny model to count, with one row of noise in three of its batches."""
    torch.manual_seed(0)
    model = NextToken()
    optimizer = torch.optim.Adam(model.parameters(), lr=0.1)
    with batchlens.watch(model, folder) as watcher:
        for number in range(300):
            ids = (torch.randint(_WORDS, (6, 1)) + torch.arange(24)) % _WORDS + 1
            if number in _DAMAGED_BATCHES:
                ids[2] = torch.randint(_WORDS, (24,)) + 1
            mask = torch.arange(24) < torch.randint(12, 25, (6, 1))
            scores = model(input_ids=ids * mask, attention_mask=mask.long())
            trained = mask[:, 1:]
            loss = nn.functional.cross_entropy(scores[:, :-1][trained], ids[:, 1:][trained])
            watcher.log(loss)
            optimizer.zero_grad()
            torch.autograd.backward(loss)
            optimizer.step()


def take_pictures(scratch: Path) -> None:
    application = start_application()
    window = MainWindow(Preferences(scratch / "preferences.ini"), "light")
    Menus(window)
    window.resize(*_SIZE)
    window.show()
    document = window.document

    def settle() -> None:
        busy_at = time.monotonic()
        while time.monotonic() - busy_at < _QUIET_SECONDS:
            application.processEvents()
            time.sleep(0.01)
            if not document.jobs.is_idle:
                busy_at = time.monotonic()

    def show(path: Path, view: str, **settings: object) -> None:
        document.open(path, Recipe().changed(**settings))
        settle()
        window.workspace.tabs.show_view(view)
        settle()

    def save(name: str) -> None:
        settle()
        picture = window.grab()
        if not picture.save(str(_PICTURES / name)):
            raise OSError(f"Cannot write {_PICTURES / name}")

    # A relative path, because the window shows it.
    with contextlib.chdir(SAMPLES):
        show(Path("chats.jsonl"), "chat", tokenizer="chat-tokenizer", max_length=64)
        document.select(row=1, step=None)
        save("chat.png")
    show(SAMPLES / "sensors.csv", "windows", window=24, split=(0.8, 0.2), scale="standard")
    document.select_item(60)
    save("windows.png")
    show(scratch / "run1", "run")
    save("run.png")
    document.jobs.stop(5)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        record_run(Path(temporary) / "run1")
        take_pictures(Path(temporary))
