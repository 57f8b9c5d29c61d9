import json
import pickle
import runpy
import tracemalloc

import numpy as np
import polars as pl
import pytest

import batchlens
from batchlens.checks.run import check_feed
from batchlens.cli import main
from batchlens.core.errors import InputError
from batchlens.core.recipe import Recipe
from batchlens.core.text import lazy_ints, stored_documents, stored_ids
from batchlens.export.script import save_script
from batchlens.export.tensors import part_arrays
from batchlens.readers.opening import Opener, open_feed
from batchlens.readers.source import read_source
from tests.tiny_tokenizer import END, byte_pairs
from tests.token_files import documents, stream, write_llmc, write_megatron, write_npy, write_raw

WRITERS = [
    (write_raw, "uint16"),
    (write_raw, "uint32"),
    (write_raw, "int64"),
    (write_npy, "int32"),
    (write_npy, ">u2"),
    (write_llmc, "uint16"),
    (write_llmc, "uint32"),
    (write_megatron, "uint16"),
    (write_megatron, "int32"),
]
TABLES = ["write_parquet", "write_ipc", "write_ipc_stream"]
CHATS = {
    "input_ids": [[5, 6, 7, END], [8, END], [9, 9, 9, 9, END]],
    "attention_mask": [[1] * 4, [1] * 2, [1] * 5],
    "labels": [[-100, -100, 7, END], [-100, END], [-100, 9, 9, 9, END]],
    "completion_mask": [[0, 0, 1, 1], [0, 1], [0, 1, 1, 1, 1]],
    "text": ["a", "b", "c"],
}


@pytest.fixture(autouse=True, params=[False, True], ids=["small", "as if large"])
def sizes(request, monkeypatch):
    if request.param:
        monkeypatch.setattr(lazy_ints, "_LONGEST_READ", 40)
        for module in (stored_ids, stored_documents):
            monkeypatch.setattr(module, "SCANNED_AT_ONCE", 39)


@pytest.fixture
def tokenizer(tmp_path_factory):
    path = tmp_path_factory.mktemp("tokenizer") / "tokenizer.json"
    path.write_text(byte_pairs(), "utf-8")
    return str(path)


def opened(path, **options):
    return Opener(path).open(Recipe().changed(**options))


def faults(path, **options):
    findings = check_feed(opened(path, **options)).findings
    return {finding.code: finding for finding in findings if finding.severity != "note"}


def real(feed, name="input_ids"):
    arrays = part_arrays(feed)
    return arrays[name][arrays["attention_mask"] == 1].tolist()


def table(path, columns=CHATS, write="write_parquet"):
    getattr(pl.DataFrame(columns), write)(path)
    return path


@pytest.mark.parametrize(("write", "dtype"), WRITERS)
def test_a_shard_is_a_stream_of_its_own_ids(tmp_path, tokenizer, write, dtype):
    texts = documents()
    path, ids = write(tmp_path / "a.bin", texts, dtype), stream(texts).tolist()
    for options in {}, {"tokenizer": tokenizer}:
        feed = opened(path, max_length=50, **options)
        assert (real(feed), real(feed, "targets")) == (ids[:-1], ids[1:])
        assert faults(path, **options) == {}
    described, lengths = feed.describe(), [*map(len, texts)]
    assert (described["tokens"], described["distinct_tokens"]) == (len(ids), len(set(ids)))
    assert feed.documents.offsets.tolist() == [0, *np.cumsum(lengths)]
    assert described["document_lengths"]["longest"] == max(lengths)


@pytest.mark.parametrize("size", [2, 4, 65, 50_257, 65_536, 128_256, 262_144])
@pytest.mark.parametrize("count", [200, 201, 100_001])
def test_the_dtype_is_told_from_the_bytes(tmp_path, size, count):
    ids = np.random.default_rng(size).integers(0, size, count)
    for dtype in ["uint16", "uint32", "int64"][size > 2**16 :]:
        feed = opened(write_raw(tmp_path / f"{dtype}.bin", [ids], dtype))
        assert feed.resolved()["dtype"] == dtype


