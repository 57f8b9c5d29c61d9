"""The window: it puts the parts together, and remembers how it was left."""

from functools import partial
from importlib import import_module
from pathlib import Path

from PySide6.QtCore import QMargins, QSize, Qt, QTimer
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent, QGuiApplication
from PySide6.QtWidgets import QMainWindow, QStackedWidget, QWidget

from batchlens.core.wording import printable
from batchlens.gui.event_loop import EventLoop
from batchlens.gui.files import Files
from batchlens.gui.focus import move_focus
from batchlens.gui.panels.activity import Activity
from batchlens.gui.panels.banner import Banner
from batchlens.gui.panels.welcome import Entries, Welcome
from batchlens.gui.pictures import picture_of
from batchlens.gui.preferences import Preferences
from batchlens.gui.request import Request
from batchlens.gui.stage.classroom import Classroom
from batchlens.gui.theme import apply_theme
from batchlens.gui.widgets.layouts import Grown, column
from batchlens.gui.workspace import Workspace
from batchlens.readers.pasted import keep_pasted
from batchlens.readers.stored.lessons import bundled_lessons, find_lesson
from batchlens.state.document import Document
from batchlens.state.lesson_player import LessonPlayer
from batchlens.teaching.lesson import Lesson
from batchlens_resources import SAMPLES

# Room for the window manager's frame, whose size is unknown until the window is shown.
_FRAME = QMargins(4, 32, 4, 8)


