import numpy as np
from PySide6.QtCore import QPointF


def point_of(plot, row):
    """The middle of the canvas' height at a row."""
    x = plot.canvas.view().pixels(plot.axis.positions(np.array([row])))[0]
    return QPointF(plot.canvas.gutter + x, plot.canvas.height() / 2)
