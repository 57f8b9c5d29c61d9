"""Where a lecturer writes a lesson's title and pages."""

from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtWidgets import QAbstractItemView, QLineEdit, QListWidget, QPushButton, QWidget

from batchlens.gui.panels.form import SettingsForm
from batchlens.gui.widgets.basics import column, holder, label, named, row
from batchlens.gui.widgets.paging import settings_button
from batchlens.state.document import Document
from batchlens.teaching.lesson import Lesson


class LessonEditor(QWidget):
    # The title, the page's text, and its mistake's name and text, as the user types.
    written = Signal(str, str, str, str)
    # A page was dragged from one place to another.
    moved = Signal(int, int)

    def __init__(self, document: Document) -> None:
        super().__init__()
        self.title = named(QLineEdit(placeholderText="Title"), "Lesson title")
        self.text = named(QLineEdit(placeholderText="What this page shows"), "Page text")
        self.mistake_name = named(QLineEdit(placeholderText="Its name"), "Mistake name")
        self.mistake_text = named(QLineEdit(placeholderText="What goes wrong"), "Mistake text")
        self.take_mistake = QPushButton("Set as mistake")
        self.take_mistake.setToolTip("Make the settings on show this page's mistake")
        self.remove_mistake = QPushButton("Remove mistake")
        words = row(label("Mistake", muted=True), self.mistake_name, self.mistake_text)
        words.addWidget(self.remove_mistake)
        self._mistake = holder(words)
        self.pages = named(QListWidget(), "Pages")
        self.pages.setDragDropMode(QAbstractItemView.DragDropMode.InternalMove)
        self.pages.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.pages.setFixedSize(
            26 * self.fontMetrics().horizontalAdvance("0"), 7 * self.fontMetrics().height()
        )
        self.undo = QPushButton("Undo edit")
        self.add, self.retake = QPushButton("Add page"), QPushButton("Update page")
        self.remove, self.save = QPushButton("Remove page"), QPushButton("Save…")
        self.add.setToolTip("Add the view, settings and selection on show as the next page")
        self.retake.setToolTip("Give this page the view, settings and selection on show")
        exercise = settings_button(
            "Exercise", SettingsForm(document, ("exercise",), headings=False)
        )
        buttons = row(
            label("Title", muted=True),
            self.title,
            exercise,
            self.add,
            self.retake,
            self.remove,
            self.undo,
            self.save,
        )
        text = row(label("Page", muted=True), self.text, self.take_mistake)
        self.setLayout(row(self.pages, column(text, self._mistake, buttons)))
        self._lines = lines = (self.title, self.text, self.mistake_name, self.mistake_text)
        for line in lines:
            line.textEdited.connect(lambda: self.written.emit(*(one.text() for one in lines)))
        self.pages.model().rowsMoved.connect(
            lambda _parent, start, _end, _to, row: self.moved.emit(start, row - int(row > start))
        )

    def show_page(self, lesson: Lesson, index: int) -> None:
        step = lesson.steps[index]
        of_mistake = (step.mistake.label, step.mistake.text) if step.mistake else ("", "")
        for line, text in zip(self._lines, (lesson.title, step.text, *of_mistake), strict=True):
            if line.text() != text:
                line.setText(text)
        self._mistake.setVisible(step.mistake is not None)
        # A scene's mistake is in its code.
        for button in (self.take_mistake, self.remove_mistake):
            button.setVisible(step.scene is None)
        with QSignalBlocker(self.pages):
            while self.pages.count() > len(lesson.steps):
                self.pages.takeItem(0)
            self.pages.addItems([""] * (len(lesson.steps) - self.pages.count()))
            for number, each in enumerate(lesson.steps):
                self.pages.item(number).setText(f"{number + 1}. {each.text or each.view}")
            self.pages.setCurrentRow(index)
        self.remove.setEnabled(len(lesson.steps) > 1)
