from xml.etree import ElementTree

import numpy as np
import pytest
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QColor, QWheelEvent
from PySide6.QtSvgWidgets import QSvgWidget
from PySide6.QtWidgets import QApplication

from batchlens.core.series.curves import Curve
from batchlens.core.stretches import Stretches
from batchlens.gui.pictures import save_picture
from batchlens.gui.theme import apply_theme, theme
from batchlens.gui.widgets.layouts import column, holder
from batchlens.gui.widgets.plot import SeriesPlot
from batchlens.gui.widgets.plot_bands import Band
from batchlens.gui.widgets.plot_geometry import TimeAxis
from batchlens.gui.widgets.plot_lanes import Lane
from tests.gui.plots import drag, point_of

MAGENTA = QColor("#ff00ff")


@pytest.fixture
def plot(driver, qtbot):
    plot = SeriesPlot()
    qtbot.addWidget(plot)
    plot.resize(700, 300)
    plot.show()
    return plot


def show(plot, *columns, name="v", **axis):
    lanes = [Lane(Curve(name, values), MAGENTA) for values in columns]
    plot.show_lanes(TimeAxis(0, len(columns[0]), **axis), lanes)
    QApplication.processEvents()


def turn_wheel(plot, point, across=0, up=0):
    """As the window system does: on to the parents until one takes it."""
    keys = Qt.MouseButton.NoButton, Qt.KeyboardModifier.NoModifier
    place, phase = plot.canvas.mapToGlobal(point), Qt.ScrollPhase.NoScrollPhase
    for widget in (plot.canvas, plot):
        turn = QWheelEvent(point, place, QPoint(), QPoint(across, up), *keys, phase, False)
        QApplication.sendEvent(widget, turn)
        if turn.isAccepted():
            return


def magenta_at(driver, plot, y):
    """The pixel columns to the right of the names that have some of it."""
    line = driver.pixels(plot.canvas)[y].astype(int)
    drawn = np.flatnonzero(line[:, 0] - line[:, 1] > 30)
    return drawn[drawn >= plot.box.x()]


def test_a_spike_in_a_million_rows_shows_at_every_zoom(driver, plot):
    values = np.zeros(1_000_000)
    values[654_321] = 1
    show(plot, values)
    for _ in range(8):
        point, width = point_of(plot, 654_321), np.ptp(plot.range)
        assert abs(magenta_at(driver, plot, 120).mean() - point.x()) <= 2
        turn_wheel(plot, point, up=480)
        assert np.ptp(plot.range) < width / 3


def test_panning_and_zooming_stop_at_the_ends_and_at_four_steps(driver, qtbot, plot):
    show(plot, np.arange(100.0))
    plot.set_range(40, 60)
    drag(qtbot, plot.canvas, point_of(plot, 45).toPoint(), point_of(plot, 55).toPoint())
    assert plot.range == pytest.approx((30, 50), abs=0.1)
    turn_wheel(plot, point_of(plot, 40), across=5000)
    assert plot.range == pytest.approx((-0.5, 19.5))
    turn_wheel(plot, point_of(plot, 10), up=5000)
    nearest = plot.range
    turn_wheel(plot, point_of(plot, 10), up=120)
    assert (np.ptp(nearest), plot.range) == (pytest.approx(4), pytest.approx(nearest))
    qtbot.mouseDClick(plot.canvas, Qt.MouseButton.LeftButton)
    qtbot.mouseRelease(plot.canvas, Qt.MouseButton.LeftButton)
    assert plot.range == (-0.5, 99.5)


def test_keys_zoom_about_the_grip(driver, qtbot, plot):
    show(plot, np.arange(100.0))
    plot.show_bands([], (80, 81))
    before = point_of(plot, 80).x()
    driver.click(plot.canvas)
    for key, width in [("+", 50), ("=", 25), ("-", 50), ("0", 100)]:
        qtbot.keyClicks(plot.focusProxy(), key)
        assert (np.ptp(plot.range), point_of(plot, 80).x()) == pytest.approx((width, before))


def test_hundreds_of_columns_scroll_by_wheel_and_keys(driver, plot):
    show(plot, *np.eye(300))

    def top_lane_peaks_at():
        return round(plot.box.mapSceneToView(QPointF(magenta_at(driver, plot, 28).mean(), 0)).x())

    assert top_lane_peaks_at() == 0
    turn_wheel(plot, QPointF(10, 100), up=-120 * 50)
    assert (top_lane_peaks_at(), np.ptp(plot.range)) == (50, 300)
    driver.press(plot.focusProxy(), Qt.Key.Key_Up)
    assert top_lane_peaks_at() == 49


