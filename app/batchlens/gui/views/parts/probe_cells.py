"""What the Probe view's grids show."""

import dataclasses
from collections.abc import Callable
from typing import Any

import numpy as np

from batchlens.core.arrays import Array, Ints
from batchlens.core.batch.colours import Colours
from batchlens.core.feed import Feed
from batchlens.core.wording import visible
from batchlens.gui.theme import theme
from batchlens.gui.widgets.cells import Cells, Mark, heat_cells, in_lanes, rgb, token_cells
from batchlens.teaching.probe_result import TOLERANCE, Probe, ProbeRun

_LONGEST_HEADER = 9
# Under more steps than this, the output would be too thin to see.
_MOST_STEPS_WITH_OUTPUT = 24


def error_text(error: float) -> str:
    if error == 0 or 0.01 <= error < 100:
        return f"{error:.2g}"
    return f"{error:.0e}".replace("e-0", "e-").replace("nan", "NaN")


def state_cells(probe: Probe, run: ProbeRun, row: int, feed: Feed) -> list[Cells]:
    """One row's steps down the side and the layer's units across, then the row's output."""
    present = probe.source.real[row] | (run is not probe.alone)
    names = _step_names(probe, row, feed)
    reach = _reach(probe.alone.states[row])
    states = _numbers(
        run.states[row],
        reach,
        present=np.broadcast_to(present[:, None, None], in_lanes(run.states[row]).shape),
        row_label=lambda step: names(step) if present[step] else "",
    )
    output = _numbers(run.outputs[row], reach, row_label=lambda _: "output")
    return [states, output] if len(present) <= _MOST_STEPS_WITH_OUTPUT else [states]


def output_cells(probe: Probe, run: ProbeRun) -> Cells:
    return _numbers(run.outputs, _reach(probe.alone.outputs), row_label="row {}".format)


def gradient_cells(probe: Probe, run: ProbeRun) -> Cells:
    present = in_lanes(probe.source.real) if run is probe.alone else None
    cells = _numbers(run.gradients, (0, _reach(probe.alone.gradients)[1]), present=present)

    def paint(block: Array, lanes: Ints) -> tuple[Colours, Array]:
        colours, marks = cells.paint(block, lanes)
        marks[block == 0] = Mark.PADDING
        return colours, marks

    return dataclasses.replace(cells, paint=paint)


def input_cells(probe: Probe, feed: Feed) -> Cells:
    source = probe.source
    if source.has_ids:
        return token_cells(source.values, feed.lexicon, feed.specials, real=in_lanes(source.real))
    values, names = source.values.transpose(0, 2, 1), source.field.feature_names
    return heat_cells(values, real=in_lanes(source.real), lane_names=names)


def vector_cells(probe: Probe, row: int, feed: Feed) -> Cells:
    names, vectors = _step_names(probe, row, feed), probe.vectors[row]
    shows_ids = probe.source.has_ids and feed.lexicon is not None
    return _numbers(
        vectors,
        _reach(vectors),
        row_label=lambda step: (
            f"{names(step)}  {probe.source.values[row, step]}" if shows_ids else names(step)
        ),
    )


def error_cells(probe: Probe) -> list[Cells]:
    def paint(block: Array, _lanes: Ints) -> tuple[Colours, Array]:
        colours = np.where((block < TOLERANCE)[..., None], rgb(theme().good), rgb(theme().error))
        return colours.astype(np.uint8), np.zeros(block.shape, np.uint8)

    errors = np.stack([probe.unmasked.errors, probe.masked.errors], axis=1)
    names = ("none", "mask").__getitem__
    return [
        Cells(in_lanes(errors), paint, lambda e: (error_text(e),), characters=5, column_label=names)
    ]


def _numbers(values: Array, span: tuple[float, float], **details: Any) -> Cells:
    cells = heat_cells(values, span, characters=3, **details)
    return dataclasses.replace(cells, label=lambda value: (_short(value),))


def _short(value: float) -> str:
    """Three or four characters, and "0" only for exactly zero."""
    if value == 0 or not abs(value) < 9.95:
        return f"{value:.0f}".replace("nan", "NaN")
    if abs(value) < 0.005:
        return "≈0"
    return f"{value:.2f}".replace("0.", ".") if abs(value) < 0.995 else f"{value:.1f}"


def _reach(values: Array) -> tuple[float, float]:
    largest = float(np.abs(values).max(where=np.isfinite(values), initial=0)) or 1
    return -largest, largest


def _step_names(probe: Probe, row: int, feed: Feed) -> Callable[[int], str]:
    source = probe.source

    def name(step: int) -> str:
        if not source.has_ids:
            return str(source.steps[row, step]) if source.real[row, step] else "pad"
        token_id = int(source.values[row, step])
        token = feed.lexicon.token(token_id) if feed.lexicon is not None else None
        text = f"id {token_id}" if token is None else visible(token)
        return text if len(text) <= _LONGEST_HEADER else text[: _LONGEST_HEADER - 1] + "…"

    return name
