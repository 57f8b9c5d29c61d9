import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication

from batchlens.core.batch.colours import heat_colours
from batchlens.gui import files
from batchlens.gui.views.parts.order_figures import CLASS_COLOURS
from batchlens.gui.widgets.cells import rgb
from batchlens.readers.stored.lessons import bundled_lessons, find_lesson
from batchlens_resources import SAMPLES


def start(driver, name, page=0):
    driver.window.lessons.start(find_lesson(name), page)
    driver.window.lessons.switch_stage()
    driver.settle()
    return driver.window.lessons


def cell(grid, row, column):
    """A point inside the cell, clear of its label."""
    box = grid.scrolled()[0].rect(row, column)
    return (box.topLeft() * 0.85 + box.bottomRight() * 0.15).toPoint()


def test_the_probe_draws_the_carried_state_and_follows_a_click(driver):
    view = driver.open(SAMPLES / "cafe.txt", "probe")
    _, unmasked, masked = view.panes

    def colours(pane, page):
        pixels = driver.pixels(pane.grid.viewport())
        points = [cell(pane.grid, page, unit) for unit in range(6)]
        return [pixels[point.y(), point.x()].tolist() for point in points]

    states = view.probe.alone.states[1]
    reach = np.abs(states).max()
    assert colours(masked, 7) == heat_colours(states[3], -reach, reach).tolist()
    assert colours(unmasked, 7) != colours(masked, 7)
    assert (unmasked.sign.accessibleName(), masked.sign.accessibleName()) == ("wrong", "right")

    driver.click(view.errors.grid.viewport(), cell(view.errors.grid, 2, 0))
    assert unmasked.sign.accessibleName() == "right"
    driver.click(masked.grid.viewport(), cell(masked.grid, 5, 0))
    assert (driver.document.selection.row, driver.document.selection.step) == (2, 5)


def test_the_probe_pages_and_its_refusal(driver):
    view = driver.open(SAMPLES / "cafe.txt", "probe")
    driver.click(view.pages.buttons["gradients"])
    assert driver.document.view_name == "probe/gradients"
    assert view.panes[2].verdict.text() == "0 on padding"
    driver.click(view.pages.buttons["lookup"])
    assert view.panes[1].verdict.text() == "(4, 8, 6), of row 1"
    view = driver.open(SAMPLES / "temperature.csv", "probe", mask_from="id-zero")
    assert "needs token ids" in view.shapes.text()
    assert not view.panes[0].grid.panels


def test_choosing_a_card_applies_its_order(driver):
    view = driver.open(SAMPLES / "sorted-reviews.csv", "order")
    assert [card.is_current for card in view.cards] == [True, False, False, False]
    assert view.cards[0].captions()[:2] == ["nothing moves", "one-class batches: 6 of 7"]
    pixels = driver.pixels(view.cards[0])
    bad, good = ((pixels == rgb(colour)).all(axis=2).nonzero()[1] for colour in CLASS_COLOURS[:2])
    assert bad.mean() < pixels.shape[1] / 2 < good.mean()

    promised = view.cards[2].study.source_positions.tolist()
    driver.click(view.cards[2])
    assert driver.document.feed.epoch.order.tolist() == promised
    driver.click(view.next_epoch)
    assert view.cards[2].study.source_positions.tolist() != promised
    driver.press(view.cards[0], Qt.Key.Key_Space)
    assert not driver.document.recipe.ordering.shuffles


def test_the_buffer_steps_and_plays_to_the_end(driver, qtbot):
    view = driver.open(SAMPLES / "cafe.txt", "order/buffer", shuffle_buffer=2)
    empty = driver.pixels(view.buffer)
    driver.click(view.player.step)
    assert view.buffer.replay.at(view.buffer.tick).slots == [0, None]
    assert (driver.pixels(view.buffer) != empty).any()
    view.player.slider.setValue(7)
    driver.click(view.player.play)
    qtbot.waitUntil(lambda: view.buffer.tick == 8)
    assert view.buffer.replay.order.tolist() == driver.document.batch.items.tolist()


def test_prefetch_and_the_code_follow_their_controls(driver):
    view = driver.open(SAMPLES / "sorted-reviews.csv", "order/prefetch", drop_last=True)
    assert "not a measurement" in view.caption.text()
    driver.press(view.times.ahead, Qt.Key.Key_Up)
    assert [times.end for _, times in view.prefetch.timelines()] == [6 * 80, 30 + 6 * 50]
    driver.click(view.pages.buttons["code"])
    driver.window.copy()
    assert "prefetch_factor=3" in QApplication.clipboard().text()
    assert "drop_remainder=True" in view.calls[1].toPlainText()


@pytest.mark.parametrize("page", ["compare", "buffer", "prefetch", "code"])
def test_the_order_of_no_batches(driver, page):
    view = driver.open(SAMPLES / "cafe.txt", f"order/{page}", drop_last=True)
    assert "no batches" in view.caption.text()


