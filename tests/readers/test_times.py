import io
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl
import pytest

from batchlens.core.errors import InputError

MOMENTS = [datetime(2025, 7, 20, 9, 30) + timedelta(hours=15 * step) for step in range(6)]


def table(cells, header="when"):
    return f"{header};v\n" + "".join(f"{cell};{i % 3}.5\n" for i, cell in enumerate(cells))


def iso(series, unit="m"):
    return np.datetime_as_string(series.time, unit).tolist()


@pytest.mark.parametrize(
    "pattern",
    [
        "%Y-%m-%d %H:%M",
        "%Y-%m-%dT%H:%M:%S.%f",
        "%Y-%m-%dT%H:%M:%S.000Z",
        "%Y-%m-%d %H:%M:%S,000",
        "%Y/%m/%d %H:%M:%S UTC",
        "%d.%m.%Y %H.%M.%S",
        "%m/%d/%y %I:%M %p",
        "%d-%m-%y %H:%M",
        "%d-%b-%Y %H:%M",
        "%B %d, %Y %I:%M:%S %p",
        "%a, %d %b %Y %H:%M:%S GMT",
        "%a %b %d %H:%M:%S %Y",
        "%H:%M %d/%m/%Y",
        "%Y%m%dT%H%M%S",
        "%Y%m%d%H%M",
        "%Y年%m月%d日 %H:%M",
    ],
)
def test_reads_what_strftime_writes(read, pattern):
    assert read(table((m.strftime(pattern) for m in MOMENTS), "time")).time.tolist() == MOMENTS


@pytest.mark.parametrize(
    ("header", "pattern"),
    [
        ("Date;Time", "%d/%m/%Y;%H:%M"),
        ("date;hhmm", "%Y%m%d;%H%M"),
        ("year;month;day;hour;minute", "%Y;%m;%d;%H;%M"),
        ("Tag;Monat;Jahr;Zeit", "%d;%B;%Y;%H:%M"),
        ("YEAR;DOY;HR;MN", "%Y;%j;%H;%M"),
    ],
)
def test_time_in_several_columns(read, header, pattern):
    series = read(table((moment.strftime(pattern) for moment in MOMENTS), header))
    assert series.time.tolist() == MOMENTS
    assert list(series.columns) == ["v"]


@pytest.mark.parametrize("per_second", [1, 1.0, 1000, 10**6, 10**9])
def test_unix_time(read, per_second):
    cells = [int(moment.replace(tzinfo=UTC).timestamp()) * per_second for moment in MOMENTS]
    assert read(table(cells, "ts")).time.tolist() == MOMENTS


@pytest.mark.parametrize(
    ("header", "cells", "expected"),
    [
        ("Year", "1998|1999|2000", "1998-01-01 1999-01-01 2000-01-01"),
        ("when", "2024-11|2024-12|2025-1", "2024-11-01 2024-12-01 2025-01-01"),
        ("when", "Nov-24|Dec-24|Jan-25", "2024-11-01 2024-12-01 2025-01-01"),
        ("month", "202411|202412|202501", "2024-11-01 2024-12-01 2025-01-01"),
        ("year;month", "2024;9|2024;10|2025;1", "2024-09-01 2024-10-01 2025-01-01"),
        ("when", "2024Q3|2024-Q4|Q1 2025", "2024-07-01 2024-10-01 2025-01-01"),
        ("year;quarter", "2024;3|2024;4|2025;1", "2024-07-01 2024-10-01 2025-01-01"),
        ("when", "2025-W01|2025-W02|2025-W3", "2024-12-30 2025-01-06 2025-01-13"),
        ("when", "3. März 2025|4 Mei 2025|5 de agosto de 2025", "2025-03-03 2025-05-04 2025-08-05"),
        ("when", "1st May 2025|2 Sept 2025|3 января 2026", "2025-05-01 2025-09-02 2026-01-03"),
        ("when", "30/12/59|31/12/99|13/01/01", "1959-12-30 1999-12-31 2001-01-13"),
        ("date", "31122025|1012026|02012026", "2025-12-31 2026-01-01 2026-01-02"),
        ("date", "45858|45859|45860", "2025-07-20 2025-07-21 2025-07-22"),
        (
            "when",
            "2025-07-20 23:00|2025-07-20 24:00|2025-07-22",
            "2025-07-20 2025-07-21 2025-07-22",
        ),
    ],
)
def test_other_spellings(read, header, cells, expected):
    assert iso(read(table(cells.split("|"), header)), "D") == expected.split()


