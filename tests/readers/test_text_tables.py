import csv
import io
import json

import polars as pl
import pytest

from batchlens.core.errors import InputError

TEXTS = ["null", "warm, and sweet", 'she said "more"', "NA", "two\nlines of it", "it was just fine"]
LABELS = ["no", "yes", "yes", "no", "no", "yes"]
RECORDS = [
    {"id": i, "text": t, "label": c} for i, (t, c) in enumerate(zip(TEXTS, LABELS, strict=True))
]


def as_csv(delimiter):
    saved = io.StringIO()
    writer = csv.DictWriter(saved, RECORDS[0], delimiter=delimiter)
    writer.writeheader()
    writer.writerows(RECORDS)
    return saved.getvalue()


def as_parquet(records):
    saved = io.BytesIO()
    pl.DataFrame(records).write_parquet(saved)
    return saved.getvalue()


@pytest.mark.parametrize(
    ("name", "content", "last_line"),
    [
        ("a.csv", as_csv(","), 8),
        ("a.txt", "Tea notes\n\n" + as_csv(";"), 10),
        ("a.tsv", as_csv("\t"), 8),
        ("a.jsonl", "\n".join(map(json.dumps, RECORDS)), 6),
        ("a.json", json.dumps(RECORDS, indent=1), 27),
        ("a.json", "\n".join(json.dumps(record, indent=2) for record in RECORDS), 26),
        ("a.json", json.dumps({"version": 1, "data": RECORDS}), 1),
        ("a.parquet", as_parquet(RECORDS), 6),
    ],
    ids=lambda value: value if str(value).startswith("a.") else "",
)
def test_every_format_gives_the_same_corpus(read, name, content, last_line):
    corpus = read(content, name)
    assert (corpus.texts.to_list(), corpus.labels.to_list()) == (TEXTS, LABELS)
    assert corpus.lines[-1] == last_line


def test_columns_are_found_without_names(read):
    corpus = read(
        '" so very good\tup\nbad " really\tdown\n"Hi" he said\tup\nnot my cup\tdown\n', "a.tsv"
    )
    assert corpus.texts.to_list() == [
        '" so very good',
        'bad " really',
        '"Hi" he said',
        "not my cup",
    ]
    assert corpus.labels.to_list() == ["up", "down", "up", "down"]
    coded = read("v1,v2\nup,the tea was hot\ndown,it came late\nup,we will return\n")
    assert (coded.texts[0], coded.labels[0]) == ("the tea was hot", "up")


def test_unquoted_commas_stay_in_the_text(read):
    corpus = read("text,label\nhot, sweet, strong,a\n,b\ncold tea,b\ntext,label\n")
    assert (corpus.texts.to_list(), corpus.labels.to_list()) == (
        ["hot, sweet, strong", "cold tea"],
        ["a", "b"],
    )
    assert {s.reason: s.lines.tolist() for s in corpus.notes.skipped} == {
        "no text": [3],
        "repeated header": [5],
    }


def test_one_column_from_a_spreadsheet(read):
    assert read('text\n"hello, you"\nbye now\n').texts.to_list() == ["hello, you", "bye now"]


def test_dated_reviews_are_text_and_annotated_readings_are_a_series(read):
    days = [f"2025-07-{day}" for day in range(20, 26)]
    reviews = "date,stars,review\n" + "".join(f"{d},4,tea on {d} was good\n" for d in days)
    assert read(reviews).labels.to_list() == ["4"] * 6
    notes = ["", "", "gauge was cleaned today", "", "", ""]
    log = "date,depth,note\n" + "".join(f"{d},4.5,{n}\n" for d, n in zip(days, notes, strict=True))
    assert list(read(log).columns) == ["depth"]
    assert read(log, text_column="NOTE", label_column="none").texts.to_list() == [notes[2]]
    assert list(read(reviews, kind="series").columns) == ["stars"]


def test_chats_and_pairs_are_one_example_each(read):
    turns = [{"role": "user", "content": "Tea?"}, {"role": "assistant", "content": "Yes, please."}]
    chats = [{"messages": turns}] * 2
    for corpus in (
        read("\n".join(map(json.dumps, chats)), "a.jsonl", text_column="messages"),
        read(as_parquet(chats), "a.parquet", text_column="messages"),
    ):
        assert corpus.texts.to_list() == ["user: Tea?\nassistant: Yes, please."] * 2
    pair = read('{"prompt": "Tea?", "completion": "Yes."}\n', "a.jsonl")
    assert pair.texts.to_list() == ["Tea?\nYes."]


