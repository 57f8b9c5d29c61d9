"""The lesson's current step, above the views that it drives."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from PySide6.QtCore import QEvent, Signal
from PySide6.QtWidgets import QCheckBox, QFileDialog, QFrame

from batchlens.core.errors import InputError
from batchlens.core.finding import Place
from batchlens.core.recipe import SETTINGS, Recipe
from batchlens.core.recipe.settings.declaration import Kind
from batchlens.gui.dialogs import ask_where, may_discard
from batchlens.gui.panels.lesson_editor import LessonEditor
from batchlens.gui.widgets.basics import (
    column,
    label,
    row,
    shrinkable,
    tool_button,
    without_mnemonic,
)
from batchlens.readers.stored.documents import document_format
from batchlens.readers.stored.lessons import LESSON_SUFFIX, lesson_inputs, read_lesson, save_lesson
from batchlens.readers.stored.saving import sparing
from batchlens.state.document import Document, Problem
from batchlens.teaching.lesson import Lesson, Mistake, Step


class LessonPanel(QFrame):
    saved_to = Signal(Path)
    # The lesson, its page, or whether the stage is on show.
    changed = Signal()
    # The page's view is up, and its controls should get these values.
    controls_due = Signal(object)

    def __init__(self, document: Document, read_controls: Callable[[], Mapping[str, str]]) -> None:
        super().__init__(frameShape=QFrame.Shape.StyledPanel)
        self._document, self._read_controls = document, read_controls
        self._are_controls_due = False
        self.lesson: Lesson | None = None
        self.index = 0
        self._has_shown_mistake = self._is_inspecting = False
        # The language in which bundled lessons start.
        self.language = "en"
        # A scene's captions, with the numbers of the data in them.
        self._captions: Sequence[str] = ()
        self._saved: Lesson | None = None
        # The lesson and its page before each edit, and whether the last edit was typing.
        self._earlier: list[tuple[Lesson, int]] = []
        self._is_typing = False
        # A new vocabulary clears the marked token, so the page marks it once more.
        self._token_due: int | None = None
        self._saved_as: Path | None = None
        # The source last asked for, and the user's file with the kind of data it stands in for.
        self._opened: Path | None = None
        self._own: tuple[Path, tuple[Kind, ...]] | None = None

        self.title, self.counter = shrinkable(label(bold=True)), label(muted=True)
        self.text = label(wrap=True)
        self.mistake = QCheckBox()
        self.own_file = tool_button("", "Use my own file, or the sample", self.swap_source)
        self.to_stage = tool_button("Stage (I)", "Back to the stage", self.switch_stage)
        self.edit = tool_button("Edit", "Edit this lesson", self._refresh)
        self.edit.setCheckable(True)
        self.previous = tool_button("◀", "Previous page (Page Up)", lambda: self.turn(-1))
        self.next = tool_button("▶", "Next page (Page Down)", lambda: self.turn(1))
        self.leave = tool_button("✕", "Leave the lesson", self._leave)
        self.editor = LessonEditor(document)
        heading = row(self.title, self.mistake, self.to_stage, self.own_file, self.edit)
        for widget in (self.previous, self.counter, self.next, self.leave):
            heading.addWidget(widget)
        heading.setStretch(0, 1)
        self.setLayout(column(heading, self.text, self.editor, margin=6))
        self._size_text()
        self.hide()

        self.mistake.clicked.connect(self._switch_mistake)
        self.editor.written.connect(self._rewrite)
        self.editor.moved.connect(self._move_step)
        self.editor.pages.currentRowChanged.connect(lambda index: self._go_to(max(index, 0)))
        self.editor.undo.clicked.connect(self._undo_edit)
        self.editor.add.clicked.connect(self.add_step)
        self.editor.retake.clicked.connect(self._retake_step)
        self.editor.take_mistake.clicked.connect(self._take_mistake)
        self.editor.remove_mistake.clicked.connect(lambda: self._set_mistake(None))
        self.editor.remove.clicked.connect(self._remove_step)
        self.editor.save.clicked.connect(lambda: self.save(asks_where=True))
        document.recipe_changed.connect(self._refresh)
        document.feed_changed.connect(self._mark_token)
        document.jobs.busy_changed.connect(self._restore_controls)
        document.report_changed.connect(self._follow_report)

    @property
    def is_active(self) -> bool:
        return self.lesson is not None

    @property
    def is_on_stage(self) -> bool:
        return self.is_active and self.step.scene is not None and not self._is_inspecting

    @property
    def has_unsaved_work(self) -> bool:
        return self.lesson != self._saved

    @property
    def step(self) -> Step:
        assert self.lesson is not None
        return self.lesson.steps[self.index]

    def start(self, lesson: Lesson, step: int = 0) -> None:
        self.stop()
        self.lesson = self._saved = lesson
        self._go_to(min(max(step, 0), len(lesson.steps) - 1))

    def stop(self) -> None:
        self.lesson = self._saved = self._saved_as = self._opened = self._own = None
        self.edit.setChecked(False)
        self._is_inspecting, self._earlier = False, []
        self.hide()
        self.changed.emit()

    def switch_stage(self) -> None:
        """From the stage to the inspector, or back."""
        if self.is_active and self.step.scene:
            self._is_inspecting = not self._is_inspecting
            self._refresh()

    def translate(self, language: str) -> None:
        """The same page in another of the lesson's languages."""
        if self.lesson is None or self.lesson.path is None or self.has_unsaved_work:
            return
        try:
            translated = read_lesson(self.lesson.path, language)
        except InputError as error:
            self._document.refuse(error)
            return
        self.language, self._earlier = language, []
        self.lesson = self._saved = replace(translated, name=self.lesson.name)
        self._go_to(min(self.index, len(translated.steps) - 1))

    def show_captions(self, captions: Sequence[str]) -> None:
        self._captions = captions
        self._show_text()

    def turn(self, by: int) -> None:
        """Forward, a step's mistake is made before the next step, so a clicker shows it too."""
        if self.lesson is None:
            return
        if by > 0 and self._is_mistake_due:
            self._switch_mistake(True)
        elif self.index + by in range(len(self.lesson.steps)):
            self._go_to(self.index + by)

    def use_file(self, path: Path | None) -> None:
        """Put the user's file in place of the sample, or with None the sample back."""
        feed = self._document.feed
        kinds = self._own[1] if self._own else feed.setting_kinds() if feed else ()
        self._own = None if path is None else (path.absolute(), kinds)
        self._go_to(self.index, is_new_file=True)

    def add_step(self) -> None:
        """Add what the window shows after the current step, or begin a lesson with it."""
        if self._document.source is None:
            return
        if self.lesson is None:
            self.lesson, self.index = Lesson("lesson", "My lesson", ()), -1
            self._opened = self._document.source
        self._remember()
        self.index += 1
        self._replace_steps(0, self._capture(""))
        self.edit.setChecked(True)
        self._refresh()
        self.editor.text.setFocus()

    def save(self, asks_where: bool = False) -> bool:
        """Where it was last saved. One that was only opened asks, and so stays as it is."""
        assert self.lesson is not None
        path = None if asks_where else self._saved_as
        path = path or ask_where(self, "Save lesson", {LESSON_SUFFIX: "Lesson"}, self.lesson.name)
        if path is None:
            return False
        lesson = self.lesson_as_shown
        try:
            # A lesson may take the place of a lesson, its own above all.
            inputs = [*lesson_inputs(self.lesson), *self._document.inputs()]
            with sparing(() if document_format(path) == "lesson" else inputs):
                save_lesson(path, lesson)
        except InputError as error:
            self._document.refuse(error)
            return False
        self.lesson = self._saved = replace(
            lesson, name=path.stem, path=path, languages=(lesson.language,)
        )
        self._saved_as, self._own = path, None
        self.saved_to.emit(path)
        self._refresh()
        return True

    @property
    def lesson_as_shown(self) -> Lesson:
        """With the user's file in place of the sample."""
        lesson = self.lesson
        assert lesson is not None
        if not self.shows_own_file:
            return lesson
        source, own = str(self._document.source), self._document.recipe
        steps = (replace(one, source=source, recipe=one.recipe_for(own)) for one in lesson.steps)
        return replace(lesson, steps=tuple(steps))

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.FontChange:
            self._size_text()
        super().changeEvent(event)

    def _size_text(self) -> None:
        font = self.font()
        font.setPointSizeF(font.pointSizeF() + 1.5)
        self.text.setFont(font)
        line = self.text.fontMetrics().lineSpacing()
        # Two lines at least, so that the views do not jump from step to step.
        self.text.setMinimumHeight(2 * line)
        self.text.setMaximumHeight(6 * line)

    @property
    def shows_own_file(self) -> bool:
        return self._own is not None and self._own[0] == self._document.source

    @property
    def _is_mistake_due(self) -> bool:
        """The stage shows a mistake beside the right version, and so has no turn for it."""
        is_past = self._has_shown_mistake or self.edit.isChecked() or self.is_on_stage
        return bool(self.step.mistake and self.step.mistake.changes) and not is_past

    def _go_to(self, index: int, is_new_file: bool = False) -> None:
        self.index, self._has_shown_mistake = index, False
        self._captions, self._is_typing = (), False
        document, step = self._document, self.step
        if not (is_new_file or self.shows_own_file or document.is_building):
            self._own = None  # it could not be opened
        source, recipe = Path(step.source), step.recipe
        if self._own:
            source = self._own[0]
            recipe = step.recipe_for(Recipe() if is_new_file else document.recipe)
        if source == self._opened and (source == document.source or document.is_building):
            document.set_recipe(recipe)
        else:
            self._opened = source
            document.open(source, recipe)
        document.finding = document.place = None
        document.select(**step.selection)
        self._token_due = step.token if document.is_building else None
        document.view_requested.emit(step.view)
        self._are_controls_due = bool(step.controls)
        self._restore_controls()
        if not (self._own or os.path.exists(source)):  # noqa: PTH110 (Path raises on a long name)
            document.cancel()
            locate = ("Locate it…", self._locate)
            document.set_problem(Problem(f"This page's data is no longer at {source}.", (locate,)))
        self._refresh()

    def _refresh(self) -> None:
        lesson, is_editing = self.lesson, self.edit.isChecked()
        if lesson is None:
            return
        step = self.step
        self.title.setText(f"{lesson.title} •" if self.has_unsaved_work else lesson.title)
        self.counter.setText(f"{self.index + 1} of {len(lesson.steps)}")
        self.previous.setEnabled(self.index > 0)
        self.next.setEnabled(self.index + 1 < len(lesson.steps) or self._is_mistake_due)
        self.to_stage.setVisible(step.scene is not None)
        self.text.setVisible(not is_editing)
        self.editor.setVisible(is_editing)
        self.editor.show_page(lesson, self.index)
        self.editor.undo.setEnabled(bool(self._earlier))
        self.own_file.setText("Use the sample" if self.shows_own_file else "Use my file…")
        self.mistake.setVisible(bool(step.mistake and step.mistake.changes))
        if step.mistake:
            self.mistake.setText("&Mistake: " + without_mnemonic(step.mistake.label[:40]))
            self.mistake.setChecked(step.mistake.is_made_in(self._document.recipe))
        self._show_text()
        self.show()
        self.changed.emit()

    def _show_text(self) -> None:
        step = self.step
        captions = [step.text, step.mistake.text if step.mistake else ""]
        if step.scene:
            captions = [*self._captions, "", ""]
        elif self.shows_own_file:
            captions[0] += " (Any numbers here are the sample's, not your file's.)"
        is_wrong = self.mistake.isVisibleTo(self) and self.mistake.isChecked()
        self.text.setText(captions[1] if is_wrong and captions[1] else captions[0])

    def _switch_mistake(self, is_on: bool) -> None:
        step = self.step
        assert step.mistake is not None
        changes, self._has_shown_mistake = step.mistake.changes, True
        self._document.change(**changes if is_on else {n: step.recipe.value(n) for n in changes})

    def _restore_controls(self) -> None:
        if self._are_controls_due and self.is_active and self._document.jobs.is_idle:
            self._are_controls_due = False
            self.controls_due.emit(self.step.controls)

    def _locate(self) -> None:
        lesson = self.lesson
        if lesson is None:
            return
        lost = self.step.source
        if found := QFileDialog.getOpenFileName(self, f"Where is {Path(lost).name}?")[0]:
            self._remember()
            steps = (
                replace(one, source=found) if one.source == lost else one for one in lesson.steps
            )
            self.lesson = replace(lesson, steps=tuple(steps))
            self._go_to(self.index)

    def _mark_token(self) -> None:
        token, self._token_due = self._token_due, None
        if token is not None and self.is_active:
            self._document.select(token=token)

    def _follow_report(self) -> None:
        document, feed = self._document, self._document.feed
        if self.lesson is None or document.report is None or feed is None:
            return
        if self._own and self.shows_own_file and self._own[1] not in ((), feed.setting_kinds()):
            message = f"This lesson is about {self._own[1][0]}, and your file holds {feed.kind}."
            document.set_problem(Problem(message, (("Use the sample", self.swap_source),)))
        promised = self.step.mistake and self.step.mistake.finding
        for finding in document.report.findings:
            if finding.code == promised:
                document.finding = finding
                document.select()

    def swap_source(self) -> None:
        if self.shows_own_file:
            self.use_file(None)
        elif path := QFileDialog.getOpenFileName(self, "Use my own file")[0]:
            self.use_file(Path(path))

    def _leave(self) -> None:
        if not self.has_unsaved_work or may_discard(self, "lesson", self.save):
            self.stop()
            # What the lesson set is not the user's work, so nothing asks to save it.
            self._document.history.saved = self._document.recipe

    def _capture(self, text: str) -> Step:
        document, chosen = self._document, self._document.selection
        steps = None if chosen.step is None else (chosen.step, chosen.step + 1)
        place = Place(chosen.batch, chosen.field, chosen.row, steps)
        recipe, mistake = document.recipe, None
        if recipe.exercise.has_mistake:
            mistake = Mistake("switch it on", {"mistake": True})
            recipe = recipe.changed(mistake=False)
        source, view = str(document.source), document.view_name
        step = Step(text, source, recipe, view, place, mistake, controls=self._read_controls())
        return replace(step, feature=chosen.feature, token=chosen.token)

    def _remember(self) -> None:
        if self.lesson and self.lesson.steps:
            self._earlier.append((self.lesson, self.index))
        self._is_typing = False

    def _undo_edit(self) -> None:
        assert self.lesson is not None
        earlier, index = self._earlier.pop()
        self.lesson = replace(self.lesson, title=earlier.title, steps=earlier.steps)
        self._go_to(index)

    def _rewrite(self, title: str, text: str, mistake_name: str, mistake_text: str) -> None:
        assert self.lesson is not None
        if not self._is_typing:
            self._remember()
        self._is_typing, mistake = True, self.step.mistake
        mistake = mistake and replace(mistake, label=mistake_name, text=mistake_text)
        self.lesson = replace(self.lesson, title=title)
        self._replace_steps(1, replace(self.step, text=text, mistake=mistake))
        self._refresh()

    def _move_step(self, start: int, end: int) -> None:
        assert self.lesson is not None
        self._remember()
        steps = list(self.lesson.steps)
        steps.insert(end, steps.pop(start))
        self.lesson = replace(self.lesson, steps=tuple(steps))
        self._go_to(end)

    def _retake_step(self) -> None:
        self._remember()
        old = self.step
        new = replace(self._capture(old.text), scene=old.scene)
        if old.scene:
            new = replace(new, mistake=None)
        # An exercise's mistake goes with its exercise.
        if old.mistake and (old.scene or new.mistake or "mistake" not in old.mistake.changes):
            new = replace(new, mistake=old.mistake)
            if old.mistake.is_made_in(new.recipe):
                right = {name: old.recipe.value(name) for name in old.mistake.changes}
                new = replace(new, recipe=new.recipe.changed(**right))
        self._replace_steps(1, new)
        self._refresh()

    def _take_mistake(self) -> None:
        """The mistake is whatever differs between the settings on show and the page's."""
        step, shown = self.step, self._document.recipe
        right = step.recipe_for(shown) if self.shows_own_file else step.recipe
        changes = {n: shown.value(n) for n in SETTINGS if shown.value(n) != right.value(n)}
        if changes:
            old = step.mistake or Mistake(", ".join(changes).replace("_", " "), {})
            self._set_mistake(replace(old, changes=changes, finding=None))
        else:
            advice = "These are the page's own settings. First change them to the wrong ones."
            self._document.set_problem(Problem(advice, is_error=False))

    def _set_mistake(self, mistake: Mistake | None) -> None:
        self._remember()
        self._replace_steps(1, replace(self.step, mistake=mistake))
        self._go_to(self.index)

    def _remove_step(self) -> None:
        self._remember()
        self._replace_steps(1)
        self._go_to(max(self.index - 1, 0))

    def _replace_steps(self, count: int, *new: Step) -> None:
        assert self.lesson is not None
        steps = self.lesson.steps
        steps = (*steps[: self.index], *new, *steps[self.index + count :])
        self.lesson = replace(self.lesson, steps=steps)
