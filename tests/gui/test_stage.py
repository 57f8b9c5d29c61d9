import ast
import re
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from PySide6.QtCore import QModelIndex, QRectF, Qt
from PySide6.QtGui import QImage, QPainter
from PySide6.QtWidgets import QFileDialog

import batchlens
from batchlens.cli import main
from batchlens.core.batch.colours import token_colours
from batchlens.core.recipe import Recipe
from batchlens.gui import files
from batchlens.gui.panels.banner import Banner
from batchlens.gui.request import Request
from batchlens.gui.stage.language import use_language
from batchlens.readers.stored.lessons import find_lesson, read_lesson, save_lesson
from batchlens.teaching.lesson import Lesson, Page
from batchlens.teaching.words import tr
from batchlens_resources import SAMPLES, TRANSLATIONS

Key = Qt.Key


@pytest.fixture(autouse=True)
def _english_afterwards(application):
    yield
    use_language("en")


def start(driver, name, page=0):
    driver.window.lessons.start(find_lesson(name), page)
    driver.settle()
    return driver.window.classroom.stage, driver.window.lessons


def captions(stage):
    return [pane.caption for pane in stage.canvas.slide.panes]


def test_keys_turn_the_pages_and_a_mistake_stands_beside_the_right_version(driver):
    stage, player = start(driver, "order")
    for key in (Key.Key_Space, Key.Key_Right, Key.Key_Left, Key.Key_PageDown, Key.Key_Down):
        driver.press(driver.window.focusWidget(), key)
    assert captions(stage) == [player.lesson.pages[3].text, player.lesson.pages[3].mistake.text]
    assert not driver.window.workspace.isVisible()


def test_a_change_in_the_inspector_shows_on_the_stage(driver):
    stage, _ = start(driver, "windows")
    driver.press(driver.window, Key.Key_I)
    assert (stage.isVisible(), driver.window.workspace.isVisible()) == (False, True)
    driver.document.change(window=12)
    driver.press(driver.window, Key.Key_I)
    assert stage.isVisible()
    assert "fits 3 times. x is (3, 12, 1)" in captions(stage)[0]


def test_typed_sentences_fill_the_captions_and_are_saved(driver, tmp_path, monkeypatch):
    stage, player = start(driver, "tokens", 2)
    stage.use_sentences("zebra runs\nzebra sleeps now")
    driver.settle()
    assert "“zebra” is 7" in captions(stage)[0]
    assert player.has_unsaved_work
    monkeypatch.setattr(files, "ask_where", lambda *_: tmp_path / "mine.lesson")
    driver.press(driver.window, Key.Key_S, Qt.KeyboardModifier.ControlModifier)
    assert "zebra sleeps now" in (tmp_path / "mine.lesson").read_text()
    assert read_lesson(tmp_path / "mine.lesson") == player.lesson
    stage.use_sentences("alone")
    driver.settle()
    assert captions(stage) == ["This page needs two sentences or more."]


def test_the_language_changes_the_words_the_sample_and_the_controls(driver):
    stage, player = start(driver, "tokens", 2)
    player.translate("ru")
    driver.settle()
    assert "«этот»" in captions(stage)[0]
    assert stage.next.text() == "Далее"


@pytest.mark.parametrize("language", ["id", "ru"])
def test_every_word_of_the_stage_is_translated_and_compiled(language):
    sources = Path(batchlens.__file__).parent.rglob("*.py")
    calls = (node for path in sources for node in ast.walk(parsed_if_translated(path)))
    used = {one.args[0].value for one in calls if getattr(getattr(one, "func", 0), "id", 0) == "tr"}
    use_language(language)
    stored = {
        message.findtext("source"): message.findtext("translation")
        for message in ElementTree.parse(TRANSLATIONS / f"stage_{language}.ts").iter("message")
    }
    assert {english: tr(english) for english in used} == stored
    assert all(english.count("{}") == other.count("{}") for english, other in stored.items())


def parsed_if_translated(path):
    code = path.read_text("utf-8")
    return ast.parse(code if "import tr\n" in code else "")


def test_pages_are_moved_and_edits_undone(driver, qtbot):
    _, player = start(driver, "padding", 1)
    player.switch_stage()
    driver.click(driver.window.classroom.panel.edit)
    first, second, third, _ = before = player.lesson.pages
    qtbot.keyClicks(driver.window.classroom.panel.editor.mistake_name, " at all")
    assert player.page.mistake.label == second.mistake.label + " at all"
    driver.click(driver.window.classroom.panel.editor.undo)
    driver.window.classroom.panel.editor.pages.model().moveRow(QModelIndex(), 0, QModelIndex(), 3)
    assert (player.lesson.pages[:3], player.index) == ((second, third, first), 2)
    driver.click(driver.window.classroom.panel.editor.undo)
    assert (player.lesson.pages, player.has_unsaved_work) == (before, False)


