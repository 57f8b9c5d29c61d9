import numpy as np
import pandas as pd
import pytest

from batchlens.checks.run import check_feed
from batchlens.core.finding import Place
from batchlens.core.source_notes import SourceNotes, UnreadableCells
from tests.series_tables import feed_of, hours, table


def series_findings(feed):
    return list(check_feed(feed).findings)


def only_finding(series, **options):
    """The one finding, after making sure that its remedy silences it."""
    (finding,) = series_findings(feed_of(series, **options))
    if finding.remedy:
        after = series_findings(feed_of(series, **{**options, **finding.remedy.changes}))
        assert all(other.severity == "note" for other in after)
    return finding


def test_a_tidy_series_has_no_findings():
    assert series_findings(feed_of(table(hours(range(30))))) == []


def test_a_gap_has_its_lines_and_its_cost():
    finding = only_finding(table(hours([*range(10), *range(16, 26)])), window=4)
    assert finding.code == "time-gap"
    assert all(words in finding.message for words in ("7 hours", "lines 11 and 12", "4 of 16"))
    assert finding.places == (Place(line=12, series_rows=(9, 11)),)


def test_a_stretch_logged_twice_is_one_finding():
    finding = only_finding(table(hours([*range(12), *range(10, 20)])), window=2)
    assert finding.code == "duplicate-time"
    assert "lines 12 and 14" in finding.message


@pytest.mark.parametrize(
    ("order", "words"), [([4, 3, 2, 1, 0], "newest to oldest"), ([0, 1, 3, 2, 4], "line 5")]
)
def test_reordering_is_a_note(order, words):
    finding = only_finding(table(hours(order)))
    assert (finding.code, finding.severity) == ("time-reordered", "note")
    assert words in finding.message


@pytest.mark.parametrize("codes", [(-200,), (-9999,), (-99.9,), (9999, 8888), (65535,), (1e20,)])
def test_missing_codes_that_reach_the_model_are_a_warning(codes):
    values = np.random.default_rng(0).normal(15, 8, 300)
    values[40 : 40 + len(codes)] = codes
    finding = only_finding(table(v=values), missing="none")
    assert (finding.code, finding.severity) == ("missing-code", "warning")
    assert finding.places[0].line == 42
    assert series_findings(feed_of(table(v=values), missing="v=none")) == []


def test_a_proved_code_is_a_note_and_a_doubtful_one_a_warning():
    readings = np.random.default_rng(0).uniform(0, 400, 100)
    assert only_finding(table(v=[*readings, 9999])).severity == "note"
    assert only_finding(table(v=[*readings, 999])).remedy.changes == {"missing": ("v=999",)}


@pytest.mark.parametrize(
    "values",
    [
        np.linspace(-200, 150, 50),
        np.linspace(400, 999, 50),
        [*np.linspace(1, 20, 50), 4321.5],
        [199, 299, 999] * 10,
        [*np.linspace(97, 99.9, 20), 99.9, 99.9],
        [-1, 0, 1] * 10,
    ],
)
def test_real_readings_that_resemble_codes_are_spared(values):
    assert series_findings(feed_of(table(v=values))) == []


def test_a_constant_column():
    finding = only_finding(table(v=[1.5, 3, 2, 5], flat=[7] * 4))
    assert (finding.code, finding.remedy.changes) == ("constant-feature", {"features": ("v",)})


def test_a_column_of_nothing_but_the_code_is_empty_and_not_constant():
    series = table(v=[*np.random.default_rng(0).uniform(3, 9, 20), -200], dead=[-200] * 21)
    assert {f.code for f in series_findings(feed_of(series))} == {"missing-code", "column-left-out"}


def test_unreadable_cells():
    notes = SourceNotes(unreadable=(UnreadableCells("v", np.array([4]), ("broken",)),))
    finding = only_finding(table(v=[1.5, 3, np.nan, *noise(30)], notes=notes), window=2)
    assert (finding.code, finding.places[0].series_rows) == ("unreadable-cells", (2, 3))
    assert "'broken' on line 4" in finding.message


def test_losing_every_window_is_an_error():
    finding = only_finding(table(v=[1.5, 2, np.nan] * 6), window=4)
    assert (finding.code, finding.severity) == ("no-windows", "error")


