"""Times and ids that few names announce, each beside a look-alike."""

from datetime import datetime, timedelta

import numpy as np
import pytest

from batchlens.core.errors import InputError
from tests.readers.test_common_layouts import table, valued
from tests.series_tables import feed_of

DAYS = [datetime(2023, 11, 20) + timedelta(days=n) for n in range(400)]


def months(year, count=60):
    return [datetime(year + n // 12, n % 12 + 1, 1) for n in range(count)]


@pytest.mark.parametrize("spelling", ["%Y-%j", "%Y%j", "%Y-%jT%H:%M:%S"])
def test_days_of_the_year(read, spelling):
    assert read(valued("date,v", [f"{day:{spelling}}" for day in DAYS])).time.tolist() == DAYS


def test_serial_numbers_are_not_days_of_the_year(read):
    serials = [f"2024-{n:03}" for n in range(1, 61)]
    assert read(valued("invoice no,v", serials)).time is None
    dated = read(
        valued("invoice,paid,v", [f"{s},{d}" for s, d in zip(serials, DAYS, strict=False)])
    )
    assert dated.time.tolist() == DAYS[:60]


@pytest.mark.parametrize("year", [1990, 1998, 2012])
def test_a_short_year_before_its_month(read, year):
    cells = [f"{month:%y-%b}" for month in months(year)]
    assert read(valued("month,v", cells)).time.tolist() == months(year)


def test_months_that_a_spreadsheet_turned_round(read):
    cells = [f"{m:%b-%y}" if m.year < 2001 else f"{m.year - 2000}-{m:%b}" for m in months(1998)]
    assert read(valued("month,v", cells)).time.tolist() == months(1998)


@pytest.mark.parametrize(
    "cells",
    [
        [f"{day:%d-%b}" for day in DAYS],
        [f"{day:%b %d}" for day in DAYS],
        [f"15-{month:%b}" for month in months(2020, 12)],
    ],
)
def test_days_without_a_year_keep_their_order(read, cells):
    assert read(valued("day,v", cells)).time is None


def test_quarters_and_months_in_one_column_are_refused(read):
    quarters = [f"{year} Q{n}" for year in range(2000, 2010) for n in (1, 2, 3, 4)]
    with pytest.raises(InputError, match=r"40 rows .* '2000 Q1"):
        read(valued("when,v", quarters + [f"{month:%Y %b}" for month in months(2000, 120)]))


def motion(users):
    return [
        f"{user},{'Walking' if n < 20 else 'Sitting'},{(90 - user) * 10**12 + n * 50_000_000},"
        f"{n % 7}.5,-{n % 5}.25,{n % 3}.75"
        for user in users
        for n in range(40)
    ]


@pytest.mark.parametrize("end", ["", ";"])
@pytest.mark.parametrize("users", [(31, 4, 17), (8,)])
def test_users_and_ticks_need_no_header(read, users, end):
    bare = read(table("", [row + end for row in motion(users)]), "motion.txt")
    named = read(table("user id,activity,timestamp,x,y,z", motion(users)))
    assert bare.group_names == named.group_names == (("31", "4", "17") if users[1:] else ())
    np.testing.assert_array_equal(bare.steps, named.steps)
    features = [bare.columns[name] for name in feed_of(bare).inputs.names]
    np.testing.assert_array_equal(features, [named.columns[n] for n in "xyz"])


def test_a_semicolon_in_a_cell_of_its_own_costs_no_row(read):
    rows = [row + (",;" if n == 9 else ";") for n, row in enumerate(motion([3, 5]))]
    assert len(read(table("", rows), "motion.txt")) == 80


def test_dates_after_a_station_need_no_header(read):
    series = read(valued("", [f"N7,{d:%Y%m%d},{kind}" for d in DAYS for kind in ("HIGH", "LOW")]))
    assert series.group_names == ("HIGH", "LOW")
    assert series.time[::2].tolist() == DAYS


def test_readings_near_2000_are_not_years(read):
    assert read(valued("", [f"{n % 3}.5,{2000 + n // 4}" for n in range(40)])).time is None


def test_the_number_of_the_only_station_is_a_feature_only_if_asked_for(read):
    series = read(valued("station_id,date,valve,v", [f"4410,{day},1" for day in DAYS]))
    assert feed_of(series).inputs.names == ("valve", "v")
    assert feed_of(series, features="station_id,v").inputs.names == ("station_id", "v")


def test_columns_declared_as_attributes(read):
    head = "% tides\n@RELATION t\n@attribute 'sea level' real\n@attribute wet {0,1}\n\n@data\n"
    series = read(head + "1.5,0\n2.5,1\n3.5,1\n", "tides.arff")
    assert {name: values.tolist() for name, values in series.columns.items()} == {
        "sea level": [1.5, 2.5, 3.5],
        "wet": [0, 1, 1],
    }
    with pytest.raises(InputError, match="empty"):
        read(head, "tides.arff")


def test_a_table_that_is_all_notes_is_refused(read):
    with pytest.raises(InputError, match="no column of numbers"):
        read("about,v,w\nTotal,1\nSource: the harbour,none yet,x\n", kind="series")
