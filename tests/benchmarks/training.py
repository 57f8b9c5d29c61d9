"""What runs beside a training loop: loading, checking and recording batches."""

import itertools
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import torch
from safetensors.numpy import save_file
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
    rows = list(map(torch.tensor, encoded_rows(path)))
    table, lengths = pad_sequence(rows, batch_first=True), np.array(list(map(len, rows)))

    def with_mask(ids):
        return {"input_ids": ids, "attention_mask": (ids != 0).long()}

    def sliced(size):
        widths = np.maximum.reduceat(lengths, np.arange(0, len(rows), size)).tolist()
        for batch, width in zip(table.split(size), widths, strict=True):
            yield with_mask(batch[:, :width].contiguous())

    def loaded(size):
        return DataLoader(rows, size, collate_fn=lambda some: with_mask(pad_sequence(some, True)))

    peers = {"slices of one padded tensor": sliced, "DataLoader with pad_sequence": loaded}
    for size, (name, peer) in itertools.product((32, 512), peers.items()):
        ours = batchlens.load(path, batch_size=size).loader()
        row, _, _ = race(partial(_count, ours), partial(_count_of, peer, size), name, rounds=7)
        for one, other in zip(ours, peer(size), strict=True):
            assert all(torch.equal(one[field], other[field]) for field in other)
        yield {"input": f"batches of {size}", **row}


def _count(batches):
    return sum(1 for _ in batches)


def _count_of(make_batches, size):
    return _count(make_batches(size))


def check(bench):
    require("transformers")
    for kind, lines_per_row, batch_size in (("long rows", 8, 16), ("short rows", 1, 64)):
        yield {"input": kind, **_checking_against(bench, lines_per_row, batch_size)}


def _checking_against(bench, lines_per_row, batch_size):
    import tokenizers
    import transformers

    words = tokenizers.Tokenizer(tokenizers.models.WordLevel({"<pad>": 0, "<unk>": 1}, "<unk>"))
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=words, pad_token="<pad>")
    collator = transformers.DataCollatorForLanguageModeling(tokenizer, mlm=False)
    lines = encoded_rows(inputs.corpus(bench, bench.sized(64_000)))
    rows = [
        [2, *itertools.chain(*(line[1:-1] for line in lines[i : i + lines_per_row])), 3]
        for i in range(0, len(lines), lines_per_row)
    ]
    loader = DataLoader([{"input_ids": ids} for ids in rows], batch_size, collate_fn=collator)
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
    path = inputs.corpus(bench, bench.sized(16_000))
    short = list(batchlens.load(path).loader())
    wide = batchlens.load(path, max_length=2048, pad_to="max-length", first_rows=3200).loader()
    peers = {"safetensors": save_file, "np.savez": lambda arrays, to: np.savez(to, **arrays)}
    sources = {"32 x 32": short, "32 x 2048": list(wide)}
    for (kind, batches), (name, save) in itertools.product(sources.items(), peers.items()):
        with tempfile.TemporaryDirectory(dir=bench.folder) as folder:
            yield {"input": kind, **_recording_against(Path(folder), batches, name, save)}


def _recording_against(parent, batches, peer_name, save):
    folders = (parent / f"run{number}" for number in itertools.count())

    def recorded():
        folder = next(folders)
        _count(batchlens.record(batches, folder, first=len(batches), max_bytes=10**9))
        return folder

    def saved():
        (folder := next(folders)).mkdir()
        for number, batch in enumerate(batches):
            save({name: tensor.numpy() for name, tensor in batch.items()}, folder / str(number))

    row, ours, _ = race(recorded, saved, f"a bare {peer_name}", rounds=5)
    last = open_feed(ours, Recipe()).batch(len(batches) - 1).arrays()
    assert all(np.array_equal(last[name], tensor) for name, tensor in batches[-1].items())
    return row


JOBS = [epoch, check, record]
