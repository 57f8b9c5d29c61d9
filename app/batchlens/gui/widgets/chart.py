"""A pyqtgraph plot that follows the theme and the font."""

from html import escape
from typing import Any

import pyqtgraph as pg
from PySide6.QtCore import QEvent, Qt
from PySide6.QtGui import QFont

from batchlens.core.arrays import Array
from batchlens.gui.theme import theme


def style_axis(axis: Any, font: QFont) -> None:
    axis.enableAutoSIPrefix(False)
    axis.setPen(theme().line)
    axis.setTextPen(theme().muted)
    axis.setStyle(tickFont=font, maxTextLevel=1)


class Chart(pg.PlotWidget):  # type: ignore[misc]
    """Fixed axes, no menu. Items take their colours from `theme()` when their owner draws them."""

    def __init__(self, name: str, across: str = "", up: str = "", **options: Any) -> None:
        super().__init__(enableMenu=False, **options)
        self.setAccessibleName(name)
        self.setMouseEnabled(False, False)
        self.hideButtons()
        # pyqtgraph builds its menu even when it is off, with no parent to delete it.
        self.getPlotItem().ctrlMenu.setParent(self, Qt.WindowType.Popup)
        self.getPlotItem().setContentsMargins(4, 8, 14, 2)
        self.show_titles(across, up)

    def restyle(self) -> None:
        look = theme()
        self.setBackground(look.canvas)
        for side, title in self._titles.items():
            axis = self.getAxis(side)
            style_axis(axis, self.font())
            if title:
                size = f"{self.font().pointSizeF()}pt"
                axis.setLabel(title, **{"color": look.muted, "font-size": size})

    def add_bars(self, lefts: Array, width: float, heights: Array, colour: str) -> None:
        bars = {"x0": lefts + width * 0.06, "width": width * 0.88, "height": heights}
        if len(lefts):
            self.addItem(pg.BarGraphItem(**bars, brush=colour, pen=None))

    def show_titles(self, across: str, up: str) -> None:
        self._titles = {"bottom": escape(across), "left": escape(up)}
        self.restyle()

    def legend_at(self, offset: tuple[int, int]) -> Any:
        """An empty legend in today's colours. A negative offset is from the far edge."""
        legend = self.addLegend(offset=offset)
        legend.clear()
        legend.setLabelTextColor(theme().text)
        legend.setLabelTextSize(f"{self.font().pointSizeF()}pt")
        return legend

    def changeEvent(self, event: QEvent) -> None:
        is_built = "_titles" in vars(self)
        if is_built and event.type() in (QEvent.Type.FontChange, QEvent.Type.PaletteChange):
            self.restyle()
        super().changeEvent(event)


class Marker(pg.InfiniteLine):  # type: ignore[misc]
    """An upright line that shows a setting, and sets it when dragged."""

    def __init__(self, position: float, bounds: tuple[float, float], movable: bool = True) -> None:
        colour = theme().error
        super().__init__(
            position,
            pen=pg.mkPen(colour, width=2),
            hoverPen=pg.mkPen(colour, width=4),
            bounds=bounds,
            movable=movable,
        )
        if movable:
            self.addMarker("<|>", 0.5, 9)
            self.setCursor(Qt.CursorShape.SplitHCursor)
