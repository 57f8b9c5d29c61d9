import time

import numpy as np
import pytest
from PySide6.QtGui import QColor, QPainter, QPicture

from batchlens.core.series.curves import Curve
from batchlens.gui.widgets.plot import SeriesPlot
from batchlens.gui.widgets.plot_geometry import TimeAxis
from batchlens.gui.widgets.plot_lanes import Lane


@pytest.fixture
def plot(application, qtbot):
    plot = SeriesPlot()
    qtbot.addWidget(plot)
    plot.resize(600, 200)
    plot.show()
    return plot


def labels_of(plot, clock=None, **kind):
    """From left to right, with the boxes that they are drawn in."""
    if clock is not None:
        curve = Curve("v", np.zeros(len(clock)))
        plot.show_lanes(TimeAxis(0, len(clock), clock, **kind), [Lane(curve, QColor("blue"))])
    picture = QPicture()
    with QPainter(picture) as painter:
        specs = sorted(plot.ruler.generateDrawSpecs(painter)[2], key=lambda spec: spec[0].x())
    return [text for _, _, text in specs], [box for box, _, _ in specs]


def dates(first, stop, unit):
    return np.arange(first, stop, dtype=f"M8[{unit}]").astype("M8[us]").astype(np.int64)


@pytest.mark.parametrize(
    ("clock", "labels"),
    [
        (dates("1968-03", "1992", "M"), ["1970", "1975", "1980", "1985", "1990"]),
        (dates("2025-10-15", "2026-03-12", "D"), ["Nov", "Dec", "2026", "Feb", "Mar"]),
        (dates("2026-02-28T13", "2026-03-01T15", "h"), ["18:00", "1 Mar", "06:00", "12:00"]),
        (dates("2026-02-27", "2026-03-02", "D"), ["27 Feb", "28 Feb", "1 Mar"]),
        (dates("2025-12", "2026-03", "M"), ["Dec", "2026", "Feb"]),
        (dates("2020", "2023", "Y"), ["2020", "2021", "2022"]),
    ],
)
def test_dates_are_round_and_no_finer_than_the_steps(plot, clock, labels):
    assert labels_of(plot, clock, is_calendar=True)[0] == labels


@pytest.mark.skipif(not hasattr(time, "tzset"), reason="the time zone cannot be set")
def test_labels_are_in_the_time_zone_of_the_file_and_not_of_the_computer(plot, monkeypatch):
    clock = dates("2026-05-04T10:00", "2026-05-04T15:00", "m")
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "NPT-5:45")
        time.tzset()
        labels, _ = labels_of(
            plot, clock, is_calendar=True, utc_offsets=lambda rows: 0 * rows - 150
        )
    time.tzset()
    assert labels == ["08:00", "09:00", "10:00", "11:00", "12:00"]


def test_labels_follow_daylight_saving(plot):
    clock = dates("2026-03-01T00", "2026-05-01T00", "h")
    labels_of(plot, clock, is_calendar=True, utc_offsets=lambda rows: 60 + 60 * (rows >= 673))
    plot.zoom_to(9, 12, 0)
    assert labels_of(plot)[0] == ["10:00", "11:00", "12:00"]
    plot.zoom_to(24 * 40 + 9, 24 * 40 + 12, 0)
    assert labels_of(plot)[0] == ["11:00", "12:00", "13:00"]


def test_numbers_are_whole_where_the_steps_are(plot):
    assert labels_of(plot, np.arange(3))[0] == ["0", "1", "2"]
    assert labels_of(plot, np.arange(500, 5500))[0] == ["1,000", "2,000", "3,000", "4,000", "5,000"]
    assert labels_of(plot, np.arange(5, 75) / 100)[0] == [f"0.{n}" for n in range(1, 8)]


def test_times_of_day_go_on_past_midnight(plot):
    labels, _ = labels_of(plot, np.arange(80_000.0, 96_000), is_time_of_day=True)
    assert labels == ["23:00", "24:00", "25:00", "26:00"]


@pytest.mark.parametrize("kind", ["is_calendar", "is_time_of_day", None])
def test_every_zoom_has_labels_and_none_overlap(plot, kind):
    random = np.random.default_rng(0)
    for step in np.geomspace(1e-3, 1e7, 60):
        clock = random.uniform(0, 1e5 if kind == "is_time_of_day" else 2e9) + step * np.arange(300)
        clock = (clock * 1e6).astype(np.int64) if kind == "is_calendar" else clock
        labels, boxes = labels_of(plot, clock, **({kind: True} if kind else {}))
        assert labels, step
        assert not any(map(type(boxes[0]).intersects, boxes, boxes[1:])), (step, labels)
