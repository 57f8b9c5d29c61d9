"""A row of tokens wrapped as text. Only the lines in view are drawn."""

import bisect
import functools
import math
from collections.abc import Sequence
from itertools import pairwise, starmap
from typing import Any

import numpy as np
from PySide6.QtCore import QPointF, QRect, QRectF, Qt, Signal
from PySide6.QtGui import (
    QColor,
    QFontMetricsF,
    QKeyEvent,
    QMouseEvent,
    QPaintEngine,
    QPainter,
    QPaintEvent,
    QPen,
    QResizeEvent,
)
from PySide6.QtWidgets import QAbstractScrollArea, QFrame

from batchlens.core.arrays import Array
from batchlens.core.batch.colours import token_colours
from batchlens.core.batch.passage import Passage, Use
from batchlens.core.batch.passage_script import Script
from batchlens.gui.theme import Theme, theme
from batchlens.gui.widgets.cells import (
    Mark,
    letter_widths,
    needs_shaping,
    plain_token_look,
    token_font,
    token_look,
)
from batchlens.gui.widgets.grid_painter import draw_mark
from batchlens.gui.widgets.keys import move_of
from batchlens.gui.widgets.passage_colours import (
    loss_colours,
    parting_colour,
    role_colour,
    trained_colour,
)

_MOST_CACHED_CHIPS = 5_000
# A passage of fewer pieces than each of these is set in larger type.
_TYPE_SIZES = ((60, 1.7), (250, 1.3), (math.inf, 1.05))
_LONGEST_ROLE = 10
_BETWEEN = "  "
_IS_UNDERLINED = np.isin(list(Use), (Use.TRAINED, Use.TRAINED_PADDING))

# A piece's text, its background and its ink.
_Chip = tuple[str, QColor, QColor]


@functools.cache
def _look(use: int, is_special: bool, look: Theme) -> tuple[QColor, QColor]:
    if use != Use.TRAINED:
        return QColor(look.padding), QColor(look.muted)
    if is_special:
        return QColor(look.good), QColor(look.canvas)
    return QColor(trained_colour()), QColor(look.text)


def _own_papers(passage: Passage, steps: Array) -> dict[int, QColor]:
    """By place in `steps`, a step's own background: its loss, or that a pair parts there."""
    if passage.losses is not None:
        measured = np.flatnonzero(~np.isnan(passage.losses[steps]))
        colours = loss_colours(passage.losses[steps[measured]] / passage.chance_loss).tolist()
        return dict(zip(measured.tolist(), starmap(QColor, colours), strict=True))
    if passage.parting and passage.parting.step in steps:
        return {steps.tolist().index(passage.parting.step): QColor(parting_colour())}
    return {}


