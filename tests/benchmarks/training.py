"""What runs beside a training loop: loading, checking and recording batches."""

import itertools

import numpy as np
import torch
from torch.nn.utils.rnn import pad_sequence
from torch.utils.data import DataLoader

import batchlens
import inputs
from batchlens.core.recipe import Recipe
from batchlens.readers.opening import open_feed
from measuring import race, require


def encoded_rows(path):
    rows = [line.split() for line in path.read_text().splitlines()]
    ids = {word: number for number, word in enumerate(sorted(set(itertools.chain(*rows))), 4)}
    return [[2, *map(ids.get, row), 3] for row in rows]


def epoch(bench):
    path = inputs.corpus(bench, bench.sized(200_000))

    def collate(rows):
        ids = pad_sequence(rows, batch_first=True)
        return {"input_ids": ids, "attention_mask": (ids != 0).long()}

    ours = batchlens.load(path).loader()
    peer = DataLoader(list(map(torch.tensor, encoded_rows(path))), 32, collate_fn=collate)
    row, _, _ = race(
        lambda: sum(1 for _ in ours),
        lambda: sum(1 for _ in peer),
        "DataLoader with pad_sequence",
        7,
    )
    for one, other in zip(ours, peer, strict=True):
        assert all(torch.equal(one[name], other[name]) for name in other)
    return row


def check(bench):
    require("transformers")
    import tokenizers
    import transformers

    words = tokenizers.Tokenizer(tokenizers.models.WordLevel({"<pad>": 0, "<unk>": 1}, "<unk>"))
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=words, pad_token="<pad>")
    collator = transformers.DataCollatorForLanguageModeling(tokenizer, mlm=False)
    lines = encoded_rows(inputs.corpus(bench, bench.sized(64_000)))
    rows = [
        [2, *itertools.chain(*(line[1:-1] for line in lines[i : i + 8])), 3]
        for i in range(0, len(lines), 8)
    ]
    loader = DataLoader([{"input_ids": ids} for ids in rows], 16, collate_fn=collator)
    batches = list(loader)
    row, report, built = race(
        lambda: batchlens.check(batches, pad_id=0, bos_id=2, eos_id=3, task="causal-lm"),
        lambda: list(loader),
        "a Hugging Face collator building the batches",
        rounds=5,
    )
    assert not report.findings
    assert len(built) == len(batches)
    return row


def record(bench):
    batches = list(
        batchlens.load(inputs.corpus(bench, bench.sized(16_000)), max_length=256).loader()
    )
    folders = (bench.folder / f"run{number}" for number in itertools.count())

    def recorded():
        folder = next(folders)
        for _ in batchlens.record(batches, folder, first=len(batches)):
            pass
        return folder

    def saved():
        (folder := next(folders)).mkdir()
        for number, batch in enumerate(batches):
            np.savez(folder / f"{number}.npz", **{name: t.numpy() for name, t in batch.items()})
        return folder

    row, ours, theirs = race(recorded, saved, "a bare np.savez", rounds=5)
    last = open_feed(ours, Recipe()).batch(len(batches) - 1).arrays()
    with np.load(theirs / f"{len(batches) - 1}.npz") as expected:
        assert all(np.array_equal(last[name], expected[name]) for name in expected)
    return row


JOBS = [epoch, check, record]
