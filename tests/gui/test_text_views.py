import pytest
from PySide6.QtCore import QPoint, QPointF, Qt

from batchlens.gui.views.parts.vocabulary_table import COUNT, TOKEN
from batchlens_resources import SAMPLES
from tests.gui.plots import drag


@pytest.fixture
def corpus(tmp_path):
    path = tmp_path / "birds.txt"
    path.write_text("wrens sing\nowls hunt at night\nwrens hide\nwrens\u200b hunt wrens\n")
    return path


def listed(view):
    return [view.table.texts(row)[TOKEN] for row in range(view.table.count)]


def drag_marker(driver, view, to):
    def point(x):
        box = view.chart.getViewBox()
        return view.chart.mapFromScene(box.mapViewToScene(QPointF(x, box.viewRect().center().y())))

    drag(driver.qtbot, view.chart.viewport(), point(view.marker.value()), point(to))
    driver.settle()


def test_the_vocabulary_sorts_searches_and_shows_invisible_characters(driver, corpus):
    view = driver.open(corpus, "vocabulary")
    header = view.table.horizontalHeader()
    for _ in range(2):
        driver.click(header.viewport(), QPoint(header.sectionViewportPosition(COUNT) + 20, 8))
    assert listed(view)[:3] == ["<pad>", "<sos>", "<eos>"]
    assert view.table.texts(1)[2:] == [str(view.built_feed.item_count), "added"]
    assert [token for token in listed(view) if token[0] != "<"][:2] == ["wrens", "hunt"]
    driver.qtbot.keyClicks(view.search, "WREN")
    driver.settle()
    assert listed(view) == ["wrens", "wrens‹U+200B›"]


def test_the_lost_words_are_listed(driver, corpus):
    view = driver.open(corpus, "vocabulary", min_count=2)
    driver.press(view.which, Qt.Key.Key_Down)
    assert sorted(listed(view)) == ["at", "hide", "night", "owls", "sing", "wrens‹U+200B›"]


def test_choosing_a_token_steps_through_its_occurrences(driver, corpus):
    view = driver.open(corpus, "vocabulary", batch_size=2)
    index = view.table.model().index(listed(view).index("wrens"), TOKEN)
    driver.click(view.table.viewport(), view.table.visualRect(index).center())
    driver.click(view.show_in_batch)
    visited = []
    for _ in range(4):
        selection = driver.document.selection
        visited.append((selection.batch, selection.row, selection.step))
        driver.press(driver.view().grid, Qt.Key.Key_F3)
    assert visited == [(0, 0, 1), (1, 0, 1), (1, 1, 3), (0, 0, 1)]


def test_dragging_the_coverage_line_sets_top_k(driver, corpus):
    view = driver.open(corpus, "vocabulary")
    drag_marker(driver, view, 0.301)
    assert driver.document.recipe.vocabulary.top_k == 2
    assert view.coverage_text.text().startswith("Top 2 tokens: 45.5% of the text.")


def test_dragging_the_cut_line_sets_the_limit(driver, corpus):
    view = driver.open(corpus, "encoding")
    drag_marker(driver, view, 4.5)
    assert driver.document.recipe.padding.max_length == 4
    assert view.cost.text().startswith("A limit of 4 truncates 2 rows (50%) and loses 15.8%")


def test_a_sentence_is_encoded_on_every_keystroke(driver, corpus):
    view = driver.open(corpus, "encoding")
    view.sentence.selectAll()
    driver.press(view.sentence, Qt.Key.Key_Delete)
    assert view.decoded.text() == "Decoded:  <sos> <eos>"
    driver.qtbot.keyClicks(view.sentence, "owls sin")
    driver.settle()
    assert view.grid.panels[0].values.ravel().tolist() == [2, 8, 1, 3]
    driver.press(view.sentence, Qt.Key.Key_G)
    assert view.decoded.text() == "Decoded:  <sos> owls sing <eos>"


def test_the_vocabulary_follows_the_side_of_a_pair_that_is_selected(driver):
    tokenizer = str(SAMPLES / "chat-tokenizer")
    view = driver.open(SAMPLES / "chat-pairs.jsonl", "vocabulary", tokenizer=tokenizer)
    batch = driver.document.batch
    chosen, rejected = (batch.named(f"{side}_input_ids") for side in ("chosen", "rejected"))
    step = int((chosen.values[0] != rejected.values[0]).argmax())
    for side in chosen, rejected:
        driver.document.select(row=0, step=step, field=side.name)
        driver.settle()
        assert view.table.current == side.values[0, step]
