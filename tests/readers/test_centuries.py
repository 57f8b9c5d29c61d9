"""Years of two digits."""

import numpy as np
import pandas as pd
import pytest

from tests.readers.test_common_layouts import valued

SPANS = [(1935, 1959), (1944, 1946), (1901, 1998), (1880, 2020), (1950, 2040), (1995, 2005)]


@pytest.mark.parametrize(("first", "last"), SPANS)
@pytest.mark.parametrize("direction", [1, -1])
@pytest.mark.parametrize(
    ("header", "spelling", "frequency"),
    [("month", "%b-%y", "MS"), ("date", "%d/%m/%y", "10D"), ("year,month,day", "%y,%m,%d", "10D")],
)
def test_the_dates_stay_in_one_run(read, first, last, direction, header, spelling, frequency):
    time = pd.date_range(str(first), f"{last}-12", freq=frequency)[::direction]
    assert read(valued(f"{header},v", list(time.strftime(spelling)))).time.tolist() == list(time)


@pytest.mark.parametrize(("first", "last"), SPANS)
def test_series_that_follow_one_another(read, first, last):
    time = pd.date_range(str(first), f"{last}-12", freq="MS")
    cells = [f"{site},{month:%b-%y}" for site in ("Elm", "Ash", "Oak") for month in time]
    assert read(valued("site,month,v", cells)).time.tolist() == list(time) * 3


def test_shuffled_rows(read):
    time = pd.date_range("1935", "1959", freq="MS")[np.random.default_rng(0).permutation(289)]
    assert read(valued("month,v", list(time.strftime("%b-%y")))).time.tolist() == list(time)


def test_the_leap_day_of_2000_fixes_the_century(read):
    time = pd.date_range("2000-02-29", "2050", freq="10D")
    assert read(valued("date,v", list(time.strftime("%d/%m/%y")))).time.tolist() == list(time)


@pytest.mark.parametrize("stray", ["1970-01-01", "1950-06-01"])
def test_a_stray_date_moves_no_other(read, stray):
    time = [*pd.date_range("2022", "2026", freq="10D"), pd.Timestamp(stray)]
    got = read(valued("date,v", [f"{day:%d/%m/%y}" for day in time])).time.tolist()
    assert got[: len(time) - 1] == time[:-1]