class PassageText(QAbstractScrollArea):
    # The user chose this step.
    chosen = Signal(int)

    def __init__(self, largest_type: float = math.inf) -> None:
        super().__init__()
        self._largest_type = largest_type
        self.setAccessibleName("The row as text")
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.viewport().setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.script: Script | None = None
        self._step: int | None = None
        self._faults: Sequence[range] = ()
        self._match = range(0)
        # A step to keep at a share of the height, until the user scrolls: the size may yet change.
        self._anchor: tuple[int, float] | None = None
        self._font = self.font()
        self._line_height = self._gutter = 1
        self._space, self._is_shaped = 1.0, False
        # Where each piece would begin on one endless line, and the piece that begins each line.
        self._edges: Array = np.zeros(1, int)
        self._lines = [0]
        # By text and use.
        self._chips: dict[int, _Chip] = {}
        self.verticalScrollBar().actionTriggered.connect(lambda: setattr(self, "_anchor", None))

    def show_script(self, script: Script | None, pieces: int = 0) -> None:
        """The type is as large as for so many `pieces`, or else for the script's own."""
        self.script, self._step, self._anchor = script, None, None
        self._faults, self._match = (), range(0)
        self._chips.clear()
        if script is not None:
            self._measure(script, pieces or len(script.steps))
            self._wrap(script)
        self.verticalScrollBar().setValue(0)
        self.viewport().update()

    def show_step(
        self, step: int | None, faults: Sequence[range] = (), match: range = range(0)
    ) -> None:
        if step is not None and step != self._step:
            self._bring_into_view(step)
        self._step, self._faults, self._match = step, faults, match
        self.viewport().update()

    def scroll_to(self, step: int, share: float = 0.25) -> None:
        """Put the step's line at this share of the height."""
        self._anchor, bar = (step, share), self.verticalScrollBar()
        top, height = bar.value() + self.rect_of(step).top() - 8, self.viewport().height()
        # What lies well within the first screen needs no scrolling.
        top = 0 if top < height / 2 else top - int(height * share)
        bar.setValue(top - top % self._line_height)

    def pieces_in_view(self) -> range:
        first, last = self._line_at(0), self._line_at(self.viewport().height())
        return range(self._lines[first], self._lines[last + 1])

    def _bring_into_view(self, step: int) -> None:
        if not 0 <= self.rect_of(step).top() <= self.viewport().height() - self._line_height:
            self.scroll_to(step, 0.4)

    def rect_of(self, step: int) -> QRect:
        piece = self._piece_of(step)
        return self._rect(piece, bisect.bisect(self._lines, piece) - 1)

    def _piece_of(self, step: int) -> int:
        assert self.script is not None
        return int(np.searchsorted(self.script.steps[:-1], step, "right")) - 1

    def _rect(self, piece: int, line: int) -> QRect:
        left, right = map(int, self._edges[piece : piece + 2] - self._edges[self._lines[line]])
        top = self._top_of(line)
        return QRect(self._gutter + left, top, right - left - 2, self._line_height - 6)

    def _top_of(self, line: int) -> int:
        return line * self._line_height - self.verticalScrollBar().value() + 8

    def _measure(self, script: Script, pieces: int) -> None:
        """By adding up letters, which is close enough and costs the same for any row."""
        scale = next(size for most, size in _TYPE_SIZES if pieces < most)
        self._font = token_font(self.font(), "".join(script.alphabet))
        self._font.setPointSizeF(self.font().pointSizeF() * min(scale, self._largest_type))
        metrics = QFontMetricsF(self._font)
        advances = np.array([metrics.horizontalAdvance(letter) for letter in script.alphabet])
        widths = np.add.reduceat(advances[script.letters], script.text_starts)
        self._space = metrics.horizontalAdvance(" ")
        widths += len(_BETWEEN) * self._space
        self._is_shaped = needs_shaping("".join(script.alphabet))
        self._edges = np.append(0, np.cumsum(widths[script.text_of_piece]))
        self._line_height = round(metrics.height() * 1.15) + 8
        self._letter_width = letter_widths(self.font())
        self._gutter = self.fontMetrics().horizontalAdvance(f"{script.steps[-1]:,}") + 18
        if turns := script.passage.turns:
            names = (f"{role[:_LONGEST_ROLE]}  " for role in set(turns.roles))
            self._gutter += max(map(self.fontMetrics().horizontalAdvance, names), default=0)

    def _wrap(self, script: Script) -> None:
        count, room = len(script.text_of_piece), self.viewport().width() - self._gutter - 6
        breaks = np.append(np.flatnonzero(script.begins_line), count)
        pieces = np.arange(count)
        following = np.searchsorted(self._edges, self._edges[:-1] + room, "right") - 1
        following = following.clip(pieces + 1, breaks[np.searchsorted(breaks, pieces, "right")])
        self._lines = [0]
        while self._lines[-1] < count:
            self._lines.append(following.item(self._lines[-1]))
        height, bar = self.viewport().height(), self.verticalScrollBar()
        bar.setRange(0, max((len(self._lines) - 1) * self._line_height + 12 - height, 0))
        bar.setSingleStep(self._line_height)
        bar.setPageStep(height)

    def _line_at(self, y: float) -> int:
        line = int(y + self.verticalScrollBar().value() - 5) // self._line_height
        return min(max(line, 0), len(self._lines) - 2)

    def _step_at(self, line: int, x: float) -> int:
        assert self.script is not None
        first, stop = self._lines[line : line + 2]
        piece = (
            np.searchsorted(self._edges, self._edges[first] + int(x) - self._gutter, "right") - 1
        )
        return int(self.script.steps[min(max(piece, first), stop - 1)])

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self.viewport()) as painter:
            painter.fillRect(event.rect(), QColor(theme().canvas))
            if self.script is None:
                return
            if len(self._chips) > _MOST_CACHED_CHIPS:
                self._chips.clear()
            lines = range(self._line_at(0), self._line_at(self.viewport().height()) + 1)
            first_whole = self._line_at(self._line_height - 4)
            self._draw_margin(painter, self.script, lines, first_whole)
            self._draw_pieces(painter, self.script, lines)
            self._draw_outlines(painter, self.script, lines)

    def _draw_margin(self, painter: QPainter, script: Script, lines: range, first: int) -> None:
        """The line `first` names its role, even in the middle of a turn."""
        passage, metrics, height = script.passage, self.fontMetrics(), self._line_height - 6
        drop = (height - metrics.height()) // 2 + metrics.ascent()
        right = self._gutter - 10
        steps = script.steps[self._lines[lines.start : lines.stop]].tolist()
        tops = range(self._top_of(lines.start), self._top_of(lines.stop), self._line_height)
        painter.setFont(token_font(self.font(), "0"))
        painter.setPen(QColor(theme().muted))
        for number, top in zip(map("{:,}".format, steps), tops, strict=True):
            painter.drawText(
                right - round(sum(map(self._letter_width, number))), top + drop, number
            )
        painter.setFont(self.font())
        for line, step, top in zip(lines, steps, tops, strict=True):
            if role := passage.role_at(step):
                begins, colour = passage.begins_turn[step], QColor(role_colour(role))
                joint = 0 if begins else 6
                painter.fillRect(self._gutter - 7, top - joint, 3, height + joint, colour)
                if begins or line == first:
                    painter.setPen(colour)
                    painter.drawText(4, top + drop, role[:_LONGEST_ROLE])
            if passage.begins_document[step]:
                painter.fillRect(4, top - 4, self.viewport().width() - 8, 2, QColor(theme().accent))

    def _draw_pieces(self, painter: QPainter, script: Script, lines: range) -> None:
        starts = np.array(self._lines[lines.start : lines.stop + 1])
        pieces, counts = np.arange(starts[0], starts[-1]), np.diff(starts)
        steps, height = script.steps[pieces], self._line_height - 6
        lefts = self._edges[pieces] - self._edges[starts[:-1]].repeat(counts) + self._gutter
        tops = self._top_of(lines.start) + self._line_height * np.arange(len(lines)).repeat(counts)
        rights = (lefts + self._edges[pieces + 1] - self._edges[pieces]).astype(int)
        boxes = np.stack([lefts.astype(int), tops, rights - lefts.astype(int) - 2])
        words, papers, inks = map(list, zip(*self._chips_of(script, pieces), strict=True))
        plain_ink, underline = QColor(theme().text), QColor(theme().good)
        for index, paper in _own_papers(script.passage, steps).items():
            papers[index], inks[index] = paper, plain_ink
        for left, top, width, paper in zip(*boxes.tolist(), papers, strict=True):
            painter.fillRect(left, top, width, height, paper)
        uses = script.passage.uses[steps]
        for left, top, width in boxes.T[uses >= Use.PADDING.value].tolist():
            draw_mark(painter, Mark.PADDING, QRectF(left, top, width, height))
        for left, top, width in boxes.T[_IS_UNDERLINED[uses]].tolist():
            painter.fillRect(left, top + height - 2, width + 2, 2, underline)

        # Neighbours in one ink are written in one call, where their letters are sure to add up.
        are_apart = self._is_shaped or painter.paintEngine().type() != QPaintEngine.Type.Raster
        begins = np.diff(tops, prepend=tops[0] - 1) | np.diff(list(map(id, inks)), prepend=0)
        firsts = np.flatnonzero(begins | are_apart).tolist()
        metrics = QFontMetricsF(self._font)
        drop = round((height - metrics.height()) / 2 + metrics.ascent()) - 1
        painter.setFont(self._font)
        for first, stop in pairwise([*firsts, len(pieces)]):
            painter.setPen(inks[first])
            start = QPointF(lefts.item(first) + self._space - 1, tops.item(first) + drop)
            painter.drawText(start, _BETWEEN.join(words[first:stop]))

    def _chips_of(self, script: Script, pieces: Array) -> list[_Chip]:
        steps = script.steps[pieces]
        keys = (script.text_of_piece[pieces] * len(Use) + script.passage.uses[steps]).tolist()
        chips: list[Any] = list(map(self._chips.get, keys))
        new = [index for index, chip in enumerate(chips) if chip is None]
        ids = script.passage.ids[steps[new]]
        for index, token_id, colour in zip(
            new, ids.tolist(), token_colours(ids).tolist(), strict=True
        ):
            text, use = divmod(keys[index], len(Use))
            is_special = token_id in script.specials.all
            if use != Use.UNLABELLED:
                look = _look(use, is_special, theme())
            elif is_special:
                look = token_look(token_id, script.specials)
            else:
                look = plain_token_look(*colour)
            chips[index] = self._chips[keys[index]] = (script.texts[text], *look)
        return chips

    def _outline(self, painter: QPainter, lines: range, steps: range, colour: str) -> None:
        painter.setPen(QPen(QColor(colour), 3, j=Qt.PenJoinStyle.MiterJoin))
        first, last = self._piece_of(steps.start), self._piece_of(steps.stop - 1)
        for line in lines:
            ends = max(first, self._lines[line]), min(last, self._lines[line + 1] - 1)
            if ends[0] <= ends[1]:
                painter.drawRect(self._rect(ends[0], line).united(self._rect(ends[1], line)))

    def _draw_outlines(self, painter: QPainter, script: Script, lines: range) -> None:
        if (parting := script.passage.parting) and parting.step is not None:
            box = self.rect_of(parting.step)
            painter.fillRect(box.left() - 3, box.top() - 3, 4, box.height() + 6, theme().warning)
        for fault in self._faults:
            self._outline(painter, lines, fault, theme().error)
        if self._match:
            self._outline(painter, lines, self._match, theme().accent)
        if self._step is not None and self._step not in self._match[:1]:
            selected = range(self._step, self._step + 1)
            if selected not in self._faults:
                self._outline(painter, lines, selected, theme().accent)

    def resizeEvent(self, event: QResizeEvent) -> None:
        if self.script is not None:
            step = self._step
            was_in_view = (
                step is not None and 0 <= self.rect_of(step).top() < event.oldSize().height()
            )
            first = self._lines[self._line_at(0)]
            self._wrap(self.script)
            line = bisect.bisect(self._lines, first) - 1
            self.verticalScrollBar().setValue(line * self._line_height)
            if self._anchor:
                self.scroll_to(*self._anchor)
            if step is not None and was_in_view:
                self._bring_into_view(step)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if self.script is not None:
            point: QPointF = event.position()
            self.chosen.emit(self._step_at(self._line_at(point.y()), point.x()))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if self.script is not None and any(move := move_of(event)):
            self.chosen.emit(self._step_after(self.script, *move))
        else:
            event.ignore()

    def _step_after(self, script: Script, down: int, across: int) -> int:
        step = self._step
        if step is None:
            # The first arrow goes to where the reader is looking.
            step = int(script.steps[self.pieces_in_view().start])
        piece, moves = self._piece_of(step), self._step is not None or abs(across) > 1
        if down:
            line = bisect.bisect(self._lines, piece) - 1 + down * moves
            x = self.rect_of(step).center().x()
            return self._step_at(min(max(line, 0), len(self._lines) - 2), x)
        return int(script.steps[min(max(piece + across * moves, 0), len(script.text_of_piece) - 1)])
