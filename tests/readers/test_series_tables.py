import csv
import gzip
import io
from datetime import date, timedelta
from itertools import chain

import numpy as np
import pandas as pd
import polars as pl
import pytest

from batchlens.core.errors import InputError
from batchlens.readers.tables import table

DAYS = [date(2025, 7, 20) + timedelta(days) for days in range(6)]
DEPTHS = [3.5, 4.25, 4.0, 5.75, 6.5, 2.25]


def rows(day="%Y-%m-%d", separator=",", number=str):
    return "".join(f"{d:{day}}{separator}{number(v)}\n" for d, v in zip(DAYS, DEPTHS, strict=True))


def with_comma(value):
    return str(value).replace(".", ",")


def skipped(source):
    return {entry.reason: entry.lines.tolist() for entry in source.notes.skipped}


SAME_TABLE = {
    "semicolons": "day;depth\n" + rows(separator=";", number=with_comma),
    "tabs": "day\tdepth\n" + rows(separator="\t"),
    "pipes": "| day | depth |\n|---|---|\n" + rows("| %Y-%m-%d ", "|", lambda v: f" {v} |"),
    "aligned": "day          depth\n" + rows(separator="   "),
    "aligned with spaces in names": "local time          depth\n" + rows("%Y-%m-%d 00:00", "    "),
    "one name for date and clock": "stamp depth\n" + rows("%Y-%m-%d 00:00", " "),
    "declared separator": "sep=;\nday;depth\n" + rows(separator=";"),
    "spaces around quotes": '"day", "depth"\n' + rows('"%Y-%m-%d"', ", ", lambda v: f'"{v}"'),
    "quoted decimal commas": "day,depth\n" + rows(number=lambda v: f'"{with_comma(v)}"'),
    "padded cells": "day , depth\n" + rows(" %Y-%m-%d ", number=lambda v: f" {v} "),
    "title and totals": "River gauge,\n,\nday,depth\n" + rows() + ",\nTotal,26.25\n",
    "keys above": "Station,Weir\nHeight,59.9\nSaved,2025-08-01\nday,depth\n" + rows(),
    "a table above": "lat,lon,alt\n52.5,13.4,38.0\n\nday,depth\n" + rows(),
    "date in the title": "Gauge\n2025-08-01\n\nday,depth\n" + rows() + "\nSource: us, mostly\n",
    "comments": "# one, two\n# three\nday,depth\n" + rows().replace("\n", "\n# note\n", 1),
    "header in a comment": "# made by hand\n# day depth\n" + rows(separator=" "),
    "unit row": "day,depth\nYYYY-MM-DD,m\n" + rows(),
    "three header rows": "Kind,depth\nSite,Weir\nDate,\n" + rows(),
    "empty columns": ",day,,depth,,\n" + rows(",%Y-%m-%d,", number=lambda v: f"{v},,"),
    "trailing separator": "day,depth\n" + rows(number=lambda v: f"{v},"),
    "blank lines": "\nday,depth\n" + rows().replace("\n", "\n\n"),
    "units in cells": "day,depth\n" + rows(number=lambda v: f"{v} m"),
    "each line one cell": '"day,depth"\n' + rows('"%Y-%m-%d', number=lambda v: f'""{v}"""'),
    "cells kept as text": "day,depth\n" + rows(number=lambda v: f'"=""{v}"""'),
    "row names": '"day" "depth"\n' + rows('"r%d" %Y-%m-%d', " "),
}


@pytest.mark.parametrize("kind", SAME_TABLE)
def test_every_way_of_saving_gives_the_same_series(read, kind):
    series = read(SAME_TABLE[kind])
    assert {name: v.tolist() for name, v in series.columns.items()} == {"depth": DEPTHS}
    assert series.time.astype("datetime64[D]").tolist() == DAYS
    lines = SAME_TABLE[kind].splitlines()
    assert all(str(day) in lines[line - 1] for day, line in zip(DAYS, series.lines, strict=True))
    accounted = [
        *series.lines,
        series.notes.layout.grid.header_line,
        *chain(*skipped(series).values()),
    ]
    assert sorted(accounted) == list(range(1, len(lines) + 1))


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8-sig", "utf-16"])
def test_one_accent_among_many_digits(read, encoding):
    text = "Tag;Höhe (°)\r\n" + (rows(separator=";") * 20).replace("\n", "\r\n")
    assert list(read(gzip.compress(text.encode(encoding)), "a.csv.gz").columns) == ["Höhe (°)"]