def test_a_wrong_dtype_is_obeyed_and_named(tmp_path, tokenizer):
    texts = [stream(documents())[:4000]]
    narrow, wide = write_raw(tmp_path / "a.bin", texts), write_raw(tmp_path / "b.bin", texts, "u4")
    assert opened(narrow, dtype="uint32").describe()["tokens"] == 2000
    (finding,) = faults(narrow, dtype="uint32", tokenizer=tokenizer).values()
    assert (finding.code, "--dtype uint16" in finding.fix) == ("id-out-of-range", True)
    assert [*faults(wide, dtype="uint16", tokenizer=tokenizer)] == ["wrong-dtype"]


def test_one_id_beyond_the_table_is_found_where_it_is(tmp_path, tokenizer):
    ids = stream(documents())
    ids[3001] = 999
    path = write_raw(tmp_path / "a.bin", [ids])
    (place,) = faults(path, tokenizer=tokenizer, shuffle=True)["id-out-of-range"].places
    batch = opened(path, tokenizer=tokenizer, shuffle=True).batch(place.batch)
    assert batch.fields[0].values[place.row, place.steps[0]] == 999
    assert faults(path, tokenizer=tokenizer, vocab_size=1000) == {}


@pytest.mark.parametrize("write", [write_raw, write_npy, write_llmc, write_megatron])
def test_documents_with_no_end_token_are_found(tmp_path, tokenizer, write):
    path = write(tmp_path / "a.bin", documents(end=()))
    assert [*faults(path, tokenizer=tokenizer)] == [*faults(path, eos_id=END)] == ["eos-missing"]
    assert [*faults(path)] == (["eos-missing"] if write is write_megatron else [])


def test_a_token_before_each_document_keeps_them_apart_too(tmp_path, tokenizer):
    texts = [[END, *text] for text in documents(end=())]
    for write in write_raw, write_megatron:
        assert faults(write(tmp_path / "a.bin", texts), tokenizer=tokenizer) == {}
    assert faults(tmp_path / "a.bin") == {}


def test_the_header_of_llmc_names_the_end_token(tmp_path):
    assert [*faults(write_llmc(tmp_path / "a.bin", documents(end=[50_000])))] == ["eos-missing"]
    assert (
        opened(write_llmc(tmp_path / "b.bin", documents(end=[50_256]))).describe()["documents"]
        == 40
    )


@pytest.mark.parametrize("write", [write_raw, write_npy, write_llmc, write_megatron])
def test_a_folder_is_one_stream_with_the_parts_that_its_names_tell(tmp_path, tokenizer, write):
    names = ["web_train_2.bin", "web_train_10.bin", "web_val_0.bin"]
    texts = [documents(seed=0), documents(seed=1, end=()), documents(seed=2)]
    for name, own in zip(names, texts, strict=True):
        write(tmp_path / name, own)
    assert real(opened(tmp_path)) == stream(texts[0] + texts[1])[:-1].tolist()
    assert real(opened(tmp_path, part="validation")) == stream(texts[2])[:-1].tolist()
    assert faults(tmp_path, tokenizer=tokenizer)["eos-missing"].places[0].batch == 2
    assert main(["describe", str(tmp_path), "--part", "validation"]) == 0
    with pytest.raises(InputError, match="its own parts"):
        opened(tmp_path, split=(0.9, 0.1))


def test_held_out_text_that_the_training_shard_holds_is_found(tmp_path):
    write_raw(tmp_path / "train.bin", documents())
    write_raw(tmp_path / "val.bin", documents()[:20])
    assert [*faults(tmp_path)] == ["split-leak"]


def test_opening_a_huge_shard_costs_next_to_no_memory(tmp_path):
    path = write_raw(tmp_path / "a.bin", documents())
    opened(path).batch(0)
    with path.open("r+b") as file:
        file.truncate(2**30)
    tracemalloc.start()
    feed = opened(path, dtype="uint16")
    last = feed.batch(feed.batch_count - 1)
    assert (feed.cut_count, feed.cell_count) == (0, 2**29)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10e6
    assert feed.origin(last, 31, 62).file == f"a.bin, token {2**29 - 2:,}"


