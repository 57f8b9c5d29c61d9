import numpy as np
import pytest
import torch

import batchlens
from batchlens.core.batch.influence import Dependence
from batchlens.gui.theme import theme
from batchlens.gui.widgets.cells import rgb
from batchlens.gui.widgets.grid import Spot
from tests.small_models import Writer, next_tokens


@pytest.fixture
def shown(driver, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("batchlens.api.show.has_display", lambda: False)
    # With no end to the time, every step of every row is measured.
    monkeypatch.setattr("batchlens.api.show._MODEL_SECONDS", np.inf)
    torch.manual_seed(0)
    batch = tuple(part[:2] for part in next_tokens())
    return lambda **arguments: driver.open(batchlens.show(batch, **arguments), "attention")


def measured_cells(view):
    steps = np.arange(14)
    return view.measured_grid.panels[0].block(steps, steps)[0]


@pytest.mark.parametrize("causal", [True, False])
def test_the_measured_matrix_stands_beside_the_intended_one(driver, shown, causal):
    view = shown(model=Writer(causal=causal))
    above = Dependence.NONE if causal else Dependence.LEAKS
    assert (measured_cells(view) == np.where(np.tri(14), Dependence.MOVES, above)).all()
    is_red = (driver.pixels(view.measured_grid) == rgb(theme().error)).all(-1)
    assert is_red.any() != causal

    view.measured_grid.chosen.emit(Spot(0, 2, 9))
    driver.settle()
    assert view.grid.spot == Spot(0, 2, 9)
    verdict = "does not move" if causal else "moves, but must not"
    assert view.measured_explanation.text() == f"With key 9 changed, its output {verdict}."


def test_both_matrices_zoom_and_scroll_together(shown):
    view = shown(model=Writer())
    view.measured_grid.set_zoom(4)
    view.measured_grid.scroll_to(3, 5)
    places = [
        (grid.horizontalScrollBar().value(), grid.verticalScrollBar().value())
        for grid in (view.grid, view.measured_grid)
    ]
    assert places[0] == places[1]
    assert min(places[0]) > 0


def test_without_a_model_the_intended_mask_has_the_room(shown):
    assert not shown().measured_grid.isVisible()
