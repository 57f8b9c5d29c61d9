"""Tables that were joined end to end or passed through a spreadsheet, against their clean twins."""

import random
from datetime import datetime, timedelta

import numpy as np
import pytest

from batchlens.core.errors import InputError

DAYS = [datetime(2025, 1, 1) + timedelta(days=n) for n in range(300)]
CELLS = {
    "date": [f"{day:%Y-%m-%d}" for day in DAYS],
    "temp": [f"{n % 17}.5" for n in range(300)],
    "rh": [f"{50 + n % 23}" for n in range(300)],
}


def part(header, rows):
    columns = [CELLS.get(name.lower(), ["7"] * 300) for name in header.split(",")]
    return header + "\n" + "".join(",".join(cells[n] for cells in columns) + "\n" for n in rows)


CLEAN = part("date,temp,rh", range(300))


def assert_alike(series, clean):
    assert np.array_equal(series.time, clean.time)
    assert list(series.columns) == list(clean.columns)
    for name, values in clean.columns.items():
        assert np.array_equal(series.columns[name], values)


@pytest.mark.parametrize("in_blocks", [False, True])
@pytest.mark.parametrize("header", ["date,rh,temp", "rh,temp,date", "Date,RH,Temp"])
def test_a_later_header_in_another_order(read, request, header, in_blocks):
    if in_blocks:
        request.getfixturevalue("small_blocks")
    text = part("date,temp,rh", range(90)) + part(header, range(90, 280))
    assert_alike(read(text + part("date,temp,rh", range(280, 300))), read(CLEAN))


def test_a_later_header_without_a_column(read):
    series = read(part("date,temp,rh", range(200)) + part("date,rh", range(200, 300)))
    assert np.array_equal(series.columns["rh"], read(CLEAN).columns["rh"])
    assert np.isnan(series.columns["temp"]).tolist() == [False] * 200 + [True] * 100


def test_a_later_header_with_other_columns_is_refused(read):
    with pytest.raises(InputError, match=r"Line 202 .* other columns: 'date', 'rh', 'wind'"):
        read(part("date,temp,rh", range(200)) + part("date,rh,wind", range(200, 300)))


def test_a_later_header_in_a_table_of_text(read):
    first = "".join(f"the kettle is warm {n},k{n % 2}\n" for n in range(20))
    second = "".join(f"k{n % 2},the cup is cold {n}\n" for n in range(20))
    corpus = read(f"text,label\n{first}label,text\n{second}")
    assert corpus.labels.to_list() == ["k0", "k1"] * 20


def test_cells_that_hold_the_names_of_columns_are_no_header(read):
    rows = "".join(f"{('home,away', 'away,home')[n % 2]},x{n},{n % 7}.5\n" for n in range(40))
    series = read(f"home,away,code,v\n{rows}", kind="series")
    assert series.labels["home"].to_list() == ["home", "away"] * 20


@pytest.mark.parametrize("newest_first", [False, True])
def test_a_series_named_only_on_its_first_row(read, newest_first):
    days = CELLS["date"][:30][:: -1 if newest_first else 1]
    rows = [
        f"{name * (n == 0)},{day},{n}.5" for name in ("Ash", "Elm") for n, day in enumerate(days)
    ]
    series = read("\n".join(["region,date,sales", *rows]))
    assert series.group_names == ("Ash", "Elm")
    assert series.groups.tolist() == [0] * 30 + [1] * 30


def test_occasional_remarks_are_not_filled_down(read):
    rows = [f"{day},{n}.5,{'cleaned' * (n % 10 == 0)}" for n, day in enumerate(CELLS["date"])]
    assert read("\n".join(["date,level,remark", *rows])).labels["remark"].null_count() == 270


def test_dates_with_a_pace_win_over_a_time_of_editing(read):
    edits = random.Random(1).sample(range(10**6), 300)
    stamps = ["updated", *(str(DAYS[-1] + timedelta(seconds=n)) for n in edits)]
    text = "\n".join(map(",".join, zip(stamps, CLEAN.splitlines(), strict=True)))
    assert_alike(read(text), read(CLEAN))


def half_converted(swaps):
    dates = [
        f"{day:%d/%m/%Y}" if day.day > 12 else f"{day:%Y-%d-%m}" if swaps else f"{day:%Y-%m-%d}"
        for day in DAYS
    ]
    rows = map(",".join, zip(dates, CELLS["temp"], CELLS["rh"], strict=True))
    return "\n".join(["date,temp,rh", *rows])


@pytest.mark.parametrize("swaps", [False, True])
def test_dates_that_a_spreadsheet_half_converted(read, swaps):
    assert_alike(read(half_converted(swaps)), read(CLEAN))
