"""The panels around the views: their room, their keyboard and their words."""

import threading
import weakref

import numpy as np
import pytest
from PySide6.QtCore import QPoint
from PySide6.QtGui import QKeySequence
from PySide6.QtWidgets import QApplication, QLabel, QToolButton

from batchlens.gui import files
from batchlens.gui.main_window import MainWindow
from batchlens.gui.option_names import with_labels
from batchlens.gui.preferences import Preferences
from batchlens.gui.views import probe
from batchlens_resources import SAMPLES
from tests.checks.making import causal, texts
from tests.gui.test_main_window import CTRL, REVIEWS, Key, type_setting

TEMPERATURE = SAMPLES / "temperature.csv"


def test_a_first_window_leaves_room_for_its_title_bar(driver, qtbot, tmp_path):
    window = MainWindow(Preferences(tmp_path / "new.ini"), "light")
    qtbot.addWidget(window)
    assert window.height() <= window.screen().availableSize().height() - 30


def test_a_lecturer_reaches_the_panels_and_the_menus_with_the_mouse(driver):
    window, space = driver.window, driver.window.workspace
    driver.press(driver.open(REVIEWS), Key.Key_F5)
    buttons = {each.text().strip(): each for each in space.trail_bar.findChildren(QToolButton)}
    driver.click(buttons["Settings"])
    assert space.settings.width() >= space.form.minimumSizeHint().width()
    type_setting(driver, "max_length", "5")
    assert driver.document.batch.fields[0].values.shape[1] == 5
    driver.click(buttons["Cell"])
    assert (space.settings.isVisible(), space.selection.isVisible()) == (True, True)
    assert "&Lessons" in [action.text() for action in buttons["Men&u"].menu().actions()]
    driver.click(buttons["Exit"])
    window.resize(1280, 720)  # offscreen, leaving full screen does not bring the size back
    driver.settle()
    assert (window.is_presenting, buttons["Exit"].isVisible()) == (False, False)
    assert (space.settings.isVisible(), space.selection.isVisible()) == (True, False)


def test_a_small_window_keeps_its_settings_usable(driver):
    driver.window.resize(800, 500)
    driver.open(REVIEWS, "probe")
    space = driver.window.workspace
    assert space.form.editors["top_k"].width() > 50
    driver.window.resize(1280, 720)
    driver.settle()
    assert space.form.editors["top_k"].width() > 90


def test_the_selected_cell_opens_on_a_click_and_does_not_move_the_grid(driver):
    grid, panel = driver.open(REVIEWS).grid, driver.window.workspace.selection

    def place():
        return grid.mapTo(driver.window, QPoint()), grid.scrolled()[0].rect(1, 2)

    before = place()
    assert not panel.isVisible()
    driver.click(grid.viewport(), before[1].center().toPoint())
    assert (panel.isVisible(), place()) == (True, before)
    assert panel.text.toPlainText().startswith("Row 1, step 2")
    driver.click(panel.deselect)
    assert (panel.isVisible(), place()) == (False, before)


def test_a_group_of_views_returns_to_its_last_view(driver):
    driver.open(REVIEWS, "reading")
    bar = driver.window.workspace.tabs.bar
    seen = []
    for tabs, key in (
        (bar.groups, Key.Key_Left),
        (bar.views, Key.Key_Right),
        (bar.groups, Key.Key_Right),
        (bar.groups, Key.Key_Left),
    ):
        driver.press(tabs, key)
        seen.append(driver.document.view_name)
    assert seen == ["source", "data", "reading", "data"]


def test_a_rare_setting_is_folded_away_until_it_is_set(driver):
    form = driver.window.workspace.form
    driver.open(REVIEWS)
    assert not form.editors["drop_last"].isVisible()
    driver.open(REVIEWS, drop_last=True)
    assert form.editors["drop_last"].isVisible()


def test_the_findings_take_only_the_room_that_they_need(driver):
    findings = driver.window.workspace.findings
    driver.open(SAMPLES / "sensors.csv")
    several = findings.height()
    driver.open(TEMPERATURE)
    assert findings.rows == []
    assert findings.height() < several * 0.6


@pytest.mark.parametrize(("name", "text"), [("window", "5"), ("split", "0.8,0.2")])
def test_undo_and_redo_work_from_the_field_that_was_just_set(driver, name, text):
    driver.open(TEMPERATURE)
    control = driver.window.workspace.form.editors[name].control
    control.setFocus()
    type_setting(driver, name, text)
    driver.press(control, Key.Key_Z, CTRL)
    assert (driver.document.recipe.options(), control.text()) == ({}, "")
    driver.qtbot.keySequence(control, QKeySequence(QKeySequence.StandardKey.Redo))
    driver.settle()
    assert (list(driver.document.recipe.options()), control.text()) == ([name], text)


