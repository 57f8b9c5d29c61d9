import gzip
import json
import shutil
import zipfile

import numpy as np
import polars as pl
import pytest

from batchlens.core.errors import InputError
from batchlens.core.recipe import Recipe
from batchlens.export.tensors import part_arrays
from batchlens.readers.opening import Opener
from batchlens.readers.source import read_source
from batchlens.readers.stored.recipes import save_recipe
from tests.chats import CALL, CHATML, TOKENIZER, decoded, opened, turns, written

BRIEF = [{"role": "system", "content": "Be brief."}]
PLAIN = turns("Open?", "Yes.")
SHAREGPT = [{"from": "human", "value": "Open?"}, {"from": "gpt", "value": "Yes."}]
AS_JSON = "{{ messages | tojson }}{{ tools | tojson if tools }}"


def messages_of(path):
    texts = opened(path, chat_template=AS_JSON).chats.tokens.rendered.texts
    return [json.JSONDecoder().raw_decode(text)[0] for text in texts]


@pytest.mark.parametrize(
    ("record", "messages"),
    [
        ({"id": 7, "messages": PLAIN}, PLAIN),
        ({"dialog": PLAIN}, PLAIN),
        (PLAIN, PLAIN),
        ({"messages": json.dumps(PLAIN)}, PLAIN),
        ({"messages": [*map(json.dumps, PLAIN)]}, PLAIN),
        ({"conversations": SHAREGPT, "system": "Be brief."}, BRIEF + PLAIN),
        ({"instruction": "Open?", "input": "", "output": "Yes."}, PLAIN),
        ({"instruction": "Add.", "input": "1 2", "output": 3}, turns("Add.\n1 2", "3")),
        ({"instruction": "B", "output": "C", "history": [["Q", "A"]]}, turns(*"QABC")),
        ({"instruction": "Who?", "context": "Ada", "response": "She"}, turns("Who?\nAda", "She")),
        ({"prompt": "Open?", "completion": "Yes."}, PLAIN),
        ({"prompt": PLAIN[:1], "completion": PLAIN[1:]}, PLAIN),
        ({"prompt": "Who?", "completion": '{"role": "user"}'}, turns("Who?", '{"role": "user"}')),
        (
            {"conversations": [SHAREGPT[0], {"from": "function_call", "value": '{"name": "f"}'}]},
            [
                PLAIN[0],
                {
                    "role": "assistant",
                    "content": "",
                    "tool_calls": [CALL | {"function": {"name": "f"}}],
                },
            ],
        ),
    ],
)
def test_each_form_of_record(record, messages, tmp_path):
    assert messages_of(written(tmp_path, [record] * 3)) == [messages] * 3


@pytest.mark.parametrize(
    "record",
    [
        {"prompt": "Open?", "chosen": "Yes.", "rejected": "No."},
        {"prompt": PLAIN[:1], "chosen": PLAIN[1:], "rejected": turns("", "No.")[1:]},
        {"prompt": "Open?", "messages": PLAIN, "chosen": PLAIN, "rejected": turns("Open?", "No.")},
        {
            "conversations": SHAREGPT[:1],
            "chosen": SHAREGPT[1],
            "rejected": {"from": "gpt", "value": "No."},
        },
        {
            "chosen": "\n\nHuman: Open?\n\nAssistant: Yes.",
            "rejected": "\n\nHuman: Open?\n\nAssistant: No.",
        },
    ],
)
def test_each_form_of_pair(record, tmp_path):
    assert messages_of(written(tmp_path, [record])) == [PLAIN, turns("Open?", "No.")]


def test_each_form_of_file(tmp_path):
    other = {**CALL, "function": {"name": "count", "arguments": {"shelf": 3}}}
    chats = [[*PLAIN, {"role": "assistant", "tool_calls": [call]}] for call in (CALL, other)]
    records = [{"messages": messages} for messages in chats]
    lines = written(tmp_path, records).read_bytes()
    (tmp_path / "windows.txt").write_bytes(b"\xef\xbb\xbf" + lines.replace(b"\n", b"\r\n\r\n"))
    (tmp_path / "packed.jsonl.gz").write_bytes(gzip.compress(lines))
    (tmp_path / "array.json").write_text(json.dumps(records, indent=2))
    (tmp_path / "lists.json").write_text(json.dumps(chats))
    (tmp_path / "wrapped.json").write_text(json.dumps({"version": 1, "data": records}))
    pl.read_ndjson(lines).write_ipc_stream(tmp_path / "table.arrow")
    pl.read_ndjson(lines).write_parquet(tmp_path / "table.parquet")
    for path in tmp_path.iterdir():
        assert messages_of(path) == chats, path.name


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize("record", [PLAIN, {"messages": PLAIN}])
def test_a_file_of_one_chat(record, indent, tmp_path):
    (path := tmp_path / "one.json").write_text(json.dumps(record, indent=indent))
    assert messages_of(path) == [PLAIN]


