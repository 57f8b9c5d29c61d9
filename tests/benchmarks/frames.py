"""One frame of scrolling or panning at 1600 x 900. Every frame is painted whole."""

import itertools

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QAbstractTableModel, Qt
from PySide6.QtGui import QColor, QTextCharFormat
from PySide6.QtWidgets import QApplication, QPlainTextEdit, QTableView

from batchlens.core.batch import Axis, Batch, Field, Role
from batchlens.core.batch.colours import token_colours
from batchlens.core.batch.passage import read_row
from batchlens.core.batch.passage_script import script_of
from batchlens.core.lexicon import SpecialIds
from batchlens.core.recipe.settings.facts import Facts
from batchlens.core.series.curves import Curve
from batchlens.gui.runtime import start_application
from batchlens.gui.widgets.cells import token_cells
from batchlens.gui.widgets.grid import CellGrid
from batchlens.gui.widgets.passage_text import PassageText
from batchlens.gui.widgets.plot import SeriesPlot
from batchlens.gui.widgets.plot_geometry import TimeAxis
from batchlens.gui.widgets.plot_lanes import Lane
from measuring import race

APPLICATION = start_application()
DISPLAY, BACKGROUND = Qt.ItemDataRole.DisplayRole.value, Qt.ItemDataRole.BackgroundRole.value


class LazyIds(QAbstractTableModel):
    def __init__(self, ids):
        super().__init__()
        self.ids = ids
        self.colours = [QColor(*rgb) for rgb in token_colours(np.arange(ids.max() + 1)).tolist()]

    def rowCount(self, parent=None):
        return self.ids.shape[0]

    def columnCount(self, parent=None):
        return self.ids.shape[1]

    def data(self, index, role=DISPLAY):
        if role == DISPLAY:
            return str(self.ids[index.row(), index.column()])
        if role == BACKGROUND:
            return self.colours[self.ids[index.row(), index.column()]]
        return None


def shown(widget):
    widget.resize(1600, 900)
    widget.show()
    QApplication.processEvents()
    return widget


def frames(move, canvas):
    numbers = itertools.count(1)

    def frame():
        move(next(numbers))
        canvas.update()
        # Twice, or a repaint that this one put off would be timed as part of the other's frame.
        QApplication.processEvents()
        QApplication.processEvents()

    return frame


def grid_frame(_bench):
    """A batch of 256 x 4,096 ids scrolls by a row and three columns, against a lazy table model."""
    return grid_races(lambda number: (number, 3 * number))


def grid_jump(_bench):
    """Every frame shows cells that were not on screen before."""
    return grid_races(lambda number: (37 * number % 200, 61 * number))


def grid_races(corner_of):
    for size in (50_000, 256):
        yield {"input": f"{size:,} ids", **grid_race(corner_of, size)}


def grid_race(corner_of, vocabulary_size):
    ids = np.random.default_rng(3).integers(4, vocabulary_size, (256, 4096))
    grid = shown(CellGrid())
    grid.show_cells([token_cells(ids, None, SpecialIds())])
    panel = grid.scrolled()[0]
    table = QTableView()
    table.setModel(model := LazyIds(ids))
    for header, size in (
        (table.horizontalHeader(), panel.cell_width),
        (table.verticalHeader(), panel.cell_height),
    ):
        header.setMinimumSectionSize(1)
        header.setDefaultSectionSize(int(size))
    shown(table)

    def scroll_table(number):
        line, column = corner_of(number)
        table.verticalScrollBar().setValue(line)
        table.horizontalScrollBar().setValue(column)

    ours = frames(lambda number: grid.scroll_to(*corner_of(number)), grid.viewport())
    row, _, _ = race(ours, frames(scroll_table, table.viewport()), "QTableView", rounds=60)
    lines, columns = grid.scrolled()[0].visible()
    values, colours, _ = panel.cells.block(lines, columns)
    corner = table.indexAt(table.viewport().rect().topLeft())
    assert model.data(corner) == str(values[0, 0])
    assert model.data(corner, BACKGROUND) == QColor(*colours[0, 0].tolist())
    assert abs(table.columnAt(table.viewport().width() - 1) - columns[-1]) <= 1
    grid.close()
    table.close()
    return row


def reading_frame(_bench):
    """A row of coloured tokens scrolls from its top to its end in 60 frames."""
    for length in (4000, 32_000):
        yield {"input": f"{length:,} tokens", **reading_race(length)}


def reading_race(length):
    ids = np.random.default_rng(5).integers(4, 50_000, (1, length))
    batch = Batch((Field("input_ids", ids, Role.IDS, (Axis.BATCH, Axis.STEP)),))
    text, peer = shown(PassageText()), shown(QPlainTextEdit(readOnly=True))
    text.show_script(script_of(read_row(batch, 0, Facts(), None)[0], None, SpecialIds()))
    cursor, look = peer.textCursor(), QTextCharFormat()
    cursor.beginEditBlock()
    for token_id, colour in zip(ids[0].tolist(), token_colours(ids[0]).tolist(), strict=True):
        look.setBackground(QColor(*colour))
        cursor.insertText(f"{token_id} ", look)
    cursor.endEditBlock()

    def scrolling(widget):
        bar = widget.verticalScrollBar()
        return frames(lambda number: bar.setValue(bar.maximum() * number // 60), widget.viewport())

    row, _, _ = race(scrolling(text), scrolling(peer), "QPlainTextEdit", rounds=60)
    assert text.pieces_in_view().stop == ids.size
    text.close()
    peer.close()
    return row


def plot_frame(bench):
    """Long curves pan, with 80% of them in view."""
    for lanes, count in ((7, 5_000_000), (3, 1_000_000)):
        yield {"input": f"{lanes} x {count:,}", **plot_race(lanes, bench.sized(count))}


def plot_race(lanes, count):
    random = np.random.default_rng(4)
    curves = [random.normal(size=count).cumsum() for _ in range(lanes)]
    plot = shown(SeriesPlot())
    plot.show_lanes(
        TimeAxis(0, count), [Lane(Curve("", values), QColor("blue")) for values in curves]
    )
    peer = shown(pg.PlotWidget())
    peer.disableAutoRange()
    peer.setDownsampling(auto=True, mode="peak")
    peer.setClipToView(True)
    peer.setYRange(min(map(np.min, curves)), max(map(np.max, curves)))
    steps = np.arange(count, dtype=float)
    for values in curves:
        peer.plot(steps, values, skipFiniteCheck=True)

    def span(number):
        return count * number / 200, count * (0.8 + number / 200)

    row, _, _ = race(
        frames(lambda number: plot.set_range(*span(number)), plot.canvas),
        frames(lambda number: peer.setXRange(*span(number), padding=0), peer.viewport()),
        "pyqtgraph's peak downsampling",
        rounds=30,
    )
    assert np.allclose(plot.range, peer.viewRange()[0])
    for lane, item in zip(plot.lanes, peer.listDataItems(), strict=True):
        lows, highs = lane.curve.envelope(np.linspace(*plot.range, 1600).astype(int))
        drawn = item.getData()[1]
        assert np.allclose(
            [lows.min(), highs.max()], [drawn.min(), drawn.max()], atol=0.02 * np.ptp(drawn)
        )
    plot.close()
    peer.close()
    return row


JOBS = [grid_frame, grid_jump, reading_frame, plot_frame]
