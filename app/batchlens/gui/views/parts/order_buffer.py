"""The shuffle buffer, one move at a time."""

from collections.abc import Iterable

from PySide6.QtCore import QRectF, Qt, QTimer
from PySide6.QtGui import QColor, QHideEvent, QPainter, QPen
from PySide6.QtWidgets import QSlider, QWidget

from batchlens.gui.theme import theme
from batchlens.gui.widgets.basics import named
from batchlens.gui.widgets.buttons import tool_button
from batchlens.gui.widgets.figure import Figure, frame, write
from batchlens.gui.widgets.layouts import row
from batchlens.teaching.buffer_replay import MOST_SLOTS, BufferReplay

_TICK_MS = 300
_MOST_TILES = 100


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
        width, height = (area.width() - 2 * line) / 3, area.height()
        room = QRectF(6, line + 8, width - 9, height - line - 11)
        queue = self._tiles(room, line, replay.count)
        slots = self._tiles(room, line, replay.size)[: len(now.slots)]
        # The drawn tiles keep their places until a whole page is full.
        page = max(now.drawn - 1, 0) // len(queue) * len(queue)
        held = f"Buffer: {now.entered - now.drawn:,} of {replay.size:,}"
        if len(slots) < replay.size:
            held += f" ({len(slots)} shown)"
        parts: list[tuple[str, list[QRectF], Iterable[int | None]]] = [
            (f"Waiting: {replay.count - now.entered:,}", queue, range(now.entered, replay.count)),
            (held, slots, now.slots),
            (f"Drawn: {now.drawn:,}", queue, replay.order[page : now.drawn].tolist()),
        ]
        painter.translate(area.topLeft())
        for index, (title, tiles, things) in enumerate(parts):
            frame(painter, QRectF(0, 0, width, height), is_marked=index == 1)
            write(painter, QRectF(4, 4, width - 8, line), title, bold=True)
            write(painter, QRectF(width, 0, line, height), "→")
            painter.setBrush(Qt.BrushStyle.NoBrush)
            for tile, thing in zip(tiles, things, strict=False):
                _draw_tile(painter, tile, thing, replay, is_moved=thing == moved)
            painter.translate(width + line, 0)

    def _tiles(self, box: QRectF, line: float, wanted: int) -> list[QRectF]:
        """As many as fit, made larger where few are wanted."""
        assert self.replay is not None
        width = self.fontMetrics().horizontalAdvance(str(self.replay.count)) + 0.5 * line
        for scale in (2.5, 2, 1.5, 1.2, 1):
            across = max(int(box.width() / (width * scale)), 1)
            down = max(int(box.height() / (1.3 * line * scale)), 1)
            if across * down >= min(wanted, _MOST_TILES):
                break
        width, height = box.width() // across, box.height() // down
        return [
            QRectF(box.left() + column * width, box.top() + level * height, width - 3, height - 3)
            for level in range(down)
            for column in range(across)
        ][:MOST_SLOTS]


def _draw_tile(
    painter: QPainter, tile: QRectF, thing: int | None, replay: BufferReplay, is_moved: bool
) -> None:
    if thing is None:
        painter.fillRect(tile, QColor(theme().padding))
        return
    # The hue goes round in a few bufferfuls, so that one left behind stands out.
    period = min(max(6 * replay.size, 40), 1.2 * replay.count)
    painter.fillRect(tile, QColor.fromHslF(thing / period % 1, 0.7, 0.78))
    painter.setPen(Qt.GlobalColor.black)
    painter.drawText(tile, Qt.AlignmentFlag.AlignCenter, str(thing))
    if is_moved:
        painter.setPen(QPen(QColor(theme().text), 3))
        painter.drawRect(tile)


class BufferPlayer(QWidget):
    def __init__(self, figure: BufferFigure) -> None:
        super().__init__()
        self._figure = figure
        self.slider = named(QSlider(Qt.Orientation.Horizontal), "Moment of the epoch")
        self.step = tool_button("One move", "Make one move", lambda: self._advance(1))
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
