import numpy as np
from PySide6.QtCore import QPointF, Qt


def point_of(plot, row):
    """The middle of the plot's height at a row."""
    position = plot.axis.positions(np.array([row]))[0]
    return plot.box.mapViewToScene(QPointF(position, 0.5))


def drag(qtbot, canvas, start, end):
    qtbot.mouseMove(canvas, start)
    qtbot.mousePress(canvas, Qt.MouseButton.LeftButton, pos=start)
    # pyqtgraph drops moves that come sooner than this after the last.
    qtbot.wait(30)
    qtbot.mouseMove(canvas, end)
    qtbot.mouseRelease(canvas, Qt.MouseButton.LeftButton, pos=end)
