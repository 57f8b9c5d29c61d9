import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QPushButton

from batchlens.core.series.windows import DropReason
from batchlens.gui.theme import theme
from batchlens.gui.views.parts.window_stack import field_colour
from tests.gui.plots import drag, point_of
from tests.series_tables import hours, shops


@pytest.fixture
def readings(tmp_path):
    """Forty hourly rows holding 0.5, 1.5, ...; row 10 is empty, and a gap comes before row 30."""
    times = hours([*range(30), *range(40, 50)]).astype("datetime64[s]")
    lines = [f"{time},{'' if row == 10 else row + 0.5}" for row, time in enumerate(times)]
    path = tmp_path / "readings.csv"
    path.write_text("\n".join(["time,load", *lines]))
    return path


def at_row(view, row):
    return point_of(view.plot, row).toPoint()


def first_value(view):
    return view.table.texts(0)[1]


def columns_in(pixels, colour):
    return np.flatnonzero((pixels == QColor(colour).getRgb()[:3]).all(axis=-1).any(axis=0))


def test_the_window_and_its_target_are_drawn_over_their_rows(driver, readings):
    view = driver.open(readings, "windows", window=4, horizon=2)
    driver.click(view.bar.next)
    header = driver.pixels(view.plot.canvas)[:1]
    for colour, rows in [(field_colour("x"), [1, 2, 3, 4]), (field_colour("y"), [5, 6])]:
        drawn = columns_in(header, colour)
        assert [row for row in range(40) if at_row(view, row).x() in drawn] == rows
    shown = [view.table.texts(step)[1] for step in range(6)]
    assert shown == ["1.5", "2.5", "3.5", "4.5", "5.5", "6.5"]
    assert view.bar.shapes.text().startswith("x (24, 4, 1) → y (24, 2, 1)")
    assert view.stack.caption().endswith("share 3 of 4 inputs")
    assert view.copy_text().splitlines()[0].startswith("x = torch.tensor([[1.5]")


def test_dragging_clicking_and_keys_move_the_window_and_the_selection(driver, qtbot, readings):
    view = driver.open(readings, "windows", window=4, batch_size=5)
    canvas = view.plot.canvas
    drag(qtbot, canvas, at_row(view, 1), at_row(view, 15))
    driver.settle()
    assert first_value(view) == "14.5"
    selection = driver.document.selection
    assert driver.document.batch.named("x").values[selection.row, 0, 0] == 14.5
    driver.click(canvas, at_row(view, 22))
    assert first_value(view) == "20.5"
    driver.press(view.plot.canvas, Qt.Key.Key_Left)
    assert first_value(view) == "19.5"
    driver.click(view.stack, view.stack.boxes[view.item - 1].center().toPoint())
    assert first_value(view) == "18.5"
    driver.press(view.plot.canvas, Qt.Key.Key_End)
    assert first_value(view) == "35.5"


def test_play_runs_to_the_last_window_and_stops(driver, qtbot, readings):
    view = driver.open(readings, "windows", window=4, stride=15, gaps="allow")
    driver.click(view.bar.play)
    qtbot.waitUntil(lambda: view.bar.play.icon_name == "play")
    assert first_value(view) == "30.5"


def test_a_reason_in_the_ledger_shades_the_rows_of_its_windows(driver, readings):
    view = driver.open(readings, "windows", window=2)
    view.plot.show_all()
    assert view.ledger.formula.text() == (
        "(40 rows − 2 window − 1 horizon) // 1 stride + 1 = 38 candidates"
    )
    button = view.ledger.buttons[DropReason.MISSING]
    assert (view.ledger.kept.text(), button.text()) == ("= 33 kept", "+ 3 missing value")
    before = driver.pixels(view.plot.canvas)
    driver.click(button)
    changed = (driver.pixels(view.plot.canvas) != before).any(axis=(0, 2))
    assert [row for row in range(40) if changed[at_row(view, row).x()]] == [8, 9, 10, 11, 12]


