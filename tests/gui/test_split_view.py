"""The time line of training and held-out windows."""

import numpy as np
import pytest

import batchlens
from batchlens.gui.panels.findings_panel import FindingRow
from batchlens.gui.panels.form import SettingsForm
from tests.checks.making import in_batches, walk, windows


def recorded(path, held_out_from):
    series = walk(300)
    batches = in_batches(windows(series[:200], 10, 2), 32)
    list(batchlens.record(batches, path, held_out=windows(series[held_out_from:], 10, 2)))
    return path


def reddish_columns(driver, view):
    red, green, blue = np.moveaxis(driver.pixels(view.plot.canvas)[..., :3].astype(int), 2, 0)
    return np.flatnonzero(((red > green + 15) & (abs(green - blue) < 12)).mean(0) > 0.5)


def test_a_leak_leads_to_its_picture(driver, tmp_path):
    driver.open(recorded(tmp_path, 150))
    driver.click(driver.window.findChild(FindingRow).show_button)
    view = driver.view()
    assert view.caption.text().startswith("Training windows hold 40 of 140 held-out target steps.")
    marked = reddish_columns(driver, view)
    assert len(marked) == pytest.approx(view.plot.box.width() * 40 / 300, abs=4)
    driver.click(view.next_button)
    assert view.plot.range == pytest.approx((119.5, 239.5))


def test_a_healthy_split_has_no_mark_and_no_settings_for_text(driver, tmp_path):
    view = driver.open(recorded(tmp_path, 190), "split")
    assert view.caption.text().startswith("Training windows hold 0 of 100")
    assert not len(reddish_columns(driver, view))
    settings = {name for form in driver.window.findChildren(SettingsForm) for name in form.editors}
    assert "task" in settings
    assert settings.isdisjoint({"tokenizer", "pad_id"})
