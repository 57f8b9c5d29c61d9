"""Where a lecturer writes a lesson's title and a step's text."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QLineEdit, QPushButton, QWidget

from batchlens.gui.panels.form import SettingsForm
from batchlens.gui.widgets.basics import column, label, named, row
from batchlens.gui.widgets.paging import settings_button
from batchlens.state.document import Document
from batchlens.teaching.lesson import Lesson, Step


class LessonEditor(QWidget):
    # The title and the step's text, as the user types.
    written = Signal(str, str)

    def __init__(self, document: Document) -> None:
        super().__init__()
        self.title = named(QLineEdit(placeholderText="Title"), "Lesson title")
        self.text = named(QLineEdit(placeholderText="What this step shows"), "Step text")
        self.add, self.retake = QPushButton("Add step"), QPushButton("Update step")
        self.remove, self.save = QPushButton("Remove step"), QPushButton("Save…")
        self.add.setToolTip("Add the view, settings and selection on show as the next step")
        self.retake.setToolTip("Give this step the view, settings and selection on show")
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
            self.save,
        )
        self.setLayout(column(row(label("Step", muted=True), self.text), buttons))
        for line in (self.title, self.text):
            line.textEdited.connect(lambda: self.written.emit(self.title.text(), self.text.text()))

    def show_step(self, lesson: Lesson, step: Step) -> None:
        for line, text in ((self.title, lesson.title), (self.text, step.text)):
            if line.text() != text:
                line.setText(text)
        self.remove.setEnabled(len(lesson.steps) > 1)