@pytest.mark.parametrize("step", [1e-3, 1, 10**9, 10**13])
def test_regions_and_clicks_meet_their_rows_at_any_scale(driver, qtbot, plot, step):
    show(plot, np.full(10**6, np.nan), clock=step * (10**5 + np.arange(1e6)))
    plot.show_bands([Band.region(500_000, 500_002, MAGENTA)])
    assert abs(magenta_at(driver, plot, 100).mean() - point_of(plot, 500_000).x()) <= 2
    plot.show_bands([Band.region(0, 500_002, MAGENTA)])
    plot.zoom_to(500_000, 500_004, 0)
    drawn = magenta_at(driver, plot, 100)
    assert len(drawn) == pytest.approx(plot.box.width() / 2, abs=2)
    assert drawn[0] == plot.box.x()
    with qtbot.waitSignal(plot.row_clicked) as clicked:
        driver.click(plot.canvas, QPoint(int(drawn[-1]) - 5, 100))
    assert clicked.args == [500_001]


def test_a_million_stretches_are_shaded(driver, plot):
    show(plot, np.full(4 * 10**6, np.nan))
    plot.show_bands([Band(Stretches.of_rows(np.arange(0, 2 * 10**6, 2)), MAGENTA)])
    assert len(magenta_at(driver, plot, 100)) == pytest.approx(plot.box.width() / 2, abs=2)


def test_a_linked_plot_shares_the_time_axis(driver, qtbot):
    upper, lower = SeriesPlot(), SeriesPlot()
    page = holder(column(upper, lower))
    qtbot.addWidget(page)
    page.resize(700, 500)
    page.show()
    for plot in (upper, lower):
        show(plot, np.eye(100)[60])
    lower.box.setXLink(upper.box)
    upper.zoom_to(50, 65, 0)
    for plot in (upper, lower):
        assert abs(magenta_at(driver, plot, 100).mean() - point_of(upper, 60).x()) <= 2


def test_it_follows_the_theme(driver, plot):
    show(plot, np.zeros(5))
    apply_theme("dark")
    driver.settle()
    assert QColor(*driver.pixels(plot.canvas)[60, 300].tolist()).name() == theme().canvas
    apply_theme("light")


def test_an_svg_has_lines_and_names_as_text(plot, tmp_path):
    show(plot, np.sin(np.arange(50.0)), name="<b>a&b")
    save_picture(plot, tmp_path / "plot.svg")
    root = ElementTree.parse(tmp_path / "plot.svg").getroot()
    assert {"<b>a&b", "20"} <= {text.text for text in root.findall(".//{*}text")}
    assert len(root.findall(".//{*}polyline")) >= 49
    assert not root.findall(".//{*}image")


def test_moving_a_band_does_not_draw_the_lanes_again(driver, plot, monkeypatch):
    show(plot, np.zeros(100))
    before, drawn = driver.pixels(plot.canvas), []
    monkeypatch.setattr("batchlens.gui.widgets.plot.draw_lanes", lambda *given: drawn.append(given))
    plot.show_bands([Band.region(2, 6, MAGENTA)])
    assert (driver.pixels(plot.canvas) != before).any()
    assert drawn == []
    plot.zoom_to(2, 6)
    driver.settle()
    driver.settle()
    assert len(drawn) == 1


def test_a_region_keeps_its_place_in_an_svg(driver, plot, tmp_path):
    microseconds = 1_790_000_123_000_000 + 60_000_000 * np.arange(50)
    show(plot, np.full(50, np.nan), clock=microseconds, is_calendar=True)
    plot.show_bands([Band.region(10, 14, MAGENTA)])
    save_picture(plot, tmp_path / "plot.svg")
    picture = QSvgWidget(str(tmp_path / "plot.svg"))
    picture.resize(plot.size())
    drawn = np.flatnonzero(driver.pixels(picture)[100, :, 1] < 230)
    assert drawn[[0, -1]] == pytest.approx(magenta_at(driver, plot, 100)[[0, -1]], abs=1)


def test_dragging_the_ruler_pans(driver, qtbot, plot):
    show(plot, np.arange(100.0))
    plot.set_range(40, 60)
    ends = (QPoint(round(point_of(plot, row).x()), plot.canvas.height() - 8) for row in (45, 55))
    drag(qtbot, plot.canvas, *ends)
    assert plot.range == pytest.approx((30, 50), abs=0.1)


def test_single_precision_values_get_their_dots(driver, plot):
    show(plot, np.array([0, np.nan, 1, np.nan, 2], np.float32))
    drawn = magenta_at(driver, plot, round(plot.lanes_area.center().y()))
    assert drawn.mean() == pytest.approx(point_of(plot, 2).x(), abs=2)
