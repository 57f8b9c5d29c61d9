"""One page of a lesson. It is laid out once, at 1280 by 720, and scaled to whatever shows it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QFont, QImage, QPainter

from batchlens.core.recipe import Recipe
from batchlens.core.wording import printable
from batchlens.gui.stage import parts
from batchlens.gui.stage.parts import WRAPPED, Drawing, PlacedTile, font, height_of, width_of, write
from batchlens.gui.theme import theme
from batchlens.gui.widgets.figure import RIGHT
from batchlens.teaching.captions import filled
from batchlens.teaching.figures import Illustration, Performance
from batchlens.teaching.lesson import Lesson
from batchlens.teaching.material import Material
from batchlens.teaching.words import tr

WIDTH, HEIGHT = 1280, 720
_BODY = QRectF(44, 72, WIDTH - 88, 610)
_GUTTER, _LINE, _CODE = 40, 29, 21
_SMALL_SCALE = 0.85


def perform_scene(name: str, material: Material, recipe: Recipe) -> Performance:
    """Slow the first time, when it loads torch."""
    from batchlens.pytorch.scenes import perform

    return perform(name, material, recipe)


@dataclass(frozen=True)
class Pane:
    caption: str
    figure: Illustration | QImage | None = None
    # Only a mistake has one.
    mistake: str | None = None


@dataclass(frozen=True)
class Slide:
    lesson: Lesson
    index: int
    panes: Sequence[Pane]
    performance: Performance | None = None
    source: str = ""

    @classmethod
    def of(
        cls, lesson: Lesson, index: int, figure: Performance | list[QImage], source: Path
    ) -> "Slide":
        page, name = lesson.pages[index], printable(source.name)
        if not isinstance(figure, Performance):
            panes = [Pane(page.text, figure[0])]
            if page.mistake and figure[1:]:
                panes.append(Pane(page.mistake.text, figure[1], page.mistake.label))
            return cls(lesson, index, panes, source=name)
        right, wrong = figure.right, figure.wrong
        panes = [Pane(filled(page.text, right.values), right)]
        if wrong and page.mistake:
            panes.append(Pane(filled(page.mistake.text, wrong.values), wrong, page.mistake.label))
        else:
            figure = replace(figure, code=[one for one in figure.code if one.version != "wrong"])
        name = tr("A part of {}").format(name) if figure.is_excerpt else name
        return cls(lesson, index, panes, figure, "" if figure.is_made_up else name)

    def paint(self, painter: QPainter, page: QRectF) -> None:
        parts.paint_tiles(painter, self.paint_ground(painter, page))

    def paint_ground(self, painter: QPainter, page: QRectF) -> list[PlacedTile]:
        """All but the tiles, whose places it gives."""
        painter.save()
        hint = QPainter.RenderHint
        painter.setRenderHints(hint.Antialiasing | hint.SmoothPixmapTransform)
        painter.fillRect(page, QColor(theme().canvas))
        scale = min(page.width() / WIDTH, page.height() / HEIGHT)
        painter.translate(page.center())
        painter.scale(scale, scale)
        painter.translate(-WIDTH / 2, -HEIGHT / 2)
        self._paint_frame(painter)
        paint_panes = self._paint_one if len(self.panes) == 1 else self._paint_two
        tiles = paint_panes(painter, self._code())
        painter.restore()
        return tiles

    def _paint_frame(self, painter: QPainter) -> None:
        look, count, face = theme(), len(self.lesson.pages), font(24, is_bold=True)
        top = QRectF(_BODY.left(), 20, _BODY.width(), 36)
        painter.setFont(face)
        title = painter.fontMetrics().elidedText(
            self.lesson.title, Qt.TextElideMode.ElideRight, 1040
        )
        write(painter, top, title, face, look.accent)
        write(painter, top, f"{self.index + 1} / {count}", font(22), look.muted, RIGHT)
        done = QRectF(0, HEIGHT - 6, WIDTH * (self.index + 1) / count, 6)
        painter.fillRect(done, QColor(look.accent))
        notes = [self.source] if self.source else []
        if self.lesson.is_translated:
            notes.append(tr("Translated by a language model"))
        foot = QRectF(_BODY.left(), _BODY.bottom() + 4, _BODY.width(), 24)
        write(painter, foot, "  ·  ".join(notes), font(14), look.muted, RIGHT)

    def _paint_one(self, painter: QPainter, code: Drawing | None) -> list[PlacedTile]:
        pane, box = self.panes[0], QRectF(_BODY)
        face = _face_for([pane.caption], box.width(), 30, 112)
        write(painter, box, pane.caption, face, theme().text, WRAPPED)
        box.setTop(box.top() + max(height_of(pane.caption, face, box.width()), 72) + 16)
        figure = _drawings(pane, box.width())
        if code:
            under, over = _split_off(code, box)
            beside = box.adjusted(code.width + _GUTTER, 0, 0, 0)
            is_beside = code.height > 6 * _LINE and beside.width() > 420
            side = QRectF(box.topLeft(), box.bottomLeft()).adjusted(0, 0, code.width, 0)
            _paint_code(painter, code, side if is_beside else under)
            box = beside if is_beside else over
        if not figure:
            return []
        scale, height = parts.fitted(figure, box)[0], parts.height_of_figure(figure, box)
        return parts.paint_figure(painter, figure, box, scale, height)

    def _paint_two(self, painter: QPainter, code: Drawing | None) -> list[PlacedTile]:
        box, look = _BODY, theme()
        if code:
            under, box = _split_off(code, box)
            _paint_code(painter, code, under)
        layout = _side_by_side(self.panes, box)
        # Long words make wide figures, which may be far larger one above the other.
        if layout.scale < _SMALL_SCALE:
            stacked = _stacked(self.panes, box)
            layout = stacked if stacked.scale > 1.15 * layout.scale else layout
        height = max(parts.height_of_figure(one, layout.room) for one in layout.figures)
        tiles = []
        for index, (pane, figure) in enumerate(zip(self.panes, layout.figures, strict=True)):
            top = QRectF(box.left(), box.top(), layout.room.width(), 32)
            top, room, caption = (
                one.translated(layout.shift * index) for one in (top, layout.room, layout.caption)
            )
            heading, ink = "✓ " + tr("Right"), look.good
            if pane.mistake is not None:
                heading, ink = "✗ " + tr("Mistake: {}").format(pane.mistake), look.error
            size = int(23 * top.width() / width_of(heading, font(23, is_bold=True)))
            write(painter, top, heading, font(min(max(size, 8), 23), is_bold=True), ink)
            painter.fillRect(QRectF(top.left(), top.top() + 35, top.width(), 2), QColor(ink))
            tiles += parts.paint_figure(painter, figure, room, layout.scale, height)
            write(painter, caption, pane.caption, layout.face, look.text, WRAPPED)
        return tiles

    def _code(self) -> Drawing | None:
        if self.performance is None:
            return None
        look, face = theme(), font(_CODE, is_code=True)
        marks = {"both": ("", look.text), "right": ("✓", look.good), "wrong": ("✗", look.error)}
        lines = [(one.text, *marks[one.version]) for one in self.performance.code]
        lines += [(f"# {call}", "", look.muted) for call in self.performance.elsewhere]
        width = max(width_of(text, face) for text, _, _ in lines) + 56

        def paint(painter: QPainter) -> None:
            for index, (text, mark, ink) in enumerate(lines):
                line = QRectF(12, 8 + index * _LINE, width - 18, _LINE)
                if mark:
                    tint = QColor(ink)
                    tint.setAlpha(30)
                    painter.fillRect(line.adjusted(-6, 0, 0, 0), tint)
                    write(painter, line, mark, face, ink)
                write(painter, line.translated(26, 0), text, face, ink)

        return Drawing(width, len(lines) * _LINE + 16, paint)


@dataclass(frozen=True)
class _PairLayout:
    """Where the right version goes, and how far from it the mistake."""

    figures: Sequence[Sequence[Drawing]]
    room: QRectF
    caption: QRectF
    face: QFont
    shift: QPointF

    @property
    def scale(self) -> float:
        """One for both, so that the eye can compare."""
        return min(parts.fitted(figure, self.room)[0] for figure in self.figures)


def _side_by_side(panes: Sequence[Pane], box: QRectF) -> _PairLayout:
    width = (box.width() - _GUTTER) / 2
    # Where the mistake has no caption of its own, the page's text is about both.
    span = width if panes[1].caption else box.width()
    return _pair_layout(
        panes, QRectF(box.left(), box.top(), width, box.height()), span, QPointF(width + _GUTTER, 0)
    )


def _stacked(panes: Sequence[Pane], box: QRectF) -> _PairLayout:
    half = box.height() / 2
    return _pair_layout(panes, box.adjusted(0, 0, 0, -half - 8), box.width(), QPointF(0, half + 8))


def _pair_layout(panes: Sequence[Pane], first: QRectF, span: float, shift: QPointF) -> _PairLayout:
    captions = [pane.caption for pane in panes]
    face = _face_for(captions, span, 24, 90)
    below = max(height_of(one, face, span) for one in captions)
    room = first.adjusted(0, 42, 0, -below - 6)
    caption = QRectF(first.left(), first.bottom() - below, span, below)
    return _PairLayout(
        [_drawings(pane, room.width()) for pane in panes], room, caption, face, shift
    )


def _face_for(texts: Sequence[str], width: float, largest: int, height: float) -> QFont:
    faces = map(font, range(largest, 12, -1))
    return next(
        (f for f in faces if all(height_of(t, f, width) <= height for t in texts)), font(12)
    )


def _split_off(code: Drawing, box: QRectF) -> tuple[QRectF, QRectF]:
    """The bottom of the box for the code, and the rest."""
    height = code.height * min(box.width() / code.width, 1)
    return box.adjusted(0, box.height() - height, 0, 0), box.adjusted(0, 0, 0, -height - 14)


def _paint_code(painter: QPainter, code: Drawing, box: QRectF) -> None:
    scale = min(box.width() / code.width, 1)
    panel = QRectF(
        box.left(), box.center().y() - code.height * scale / 2, box.width(), code.height * scale
    )
    painter.save()
    painter.fillRect(panel, QColor(theme().padding).lighter(104))
    painter.translate(panel.topLeft())
    painter.scale(scale, scale)
    code.paint(painter)
    painter.restore()


def _drawings(pane: Pane, room: float) -> list[Drawing]:
    figure = pane.figure
    if isinstance(figure, QImage):
        return [parts.drawing_of_view(figure)]
    is_wrong = pane.mistake is not None
    return [parts.drawing_of(part, is_wrong, room) for part in figure.parts] if figure else []