def test_records_that_look_alike_keep_their_own_fields(tmp_path):
    records = [
        {"messages": PLAIN, "system": None},
        {"messages": PLAIN, "system": "Be brief."},
        {"messages": [PLAIN[0], {**PLAIN[1], "name": "Ada"}], "system": None},
        {"messages": turns("Open?", " "), "system": None},
        {"conversations": SHAREGPT},
    ]
    wanted = [PLAIN, BRIEF + PLAIN, records[2]["messages"], turns("Open?", " "), PLAIN]
    assert messages_of(written(tmp_path, records * 2)) == wanted * 2


def test_what_is_not_read_is_named(tmp_path):
    records = [{"messages": PLAIN, "note": "asked at the desk", "id": "a"}] * 3 + [{"id": "b"}]
    path = written(tmp_path, records)
    path.write_text(path.read_text() + '{"messages": [\n')
    notes = opened(path).notes
    assert notes.unread_columns == ("note",)
    skipped = {entry.reason: entry.lines.tolist() for entry in notes.skipped}
    assert skipped == {"no chat in it": [4], "not a JSON record": [5]}


def test_with_no_template_every_field_is_in_the_text(tmp_path):
    messages = [
        {"role": "user", "content": [{"type": "text", "text": "See"}, {"type": "image"}]},
        {"role": "assistant", "content": None, "reasoning": "Hm", "tool_calls": [CALL]},
        {"role": "tool", "content": "Shelf 3"},
    ]
    path = written(tmp_path, [{"messages": messages, "tools": '[{"name": "look_up"}]'}])
    feed = opened(path, tokenizer=None)
    answer = 'Hm {"name": "look_up", "arguments": {"title": "Maps"}}'
    assert decoded(feed) == [
        f'<sos> tools: [{{"name": "look_up"}}] user: See <image> assistant: {answer} '
        "tool: Shelf 3 <eos>"
    ]
    assert decoded(feed, "labels") == [f"{answer} <eos>"]


@pytest.mark.parametrize(
    "record",
    [
        {"title": "A play in one act", "cast": [{"role": "Nurse", "actor": "Ada"}]},
        {"question": "Where are the maps?", "answer": "By the window there"},
    ],
)
def test_other_records_are_no_chats(record, tmp_path):
    assert opened(written(tmp_path, [record] * 3)).chats is None


def test_a_named_column_is_read_as_text(tmp_path):
    feed = opened(written(tmp_path, [{"messages": PLAIN}] * 2), text_column="messages")
    assert feed.chats is None
    assert "labels" not in part_arrays(feed)


@pytest.mark.parametrize("place", ["config", "list", "processor", "option", "option-json"])
def test_each_place_of_a_template(place, tmp_path):
    path, folder = written(tmp_path, [{"messages": PLAIN}]), tmp_path / "tokenizer"
    shutil.copytree(TOKENIZER, folder)
    (folder / "chat_template.jinja").rename(tmp_path / "mine.jinja")
    listed = [{"name": "rag", "template": "{{ 1 }}"}, {"name": "default", "template": CHATML}]
    files = {"processor": folder / "chat_template.json", "option-json": tmp_path / "mine.json"}
    if place != "option":
        file = files.get(place, folder / "tokenizer_config.json")
        file.write_text(json.dumps({"chat_template": listed if place == "list" else CHATML}))
    option = {"option": tmp_path / "mine.jinja", "option-json": tmp_path / "mine.json"}.get(place)
    assert decoded(opened(path, tokenizer=folder, chat_template=option)) == decoded(opened(path))


@pytest.mark.parametrize(
    ("name", "words"), [("gone", "does not exist"), ("chats.jsonl", "no chat")]
)
def test_a_file_that_is_no_template(name, words, tmp_path):
    with pytest.raises(InputError, match=words):
        opened(written(tmp_path, [{"messages": PLAIN}]), chat_template=tmp_path / name)


def test_a_recipe_keeps_a_template_that_is_given_as_text(tmp_path):
    path, template = written(tmp_path, [{"messages": PLAIN}]), "./{{ messages[0].content }}" * 20
    save_recipe(tmp_path / "mine.batchlens", path, opened(path, chat_template=template).recipe)
    assert decoded(opened(tmp_path / "mine.batchlens")) == ["./Open?" * 20]


def test_a_subword_tokenizer_gets_an_earlier_and_smaller_preview(tmp_path):
    opener = Opener(written(tmp_path, [{"messages": turns("Open? " * 600, "Yes.")}] * 900))
    assert opener.preview(Recipe()) is None
    assert 50 < opener.preview(Recipe().changed(tokenizer=TOKENIZER)).item_count < 100


def test_a_folder_of_json_files_holds_chats_with_their_parts(tmp_path):
    for name in ("test.jsonl", "train-10.jsonl", "train-2.jsonl"):
        written(tmp_path, [{"messages": turns(name, answer)} for answer in "AB"], name)
    (tmp_path / "README.md").write_text("Chats.")
    asked = [chat[0]["content"] for chat in messages_of(tmp_path)]
    assert asked == ["train-2.jsonl"] * 2 + ["train-10.jsonl"] * 2 + ["test.jsonl"] * 2
    held_out = part_arrays(opened(tmp_path, part="test"))
    alone = part_arrays(opened(tmp_path / "test.jsonl"))
    assert held_out["labels"].tolist() == alone["labels"].tolist()
    assert opened(tmp_path, first_rows=3).item_count == 3


