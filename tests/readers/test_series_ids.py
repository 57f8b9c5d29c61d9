"""Which spellings of an id are one series."""

import numpy as np
import pytest


def log(names_at):
    lines = [
        f"2026-03-{day + 1:02},{name},{day}.{place}"
        for day in range(20)
        for place, name in enumerate(names_at(day))
    ]
    return "\n".join(["date,sensor,level", *lines, ""])


@pytest.mark.parametrize(
    "typed", ["pump a", "PUMP A", "Pump A.", "Pump\u00a0A", "Pump  A", "Pump \uff21"]
)
@pytest.mark.parametrize("days", [{0}, {3, 4, 11}, set(range(14, 20))])
def test_an_id_typed_another_way_is_the_same_series(read, typed, days):
    clean = read(log(lambda _: ["Pump A", "Well"]))
    untidy = read(log(lambda day: [typed if day in days else "Pump A", "Well"]))
    assert untidy.group_names == clean.group_names == ("Pump A", "Well")
    assert np.array_equal(untidy.groups, clean.groups)


def test_spellings_with_readings_at_the_same_times_are_two_series(read):
    assert read(log(lambda _: ["Main", "MAIN", "Well"])).group_names == ("Main", "MAIN", "Well")


@pytest.mark.parametrize("codes", [("a", "A"), ("xKq7", "xkQ7")])
def test_the_case_of_a_code_tells_series_apart(read, codes):
    series = read(log(lambda day: [codes[day // 10], "Well"]))
    assert series.group_names == (codes[0], "Well", codes[1])


@pytest.mark.parametrize("days", range(2, 9))
def test_more_series_than_the_rows_that_are_judged(read, monkeypatch, days):
    monkeypatch.setattr("batchlens.readers.layout.grouping._JUDGED_ROWS", 50)
    rows = (f"2026-03-{day + 1:02},s{n},{n + day}.5\n" for n in range(60) for day in range(days))
    assert len(read("date,id,level\n" + "".join(rows)).group_names) == 60
