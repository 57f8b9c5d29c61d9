"""The stage in the window. It follows the lesson panel, and shows the data that is open."""

from functools import partial

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QKeyEvent, QPainter, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import QComboBox, QInputDialog, QWidget

from batchlens.core.errors import InputError
from batchlens.core.feed import Feed
from batchlens.core.recipe import Recipe
from batchlens.gui.panels.lesson_panel import LessonPanel
from batchlens.gui.stage.language import use_language
from batchlens.gui.stage.parts import font
from batchlens.gui.stage.slide import Pane, Slide
from batchlens.gui.widgets.basics import column, named, row, tool_button
from batchlens.readers.stored.lesson_data import scratch_file
from batchlens.state.document import Document
from batchlens.teaching.figures import Performance
from batchlens.teaching.lesson import LANGUAGES

_Key = Qt.Key
_TURNS: dict[int, int] = {
    **dict.fromkeys((_Key.Key_Space, _Key.Key_Right, _Key.Key_Down), 1),
    **dict.fromkeys((_Key.Key_Backspace, _Key.Key_Left, _Key.Key_Up), -1),
}


def perform_scene(name: str, feed: Feed, recipe: Recipe) -> Performance:
    """Slow the first time, when it loads torch."""
    from batchlens.pytorch.scenes import perform

    return perform(name, feed, recipe)


class SlideCanvas(QWidget):
    slide: Slide | None = None

    def show_slide(self, slide: Slide) -> None:
        self.slide = slide
        self.setAccessibleName(" ".join(pane.caption for pane in slide.panes))
        self.update()

    def paintEvent(self, _event: QPaintEvent) -> None:
        if self.slide:
            with QPainter(self) as painter:
                self.slide.paint(painter, QRectF(self.rect()))


class Stage(QWidget):
    def __init__(self, document: Document, panel: LessonPanel) -> None:
        super().__init__(focusPolicy=Qt.FocusPolicy.StrongFocus)
        self._document, self._panel = document, panel
        self.canvas = SlideCanvas()
        self._performed: tuple[object, ...] = ()
        self._performance: Performance | None = None
        self._typed = ""
        self.back = tool_button("", "", partial(panel.turn, -1))
        self.next = tool_button("", "", partial(panel.turn, 1))
        self.inspect = tool_button("", "", panel.switch_stage)
        self.sentences = tool_button("", "", self._ask_for_sentences)
        self.own_file = tool_button("", "", panel.swap_source)
        self.leave = tool_button("", "", panel.leave.click)
        self.language = named(QComboBox(), "Language")
        for code, name in LANGUAGES.items():
            self.language.addItem(name, code)
        self._controls = (self.inspect, self.sentences, self.own_file, self.language, self.leave)
        layout = column(self.canvas, row(self.back, self.next, 1, *self._controls, margin=4))
        layout.setSpacing(0)
        layout.setStretch(0, 1)
        self.setLayout(layout)
        named(self, "Stage")
        for control in (self.back, self.next, *self._controls):
            # After a click, Space still turns the page.
            control.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.language.activated.connect(lambda: panel.translate(self.language.currentData()))
        panel.changed.connect(self._follow)
        for signal in (document.feed_changed, document.problem_changed):
            signal.connect(self._follow)

    def use_sentences(self, text: str) -> None:
        try:
            path = scratch_file("sentences.txt", text) if text.strip() else None
        except InputError as error:
            self._document.refuse(error)
        else:
            self._typed = text
            self._panel.use_file(path)

    def resizeEvent(self, _event: QResizeEvent) -> None:
        for control in (self.back, self.next, *self._controls):
            control.setFont(font(max(min(self.width() // 90, self.height() // 50), 12)))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in _TURNS:
            self._panel.turn(_TURNS[event.key()])
        else:
            super().keyPressEvent(event)

    def _follow(self) -> None:
        panel, document = self._panel, self._document
        if panel.lesson is None or panel.step.scene is None:
            document.jobs.cancel("scene")
            self._performed, self.canvas.slide = (), None
            return
        self._name_controls()
        if document.problem and document.problem.is_error:
            self._say(document.problem.message)
        elif document.feed is None or document.is_outdated:
            document.jobs.cancel("scene")
            self._performed = ()
            if self.canvas.slide is None:
                self._say(self.tr("Loading…"))
        else:
            self._perform(panel.step.scene, document.feed)

    def _perform(self, scene: str, feed: Feed) -> None:
        step, jobs = self._panel.step, self._document.jobs
        is_same = (
            bool(self._performed) and self._performed[0] == scene and self._performed[1] is feed
        )
        if is_same and self._performance:
            self._show(self._performance)
        elif not (is_same and jobs.is_working_on("scene")):
            self._performed, self._performance = (scene, feed), None
            work = partial(perform_scene, scene, feed, step.recipe_for_scene(feed.recipe))
            jobs.run(
                "scene",
                work,
                self._show,
                on_error=lambda error: self._say(str(error)),
                can_cancel=False,
            )

    def _show(self, performance: Performance) -> None:
        panel, source = self._panel, self._document.source
        if panel.lesson and source:
            self._performance = performance
            self._put_up(Slide.of(panel.lesson, panel.index, performance, source))

    def _say(self, message: str) -> None:
        if self._panel.lesson:
            self._document.jobs.cancel("scene")
            self._put_up(Slide(self._panel.lesson, self._panel.index, [Pane(message)]))

    def _put_up(self, slide: Slide) -> None:
        self.canvas.show_slide(slide)
        self._panel.show_captions([pane.caption for pane in slide.panes])

    def _name_controls(self) -> None:
        panel, feed = self._panel, self._document.feed
        assert panel.lesson is not None
        if self.language.property("shown") != panel.lesson.language:
            self.language.setProperty("shown", panel.lesson.language)
            use_language(panel.lesson.language)
        self.language.setCurrentIndex(self.language.findData(panel.lesson.language))
        self.language.setVisible(len(panel.lesson.languages) > 1 and not panel.has_unsaved_work)
        own = self.tr("Use the sample") if panel.shows_own_file else self.tr("Use my file…")
        for button, text in (
            (self.back, self.tr("Back")),
            (self.next, self.tr("Next")),
            (self.inspect, self.tr("Inspector (I)")),
            (self.sentences, self.tr("Type sentences…")),
            (self.own_file, own),
            (self.leave, self.tr("Leave")),
        ):
            button.setText(text)
            button.setAccessibleName(text)
        self.back.setEnabled(panel.index > 0)
        self.next.setEnabled(panel.index + 1 < len(panel.lesson.steps))
        self.sentences.setVisible(feed is not None and panel.step.source.endswith(".txt"))

    def _ask_for_sentences(self) -> None:
        prompt = self.tr("One sentence on each line:")
        text, is_accepted = QInputDialog.getMultiLineText(self, "Batchlens", prompt, self._typed)
        if is_accepted:
            self.use_sentences(text)