def test_a_saved_page_comes_back_as_it_was(driver, tmp_path):
    player, path = driver.window.lessons, tmp_path / "mine.lesson"
    view = driver.open(SAMPLES / "cafe.txt", "batch")
    driver.document.select(token=7)
    view.showing.setCurrentIndex(1)
    view.fields_menu.aboutToShow.emit()
    view.fields_menu.actions()[1].toggle()
    driver.window.classroom.panel.editor.add_page()
    driver.view("encoding").sentence.setText("cold tea")
    driver.window.classroom.panel.editor.add_page()
    save_lesson(path, player.lesson)
    driver.open(SAMPLES / "reviews.txt")
    player.start(read_lesson(path))
    player.switch_stage()
    driver.settle()
    view = driver.view()
    assert (driver.document.selection.token, view.showing.currentData()) == (7, "ids")
    assert [one.field.name for one in view.panels] == ["input_ids"]
    driver.click(driver.window.classroom.panel.next)
    assert driver.view().sentence.text() == "cold tea"


def test_lost_data_is_located(driver, tmp_path, monkeypatch):
    player, found = driver.window.lessons, str(SAMPLES / "cafe.txt")
    player.start(Lesson("a", "", (Page("", str(tmp_path / "lost.txt"), Recipe(), "batch"),) * 2))
    driver.settle()
    monkeypatch.setattr(QFileDialog, "getOpenFileName", lambda *_: (found, ""))
    dict(driver.document.problem.actions)["Locate it…"]()
    driver.settle()
    assert {page.source for page in player.lesson.pages} == {str(driver.document.source)} == {found}
    assert player.has_unsaved_work


@pytest.mark.parametrize(
    "lesson",
    ["padding", str(Path(__file__).parents[1] / "readers/stored/lessons/version-2.lesson")],
)
def test_a_whole_lesson_is_a_pdf_or_a_folder(tmp_path, lesson):
    for name in ("handout.pdf", "slides"):
        assert main(["render", "--lesson", lesson, "-o", str(tmp_path / name)]) == 0
    assert len(re.findall(rb"/Type /Page\b", (tmp_path / "handout.pdf").read_bytes())) == 4
    assert len({path.read_bytes() for path in (tmp_path / "slides").iterdir()}) == 4


def test_the_window_exports_a_translated_lesson_as_a_pdf(driver, qtbot, tmp_path, monkeypatch):
    _, player = start(driver, "never-stops")
    player.translate("ru")
    monkeypatch.setattr(files, "ask_where", lambda *_: tmp_path / "урок.pdf")
    driver.window.files.export_handout()
    qtbot.waitUntil(lambda: driver.document.jobs.is_idle, timeout=120_000)
    assert len(re.findall(rb"/Type /Page\b", (tmp_path / "урок.pdf").read_bytes())) == 3


def test_slides_of_an_unsaved_lesson_are_cancelled_refused_or_exported(
    driver, qtbot, tmp_path, monkeypatch
):
    folder, data, jobs = tmp_path / "slides", tmp_path / "tea.txt", driver.document.jobs
    folder.mkdir()
    data.write_text("hot tea\n" * 40_000)  # too large to be copied into the lesson
    monkeypatch.setattr(QFileDialog, "getExistingDirectory", lambda *_: str(folder))
    driver.open(data, "batch")
    driver.window.classroom.panel.editor.add_page()

    def export(then=lambda: None):
        driver.window.files.export_slides()
        then()
        qtbot.waitUntil(lambda: jobs.is_idle, timeout=120_000)
        return [path.name for path in folder.iterdir()]

    assert export(jobs.cancel_all) == []
    assert export() == ["lesson-01.png"]
    assert QImage(folder / "lesson-01.png").size().toTuple() == (1920, 1080)
    (folder / "lesson-01.png").write_text("mine")
    monkeypatch.setattr(files, "confirm", lambda *_: False)
    export()
    assert (folder / "lesson-01.png").read_text() == "mine"
    (folder / "lesson-01.png").unlink()
    data.unlink()
    refusals = []
    driver.document.problem_changed.connect(lambda: refusals.append(driver.document.problem))
    assert export() == []
    assert any(re.search("not exported.*tea.txt", one.message) for one in refusals if one)