class MainWindow(QMainWindow):
    def __init__(self, preferences: Preferences, theme: str | None = None) -> None:
        self.theme_choice = theme or preferences.theme
        apply_theme(self.theme_choice)
        super().__init__()
        self.preferences = preferences
        self.is_presenting = False
        self.document = document = Document(EventLoop(self).post)
        self.banner = Banner(document)
        self.lessons = LessonPlayer(document)
        self.files = Files(self, document, self.lessons, preferences)
        self.workspace = Workspace(document)
        self.classroom = Classroom(document, self.lessons, self.files, self.workspace.tabs)
        self.welcome = Welcome(self.files.choose_file)
        self.welcome.pasted.connect(self._open_pasted)
        self.welcome.sample_chosen.connect(self._open_sample)
        self.welcome.lesson_chosen.connect(self._start_lesson)
        self._pages = QStackedWidget()
        self._pages.addWidget(self.welcome)
        self._pages.addWidget(self.workspace)
        self._column = column(self.classroom.panel, self.banner, Grown(self._pages), spacing=0)
        self.classroom.inspector.setLayout(self._column)
        self.setCentralWidget(self.classroom)
        self.welcome.language_chosen.connect(self.lessons.translate)
        self.lessons.language_changed.connect(self._follow_language)
        self.activity = Activity(document, self)
        self.setAcceptDrops(True)
        self.setWindowTitle("Batchlens")

        self.resize(self.screen().availableSize().shrunkBy(_FRAME).boundedTo(QSize(1440, 860)))
        self.restoreGeometry(preferences.state("geometry"))
        self.workspace.restoreState(preferences.state("columns"))
        rows = preferences.state("rows")
        self.workspace.fits_findings = not self.workspace.middle.restoreState(rows)
        self.files.told.connect(self.activity.tell)
        document.source_changed.connect(self._show_page)
        document.recipe_changed.connect(self._show_title)
        document.fell_back.connect(self._fill_welcome)
        QGuiApplication.styleHints().colorSchemeChanged.connect(self._restyle)

    def fulfil(self, request: Request) -> None:
        self.lessons.language = request.language or self.preferences.language
        self.lessons.changed.emit()
        if request.lesson is not None:
            lesson = find_lesson(request.lesson, self.lessons.language)
            self._begin(lesson, request.page, request.options.get("tokenizer"))
            if request.options.get("mistake") and self.lessons.is_active:
                self.lessons.switch_mistake(True)
        elif request.path is not None:
            self.files.open(request.path, request.options)
            self.document.select(batch=request.batch)
        if request.view is not None:
            self.workspace.tabs.show_view(request.view)
        self._fill_welcome()

    def recent_entries(self) -> Entries:
        return [
            (printable(f"{path.name}  —  {path.parent}"), partial(self.files.open, path))
            for path in self.preferences.recent
        ]

    def sample_entries(self) -> Entries:
        samples = sorted(path for path in SAMPLES.iterdir() if path.is_file())
        samples = [path for path in samples if "tokenizer" not in path.name]
        return [(path.name, partial(self._open_sample, path.name)) for path in samples]

    def lesson_entries(self) -> Entries:
        return [
            (f"{number}. {lesson.title}", partial(self._start_lesson, lesson))
            for number, lesson in enumerate(bundled_lessons(self.lessons.language), 1)
        ]

    def copy(self) -> None:
        view = self.workspace.tabs.current
        with self.document.showing_refusals():
            if view and (text := view.copy_text()) is not None:
                QGuiApplication.clipboard().setText(text)
                self.activity.tell("Copied")

    def copy_picture(self) -> None:
        if view := self._pictured():
            QGuiApplication.clipboard().setPixmap(picture_of(view))
            self.activity.tell("Copied the picture")

    def save_picture(self) -> None:
        if view := self._pictured():
            self.files.save_picture(view)

    def set_theme(self, choice: str | None) -> None:
        self.theme_choice = choice
        self.preferences.store("theme", choice or "system")
        self._restyle()

    def set_presenting(self, is_presenting: bool) -> None:
        if is_presenting != self.is_presenting:
            if is_presenting:
                self._store_layout()
            self.is_presenting = is_presenting
            self.menuBar().setVisible(not is_presenting)
            self.setWindowState(self.windowState() ^ Qt.WindowState.WindowFullScreen)
            self._restyle()

    def escape(self) -> None:
        """Back out of whatever is most recent: work, a message, the presentation, a selection."""
        if self.activity.cancel.isVisible() or self.document.is_building:
            self.document.cancel()
        elif self.document.problem is not None:
            self.document.set_problem(None)
        elif self.is_presenting:
            self.set_presenting(False)
        else:
            self.document.finding = self.document.place = None
            self.document.select(row=None, step=None, token=None)

    def turn_page(self, by: int) -> None:
        """What a clicker does: a lesson's next page, or else the next batch."""
        if self.lessons.is_active:
            self.lessons.turn(by)
        else:
            self.document.step_batch(by)

    def _open_sample(self, name: str) -> None:
        of_chats = {"tokenizer": str(SAMPLES / "chat-tokenizer")}
        self.files.open(SAMPLES / name, of_chats if "chat" in name else None)

    def _open_pasted(self, text: str) -> None:
        with self.document.showing_refusals():
            self.files.open(keep_pasted(text, self.preferences.pasted_folder))

    def _start_lesson(self, lesson: Lesson) -> None:
        if self.files.may_discard():
            self._begin(find_lesson(lesson.name, self.lessons.language))

    def _begin(self, lesson: Lesson, page: int = 0, tokenizer: object = None) -> None:
        is_started = self.files.start_lesson(lesson, page, tokenizer)
        if is_started and any(each.view.startswith("probe") for each in lesson.pages):
            # Now, so that the audience does not wait for torch in front of an empty view.
            load = partial(import_module, "batchlens.pytorch.probe")
            self.document.jobs.run("torch", load, id, activity="Loading torch", patience=1)

    def _follow_language(self) -> None:
        self.preferences.store("language", self.lessons.language)
        self._fill_welcome()

    def _pictured(self) -> QWidget | None:
        is_on_stage = self.lessons.is_on_stage
        return self.classroom.stage.canvas if is_on_stage else self.workspace.tabs.current

    def _restyle(self) -> None:
        apply_theme(self.theme_choice, self.is_presenting)
        # Qt hands the new font to the widgets from the event loop.
        QTimer.singleShot(0, self, lambda: self.workspace.restyle(self.is_presenting))

    def _show_page(self) -> None:
        self._pages.setCurrentWidget(self.workspace if self.document.feed else self.welcome)
        # Beside the settings, a message does not push them from under the pointer.
        if self.document.feed:
            self.workspace.views.insertWidget(0, self.banner)
        else:
            self._column.insertWidget(1, self.banner)
        self._fill_welcome()

    def _fill_welcome(self) -> None:
        if self.document.feed is None and not self.document.is_building:
            self.welcome.setFocus()
            self.welcome.recent.show_entries(self.recent_entries())
            self.welcome.show_lessons(bundled_lessons(self.lessons.language))

    def _show_title(self) -> None:
        document = self.document
        shown = document.source and (document.history.saved_as or document.source)
        is_unsaved = document.history.is_unsaved and not self.lessons.is_active
        mark = " •" if is_unsaved else ""
        self.setWindowTitle(f"{printable(shown.name)}{mark} — Batchlens" if shown else "Batchlens")

    def _store_layout(self) -> None:
        self.preferences.store("geometry", self.saveGeometry())
        self.preferences.store("columns", self.workspace.saveState())
        rows = None if self.workspace.fits_findings else self.workspace.middle.saveState()
        self.preferences.store("rows", rows)

    def focusNextPrevChild(self, is_forward: bool) -> bool:
        space = self.workspace
        side = space.settings, space.selection
        middle = self.banner, space.trail_bar, space.tabs, space.findings
        panels = self.classroom.panel, *side, *middle, self.activity
        is_moved = space.isVisible() and move_focus(panels, is_forward)
        return is_moved or super().focusNextPrevChild(is_forward)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        event.setAccepted(any(url.isLocalFile() for url in event.mimeData().urls()))

    def dropEvent(self, event: QDropEvent) -> None:
        for url in [url for url in event.mimeData().urls() if url.isLocalFile()][:1]:
            # A prompt inside the drop would keep the other program waiting.
            QTimer.singleShot(0, self, partial(self.files.open, Path(url.toLocalFile())))
            event.acceptProposedAction()

    def closeEvent(self, event: QCloseEvent) -> None:
        if not self.files.may_leave():
            event.ignore()
            return
        if not self.is_presenting:
            self._store_layout()
        self.preferences.flush()
        self.document.jobs.cancel_all()
        event.accept()
