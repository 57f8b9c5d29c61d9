"""Workbooks that pandas writes through XlsxWriter and odfpy, against the same rows as CSV."""

import datetime
import io
import zipfile

import numpy as np
import pandas as pd
import psutil
import pytest
import xlsxwriter

from batchlens.core.errors import InputError
from batchlens.core.runtime import memory

DAYS = [datetime.date(2026, 3, day) for day in range(1, 13)]
LOADS = [20.5 + day % 5 for day in range(12)]
ROWS = [["day", "load"], *map(list, zip(DAYS, LOADS, strict=True))]


@pytest.fixture(params=["xlsx", "ods"])
def book(request, tmp_path, read):
    def book(sheets, **settings):
        path = tmp_path / f"made.{request.param}"
        with pd.ExcelWriter(path, engine="odf" if request.param == "ods" else "xlsxwriter") as file:
            for name, rows in sheets.items():
                pd.DataFrame(rows).to_excel(file, sheet_name=name, header=False, index=False)
        return read(path.read_bytes(), path.name, **settings)

    return book


def test_a_title_a_total_and_empty_margins_are_skipped_and_lines_are_rows(book):
    rows = [[None, None], ["Pump house", None], [None, None], *ROWS, ["Total", sum(LOADS)]]
    series = book({"March": [[None, *row] for row in rows]})
    assert list(series.columns) == ["load"]
    assert series.columns["load"].tolist() == LOADS
    assert series.time.astype("M8[D]").tolist() == DAYS
    assert series.lines.tolist() == list(range(5, 17))


def test_whole_numbers_can_be_the_parts_of_a_date(book):
    rows = [[d.year, d.month, d.day, load] for d, load in zip(DAYS, LOADS, strict=True)]
    series = book({"a": [["year", "month", "day", "load"], *rows]})
    assert series.time.astype("M8[D]").tolist() == DAYS


def test_numbers_typed_with_a_comma_stand_beside_real_numbers(book):
    rows = [
        ROWS[0],
        *([day, str(load).replace(".", ","), 1.125 + day.day] for day, load in ROWS[1:]),
    ]
    rows[0] = ["day", "load", "rate"]
    series = book({"a": rows})
    assert series.columns["load"].tolist() == LOADS
    assert series.columns["rate"][0] == 2.125


def test_the_largest_sheet_is_read_and_the_others_are_named(book):
    sheets = {"About": [["Made in March"]], "Data": ROWS, "Short": ROWS[:6]}
    notes = book(sheets).notes
    assert notes.decisions["sheet"] == "Data"
    assert "'About', 'Short'" in notes.format
    assert notes.choices()["sheet"] == ("About", "Data", "Short")
    assert len(book(sheets, sheet="short")) == len(book(sheets, sheet="3")) == 5
    with pytest.raises(InputError, match=r"no sheet 'May'\. It has 'About'"):
        book(sheets, sheet="May")


def test_a_cell_keeps_its_line_ends_and_its_row(book):
    texts = [f'the "{word}" was good,\nand we came back for more' for word in "abcdef"]
    corpus = book({"a": [["review", "stars"], *([text, 4] for text in texts)]})
    assert corpus.texts.to_list() == texts
    assert corpus.lines.tolist() == [2, 3, 4, 5, 6, 7]


def test_an_empty_sheet_is_refused(book):
    with pytest.raises(InputError, match="holds no table"):
        book({"a": []})


def test_csv_under_the_name_of_a_workbook_is_csv(read):
    assert len(read("day,load\n2026-03-01,1.5\n2026-03-02,2.5\n", "report.xls")) == 2


def with_cell(cell, value=2, style=None):
    saved = io.BytesIO()
    with xlsxwriter.Workbook(saved) as file:
        sheet = file.add_worksheet()
        sheet.write_column("A1", ["load", *LOADS])
        sheet.write(cell, value, style and file.add_format(style))
    return saved.getvalue()


def test_a_stray_cell_far_away_is_refused(read):
    with pytest.raises(InputError, match="limit of 100 million cells"):
        read(with_cell("XFD1048576"), "far.xlsx")


def test_an_empty_cell_far_away_does_not_count(read):
    series = read(with_cell("XFD1048576", None, {"bold": True}), "far.xlsx")
    assert series.columns["load"].tolist() == LOADS


def test_a_small_file_that_takes_all_memory_is_stopped(read, monkeypatch):
    monkeypatch.setattr(memory, "free_memory", lambda: 100_000_000)
    with pytest.raises(InputError, match=r"needs about .* stray cells"):
        read(with_cell("AZ1000000"), "far.xlsx")
    assert not [child for child in psutil.Process().children() if "--save-sheet" in child.cmdline()]


def test_damage_gives_a_message_or_a_table(read, tmp_path):
    pd.DataFrame(ROWS).to_excel(tmp_path / "whole.xlsx", header=False, index=False)
    with zipfile.ZipFile(tmp_path / "whole.xlsx") as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    refused = 0
    for name, content in parts.items():
        with zipfile.ZipFile(tmp_path / "cut.xlsx", "w") as archive:
            for each, held in (parts | {name: content[: len(content) * 3 // 4]}).items():
                archive.writestr(each, held)
        try:
            series = read((tmp_path / "cut.xlsx").read_bytes(), "cut.xlsx")
        except InputError:
            refused += 1
        else:
            assert len(series) == len(LOADS)
            assert np.array_equal(series.columns["load"], LOADS)
    assert refused