def test_filled_points_and_the_scaler_are_shown(driver, readings):
    view = driver.open(readings, "windows", window=12, fill="forward", scale="minmax")
    assert view.table.model().headerData(1, Qt.Orientation.Horizontal) == "load\n(v−0.5)/39"
    assert view.table.texts(10)[1] == f"filled {np.float32(9 / 39):.7g}"
    above_the_ticks = driver.pixels(view.plot.canvas)[:-30]
    ring = columns_in(above_the_ticks, theme().error)
    assert abs(ring.mean() - at_row(view, 10).x()) <= 1.5


def test_a_click_in_another_part_shows_that_part(driver, readings):
    view = driver.open(readings, "windows", window=2, split="0.5,0.5")
    view.plot.show_all()
    driver.click(view.plot.canvas, at_row(view, 35))
    assert (driver.document.recipe.splitting.part, first_value(view)) == ("test", "34.5")


def test_a_finding_leads_to_its_place(driver, tmp_path):
    times = hours([*range(900), *range(910, 1000)]).astype("datetime64[s]")
    path = tmp_path / "long.csv"
    path.write_text("time,load\n" + "".join(f"{t},{n % 7}.5\n" for n, t in enumerate(times)))
    driver.open(path, "batch")
    (finding,) = driver.document.report.findings
    driver.document.show_place(finding, finding.places[0])
    driver.settle()
    shown = driver.view().plot.viewport
    assert 850 < shown.first < 899 < 900 < shown.stop < 950


def test_choosing_another_series(driver, tmp_path):
    times = hours(range(8)).astype("datetime64[s]")
    levels = {"east": 10, "west": 70}
    rows = [f"{t},{name},{v + n}.5" for n, t in enumerate(times) for name, v in levels.items()]
    path = tmp_path / "sites.csv"
    path.write_text("\n".join(["time,site,level", *rows]))
    view = driver.open(path, "windows", window=3)
    series = view.series.table
    driver.press(series, Qt.Key.Key_Down)
    assert (series.texts(series.current), first_value(view)) == (["west", "5", "0"], "70.5")
    driver.click(view.bar.previous)
    assert (series.texts(series.current)[0], first_value(view)) == ("east", "14.5")


@pytest.fixture
def panel(tmp_path):
    frame = shops()
    frame.loc[frame["shop"] == "Ash", "units"] = None
    frame.to_csv(tmp_path / "shops.csv", index=False)
    return tmp_path / "shops.csv"


def find_series(driver, view, text):
    view.series.search.setText(text)
    driver.press(view.series.search, Qt.Key.Key_Return)


def test_a_series_without_windows_says_why_and_shows_none(driver, panel):
    view = driver.open(panel, "windows", window=3)
    driver.click(view.bar.next)
    find_series(driver, view, "as")
    assert (view.series.table.count, view.series.table.texts(0)) == (1, ["Ash", "none", "35"])
    assert view.stack.note == "'Ash' gives no window. All are dropped (missing value: 35)."
    assert (view.table.count, view.plot.grip, view.copy_text()) == (0, None, None)
    assert view.plot.axis.first == 40
    find_series(driver, view, "")
    assert (view.stack.note, view.table.count, view.plot.grip) == ("", 4, (0, 4))
    driver.click(view.series.worst_first)
    assert view.series.table.texts(0)[0] == "Ash"


def test_choosing_a_held_out_series_shows_its_part(driver, panel):
    view = driver.open(panel, "windows", window=3, split="0.7,0.3", split_by="series", shuffle=True)
    find_series(driver, view, "oak")
    assert (driver.document.recipe.splitting.part, view.plot.grip) == ("test", (78, 82))


def test_each_series_shows_its_own_scaler(driver, panel):
    view = driver.open(panel, "windows", window=3, scale="minmax", scale_per_series=True)
    find_series(driver, view, "oak")
    lowest = shops().groupby("shop")["units"].min()["Oak"]
    assert view.table.columns[1].subtitle.startswith(f"(v−{lowest:.4g})")


