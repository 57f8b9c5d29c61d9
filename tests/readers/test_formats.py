"""What holds for every format, and for the whole of a delimited file."""

import csv
import io

import pytest

from batchlens.core.errors import InputError
from batchlens.readers import source
from batchlens.readers.formats import delimited
from batchlens.readers.formats.format import Format
from batchlens.readers.formats.prose import read_prose
from tests.readers.test_common_layouts import SENTENCES, WEEKDAYS, table, valued

READINGS = valued("day,depth", WEEKDAYS)
REVIEWS = table("text,label", [f"{text},{'ab'[n % 2]}" for n, text in enumerate(SENTENCES)])


def test_a_format_is_one_entry_of_the_list(read, monkeypatch):
    added = Format(
        lambda file: file.starts_with(b"day"), lambda file: read_prose(file.text, file.options)
    )
    declining = Format(lambda _: True, lambda _: None)
    monkeypatch.setattr(source, "ADDED", added, raising=False)
    monkeypatch.setattr(source, "DECLINING", declining, raising=False)
    monkeypatch.setattr(source, "FORMATS", ("source:DECLINING", "source:ADDED", *source.FORMATS))
    assert read(READINGS).texts[0] == "day,depth"
    assert read(REVIEWS).texts.to_list() == SENTENCES


@pytest.mark.parametrize("option", ["label_column", "text_column", "time_column", "series_column"])
@pytest.mark.parametrize(
    "content",
    [READINGS, REVIEWS, "a,2001,2002,2003\nAsh,1,2,3\n", table("", SENTENCES), "__label__a so\n"],
    ids=["series", "texts", "across", "lines", "fastText"],
)
def test_a_column_that_does_not_exist_is_refused_by_name(read, content, option):
    with pytest.raises(InputError, match="no column 'nonesuch'"):
        read(content, "a.txt", **{option: "nonesuch"})


@pytest.mark.parametrize("count", [599, 1000, 1995, 5000])
@pytest.mark.parametrize("comment", ["# note {}, with; marks", "// {}", "#"])
def test_a_header_below_many_comments(read, count, comment):
    comments = table("", map(comment.format, range(count)))
    series = read(comments + READINGS, "a.txt")
    assert (list(series.columns), series.lines[0], len(series)) == (["depth"], count + 2, 65)
    assert read(comments + REVIEWS).texts.to_list() == SENTENCES


@pytest.mark.parametrize(("count", "name"), [(1500, "a.txt"), (3000, "a.csv")])
def test_a_header_below_many_notes(read, count, name):
    notes = table("", [f"Remark {n} on this and that" for n in range(count)])
    assert read(notes + READINGS, name).lines[0] == count + 2
    assert read(notes + READINGS, "a.txt", header_line=count + 1).lines[0] == count + 2


def test_a_row_of_millions_of_cells_is_refused(read):
    with pytest.raises(InputError, match=r"Line 67 .* far more cells than the limit"):
        read(READINGS + "1.5," * 2_500_000 + "1\n")


def test_comments_past_the_limit_are_refused(read, monkeypatch):
    monkeypatch.setattr(delimited, "LAST_HEADER_LINE", 2500)
    with pytest.raises(InputError, match="more than 2,500 lines of comments"):
        read("# note\n" * 3000 + READINGS)


@pytest.mark.parametrize("mark", ["\t", "|"])
@pytest.mark.parametrize(
    "late", [['"Tea?" "No."', '"Why?" he said'], ['"It began here', 'and ended" there']]
)
def test_a_late_quote_shows_that_all_of_them_are_letters(read, small_blocks, mark, late):
    texts = ['"Quite so."', *SENTENCES * 40, *late]
    rows = [f"{text}{mark}{n % 2}" for n, text in enumerate(texts)]
    assert read(table(f"text{mark}label", rows), "a.tsv").texts.to_list() == texts


@pytest.mark.parametrize("mark", ["\t", ","])
def test_late_quotes_of_a_writer_are_taken_off(read, small_blocks, mark):
    texts = [*SENTENCES * 40, 'she said "tea"', "two\nlines"]
    saved = io.StringIO()
    csv.writer(saved, delimiter=mark).writerows([("text", "y"), *((text, 1) for text in texts)])
    assert read(saved.getvalue()).texts.to_list() == texts


def test_a_late_stray_quote_between_commas_is_a_letter(read, small_blocks):
    texts = [*SENTENCES * 40, '"Tea?" "No."', 'a 5" pot', "the end"]
    assert read(table("text,y", [f"{text},1" for text in texts])).texts.to_list() == texts


def test_a_known_layout_goes_with_other_options(read):
    header = ",".join(f"V{n}" for n in range(1, 9))
    text = table(header, ["H1,1,2,3,4,5,6,7", "H2,8,9,10,11,12,13,14"])
    assert read(text, kind="series", series_column="V1").group_names == ("H1", "H2")
    assert len(read(text, series_in="columns")) == 2
