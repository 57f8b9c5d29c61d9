import numpy as np
from PySide6.QtCore import QPointF


def point_of(plot, row):
    """The middle of the plot's height at a row."""
    position = plot.axis.positions(np.array([row]))[0]
    return plot.box.mapViewToScene(QPointF(position, 0.5))