@pytest.mark.parametrize(
    ("text", "names"),
    [
        (rows(), ["column 2"]),
        ("Gauge log\n" + rows(), ["column 2"]),
        ("x,y\n1,2\n3,5\n", ["x", "y"]),
        (",0\n0,1.5\n1,2.5\n", ["column 1", "0"]),
        ("day,v,v\n" + rows(number=lambda v: f"{v},1"), ["v", "v 2"]),
        ("day,*,^a$\n" + rows(number=lambda v: f"{v},1"), ["column 2", "a$"]),
        (
            ",Up,,Down,\nday,t,h,t,h\n" + rows(number=lambda v: "1,2,3,4"),
            ["Up t", "Up h", "Down t", "Down h"],
        ),
    ],
)
def test_column_names(read, text, names):
    assert list(read(text).columns) == names


def test_numbers_as_people_write_them(read):
    written = {
        **{"1,234.5": 1234.5, "$1,200": 1200, "-$4.50": -4.5, "(12)": -12, "−3.5": -3.5},
        **{"4.9%": 4.9, "65.59K": 65590, "1.5M": 1.5e6, "2 500": 2500, "1'000.5": 1000.5},
        **{"12,34,567": 1234567, "-.5": -0.5, "1e3": 1000, "７.５": 7.5, "3,5": 3.5, "8-": -8},
    }
    text = "price\tsite\n" + "".join(f"{cell}\ta\n" for cell in written)
    assert read(text).columns["price"].tolist() == list(written.values())
    european = read("a;b\n1.234,5;1\n1.200;2\n0,25 €;3\n")
    assert european.columns["a"].tolist() == [1234.5, 1200, 0.25]


def test_missing_and_unreadable_cells_are_told_apart(read):
    cells = [
        "1",
        "",
        "NA",
        "n/a",
        "null",
        "NaN",
        "-",
        "***",
        "#DIV/0!",
        "2",
        "<0.5",
        "inf",
        "1.2.3",
    ]
    series = read("a,b\n" + "".join(f"{cell},7\n" for cell in cells))
    assert np.flatnonzero(~np.isnan(series.columns["a"])).tolist() == [0, 9]
    (unreadable,) = series.notes.unreadable
    assert (unreadable.lines.tolist(), unreadable.texts) == ([12, 13, 14], ("<0.5", "inf", "1.2.3"))


@pytest.mark.parametrize(
    ("text", "option", "firsts"),
    [
        ("a\tb\n1,250\t1\n2,500\t2\n", "--decimal", [1250, 1.25]),
        ("a;b\n1.250;1\n987;2\n", "--decimal", [1.25, 1250]),
        ("26,5\n27,25\n23,1\n", "--separator", [26, 26.5]),
    ],
)
def test_an_ambiguous_number_is_a_question(read, text, option, firsts):
    with pytest.raises(InputError, match=option) as question:
        read(text)
    answers = [read(text, **remedy.changes) for remedy in question.value.remedies]
    assert [next(iter(series.columns.values()))[0] for series in answers] == firsts


def test_another_column_or_the_separator_settles_the_mark(read):
    assert read("a\tb\n1,250\t0,5\n2,500\t2\n").columns["a"].tolist() == [1.25, 2.5]
    assert read('a,b\n"1,250",1\n"2,500",2\n').columns["a"].tolist() == [1250, 2500]


def test_ragged_rows_and_a_cut_last_line(read):
    series = read(
        "day,a,b\n2025-07-20,1,2\n2025-07-21,1\n2025-07-22,1,2,3\nday,a,b\n"
        "soon,1,2\n2025-07-24,1,2\n2025-07-25,1"
    )
    assert series.lines.tolist() == [2, 3, 7]
    assert skipped(series) == {
        "more cells than columns": [4],
        "repeated header": [5],
        "no readable time": [6],
        "last line, cut short": [8],
    }


