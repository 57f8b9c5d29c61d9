"""Tables with a series in each row."""

import io
import tracemalloc
from datetime import date, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest

from batchlens.core.errors import InputError
from tests.export.test_script import compare, written
from tests.readers.test_common_layouts import table
from tests.series_tables import feed_of

STEPS = 48
YEARS = [date(1970 + n, 1, 1) for n in range(STEPS)]
MONTHS = [date(2020 + n // 12, n % 12 + 1, 1) for n in range(STEPS)]
DAYS = [date(2024, 2, 20) + timedelta(n) for n in range(STEPS)]
VALUES = np.arange(3 * STEPS).reshape(3, STEPS) * 7 % 23 + 0.5
SITES = ("Alder", "Birch", "Cedar")
HEADERS = {
    "years": ([f"{day:%Y}" for day in YEARS], YEARS),
    "years from R": ([f"X{day:%Y}" for day in YEARS], YEARS),
    "years twice": ([f"{day:%Y [YR%Y]}" for day in YEARS], YEARS),
    "months": ([f"{day:%Y%m}" for day in MONTHS], MONTHS),
    "month names": ([f"{day:%b-%y}" for day in MONTHS], MONTHS),
    "days": ([str(day) for day in DAYS], DAYS),
    "month first": ([f"{day.month}/{day.day}/{day:%y}" for day in DAYS], DAYS),
    "numbered days": ([f"d_{n + 1}" for n in range(STEPS)], None),
    "days without a year": ([f"{day:%d-%b}" for day in DAYS], None),
}


def wide(times):
    rows = [f"{site},{40 + n}.5,{','.join(map(str, VALUES[n]))},9" for n, site in enumerate(SITES)]
    return table(f"site,lat,{','.join(times)},rank", rows)


RAGGED = table(
    '"Source","Tree survey",\n\n"Site","Code","2001","2002","2003","2004","2005","2006",',
    [
        '"Alder, Upper","A","","1","2","3","4","",',
        '"Birch","B","","","","","","",',
        '"Cedar","C","5","..","gone","6 p","7","8",',
        '"Total","","5","1","2","9","11","8",',
    ],
)
NUMBERED = table(
    ",".join(f'"V{n}"' for n in range(1, 9)), ['"Y1",1,2,3,4,5,6,7', '"Y2",8,9,10,11,12,,']
)


@pytest.mark.parametrize("kind", HEADERS)
def test_each_row_is_a_series(read, kind):
    names, times = HEADERS[kind]
    series = read(wide(names))
    assert series.group_names == SITES
    assert {n: v.tolist() for n, v in series.columns.items()} == {"value": VALUES.ravel().tolist()}
    assert series.groups[:].tolist() == (series.lines - 2).tolist() == sorted([0, 1, 2] * STEPS)
    if times:
        assert series.time[:].astype("datetime64[D]").tolist() == times * 3
    else:
        assert series.steps[:].tolist() == [*range(1, STEPS + 1)] * 3


@pytest.mark.parametrize("freq", ["D", "B", "MS", "-1D"])
def test_windows_are_those_of_the_same_table_in_long_format(read, freq):
    random = np.random.default_rng(3)
    dates = pd.date_range("2021-01-01", periods=200, freq=freq).delete(range(90, 105))
    frame = pd.DataFrame(random.normal(9, 2, (6, 185)).round(2), [*"abcdef"], dates.astype(str))
    long = []
    extents = (0, 185), (5, 90), (90, 185), (30, 170), (0, 91), (91, 140)
    for name, (first, stop) in zip(frame.index, extents, strict=True):
        frame.loc[name, [*frame.columns[:first], *frame.columns[stop:]]] = np.nan
        long += [f"{name},{day},{value}" for day, value in frame.loc[name].dropna().items()]
    ours = feed_of(read(frame.to_csv(index_label="site")), window=4, stride=3, split=(0.7, 0.3))
    theirs = feed_of(read(table("site,time,value", long)), window=4, stride=3, split=(0.7, 0.3))
    assert len(ours.timeline.pace.gaps) == 3
    for key in ("windows", "parts", "step", "excused_pauses", "first_time", "last_time"):
        assert ours.describe()[key] == theirs.describe()[key]
    assert np.array_equal(ours.starts, theirs.starts)


def test_a_number_takes_little_more_than_its_eight_bytes(read):
    header = ",".join(str(DAYS[0] + timedelta(n)) for n in range(500))
    text = table(f"site,{header}", [f"S{n}" + ",1" * 500 for n in range(2000)]).encode()
    read(wide(HEADERS["days"][0]))
    tracemalloc.start()
    feed = feed_of(read(text))
    rows, (held, _) = feed.describe()["rows"], tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert 8 < held / rows < 15


def test_a_series_runs_from_its_first_value_to_its_last(read):
    series = read(RAGGED)
    assert series.group_names == ("Alder, Upper", "Cedar")
    np.testing.assert_equal(series.columns["value"], [1, 2, 3, 4, 5, np.nan, np.nan, 6, 7, 8])
    assert str(series.time[0]).startswith("2002")
    assert [series.notes.reason_for_skipping(line) for line in (5, 7)] == ["no values", "totals"]
    assert [(u.lines.tolist(), u.texts) for u in series.notes.unreadable] == [([6], ("gone",))]


def test_one_word_for_missing_is_no_unreadable_cell_in_any_column(read):
    series = read(table("site,2001,2002,2003,2004", ["a,NA,2,NA,4", "b,NA,NA,NA,NA", "c,5,6,7,NA"]))
    np.testing.assert_equal(series.columns["value"], [2, np.nan, 4, 5, 6, 7])
    assert (series.notes.unreadable, series.notes.reason_for_skipping(3)) == ((), "no values")


def test_rows_of_unequal_length_under_numbered_columns(read):
    series = read(NUMBERED)
    assert series.group_names == ("Y1", "Y2")
    assert series.columns["value"].tolist() == [*range(1, 13)]


@pytest.mark.parametrize(
    ("rows", "names"),
    [
        ([",Fir", "North,Oak", "South,Oak"], ("Fir", "North / Oak", "South / Oak")),
        (["a,Fir", "a,Fir", "a,Oak"], ("Fir (line 2)", "Fir (line 3)", "Oak (line 4)")),
    ],
)
def test_every_row_gets_a_name_of_its_own(read, rows, names):
    text = table("part,wood,2000,2010,2015", [f"{row},1,2,3" for row in rows])
    assert read(text).group_names == names


@pytest.mark.parametrize(
    "text",
    [
        table("", [f"{1990 + n},{1995 + n},{2003 + n}" for n in range(9)]),
        table("", [f"{1990 + n},{1991 + n},{1992 + n}" for n in range(9)]),
        table("", [f"{day},{day},{day},1.5" for day in DAYS]),
        table("d1,d2,d3,d4", ["1,2,3,4"] * 9),
        table(",".join(f"V{n}" for n in range(1, 9)), ["1,2,3,4,5,6,7,8.5"] * 9),
        table(
            "date," + ",".join(f"hour{n}" for n in range(24)), [f"{d}" + ",2" * 24 for d in DAYS]
        ),
    ],
)
def test_look_alikes_keep_time_running_down(read, text):
    series = read(text)
    assert series.notes.across is None
    assert len(series) in (9, len(DAYS))


def test_time_both_ways_is_asked_about(read):
    text = table("month,2021,2022,2023", [f"{month:%b},1,2,3" for month in MONTHS[:12]])
    with pytest.raises(InputError, match="both across the header and down") as refusal:
        read(text)
    down, across = (read(text, **remedy.changes) for remedy in refusal.value.remedies)
    assert (len(down), len(across)) == (12, 36)


def test_a_given_header_line_reads_the_table_as_it_is(read):
    text = wide(HEADERS["years"][0])
    assert len(read(text, header_line=1)) == 3
    assert len(read(text, header_line=1, series_in="rows")) == 3 * STEPS


def test_rows_without_a_header_can_be_named_as_series(read):
    text = "1,0.5,1.5,2.5\n1,3.5,4.5,5.5\n"
    series = read(text, series_in="rows", series_column=("column 1",))
    assert series.columns["value"].tolist() == [0.5, 1.5, 2.5, 3.5, 4.5, 5.5]
    with pytest.raises(InputError, match="no columns of numbers side by side"):
        read("day,v\n2024-05-13,1\n2024-05-14,2\n", series_in="rows")


def as_parquet(text):
    saved = io.BytesIO()
    pl.read_csv(text.encode()).write_parquet(saved)
    return saved.getvalue()


@pytest.mark.parametrize("first_rows", [None, 1])
@pytest.mark.parametrize("kind", [*HEADERS, "ragged", "numbered", "Parquet"])
def test_the_script_reads_it_alike(tmp_path, kind, first_rows):
    others = {"ragged": RAGGED, "numbered": NUMBERED}
    text = others.get(kind) or wide(HEADERS.get(kind, HEADERS["days"])[0])
    path = written(tmp_path / "a.csv", as_parquet(text) if kind == "Parquet" else text)
    compare(path, tmp_path, window=2, horizon=1, scale="standard", first_rows=first_rows)


def test_subtotals_and_flags_between_the_times_are_left_out(read, tmp_path):
    header = "site,Jan 2024,Feb 2024,Mar 2024,Q1 2024,flag,Apr 2024,May 2024,2024"
    text = table(header, ["Alder,1,2,3,6,x1,4,5,15", "Birch,6,7,8,21,x2,9,10,40"])
    assert read(text).columns["value"].tolist() == [*range(1, 11)]
    compare(written(tmp_path / "a.csv", text), tmp_path, window=2, horizon=1)


@pytest.mark.parametrize(
    ("header", "row", "length"),
    [("site", "S{}", 36), ("Year", "199{}", 3), ("site,when", "S,199{}", 3)],
)
def test_months_by_name_are_steps_unless_each_row_is_a_year(read, header, row, length):
    months = ",".join(f"{month:%b}" for month in MONTHS[3:15])
    text = table(f"{header},{months}", [row.format(n) + ",2.5" * 12 for n in range(3)])
    assert len(read(text)) == length


def test_a_time_named_twice_is_refused(read):
    with pytest.raises(InputError, match="names the time 2021 twice"):
        read(table("site,2021,2022,2023,2021,2022,2023", ["a,1,2,3,4,5,6", "b,1,2,3,4,5,7"]))


def test_columns_beside_the_times_are_named_as_left_out(read):
    left_out = feed_of(read(wide(HEADERS["years"][0]))).describe()["left_out"]
    assert list(left_out) == ["lat", "rank"]
