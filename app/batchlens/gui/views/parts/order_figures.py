"""The Order view's pipeline, and its card for each way of ordering an epoch."""

import itertools
from collections.abc import Sequence

import numpy as np
from PySide6.QtCore import QRectF, QSize, Qt, Signal
from PySide6.QtGui import QColor, QKeyEvent, QMouseEvent, QPainter, QPen
from PySide6.QtWidgets import QSizePolicy

from batchlens.core.wording import percent
from batchlens.gui.theme import theme
from batchlens.gui.widgets.figure import Figure, frame, write
from batchlens.gui.widgets.keys import is_enter
from batchlens.teaching.order_study import PipelineStage, Study

# Far apart in hue and in lightness; more classes than these share them.
CLASS_COLOURS = ("#f0a030", "#2f6fc4", "#58c29a", "#b04a8f", "#e4dc5a", "#7a5230", "#9cc9f0")


class Pipeline(Figure):
    def __init__(self) -> None:
        super().__init__("Pipeline")
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.stages: Sequence[PipelineStage] = ()

    def show_stages(self, stages: Sequence[PipelineStage]) -> None:
        self.stages = stages
        self.setAccessibleDescription(
            "; ".join(f"{s.name}: {s.count}, {s.element}" for s in stages)
        )
        self.update()

    def sizeHint(self) -> QSize:
        return QSize(100, 3 * self.fontMetrics().height() + 8)

    def draw(self, painter: QPainter, area: QRectF, line: float) -> None:
        pitch, look = (area.width() + line) / max(len(self.stages), 1), theme()
        for index, stage in enumerate(self.stages):
            box = QRectF(area.left() + index * pitch, area.top(), pitch - line, area.height())
            frame(painter, box)
            text = QRectF(box.left() + 3, box.top() + 3, box.width() - 6, line)
            write(
                painter, text, stage.name, look.accent if stage.is_used else look.muted, bold=True
            )
            write(painter, text.translated(0, line), stage.count)
            write(painter, text.translated(0, 2 * line), stage.element, look.muted)
            if index:
                write(painter, QRectF(box.left() - line, box.top(), line, box.height()), "→")


class StudyCard(Figure):
    """Choosing a card applies its ordering."""

    chosen = Signal()

    def __init__(self, study: Study, is_current: bool) -> None:
        super().__init__(study.title)
        self.study, self.is_current = study, is_current
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setAccessibleDescription(". ".join(self.captions()))

    def captions(self) -> list[str]:
        study = self.study
        moves = f"up to {study.earlier:,} earlier, {study.later:,} later"
        captions = [moves if study.earlier or study.later else "nothing moves"]
        if study.classes is not None:
            captions.append(
                f"one-class batches: {study.one_class_batches:,} of {study.batch_count:,}"
            )
        if study.padding is not None:
            captions.append(f"{percent(study.padding_share)} padding")
        return captions

    def draw(self, painter: QPainter, area: QRectF, line: float) -> None:
        study, look = self.study, theme()
        frame(painter, area, self.is_current)
        inner = area.adjusted(8, 3, -8, -3)
        box = QRectF(inner.left(), inner.top(), inner.width(), line)
        title = f"[ {study.title} ]" if self.hasFocus() and not self.is_current else study.title
        write(painter, box, title, look.accent if self.is_current else None, bold=True)
        plots = [(self._draw_positions, 3)]
        if study.classes is not None:
            plots.append((self._draw_classes, 1))
        if study.padding is not None:
            plots.append((self._draw_padding, 1))
        room = max(inner.height() - (line + 2) * (len(plots) + 1), 0)
        for (draw, share), caption in zip(plots, self.captions(), strict=True):
            height = room * share / sum(share for _, share in plots)
            plot = QRectF(inner.left(), box.bottom() + 2, inner.width(), height)
            draw(painter, plot)
            box.moveTop(plot.bottom())
            write(painter, box, caption)

    def _bars(self, plot: QRectF) -> list[QRectF]:
        """One for each batch, as wide as the batch is full."""
        edges = np.append(0, self.study.fullness.cumsum()) / self.study.fullness.sum()
        gap = 1.5 if len(edges) < 40 else 0
        return [
            QRectF(left, plot.top(), max(right - left - gap, 0.5), plot.height())
            for left, right in itertools.pairwise((plot.left() + edges * plot.width()).tolist())
        ]

    def _draw_positions(self, painter: QPainter, plot: QRectF) -> None:
        study = self.study
        # Smoothing the edges of hundreds of bars would take most of a frame.
        painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
        for bar in self._bars(plot):
            painter.fillRect(bar, QColor(theme().padding))
        across = (study.epoch_positions + 0.5) / (study.epoch_positions[-1] + 1) * plot.width()
        up = (study.source_positions + 0.5) / (study.source_positions.max() + 1) * plot.height()
        size = float(np.clip(plot.width() / len(across) ** 0.5 / 5, 1.5, 8))
        is_round = size > 2.5
        painter.setRenderHint(QPainter.RenderHint.Antialiasing, is_round)
        cap = Qt.PenCapStyle.RoundCap if is_round else Qt.PenCapStyle.SquareCap
        painter.setPen(QPen(QColor(theme().accent), size if is_round else 1.5, c=cap))
        painter.drawPointsNp(plot.left() + across, plot.bottom() - up)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)

    def _draw_classes(self, painter: QPainter, plot: QRectF) -> None:
        assert self.study.classes is not None
        for bar, shares in zip(self._bars(plot), self.study.classes, strict=True):
            for number, share in shares:
                part = QRectF(bar.left(), bar.top(), bar.width(), plot.height() * share)
                painter.fillRect(part, QColor(CLASS_COLOURS[number % len(CLASS_COLOURS)]))
                bar.setTop(part.bottom())

    def _draw_padding(self, painter: QPainter, plot: QRectF) -> None:
        assert self.study.padding is not None
        for bar, share in zip(self._bars(plot), self.study.padding.tolist(), strict=True):
            painter.fillRect(bar, QColor(theme().padding))
            painter.fillRect(
                bar.adjusted(0, bar.height() * (1 - share), 0, 0), QColor(theme().muted)
            )

    def mousePressEvent(self, _event: QMouseEvent) -> None:
        self.chosen.emit()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if is_enter(event) or event.key() == Qt.Key.Key_Space:
            self.chosen.emit()
        else:
            event.ignore()
