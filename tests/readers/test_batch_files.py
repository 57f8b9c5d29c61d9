import gzip
import json
import random
import shutil
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
import safetensors.torch
import torch

from batchlens.core.captured.intake import to_batch
from batchlens.core.captured.item_runs import ItemRun
from batchlens.core.errors import InputError
from batchlens.core.recipe import Recipe
from batchlens.readers.batches import open_batches
from batchlens.readers.formats import json_batches
from batchlens.readers.formats.batch_files import holds_batches
from batchlens.readers.stored.batch_file import encode_batch, read_batch_file

LISTS = {"input_ids": [[5, 6, 7], [8, 9, 0]], "attention_mask": [[1, 1, 1], [1, 1, 0]]}
ARRAYS = {name: np.array(rows) for name, rows in LISTS.items()}
SAVERS = {
    "b.npz": lambda path: np.savez(path, **ARRAYS),
    "zipped.npz": lambda path: np.savez_compressed(path, **ARRAYS),
    "b.pt": lambda path: torch.save({k: torch.tensor(v) for k, v in LISTS.items()}, path),
    "b.safetensors": lambda path: safetensors.numpy.save_file(ARRAYS, path),
    "own.safetensors": lambda path: path.write_bytes(b"".join(encode_batch(to_batch(ARRAYS)))),
    "b.json": lambda path: path.write_text(json.dumps(LISTS, indent=2)),
    "bom.json": lambda path: path.write_text(json.dumps(LISTS), encoding="utf-8-sig"),
    "wide.json": lambda path: path.write_text(json.dumps(LISTS), encoding="utf-16"),
    "b.json.gz": lambda path: path.write_bytes(gzip.compress(json.dumps(LISTS).encode())),
}
VERSION_1 = Path(__file__).with_name("recordings") / "version-1"


def opened(path):
    feed = open_batches(path, Recipe())
    return [feed.batch(index) for index in range(feed.batch_count)]


def as_lists(batch):
    return {name: values.tolist() for name, values in batch.arrays().items()}


@pytest.mark.parametrize("name", SAVERS)
def test_every_format_gives_the_same_batch(tmp_path, name):
    SAVERS[name](tmp_path / name)
    assert holds_batches(tmp_path / name)
    assert [as_lists(batch) for batch in opened(tmp_path / name)] == [LISTS]


def test_unnamed_arrays_and_lists_of_batches(tmp_path):
    np.save(tmp_path / "one.npy", ARRAYS["input_ids"])
    np.savez(tmp_path / "pair.npz", *ARRAYS.values())
    torch.save([{"x": torch.full((2, 3, 1), 0.5 * i)} for i in range(3)], tmp_path / "many.pt")
    (tmp_path / "many.jsonl").write_bytes(f"{json.dumps(LISTS)}\r\n\r\n".encode() * 3)
    assert list(as_lists(opened(tmp_path / "one.npy")[0]).values()) == [LISTS["input_ids"]]
    assert list(as_lists(opened(tmp_path / "pair.npz")[0])) == ["0", "1"]
    assert [batch.fields[0].values.max() for batch in opened(tmp_path / "many.pt")] == [0, 0.5, 1]
    assert [as_lists(batch) for batch in opened(tmp_path / "many.jsonl")] == [LISTS] * 3


def test_tokenized_lines_are_items(tmp_path):
    rows = [[5, 6, 7], [8], [9, 10]]
    lines = [json.dumps({"text": "some words", "input_ids": row}) for row in rows]
    (tmp_path / "set.jsonl").write_text("\n".join(lines))
    feed = open_batches(tmp_path / "set.jsonl", Recipe())
    assert feed.sampling.of_items
    assert [item.named("input_ids").values.tolist() for item in feed.batches] == rows


@pytest.mark.parametrize(
    "content",
    [
        {"text": 'he typed "input_ids": [1, 2]'},
        {"text": "Ada wrote it", "entities": [[0, 3]]},
        {"text": "a line", "embedding": [0.5, 0.25]},
        {"messages": [{"role": "user", "content": "hello"}]},
        [{"time": "2026-01-01", "level": 3.5}],
        {"step": [1, 2, 3], "level": [3.5, 3.0, 2.5]},
        {"columns": ["a", "b"], "index": [0, 1], "data": [[1, 2], [3, 4]]},
        [[1, "2026-01-01"], [2, "2026-01-02"]],
    ],
    ids=str,
)
def test_corpora_and_series_in_json_are_left_to_their_readers(tmp_path, content):
    (tmp_path / "data.json").write_text(json.dumps(content))
    assert not holds_batches(tmp_path / "data.json")


def test_bfloat16_keeps_its_values_and_its_name(tmp_path):
    x = torch.tensor([[[1.5], [-3e38], [1e-3]]], dtype=torch.bfloat16)
    safetensors.torch.save_file({"x": x}, tmp_path / "b.safetensors")
    (field,) = opened(tmp_path / "b.safetensors")[0].fields
    assert (field.dtype, field.values.tolist()) == ("bfloat16", x.float().tolist())


def test_a_batch_file_gives_back_every_kind_of_field(tmp_path):
    batch = to_batch(
        {
            "turned": np.arange(6).reshape(2, 3).T,
            "ragged": [[1, 2, 3], [4]],
            "text": ["thé", "<b>"],
            "half": torch.ones(2, dtype=torch.bfloat16),
            "big_endian": np.arange(3, dtype=">i4"),
            "when": np.array(["2026-01-01"], "datetime64[D]"),
            "a": {"b": 7},
            "a.b": True,
            "__metadata__": np.zeros((0, 4)),
        }
    )
    (tmp_path / "b").write_bytes(b"".join(encode_batch(batch)))
    for before, after in zip(batch.fields, read_batch_file(tmp_path / "b").fields, strict=True):
        assert (after.name, after.signature()) == (before.name, before.signature())
        np.testing.assert_array_equal(after.values, before.values)
        np.testing.assert_array_equal(after.ragged_lengths, before.ragged_lengths)


