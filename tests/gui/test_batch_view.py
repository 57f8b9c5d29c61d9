import numpy as np
import pytest
import torch
from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QGuiApplication, QPainter, QPicture, QPixmap
from PySide6.QtWidgets import QLabel

from batchlens.core.batch.colours import token_colours
from batchlens_resources import SAMPLES

Key, Modifier = Qt.Key, Qt.KeyboardModifier


@pytest.fixture
def corpus(tmp_path):
    path = tmp_path / "birds.txt"
    path.write_text("wrens sing\n\n<b> owls hunt at night\nwrens hide\n")
    return path


def cell(view, row, step, panel=0):
    return view.grid.scrolled()[panel].rect(row, step).toRect()


def patch(driver, view, row, step, panel=0):
    inner = cell(view, row, step, panel).adjusted(6, 6, -6, -6)
    pixels = driver.pixels(view.grid.viewport())
    return pixels[inner.top() : inner.bottom(), inner.left() : inner.right()]


def test_a_cell_has_its_tokens_colour_and_a_label(driver, corpus):
    view = driver.open(corpus)
    wrens = patch(driver, view, 0, 1)
    assert wrens[0, 0].tolist() == token_colours(np.array(11)).tolist()
    assert wrens.min() < 60
    assert np.array_equal(wrens, patch(driver, view, 2, 1))
    assert view.panels[0].cells.subtitle == "int64 (batch 3, length 7)"


def test_padding_differs_by_pattern(driver, corpus):
    view = driver.open(corpus)
    for panel in (0, 1):
        assert len(np.unique(patch(driver, view, 0, 5, panel)[0], axis=0)) > 1
        assert len(np.unique(patch(driver, view, 0, 1, panel)[0], axis=0)) == 1


def test_a_click_shows_the_token_its_line_and_the_cut_tail(driver, corpus):
    view = driver.open(corpus, max_length=4)
    driver.click(view.grid.viewport(), cell(view, 1, 1, panel=1).center())
    shown = driver.window.workspace.selection.text
    assert shown.toPlainText().split() == [
        "Row",
        "1,",
        "step",
        "1",
        "<b>",
        "input_ids",
        "4",
        "attention_mask",
        "1",
        "line",
        "3",
        "<b>",
        "owls",
        "hunt",
        "at",
        "night",
        "2",
        "tokens",
        "truncated",
    ]
    assert shown.document().find("at night").charFormat().fontStrikeOut()
    assert not shown.document().find("hunt").charFormat().fontStrikeOut()


def test_keys_select_a_block_that_copies_as_a_tensor(driver, corpus):
    view = driver.open(corpus)
    for key in (Key.Key_Down, Key.Key_Down, Key.Key_Right):
        driver.press(view.grid, key)
    driver.press(view.grid, Key.Key_Down, Modifier.ShiftModifier)
    driver.press(view.grid, Key.Key_Right, Modifier.ShiftModifier)
    driver.press(view.grid, Key.Key_C, Modifier.ControlModifier)
    assert eval(QGuiApplication.clipboard().text(), {"torch": torch}).tolist() == [[4, 9], [11, 6]]


def test_stepping_through_batches(driver, corpus):
    view = driver.open(corpus, batch_size=1)
    driver.click(view.stepper.next)
    assert view.panels[0].field.values.tolist() == [[2, 4, 9, 7, 5, 8, 3]]
    driver.press(view.grid, Key.Key_PageDown)
    driver.click(view.stepper.next)
    assert view.stepper.number.value() == 3
    driver.click(view.first)
    assert driver.document.selection.batch == 0


def test_a_huge_batch_zooms_from_overview_to_labelled_cells(driver, corpus):
    corpus.write_text("a b c\n" * 256)
    view = driver.open(corpus, batch_size=256, max_length=4096)
    assert len(view.grid.scrolled()[0].visible()[1]) < 30
    driver.press(view.grid, Key.Key_0)
    lines, columns = view.grid.scrolled()[0].visible()
    assert (lines[0], lines[-1], columns[0], columns[-1]) == (0, 255, 0, 4095)
    for key in (Key.Key_1, Key.Key_Down, Key.Key_End):
        driver.press(view.grid, key)
    assert driver.document.selection.step == view.grid.scrolled()[0].visible()[1][-1] == 4095


