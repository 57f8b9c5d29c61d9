"""The bar above the plot: step, play, zoom, and the shape of the data."""

from collections.abc import Callable

from PySide6.QtCore import QSignalBlocker, QTimer, Signal
from PySide6.QtGui import QHideEvent
from PySide6.QtWidgets import QSpinBox, QWidget

from batchlens.core.series.feed import SeriesFeed
from batchlens.core.series.fields import has_steps
from batchlens.gui.widgets.basics import label, named
from batchlens.gui.widgets.buttons import icon_button, toggle_button, tool_button, zoom_buttons
from batchlens.gui.widgets.layouts import Grown, holder, row
from batchlens.gui.widgets.plot import SeriesPlot

_PLAY_MILLISECONDS = 200
_Act = Callable[[], None]


class WindowControls(QWidget):
    item_asked = Signal(int)

    def __init__(self, plot: SeriesPlot, fit_window: _Act, toggle_values: _Act) -> None:
        super().__init__()
        self._player = QTimer(self, interval=_PLAY_MILLISECONDS)
        self._player.timeout.connect(self._play_one)
        self.number = named(QSpinBox(), "Window number")
        self.number.setKeyboardTracking(False)
        self.number.setGroupSeparatorShown(True)
        self.number.setButtonSymbols(QSpinBox.ButtonSymbols.NoButtons)
        self.number.valueChanged.connect(lambda number: self.item_asked.emit(number - 1))
        self.previous = icon_button("chevron-left", "Previous (Left)", self.number.stepDown)
        self.next = icon_button("chevron-right", "Next (Right)", self.number.stepUp)
        self.play = icon_button("play", "Play or pause (Space)", self.toggle_play)
        self.shapes = label(muted=True, wrap=True)
        self.fit = tool_button("Fit window", "Show the window and its neighbours", fit_window)
        self.values = toggle_button("Values", "List the exact values", toggle_values)
        zooms = zoom_buttons(plot.zoom, 2, "series", plot.show_all, self.fit, self.values)
        moves = self.previous, self.number, self.next, self.play
        self.buttons = holder(row(*moves, zooms, spacing=3))
        self.setLayout(row(Grown(self.shapes), self.buttons))

    def show_feed(self, feed: SeriesFeed) -> None:
        for control in (self.previous, self.number, self.next, self.play, self.fit):
            control.setEnabled(feed.item_count > 0)
        with QSignalBlocker(self.number):
            self.number.setRange(min(feed.item_count, 1), feed.item_count)
            self.number.setPrefix(f"{feed.items.noun[0]} ")
            self.number.setSuffix(f" of {feed.item_count:,}")
        self.shapes.clear()

    def show_item(self, feed: SeriesFeed, item: int) -> None:
        with QSignalBlocker(self.number):
            self.number.setValue(item + 1)
        shape, shapes = feed.items.shape, {}
        for field, readings in feed.fields.items():
            steps = len(shape.steps_of(field) if shape else feed.rows_of(item))
            sizes = [feed.item_count] if shape else []
            sizes += [steps] if has_steps(field) else []
            sizes += [] if field == "labels" else [len(readings.columns)]
            shapes[field] = f"{field} ({', '.join(map(str, sizes))})".replace(" ()", "")
        answers = ", ".join(shapes.pop(field) for field in ("y", "labels") if field in shapes)
        told = " → ".join(filter(None, [", ".join(shapes.values()), answers]))
        axes = "windows, length" if shape else "length"
        # Where there is no room, the legend moves to a second line whole.
        legend = f"float32 ({axes}, features)".replace(" ", "\N{NO-BREAK SPACE}")
        self.shapes.setText(f"{told}  {legend}")

    def toggle_play(self) -> None:
        self._set_playing(not self._player.isActive())
        if self._player.isActive() and self.number.value() == self.number.maximum():
            self.number.setValue(1)

    def hideEvent(self, event: QHideEvent) -> None:
        self._set_playing(False)
        super().hideEvent(event)

    def _set_playing(self, playing: bool) -> None:
        if playing:
            self._player.start()
        else:
            self._player.stop()
        self.play.show_icon("pause" if playing else "play")

    def _play_one(self) -> None:
        self.number.setValue(self.number.value() + 1)
        if self.number.value() == self.number.maximum():
            self._set_playing(False)