@pytest.mark.parametrize(
    "cells",
    [
        "1-01|1-02|1-03",
        "1-Jan|1-Feb|1-Mar",
        "Mar 13|Mar 14|Mar 15",
        "Jan|Feb|Mar",
        "10:00|11:00|12:00",
    ],
)
def test_labels_never_become_dates(read, cells):
    series = read(table(cells.split("|"), "Month"))
    assert series.time is None
    assert series.labels["Month"].to_list() == cells.split("|")


def test_offsets_give_utc(read):
    local = [
        datetime(2025, 10, 26, h, tzinfo=UTC).astimezone(ZoneInfo("Europe/Rome")) for h in range(3)
    ]
    saved = io.BytesIO()
    pl.DataFrame({"when": local, "v": [1, 2, 3]}).write_parquet(saved)
    for series in (
        read(table(moment.isoformat() for moment in local)),
        read(table(f"{moment:%Y-%m-%d %H:%M %Z}" for moment in local)),
        read(saved.getvalue(), "a.parquet"),
    ):
        assert iso(series, "h") == ["2025-10-26T00", "2025-10-26T01", "2025-10-26T02"]
        assert series.utc_offsets.tolist() == [120, 60, 60]


@pytest.mark.parametrize("pattern", ["%d/%m/%Y", "%m/%d/%Y"])
def test_spacing_settles_day_against_month(read, pattern):
    firsts = [datetime(year, month, 1) for year in (2024, 2025) for month in range(1, 13)]
    assert read(table(f"{day:{pattern}}" for day in firsts)).time.tolist() == firsts


@pytest.mark.parametrize("pattern", ["%d/%m/%Y %H:%M", "%m/%d/%Y %H:%M"])
def test_a_date_far_past_the_sample_settles_it(read, small_blocks, pattern):
    hours = np.sort(np.random.default_rng(0).choice(13 * 24, 280, replace=False)).tolist()
    moments = [datetime(2025, 3, 1) + timedelta(hours=hour) for hour in hours]
    assert read(table(f"{moment:{pattern}}" for moment in moments)).time.tolist() == moments


@pytest.mark.parametrize(
    "cells",
    [
        "02/03/2025|05/04/2025|06/09/2025|11/10/2025",
        "02/03/2025|03/03/2025|04/03/2025|05/03/2025",
        "02/03/2025|13/03/2025|03/14/2025|05/03/2025",
    ],
)
def test_what_cannot_be_told_is_asked(read, cells):
    text = table(cells.split("|"))
    with pytest.raises(InputError, match="--date-order") as question:
        read(text)
    answers = [iso(read(text, **remedy.changes), "D")[0] for remedy in question.value.remedies]
    assert answers == ["2025-03-02", "2025-02-03"]


def test_steps_without_a_calendar(read):
    series = read(table([0, 0.5, 1, 1.5], "seconds"))
    assert (series.time, series.steps.tolist()) == (None, [0, 0.5, 1, 1.5])
    round_again = read(table(list(range(24)) * 3, "hour"))
    assert round_again.steps is None
    assert list(round_again.columns) == ["hour", "v"]


def test_choosing_the_time_columns(read):
    text = "a;b;c;word;v\n2025;7;20;x;1.5\n2025;7;21;y;2.5\n"
    assert iso(read(text, time_column="A,B,C"), "D") == ["2025-07-20", "2025-07-21"]
    assert read(text, time_column="c").steps.tolist() == [20, 21]
    with pytest.raises(InputError, match="neither a date"):
        read(text, time_column="word")
