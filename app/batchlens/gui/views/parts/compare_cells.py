"""A field before and after as two grids, in which what stayed the same is faded."""

from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from batchlens.core.arrays import Array, Bools, Ints
from batchlens.core.batch import Batch, Field
from batchlens.core.batch.colours import Colours
from batchlens.core.feed import Feed
from batchlens.gui.field_cells import FieldPanel, field_panel
from batchlens.gui.theme import theme
from batchlens.gui.widgets.cells import Cells, rgb
from batchlens.gui.widgets.grid_painter import runs

_FADED_SHARE = 0.22
# More outlines than this would slow a frame, and the fading alone shows so many well.
_MOST_OUTLINES = 200


@dataclass(frozen=True, eq=False, kw_only=True)
class ComparedCells(Cells):
    # In the shape of `values`.
    changed: Bools

    def block(self, lines: Ints, columns: Ints) -> tuple[Array, Colours, Array]:
        values, colours, marks = super().block(lines, columns)
        rows, lanes = np.divmod(lines, self.shape[1])
        same = ~self.changed[rows[:, None], lanes[:, None], columns]
        paper = np.array(rgb(theme().canvas), np.float32) * (1 - _FADED_SHARE)
        faded = (colours * np.float32(_FADED_SHARE) + paper).astype(np.uint8)
        return values, np.where(same[..., None], faded, colours), marks


@dataclass(frozen=True, eq=False)
class Side:
    panel: FieldPanel
    cells: ComparedCells
    # The rows and columns of each run of changed cells; none if there are too many.
    outlines: list[tuple[range, range]]


def side_of(title: str, field: Field, changed: Bools | None, batch: Batch, feed: Feed) -> Side:
    """`changed` is None where there is nothing to compare with."""
    panel = field_panel(field, batch, feed)
    flags = np.ones(field.values.shape, bool) if changed is None else changed
    in_grid = field_panel(replace(field, values=flags), batch, feed).cells.values
    cells = ComparedCells(**vars(replace(panel.cells, title=title)), changed=in_grid)
    found = [] if changed is None else list(islice(runs(in_grid.any(1)), _MOST_OUTLINES + 1))
    outlines = [(range(row, row + 1), range(first, first + count)) for row, first, count in found]
    return Side(panel, cells, outlines if len(outlines) <= _MOST_OUTLINES else [])