@pytest.mark.parametrize("names", [["a.jsonl"], ["data/a.jsonl", "data/b.jsonl"]])
def test_chats_in_a_zip_archive_are_chats(tmp_path, names):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        for name in names:
            archive.writestr(name, f"{json.dumps({'messages': PLAIN})}\n" * 2)
    assert messages_of(tmp_path / "a.zip") == [PLAIN] * 2 * len(names)


@pytest.mark.parametrize("between", ["\n", "\r\n\r\n", ",\n", ""])
def test_indented_records_one_after_another(tmp_path, between):
    path = tmp_path / "a.jsonl"
    path.write_bytes(between.join([json.dumps({"messages": PLAIN}, indent=2)] * 3).encode())
    assert messages_of(path) == [PLAIN] * 3


def test_a_second_list_of_chats_is_listed_as_skipped(tmp_path):
    path, chats = tmp_path / "a.json", [{"messages": PLAIN}] * 3
    path.write_text(json.dumps({"train": chats, "test": chats}, indent=1))
    (skipped,) = opened(path).notes.skipped
    assert skipped.reason == "after the first list of records"


def numpy_spelling(messages):
    return str(np.array(messages))


@pytest.mark.parametrize("column", ["messages", "dialog"])
@pytest.mark.parametrize("has_id", [False, True])
@pytest.mark.parametrize(
    "spelled",
    [
        json.dumps,
        lambda messages: json.dumps(messages, indent=1),
        lambda messages: json.dumps({"messages": messages}),
        repr,
        numpy_spelling,
    ],
)
@pytest.mark.parametrize(("name", "separator"), [("chats.csv", ","), ("chats.tsv", "\t")])
def test_chats_in_the_cells_of_a_table(tmp_path, column, has_id, spelled, name, separator):
    chats = [turns(f"Isn't room {n} open?", 'It says "no".\nTry later.') for n in range(9)]
    columns = ({"id": range(9)} if has_id else {}) | {column: [*map(spelled, chats)]}
    pl.DataFrame(columns).write_csv(tmp_path / name, separator=separator)
    assert messages_of(tmp_path / name) == chats
    assert Opener(tmp_path / name).open(Recipe()).chats is not None


def test_a_table_of_prompts_is_chats_only_for_a_model(tmp_path):
    path = tmp_path / "asked.csv"
    answers = [f'{{"from": "desk {n}", "open": true}}' for n in range(5)]
    columns = {"prompt": ["Is the desk open?"] * 5, "completion": answers, "label": [True] * 5}
    pl.DataFrame(columns).write_csv(path)
    assert messages_of(path) == [turns("Is the desk open?", answer) for answer in answers]
    opener = Opener(path)
    assert opener.open(Recipe()).chats is None
    assert opener.open(Recipe().changed(chat_template=CHATML)).batch(0).named("label").values.all()
    assert opener.open(Recipe()).chats is None


def test_a_cell_that_is_no_chat_is_skipped_by_its_line(tmp_path):
    cells = [json.dumps(PLAIN)] * 6 + ["[{'role': __import__('os')}]"]
    pl.DataFrame({"id": range(7), "messages": cells}).write_csv(tmp_path / "chats.csv")
    feed = opened(tmp_path / "chats.csv", chat_template=CHATML)
    assert (feed.item_count, feed.notes.reason_for_skipping(8)) == (6, "no chat in it")


@pytest.mark.parametrize("content", [0, 2.5, {"rain": 0}, [1]])
def test_content_that_is_no_text_is_written_without_a_template(tmp_path, content):
    path = written(tmp_path, [{"messages": [*PLAIN, {"role": "tool", "content": content}]}] * 9)
    written_as = json.dumps(content).strip("[]")
    assert opened(path, chat_template="none").corpus.texts[0].endswith(f"\ntool: {written_as}")


@pytest.mark.parametrize("name", ["a.jsonl", "a.parquet"])
def test_a_turn_without_content_leaves_the_file_one_of_chats(tmp_path, name):
    silent = [{"role": "user"}, {"role": "assistant", "content": "We open at nine."}]
    records = [{"messages": chat} for chat in (PLAIN, silent, PLAIN)]
    if name.endswith(".parquet"):
        pl.DataFrame(records).write_parquet(tmp_path / name)
    else:
        (tmp_path / name).write_text("\n".join(map(json.dumps, records)))
    notes = read_source(tmp_path / name, Recipe().read_options).notes
    assert (notes.format.endswith(", chats"), notes.skipped) == (True, ())


def test_a_list_of_bare_roles_is_no_chat(read):
    record = {"text": "Ada runs the shop.", "rights": [{"role": "user"}, {"role": "admin"}]}
    assert read(f"{json.dumps(record)}\n" * 3, "a.jsonl").texts[0] == record["text"]
