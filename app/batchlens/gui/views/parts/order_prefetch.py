"""What prefetching overlaps, for times that the user sets."""

from PySide6.QtCore import QRectF, Signal
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import QSpinBox, QWidget

from batchlens.core.lexicon import SpecialIds
from batchlens.core.wording import counted
from batchlens.gui.theme import theme
from batchlens.gui.widgets.basics import named
from batchlens.gui.widgets.cells import token_look
from batchlens.gui.widgets.figure import LEFT, Figure, frame, write
from batchlens.gui.widgets.layouts import row
from batchlens.teaching.prefetch import PrefetchSchedule, timeline

_MOST_BATCHES = 8


class PrefetchControls(QWidget):
    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.load = self._number("load ", " ms", range(1, 10_000), 30, "Time to load a batch")
        self.step = self._number(
            "training ", " ms", range(1, 10_000), 50, "Time to train on a batch"
        )
        self.ahead = self._number("prefetch ", "", range(9), 2, "Batches loaded ahead")
        self.setLayout(row(self.load, self.step, self.ahead, 1))

    def _number(self, prefix: str, suffix: str, span: range, value: int, name: str) -> QSpinBox:
        box = QSpinBox(prefix=prefix, suffix=suffix, minimum=span[0], maximum=span[-1], value=value)
        box.valueChanged.connect(self.changed)
        return named(box, name)


class PrefetchFigure(Figure):
    def __init__(self, controls: PrefetchControls) -> None:
        super().__init__("Prefetch timeline")
        self._controls = controls
        self.batch_count = 1
        controls.changed.connect(self.update)

    def timelines(self) -> list[tuple[str, PrefetchSchedule]]:
        controls, batches = self._controls, min(self.batch_count, _MOST_BATCHES)
        load, step = controls.load.value(), controls.step.value()
        titled = []
        for ahead in (0, controls.ahead.value()):
            times = timeline(batches, load, step, ahead)
            title = f"Prefetch {ahead}" if ahead else "No prefetch"
            idle = 1 - batches * step / times.end
            title += f": {times.end:,.0f} ms for {counted(batches, 'batch', 'batches')}"
            title += f", and the model is idle for {idle:.0%} of it"
            titled.append((title, times))
        return titled

    def draw(self, painter: QPainter, area: QRectF, line: float) -> None:
        timelines, height = self.timelines(), (area.height() - 6) / 2
        for index, (title, times) in enumerate(timelines):
            box = QRectF(area.left(), area.top() + index * (height + 6), area.width(), height)
            frame(painter, box)
            box.adjust(8, 3, -8, -5)
            write(
                painter,
                QRectF(box.left(), box.top(), box.width(), line),
                title,
                bold=True,
                align=LEFT,
            )
            lane = QRectF(
                box.left(), box.top() + line + 2, 3.2 * line, (box.height() - line - 2) / 2
            )
            scale = (box.width() - lane.width()) / timelines[0][1].end
            for name, starts, duration in (
                ("load", times.loads, self._controls.load.value()),
                ("model", times.steps, self._controls.step.value()),
            ):
                write(painter, lane, name, theme().muted, align=LEFT)
                for batch, start in enumerate(starts):
                    left, width = lane.right() + start * scale, max(duration * scale - 1.5, 1)
                    bar = QRectF(left, lane.top() + 2, width, lane.height() - 4)
                    paper, ink = token_look(batch, SpecialIds())
                    painter.fillRect(bar, paper)
                    write(painter, bar, str(batch + 1), ink.name())
                lane.translate(0, lane.height())
