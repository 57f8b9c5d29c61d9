"""Healthy batches in many shapes, for tests to put faults into."""

import numpy as np

import batchlens

PAD, START, END, IGNORE = 3, 41, 17, -100
IDS = {"pad_id": PAD, "bos_id": START, "eos_id": END}
CAUSAL = {**IDS, "task": "causal-lm", "model_shifts": True}


def alarms(source, **facts):
    return [f.code for f in batchlens.check(source, **facts).findings if f.severity != "note"]


def only_finding(source, **facts):
    (finding,) = batchlens.check(source, **facts).findings
    return finding


def texts(seed=0, lengths=(4, 9, 2, 6, 7), start=(START,), end=(END,)):
    random = np.random.default_rng(seed)
    return [[*start, *random.integers(50, 900, length).tolist(), *end] for length in lengths]


def padded(rows, filler, side="right", width=None):
    width = width or max(map(len, rows))
    fills = [[filler] * (width - len(row)) for row in rows]
    pairs = zip(rows, fills, strict=True)
    return np.array([[*row, *fill] if side == "right" else [*fill, *row] for row, fill in pairs])


def causal(rows=None, pad=PAD, side="right", width=None):
    rows = texts() if rows is None else rows
    return {
        "input_ids": padded(rows, pad, side, width),
        "attention_mask": padded([[1] * len(row) for row in rows], 0, side, width),
        "labels": padded(rows, IGNORE, side, width),
    }


def unlabelled(*arguments, **options):
    batch = causal(*arguments, **options)
    del batch["labels"]
    return batch


def shifted(labels, by=1):
    moved = np.full_like(labels, IGNORE)
    moved[:, :-by] = labels[:, by:]
    return moved


def packed(lengths=(3, 5, 2)):
    documents = texts(lengths=lengths)
    sizes = [len(document) for document in documents]
    segments = np.repeat(np.arange(len(sizes)), sizes)
    allowed = (segments[:, None] == segments) & np.tri(len(segments), dtype=bool)
    return {
        "input_ids": np.concatenate(documents)[None],
        "labels": np.concatenate([[IGNORE, *document[1:]] for document in documents])[None],
        "position_ids": np.concatenate([np.arange(size) for size in sizes])[None],
        "cu_seqlens": np.cumsum([0, *sizes], dtype=np.int32),
        "seq_idx": segments[None],
        "attention_mask": allowed[None, None],
    }


def walk(steps=120, features=2, seed=0):
    return np.random.default_rng(seed).normal(size=(steps, features)).cumsum(0).astype(np.float32)


def windows(series, width=7, horizon=1, stride=1, gap=0):
    starts = range(0, len(series) - width - max(horizon + gap, 0) + 1, stride)
    return {
        "x": np.stack([series[s : s + width] for s in starts]),
        "y": np.stack([series[s + width + gap : s + width + gap + horizon] for s in starts]),
    }


def rows_of(batch, rows):
    return {name: values[rows] for name, values in batch.items()}


def in_batches(batch, size):
    count = len(next(iter(batch.values())))
    return [rows_of(batch, slice(start, start + size)) for start in range(0, count, size)]
