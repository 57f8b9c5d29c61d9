"""The window's questions and refusals around opening and saving."""

import json
import os
import sys
import threading
from xml.etree import ElementTree

import pytest
from PySide6.QtWidgets import QMessageBox

from batchlens.core.runtime.progress import report_progress
from batchlens.gui.preferences import Preferences
from batchlens.gui.request import Request
from batchlens_resources import SAMPLES
from tests.mock_hub import NAME, mock_hub


@pytest.fixture
def corpus(tmp_path):
    (tmp_path / "c.txt").write_text("green tea\n")
    return tmp_path / "c.txt"


@pytest.fixture
def answers(monkeypatch):
    """The buttons to press in the questions that come, in order."""
    labels = []

    def press(box):
        label = labels.pop(0)
        next(each for each in box.buttons() if each.text() == label).click()

    monkeypatch.setattr(QMessageBox, "exec", press)
    yield labels
    assert not labels


@pytest.mark.parametrize("format", ["recipe", "lesson"])
def test_a_stored_file_asks_before_it_downloads(driver, corpus, answers, monkeypatch, format):
    stored = corpus.with_name("stored.json")
    content = {"format": f"batchlens-{format}", "version": 1, "source": "c.txt", "title": "T"}
    content |= {"settings": {"tokenizer": NAME}, "steps": [{"text": "", "view": "batch"}]}
    stored.write_text(json.dumps(content))
    with mock_hub(corpus.parent, monkeypatch) as hub:
        answers += ["Cancel", "Download"]
        driver.window.files.open(stored)
        driver.settle()
        assert (hub.asked, driver.document.feed) == ([], None)
        for _ in ("asked", "already here"):
            driver.window.files.open(stored)
            driver.settle()
            assert len(driver.document.feed.lexicon) == 10


@pytest.mark.parametrize("what", ["export", "recipe", "picture", "lesson"])
def test_nothing_is_saved_over_the_data(driver, corpus, monkeypatch, what):
    window, other_name = driver.window, corpus.with_suffix(".svg" if what == "picture" else ".csv")
    os.link(corpus, other_name)
    driver.open(corpus)
    driver.window.classroom.panel.editor.add_page()
    monkeypatch.setattr("batchlens.gui.files.ask_where", lambda *_: other_name)
    {
        "export": lambda: window.files.export(".csv"),
        "recipe": window.files.save_recipe,
        "picture": window.save_picture,
        "lesson": window.files.save_lesson,
    }[what]()
    driver.settle()
    assert "would destroy" in window.banner.message.text()
    assert other_name.read_text() == "green tea\n"


def test_quitting_during_an_export_asks(driver, corpus, answers, monkeypatch):
    def endless_export(*_):
        while not threading.Event().wait(0.005):
            report_progress("Saving")

    driver.open(corpus)
    monkeypatch.setattr("batchlens.gui.files.export_file", endless_export)
    monkeypatch.setattr("batchlens.gui.files.ask_where", lambda *_: corpus.with_name("out.npz"))
    driver.window.files.export(".npz")
    answers += ["Wait", "Stop Exporting"]
    assert not driver.window.close()
    assert driver.document.jobs.live()
    assert driver.window.close()


def test_an_option_that_does_nothing_is_named_and_one_click_drops_it(driver, corpus):
    driver.window.fulfil(Request(corpus, {"window": "5", "max_length": "4"}))
    driver.settle()
    assert "“Window” does nothing" in driver.window.banner.message.text()
    driver.click(driver.window.banner.buttons[0])
    assert (driver.document.recipe.options(), driver.document.problem) == ({"max_length": 4}, None)


def test_cancelling_the_first_load_leaves_a_full_welcome_page(driver):
    driver.window.fulfil(Request(SAMPLES / "reviews.txt"))
    driver.document.cancel()
    driver.settle()
    assert driver.window.welcome.jobs.cards[0].isVisible()
    assert driver.window.welcome.lessons.cards[3].isVisible()


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has such names")
def test_a_name_that_is_not_utf8_is_shown_and_remembered(driver, corpus):
    path = corpus.rename(corpus.with_name(os.fsdecode(b"caf\xe9.txt")))
    driver.open(path)
    assert "caf\\udce9.txt" in driver.window.windowTitle()
    driver.window.preferences.flush()
    assert Preferences(path.with_name("preferences.ini")).recent == [path]


@pytest.mark.parametrize("view", ["batch", "source", "data", "vocabulary", "reading", "attention"])
def test_control_characters_leave_an_svg_well_formed(driver, corpus, monkeypatch, view):
    corpus.write_text("green tea in a pot\n" * 3 + "b\x01ell \x1b[0m \x08 \uffff\n" * 2, "utf-8")
    driver.open(corpus, view)
    monkeypatch.setattr("batchlens.gui.files.ask_where", lambda *_: corpus.with_suffix(".svg"))
    driver.window.save_picture()
    assert "tea" in "".join(ElementTree.parse(corpus.with_suffix(".svg")).getroot().itertext())
