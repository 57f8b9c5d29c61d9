"""The window's two faces: the inspector, and during a lesson the stage."""

from functools import cached_property, partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QEvent
from PySide6.QtWidgets import QApplication, QWidget

from batchlens.gui.files import Files
from batchlens.gui.panels.lesson_editor import LessonEditor
from batchlens.gui.panels.lesson_panel import LessonPanel
from batchlens.gui.stage.language import use_language
from batchlens.gui.tabs import ViewTabs
from batchlens.gui.views.view import RESTORING_ROUNDS
from batchlens.gui.widgets.layouts import column
from batchlens.state.document import Document
from batchlens.state.lesson_player import LessonPlayer

if TYPE_CHECKING:
    from batchlens.gui.stage.screen import Stage


class Classroom(QWidget):
    def __init__(
        self, document: Document, player: LessonPlayer, files: Files, tabs: ViewTabs
    ) -> None:
        super().__init__()
        self._document, self._player, self._files, self._tabs = document, player, files, tabs
        save_as = partial(files.save_lesson, True)
        editor = LessonEditor(document, player, self._read_controls, save_as)
        swap, leave = files.swap_lesson_source, files.leave_lesson
        # The window fills the inspector, and puts the panel into it.
        self.inspector, self.panel = QWidget(), LessonPanel(document, player, editor, swap, leave)
        self._column = column(self.inspector)
        self.setLayout(self._column)
        self._rounds_due = 0
        player.turned.connect(self._ask_for_controls)
        player.changed.connect(self._follow)
        document.jobs.busy_changed.connect(self._restore_controls)

    @cached_property
    def stage(self) -> "Stage":
        """Built for the first lesson, so that a window without one starts sooner."""
        from batchlens.gui.stage.screen import Stage

        stage = Stage(self._document, self._player, self._files)
        stage.captioned.connect(self.panel.show_captions)
        stage.hide()
        self._column.addWidget(stage)
        return stage

    def _follow(self) -> None:
        player = self._player
        use_language(player.lesson.language if player.lesson else player.language)
        if not player.is_active and "stage" not in vars(self):
            return
        if player.is_on_stage == self.stage.isHidden():
            is_on_stage, is_page_view = player.is_on_stage, self._is_page_view
            if is_on_stage and is_page_view and self.panel.isVisible() and not self._rounds_due:
                player.controls = self._read_controls()
            self.inspector.setVisible(not is_on_stage)
            # Or a view that opens behind the stage would take the keys from it.
            self.inspector.setEnabled(not is_on_stage)
            self.stage.setVisible(is_on_stage)
            (self.stage if is_on_stage else self._tabs.current or self.window()).setFocus()
        self.stage.follow()
        self._restore_controls()
        self._document.set_checking(not player.is_on_stage)

    @property
    def _is_page_view(self) -> bool:
        return self._player.is_active and self._player.page.view == self._document.view_name

    def _read_controls(self) -> dict[str, str]:
        return self._tabs.current.kept_controls() if self._tabs.current else {}

    def _ask_for_controls(self) -> None:
        self._rounds_due = RESTORING_ROUNDS

    def _restore_controls(self) -> None:
        """Only once the view is on show and complete, since a zoom needs its size and its data."""
        player, jobs = self._player, self._document.jobs
        while self._rounds_due and player.is_active and not player.is_on_stage and jobs.is_idle:
            self._rounds_due -= 1
            QApplication.sendPostedEvents(None, QEvent.Type.LayoutRequest)
            if view := self._tabs.current:
                view.restore(player.controls)