def test_broken_json_lines_are_counted(read):
    corpus = read('{"text": "a b"}\n\n{"text": "c d",},\n{"text": "e f"}\n{"text": "cu', "a.jsonl")
    assert corpus.lines.tolist() == [1, 3, 4]
    assert {s.reason: s.lines.tolist() for s in corpus.notes.skipped} == {
        "blank": [2],
        "not a JSON record": [5],
    }


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("a.json", json.dumps(RECORDS, indent=1)[:-30], "not valid JSON from line 27"),
        ("a.json", "just words", "neither JSON Lines"),
        ("a.parquet", as_parquet(RECORDS)[:-20], "damaged or cut"),
        ("a.csv", "text,label\n,a\n,b\n", "'text' of a.csv is empty"),
    ],
    ids=["cut array", "no JSON", "cut Parquet", "no text"],
)
def test_damaged_files_name_the_cause(read, name, content, words):
    with pytest.raises(InputError, match=words):
        read(content, name)


@pytest.mark.parametrize(
    ("content", "first"),
    [
        ("text,label\n#happy day,a\nso sad now,b\n", "#happy day"),
        ("#happy day\ta\nso sad now\tb\nall is well\ta\n", "#happy day"),
        ("not yet rated\tNA\nbad one there\t1\nso so today\t3\n", "not yet rated"),
        ("text,label\n42,a\nhello there,b\n7,a\ngood day,b\n", "42"),
    ],
)
def test_an_odd_first_example_is_kept(read, content, first):
    assert read(content).texts[0] == first


def test_a_title_above_rows_without_a_header(read):
    corpus = read(
        "Tea notes\n\nhot, and good\t up\nit came late\t down\nwe liked it\t up\n", "a.tsv"
    )
    assert (corpus.lines.tolist(), corpus.labels.to_list()) == ([3, 4, 5], ["up", "down", "up"])


def test_quotes_escaped_with_a_backslash(read):
    rows = [['she said "no, thanks" and left', "cold"], ['a "great" night out', "warm"]] * 3
    written = io.StringIO()
    writer = csv.writer(written, quoting=csv.QUOTE_ALL, doublequote=False, escapechar="\\")
    writer.writerows([["text", "label"], *rows])
    assert read(written.getvalue()).texts.to_list() == [text for text, _ in rows]


STORIES = [
    (f"Ferry {n} runs late", f"Fog kept crew {n} in the harbour, so people waited for an hour.")
    for n in range(30)
]


def stories(header):
    saved = io.StringIO()
    rows = [(n % 3, *story) for n, story in enumerate(STORIES)]
    csv.writer(saved).writerows([header.split(","), *rows] if header else rows)
    return saved.getvalue()


@pytest.mark.parametrize("header", ["", "class,title,text", "klasa,tytuł,treść", "분류,제목,본문"])
def test_columns_of_prose_are_read_together(read, header):
    corpus = read(stories(header))
    assert corpus.texts.to_list() == ["\n".join(story) for story in STORIES]
    assert (corpus.labels[:3].to_list(), corpus.notes.unread_columns) == (["0", "1", "2"], ())


def test_prose_that_is_not_read_is_named(read):
    assert read(stories("class,remark,text")).notes.decisions["unread_columns"] == "remark"
    assert read(stories("a,b,c"), text_column="b").notes.unread_columns == ("c",)


@pytest.mark.parametrize("count", [3, 2500])
def test_joined_files_with_other_keys_lose_no_row(read, small_blocks, count):
    kinds = [
        {"messages": [{"role": "user", "content": "Is the pass open?"}]},
        {"conversations": [{"from": "human", "value": "Is the lake frozen?"}]},
        {"prompt": "Is the road clear?", "completion": "It is."},
        {"remark": "The bridge is shut."},
    ]
    corpus = read("".join((json.dumps(kind) + "\n") * count for kind in kinds), "a.jsonl")
    assert len(corpus) == 4 * count
    assert corpus.texts.gather_every(count).to_list() == [
        "user: Is the pass open?",
        "human: Is the lake frozen?",
        "Is the road clear?\nIt is.",
        "The bridge is shut.",
    ]


REMARKS = [
    f"The {thing} was {how} to use." for thing in ("pan", "lamp") for how in ("easy", "hard")
]


@pytest.mark.parametrize("row", ["{text},{label}", "{label}\t{text}"])
def test_a_stray_label_does_not_make_the_first_row_a_header(read, row):
    texts, labels = ["The kettle was slow to boil.", *REMARKS * 3], ["unsure", *"01" * 6]
    lines = (row.format(text=t, label=c) for t, c in zip(texts, labels, strict=True))
    corpus = read("\n".join(lines) + "\n", "a.csv")
    assert (corpus.texts.to_list(), corpus.labels.to_list()) == (texts, labels)


@pytest.mark.parametrize(
    "header",
    [
        "Was the pan easy to use?,Ocena",
        "Uwagi klienta o tym towarze.,Ocena",
        "How it was to use.,label",
    ],
)
def test_a_long_name_is_still_a_header(read, header):
    rows = "".join(f"{text},{index % 2}\n" for index, text in enumerate(REMARKS * 3))
    assert read(f"{header}\n{rows}", "a.csv").texts.to_list() == REMARKS * 3