def test_stepping_an_automatic_count_starts_from_what_it_came_to(driver):
    driver.open(SAMPLES / "never-stops.json")
    editor = driver.window.workspace.form.editors["vocab_size"]
    editor.show_value(None, "50,257 (tokenizer)", ())
    driver.press(editor.control, Key.Key_Up)
    assert driver.document.recipe.value("vocab_size") == 50_258


def test_a_refused_value_is_explained_in_the_forms_words_and_moves_no_setting(driver):
    driver.open(TEMPERATURE)
    editor = driver.window.workspace.form.editors["split"]
    place = editor.mapTo(driver.window, QPoint())
    type_setting(driver, "split", "most")
    message = driver.window.banner.message
    assert message.isVisible()
    assert message.text().startswith("“Split ratios” must")
    assert "0.8,0.2" in message.text()
    assert editor.mapTo(driver.window, QPoint()) == place


def test_only_options_are_given_their_labels():
    message = "Column 'a --window' of x--stride.csv isn't --odd. Use --missing=-9 or --window 3."
    assert with_labels(message) == (
        "Column 'a --window' of x--stride.csv isn't --odd. Use “Missing codes” -9 or “Window” 3."
    )


def test_tab_goes_from_left_to_right_and_selects_nothing(driver):
    driver.open(REVIEWS, "vocabulary")
    space = driver.window.workspace
    space.toggle(space.selection)
    panels = [space.settings, space.selection, space.tabs, space.findings]
    space.form.editors["tokenizer"].setFocus()
    visited = []
    while (focused := QApplication.focusWidget()) not in visited:
        visited.append(focused)
        driver.press(focused, Key.Key_Tab)
    order = [[panel.isAncestorOf(each) for panel in panels].index(True) for each in visited]
    assert (order, set(order)) == (sorted(order), {0, 1, 2, 3})
    assert driver.view().table in visited
    assert driver.document.selection.token is None
    for expected in reversed(visited):
        driver.press(QApplication.focusWidget(), Key.Key_Backtab)
        assert QApplication.focusWidget() is expected


def test_exporting_tensors_names_the_part(driver, monkeypatch):
    asked = []
    monkeypatch.setattr(files, "ask_where", lambda _, title, __, name, ___: asked.append(name))
    driver.press(driver.open(TEMPERATURE, split="0.8,0.2", part="test"), Key.Key_E, CTRL)
    assert asked == ["temperature-test"]


def test_a_saved_lesson_is_among_the_recent_files(driver, tmp_path, monkeypatch):
    monkeypatch.setattr(files, "ask_where", lambda *_: tmp_path / "mine.lesson")
    driver.press(driver.open(REVIEWS), Key.Key_L, CTRL)
    driver.click(driver.window.classroom.panel.editor.save)
    assert driver.window.preferences.recent == [tmp_path / "mine.lesson"]


def test_a_slow_probe_does_not_leave_the_last_result_on_show(driver, qtbot, monkeypatch):
    view = driver.open(SAMPLES / "cafe.txt", "probe")
    allowed, run = threading.Event(), probe._probe
    monkeypatch.setattr(probe, "_probe", lambda *given: allowed.wait(30) and run(*given))
    driver.document.change(layer="gru")
    qtbot.waitUntil(lambda: not view.errors.grid.panels)
    allowed.set()
    driver.settle()
    assert "GRU" in view.shapes.text()
    assert view.errors.grid.panels


def test_facts_have_room_to_say_where_they_came_from(driver):
    driver.open(SAMPLES / "never-stops.json")
    task = driver.window.workspace.form.editors["task"].control
    assert task.currentText().endswith("(inferred)")
    assert task.width() > task.fontMetrics().horizontalAdvance(task.currentText()) + 20


def test_nothing_found_does_not_hide_what_was_not_checked(driver, tmp_path):
    np.savez(tmp_path / "b.npz", **causal(texts(end=())))
    driver.open(tmp_path / "b.npz")
    panel = driver.window.workspace.findings
    assert "checks skipped" in panel.summary.text()
    (skipped,) = [each for each in panel.findChildren(QLabel) if "Skipped" in each.text()]
    assert "eos-missing" in skipped.text()
    assert skipped.visibleRegion().boundingRect().height() >= skipped.heightForWidth(
        skipped.width()
    )


def test_hidden_views_let_go_of_a_file_that_is_read_again(driver):
    data_view = driver.open(TEMPERATURE, "data")
    driver.view("windows")
    driver.document.change(window=5)
    driver.settle()
    assert driver.view("data") is data_view
    driver.view("windows")
    first_reading = weakref.ref(driver.document.feed.timeline.series)
    driver.document.reload()
    driver.settle()
    driver.qtbot.waitUntil(lambda: first_reading() is None)


def test_no_view_widens_the_window_of_a_small_screen(driver):
    driver.window.resize(1024, 640)
    driver.open(SAMPLES / "never-stops.json")
    for name in ("reading", "attention", f"compare/{SAMPLES / 'never-stops.json'}"):
        view = driver.view(name)
        assert driver.window.width() == 1024
        assert view.controls.height() < 2 * view.fontMetrics().height() + 6, "a second row"
