"""Layouts that loggers, agencies and spreadsheets write, each beside a look-alike."""

import csv
import io
from datetime import date, datetime, timedelta

import pytest

from batchlens.checks.run import check_feed
from batchlens.core.errors import InputError
from batchlens.core.recipe import Recipe
from batchlens.core.series import columns
from batchlens.core.text.corpus import Corpus
from batchlens.readers.opening import open_feed

MONTHS = [datetime(2011 + n // 12, n % 12 + 1, 1) for n in range(30)]
HALF_HOURS = [datetime(2025, 5, 30) + timedelta(minutes=30 * n) for n in range(1, 121)]
SENTENCES = [f"the {n}th boat left the harbour before dawn" for n in range(60)]


def table(header, rows):
    return "".join(f"{row}\n" for row in [header, *rows] if row)


def valued(header, cells, separator=","):
    return table(header, [f"{cell}{separator}{n * 7 % 11}.5" for n, cell in enumerate(cells)])


@pytest.fixture
def feed(tmp_path):
    def feed(text, **settings):
        (tmp_path / "data.csv").write_text(text)
        return open_feed(tmp_path / "data.csv", Recipe().changed(window=3, horizon=1, **settings))

    return feed


@pytest.mark.parametrize(
    ("header", "spelling"),
    [
        ("", "%Y,%m"),
        ("year,period,v", "%Y,M%m"),
        ("month,v", "%m.%Y"),
        ("month,v", "%Y.%m"),
        ("month,v", "%Y %b"),
    ],
)
def test_months(read, header, spelling):
    series = read(valued(header, [month.strftime(spelling).upper() for month in MONTHS]))
    assert series.time.tolist() == MONTHS
    assert series.groups is None


def half_hour_number(time):
    start = time - timedelta(minutes=30)
    return f"{start:%Y-%m-%d},{start.hour * 2 + start.minute // 30 + 1}"


@pytest.mark.parametrize(
    ("header", "spell"),
    [
        ("", lambda t: f"{t:%Y,%m,%d,%H,%M}"),
        ("stamp,v", lambda t: f"{t:%Y-%m-%d_%H-%M-%S}"),
        ("date,time,v", lambda t: f"{t:%Y-%m-%d},{t.hour * 100 + t.minute}"),
        ("year,doy,hhmm,v", lambda t: f"{t:%Y,%j},{t.hour * 100 + t.minute}"),
        ("date,hour,v", lambda t: f"{t:%Y-%m-%d,%H:%M} - {t + timedelta(minutes=30):%H:%M}"),
        ("date,trading period,v", half_hour_number),
    ],
)
def test_times_of_day(read, header, spell):
    assert read(valued(header, map(spell, HALF_HOURS))).time.tolist() == HALF_HOURS


def test_numbers_that_could_be_years_but_do_not_advance_are_readings(read):
    series = read(valued("", [f"{1900 + n * 37 % 90},{n * 5 % 12 + 1}" for n in range(30)]))
    assert series.time is None
    assert len(series.columns) == 3


def test_a_table_of_years_below_one_of_months_is_left_out(read):
    text = valued(",v", [f"{month:%Y%m}" for month in MONTHS]) + "\nYears\n,v\n2011,3.5\n2012,4.5\n"
    assert read(text).time.tolist() == MONTHS


def test_row_numbers_without_a_name_stand_before_the_dates(read):
    series = read(table("date,n", [f"{n + 140},{month},{n % 2}" for n, month in enumerate(MONTHS)]))
    assert series.time.tolist() == MONTHS
    assert series.columns["n"].tolist() == [0, 1] * 15


def test_seasons_are_not_months(read):
    series = read(valued("year,v", [f"{2000 + n}-{n + 1:02}" for n in range(20)]))
    assert (len(series), series.time) == (20, None)


def test_clock_times_show_gaps_and_pass_midnight(feed):
    times = [f"{t:%H:%M}" for t in HALF_HOURS[40:60] if t.hour != 2]
    opened = feed(valued("time,v", times))
    assert opened.timeline.order is None
    assert opened.items.ledger.candidates - len(opened.starts) == 3
    (gap,) = check_feed(opened).findings
    assert "1.5 hours, from 25:30:00 to 27:00:00" in gap.message
    assert len(feed(valued("time,v", times), split_at=("23:00",)).starts) == 2


@pytest.mark.parametrize(
    "cells", [["1:42", "1:17", "1:55", "1:30"], ["9:00", "9:00", "9:01", "9:01"]]
)
def test_durations_and_coarse_clocks_stay_labels(read, cells):
    assert read(valued("time,v", cells)).steps is None


def test_a_chosen_clock_that_goes_back_is_refused(read):
    with pytest.raises(InputError, match="no date to order them by"):
        read(valued("time,v", ["1:42", "1:17", "1:55"]), time_column=("time",))


def staggered(time, index):
    return time + timedelta(seconds=4 * index)


SEVERAL_SERIES = {
    "units and cycles": valued("", [f"{u} {c + 1}" for u in (1, 2, 3) for c in range(9)], " "),
    "depths": valued("at,depth,v", [f"{t},{d}" for t in HALF_HOURS for d in (0.5, 1.5, 4)]),
    "read in turn": valued(
        "at,room,v", [f"{staggered(t, i)},room {i}" for t in HALF_HOURS for i in range(3)]
    ),
    "one after another": valued(
        "at,room,v", [f"{staggered(t, i)},room {i}" for i in range(3) for t in HALF_HOURS]
    ),
}
WEEKDAYS = [d for n in range(90) if (d := date(2025, 1, 6) + timedelta(n)).weekday() < 5]
ONE_SERIES = {
    "days of the week": valued("at,name,v", [f"{d},{d:%a}" for d in WEEKDAYS]),
    "months in reverse": valued(
        "at,name,v", [f"{d},{d:%b}" for d in sorted(WEEKDAYS, key=lambda d: -d.month)]
    ),
}


@pytest.mark.parametrize("kind", [*SEVERAL_SERIES, *ONE_SERIES])
def test_series_are_told_apart(read, kind):
    series = read((SEVERAL_SERIES | ONE_SERIES)[kind])
    assert len(series.group_names) == (3 if kind in SEVERAL_SERIES else 0)
    assert len(series.columns) == 1


def test_a_column_of_zeros_and_letters_costs_no_windows(feed):
    opened = feed(valued("at,feast,v", [f"{d},{0 if d.day > 1 else 'a'}" for d in WEEKDAYS]))
    assert opened.inputs.names == ("v",)
    assert len(opened.starts) == len(WEEKDAYS) - 3


def saved(rows):
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue()


LABELLED = [[text, "ab"[n % 2]] for n, text in enumerate(SENTENCES)]
SAME_TEXTS = {
    "empty columns": table("v1,v2,,", [f"c{n},{text},," for n, text in enumerate(SENTENCES)]),
    "questions as names": saved([["What happened?", "Was it (un)usual?"], *LABELLED]),
    "pairs": saved([["Old words/sentences", "New words/sentences"], *([t, t] for t in SENTENCES)]),
    "dated reviews": table(
        "date,stars,up,down,remark", [f"2025-01-02,4,1,0,{text}" for text in SENTENCES]
    ),
    "each line one cell": saved([line] for line in saved([["text", "y"], *LABELLED]).splitlines()),
}


@pytest.mark.parametrize("kind", SAME_TEXTS)
def test_tables_of_text(read, kind):
    assert read(SAME_TEXTS[kind]).texts.to_list() == SENTENCES


def test_sentences_that_repeat_are_text(read):
    corpus = read(table("", [f"{SENTENCES[n % 3]}\t{n % 2}" for n in range(30)]), "a.tsv")
    assert isinstance(corpus, Corpus)


def test_a_log_is_not_split_at_its_milliseconds(read):
    lines = [f"{time},250 INFO pump started again" for time in HALF_HOURS]
    assert read(table("", lines), "pump.log").texts.to_list() == lines


def test_quoted_decimal_commas_stay_one_column(read):
    (values,) = read('"26,5"\n"27,1"\n"28,25"\n').columns.values()
    assert values.tolist() == [26.5, 27.1, 28.25]


def test_many_columns_are_not_each_compared_with_all_the_others(feed, monkeypatch):
    folded = []
    monkeypatch.setattr(columns, "folded", lambda name: folded.append(name) or name.casefold())
    header = ",".join(f"c{n}" for n in range(200))
    opened = feed(table(header, [",".join([f"{n}.5"] * 200) for n in range(6)]))
    assert len(opened.inputs.names) == 200
    assert len(folded) < 10 * 200


def test_only_the_parts_that_exist_are_offered(feed):
    assert feed(valued("at,v", MONTHS), split=(0.8, 0.2)).choices()["part"] == ("train", "test")


def test_no_window_shorter_than_one_step_is_advised(feed):
    with pytest.raises(InputError, match=r"--window 1\."):
        feed(valued("at,v", MONTHS[:2]))
