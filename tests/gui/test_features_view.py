"""A table of independent rows in the window."""

import pyqtgraph as pg

from batchlens.gui.tabs import tabs_for
from batchlens_resources import SAMPLES

SEEDS = SAMPLES / "seeds.csv"


def test_every_example_is_a_point_and_the_batch_is_ringed(driver):
    view = driver.open(SEEDS, batch_size=8, scale="standard")
    items = view.chart.getPlotItem().items
    classes = [
        one for one in items if isinstance(one, pg.ScatterPlotItem) and one is not view.rings
    ]
    assert [len(one.points()) for one in classes] == [50, 50, 50]
    point = classes[1].points()[20]
    driver.click(view.chart.viewport(), view.chart.mapFromScene(classes[1].mapToScene(point.pos())))
    assert driver.document.selection.row is not None
    x = driver.document.batch.arrays()["x"]
    assert [one.tolist() for one in view.rings.getData()] == x.T[:2].tolist()


def test_a_series_is_one_click_away(driver):
    driver.click(driver.open(SEEDS).as_series)
    assert driver.document.feed.kind == "series"
    driver.document.undo()
    driver.settle()
    assert driver.document.feed.kind == "tabular"


def test_every_view_follows_a_selected_row(driver):
    driver.open(SEEDS, split=(0.8, 0.2), split_seed=1, shuffle=True, fill="mask")
    driver.document.select_item(40, step=1, field="x")
    for tab in tabs_for(driver.document.feed, driver.document.batch):
        driver.view(tab.name)
        assert driver.document.problem is None
    line = driver.document.feed.index()["line"][list(driver.document.feed.epoch.order).index(40)]
    assert driver.view("data").status.text().startswith(f"Line {line} is in row")
