import gc
import weakref

import pytest
from PySide6.QtCore import QMimeData, QPoint, QPointF, Qt, QUrl
from PySide6.QtGui import QDropEvent, QGuiApplication
from PySide6.QtWidgets import QAbstractButton, QApplication, QFileDialog, QMessageBox, QWidget

from batchlens.gui.crashes import CrashReporter
from batchlens.gui.help import Manual
from batchlens.gui.main_window import MainWindow
from batchlens.gui.preferences import Preferences
from batchlens.gui.tabs import tabs_for
from batchlens.readers import opening
from batchlens_resources import MANUAL, SAMPLES
from tests.held_reading import hold_reading

Key, CTRL = Qt.Key, Qt.KeyboardModifier.ControlModifier
REVIEWS = SAMPLES / "reviews.txt"


def type_setting(driver, name, text):
    control = driver.window.workspace.form.editors[name].control
    driver.press(control, Key.Key_A, CTRL)
    driver.qtbot.keyClicks(control, text)
    driver.press(control, Key.Key_Return)


def width(driver):
    return driver.document.batch.fields[0].values.shape[1]


@pytest.fixture
def slow_reading(monkeypatch):
    return hold_reading(monkeypatch)


def test_a_setting_applies_at_once_and_can_be_undone(driver):
    view = driver.open(REVIEWS)
    before = width(driver)
    type_setting(driver, "max_length", "5")
    assert width(driver) == 5
    driver.press(view.grid, Key.Key_Z, CTRL)
    assert width(driver) == before
    driver.document.redo()
    driver.settle()
    assert width(driver) == 5


def test_a_window_longer_than_the_series_keeps_the_last_good_view(driver):
    driver.open(SAMPLES / "temperature.csv", window=5)
    type_setting(driver, "window", "20")
    assert "14" in driver.window.banner.message.text()
    assert width(driver) == 5
    driver.click(driver.window.banner.buttons[-1])
    assert not driver.window.banner.isVisible()
    assert driver.document.recipe.windowing.window == 5


@pytest.mark.parametrize(
    ("content", "cause"), [(None, "bad"), (b"", "empty"), (bytes(range(256)) * 9, "binary")]
)
def test_a_bad_file_is_explained_and_the_open_data_stays(driver, tmp_path, content, cause):
    driver.open(REVIEWS, max_length=5)
    if content is not None:
        (tmp_path / "bad.txt").write_bytes(content)
    driver.open(tmp_path / "bad.txt")
    assert cause in driver.window.banner.message.text()
    assert (driver.document.source, driver.document.recipe.padding.max_length) == (REVIEWS, 5)


def test_the_window_asks_whether_the_day_or_the_month_comes_first(driver, tmp_path):
    (tmp_path / "d.csv").write_text(
        "day,v\n02/01/2026,1\n05/03/2026,2\n06/08/2026,3\n10/12/2026,4\n"
    )
    driver.open(tmp_path / "d.csv")
    (day_first,) = [b for b in driver.window.banner.buttons if b.text().lower().startswith("day")]
    driver.click(day_first)
    assert driver.document.feed.describe()["first_time"].startswith("2026-01-02")


def test_cancel_keeps_what_was_open(driver, slow_reading):
    driver.open(REVIEWS, first_rows=9)
    driver.document.open(SAMPLES / "cafe.txt")
    driver.qtbot.waitUntil(driver.window.activity.isVisible)
    driver.click(driver.window.activity.cancel)
    assert (driver.document.source, driver.document.feed.item_count) == (REVIEWS, 9)
    assert driver.document.recipe == driver.document.feed.recipe


def test_a_large_file_shows_its_first_rows_as_provisional(driver, slow_reading, monkeypatch):
    monkeypatch.setattr(opening, "_SLOW_BYTES", 0)
    monkeypatch.setattr(opening, "_PREVIEW_ROWS", 3)
    driver.document.open(REVIEWS)
    trail = driver.window.workspace.trail
    driver.qtbot.waitUntil(lambda: "provisional: first 3 rows" in trail.text())
    assert driver.document.batch.size == 3
    slow_reading.set()
    driver.settle()
    assert "provisional" not in trail.text()
    assert driver.document.batch.size == 32


def test_the_export_key_works_in_a_field(driver, monkeypatch):
    driver.open(REVIEWS)
    asked = []
    monkeypatch.setattr(driver.window.files, "_ask_where", lambda title, *_: asked.append(title))
    editor = driver.window.workspace.form.editors["split"]
    editor.setFocus()
    driver.press(QApplication.focusWidget(), Key.Key_E, CTRL)
    assert asked == ["Export"]