def test_without_a_time_only_what_is_plainly_no_data_is_skipped(read):
    series = read('v\nNA\n1\n2\nfault\n""\n4\n\n5\n6\n7\nTotal\nend of the log\n')
    np.testing.assert_equal(series.columns["v"], [np.nan, 1, 2, np.nan, np.nan, 4, 5, 6, 7])
    assert skipped(series) == {"blank": [8], "totals": [12], "below the table": [13]}


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("day,v\n" + rows() * 20 + "later,1\n" * 40, "40 rows .* no readable time, .* line 122"),
        ("day,v\n" + rows() * 4 + rows(number=with_comma), "6 rows .* more cells than columns"),
        ('{"day": [1, 2], "v": [3, 4]}', "neither JSON Lines"),
        ("@frequency daily\n@data\nT1:2020-01-01 00-00-00:1,2,3\nT2:2020:4,5,6\n", '"@data"'),
    ],
    ids=["many times", "many commas", "JSON by column", "tsf"],
)
def test_a_layout_that_would_lose_much_is_refused(read, text, words):
    with pytest.raises(InputError, match=words):
        read(text)


def test_unquoted_decimal_commas_are_refused(read):
    with pytest.raises(InputError, match="names 2 columns, but the rows below have 3"):
        read("day,depth\n" + rows(number=with_comma))


@pytest.mark.parametrize(
    ("separator", "late", "value"),
    [(",", "2.5", 2.5), (";", "2,5", 2.5), (",", '"1,250"', 1250), (",", "broken", np.nan)],
)
def test_a_surprise_late_in_a_large_file(read, small_blocks, separator, late, value):
    times = np.datetime64("2025-01-01T00:00") + np.arange(600)
    cells = [late if index == 590 else str(index) for index in range(600)]
    body = [
        f"{t},{c},{'' if i < 500 else i}".replace(",", separator, 1)
        for i, (t, c) in enumerate(zip(times, cells, strict=True))
    ]
    text = "\n".join(separator.join(line.rsplit(",", 1)) for line in [f"t{separator}v,w", *body])
    series = read(text)
    np.testing.assert_equal(series.columns["v"][589:592], [589, value, 591])
    assert series.columns["w"][599] == 599
    assert [u.lines.tolist() for u in series.notes.unreadable] == [[592]] * (late == "broken")


@pytest.mark.parametrize("seed", range(10))
def test_agrees_with_the_csv_module_across_blocks(read, small_blocks, seed):
    random = np.random.default_rng(seed)
    values = random.normal(size=400).round(4)
    notes = random.choice(["", "", "", "ok", 'a "b"', "two\nlines", "x, y; z"], 400)
    times = np.datetime64("2025-01-01T00:00") + np.arange(400)
    saved = io.StringIO()
    csv.writer(saved, delimiter=",;\t"[seed % 3], quoting=seed % 2).writerows(
        [("time", "note", "v"), *zip(times, notes, values.tolist(), strict=True)]
    )
    reader = csv.reader(io.StringIO(saved.getvalue()), delimiter=",;\t"[seed % 3])
    starts = [reader.line_num + 1 for _ in reader][:-1]
    series = read(saved.getvalue())
    np.testing.assert_equal(series.columns["v"], values)
    np.testing.assert_equal(series.time, times)
    assert series.lines.tolist() == starts


def panel(header, line):
    return (
        header + "\n" + "".join(line(d, a, b) + "\n" for d in DAYS for a in (7, 3) for b in (1, 2))
    )


@pytest.mark.parametrize(
    ("text", "names"),
    [
        (panel("day,where,v", lambda d, a, b: f"{d},p{a}{b},1.5"), ("p71", "p72", "p31", "p32")),
        (
            panel("day,k,sold", lambda d, a, b: f"{d},{a}{b},{a * b * d.day}"),
            ("71", "72", "31", "32"),
        ),
        (
            panel("day,store,item,sold", lambda d, a, b: f"{d},{a},0{b},{d.day}"),
            ("7 / 01", "7 / 02", "3 / 01", "3 / 02"),
        ),
        (panel("time,sensor,v", lambda d, a, b: f"{d} 0{a}:0{b},s{a},1.5"), ("s7", "s3")),
        (panel("time,wind,v", lambda d, a, b: f"{d} 0{a}:0{b},w{a},1.5"), ()),
    ],
)
def test_series_are_told_apart(read, text, names):
    series = read(text)
    assert series.group_names == names
    assert len(series.columns) == 1
    if len(names) == 4:
        assert series.groups.tolist() == [0, 1, 2, 3] * 6


