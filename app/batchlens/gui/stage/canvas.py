"""A slide on the screen. From one to the next, tiles that both have glide, and the rest fades."""

from collections import defaultdict, deque
from collections.abc import Sequence
from dataclasses import dataclass

from PySide6.QtCore import QEasingCurve, QRectF, QVariantAnimation
from PySide6.QtGui import QPainter, QPaintEvent, QPixmap
from PySide6.QtWidgets import QWidget

from batchlens.gui.stage.parts import PlacedTile, paint_tiles
from batchlens.gui.stage.slide import Slide

_MOVE_MS = 450


@dataclass(frozen=True)
class _Move:
    # The two slides, without the tiles that glide.
    before: QPixmap
    after: QPixmap
    gliding: Sequence[tuple[PlacedTile, PlacedTile]]


class SlideCanvas(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.slide: Slide | None = None
        self.motion = QVariantAnimation(self, startValue=0.0, endValue=1.0, duration=_MOVE_MS)
        self.motion.setEasingCurve(QEasingCurve.Type.InOutCubic)
        self.motion.valueChanged.connect(lambda: self.update())
        self.motion.finished.connect(self.finish_move)
        self._move: _Move | None = None

    def show_slide(self, slide: Slide | None) -> None:
        """A move that is under way ends at once, so a key never waits for one."""
        before, self.slide = self.slide, slide
        if slide == before:
            return
        self.finish_move()
        if slide:
            self.setAccessibleName(" ".join(pane.caption for pane in slide.panes))
        if before and slide and before.index != slide.index and self.isVisible():
            (first, old), (second, new) = self._ground(before), self._ground(slide)
            gliding = _pairs(old, new)
            moving = {id(tile) for pair in gliding for tile in pair}
            for picture, tiles in (first, old), (second, new):
                with QPainter(picture) as painter:
                    paint_tiles(painter, [one for one in tiles if id(one) not in moving])
            self._move = _Move(first, second, gliding)
            self.motion.start()

    def finish_move(self) -> None:
        self.motion.stop()
        self._move = None
        self.update()

    def paintEvent(self, _event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            if move := self._move:
                share = self.motion.currentValue()
                # The words change early, so that they can be read while the tiles still move.
                fade = min(4 * self.motion.currentTime() / self.motion.duration(), 1)
                if fade < 1:
                    painter.drawPixmap(0, 0, move.before)
                    painter.setOpacity(fade)
                painter.drawPixmap(0, 0, move.after)
                painter.setOpacity(1)
                paint_tiles(painter, [old.towards(new, share) for old, new in move.gliding])
            elif self.slide:
                self.slide.paint(painter, QRectF(self.rect()))

    def _ground(self, slide: Slide) -> tuple[QPixmap, list[PlacedTile]]:
        picture = QPixmap(self.size() * self.devicePixelRatioF())
        picture.setDevicePixelRatio(self.devicePixelRatioF())
        with QPainter(picture) as painter:
            return picture, slide.paint_ground(painter, QRectF(self.rect()))


def _pairs(
    old: Sequence[PlacedTile], new: Sequence[PlacedTile]
) -> list[tuple[PlacedTile, PlacedTile]]:
    """Tiles of one text and colour are paired in reading order."""
    waiting: defaultdict[object, deque[PlacedTile]] = defaultdict(deque)
    for one in old:
        if one.tile.text:
            waiting[one.tile.identity].append(one)
    return [(waiting[key].popleft(), one) for one in new if waiting[key := one.tile.identity]]