def test_a_dropped_file_opens_is_remembered_and_reloads(driver, tmp_path):
    path = tmp_path / "notes.txt"
    path.write_text("one two\n")
    dropped = QMimeData()
    dropped.setUrls([QUrl.fromLocalFile(path)])
    buttons = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier
    driver.window.dropEvent(QDropEvent(QPointF(), Qt.DropAction.CopyAction, dropped, *buttons))
    driver.settle()
    assert driver.window.preferences.recent == [path]
    path.write_text("one two\nthree\n")
    driver.window.files.look_for_changes()
    driver.click(driver.window.banner.buttons[0])
    assert driver.document.feed.item_count == 2


def test_unsaved_settings_are_saved_on_request_and_moved_data_is_asked_for(
    driver, tmp_path, monkeypatch
):
    data, recipe = tmp_path / "notes.txt", tmp_path / "notes.batchlens"
    data.write_text("one two\n")
    driver.open(data)
    type_setting(driver, "max_length", "9")
    monkeypatch.setattr(QMessageBox, "question", lambda *_: QMessageBox.StandardButton.Cancel)
    assert not driver.window.close()
    monkeypatch.setattr(QMessageBox, "question", lambda *_: QMessageBox.StandardButton.Save)
    monkeypatch.setattr(driver.window.files, "_ask_where", lambda *_: recipe)
    driver.press(driver.view().grid, Key.Key_W, CTRL)
    assert driver.window.welcome.isVisible()

    moved = data.rename(tmp_path / "moved.txt")
    recent = driver.window.welcome.recent
    driver.click(recent.viewport(), recent.visualItemRect(recent.item(0)).center())
    monkeypatch.setattr(QFileDialog, "getOpenFileName", lambda *_: (str(moved), ""))
    driver.click(driver.window.banner.buttons[0])
    assert (driver.document.source, width(driver)) == (moved, 9)


def test_a_remedy_is_one_undoable_click(driver):
    driver.open(REVIEWS, max_length=4)
    (row,) = [r for r in driver.window.workspace.findings.rows if r.finding.code == "truncation"]
    driver.click(row.remedy_button)
    assert "truncation" not in driver.document.report.codes
    driver.document.undo()
    driver.settle()
    assert "truncation" in driver.document.report.codes


def test_the_layout_is_remembered_and_damaged_settings_fall_back(driver, tmp_path):
    driver.open(REVIEWS)
    driver.window.workspace.setSizes([400, 680, 0])
    driver.window.close()
    again = MainWindow(Preferences(tmp_path / "preferences.ini"))
    assert again.workspace.saveState() == driver.window.workspace.saveState()
    (tmp_path / "bad.ini").write_bytes(
        b"[General]\ngeometry=@ByteArray(\\x1)\nrecent=@Size(1 2)\ntheme=7\n\xff["
    )
    fallen_back = MainWindow(Preferences(tmp_path / "bad.ini"))
    assert (fallen_back.theme_choice, fallen_back.recent_entries()) == (None, [])
    for window in (again, fallen_back):
        window.deleteLater()


def test_presentation_and_the_dark_theme(driver):
    view = driver.open(REVIEWS)
    small = view.grid.scrolled()[0].cell_height
    driver.press(view.grid, Key.Key_F5)
    driver.window.set_theme("dark")
    driver.settle()
    assert driver.window.isFullScreen()
    assert not driver.window.workspace.settings.isVisible()
    assert view.grid.scrolled()[0].cell_height > small * 1.2
    assert driver.pixels(view.grid)[0, 0].tolist() == [0, 0, 0]
    driver.press(view.grid, Key.Key_Escape)
    assert driver.window.workspace.settings.isVisible()


def test_a_picture_goes_to_the_clipboard(driver):
    view = driver.open(REVIEWS)
    driver.press(view.grid, Key.Key_C, CTRL | Qt.KeyboardModifier.ShiftModifier)
    assert QGuiApplication.clipboard().image().size() == view.size()


def test_an_unexpected_exception_is_shown_and_logged(driver, tmp_path):
    reporter = CrashReporter(driver.window, tmp_path / "errors.log")
    reporter.report(KeyError, KeyError("<b>"), None)
    driver.settle()
    assert "KeyError: '<b>'" in reporter.dialog.detailedText()
    assert "KeyError" in (tmp_path / "errors.log").read_text()
    driver.open(REVIEWS)
    assert driver.document.batch.size == 32


