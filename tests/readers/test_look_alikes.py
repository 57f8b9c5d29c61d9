"""Ordinary tables that resemble a special layout, and are not."""

import random
from datetime import datetime, timedelta

import numpy as np
import pytest

from batchlens.core.errors import InputError
from tests.readers.test_common_layouts import table, valued

DAYS = [f"{datetime(2025, 1, 1) + timedelta(days=n):%Y-%m-%d}" for n in range(60)]
WORDS = ["kettle", "green", "leaf", "pours", "slowly", "warm", "cup", "from", "the", "hills"]


def prose(n, length=9):
    return " ".join(random.Random(n).choices(WORDS, k=length))


def numbers(n, count):
    return ",".join(f"{(n * 7 + column) % 13}.5" for column in range(count))


def named(pattern, count, first=1):
    return ",".join(pattern.format(first + n) for n in range(count))


@pytest.mark.parametrize("header", [named("month_{}", 12), named("{}", 12, 2001)])
def test_one_hot_columns_are_features(read, header):
    rows = [
        f"shop {n},{n}.5,{','.join(str(int(m == n % 12)) for m in range(12))}" for n in range(60)
    ]
    assert len(read(table(f"shop,sales,{header}", rows)).columns) == 13


def test_flags_with_time_across_are_still_series(read):
    rows = [f"{shop},1,1,0,1,1,0" for shop in ("Ash", "Elm", "Oak")]
    assert read(table(f"shop,{named('{}', 6, 2001)}", rows)).group_names == ("Ash", "Elm", "Oak")


@pytest.mark.parametrize(
    ("header", "row"),
    [
        (f"cycle,{named('w{}', 50)}", lambda n: f"{n},{numbers(n, 50)}"),
        (f"{named('d{}', 50)},date", lambda n: f"{numbers(n, 50)},{DAYS[n]}"),
        (f"date,{named('{}', 50, 1950)}", lambda n: f"{DAYS[n]},{numbers(n, 50)}"),
        (named("hour_{}", 50), lambda n: numbers(n, 50)),
    ],
)
def test_numbered_columns_are_features_of_rows_that_are_steps(read, header, row):
    series = read(table(header, map(row, range(60))))
    assert (len(series), len(series.columns)) == (60, 50)


def test_texts_beside_numbered_days_are_texts(read):
    rows = [f"{prose(n, 30)},{numbers(n, 7)}" for n in range(40)]
    assert len(read(table(f"text,{named('day{}', 7)}", rows)).texts) == 40


def test_a_first_row_of_readings_near_2000_is_no_header(read):
    rows = [f"{1000 + n * 37},{2900 - n * 11},{1200 + n * n}" for n in range(40)]
    assert len(read(table("1990,2000,2010", rows))) == 41


def test_codes_of_one_letter_are_no_tags(read):
    rows = [f"{('Ash', 'Elm')[n % 2]},{'IO'[n % 2]},{DAYS[n]},{n % 9}" for n in range(60)]
    assert len(read(table("gate,way,date,count", rows) + "\n").time) == 60


def test_names_beside_a_text_are_no_prose(read):
    rows = [f"{prose(n, 5)},{prose(n + 99, 2)}" for n in range(40)]
    assert read(table("stem,author", rows)).notes.layout.text_columns == ("stem",)


def test_months_with_short_years_are_dates_in_any_order(read):
    months = [f"{datetime(2010 + n // 12, n % 12 + 1, 1):%b-%y}" for n in range(60)]
    assert len(np.unique(read(valued("date,v", sorted(months))).time)) == 60


def test_days_without_a_year_are_no_dates_beside_an_hour(read):
    cells = [f"{day:02}-Jan,{hour}" for day in range(1, 9) for hour in range(24)]
    assert read(valued("date,hour,v", cells)).time is None


def test_lot_numbers_are_no_days_of_the_year(read):
    assert read(valued("lot,v", [f"2024-{n + 1:03}" for n in range(60)])).time is None


def test_a_slow_reading_before_the_time_is_no_id(read):
    series = read(valued("", [f"{20 + n // 15},{day}" for n, day in enumerate(DAYS)]))
    assert (series.groups, len(series.columns)) == (None, 2)


def test_messages_sent_number_no_sentences(read):
    rows = [f"{day},{token},{n % 4}" for n, day in enumerate(DAYS) for token in ("AAA", "BBB")]
    assert read(valued("date,token,sent,fee", rows)).group_names == ("AAA", "BBB")


def test_a_last_review_that_says_average_stays(read):
    rows = [*(f"{n + 1},{prose(n)},{n % 5 + 1}" for n in range(40)), "41,Average,3"]
    assert len(read(table("id,text,stars", rows))) == 41


@pytest.mark.parametrize("row", ["{0 1.5, 1 2}", "'warm, green tea',2"])
def test_arff_that_would_be_misread_is_refused(read, row):
    with pytest.raises(InputError, match="Save it as CSV"):
        read(table("@relation r\n@attribute a real\n@attribute b real\n@data", [row] * 9), "a.arff")


def test_prose_that_quotes_arff_is_prose(read):
    lines = [*map(prose, range(20)), "@attribute a real", "@data", *map(prose, range(20))]
    assert len(read(table("", lines), "notes.txt")) == 42
