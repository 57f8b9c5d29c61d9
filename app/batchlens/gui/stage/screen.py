"""The stage in the window. It follows the lesson's player, and shows the data that is open."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from PySide6.QtCore import QEvent, Qt, Signal
from PySide6.QtGui import QImage, QKeyEvent, QKeySequence, QResizeEvent, QShortcut
from PySide6.QtWidgets import QInputDialog, QPlainTextEdit, QWidget

from batchlens.core.errors import InputError
from batchlens.core.feed import Feed
from batchlens.core.recipe import Recipe
from batchlens.gui.files import Files
from batchlens.gui.panels.banner import Banner
from batchlens.gui.panels.language_box import LanguageBox
from batchlens.gui.stage.camera import ViewCamera
from batchlens.gui.stage.canvas import SlideCanvas
from batchlens.gui.stage.parts import font
from batchlens.gui.stage.slide import Pane, Slide, perform_scene
from batchlens.gui.theme import theme
from batchlens.gui.widgets.basics import named
from batchlens.gui.widgets.buttons import tool_button
from batchlens.gui.widgets.layouts import Grown, column, row
from batchlens.readers.stored.lesson_data import copy_of, is_scratch, scratch_file
from batchlens.state.document import Document
from batchlens.state.lesson_player import LessonPlayer
from batchlens.teaching.figures import Performance
from batchlens.teaching.material import material_of
from batchlens.teaching.words import tr

_Key = Qt.Key
_TURNS: dict[int, int] = {
    **dict.fromkeys((_Key.Key_Space, _Key.Key_Right, _Key.Key_Down), 1),
    **dict.fromkeys((_Key.Key_Backspace, _Key.Key_Left, _Key.Key_Up), -1),
}
_CHANNEL = "figure"
_Figure = Performance | list[QImage]


class Stage(QWidget):
    # The captions of the slide, with the numbers of the data in them, and whether that is a part.
    captioned = Signal(object, bool)

    def __init__(self, document: Document, player: LessonPlayer, files: Files) -> None:
        super().__init__(focusPolicy=Qt.FocusPolicy.StrongFocus)
        self._document, self._player = document, player
        self.canvas, self._camera = SlideCanvas(), ViewCamera(self)
        # All that the figure depends on, and the figure once it is made.
        self._asked: tuple[object, ...] = ()
        self._figure: _Figure | InputError | None = None
        self._performed: tuple[object, Performance] | None = None
        self._typed = ""
        self.back = tool_button("", "", partial(player.turn, -1))
        self.next = tool_button("", "", partial(player.turn, 1))
        self.inspect = tool_button("", "", player.switch_stage)
        self.sentences = tool_button("", "", self._ask_for_sentences)
        self.own_file = tool_button("", "", files.swap_lesson_source)
        self.leave = tool_button("", "", files.leave_lesson)
        self.language = LanguageBox(player.translate)
        self._controls = (self.inspect, self.sentences, self.own_file, self.language, self.leave)
        buttons = row(self.back, self.next, 1, *self._controls, margin=4)
        self.setLayout(column(Banner(document), Grown(self.canvas), buttons, spacing=0))
        named(self, "Stage")
        for control in (self.back, self.next, *self._controls):
            # After a click, Space still turns the page.
            control.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        player.replaced.connect(self._forget_file)
        document.source_reread.connect(self._forget_file)
        for signal in (document.feed_changed, document.problem_changed, document.fell_back):
            signal.connect(self.follow)

    def use_sentences(self, text: str) -> None:
        with self._document.showing_refusals():
            path = scratch_file("sentences.txt", text) if text.strip() else None
            self._typed = text
            self._player.use_file(path)

    def resizeEvent(self, _event: QResizeEvent) -> None:
        self.canvas.finish_move()
        for control in (self.back, self.next, *self._controls):
            control.setFont(font(max(min(self.width() // 90, self.height() // 50), 12)))

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.PaletteChange:
            self.follow()
        super().changeEvent(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in _TURNS:
            self._player.turn(_TURNS[event.key()])
        else:
            super().keyPressEvent(event)

    def follow(self) -> None:
        player, document, lesson = self._player, self._document, self._player.lesson
        if lesson is None:
            self._forget_figure()
            self.canvas.show_slide(None)
            return
        self._name_controls()
        page, feed = player.page, document.feed
        if feed is None or not player.shows_page_data:
            self._forget_figure()
            if self.canvas.slide is None or not document.is_building:
                self._say(tr("Loading…") if document.is_building else "")
        elif page.scene:
            # A scene takes only raw data from the feed, and so does not wait for a rebuilt one.
            asked = page.scene, feed, page.recipe_for_scene(document.recipe), lesson.language
            self._ask(asked, lambda: partial(self._perform, *asked))
        elif player.is_on_stage:
            recipe = page.without_mistake(document.recipe)
            shown = replace(page, source=str(document.source), recipe=recipe)
            shown = replace(shown, controls=player.controls)
            # The job only waits, so that the window shows progress and knows that it is busy.
            self._ask((shown, theme()), lambda: self._camera.photograph(shown).result)
        else:
            self._forget_figure()
            self.canvas.show_slide(None)

    def _ask(self, asked: tuple[object, ...], begin: Callable[[], Callable[[], _Figure]]) -> None:
        if asked != self._asked:
            self._forget_figure()
            self._asked = asked
            self._document.jobs.run(
                _CHANNEL,
                begin(),
                self._show,
                on_error=self._show,
                activity="Drawing the page",
                can_cancel=False,
            )
            if self.canvas.slide is None:
                self._say(tr("Loading…"))
        elif self._figure is not None:
            self._show(self._figure)

    def _perform(self, scene: str, feed: Feed, recipe: Recipe, language: str) -> Performance:
        """On the job's thread. A rebuilt feed mostly gives the same material as the last."""
        material = material_of(feed)
        asked = scene, material, recipe, language
        if self._performed is None or self._performed[0] != asked:
            self._performed = asked, perform_scene(scene, material, recipe)
        return self._performed[1]

    def _forget_figure(self) -> None:
        self._asked, self._figure = (), None
        self._document.jobs.cancel(_CHANNEL)
        self._camera.cancel()

    def _forget_file(self) -> None:
        self._forget_figure()
        self._camera.close()

    def _show(self, figure: _Figure | InputError) -> None:
        player, source, self._figure = self._player, self._document.source, figure
        if isinstance(figure, InputError):
            self._say(str(figure))
        elif player.lesson and source and figure:
            self._put_up(Slide.of(player.lesson, player.index, figure, source))

    def _say(self, message: str) -> None:
        if lesson := self._player.lesson:
            self._put_up(Slide(lesson, self._player.index, [Pane(message)]))

    def _put_up(self, slide: Slide) -> None:
        self.canvas.show_slide(slide)
        is_excerpt = slide.performance is not None and slide.performance.is_excerpt
        self.captioned.emit([pane.caption for pane in slide.panes], is_excerpt)

    def _name_controls(self) -> None:
        player, lesson = self._player, self._player.lesson
        assert lesson is not None
        self.language.show_language(lesson.language)
        self.language.setVisible(len(lesson.languages) > 1 and not player.is_edited)
        for button, text in (
            (self.back, tr("Back")),
            (self.next, tr("Next")),
            (self.inspect, tr("Inspector (I)")),
            (self.sentences, tr("Type sentences…")),
            (self.own_file, tr("Use the sample") if player.shows_own_file else tr("Use my file…")),
            (self.leave, tr("Leave")),
        ):
            button.setText(text)
            button.setAccessibleName(text)
        self.back.setEnabled(player.index > 0)
        self.next.setEnabled(player.index + 1 < len(lesson.pages))
        self.sentences.setVisible(player.page.source.endswith(".txt"))

    def _ask_for_sentences(self) -> None:
        dialog = QInputDialog(self)
        dialog.setFont(self.next.font())
        dialog.setOption(QInputDialog.InputDialogOption.UsePlainTextEditForTextInput)
        dialog.setLabelText(tr("One sentence on each line. Most pages show 4, of 7 words at most."))
        dialog.setCancelButtonText(tr("Cancel"))
        # A saved lesson brings back the sentences that were typed for it.
        source = self._document.source
        dialog.setTextValue((source and is_scratch(source) and copy_of(source)) or self._typed)
        for box in dialog.findChildren(QPlainTextEdit):
            box.setTabChangesFocus(True)
        QShortcut(QKeySequence("Ctrl+Return"), dialog).activated.connect(dialog.accept)
        dialog.resize(self.size() / 2)
        if dialog.exec():
            self.use_sentences(dialog.textValue())
        dialog.deleteLater()
