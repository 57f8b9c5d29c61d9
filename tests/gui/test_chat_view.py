import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QTextCursor

from batchlens.gui.tabs import tabs_for
from batchlens_resources import SAMPLES
from tests.chats import CHATML, TOKENIZER, turns, written

CHATS, PAIRS = SAMPLES / "chats.jsonl", SAMPLES / "chat-pairs.jsonl"


def marked(pane):
    return "".join(mark.cursor.selectedText() for mark in pane.extraSelections())


def click_word(driver, pane, word):
    cursor = pane.document().find(word)
    cursor.setPosition(cursor.selectionStart() + 1, QTextCursor.MoveMode.MoveAnchor)
    driver.click(pane.viewport(), pane.cursorRect(cursor).center())


def type_template(driver, view, source):
    with driver.qtbot.waitSignal(view.editor.edited):
        view.editor.text.setPlainText(source)
    driver.settle()


def test_the_sample_opens_on_its_chats_with_its_tokenizer(driver):
    dict(driver.window.sample_entries())["chats.jsonl"]()
    driver.settle()
    view = driver.view()
    assert view.sides[0].text.toPlainText().startswith("<|im_start|>system\nYou work")
    model = view.roles.model()
    roles = [model.index(row, 0).data() for row in range(model.rowCount())]
    assert roles == ["system", "user", "assistant", "template", "all"]


@pytest.mark.parametrize("pad_side", ["left", "right"])
def test_one_selection_in_three_panes(driver, tmp_path, pad_side):
    path = written(tmp_path, [{"messages": turns("🙂🙂\r\n<b>Open?", "The room is quiet")}])
    view = driver.open(path, tokenizer=TOKENIZER, max_length=80, pad_side=pad_side)
    panes, document = view.sides[0], driver.document
    for pane, word in (panes.turns, "room"), (panes.text, "quiet"):
        click_word(driver, pane, word)
        assert marked(panes.turns) == marked(panes.text) == f" {word}"
        token_id = document.batch.fields[0].values[0, document.selection.step]
        assert document.feed.lexicon.token(token_id) == f" {word}"
    driver.press(panes.tokens, Qt.Key.Key_Right)
    assert (marked(panes.turns), marked(panes.text)) == ("", "<|im_end|>")
    assert "assistant turn) is trained" in view.status.text()


def test_a_cut_answer_is_struck_out_and_counted(driver):
    view = driver.open(CHATS, tokenizer=TOKENIZER, max_length=64)
    driver.document.select(row=3)
    driver.settle()
    text = view.sides[0].text.document()
    assert [text.find(word).charFormat().fontStrikeOut() for word in ("Write", "renew")] == [0, 1]
    assert "cuts 1 of 15 answers" in view.costs.text()
    click_word(driver, view.sides[0].text, "renew")
    assert view.status.text().endswith("is truncated.")


def test_editing_the_template(driver):
    view = driver.open(CHATS, "chat/template", tokenizer=TOKENIZER)
    text, editor = view.sides[0].text, view.editor
    assert editor.text.toPlainText() == CHATML
    type_template(driver, view, "{{ messages[1].content }}!")
    assert text.toPlainText() == "When does the library open?!"
    type_template(driver, view, "{{ messages")
    assert "not valid Jinja" in editor.status.text()
    assert text.toPlainText() == "When does the library open?!"
    assert not editor.apply_button.isEnabled()

    type_template(driver, view, CHATML.replace("<|im_start|>", "#"))
    driver.click(editor.apply_button)
    assert driver.document.feed.corpus.texts.str.starts_with("#system").all()
    assert editor.draft is None
    driver.document.undo()
    driver.settle()
    assert editor.text.toPlainText() == CHATML
    assert text.toPlainText().startswith("<|im_start|>")


def test_a_pair_side_by_side(driver):
    view = driver.open(PAIRS, tokenizer=TOKENIZER)
    assert "“ at” against “ when”" in view.status.text()
    click_word(driver, view.sides[1].turns, "feel")
    assert driver.document.selection.field == "rejected_input_ids"
    assert [marked(side.text) for side in view.sides] == ["", " feel"]
    driver.document.change(max_length=20)
    driver.settle()
    assert "same tokens after truncation" in view.status.text()


def test_each_chat_of_a_packed_row(driver):
    view = driver.open(CHATS, tokenizer=TOKENIZER, pack="wrapped", max_length=128)
    assert "12 examples in 5 rows" in view.costs.text()
    view.packed.chosen.emit(2)
    driver.settle()
    assert view.sides[0].title.text().startswith("Line 3:")
    assert (
        driver.document.batch.named("position_ids").values[0, driver.document.selection.step] == 0
    )


@pytest.mark.parametrize(
    ("path", "settings"),
    [
        (CHATS, {}),
        (PAIRS, {"tokenizer": TOKENIZER, "max_length": 36}),
        (CHATS, {"tokenizer": TOKENIZER, "pack": "wrapped", "max_length": 16}),
        (SAMPLES / "reviews.txt", {"pack": "best-fit", "max_length": 32}),
    ],
)
def test_every_view_takes_chats_and_packed_rows(driver, path, settings):
    driver.open(path, **settings)
    document = driver.document
    for tab in tabs_for(document.feed, document.batch):
        driver.view(tab.name)
        document.select(row=document.batch.size - 1, step=3)
        driver.settle()
        assert document.problem is None, tab.name


def test_the_cost_of_packing_plain_text_is_in_the_encoding_view(driver):
    view = driver.open(SAMPLES / "reviews.txt", "encoding", pack="wrapped", max_length=8)
    assert view.cost.text().startswith("Packing puts 60 examples")