def test_the_manual_lists_every_page(driver):
    driver.press(driver.window, Key.Key_F1)
    manual = driver.window.findChild(Manual)
    opened = set()
    for row in range(manual.pages.count()):
        manual.pages.setCurrentRow(row)
        assert len(manual.text.toPlainText()) > 200
        opened.add(manual.text.source().fileName())
    assert opened == {page.name for page in MANUAL.glob("*.md")}


@pytest.mark.parametrize("sample", ["reviews.txt", "sensors.csv", "never-stops.json"])
def test_every_view_fits_a_projector_and_names_its_controls(driver, sample):
    driver.open(SAMPLES / sample)
    for tab in tabs_for(driver.document.feed):
        driver.view(tab.name)
        least = driver.window.minimumSizeHint()
        assert QPoint(max(least.width(), 1280), max(least.height(), 720)) == QPoint(1280, 720), tab
        unnamed = [
            widget
            for widget in driver.window.findChildren(QWidget)
            if widget.isVisible()
            and widget.focusPolicy() & Qt.FocusPolicy.TabFocus
            and not widget.focusProxy()
            and not widget.accessibleName()
            and not (isinstance(widget, QAbstractButton) and widget.text())
        ]
        assert unnamed == [], tab


@pytest.mark.parametrize("sample", ["reviews.txt", "sensors.csv", "never-stops.json"])
def test_closed_data_is_freed_without_a_collection(driver, sample):
    driver.open(SAMPLES / sample)
    driver.document.select(row=1, step=1)
    for tab in tabs_for(driver.document.feed):
        driver.view(tab.name).setFocus()
        driver.press(driver.window.workspace.tabs.bar.views, Key.Key_Tab)
    feed = driver.document.feed
    held = [weakref.ref(each) for each in (feed, getattr(feed, "notes", None) or feed)]
    # What is alive when a library is imported is frozen, and never collected.
    gc.freeze()
    del feed
    driver.open(SAMPLES / "cafe.txt")
    driver.settle()
    assert [reference() for reference in held] == [None, None]


@pytest.mark.parametrize(
    ("item", "name", "expected"),
    [
        ("Export Tensors", "out.npz", b"input_ids"),
        ("Export PyTorch Script", "out.py", b"pad_sequence"),
        ("Export Vocabulary", "out.csv", b"id,token,count,share"),
        ("Export Report", "out.html", b"truncation"),
        ("Save Picture", "out.svg", b"&lt;sos&gt;"),
    ],
)
def test_each_export_of_the_file_menu(driver, tmp_path, monkeypatch, item, name, expected):
    driver.open(REVIEWS, max_length=5)
    monkeypatch.setattr(driver.window.files, "_ask_where", lambda *_: tmp_path / name)
    (action,) = [each for each in driver.window.actions() if each.iconText().startswith(item)]
    action.trigger()
    driver.settle()
    assert expected in (tmp_path / name).read_bytes()


def test_cancel_while_a_view_is_first_imported_still_shows_it(driver, monkeypatch):
    driver.open(SAMPLES / "reviews.txt")
    monkeypatch.setattr("batchlens.gui.tabs._VIEW_CLASSES", {})
    driver.window.workspace.tabs.show_view("vocabulary")
    assert driver.view() is None
    driver.document.cancel()
    driver.settle()
    assert driver.view().isVisible()


@pytest.mark.parametrize("sample", ["reviews.txt", "sensors.csv", "never-stops.json"])
def test_a_reload_frees_what_hidden_views_held(driver, sample):
    driver.open(SAMPLES / sample)
    for tab in tabs_for(driver.document.feed):
        hidden = weakref.ref(driver.view(tab.name))
    driver.view("batch")
    driver.document.reload()
    driver.settle()
    driver.settle()
    assert hidden() is None


def test_a_view_whose_work_was_cancelled_offers_to_finish(driver):
    driver.open(REVIEWS, "attention")
    driver.view("batch")
    driver.document.change(max_length=5)
    driver.settle()
    driver.window.workspace.tabs.show_view("attention")
    driver.document.cancel()
    driver.settle()
    assert driver.view().attention.length != 5
    driver.click(driver.window.banner.buttons[0])
    assert (driver.view().attention.length, driver.document.problem) == (5, None)