def test_options_override_the_guesses(read):
    text = "a:b:c\n" + panel("day:Site:v", lambda d, a, b: f"{d}:p{a}{b}:1,5")
    given = {"separator": ":", "header_line": 2}
    assert read(text, **given, series_column="SITE").group_names[0] == "p71"
    plain = read(text, **given, series_column="none", time_column="none")
    assert (plain.groups, plain.time, plain.columns["v"][0]) == (None, None, 1.5)
    assert len(read(text, **given, first_rows=5)) == 5
    assert read("1,2\n3,4\n5,6\n", header_line=1).columns["2"].tolist() == [4, 6]
    assert read("a,b\n1,2\n3,4\n", examples="line").texts[0] == "a,b"
    with pytest.raises(InputError, match=r"no column 'Sit'\. Did you mean 'Site'"):
        read(text, **given, series_column="Sit")


def test_limits_and_empty_tables(read, monkeypatch):
    with pytest.raises(InputError, match="empty below its header"):
        read("day,depth\n")
    with pytest.raises(InputError, match="no column of numbers"):
        read("day,depth\n" + rows(number=lambda _: ""))
    monkeypatch.setattr(table, "MOST_COLUMNS", 3)
    with pytest.raises(InputError, match="4 columns, and the limit is 3"):
        read("a,b,c,d\n1,2,3,4\n")


@pytest.mark.parametrize("name", ["a.parquet", "a.jsonl", "a.json"])
def test_other_formats_give_the_same_series(read, name):
    saved = io.BytesIO()
    frame = pd.DataFrame({"date": pd.to_datetime(DAYS), "depth": DEPTHS})
    if name == "a.parquet":
        pl.DataFrame({"date": DAYS, "depth": DEPTHS}).write_parquet(saved)
    else:
        frame.to_json(saved, orient="records", lines=name == "a.jsonl", date_format="iso")
    series = read(saved.getvalue(), name)
    assert series.columns["depth"].tolist() == DEPTHS
    assert series.time.astype("datetime64[D]").tolist() == DAYS


@pytest.mark.parametrize("cell", ["{}.5°C", "{}.5 €", "{}.5 µg"])
def test_a_sign_in_every_row_of_a_windows_file(read, cell):
    text = "Größe\n" + "".join(cell.format(number) + "\n" for number in range(300))
    assert read(text.encode("cp1252")).columns["Größe"][-1] == 299.5


def test_a_preamble_longer_than_the_sample(read):
    notes = "".join(f"Note {n}: on this, and on that\n" for n in range(300))
    series = read(notes + "day,depth\n" + rows() * 60)
    assert (series.lines[0], series.columns["depth"][:6].tolist()) == (302, DEPTHS)


def test_a_column_that_turns_to_numbers_late(read):
    series = read("a,b\n" + "".join(f"{n},{'offline' if n < 2500 else n}\n" for n in range(4000)))
    np.testing.assert_equal(series.columns["b"][2499:2501], [np.nan, 2500])


def test_a_long_run_of_missing_rows_is_no_preamble(read):
    series = read("a,b\n" + "NA,NA\n" * 300 + "15,2\n" * 600)
    assert (list(series.columns), len(series)) == (["a", "b"], 900)


@pytest.mark.parametrize("at", [60, 61, 150, 299])
def test_a_long_row_among_plain_numbers(read, small_blocks, at):
    times = np.datetime64("2025-01-01T00:00") + np.arange(300)
    body = "".join(f"{time},{'1,5' if row == at else 1.5}\n" for row, time in enumerate(times))
    assert skipped(read("t,v\n" + body)) == {"more cells than columns": [at + 2]}
