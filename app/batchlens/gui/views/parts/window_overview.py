"""The whole series in small, with the stretch that the plot shows and the folds of a backtest."""

from collections.abc import Sequence

from PySide6.QtCore import QRectF, Qt, Signal
from PySide6.QtGui import QColor, QKeyEvent, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from batchlens.core.series.feed import SeriesFeed
from batchlens.core.series.time_split import TimeSplit
from batchlens.gui.theme import theme
from batchlens.gui.views.parts.window_plot import split_bands
from batchlens.gui.widgets.figure import translucent, write
from batchlens.gui.widgets.keys import move_of
from batchlens.gui.widgets.plot import SeriesPlot
from batchlens.gui.widgets.plot_bands import Band
from batchlens.gui.widgets.plot_lanes import fill_spans

_MOST_LINES = 6
_RIGHT = Qt.AlignmentFlag.AlignRight
_LINES_OF_OVERVIEW = 3.7


class SeriesOverview(SeriesPlot):
    """Its grip is what `plot` shows, and its zoom is that of `plot`."""

    def __init__(self, plot: SeriesPlot) -> None:
        self._plot = plot
        self._shades: Sequence[Band] = ()
        self._names_parts = False
        super().__init__()
        self.box.setMouseEnabled(x=False)
        self.focusProxy().setFocusProxy(plot)  # type: ignore[union-attr]
        self.row_clicked.connect(self._jump_to)
        self.grip_dragged.connect(self._move_to)
        plot.moved.connect(self._follow)

    @property
    def lanes_area(self) -> QRectF:
        return super().lanes_area if self._names_parts else QRectF(self.box.rect())

    def show_series(self, names_parts: bool) -> None:
        self._names_parts, lines = names_parts, _LINES_OF_OVERVIEW + names_parts
        self.setFixedHeight(round(lines * self.fontMetrics().height()))
        self.show_lanes(self._plot.axis, self._plot.lanes[:1])

    def show_shades(self, shades: Sequence[Band]) -> None:
        self._shades = shades
        self._follow()

    def zoom(self, factor: float, about: float | None = None) -> None:
        self._plot.zoom(factor)

    def show_all(self) -> None:
        self._plot.show_all()

    def _gutter(self) -> int:
        return self._plot._gutter()

    def _follow(self) -> None:
        shown = self._plot.viewport.first, self._plot.viewport.stop
        self.show_bands([*self._shades, Band.region(*shown, QColor(theme().accent))], shown)

    def _move_to(self, first: int) -> None:
        self._plot.box.translateBy(x=self.axis.extent(first, first + 1)[0] - self._plot.range[0])

    def _jump_to(self, row: int) -> None:
        self._plot.keep_in_sight(row, row + 1)
        self.grip_dropped.emit()


class FoldBars(QWidget):
    # From 1, as the setting counts.
    fold_asked = Signal(int)

    def __init__(self, plot: SeriesPlot) -> None:
        super().__init__()
        self._plot = plot
        self._folds: tuple[TimeSplit, ...] = ()
        self._chosen = self._group = 0
        self.setAccessibleName("Folds")
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        plot.moved.connect(self.update)

    def show_folds(self, feed: SeriesFeed, group: int) -> None:
        folds, chosen = () if feed.is_latest else feed.folds, feed.folds.index(feed.split)
        self._folds, self._chosen, self._group = folds, chosen, group
        self.setAccessibleDescription(f"Fold {chosen + 1} of {len(folds)}")
        self.setFixedHeight(min(len(folds), _MOST_LINES) * self.fontMetrics().height())
        self.setVisible(len(folds) > 1)
        self.update()

    def box_of(self, fold: int) -> QRectF:
        height = self.height() / len(self._folds)
        return QRectF(0, fold * height, self.width(), height)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._ask(int(event.position().y() / self.box_of(0).height()))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if down := move_of(event)[0]:
            self._ask(self._chosen + down)
        else:
            event.ignore()

    def _ask(self, fold: int) -> None:
        self.fold_asked.emit(min(max(fold, 0), len(self._folds) - 1) + 1)

    def paintEvent(self, event: QPaintEvent) -> None:
        look, line, gutter = theme(), self.fontMetrics().height(), self._plot.box.x()
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), QColor(look.canvas))
            painter.translate(gutter, 0)
            for number, fold in enumerate(self._folds if self._plot.lanes else ()):
                box, is_chosen = self.box_of(number), number == self._chosen
                if is_chosen or box.height() >= line:
                    top = min(max(box.center().y() - line / 2, 0), self.height() - line)
                    ink = look.accent if self.hasFocus() else look.text
                    name = f"{'▸ ' if is_chosen else ''}fold {number + 1}"
                    room = QRectF(-gutter, top, gutter - 8, line)
                    write(painter, room, name, ink if is_chosen else look.muted, align=_RIGHT)
                self._paint_parts(painter, fold, box, is_chosen)

    def _paint_parts(
        self, painter: QPainter, fold: TimeSplit, box: QRectF, is_chosen: bool
    ) -> None:
        bar, metrics = box.adjusted(0, 0, 0, -min(box.height() / 4, 2)), self.fontMetrics()
        for band in split_bands(fold, self._group):
            lefts, rights = self._plot.viewport.spans(band.rows)
            shade = translucent(band.colour, 0.6 if is_chosen else 0.22)
            fill_spans(painter, lefts, rights, bar, shade)
            for left, width in zip(lefts, rights - lefts, strict=True) if is_chosen else ():
                if (
                    box.height() >= metrics.height()
                    and metrics.horizontalAdvance(band.label) < width
                ):
                    write(painter, QRectF(left, bar.top(), width, bar.height()), band.label)
