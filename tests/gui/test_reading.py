"""The Reading view, in the real window."""

import json

import numpy as np
import pytest
from PySide6.QtCore import QPoint, Qt

from batchlens.core.measured import Measured, MeasuredRow
from batchlens.gui.theme import theme
from batchlens.gui.widgets.cells import rgb
from batchlens.gui.widgets.passage_colours import parting_colour, role_colour, trained_colour
from batchlens_resources import SAMPLES
from tests.gui.plots import point_of
from tests.gui.test_own_batches import END, FAULTY, FIXED, IDS, MASK, recorded, saved

Key, Modifier = Qt.Key, Qt.KeyboardModifier
TOKENIZER = str(SAMPLES / "chat-tokenizer")


def paper_at(driver, text, step):
    corner = text.rect_of(step).topLeft()
    return tuple(driver.pixels(text.viewport())[corner.y() + 3, corner.x() + 3])


def is_in_view(text, step):
    return text.viewport().rect().contains(text.rect_of(step))


@pytest.fixture
def long_chats(driver, tmp_path):
    """Rows of some 4,000 tokens, each with two short answers."""
    question = {"role": "user", "content": "When does the library open? " * 330}
    with (tmp_path / "chats.jsonl").open("w") as file:
        for number in range(6):
            answers = [{"role": "assistant", "content": f"Door {number}{x}."} for x in "ab"]
            print(json.dumps({"messages": [question, answers[0], question, answers[1]]}), file=file)
    return driver.open(tmp_path / "chats.jsonl", "reading", tokenizer=TOKENIZER, batch_size=2)


def test_it_shows_the_untrained_end_token_and_what_each_step_predicts(driver, tmp_path):
    view = driver.open(recorded(tmp_path, FAULTY), "reading")
    text = view.text
    assert view.panes[0].title.text().endswith("row 0: 4 tokens, 2 trained, 2 padding")
    assert paper_at(driver, text, 2) == rgb(trained_colour())
    assert paper_at(driver, text, 3) == rgb(theme().padding)
    assert text.rect_of(4) == text.rect_of(5)
    driver.click(text.viewport(), text.rect_of(1).center())
    assert view.prediction.text() == (
        "The model learns to produce “tea” here. In turn, step 1 is trained to predict “##pot”."
    )
    driver.press(text, Key.Key_Right)
    assert view.prediction.text().endswith("step 2 is not trained to predict anything.")
    assert (driver.document.selection.row, driver.document.selection.step) == (0, 2)
    driver.press(text, Key.Key_Right)
    assert view.prediction.text().startswith("The model does not learn to produce")
    driver.click(view.rows.next)
    assert view.copy_text() == "a green cafe, tea [SEP]"


def test_it_goes_to_the_end_of_a_very_long_row(driver, tmp_path):
    steps = np.arange(2**17)[None]
    path = saved(tmp_path, input_ids=steps % 997 + 5, position_ids=steps % 2**16)
    view = driver.open(path, "reading")
    assert "131,072 tokens, 2 documents" in view.panes[0].title.text()
    driver.press(view.text, Key.Key_End)
    assert driver.document.selection.step == 2**17 - 1
    assert view.text.viewport().rect().contains(view.text.rect_of(2**17 - 1))
    assert view.text.rect_of(2**16).left() == view.text.rect_of(0).left()


def test_a_translation_shows_its_labels_beside_it(driver, tmp_path):
    batch = {"input_ids": IDS, "attention_mask": MASK, "labels": np.array([[6, 7, END, -100]] * 3)}
    view = driver.open(recorded(tmp_path, batch), "reading")
    source, target, unused = view.panes
    assert (source.isVisible(), target.isVisible(), unused.isVisible()) == (True, True, False)
    driver.click(target.text.viewport(), target.text.rect_of(1).center())
    assert view.prediction.text() == "The decoder's step 1 is trained to predict “##pot”."
    assert driver.window.workspace.selection.text.toPlainText().split()[4] == "##pot"


def test_it_plots_float_rows(driver, tmp_path):
    x = np.random.default_rng(0).normal(size=(4, 30, 2)).astype(np.float32)
    view = driver.open(saved(tmp_path, x=x), "reading")
    driver.click(view.rows.next)
    assert view.plot.lanes[1].curve.values(0, 30).tolist() == x[1, :, 1].tolist()
    assert (driver.pixels(view.plot) == rgb(theme().accent)).all(-1).sum() > 100
    driver.click(view.plot.canvas, point_of(view.plot, 12).toPoint())
    assert (driver.document.selection.row, driver.document.selection.step) == (1, 12)


