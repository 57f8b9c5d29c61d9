"""The lesson's page in the inspector: its caption and buttons, above the views that it drives."""

from collections.abc import Callable, Sequence

from PySide6.QtCore import QEvent
from PySide6.QtWidgets import QCheckBox, QFrame

from batchlens.gui.panels.lesson_editor import LessonEditor
from batchlens.gui.widgets.basics import label
from batchlens.gui.widgets.buttons import icon_button, toggle_button, tool_button, without_mnemonic
from batchlens.gui.widgets.layouts import Grown, column, row
from batchlens.state.document import Document
from batchlens.state.lesson_player import LessonPlayer


class LessonPanel(QFrame):
    def __init__(
        self,
        document: Document,
        player: LessonPlayer,
        editor: LessonEditor,
        swap_source: Callable[[], object],
        leave: Callable[[], object],
    ) -> None:
        super().__init__(frameShape=QFrame.Shape.StyledPanel)
        self._document, self._player, self.editor = document, player, editor
        # A scene's captions, with the numbers of the data in them.
        self._captions: Sequence[str] = ()
        self._is_excerpt, self.note = False, label(muted=True, shrinks=True)
        self.title, self.counter = label(bold=True, shrinks=True), label(muted=True)
        self.text = label(wrap=True)
        self.mistake = QCheckBox()
        self.own_file = tool_button("", "Use my own file, or the sample", swap_source)
        to_stage = tool_button("Stage (I)", "Show this page on the stage", player.switch_stage)
        self.edit = toggle_button(
            "Edit", "Edit this lesson", lambda: player.set_editing(self.edit.isChecked())
        )
        self.previous = icon_button(
            "chevron-left", "Previous page (Page Up)", lambda: player.turn(-1)
        )
        self.next = icon_button("chevron-right", "Next page (Page Down)", lambda: player.turn(1))
        switches = self.mistake, to_stage, self.own_file, self.edit
        close = icon_button("x", "Leave the lesson", leave)
        heading = row(Grown(self.title), *switches, self.previous, self.counter, self.next, close)
        self.setLayout(column(heading, self.text, self.note, editor, margin=6))
        self._size_text()
        self.hide()
        self.mistake.clicked.connect(lambda: player.switch_mistake(self.mistake.isChecked()))
        player.turned.connect(lambda: self.show_captions(()))
        player.changed.connect(self._refresh)
        document.recipe_changed.connect(self._refresh)

    def show_captions(self, captions: Sequence[str], is_excerpt: bool = False) -> None:
        self._captions, self._is_excerpt = captions, is_excerpt
        self._refresh()

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.FontChange:
            self._size_text()
        super().changeEvent(event)

    def _size_text(self) -> None:
        font = self.font()
        font.setPointSizeF(font.pointSizeF() + 1.5)
        self.text.setFont(font)
        line = self.text.fontMetrics().lineSpacing()
        # Two lines at least, so that the views do not jump from page to page.
        self.text.setMinimumHeight(2 * line)
        self.text.setMaximumHeight(6 * line)

    def _refresh(self) -> None:
        player, lesson = self._player, self._player.lesson
        self.setVisible(lesson is not None)
        if lesson is None:
            return
        page, mistake = player.page, player.page.mistake
        self.title.setText(f"{lesson.title} •" if player.has_unsaved_work else lesson.title)
        self.counter.setText(f"{player.index + 1} of {len(lesson.pages)}")
        self.previous.setEnabled(player.index > 0)
        self.next.setEnabled(player.index + 1 < len(lesson.pages) or player.is_mistake_due)
        self.edit.setChecked(player.is_editing)
        self.text.setVisible(not player.is_editing)
        self.editor.setVisible(player.is_editing)
        self.own_file.setText("Use the sample" if player.shows_own_file else "Use my file…")
        self.mistake.setVisible(bool(mistake and mistake.changes))
        self.mistake.setChecked(bool(mistake and mistake.is_made_in(self._document.recipe)))
        if mistake:
            self.mistake.setText("&Mistake: " + without_mnemonic(mistake.label[:40]))
        right, wrong = page.text, mistake.text if mistake else ""
        note = "Any numbers above are the sample's, not your file's."
        if page.scene:
            right, wrong, *_ = *self._captions, "", ""
            note = "Any numbers above are the stage's, which shows only a part of this data."
        self.note.setText(note)
        is_noted = self._is_excerpt if page.scene else player.shows_own_file
        self.note.setVisible(is_noted and not player.is_editing)
        self.text.setText(wrong if self.mistake.isChecked() and wrong else right)