@pytest.mark.parametrize("lesson", bundled_lessons(), ids=lambda lesson: lesson.name)
def test_a_clicker_goes_through_the_lesson_in_the_inspector(driver, lesson):
    player, document = start(driver, lesson.name), driver.document
    for page in lesson.pages:
        caption, *of_mistake = (
            pane.caption for pane in driver.window.classroom.stage.canvas.slide.panes
        )
        assert (driver.window.classroom.panel.text.text(), document.problem) == (caption, None)
        assert (str(document.source), document.feed.recipe) == (page.source, page.recipe)
        assert document.view_name in (page.view, f"batch/{page.view}")
        if page.mistake and page.mistake.changes:
            driver.press(driver.window, Qt.Key.Key_PageDown)
            assert (
                driver.window.classroom.panel.text.text(),
                driver.window.classroom.panel.mistake.isChecked(),
            ) == (*of_mistake, True)
            assert (document.finding and document.finding.code) == page.mistake.finding
            driver.click(driver.window.classroom.panel.mistake)
            assert (document.finding, document.feed.recipe) == (None, page.recipe)
        assert driver.window.minimumSizeHint().width() <= 1280
        driver.press(driver.window, Qt.Key.Key_PageDown)
    driver.press(driver.window, Qt.Key.Key_PageUp)
    assert player.page == lesson.pages[-2]
    assert not player.has_unsaved_work


def test_an_own_file_stands_in_for_the_sample(driver):
    player, document = start(driver, "windows"), driver.document
    player.use_file(SAMPLES / "sensors.csv")
    document.change(missing=[-9999])
    driver.settle()
    driver.click(driver.window.classroom.panel.next)
    assert document.source.name == "sensors.csv"
    assert (document.recipe.value("stride"), document.recipe.value("missing")) == (3, ("-9999",))
    assert "(16 − 5) // 3 + 1 = 4" in driver.window.classroom.panel.text.text()
    driver.click(driver.window.classroom.panel.own_file)
    assert document.source.name == "temperature.csv"
    assert "(14 − 5) // 3 + 1 = 4" in driver.window.classroom.panel.text.text()


def test_an_own_file_that_does_not_fit_is_explained(driver, tmp_path):
    player, document = start(driver, "windows"), driver.document
    player.use_file(SAMPLES / "cafe.txt")
    driver.settle()
    assert "about series" in document.problem.message
    player.use_file(None)
    driver.settle()
    player.use_file(tmp_path / "gone.csv")
    driver.settle()
    assert "gone.csv" in document.problem.message
    driver.click(driver.window.classroom.panel.next)
    assert (document.source.name, document.problem) == ("temperature.csv", None)


def test_a_lecturer_writes_saves_and_reopens_a_lesson(driver, qtbot, tmp_path, monkeypatch):
    player, document, path = driver.window.lessons, driver.document, tmp_path / "mine.lesson"
    monkeypatch.setattr(files, "ask_where", lambda *_: path)
    driver.open(SAMPLES / "cafe.txt", "mask", pad_side="left")
    document.select(row=1, step=2)
    driver.press(driver.window, Qt.Key.Key_L, Qt.KeyboardModifier.ControlModifier)
    qtbot.keyClicks(driver.window.classroom.panel.editor.text, "<b>pad</b> & mask")
    document.change(exercise="mask", mistake=True)
    driver.click(driver.view("probe").pages.buttons["gradients"])
    driver.click(driver.window.classroom.panel.editor.add)
    driver.click(driver.window.classroom.panel.editor.add)
    driver.click(driver.window.classroom.panel.editor.remove)
    assert player.has_unsaved_work
    driver.click(driver.window.classroom.panel.editor.save)
    assert not player.has_unsaved_work

    driver.window.files.close()
    driver.window.files.open(path)
    player.switch_stage()
    driver.settle()
    assert (
        driver.window.classroom.panel.text.text(),
        driver.window.classroom.panel.counter.text(),
    ) == ("<b>pad</b> & mask", "1 of 2")
    assert driver.window.classroom.panel.text.textFormat() == Qt.TextFormat.PlainText
    assert (document.view_name, document.selection.step) == ("batch/mask", 2)
    assert document.recipe.options() == {"pad_side": "left"}
    driver.click(driver.window.classroom.panel.next)
    driver.click(driver.window.classroom.panel.mistake)
    assert (document.view_name, document.report.codes) == ("probe/gradients", ["padding-attended"])


def test_space_plays_the_buffer_that_a_lesson_turns_to(driver):
    view = driver.open(SAMPLES / "reviews.txt", "order", shuffle_buffer=9)
    view.setFocus()
    driver.view("order/buffer")
    driver.press(driver.window.focusWidget(), Qt.Key.Key_Space)
    assert (view.pages.page, view.player.play.text()) == ("buffer", "Pause")
