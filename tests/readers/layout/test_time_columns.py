"""The time of a table is the same under any header, or none."""

import random
from datetime import date, datetime, timedelta

import numpy as np
import pytest

from batchlens.core.errors import InputError
from tests.readers.test_common_layouts import table, valued
from tests.series_tables import feed_of

LANGUAGES = {
    "English": "year month day hour minute doy hhmm date week quarter station rain",
    "Polish": "rok miesiąc dzień godzina minuta numer czas termin tydzień kwartał stacja opad",
    "Korean": "연도 월 일 시 분 연중일 시각 날짜 주 분기 지점 강수량",
}
FIELDS = "%Y %m %d %H %M %j hhmm date week quarter station rain".split()  # noqa: SIM905


def header(language, fields):
    if language is None:
        return ""
    words = dict(zip(FIELDS, LANGUAGES[language].split(), strict=True))
    words["%y"] = words["%Y"]
    return ",".join(words.get(field, words["date"]) for field in [*fields, "rain"])


def cell(field, time):
    if field in FIELDS[:6]:
        return str(int(time.strftime(field)))
    others = {"hhmm": time.hour * 100 + time.minute, "quarter": (time.month + 2) // 3}
    return str(others.get(field, time.strftime(field)))


def saved(language, fields, times):
    return valued(header(language, fields), [",".join(cell(f, t) for f in fields) for t in times])


def every(start, count, **step):
    return [datetime.fromisoformat(start) + n * timedelta(**step) for n in range(count)]


DAYS = every("2023-10-17", 500, days=1)
MONTHS = [datetime(2015 + n // 12, n % 12 + 1, 1) for n in range(50)]
HOURS = every("2024-12-29 05:00", 200, hours=1)
HALF_HOURS = every("2026-03-13 21:00", 80, minutes=30)
WEEKDAYS = [day for day in DAYS if day.weekday() < 5]
LAYOUTS = {
    "days": ("%Y %m %d", DAYS),
    "days of one month": ("%Y %m %d", every("2024-03-04", 20, days=1)),
    "day first": ("%d %m %Y", DAYS),
    "month first": ("%m %d %Y", DAYS),
    "newest first": ("%Y %m %d", DAYS[::-1]),
    "shuffled": ("%Y %m %d", random.Random(0).sample(DAYS, 500)),
    "weekdays": ("%Y %m %d", WEEKDAYS),
    "some days": ("%Y %m %d", sorted(random.Random(1).sample(DAYS, 150))),
    "summers": ("%Y %m %d", [t for t in every("2020-01-01", 1400, days=1) if 4 < t.month < 9]),
    "months": ("%Y %m", MONTHS),
    "month and year": ("%m %Y", MONTHS),
    "firsts": ("%Y %m %d", MONTHS),
    "quarters": ("%Y quarter", MONTHS[::3]),
    "years": ("%Y", MONTHS[::12]),
    "hours": ("%Y %m %d %H", HOURS),
    "six hours": ("%Y %m %d %H", every("2024-12-20", 90, hours=6)),
    "minutes": ("%Y %m %d %H %M", HALF_HOURS),
    "minutes of one hour": ("%Y %m %d %H %M", every("2024-07-09 14:02", 40, minutes=1)),
    "days of the year": ("%Y %j", DAYS),
    "logger": ("%Y %j hhmm", HALF_HOURS),
    "dots": ("%d.%m.%Y", DAYS),
    "dots and a clock": ("%d.%m.%y %H.%M.%S", HALF_HOURS),
    "date and hour": ("%Y-%m-%d %H", HOURS),
    "date and hhmm": ("%d/%m/%Y hhmm", HALF_HOURS),
    "market hours": ("%Y%m%d hhmm", [time for time in HALF_HOURS if 9 <= time.hour < 16]),
    "short years": ("%y %m %d", DAYS),
    "short years last": ("%d %m %y", DAYS),
    "eight digits": ("%Y%m%d", sorted(random.Random(2).sample(DAYS, 90))),
    "yymmdd": ("%y%m%d", WEEKDAYS),
    "yymmdd over a century": ("%y%m%d", every("1999-11-20", 90, days=1)),
    "ddmmyy": ("%d%m%y", DAYS),
    "mmddyy": ("%m%d%y", DAYS),
    "yyyymm": ("%Y%m", MONTHS),
    "yyyyjjj": ("%Y%j", DAYS),
}


@pytest.mark.parametrize("language", [*LANGUAGES, None])
@pytest.mark.parametrize("kind", LAYOUTS)
def test_names_are_only_a_bonus(read, kind, language):
    fields, times = LAYOUTS[kind]
    series = read(saved(language, fields.split(), times))
    assert series.time.tolist() == times
    assert (len(series.columns), series.groups) == (1, None)


@pytest.mark.parametrize("language", [*LANGUAGES, None])
@pytest.mark.parametrize("by_station", [False, True])
@pytest.mark.parametrize("place", ["before", "after"])
@pytest.mark.parametrize("kind", ["days", "months", "hours"])
def test_numbered_stations_are_no_part_of_the_time(read, kind, place, by_station, language):
    fields, times = LAYOUTS[kind]
    fields = ["station", *fields.split()] if place == "before" else [*fields.split(), "station"]
    pairs = [(time, station) for time in times for station in range(1, 6)]
    pairs.sort(key=lambda pair: pair[1] if by_station else 0)
    rows = [",".join(str(s) if f == "station" else cell(f, t) for f in fields) for t, s in pairs]
    series = read(valued(header(language, fields), rows))
    assert series.time.tolist() == [time for time, _ in pairs]
    assert series.group_names == ("1", "2", "3", "4", "5")


@pytest.mark.parametrize("seed", range(8))
def test_whole_readings_beside_a_date_are_no_hours(read, seed):
    chance = random.Random(seed)
    rows = [
        f"{day},{chance.randrange(24)},{chance.randrange(60)},s{site}"
        for day in DAYS[:90]
        for site in range(seed + 1)
    ]
    assert list(read(valued("a,b,c,d,e", rows)).columns) == ["b", "c", "e"]


@pytest.mark.parametrize("mark", ",. ")
def test_years_with_a_thousands_mark(read, mark):
    rows = [f"2{mark}{month:0%y;%m}" for month in MONTHS]
    assert read(valued("a;b;c", rows, ";"), decimal="point").time.tolist() == MONTHS


def test_months_or_days_of_one_year_are_asked_about(read):
    text = valued("", [f"1,{n},2024" for n in range(1, 13)])
    with pytest.raises(InputError, match="--time-column 'column 3,") as question:
        read(text)
    lasts = {read(text, **remedy.changes).time[-1].item() for remedy in question.value.remedies}
    assert lasts == {datetime(2024, 12, 1), datetime(2024, 1, 12)}


def epidemiological(day):
    wednesday = day - timedelta((day.weekday() + 1) % 7) + timedelta(3)
    return wednesday.year, (int(f"{wednesday:%j}") + 6) // 7


def spreadsheet(day):
    return day.year, int(f"{day:%U}") + (date(day.year, 1, 1).weekday() != 6)


NUMBERINGS = {
    "iso": lambda day: day.isocalendar()[:2],
    "epidemiological": epidemiological,
    "first-sunday": lambda day: (day.year, int(f"{day:%U}")),
    "first-monday": lambda day: (day.year, int(f"{day:%W}")),
    "spreadsheet": spreadsheet,
}


def week_starts(numbering):
    starts = {}
    for day in every("2013-02-01", 4300, days=1):
        starts.setdefault(NUMBERINGS[numbering](day), day)
    return dict(list(starts.items())[1:])


@pytest.mark.parametrize("spelling", ["year,week,v|{},{}", "연도,주,값|{},{}", "when,v|{}-W{:02}"])
@pytest.mark.parametrize("numbering", NUMBERINGS)
def test_no_numbering_of_weeks_loses_a_row(read, numbering, spelling):
    names, pattern = spelling.split("|")
    starts = week_starts(numbering)
    series = read(valued(names, [pattern.format(*week) for week in starts]))
    assert series.time.tolist() == list(starts.values())
    assert series.notes.decisions["weeks"] == numbering


@pytest.mark.parametrize("count", [52, 53])
def test_years_of_a_fixed_count_of_weeks_lose_no_window(read, count):
    rows = [f"{year},{week + 1}" for year in range(2014, 2023) for week in range(count)]
    feed = feed_of(read(valued("year,week,v", rows)), window=4, horizon=1)
    assert len(feed.starts) == len(rows) - 4


def test_the_numbering_of_weeks_can_be_given(read):
    text = valued("year,week,v", [f"2021,{week}" for week in range(1, 9)])
    assert read(text).time[0] == np.datetime64("2021-01-04")
    assert read(text, weeks="from-january-1").time[0] == np.datetime64("2021-01-01")


@pytest.mark.parametrize("names", ["unit,cycle,v", "silnik,cykl,v", ""])
def test_a_count_that_starts_again_with_each_unit(read, names):
    series = read(valued(names, [f"{u},{c + 1}" for u in (1, 2, 3) for c in range(9 * u)]))
    assert (series.group_names, series.steps[-1]) == (("1", "2", "3"), 27)


def test_pressures_are_no_dates_of_six_digits(read):
    assert read(table("p,v", [f"{101201 + n},{n % 3}.5" for n in range(25)])).time is None