def test_the_settings_on_show_become_the_mistake(driver, tmp_path):
    player, document = driver.window.lessons, driver.document
    driver.open(SAMPLES / "cafe.txt", "batch")
    document.change(max_length=9)
    driver.settle()
    driver.window.classroom.panel.editor.add_page()
    driver.click(driver.window.classroom.panel.editor.take_mistake)
    assert player.page.mistake is None
    assert "First change them" in document.problem.message
    for wrong in ({"max_length": 3}, {"max_length": None, "pad_side": "left"}):
        document.change(**wrong)
        driver.click(driver.window.classroom.panel.editor.take_mistake)
        assert (player.page.mistake.changes, document.recipe) == (wrong, player.page.recipe)
    page = player.page
    driver.window.classroom.panel.mistake.click()
    driver.click(driver.window.classroom.panel.editor.retake)
    assert replace(player.page, controls=page.controls) == page
    page = player.page
    save_lesson(tmp_path / "lesson.lesson", player.lesson)
    assert read_lesson(tmp_path / "lesson.lesson") == player.lesson
    driver.click(driver.window.classroom.panel.editor.remove_mistake)
    assert player.page.mistake is None
    driver.click(driver.window.classroom.panel.editor.undo)
    assert player.page == page


def test_a_larger_size_is_the_same_page(tmp_path):
    def drawn(size):
        path = str(tmp_path / f"{size}.png")
        assert main(["render", "--lesson", "padding", "--size", size, "-o", path]) == 0
        small = QImage(path).scaled(160, 90, mode=Qt.TransformationMode.SmoothTransformation)
        grey = small.convertToFormat(QImage.Format.Format_Grayscale8)
        return np.array(grey.constBits(), float)

    assert np.abs(drawn("1280x720") - drawn("3840x2160")).mean() < 1


def test_tiles_glide_to_the_next_page_and_a_key_does_not_wait(driver):
    def where_the_word_is():
        found = (driver.pixels(canvas) == token_colours(np.array(word))).all(axis=2)
        return found.nonzero()[1].mean()

    stage, player = start(driver, "padding")
    canvas = stage.canvas
    # "good", which left padding moves to the right.
    word = canvas.slide.panes[0].figure.parts[0].rows[1][1].token
    before = where_the_word_is()
    canvas.motion.setDuration(3_600_000)
    player.go_to(2)
    driver.settle()
    canvas.motion.setCurrentTime(canvas.motion.duration() // 2)
    midway = where_the_word_is()
    canvas.finish_move()
    assert before + 50 < midway < where_the_word_is() - 50
    for index in (3, 2):
        player.go_to(index)
        driver.settle()
        assert canvas.slide.index == index


def test_a_language_reaches_the_cards_the_menu_and_the_figures_and_is_remembered(driver):
    window = driver.window
    window.fulfil(Request())
    driver.press(window.welcome.language, Key.Key_End)
    assert window.welcome.lessons.cards[6].title == "7. Маски и что бывает без них"
    assert "&Уроки" in [action.text() for action in window.menuBar().actions()]
    assert window.preferences.language == "ru"
    driver.click(window.welcome.lessons.cards[6])
    assert window.classroom.stage.canvas.slide.panes[0].figure.parts[1].title == "маска · mask"


def test_a_saved_translation_still_says_that_a_model_wrote_it(tmp_path):
    for language, is_translated in (("id", True), ("en", False)):
        save_lesson(tmp_path / "mine.lesson", find_lesson("masks", language))
        assert read_lesson(tmp_path / "mine.lesson").is_translated == is_translated


def test_typed_sentences_leave_the_pages_on_a_table_alone(driver):
    stage, player = start(driver, "shuffle")
    stage.use_sentences("one two\nthree")
    driver.settle()
    for by, caption in ((1, "200 samples"), (-1, "2 items go in")):
        player.turn(by)
        driver.settle()
        assert caption in captions(stage)[0]


def test_checks_wait_for_the_inspector(driver):
    _, player = start(driver, "padding")
    assert driver.document.report is None
    player.switch_stage()
    driver.settle()
    assert driver.document.report is not None


def test_long_words_put_the_mistake_below_the_right_version(driver):
    def corners():
        picture = QImage(1280, 720, QImage.Format.Format_RGB32)
        with QPainter(picture) as painter:
            tiles = stage.canvas.slide.paint_ground(painter, QRectF(picture.rect()))
        return [next(one.box for one in tiles if one.is_wrong == side) for side in (False, True)]

    stage, _ = start(driver, "masks", 7)
    right, wrong = corners()
    assert right.top() == wrong.top()
    stage.use_sentences("extraordinarily complicated international negotiations\nunderstandable")
    driver.settle()
    right, wrong = corners()
    assert (right.left(), right.bottom() < wrong.top()) == (wrong.left(), True)


def test_a_file_that_cannot_be_opened_leaves_the_page_up(driver, tmp_path):
    stage, player = start(driver, "padding")
    before = captions(stage)
    player.use_file(tmp_path / "gone.txt")
    driver.settle()
    assert captions(stage) == before
    assert "gone.txt" in stage.findChild(Banner).message.text()
