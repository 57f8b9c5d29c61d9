"""Whatever is done to chats, templates or token files, they open whole or get an InputError."""

import copy
import json
import random
import re

import polars as pl
import pytest

from batchlens.checks.run import check_feed
from batchlens.core.errors import InputError
from batchlens.core.recipe import Recipe
from batchlens.readers.opening import open_feed
from batchlens.readers.subwords import load_subwords
from tests.chats import CALL, CHATML, TOKENIZER, turns, written
from tests.readers.test_damaged_sources import damaged
from tests.token_files import documents, write_llmc, write_megatron, write_npy, write_raw

ROUNDS = 10
TOOLS = [{"type": "function", "function": {"name": "look_up", "parameters": {}}}]
RECORDS = {
    "messages": {"messages": turns("Open?", "Yes.", "Late?", "No."), "system": "Be brief."},
    "calls": {
        "messages": [*turns("Find it."), {"role": "assistant", "tool_calls": [CALL]}],
        "tools": TOOLS,
    },
    "parts": {"messages": turns([{"type": "text", "text": "Open?"}, {"type": "image"}], "Yes.")},
    "ShareGPT": {"conversations": [{"from": "human", "value": "A"}, {"from": "gpt", "value": "B"}]},
    "Alpaca": {"instruction": "Add.", "input": "1 2", "output": "3", "history": [["Q", "A"]]},
    "pair": {"prompt": turns("Open?"), "chosen": "Yes.", "rejected": turns("", "No.")[1:]},
    "KTO": {"prompt": "Open?", "completion": "Yes.", "label": True},
    "ids": {"input_ids": [1, 5, 6, 2], "attention_mask": [1] * 4, "labels": [-100, -100, 6, 2]},
    "pair of ids": {"chosen_input_ids": [1, 5, 2], "rejected_input_ids": [1, 6, 7, 2]},
}
ODD_VALUES = [None, "", " ", 0, -1, 2**40, 1.5, True, [], {}, [[]], [None], "[{", "\ud83d", "tool"]
JINJA = ["{{", "}}", "{%", "%}", "{% endif %}", "{% generation %}", "|", "[", "*99", "messages", ""]


@pytest.fixture(scope="module")
def subwords():
    return load_subwords(TOKENIZER)


def survives(path, subwords=None, **options):
    try:
        feed = open_feed(path, Recipe().changed(**options), subwords)
        assert all(feed.batch(index).fields for index in (0, feed.batch_count - 1))
        json.dumps(feed.describe())
        assert str(check_feed(feed))
    except InputError:
        return False
    return True


def with_odd_value(value, dice):
    """One value somewhere inside is replaced, or taken out."""
    if not (isinstance(value, dict | list) and value) or dice.random() < 0.1:
        return dice.choice(ODD_VALUES)
    value, key = (
        copy.copy(value),
        dice.choice([*value] if type(value) is dict else range(len(value))),
    )
    if dice.random() < 0.15:
        del value[key]
    else:
        value[key] = with_odd_value(value[key], dice)
    return value


@pytest.mark.parametrize("name", RECORDS)
def test_records_with_odd_values(tmp_path, subwords, name):
    dice, survivors = random.Random(name), 0
    for number in range(ROUNDS):
        odd = with_odd_value(RECORDS[name], dice)
        records = dice.sample([RECORDS[name], odd], 10, counts=[10, dice.choice([1, 90])])
        options = dice.choice(
            [{}, {}, {"max_length": 3}, {"pack": "best-fit"}, {"split": "0.5,0.5"}]
        )
        path = written(tmp_path, records, f"{number}.jsonl")
        survivors += survives(path, dice.choice([subwords, None]), **options)
    assert survivors


def write_cells(table, path):
    cells = [{key: repr(value) for key, value in row.items()} for row in table.to_dicts()]
    pl.DataFrame(cells).write_csv(path)


@pytest.mark.parametrize(
    ("name", "suffix", "write"),
    [
        ("messages", "jsonl", pl.DataFrame.write_ndjson),
        ("messages", "csv", write_cells),
        ("ShareGPT", "json", pl.DataFrame.write_json),
        ("ShareGPT", "parquet", pl.DataFrame.write_parquet),
        ("ids", "jsonl", pl.DataFrame.write_ndjson),
        ("ids", "parquet", pl.DataFrame.write_parquet),
        ("ids", "arrow", pl.DataFrame.write_ipc_stream),
        ("pair of ids", "arrow", pl.DataFrame.write_ipc),
    ],
)
def test_damaged_bytes_of_records(tmp_path, subwords, name, suffix, write):
    dice, whole = random.Random(name + suffix), tmp_path / f"whole.{suffix}"
    write(pl.DataFrame([RECORDS[name]] * 9), whole)
    assert survives(whole, subwords)
    for number in range(ROUNDS):
        path = tmp_path / f"{number}.{suffix}"
        path.write_bytes(dice.choice([damaged, with_other_bytes])(whole.read_bytes(), dice))
        survives(path, subwords)


def with_other_bytes(data, dice):
    """The length stays, so that a header's promise of a size can still hold."""
    data = bytearray(data)
    for _ in range(dice.randint(1, 3)):
        data[dice.randrange(min(len(data), dice.choice([40, 10**6])))] = dice.choice(
            b"\0\1\7\x80\xff"
        )
    return bytes(data)


@pytest.mark.parametrize("write", [write_raw, write_llmc, write_megatron, write_npy])
def test_damaged_shards(tmp_path, write):
    dice = random.Random(write.__name__)
    for number in range(ROUNDS):
        folder = tmp_path / str(number)
        folder.mkdir()
        path = write(folder / "train.bin", documents(), "uint16")
        assert number or survives(path)
        hurt = dice.choice(sorted(folder.iterdir()))
        hurt.write_bytes(dice.choice([damaged, with_other_bytes])(hurt.read_bytes(), dice))
        survives(dice.choice([path, folder]), **dice.choice([{}, {"eos_id": 2}]))


def test_damaged_templates(tmp_path, subwords):
    dice, survivors = random.Random(0), 0
    path = written(tmp_path, [RECORDS["messages"]] * 9 + [RECORDS["calls"]])
    for _ in range(4 * ROUNDS):
        words = re.split(r"(\W)", CHATML)
        for _ in range(dice.randint(1, 2)):
            words[dice.randrange(len(words))] = dice.choice([*JINJA, dice.choice(words)])
        survivors += survives(path, subwords, chat_template="".join(words))
    assert 0 < survivors < 4 * ROUNDS
