"""The shuffle buffer, one move at a time."""

import math
from collections.abc import Sequence

import numpy as np
from PySide6.QtCore import QRectF, Qt, QTimer
from PySide6.QtGui import QColor, QHideEvent, QPainter, QPen
from PySide6.QtWidgets import QSlider, QWidget

from batchlens.core.buffer_replay import BufferReplay
from batchlens.core.colours import heat_colours
from batchlens.gui.theme import theme
from batchlens.gui.widgets.basics import named, row, tool_button
from batchlens.gui.widgets.figure import Figure, frame, ink_on, write

_TICK_MS = 300
_MOST_TILES = 150


class BufferFigure(Figure):
    """Each tile is numbered and coloured by its place in the source."""

    def __init__(self) -> None:
        super().__init__("Shuffle buffer")
        self.replay: BufferReplay | None = None
        self.tick = 0

    def draw(self, painter: QPainter, area: QRectF, line: float) -> None:
        replay = self.replay
        if replay is None:
            return
        now, before = replay.at(self.tick), replay.at(max(self.tick - 1, 0))
        moved = None if now == before else now.entered - 1
        if now.drawn > before.drawn:
            moved = int(replay.order[before.drawn])
        width = (area.width() - 2 * line) / 3
        boxes = [
            QRectF(area.left() + i * (width + line), area.top(), width, area.height())
            for i in range(3)
        ]
        tiles = self._tiles(boxes[0].adjusted(5, line + 8, -5, -5), line, replay.count)
        room = len(tiles)
        # Tiles keep their places until a whole page has gone by.
        first = min(now.entered, replay.count - 1) // room * room
        waiting = [
            n if n >= now.entered else None for n in range(first, min(first + room, replay.count))
        ]
        out = replay.order[max(now.drawn - 1, 0) // room * room : now.drawn].tolist()
        shown = f", {min(room, len(now.slots))} slots shown" * (
            replay.size > min(room, len(now.slots))
        )
        parts = (
            (f"Waiting: {replay.count - now.entered:,}", waiting),
            (f"Buffer: {now.entered - now.drawn:,} of {replay.size:,}{shown}", now.slots),
            (f"Drawn: {now.drawn:,}", out),
        )
        for box, (title, things) in zip(boxes, parts, strict=True):
            frame(painter, box, is_marked=box is boxes[1])
            write(painter, QRectF(box.left() + 4, box.top() + 4, width - 8, line), title, bold=True)
            if box is not boxes[0]:
                write(painter, QRectF(box.left() - line, box.top(), line, box.height()), "→")
            painter.save()
            painter.translate(box.left() - area.left(), 0)
            self._draw_tiles(painter, tiles, things, moved, replay.count)
            painter.restore()

    def _tiles(self, box: QRectF, line: float, count: int) -> list[QRectF]:
        width = self.fontMetrics().horizontalAdvance(f"{count}") + 0.5 * line
        height = 1.3 * line
        spare = box.width() * box.height() / (width * height * min(count, _MOST_TILES))
        scale = min(max(math.sqrt(max(spare, 0)), 1), 2)
        across, down = (
            max(int(box.width() / width / scale), 1),
            max(int(box.height() / height / scale), 1),
        )
        width, height = box.width() / across, box.height() / down
        return [
            QRectF(box.left() + column * width, box.top() + line * height, width - 3, height - 3)
            for line in range(down)
            for column in range(across)
        ]

    def _draw_tiles(
        self,
        painter: QPainter,
        tiles: list[QRectF],
        things: Sequence[int | None],
        moved: int | None,
        count: int,
    ) -> None:
        colours = heat_colours(np.array([thing or 0 for thing in things]), 0, count - 1).tolist()
        painter.setBrush(Qt.BrushStyle.NoBrush)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
        for tile, thing, colour in zip(tiles, things, colours, strict=False):
            paper = QColor(theme().padding) if thing is None else QColor(*colour)
            painter.fillRect(tile, paper)
            if thing is not None:
                painter.setPen(ink_on(paper))
                painter.drawText(tile, Qt.AlignmentFlag.AlignCenter, str(thing))
                if thing == moved:
                    painter.setPen(QPen(QColor(theme().error), 3))
                    painter.drawRect(tile)


class BufferPlayer(QWidget):
    def __init__(self, figure: BufferFigure) -> None:
        super().__init__()
        self._figure = figure
        self.slider = named(QSlider(Qt.Orientation.Horizontal), "Moment of the epoch")
        self.step = tool_button("Step", "Make one move", lambda: self._advance(1))
        self.play = tool_button(
            "Play", "Play or pause", lambda: self._play(not self._timer.isActive())
        )
        self._timer = QTimer(self, interval=_TICK_MS)
        self._timer.timeout.connect(self._play_on)
        self.slider.valueChanged.connect(self._show_tick)
        self.setLayout(row(self.step, self.play, self.slider))

    def show_replay(self, replay: BufferReplay | None) -> None:
        self._play(False)
        self._figure.replay = replay
        self.slider.setValue(0)
        self.slider.setRange(0, replay.ticks if replay else 0)
        self._figure.update()

    def _show_tick(self, tick: int) -> None:
        self._figure.tick = tick
        self._figure.update()

    def _advance(self, by: int) -> None:
        self.slider.setValue(self.slider.value() + by)

    def _play(self, is_on: bool) -> None:
        self.play.setText("Pause" if is_on else "Play")
        if not is_on:
            self._timer.stop()
            return
        if self.slider.value() == self.slider.maximum():
            self.slider.setValue(0)
        self._timer.start()

    def _play_on(self) -> None:
        replay, tick = self._figure.replay, self.slider.value()
        if replay is None or tick == replay.ticks:
            self._play(False)
        else:
            # Filling a large buffer is all alike, so it goes faster.
            self._advance(max(min(replay.size // 10, replay.size - tick), 1))

    def hideEvent(self, _event: QHideEvent) -> None:
        self._play(False)