@pytest.mark.parametrize("code", [-7999, -6999, 6553.5, 327.67, -888.88])
def test_the_codes_of_loggers(code):
    values = np.random.default_rng(0).normal(15, 8, 300)
    values[40] = code
    assert only_finding(table(v=values)).code == "missing-code"


def test_irregular_time_is_a_note_that_names_the_longest_pause():
    steps = np.random.default_rng(0).integers(1, 30, 100)
    steps[60] = 90
    finding = only_finding(table(hours(steps.cumsum().tolist())))
    assert (finding.code, finding.severity) == ("irregular-time", "note")
    assert "lines 61 and 62" in finding.message


def test_excused_pauses_are_a_note_whose_remedy_makes_them_gaps():
    series = table(pd.bdate_range("2024-01-01", periods=30).delete(7))
    (note,) = series_findings(feed_of(series, window=2, horizon=0))
    assert (note.code, note.severity) == ("excused-pause", "note")
    assert "5 weekends in 5 windows, 1 holiday in 1 window" in note.message
    assert "from 2024-01-09 to 2024-01-11 (lines 8 and 9)" in note.message
    strict = feed_of(series, window=2, horizon=0, **note.remedy.changes)
    assert strict.describe()["windows"]["dropped"] == {"time gap": 1}


def test_sums_that_were_left_out_are_a_note():
    finding = only_finding(table(hours(range(18, 498))), resample="1d", aggregate="sum", window=2)
    assert (finding.code, finding.severity) == ("partial-period", "note")
    assert all(words in finding.message for words in ("2025-06-02 and 2025-06-22", "24 rows"))


def test_a_part_without_windows_is_found_from_another_part():
    values = np.r_[np.arange(80) % 7, np.full(20, np.nan)]
    finding = only_finding(table(v=values), window=4, split=(0.8, 0.2))
    assert (finding.code, finding.severity) == ("no-windows", "warning")
    assert "The test part has 20 rows" in finding.message


def test_a_file_appended_to_itself_keeps_one_row_of_each_time():
    series = table(hours([*range(30)] * 2), v=np.tile(np.arange(30.0) % 7, 2))
    assert only_finding(series).remedy.changes == {"repeats": "last"}


def test_a_count_of_records_that_starts_again_is_no_feature():
    series = table(hours(range(60)), RECORD=np.arange(60.0) % 40, v=np.arange(60.0) % 7)
    assert feed_of(series).inputs.names == ("v",)


def noise(count):
    return np.random.default_rng(count).normal(size=count)


def test_a_change_of_rate_is_one_finding():
    finding = only_finding(table(hours(np.repeat([1, 6], 40).cumsum()), v=noise(80)), window=4)
    assert (finding.code, finding.severity) == ("rate-change", "warning")
    assert all(words in finding.message for words in ("1 hour to 6 hours", "41 and 42", "4 of 76"))


def test_windows_lost_in_one_part_name_the_column_to_blame():
    wind = noise(200)
    wind[165::10] = np.nan
    series = table(load=noise(201)[1:], wind=wind)
    assert series_findings(feed_of(series, window=4)) == []
    finding = only_finding(series, window=4, split="0.8,0.2")
    assert (finding.code, finding.severity) == ("windows-lost", "warning")
    assert "20 of 40 test windows. Most are in 'wind' (4 cells)." in finding.message


@pytest.mark.parametrize("options", [{"window": 3}, {"whole_series": True}])
def test_a_whole_series_that_is_lost_is_named(options):
    groups = np.repeat(list("pqrst"), 20).tolist()
    series = table(groups=groups, load=noise(100), wind=[*noise(80), *[np.nan] * 20])
    assert (
        "all of 1 of 5 series ('t'). Most are in 'wind'" in only_finding(series, **options).message
    )


def test_a_series_that_is_too_short_is_a_note():
    finding = only_finding(table(groups="p" * 30 + "q" * 4, v=noise(34)), window=7)
    assert (finding.code, finding.severity) == ("windows-lost", "note")
    assert "'q'" in finding.message


def test_a_column_left_out_is_a_note_unless_it_was_chosen_so():
    series = table(flow=noise(40), assay=np.where(np.arange(40) % 4, np.nan, noise(41)[1:]))
    assert "'assay' (mostly empty)" in only_finding(series).message
    assert series_findings(feed_of(series, features="flow")) == []
    assert series_findings(feed_of(series, target="assay", fill="mask")) == []