@pytest.mark.parametrize("write", [write_raw, write_llmc, write_megatron])
def test_a_shard_that_is_cut_short_gets_a_message(tmp_path, write):
    path = write(tmp_path / "a.bin", documents())
    feed = opened(path)
    path.write_bytes(path.read_bytes()[:-101])
    with pytest.raises(InputError, match="changed since it was opened"):
        feed.batch(0)
    with pytest.raises(InputError, match="cut short"):
        opened(path)


def test_a_shard_cannot_be_read_as_a_series(tmp_path):
    with pytest.raises(InputError, match="holds token ids"):
        opened(write_raw(tmp_path / "a.bin", documents()), kind="series")


@pytest.mark.parametrize(
    ("content", "message"), [(b"", "is empty"), (b"PK\3\4" + bytes(60), "is a model")]
)
def test_other_bin_files_get_a_message(tmp_path, content, message):
    (tmp_path / "a.bin").write_bytes(content)
    with pytest.raises(InputError, match=message):
        opened(tmp_path / "a.bin")


def test_text_in_a_bin_file_is_still_text(tmp_path):
    (tmp_path / "a.bin").write_text("green tea\nblack tea\n")
    assert opened(tmp_path / "a.bin").describe()["tokens"] == 4


@pytest.mark.parametrize("write", TABLES)
def test_a_table_keeps_its_labels_and_masks_and_nothing_is_added(tmp_path, tokenizer, write):
    path = table(tmp_path / "a.data", write=write)
    feed = opened(path, tokenizer=tokenizer, max_length=4)
    assert {name: values.tolist() for name, values in part_arrays(feed).items()} == {
        "input_ids": [[5, 6, 7, END], [8, END, END, END], [9, 9, 9, 9]],
        "attention_mask": [[1, 1, 1, 1], [1, 1, 0, 0], [1, 1, 1, 1]],
        "labels": [[-100, -100, 7, END], [-100, END, -100, -100], [-100, 9, 9, 9]],
        "completion_mask": [[0, 0, 1, 1], [0, 1, 0, 0], [0, 1, 1, 1]],
    }
    assert feed.notes.unread_columns == ("text",)
    assert faults(path, tokenizer=tokenizer) == {}
    path.write_bytes(path.read_bytes()[:100])
    with pytest.raises(InputError, match=r"damaged|cut"):
        opened(path)


def saved_dataset(folder, **splits):
    for name, columns in splits.items():
        (folder / name).mkdir()
        table(folder / name / "data-0.arrow", columns, "write_ipc_stream")
        (folder / name / "dataset_info.json").write_text("{}")
        (folder / name / "state.json").write_text('{"_data_files": [{"filename": "data-0.arrow"}]}')
    (folder / "dataset_dict.json").write_text(json.dumps({"splits": [*splits]}))
    return folder


def test_the_splits_of_a_saved_dataset_are_its_parts(tmp_path):
    saved_dataset(tmp_path, test={"input_ids": [[1, 2]]}, train={"input_ids": [[3], [4]]})
    data = batchlens.load(tmp_path)
    assert data.describe()["parts"] == {"train": 2, "test": 1}
    assert next(iter(data.loader("test")))["input_ids"].tolist() == [[1, 2]]
    assert real(opened(tmp_path / "test")) == [1, 2]


def test_a_saved_dataset_of_text_has_its_parts_too(tmp_path):
    texts = {"train": ["green tea now", "", "black tea now"], "validation": ["no more tea"]}
    feed = opened(saved_dataset(tmp_path, **{name: {"text": t} for name, t in texts.items()}))
    assert feed.describe()["parts"] == {"train": 2, "validation": 1}
    assert "more" not in feed.tokens_by_id


SEQ2SEQ = {"input_ids": [[1, 2, 3], [4], None], "labels": [[5], [6, 7, 8, 9, 9], []]}
PADDED = {"input_ids": [[1, 0], [2, 3]], "attention_mask": [[1, 0], [1, 1]], "label": [1, None]}


