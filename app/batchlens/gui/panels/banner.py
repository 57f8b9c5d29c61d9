"""A problem, in place and in plain words, with its remedies as buttons."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent
from PySide6.QtWidgets import QPushButton, QWidget

from batchlens.core.wording import printable
from batchlens.gui.option_names import with_labels
from batchlens.gui.theme import theme
from batchlens.gui.widgets.basics import label
from batchlens.gui.widgets.buttons import button, icon_button
from batchlens.gui.widgets.layouts import Grown, clear, row
from batchlens.state.document import Document


class Banner(QWidget):
    def __init__(self, document: Document) -> None:
        super().__init__()
        self._document = document
        self.message = label(wrap=True)
        self.message.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.buttons: list[QPushButton] = []
        self._actions = row()
        dismiss = icon_button("x", "Dismiss", lambda: document.set_problem(None))
        layout = row(Grown(self.message), self._actions, dismiss)
        layout.setContentsMargins(14, 6, 6, 6)
        self.setLayout(layout)
        self.hide()
        document.problem_changed.connect(self._refresh)

    def _refresh(self) -> None:
        problem = self._document.problem
        self.setVisible(problem is not None)
        clear(self._actions)
        self.message.setText(printable(with_labels(problem.message)) if problem else "")
        self.buttons = [
            button(text, action) for text, action in (problem.actions if problem else ())
        ]
        for each in self.buttons:
            self._actions.addWidget(each)
        self.update()

    def paintEvent(self, _event: QPaintEvent) -> None:
        problem = self._document.problem
        colour = QColor(theme().error if problem and problem.is_error else theme().accent)
        with QPainter(self) as painter:
            painter.fillRect(0, 0, 5, self.height(), colour)
            colour.setAlpha(36)
            painter.fillRect(self.rect(), colour)
