"""How the Windows view shares its room and its time axis among the plot, the stack and the rest."""

import numpy as np
import pytest

from batchlens.gui.views.parts.window_stack import field_colour
from tests.gui.plots import drag, point_of


@pytest.fixture
def steps(tmp_path):
    path = tmp_path / "steps.csv"
    path.write_text("step,load\n" + "".join(f"{n},{n % 17}.5\n" for n in range(400)))
    return path


def test_a_plain_file_gives_the_plot_the_whole_width(driver, steps):
    view = driver.open(steps, "windows")
    assert not view.table.isVisible()
    assert view.plot.width() > 0.95 * view.width()
    driver.click(view.bar.values)
    assert view.table.isVisible()
    assert view.plot.width() < 0.8 * view.width()


def test_the_scaler_is_told_under_the_values(driver, steps):
    view = driver.open(steps, "windows", scale="minmax")
    assert view.stack.caption().startswith("load as (v−0.5)/16")


@pytest.mark.parametrize("window", [2, 20, 27, 33, 40, 300])
def test_the_latest_window_is_whole_in_sight(driver, steps, window):
    plot = driver.open(steps, "windows", latest=True, window=window, horizon=3).plot
    left, right = plot.axis.extent(*plot.grip)
    assert plot.range[0] <= left < right <= plot.range[1]


def assert_stack_is_under_its_rows(driver, view):
    rows, line = view.plot.grip, round(view.stack.boxes[view.item].top()) + 1
    is_target = (driver.pixels(view.stack)[line] == field_colour("y").getRgb()[:3]).all(axis=-1)
    assert np.flatnonzero(is_target).mean() == pytest.approx(
        point_of(view.plot, rows[1] - 1).x(), abs=2
    )


@pytest.mark.parametrize("window", [4, 24, 96])
def test_the_stack_stays_on_the_axis_of_the_plot(driver, steps, window):
    view = driver.open(steps, "windows", window=window)
    assert np.ptp(view.plot.range) < max(2.1 * window, 40)
    for act in (
        lambda: view.go_to(200),
        view.plot.show_all,
        lambda: view.plot.zoom(2),
        view.bar.fit.click,
    ):
        act()
        driver.settle()
        assert_stack_is_under_its_rows(driver, view)
    assert np.ptp(view.plot.range) < max(2.1 * window, 40)


def test_the_zoom_follows_the_window_until_the_user_zooms(driver, steps):
    view = driver.open(steps, "windows", window=4)
    driver.document.change(window=100)
    driver.settle()
    assert np.ptp(view.plot.range) > 101
    view.plot.show_all()
    driver.document.change(window=4)
    driver.settle()
    assert view.plot.range == view.plot.full_range


def test_the_overview_moves_the_plot_and_the_window(driver, qtbot, steps):
    view = driver.open(steps, "windows", window=4, split="0.8,0.2")
    overview, span = view.overview, np.ptp(view.plot.range)
    drag(qtbot, overview.canvas, *(point_of(overview, row).toPoint() for row in (10, 210)))
    driver.settle()
    assert view.plot.range == pytest.approx((200, 200 + span), abs=2)
    assert view.item == pytest.approx(200 + span / 2, abs=4)
    driver.click(overview.canvas, point_of(overview, 360).toPoint())
    assert driver.document.recipe.splitting.part == "test"
    assert view.plot.grip[0] == pytest.approx(358, abs=2)
    assert overview.grip[0] < view.plot.grip[0] < overview.grip[1] < 400
    assert overview.range == overview.full_range
    assert_stack_is_under_its_rows(driver, view)


def test_a_short_series_needs_no_overview(driver, steps):
    view = driver.open(steps, "windows", window=4, first_rows=30)
    assert (view.overview.isVisible(), view.plot.range) == (False, view.plot.full_range)


def test_there_is_room_for_a_longer_series_in_the_batch(driver, tmp_path):
    rows = [f"{name},{n},{n % 7}.5" for name, count in [("a", 20), ("b", 50)] for n in range(count)]
    (tmp_path / "two.csv").write_text("\n".join(["unit,step,load", *rows]))
    view = driver.open(tmp_path / "two.csv", "windows", whole_series=True)
    assert view.plot.range == pytest.approx((-0.5, 49.5))


def test_a_window_across_a_gap_is_given_room(driver, tmp_path):
    rows = [f"{n + 300 * (n >= 500)},{n % 7}.5" for n in range(1000)]
    (tmp_path / "gap.csv").write_text("\n".join(["step,load", *rows]))
    view = driver.open(tmp_path / "gap.csv", "windows", window=10, gaps="allow")
    view.go_to(495)
    assert view.plot.range[0] < 495 < 805 < view.plot.range[1]


def test_a_kept_zoom_comes_back_and_no_zoom_fits_the_windows_again(driver, steps):
    plot = driver.open(steps, "windows", window=4).plot
    fitted, unzoomed = plot.range, plot.shown_part()
    plot.show_part([100, 200])
    assert plot.shown_part() == (100, 200)
    plot.show_part(unzoomed)
    assert plot.range == pytest.approx(fitted)