@pytest.mark.parametrize("columns", [3, 13, 60], ids=["room to spare", "full", "scrolling"])
def test_each_column_is_as_wide_as_its_longest_word(driver, tmp_path, columns):
    rows = [["a"] * columns for _ in range(30)]
    rows[2][1], rows[4][2] = "menyegarkannya", "<|im_start|>"
    (path := tmp_path / "words.txt").write_text("\n".join(map(" ".join, rows)))
    grid = driver.open(path).grid
    driver.pixels(grid)
    assert grid._painters[0]._labels._shortened.cache_info().misses == 0
    ids, mask = grid.scrolled()
    assert (ids.edges == mask.edges).all()
    assert (ids.hidden_width > 0) == (columns == 60)
    driver.click(grid.viewport(), ids.rect(2, 2).center().toPoint())
    assert (driver.document.selection.row, driver.document.selection.step) == (2, 2)


@pytest.mark.parametrize("name", ["batch", "reading"])
def test_labels_that_share_a_call_stay_in_their_cells(driver, tmp_path, name):
    """Pictures for SVG are recorded, and there each label is written alone."""
    ids = np.random.default_rng(0).integers(1, 30_000, (12, 200))
    np.savez(tmp_path / "ids.npz", input_ids=ids, labels=np.where(ids % 3, ids, -100))
    view = driver.open(tmp_path / "ids.npz", name)
    canvas = (view.grid if name == "batch" else view.text).viewport()
    recording, alone = QPicture(), QPixmap(canvas.size())
    with QPainter(recording) as painter:
        canvas.render(painter, QPoint())
    with QPainter(alone) as painter:
        recording.play(painter)
    label = QLabel(pixmap=alone)
    label.setFixedSize(alone.size())
    difference = driver.pixels(canvas).astype(int) - driver.pixels(label)
    assert np.mean(np.abs(difference) > 80) < 0.002


def test_a_selected_row_is_shown_from_where_it_is_trained(driver, tmp_path):
    ids = np.random.default_rng(0).integers(1, 900, (4, 300))
    np.savez(tmp_path / "b.npz", input_ids=ids, labels=np.where(np.arange(300) < 200, -100, ids))
    grid = driver.open(tmp_path / "b.npz").grid
    driver.document.select(row=2)
    assert 200 in grid.scrolled()[0].visible()[1]
    assert driver.document.selection.step is None


def test_the_scale_has_the_range_of_the_selected_feature(driver):
    view = driver.open(SAMPLES / "sensors.csv", "batch")
    driver.click(view.grid.viewport(), cell(view, 1, 0).center())
    field = view.panels[0].field
    scale, text = view.legend.entries[-1]
    high, name = text.split(" ", 1)
    ends = field.values[..., 1].min(), field.values[..., 1].max()
    assert (float(scale.low), float(high)) == pytest.approx(ends)
    assert name == f"({field.feature_names[1]})"


def test_time_first_puts_the_steps_down_the_side(driver):
    view = driver.open(SAMPLES / "temperature.csv", "batch", window=5, horizon=0)
    assert view.panels[0].cells.shape == (10, 1, 5)
    driver.click(driver.window.workspace.form.unfolders["windowing"])
    driver.click(driver.window.workspace.form.editors["time_first"].control, QPoint(8, 10))
    assert view.panels[0].cells.subtitle == "float32 (length 5, batch 10, features 1)"
    driver.click(view.grid.viewport(), cell(view, 2, 7).center())
    assert (driver.document.selection.row, driver.document.selection.step) == (7, 2)


def test_a_finding_is_outlined_at_its_cell(driver):
    view = driver.open(SAMPLES / "never-stops.json")
    driver.click(driver.window.workspace.findings.rows[0].show_button)
    selection = driver.document.selection
    assert driver.document.batch.named("labels").values[selection.row, selection.step] == -100
    edge = cell(view, selection.row, selection.step, panel=2)
    drawn = driver.pixels(view.grid.viewport())[edge.top(), edge.center().x()]
    assert drawn.tolist() == [0xC4, 0x23, 0x2F]


@pytest.mark.parametrize(
    ("name", "module"), [("batch", "grid_labels"), ("reading", "passage_text")]
)
def test_arabic_letters_are_joined(driver, tmp_path, monkeypatch, name, module):
    path = tmp_path / "greeting.txt"
    path.write_text("مرحبا بالعالم\n", encoding="utf-8")
    drawn = driver.pixels(driver.open(path, name))
    for is_shaped in (True, False):
        target = "batchlens.gui.widgets.cells.needs_shaping"
        monkeypatch.setattr(target, lambda _, answer=is_shaped: answer)
        assert np.array_equal(driver.pixels(driver.open(path, name)), drawn) == is_shaped