@pytest.mark.parametrize(
    ("columns", "options"),
    [
        (None, {}),
        (None, {"max_length": 7, "part": "validation", "shuffle": True, "pad_side": "left"}),
        (CHATS, {"max_length": 3, "cut_side": "left", "pad_multiple": 2}),
        (CHATS, {"split": (0.7, 0.3), "split_seed": 1}),
        (CHATS, {"split": (0.4, 0.6), "part": "test", "group_by_length": True}),
        (CHATS, {"pack": "wrapped", "max_length": 4}),
        (CHATS, {"pack": "best-fit", "max_length": 4, "first_rows": 2}),
        (SEQ2SEQ, {"max_length": 2}),
        (PADDED, {"pad_side": "left"}),
    ],
)
def test_the_script_and_the_loader_give_the_exported_tensors(tmp_path, columns, options):
    path = tmp_path / "data"
    if columns is None:
        path.mkdir()
        for seed, name in enumerate(["train_0.bin", "train_1.bin", "val.bin"]):
            write_llmc(path / name, documents(5, seed=seed))
    else:
        table(path, columns)
    feed = opened(path, **options)
    expected = {name: values.tolist() for name, values in part_arrays(feed).items()}
    save_script(feed, path, tmp_path / "script.py")
    scripted = runpy.run_path(str(tmp_path / "script.py"))["whole_part"]()
    assert {name: values.tolist() for name, values in scripted.items()} == expected
    check_feed(feed)


def test_a_dataset_goes_to_a_worker_without_its_tokens(tmp_path, tokenizer, monkeypatch):
    monkeypatch.setattr(lazy_ints, "_LONGEST_READ", 40)
    path = write_megatron(tmp_path / "a.bin", documents(1000), "int32")
    dataset = batchlens.load(path, tokenizer=tokenizer, max_length=4096).dataset()
    sent = pickle.dumps(dataset)
    assert len(sent) < path.stat().st_size / 5
    assert pickle.loads(sent)[7]["targets"].tolist() == dataset[7]["targets"].tolist()


def test_what_could_not_be_checked_is_said(tmp_path):
    notes = check_feed(opened(write_raw(tmp_path / "a.bin", documents()))).notes
    assert any("--eos-id" in note for note in notes)
    shifted = {"input_ids": [[5, 6, 7]], "labels": [[6, 7, -100]]}
    notes = check_feed(opened(table(tmp_path / "a.parquet", shifted))).notes
    assert any("shifted already" in note for note in notes)


@pytest.mark.parametrize("name", ["{}_input_ids", "input_ids_{}", "{}_ids"])
def test_a_table_of_pairs_is_read_as_the_same_json_lines_are(tmp_path, name):
    chosen = [[5, 6 + n % 9, *range(20, 23 + n % 4), 2] for n in range(40)]
    table = pl.DataFrame({name.format("chosen"): chosen, name.format("rejected"): chosen})
    table.write_parquet(tmp_path / "pairs.parquet")
    table.write_ndjson(tmp_path / "pairs.jsonl")
    feed = open_feed(tmp_path / "pairs.parquet", Recipe())
    assert feed.batch(3).named(name.format("rejected")).values.tolist() == [chosen[3]]
    report = check_feed(feed)
    assert "identical-pair" in [finding.code for finding in report.findings]
    assert str(report) == str(batchlens.check(tmp_path / "pairs.jsonl"))


def test_the_later_parts_of_pairs_are_held_out(tmp_path):
    rows = [[*range(n, n + 12)] for n in range(5, 45)]
    table = pl.DataFrame({"chosen_input_ids": rows, "rejected_input_ids": [r[::-1] for r in rows]})
    table.write_parquet(tmp_path / "train.parquet")
    table.head(10).write_parquet(tmp_path / "test.parquet")
    feed = open_feed(tmp_path, Recipe())
    assert (feed.batch_count, len(feed.held_out)) == (40, 10)
    assert "split-leak" in [finding.code for finding in check_feed(feed).findings]


@pytest.mark.parametrize("letter", "[{")
def test_a_raw_shard_may_begin_as_json_does(tmp_path, letter):
    ids = [ord(letter), *range(1, 300)]
    np.array(ids, "<u2").tofile(tmp_path / "train.bin")
    assert read_source(tmp_path / "train.bin", Recipe().read_options).ids[:].tolist() == ids


@pytest.mark.parametrize("write", ["write_parquet", "write_ipc"])
def test_a_table_named_as_a_shard_is_a_table(tmp_path, write):
    path = table(tmp_path / "train.bin", write=write)
    assert real(opened(path)) == [token for row in CHATS["input_ids"] for token in row]
