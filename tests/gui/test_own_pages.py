"""Pages of one's own: what they keep of a view, and the figure that they show."""

import random
from pathlib import Path

import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QImage
from PySide6.QtWidgets import QCheckBox, QComboBox, QLabel, QLineEdit, QSlider

from batchlens.cli import main
from batchlens.gui.stage import camera
from batchlens.gui.widgets.editors import Editor
from batchlens.gui.widgets.grid import CellGrid
from batchlens.readers.stored.lessons import read_lesson, save_lesson
from batchlens_resources import SAMPLES

STORED = Path(__file__).parents[1] / "readers/stored/lessons"


def reopened(driver, path, page=0):
    driver.open(SAMPLES / "temperature.csv")
    driver.window.lessons.start(read_lesson(path), page)
    driver.settle()
    return driver.window.classroom.stage


def inspected(driver):
    driver.press(driver.window, Qt.Key.Key_I)
    return driver.view()


def kept_as_a_page(driver, tmp_path):
    driver.window.classroom.panel.editor.add_page()
    save_lesson(tmp_path / "mine.lesson", driver.window.lessons.lesson)
    reopened(driver, tmp_path / "mine.lesson")
    return inspected(driver)


def look_alike(one, other):
    """The edges of letters may be smoothed a little differently."""
    first, second = (np.array(picture.constBits(), np.int16) for picture in (one, other))
    return one.size() == other.size() and np.abs(first - second).max() < 64


def controls_of(view, kind):
    settings = [one for editor in view.findChildren(Editor) for one in editor.findChildren(kind)]
    own = (one for one in view.findChildren(kind) if one not in settings)
    return [one for one in own if one.isVisible() and one.isEnabled()]


@pytest.mark.parametrize(
    ("sample", "name"),
    [
        ("reviews.txt", "batch"),
        ("reviews.txt", "attention"),
        ("reviews.txt", "vocabulary"),
        ("reviews.txt", "reading"),
        ("reviews.txt", "order/buffer"),
        ("seeds.csv", "features"),
    ],
)
def test_whatever_the_user_set_comes_back(driver, qtbot, tmp_path, sample, name):
    def held(view):
        lines = [one for one in controls_of(view, QLineEdit) if one.accessibleName()]
        return (
            [one.isChecked() for one in controls_of(view, QCheckBox)],
            [one.currentText() for one in controls_of(view, QComboBox)],
            [one.value() for one in controls_of(view, QSlider)],
            [one.text() for one in lines],
        )

    view = driver.open(SAMPLES / sample, name)
    untouched = held(view)
    for box in controls_of(view, QCheckBox):
        box.click()
    for box in controls_of(view, QComboBox):
        driver.press(box, Qt.Key.Key_End)
    for slider in controls_of(view, QSlider):
        slider.setValue(7)
    for line in filter(QLineEdit.accessibleName, controls_of(view, QLineEdit)):
        qtbot.keyClicks(line, "ea")
    driver.settle()
    before = held(view)
    assert held(kept_as_a_page(driver, tmp_path)) == before != untouched


def test_a_grid_comes_back_zoomed_to_the_same_cells(driver, tmp_path):
    view = driver.open(SAMPLES / "reviews.txt", "batch")
    view.grid.set_zoom(3)
    view.grid.scroll_to(9, 4)
    row, column, zoom, *_ = kept_as_a_page(driver, tmp_path).findChild(CellGrid).shown_part()
    assert (round(row), round(column), round(zoom)) == (9, 4, 3)


def test_a_plot_comes_back_with_its_stretch_of_time(driver, tmp_path):
    plot = driver.open(SAMPLES / "sales.csv", "windows", window=7).plot
    plot.zoom_to(60, 70)
    stretch = plot.range
    assert kept_as_a_page(driver, tmp_path).plot.range == pytest.approx(stretch)


