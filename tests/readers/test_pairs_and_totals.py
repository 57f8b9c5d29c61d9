"""Tables of text in which two columns make an example, or the last row makes none."""

import json
from datetime import date, timedelta

import pytest

from batchlens.core.errors import InputError
from batchlens.core.series.table import Series
from tests.export.test_script import compare, written
from tests.readers.test_common_layouts import SENTENCES, table

DATES = [date(1971, 5, 3) + timedelta(days=n * 7919 % 15000) for n in range(40)]
DATE_PAIRS = [(f"{day.day} {day:%B %Y}", str(day)) for day in DATES]
PAIRS = [(text, f"le bateau {n} quitte le port") for n, text in enumerate(SENTENCES)]
SUMS = [(f"{n}+{n * 7}", str(n * 8)) for n in range(10, 50)]


@pytest.mark.parametrize("name", ["a.txt", "a.tsv"])
@pytest.mark.parametrize("pairs", [DATE_PAIRS, PAIRS, SUMS], ids=["dates", "sentences", "sums"])
def test_a_pair_with_a_tab_between_is_one_line_of_text(read, pairs, name):
    lines = ["\t".join(pair) for pair in pairs]
    assert read(table("", lines), name).texts.to_list() == lines


@pytest.mark.parametrize(
    ("header", "row", "pairs"),
    [
        ("spoken,iso", "{0},{1}", DATE_PAIRS),
        ("spoken,iso,note", "{0},{1},", DATE_PAIRS),
        ("ours,theirs", "{0},{1}", PAIRS),
        ("id,question1,question2,label", "7,{0},{1},1", PAIRS),
        ("topic,source,target", "sea,{0},{1}", PAIRS),
        ("", "{0}\t{1}\tCC-BY 2.0 Attribution: a long list of the people who wrote it", PAIRS),
    ],
)
def test_both_sides_make_the_example(read, header, row, pairs):
    corpus = read(
        table(header, [row.format(*pair) for pair in pairs]), "a.txt" if not header else "a.csv"
    )
    assert corpus.texts.to_list() == ["\n".join(pair) for pair in pairs]


def test_translations_in_json(read):
    lines = [json.dumps({"translation": {"en": en, "fr": fr}}) for en, fr in PAIRS]
    assert read(table("", lines), "a.jsonl").texts[0] == "\n".join(PAIRS[0])


@pytest.mark.parametrize(
    ("header", "row"),
    [("text,cleaned", "{0},{1}"), ("tokens,tags", "{0},{1}"), ("", "N-{2}|{0}|{0}")],
)
def test_other_columns_of_words_are_left_out(read, header, row):
    rows = [row.format(*pair, n) for n, pair in enumerate(PAIRS)]
    assert read(table(header, rows)).texts.to_list() == SENTENCES


def test_names_and_spans_of_time_are_not_pairs(read):
    rows = [f"{day},Club {n},Old Town{n},{n % 4},{n % 3}" for n, day in enumerate(DATES)]
    assert isinstance(read(table("date,team a,team b,for,against", rows)), Series)
    with pytest.raises(InputError, match="no column of numbers"):
        read(table("from,to", [f"{day},{day + timedelta(2)}" for day in DATES]))


def reviews(header, row, foot):
    return table(header, [row.format(text=t, n=n % 5 + 1) for n, t in enumerate(SENTENCES)] + foot)


@pytest.mark.parametrize(
    ("header", "row", "foot"),
    [
        ("text,label,votes", "{text},a,{n}", ["Total,,180"]),
        ("text,votes", "{text},{n}", ["TOTAL,180", ","]),
        ("text,label,votes", "{text},a,{n}", ["Total,,180", "Average,,3"]),
        ("votes,label,text", "{n},a,{text}", ["180,,Total", "```"]),
        ("id,text", "{n},{text}", ["Total,60 reviews"]),
        ("text,label", "{text},a", ["Total: 60,"]),
    ],
)
def test_totals_at_the_foot_are_no_examples(read, tmp_path, header, row, foot):
    corpus = read(reviews(header, row, foot))
    assert corpus.texts.to_list() == SENTENCES
    assert corpus.notes.reason_for_skipping(62) == "totals"
    compare(written(tmp_path / "a.csv", reviews(header, row, foot)), tmp_path)


@pytest.mark.parametrize("last", ["Average,3", "Total waste of time,1", "mean,rude"])
def test_a_short_last_review_is_kept(read, last):
    assert read(reviews("text,stars", "{text},{n}", [last])).texts[-1] == last.split(",")[0]


def test_a_class_comes_before_the_code_of_a_source(read):
    rows = [f"bk0{n // 30}\t{n % 2}\t{text}" for n, text in enumerate(SENTENCES)]
    assert read(table("", rows), "a.tsv").labels[:2].to_list() == ["0", "1"]