def test_pickled_arrays_are_refused(tmp_path):
    np.savez(tmp_path / "b.npz", rows=np.array([[1], [2, 3]], dtype=object))
    with pytest.raises(InputError, match="pickled"):
        opened(tmp_path / "b.npz")


def test_a_small_file_that_claims_a_huge_shape_is_refused(tmp_path):
    torch.save({"x": torch.zeros(1).expand(10**7, 10**7)}, tmp_path / "b.pt")
    np.save(tmp_path / "b.npy", np.zeros((10**14, 0)))
    for name in ("b.pt", "b.npy"):
        with pytest.raises(InputError, match="GB of memory"):
            opened(tmp_path / name)


def test_a_bad_line_is_named(tmp_path):
    (tmp_path / "b.jsonl").write_text(f"{json.dumps(LISTS)}\n" * 2 + '{"input_ids": [[1,')
    with pytest.raises(InputError, match="line 3"):
        opened(tmp_path / "b.jsonl")


def damaged_copies(content, count=60):
    random = np.random.default_rng(0)
    for _ in range(count):
        changed = bytearray(content)
        for place in random.integers(len(content), size=random.integers(1, 4)):
            changed[place] = random.integers(256)
        yield changed


@pytest.mark.parametrize("name", SAVERS)
def test_a_cut_file_gets_a_message_and_a_damaged_one_never_a_traceback(tmp_path, name):
    SAVERS[name](tmp_path / name)
    whole = (tmp_path / name).read_bytes()
    for number, size in enumerate(range(0, len(whole) - 2, len(whole) // 20)):
        (path := tmp_path / f"cut{number}{name}").write_bytes(whole[:size])
        with pytest.raises(InputError, match=path.name):
            opened(path)
    refused = 0
    for number, content in enumerate(damaged_copies(whole)):
        (path := tmp_path / f"{number}{name}").write_bytes(content)
        try:
            opened(path)
        except InputError:
            refused += 1
    assert refused


def test_a_version_1_recording_still_opens():
    feed = open_batches(VERSION_1, Recipe())
    assert list(feed.titles) == ["iteration 0, epoch 0", "iteration 3, epoch 1"]
    assert (feed.facts.task, feed.facts.eos_id) == ("classification", (3,))
    assert feed.lexicon.decode(feed.batch(0).named("input_ids").values[0]) == "[CLS] green [SEP]"
    assert as_lists(feed.batch(1)) == {
        "input_ids": [[2, 6, 7, 3], [2, 4, 3, 0]],
        "weight": [0.5, 2.0],
        "spans": [[1, 2], [1, 0]],
        "text": ["teapot", "a"],
    }
    assert feed.batch(1).named("weight").dtype == "bfloat16"
    assert feed.batch(1).named("spans").ragged_lengths.tolist() == [2, 1]


def test_a_newer_recording_asks_for_an_upgrade(tmp_path):
    shutil.copytree(VERSION_1, tmp_path / "run")
    manifest = tmp_path / "run/take-001/recording.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"version": 99}))
    with pytest.raises(InputError, match="newer Batchlens"):
        opened(tmp_path / "run")


@pytest.mark.parametrize("pattern", ["recording.json", "batch-*3-*", "tokenizer/*config.json"])
def test_a_damaged_recording_never_gives_a_traceback(tmp_path, pattern):
    shutil.copytree(VERSION_1, tmp_path / "run")
    (path,) = (tmp_path / "run/take-001").glob(pattern)
    refused = 0
    for content in damaged_copies(path.read_bytes()):
        path.write_bytes(content)
        try:
            refused += not all(batch.fields for batch in opened(tmp_path / "run"))
        except InputError:
            refused += 1
    assert refused


ODD_VALUES = [[], [[1], [2]], [1, [2]], [1.5], [True], None, {}, "a [b", 2**70, [2**63], 1.5, 7]


@pytest.mark.parametrize("seed", range(60))
def test_lines_in_runs_are_the_lines_one_by_one(tmp_path, monkeypatch, seed):
    monkeypatch.setattr(json_batches, "_RUN_BYTES", 300)
    dice = random.Random(seed)
    records = [
        {"input_ids": dice.choices(range(-1, 99), k=dice.randrange(1, 6)), "n": 3, "id": "[a]"}
        for _ in range(30)
    ]
    for record in dice.sample(records[2:], 2):
        record[dice.choice([*record, "more"])] = dice.choice(ODD_VALUES)
    path = tmp_path / "items.jsonl"
    path.write_text("\n".join(map(json.dumps, records)))
    feed = open_batches(path, Recipe())
    runs = [*feed.in_runs()]
    items = [
        item
        for run in runs
        for item in (map(run.item, range(run.count)) if isinstance(run, ItemRun) else [run])
    ]
    assert len(runs) < len(items)

    def plain(item):
        return [(f.name, f.dtype, f.values.tolist()) for f in item.fields]

    assert [*map(plain, items)] == [*map(plain, feed.batches)]


def test_ids_written_as_text_are_no_series(tmp_path):
    (tmp_path / "data.jsonl").write_text('{"input_ids": ["12", "345", "678"]}\n' * 3)
    assert holds_batches(tmp_path / "data.jsonl")
