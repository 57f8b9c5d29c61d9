"""The ways in from the empty window."""

import pytest

from batchlens.gui.request import Request
from tests.gui.test_main_window import CTRL, Key


@pytest.fixture
def welcome(driver):
    driver.window.fulfil(Request())
    driver.settle()
    return driver.window.welcome


@pytest.mark.parametrize(
    ("text", "kind", "shape"),
    [
        ("the tea\nis very hot", "text", (2, 5)),
        ("tensor([[5, 8, 2],\n [7, 2, 0]])", "batches", (2, 3)),
    ],
)
def test_what_is_pasted_opens_as_a_batch(driver, welcome, text, kind, shape):
    assert welcome.box.hasFocus()
    welcome.box.setPlainText(text)
    driver.press(welcome.box, Key.Key_Return, CTRL)
    assert (driver.document.feed.kind, driver.document.batch.fields[0].values.shape) == (
        kind,
        shape,
    )
    assert driver.window.preferences.recent == [driver.document.source]


def test_a_broken_tensor_stays_in_the_box_under_its_cause(driver, welcome):
    welcome.box.setPlainText("tensor([[1, 2")
    driver.click(welcome.show_button)
    assert "bracket" in driver.window.banner.message.text()
    assert (welcome.isVisible(), welcome.box.toPlainText()) == (True, "tensor([[1, 2")


@pytest.mark.parametrize(("card", "view"), list(enumerate(["batch", "chat", "windows", "batch"])))
def test_each_job_opens_its_sample_from_the_keyboard(driver, welcome, card, view):
    driver.press(welcome.jobs.cards[card], Key.Key_Return)
    assert (driver.document.problem, driver.document.view_name) == (None, view)


def test_a_card_starts_its_lesson(driver, welcome):
    driver.click(welcome.lessons.cards[2])
    assert welcome.lessons.cards[2].title == f"3. {driver.window.lessons.lesson.title}"


def test_tab_reaches_every_card_of_a_small_window_in_order(driver, welcome):
    driver.window.resize(700, 480)
    driver.settle()
    cards = [*welcome.jobs.cards, welcome.language, *welcome.lessons.cards]
    welcome.open_button.setFocus()
    for card in cards:
        driver.press(welcome.focusWidget(), Key.Key_Tab)
        assert (card.hasFocus(), card.visibleRegion().isEmpty()) == (True, False)
