"""The views of a user's own batches, in the real window."""

import numpy as np
import pytest
import tokenizers
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLabel

import batchlens
from batchlens.core.batch import Axis, Role
from batchlens.gui.panels.recording_bar import RecordingBar
from batchlens.gui.widgets.cells import kept_colour, rgb
from tests.tiny_tokenizer import word_pieces

Key = Qt.Key
END = 3
IDS = np.array([[8, 6, 7, END, END, END], [4, 8, 5, 9, 6, END], [5, 9, 4, 6, END, END]])
MASK = np.array([[1, 1, 1, 1, 0, 0], [1] * 6, [1, 1, 1, 1, 1, 0]])
FAULTY = {"input_ids": IDS, "attention_mask": MASK, "labels": np.where(IDS == END, -100, IDS)}
FIXED = FAULTY | {"labels": np.where(MASK, IDS, -100)}


def recorded(path, *batches):
    tokenizer = tokenizers.Tokenizer.from_str(word_pieces())
    list(batchlens.record(batches, path, tokenizer=tokenizer))
    return path


def saved(path, **arrays):
    np.savez(path / "batch.npz", **arrays)
    return path / "batch.npz"


def cell_centre(grid, row, column, panel=0):
    return grid.scrolled()[panel].rect(row, column).center().toPoint()


def cell_colour(driver, grid, row, column, panel=0):
    corner = grid.scrolled()[panel].rect(row, column).topLeft().toPoint()
    return tuple(driver.pixels(grid.viewport())[corner.y() + 4, corner.x() + 4])


def outcomes(view):
    return [each.text() for each in view.findChildren(QLabel) if each.isVisible()]


def box_at(view, line, title):
    titles = [column.title for column in view.table.columns]
    return view.table.indexWidget(view.table.model().index(line, titles.index(title)))


def test_reading_and_attention_work_on_a_corpus(driver, tmp_path):
    (tmp_path / "lines.txt").write_text("one <b>\none two three four\n")
    view = driver.open(tmp_path / "lines.txt", "reading")
    assert view.copy_text() == "<sos> one <b> <eos>"
    view = driver.view("attention")
    assert view.attention.allowed(np.array([0]), np.arange(6)).tolist() == [[1, 1, 1, 1, 0, 0]]


def test_attention_combines_the_masks_and_speaks_each_api(driver, tmp_path):
    view = driver.open(recorded(tmp_path, FIXED), "attention")
    grid = view.grid
    assert cell_colour(driver, grid, 2, 1) == rgb(kept_colour())
    assert cell_colour(driver, grid, 1, 2) != rgb(kept_colour())
    driver.click(grid.viewport(), cell_centre(grid, 1, 2))
    assert view.explanation.text() == (
        "Query 1 “tea” may attend to 2 keys, not to key 2 “##pot”: a later step (causal)."
    )
    driver.press(view.causal, Key.Key_Space)
    assert cell_colour(driver, grid, 1, 2) == rgb(kept_colour())
    lines = []
    for _ in range(view.form.count()):
        cells = grid.panels[0]
        values = cells.block(np.array([0]), np.arange(6))[0]
        lines.append(" ".join(cells.label(value)[0] for value in values[0]))
        driver.press(view.form, Key.Key_Down)
    assert lines == [
        "T T T T F F",
        "F F F F T T",
        "0 0 0 0 -inf -inf",
        "F F F F T T",
        "1 1 1 1 0 0",
        "F F F F T T",
        "F F F F T T",
    ]


def test_attention_draws_a_very_long_row_whole(driver, tmp_path):
    ids = np.arange(2**17)[None] % 997 + 5
    view = driver.open(saved(tmp_path, input_ids=ids, labels=ids), "attention")
    allowed = (driver.pixels(view.grid.viewport()) == rgb(kept_colour())).all(-1).sum()
    area = view.grid.scrolled()[0].area
    assert allowed / (area.width() * area.height()) == pytest.approx(0.5, abs=0.02)


