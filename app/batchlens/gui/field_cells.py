"""How each field of a batch is drawn, by its role."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from batchlens.core.arrays import Array, Bools
from batchlens.core.batch import KEEPING_ROLES, TOKEN_ROLES, Axis, Batch, Field, Role
from batchlens.core.batch.steps import real_steps
from batchlens.core.feed import Feed
from batchlens.core.lexicon import SpecialIds
from batchlens.gui.widgets.cells import (
    Cells,
    Showing,
    heat_cells,
    lane_ranges,
    mask_cells,
    token_cells,
)
from batchlens.state.selection import Selection

# These tell of the padding themselves, so it is not painted over them.
_UNPADDED_ROLES = (*KEEPING_ROLES, Role.PADDING_MASK, Role.LABELS, Role.DECODER_IDS, Role.TARGETS)
_WIDEST_HEADER = 12
# A file of model weights has thousands of arrays, and no batch has.
MOST_FIELDS = 64


@dataclass(frozen=True, eq=False)
class FieldPanel:
    """A field as it lies in memory: one that is time-first has its steps down the side."""

    field: Field
    cells: Cells
    is_time_first: bool

    def grid_order(self, row: Any, step: Any) -> tuple[Any, Any]:
        """(row, step) as the grid's (row, column), and equally the other way round."""
        return (step, row) if self.is_time_first else (row, step)

    def block(self, down: slice, across: slice) -> Array:
        """The field's own values behind a block of the grid."""
        row, step = self.grid_order(down, across)
        chosen = {Axis.BATCH: row, Axis.STEP: step}
        index = tuple(chosen.get(axis, slice(None)) for axis in self.field.axes)
        return np.asarray(self.field.values[index])


def is_drawable(field: Field) -> bool:
    """Attention matrices have a view of their own, and scalars and texts have no cells."""
    has_cells = field.values.ndim > 0 and field.values.size > 0
    return has_cells and field.values.dtype.kind in "biuf" and field.role is not Role.ATTENTION


def field_panel(field: Field, batch: Batch, feed: Feed, showing: Showing = "both") -> FieldPanel:
    axes = field.axes
    is_time_first = Axis.BATCH in axes and Axis.STEP in axes[: axes.index(Axis.BATCH)]

    def oriented(by_row: Array) -> Array:
        return by_row.transpose(2, 1, 0) if is_time_first else by_row

    values = _by_row_lane_step(field)
    real = _real_cells(field, batch, feed, values)
    details: dict[str, Any] = {
        "title": field.name,
        "subtitle": field.signature(),
        "lane_names": field.feature_names,
        "real": None if real is None else oriented(real),
    }
    if axes == (Axis.BATCH, Axis.FEATURE) and field.feature_names:
        # Without steps, the features run across.
        names = [name[:_WIDEST_HEADER] for name in field.feature_names]
        details |= {"lane_names": (), "column_label": names.__getitem__}
        details["characters"] = max(6, *map(len, names))
    if field.ragged_lengths is not None and len(field.ragged_lengths) == len(values):
        details["present"] = oriented(
            np.arange(values.shape[2]) < field.ragged_lengths[:, None, None]
        )
    if not is_time_first and len(values) == batch.size:
        details |= {"row_label": _row_labels(batch, feed), "cut": batch.cut}
        details["cut_side"] = feed.recipe.padding.cut_side
    return FieldPanel(
        field, _cells(field, oriented(values), batch, feed, showing, details), is_time_first
    )


def value_at(field: Field, selection: Selection) -> Array | None:
    """What a field holds at the selected row and step, for every feature."""
    values = _by_row_lane_step(field)
    step = selection.step if Axis.STEP in field.axes else 0
    if Axis.BATCH not in field.axes or selection.row is None or step is None:
        return None
    if selection.row >= len(values) or step >= values.shape[2]:
        return None
    return (
        values[selection.row, :, step] if Axis.STEP in field.axes else values[selection.row].ravel()
    )


def _cells(
    field: Field, values: Array, batch: Batch, feed: Feed, showing: Showing, details: dict[str, Any]
) -> Cells:
    if field.role in TOKEN_ROLES and values.dtype.kind in "iu":
        is_labels = field.role is Role.LABELS
        ignore_id = feed.facts.ignore_id if is_labels else None
        # Tags are numbers of their own, which only look like token ids.
        if is_labels and feed.facts.task == "classification":
            return token_cells(values, None, SpecialIds(), showing, ignore_id, **details)
        return token_cells(values, feed.lexicon, feed.specials, showing, ignore_id, **details)
    if field.role is Role.PADDING_MASK:
        return mask_cells(values, lambda block: block == 0, **details)
    if field.role in KEEPING_ROLES or values.dtype.kind == "b":
        return mask_cells(values, **details)
    span = _span_of_inputs(field, batch, feed) if field.role is Role.TARGETS else None
    return heat_cells(values, span, **details)


def _by_row_lane_step(field: Field) -> Array:
    values, axes = field.values, field.axes
    if Axis.BATCH not in axes:
        values, axes = values[None], (Axis.BATCH, *axes)
    if Axis.STEP not in axes:
        values = np.moveaxis(values, axes.index(Axis.BATCH), 0)
        return values.reshape(len(values), 1, math.prod(values.shape[1:]))
    values = np.moveaxis(values, (axes.index(Axis.BATCH), axes.index(Axis.STEP)), (0, -1))
    return values.reshape(len(values), math.prod(values.shape[1:-1]), values.shape[-1])


def _real_cells(field: Field, batch: Batch, feed: Feed, values: Array) -> Bools | None:
    if feed.built is feed and (was_read := batch.named(f"{field.name}_mask")):
        return _by_row_lane_step(was_read)
    if field.role in _UNPADDED_ROLES or Axis.STEP not in field.axes:
        return None
    real = real_steps(batch, feed.facts)
    return real[:, None, :] if real is not None and real.shape == values.shape[::2] else None


def _span_of_inputs(targets: Field, batch: Batch, feed: Feed) -> tuple[Array, Array] | None:
    """A reading has the same colour as a target as it has as an input."""
    inputs, names = batch.field(Role.VALUES), targets.feature_names
    if inputs is None or not set(names) <= set(inputs.feature_names):
        return None
    values = _by_row_lane_step(inputs)
    low, high = lane_ranges(values, _real_cells(inputs, batch, feed, values))
    if not names:
        own_low, own_high = lane_ranges(_by_row_lane_step(targets), None)
        # Without names, targets pass for the same readings if they fall among the inputs.
        is_alike = len(own_low) == len(low) and ((own_low <= high) & (own_high >= low)).all()
        return (low, high) if is_alike else None
    lane_of = {name: lane for lane, name in enumerate(inputs.feature_names)}
    lanes = [lane_of[name] for name in names]
    return low[lanes], high[lanes]


def _row_labels(batch: Batch, feed: Feed) -> Callable[[int], str]:
    classes = batch.field(Role.CLASSES)
    if (
        classes is None
        or classes.values.shape != (batch.size,)
        or classes.values.dtype.kind not in "iu"
    ):
        return str
    names = feed.class_names

    def with_class(row: int) -> str:
        number = int(classes.values[row])
        return f"{names[number][:10] if 0 <= number < len(names) else f'class {number}'}  {row}"

    return with_class
