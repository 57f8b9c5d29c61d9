import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st


def lines_of(records):
    return "".join(json.dumps(record) + "\n" for record in records)


@pytest.mark.parametrize("dump", [lines_of, json.dumps])
def test_a_reading_that_starts_late_is_a_column(read, small_blocks, dump):
    records = [{"level": n % 7} for n in range(2500)]
    records += [{"level": 1, "pump": {"flow": 2.5}}] * 10
    series = read(dump(records), "a.json")
    assert series.columns["pump.flow"][-10:].tolist() == [2.5] * 10


def test_a_text_that_turns_into_a_chat_is_still_read(read, small_blocks):
    chat = {"text": [{"role": "user", "content": "Is it raining?"}]}
    corpus = read(lines_of([{"text": "a dry day"}] * 2500 + [chat]), "a.jsonl")
    assert corpus.texts[-1] == "user: Is it raining?"


def test_a_cut_line_does_not_hide_the_keys_of_the_next(read):
    text = lines_of([{"text": "a dry day"}] * 3) + '{"text": "a", "by": "cu\n'
    assert "by" in read(text + '{"text": "a", "by": "me"}\n', "a.jsonl").notes.column_names


texts = st.text('ab":{}[],\\ ', max_size=5)
keys = st.sampled_from(["a", "b", "c"])
nested = st.recursive(texts, lambda inner: st.dictionaries(keys, inner, min_size=1), max_leaves=3)


def paths(record, prefix=""):
    for key, value in record.items():
        yield from paths(value, f"{prefix}{key}.") if isinstance(value, dict) else [prefix + key]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=40)
@given(st.lists(st.dictionaries(keys, nested), min_size=2, max_size=12))
def test_every_key_is_a_column(read, records):
    records = [{"text": "some words", **record} for record in records]
    names = read(lines_of(records), "a.jsonl", text_column=("text",)).notes.column_names
    assert set(names) == {path for record in records for path in paths(record)}


def test_nothing_in_a_list_is_dropped(read):
    call = {"role": "assistant", "content": None, "calls": [{"name": "rain_at", "hour": 0}]}
    turns = [{"role": "user", "content": "Rain at midnight?"}, call, {"role": "tool", "content": 0}]
    corpus = read(lines_of([{"messages": turns}] * 2), "a.jsonl", text_column="messages")
    assert corpus.texts[0] == "user: Rain at midnight?\nassistant: rain_at 0\ntool: 0"


def test_a_second_list_of_records_is_reported(read):
    parts = {"train": [{"text": "one two"}], "test": [{"text": "three four"}]}
    corpus = read(json.dumps(parts, indent=1), "a.json")
    assert corpus.texts.to_list() == ["one two"]
    assert corpus.notes.reason_for_skipping(9) == "after the first list of records"


def test_prose_in_nested_lists_is_found(read):
    answer = {"text": "in drawers", "answer_start": 14, "note": "seen by staff"}
    paragraph = {
        "context": "The maps lie in drawers.",
        "qas": [{"question": "Where?", "answers": [answer]}],
    }
    articles = [{"title": f"Room_{n}", "paragraphs": [paragraph]} for n in range(3)]
    texts = read(json.dumps({"version": "2", "data": articles}), "questions.json").texts
    assert texts.to_list() == ["The maps lie in drawers. Where? in drawers seen by staff"] * 3
