import math

import numpy as np
import pytest
import torch
from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QColor

import batchlens
from batchlens.core.batch.calls import blank_calls
from batchlens.gui.panels.recording_bar import RecordingBar
from batchlens.gui.theme import theme
from batchlens.readers.stored import recording
from batchlens_resources import SAMPLES
from tests.gui.plots import point_of


class Run:
    """Two calls for each optimizer step. The first value of a batch is its iteration."""

    def __init__(self, folder):
        self.model, self.count = torch.nn.Linear(2, 1), 0
        self.optimizer = torch.optim.SGD(self.model.parameters())
        self.watcher = batchlens.watch(self.model, folder, first=2, latest=2)

    def play(self, losses):
        for loss in losses:
            self.model(torch.full((3, 5, 2), float(self.count)))
            if loss is not None:
                self.watcher.log(loss)
            self.count += 1
            if self.count % 2 == 0:
                self.optimizer.step()


@pytest.fixture
def run(tmp_path):
    run = Run(tmp_path / "run")
    with run.watcher:
        yield run


def click_at(driver, view, iteration, pixels_off=0):
    point = point_of(view.plot, iteration).toPoint() + QPoint(pixels_off, 0)
    driver.click(view.plot.canvas, point)


def shown_iteration(driver):
    return driver.document.batch.fields[0].values.flat[0]


def test_a_click_near_a_spike_opens_its_batch(driver, run, tmp_path):
    run.play([1] * 300 + [torch.tensor([1.0, 25, 1])] + [1] * 299)
    view = driver.open(tmp_path / "run")
    assert driver.document.view_name == "run"
    assert view.summary.text().startswith("600 forward calls  ·  1 spike")
    above = point_of(view.plot, 300).toPoint() + QPoint(0, 20)
    red, green, _ = driver.pixels(view.plot.canvas)[above.y(), above.x() - 2 : above.x() + 3].T
    assert (red.astype(int) - green).max() > 60
    click_at(driver, view, 300, pixels_off=4)
    assert (driver.document.view_name, shown_iteration(driver)) == ("batch", 300)
    assert driver.document.selection.row == 1


def test_a_call_whose_batch_is_gone_says_so(driver, run, tmp_path):
    run.play([1] * 40)
    view = driver.open(tmp_path / "run")
    click_at(driver, view, 21)
    assert driver.document.view_name == "run"
    assert view.readout.text().startswith("Iteration 21, update 11, loss 1, its batch was not kept")


def test_the_list_of_spikes_works_by_keys_and_by_one_click(driver, run, tmp_path):
    run.play([1] * 10 + [9] + [1] * 10 + [math.nan] + [1] * 10)
    view = driver.open(tmp_path / "run")
    assert [view.spikes.texts(row)[:4] for row in (0, 1)] == [
        ["21", "11", "nan", ""],
        ["10", "6", "9", "1"],
    ]
    driver.press(view.spikes, Qt.Key.Key_Down)
    assert (driver.document.view_name, shown_iteration(driver)) == ("run", 21)
    driver.press(view.spikes, Qt.Key.Key_Return)
    assert driver.document.view_name == "batch"
    driver.view("run")
    driver.click(view.spikes.viewport(), view.spikes.cell_rect(1, 1).center())
    assert (driver.document.view_name, shown_iteration(driver)) == ("batch", 10)


def test_the_plot_grows_with_the_run_and_keeps_its_zoom(driver, run, tmp_path):
    run.play([1] * 50)
    view = driver.open(tmp_path / "run")
    bar = driver.window.findChild(RecordingBar)
    view.plot.set_range(29.5, 49.5)
    run.play([1] * 9 + [7])
    bar.look_for_growth()
    driver.settle()
    assert view.plot.range == pytest.approx((39.5, 59.5))
    assert bar.title.text() == "iteration 59, loss 7 (spike)"


def test_a_million_calls_are_drawn_with_few_named_steps(driver, run, tmp_path):
    run.play([1])
    calls = blank_calls(10**6)
    calls["step"], calls["loss"], calls["has_loss"] = np.arange(10**6) // 4 + 1, 1, True
    calls["rise"][500::100] = 1
    calls.tofile(tmp_path / "run" / "take-001" / recording.CALLS)
    view = driver.open(tmp_path / "run")

    def names():
        return {b.label: (b.rows.firsts[0], b.rows.stops[0]) for b in view.plot.bands if b.label}

    assert len(names()) < 10
    assert next(iter(names())).startswith("updates 1–")
    assert (driver.pixels(view.plot.canvas) == QColor(theme().accent).getRgb()[:3]).all(2).any()
    view.plot.set_range(400_000, 400_008)
    assert names()["update 100,002"] == (400_004, 400_008)


def test_a_run_without_a_loss_says_how_to_give_one(driver, run, tmp_path):
    run.play([None] * 5)
    view = driver.open(tmp_path / "run")
    assert "watcher.log(loss)" in view.summary.text()
    assert [lane.curve.name for lane in view.plot.lanes] == ["largest value"]


def test_any_epoch_has_an_overview(driver, tmp_path):
    lengths = np.random.default_rng(0).integers(1, 9, (600, 2))
    (tmp_path / "lines.txt").write_text("\n".join("a " * count for count in lengths.flat))
    view = driver.open(tmp_path / "lines.txt", "run", batch_size=2)
    curves = {lane.curve.name: lane.curve.values(0, 600) for lane in view.plot.lanes}
    assert curves["mean length"] == pytest.approx(lengths.mean(1) + 2)
    real_share = (lengths.mean(1) + 2) / (lengths.max(1) + 2)
    assert curves["padding %"] == pytest.approx(100 - 100 * real_share, abs=1e-3)
    view.plot.zoom_to(550, 560)
    click_at(driver, view, 555)
    assert (driver.document.view_name, driver.document.selection.batch) == ("batch", 555)


@pytest.mark.parametrize("settings", [{}, {"batch_size": 10**6, "drop_last": True}])
def test_a_series_has_one_too_even_with_no_batch(driver, settings):
    view = driver.open(SAMPLES / "temperature.csv", "run", **settings)
    assert view.plot.axis.stop == driver.document.feed.batch_count
    driver.click(view.plot.canvas)