def test_known_inputs_are_shaded_over_the_horizon_in_their_own_lanes(driver, panel):
    view = driver.open(panel, "windows", window=5, horizon=5, features="units", known="price")
    area, pixels = view.plot.lanes_area, driver.pixels(view.plot.canvas).astype(int)

    def tint(lane, row):
        top = round(area.top() + lane * area.height() / 2) + 2
        red, _, blue = pixels[top, at_row(view, row).x()]
        return np.sign(red - blue)

    assert [[tint(lane, row) for row in (2, 7, 12)] for lane in (0, 1)] == [[-1, 1, 0], [0, -1, 0]]
    assert view.bar.shapes.text().startswith("x (57, 5, 1), x_future (57, 5, 1) → y (57, 5, 1)")
    driver.click(view.table.viewport(), view.table.cell_rect(6, 2).center())
    chosen = driver.document.selection
    assert (chosen.field, chosen.step, chosen.feature, view.table.current) == ("x_future", 1, 0, 6)


def test_the_stack_lies_on_the_axis_of_the_plot(driver, readings):
    view = driver.open(readings, "windows", window=4, horizon=2)
    view.plot.zoom_to(0, 10, 0)
    driver.click(view.bar.next)
    line = round(view.stack.boxes[view.item].top()) + 1
    drawn = columns_in(driver.pixels(view.stack)[line : line + 1], field_colour("y"))
    assert [row for row in range(10) if at_row(view, row).x() in drawn] == [5, 6]


def test_folds_are_bars_under_the_plot_and_can_be_chosen(driver, readings):
    view = driver.open(readings, "windows", window=2, folds=3)
    view.plot.show_all()
    driver.click(view.folds, view.folds.box_of(0).center().toPoint())
    assert driver.document.recipe.splitting.fold == 1
    pixels = driver.pixels(view.folds)
    for fold, stop in enumerate([20, 30, 40]):
        line = pixels[round(view.folds.box_of(fold).top()) + 1]
        assert [row for row in range(40) if line[at_row(view, row).x()].min() < 250] == [
            *range(stop)
        ]
    driver.press(view.folds, Qt.Key.Key_Down)
    assert driver.document.recipe.splitting.fold == 2


def test_a_plain_file_shows_none_of_the_rare_parts(driver, readings):
    view = driver.open(readings, "windows")
    form = driver.window.workspace.form
    assert not any(one.isVisible() for one in (view.folds, view.series, form.editors["resample"]))
    driver.click(form.unfolders["windowing"])
    assert (form.editors["resample"].isVisible(), form.editors["known"].isVisible()) == (
        True,
        False,
    )


def test_losing_every_window_offers_a_way_out(driver, readings):
    view = driver.open(readings, "windows", window=25, horizon=6)
    assert "time gap: 10" in view.explanation.text()
    driver.click(view.findChildren(QPushButton)[-1])
    assert not view.explanation.isVisible()
    assert (view.bar.number.text(), first_value(view)) == ("window 1 of 15", "0.5")


def test_the_values_follow_a_change_of_scale(driver, readings):
    view = driver.open(readings, "windows", window=4)
    assert first_value(view) == "0.5"
    driver.document.change(scale="minmax")
    driver.settle()
    assert first_value(view) == "0"


def test_a_value_is_selected_by_mouse_and_by_keys(driver, readings):
    table = driver.open(readings, "windows", window=2, horizon=2).table
    driver.click(table.viewport(), table.cell_rect(1, 1).center())
    driver.press(table, Qt.Key.Key_Down)
    chosen = driver.document.selection
    assert (chosen.field, chosen.step, chosen.feature, table.current) == ("y", 0, 0, 2)
    assert table.texts(2) == ["y 0   2025-06-02 02:00", "2.5"]


def test_the_axis_names_are_whole_when_the_counts_are_long(driver, tmp_path):
    path = tmp_path / "long.csv"
    path.write_text("step,load\n" + "".join(f"{n},{n % 97}.5\n" for n in range(120_000)))
    shapes = driver.open(path, "windows", window=168, horizon=24).bar.shapes
    flags = Qt.TextFlag.TextWordWrap if shapes.wordWrap() else 0
    assert shapes.rect().contains(
        shapes.fontMetrics().boundingRect(shapes.rect(), flags, shapes.text())
    )
