"""One small source of every kind that the window opens, with the settings that it needs."""

import contextlib

import numpy as np
import pandas as pd
import torch

import batchlens
from batchlens_resources import SAMPLES
from tests.tiny_tokenizer import byte_pairs
from tests.token_files import documents, write_raw


def write_sources(folder):
    """Each kind's name, with its path and its settings."""
    (folder / "pairs.json").write_text(byte_pairs(), "utf-8")
    shard = write_raw(folder / "shard.bin", documents(60))
    with pd.ExcelWriter(folder / "book.xlsx") as book:
        for name in ("sales", "temperature"):
            pd.read_csv(SAMPLES / f"{name}.csv").to_excel(book, sheet_name=name, index=False)
    random = np.random.default_rng(0)
    np.savez(folder / "floats.npz", x=random.normal(size=(8, 20, 3)), y=random.normal(size=(8, 4)))
    _watch_a_run(folder / "run")
    with contextlib.chdir(folder):
        items = batchlens.show(
            [{"x": random.normal(size=(5, 2)), "label": n} for n in range(9)]
        ).absolute()
    chat = {"tokenizer": str(SAMPLES / "chat-tokenizer")}
    return {
        "corpus": (SAMPLES / "reviews.txt", {}),
        "chats": (SAMPLES / "chats.jsonl", chat),
        "pairs": (SAMPLES / "chat-pairs.jsonl", chat),
        "packed": (SAMPLES / "chats.jsonl", chat | {"pack": "best-fit", "max_length": 128}),
        "shard": (shard, {"tokenizer": str(folder / "pairs.json")}),
        "workbook": (folder / "book.xlsx", {"sheet": "sales"}),
        "folds": (SAMPLES / "sensors.csv", {"window": 12, "horizon": 3, "folds": 3}),
        "tabular": (SAMPLES / "seeds.csv", {}),
        "batches": (SAMPLES / "never-stops.json", {}),
        "floats": (folder / "floats.npz", {"held_out": str(folder / "floats.npz")}),
        "items": (items, {}),
        "run": (folder / "run", {}),
    }


class _Embedder(torch.nn.Embedding):
    def forward(self, input_ids, attention_mask):
        return super().forward(input_ids) * attention_mask[..., None]


def _watch_a_run(folder):
    model, dice = _Embedder(30, 2), torch.Generator().manual_seed(0)
    with batchlens.watch(model, folder) as watcher:
        for number in range(120):
            mask = torch.arange(16) < torch.randint(6, 17, (4, 1), generator=dice)
            ids = torch.randint(1, 30, (4, 16), generator=dice) * mask
            model(input_ids=ids, attention_mask=mask.long())
            watcher.log(9.0 if number == 80 else 1 + 20 / (number + 10) + number % 3 / 50)