def test_a_long_row_opens_on_what_is_trained_and_keys_go_from_span_to_span(driver, long_chats):
    text = long_chats.text
    first, second = text.script.passage.trained_spans[:, 0].tolist()
    assert first > 1500
    assert is_in_view(text, first)
    visited = []
    for modifier in [Modifier.NoModifier] * 3 + [Modifier.ShiftModifier]:
        driver.press(text, Key.Key_F4, modifier)
        visited.append(driver.document.selection.step)
        assert is_in_view(text, visited[-1])
    assert visited == [first, second, first, second]


def test_the_overview_shows_roles_and_small_spans_and_a_click_goes_there(driver, long_chats):
    overview, text = long_chats.panes[0].overview, long_chats.text
    pixels = driver.pixels(overview)
    for colour in role_colour("user"), role_colour("assistant"), theme().good:
        assert (pixels == rgb(colour)).all(-1).any()
    strip = overview.strip()
    driver.click(overview, QPoint(int(strip.left() + strip.width() * 0.75), 8))
    assert int(len(text.script.text_of_piece) * 0.75) in text.pieces_in_view()
    assert driver.document.selection.step is None


def test_find_goes_to_another_batch_by_keyboard(driver, long_chats):
    driver.view("batch")
    driver.press(driver.window, Key.Key_F, Modifier.ControlModifier)
    finder = long_chats.finder
    assert finder.query.hasFocus()
    driver.qtbot.keyClicks(finder.query, "door 5")
    steps = []
    for modifier in Modifier.NoModifier, Modifier.NoModifier, Modifier.ShiftModifier:
        driver.press(finder.query, Key.Key_Return, modifier)
        selection = driver.document.selection
        assert (selection.batch, selection.row) == (2, 1)
        assert is_in_view(long_chats.text, selection.step)
        steps.append(selection.step)
    first, second = long_chats.text.script.passage.trained_spans[:, 0].tolist()
    assert steps == [first, second, first]
    driver.qtbot.keyClicks(finder.query, "x")
    driver.press(finder.query, Key.Key_G, Modifier.ControlModifier)
    assert finder.outcome.text() == "Not found"


def test_a_pair_is_side_by_side_and_each_side_speaks_for_itself(driver):
    view = driver.open(SAMPLES / "chat-pairs.jsonl", "reading", tokenizer=TOKENIZER)
    chosen, rejected = (pane.text for pane in view.panes[:2])
    step = chosen.script.passage.parting.step
    assert paper_at(driver, chosen, step) == rgb(parting_colour())
    driver.click(rejected.viewport(), rejected.rect_of(step).center())
    assert driver.document.selection.field == "rejected_input_ids"
    assert view.prediction.text().startswith("The model learns to produce “ when” here.")
    panel = driver.window.workspace.selection.text.toPlainText()
    assert "␣when" in panel
    assert "␣we" in panel
    assert "to produce" not in panel


def test_a_stacked_pair_shows_both_of_its_rows(driver, tmp_path):
    ids = np.array([[5, 6, 7, 8], [9, 9, 4, 4], [5, 6, 9, 8], [9, 9, 4, 5]])
    view = driver.open(saved(tmp_path, input_ids=ids), "reading", task="preference")
    assert view.panes[0].title.text().endswith("parts from input_ids[2] at step 2")
    rejected = view.panes[1].text
    driver.click(rejected.viewport(), rejected.rect_of(1).center())
    assert (driver.document.selection.row, driver.document.selection.step) == (2, 1)
    assert view.text is rejected


def test_measured_tokens_are_coloured_by_their_loss(driver, tmp_path):
    driver.open(recorded(tmp_path, FIXED), "batch")
    driver.document.feed.measured = Measured(rows={(0, 0): MeasuredRow({1: 0.0, 2: 9.0})})
    view = driver.view("reading")
    low, high, unmeasured = (paper_at(driver, view.text, step) for step in (1, 2, 3))
    assert sum(map(int, low)) > sum(map(int, high))
    assert rgb(theme().good) == unmeasured
    assert f"{np.log(10):.1f} nats" in view.legend.accessibleName()
    driver.click(view.text.viewport(), view.text.rect_of(2).center())
    assert "The loss of this token is 9.00" in view.prediction.text()
    driver.press(view.by_loss, Key.Key_Space)
    assert paper_at(driver, view.text, 1) == rgb(trained_colour())
    assert "nats" not in view.legend.accessibleName()
    driver.click(view.rows.next)
    assert view.by_loss.text() == "Colour by loss (see batch 1, row 0)"