def test_a_table_comes_back_sorted_and_scrolled(driver, tmp_path):
    table = driver.open(SAMPLES / "reviews.txt", "vocabulary").table
    table.horizontalHeader().setSortIndicator(1, Qt.SortOrder.DescendingOrder)
    driver.settle()
    table.verticalScrollBar().setValue(table.verticalScrollBar().maximum() // 2)
    top = table.rowAt(0)
    table = kept_as_a_page(driver, tmp_path).table
    assert table.horizontalHeader().sortIndicatorSection() == 1
    assert table.rowAt(0) == pytest.approx(top, abs=1)


def test_controls_that_make_no_sense_are_passed_over(driver):
    view, dice = driver.open(SAMPLES / "reviews.txt", "batch"), random.Random(0)
    words = ["", "x", "nan", "-1", "1e300", "9" * 30, "0 0 0 0 0", "1e300 -5 1e-300 0 inf"]
    for _ in range(30):
        view.restore({name: dice.choice(words) for name in view.kept_controls()})
        driver.settle()
    assert (view.showing.currentData(), driver.document.problem) == ("both", None)


def test_the_controls_of_version_3_keep_their_meaning(driver):
    reopened(driver, STORED / "version-3.lesson")
    view = inspected(driver)
    assert view.showing.currentData() == "ids"
    assert [one.field.name for one in view.panels] == ["input_ids"]
    driver.window.lessons.go_to(1)
    driver.settle()
    assert driver.view().sentence.text() == "cold tea"


def test_every_stored_control_still_has_its_name(driver):
    """If this fails, add the old name to _RENAMED_CONTROLS in readers/stored/lessons.py."""
    player = driver.window.lessons
    player.start(read_lesson(STORED / "version-4.lesson"))
    player.switch_stage()
    for index, page in enumerate(player.pages):
        player.go_to(index)
        driver.settle()
        assert page.controls.keys() <= driver.view().kept_controls().keys(), page.view


def test_an_old_page_is_a_caption_and_a_cropped_figure(driver):
    stage = reopened(driver, STORED / "version-1.lesson", 6)
    right, wrong = stage.canvas.slide.panes
    assert (stage.isVisible(), driver.window.workspace.isVisible()) == (True, False)
    assert (right.caption[:18], wrong.mistake) == ("A mask of all ones", "Use a mask of ones")
    assert not look_alike(right.figure, wrong.figure)
    # Four rows of a mask leave most of the view's height blank.
    assert wrong.figure.height() < 0.6 * wrong.figure.width()
    assert driver.document.recipe == driver.window.lessons.page.recipe


def test_what_is_changed_in_the_inspector_shows_on_the_stage(driver):
    stage = reopened(driver, STORED / "version-3.lesson")
    first = stage.canvas.slide.panes[0].figure
    inspected(driver)
    inspected(driver)
    assert look_alike(stage.canvas.slide.panes[0].figure, first)
    driver.press(inspected(driver).showing, Qt.Key.Key_End)
    driver.window.lessons.switch_stage()
    driver.settle()
    assert not look_alike(stage.canvas.slide.panes[0].figure, first)


def test_a_larger_export_is_the_same_figure_and_sharper(application, tmp_path):
    def drawn(size):
        path, lesson = str(tmp_path / f"{size}.png"), str(STORED / "version-1.lesson")
        assert main(["render", "--lesson", lesson, "--size", size, "-o", path]) == 0
        return QImage(path)

    def grey(image, width):
        image = image.scaledToWidth(width, Qt.TransformationMode.SmoothTransformation)
        image = image.convertToFormat(QImage.Format.Format_Grayscale8)
        return np.array(image.constBits(), float).reshape(-1, width)

    small, large = drawn("1280x720"), drawn("3840x2160")
    assert np.abs(grey(small, 160) - grey(large, 160)).mean() < 1
    edges = [np.abs(np.diff(grey(one, 3840)[600:1800])).max() for one in (small, large)]
    assert edges[1] > 1.5 * edges[0]


def test_presenting_a_new_page_closes_the_editor_and_keeps_the_figure(driver):
    def figure_size():
        figure = driver.window.classroom.stage.canvas.slide.panes[0].figure
        return figure.deviceIndependentSize().toTuple()

    player = driver.window.lessons
    driver.open(SAMPLES / "cafe.txt", "attention")
    driver.window.classroom.panel.editor.add_page()
    driver.press(driver.window, Qt.Key.Key_F5)
    assert (player.is_on_stage, player.is_editing) == (True, False)
    presented = figure_size()
    driver.press(driver.window, Qt.Key.Key_F5)
    assert figure_size() == pytest.approx(presented, rel=0.1)


def test_a_reloaded_file_is_drawn_again(driver, tmp_path):
    (data := tmp_path / "tea.txt").write_text("hot tea\n")
    driver.open(data, "batch")
    driver.window.classroom.panel.editor.add_page()
    driver.window.lessons.switch_stage()
    driver.settle()
    canvas = driver.window.classroom.stage.canvas
    first = canvas.slide.panes[0].figure
    data.write_text("hot tea\ncold milk please\n")
    driver.window.files.reload()
    driver.settle()
    assert not look_alike(canvas.slide.panes[0].figure, first)


@pytest.mark.parametrize(
    ("name", "hint"),
    [("attention", "Choose a cell"), ("encoding", "Drag the line"), ("run", "Click the plot")],
)
def test_a_figure_does_not_ask_to_be_clicked(driver, tmp_path, monkeypatch, name, hint):
    def words_of(view):
        return " ".join(one.text() for one in view.findChildren(QLabel))

    pictured, crop = [], camera._cropped
    monkeypatch.setattr(
        camera, "_cropped", lambda view, *rest: pictured.append(words_of(view)) or crop(view, *rest)
    )
    driver.open(SAMPLES / "reviews.txt", name)
    assert hint in words_of(kept_as_a_page(driver, tmp_path))
    assert pictured
    assert hint not in " ".join(pictured)