def test_a_role_and_axes_can_be_corrected_and_the_correction_undone(driver, tmp_path):
    view = driver.open(saved(tmp_path, **FIXED), "fields")
    assert [view.table.texts(2)[i] for i in (0, 1, 2, 5)] == [
        "labels",
        "int64",
        "(3, 6)",
        "-100 to 9",
    ]
    driver.press(box_at(view, 2, "Role"), Key.Key_End)
    assert driver.document.batch.named("labels").role is Role.OTHER
    driver.document.undo()
    driver.settle()
    assert box_at(view, 2, "Role").currentText() == "labels"
    driver.press(box_at(view, 0, "Axes"), Key.Key_Down)
    assert driver.document.batch.named("input_ids").axes == (Axis.STEP, Axis.BATCH)
    driver.click(view.reset)
    assert box_at(view, 0, "Axes").currentText() == "batch, length"


def test_a_second_take_is_compared_with_the_first(driver, tmp_path):
    view = driver.open(recorded(recorded(tmp_path, FAULTY), FIXED), "compare")
    assert view.fields.currentText() == "labels: 3 cells changed"
    assert "gone: eos-not-trained" in outcomes(view)
    for expected in ((0, 3), (1, 5), (2, 4), (0, 3)):
        driver.click(view.next_change)
        assert (driver.document.selection.row, driver.document.selection.step) == expected
    assert view.cell.text() == "labels, row 0, step 3:  -100  →  [SEP] 3"
    assert min(cell_colour(driver, view.grid, 0, 1, panel=1)) > 220  # the same, so faded
    driver.click(view.swap)
    assert "new: eos-not-trained" in outcomes(view)


def test_any_file_can_be_compared_and_a_bad_one_gets_a_message(driver, tmp_path):
    view = driver.open(recorded(tmp_path / "run", FIXED, FAULTY), "compare")
    view.compare_with(saved(tmp_path, **{name: rows[:, :5] for name, rows in FIXED.items()}))
    driver.settle()
    assert view.fields.currentText() == "input_ids: (3, 6) → (3, 5)"
    view.menu.actions()[-1].trigger()
    driver.settle()
    assert view.cell.text() == "labels: 3 cells changed"
    view.compare_with(tmp_path / "gone.npz")
    driver.settle()
    assert "gone.npz" in driver.document.problem.message


def test_items_are_shown_without_a_batch_axis(driver, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    dataset = [{"x": np.full((5, 2), index, np.float32), "label": index} for index in range(50)]
    view = driver.open(batchlens.show(dataset, limit=3))
    assert view.length.text() == "len(dataset) = 50"
    assert "the first 3 of 50 items" in view.bound.text()
    driver.click(view.counter.next)
    assert view.call.text() == "dataset[1]"
    cells = [[text[:7] for text in view.table.texts(line)] for line in range(2)]
    assert cells == [["x", "float32", "(5, 2)", "1, 1, 1"], ["label", "int64", "()", "1"]]
    assert (view.grid.panels[0].subtitle, view.grid.panels[0].row_label(0)) == (
        "float32 (5, 2)",
        "",
    )


def test_batches_without_sequences_have_no_reading_or_attention_tab(driver, tmp_path):
    def tabs(**fields):
        driver.open(saved(tmp_path, **fields))
        return set(driver.window.workspace.tabs.bar.group_of)

    assert tabs(**FIXED) - tabs(label=np.array([0, 1, 1, 0])) == {"Reading", "Attention"}


def test_the_window_follows_a_recording_until_a_cell_is_chosen(driver, tmp_path):
    training = iter(batchlens.record([FIXED] * 9, tmp_path / "run"))
    next(training)
    view, document = driver.open(tmp_path / "run", "batch"), driver.document
    bar = driver.window.findChild(RecordingBar)

    def train_and_look():
        next(training), next(training)
        bar.look_for_growth()
        driver.settle()
        return bar.title.text(), document.feed.batch_count

    assert not bar.follow.isVisible()
    assert train_and_look() == ("iteration 2, epoch 0", 3)
    assert train_and_look() == ("iteration 4, epoch 0", 5)
    driver.click(view.grid.viewport(), cell_centre(view.grid, 0, 0))
    assert train_and_look() == ("iteration 4, epoch 0", 5)
    driver.press(bar.follow, Key.Key_Space)
    assert bar.title.text() == "iteration 6, epoch 0"
    assert train_and_look() == ("iteration 8, epoch 0", 9)
