"""Where a lecturer writes a lesson's title and pages."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import QAbstractItemView, QFileDialog, QLineEdit, QListWidget, QWidget

from batchlens.core.finding import Place
from batchlens.core.recipe import SETTINGS
from batchlens.gui.panels.form import SettingsForm
from batchlens.gui.panels.paging import settings_button
from batchlens.gui.widgets.basics import label, named
from batchlens.gui.widgets.buttons import button
from batchlens.gui.widgets.layouts import column, holder, row
from batchlens.state.document import Document, Problem
from batchlens.state.lesson_player import LessonPlayer
from batchlens.teaching.lesson import Lesson, Mistake, Page


class LessonEditor(QWidget):
    def __init__(
        self,
        document: Document,
        player: LessonPlayer,
        read_controls: Callable[[], Mapping[str, str]],
        save_as: Callable[[], object],
    ) -> None:
        super().__init__()
        self._document, self._player, self._read_controls = document, player, read_controls
        # The lesson and its page before each edit, and whether the last edit was typing.
        self._earlier: list[tuple[Lesson, int]] = []
        self._is_typing = False
        self.title = named(QLineEdit(placeholderText="Title"), "Lesson title")
        self.text = named(QLineEdit(placeholderText="What this page shows"), "Page text")
        self.mistake_name = named(QLineEdit(placeholderText="Its name"), "Mistake name")
        self.mistake_text = named(QLineEdit(placeholderText="What goes wrong"), "Mistake text")
        self.take_mistake = button("Set as mistake", self._take_mistake)
        self.take_mistake.setToolTip("Make the settings on show this page's mistake")
        self.remove_mistake = button("Remove mistake", lambda: self._set_mistake(None))
        words = row(label("Mistake", muted=True), self.mistake_name, self.mistake_text)
        words.addWidget(self.remove_mistake)
        self._mistake = holder(words)
        self.pages = named(QListWidget(), "Pages")
        self.pages.setDragDropMode(QAbstractItemView.DragDropMode.InternalMove)
        self.pages.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.pages.setFixedSize(
            26 * self.fontMetrics().horizontalAdvance("0"), 7 * self.fontMetrics().height()
        )
        self.undo = button("Undo edit", self._undo_edit)
        self.add = button("Add page", self.add_page)
        self.retake = button("Update page", self._retake_page)
        self.remove, self.save = button("Remove page", self._remove_page), button("Save…", save_as)
        self.add.setToolTip("Add the view, settings and selection on show as the next page")
        self.retake.setToolTip("Give this page the view, settings and selection on show")
        exercise = settings_button(
            "Exercise", SettingsForm(document, ("exercise",), headings=False)
        )
        actions = exercise, self.add, self.retake, self.remove, self.undo, self.save
        buttons = row(label("Title", muted=True), self.title, *actions)
        text = row(label("Page", muted=True), self.text, self.take_mistake)
        self.setLayout(row(self.pages, column(text, self._mistake, buttons)))
        self._lines = (self.title, self.text, self.mistake_name, self.mistake_text)
        for line in self._lines:
            line.textEdited.connect(self._rewrite)
        self.pages.currentRowChanged.connect(lambda index: player.go_to(max(index, 0)))
        self.pages.model().rowsMoved.connect(
            lambda _parent, start, _end, _to, row: self._move_page(start, row - int(row > start))
        )
        player.changed.connect(self._refresh)
        player.replaced.connect(self._earlier.clear)
        player.turned.connect(lambda: setattr(self, "_is_typing", False))
        player.locating_asked.connect(self._locate)

    def add_page(self) -> None:
        """Add what the window shows after the current page, or begin a lesson with it."""
        player = self._player
        if self._document.source is not None:
            pages, index = list(player.pages), player.index + 1 if player.is_active else 0
            pages.insert(index, self._capture(""))
            player.set_editing(True)
            self._edit(pages, index)
            self.text.setFocus()

    def _refresh(self) -> None:
        player, lesson = self._player, self._player.lesson
        if lesson is None:
            return
        page = player.page
        of_mistake = (page.mistake.label, page.mistake.text) if page.mistake else ("", "")
        for line, text in zip(self._lines, (lesson.title, page.text, *of_mistake), strict=True):
            if line.text() != text:
                line.setText(text)
        self._mistake.setVisible(page.mistake is not None)
        # A scene's mistake is in its code.
        for each in (self.take_mistake, self.remove_mistake):
            each.setVisible(page.scene is None)
        with QSignalBlocker(self.pages):
            while self.pages.count() > len(lesson.pages):
                self.pages.takeItem(0)
            self.pages.addItems([""] * (len(lesson.pages) - self.pages.count()))
            for number, one in enumerate(lesson.pages):
                self.pages.item(number).setText(f"{number + 1}. {one.text or one.view}")
            self.pages.setCurrentRow(player.index)
        self.remove.setEnabled(len(lesson.pages) > 1)
        self.undo.setEnabled(bool(self._earlier))

    def _capture(self, text: str) -> Page:
        document, chosen = self._document, self._document.selection
        steps = None if chosen.step is None else (chosen.step, chosen.step + 1)
        place = Place(chosen.batch, chosen.field, chosen.row, steps)
        recipe, mistake = document.recipe, None
        if recipe.exercise.has_mistake:
            mistake = Mistake("switch it on", {"mistake": True})
            recipe = recipe.changed(mistake=False)
        source, view = str(document.source), document.view_name
        page = Page(text, source, recipe, view, place, mistake, controls=self._read_controls())
        return replace(page, feature=chosen.feature, token=chosen.token)

    def _edit(self, pages: list[Page], index: int, typed_title: str | None = None) -> None:
        """A run of typing is one edit."""
        player, is_typing = self._player, typed_title is not None
        if player.lesson and not (is_typing and self._is_typing):
            self._earlier.append((player.lesson, player.index))
        self._is_typing = is_typing
        lesson = player.lesson or Lesson("lesson", "My lesson", (), language=player.language)
        title = lesson.title if typed_title is None else typed_title
        player.revise(replace(lesson, title=title, pages=tuple(pages)), index)

    def _replace_page(self, page: Page, typed_title: str | None = None) -> None:
        pages = list(self._player.pages)
        pages[self._player.index] = page
        self._edit(pages, self._player.index, typed_title)

    def _rearrange(self, pages: list[Page], index: int) -> None:
        self._edit(pages, index)
        self._player.go_to(index)

    def _undo_edit(self) -> None:
        player, (earlier, index) = self._player, self._earlier.pop()
        assert player.lesson is not None
        player.revise(replace(player.lesson, title=earlier.title, pages=earlier.pages), index)
        player.go_to(index)

    def _rewrite(self) -> None:
        title, text, mistake_name, mistake_text = (line.text() for line in self._lines)
        page = self._player.page
        mistake = page.mistake and replace(page.mistake, label=mistake_name, text=mistake_text)
        self._replace_page(replace(page, text=text, mistake=mistake), title)

    def _move_page(self, start: int, end: int) -> None:
        pages = list(self._player.pages)
        pages.insert(end, pages.pop(start))
        self._rearrange(pages, end)

    def _remove_page(self) -> None:
        pages, index = list(self._player.pages), self._player.index
        del pages[index]
        self._rearrange(pages, max(index - 1, 0))

    def _retake_page(self) -> None:
        old = self._player.page
        new = replace(self._capture(old.text), scene=old.scene)
        if old.scene:
            new = replace(new, mistake=None)
        # An exercise's mistake goes with its exercise.
        if old.mistake and (old.scene or new.mistake or "mistake" not in old.mistake.changes):
            new = replace(new, mistake=old.mistake, recipe=old.without_mistake(new.recipe))
        self._replace_page(new)

    def _take_mistake(self) -> None:
        """The mistake is whatever differs between the settings on show and the page's."""
        page, shown = self._player.page, self._document.recipe
        right = page.recipe_for(shown) if self._player.shows_own_file else page.recipe
        changes = {n: shown.value(n) for n in SETTINGS if shown.value(n) != right.value(n)}
        if changes:
            old = page.mistake or Mistake(", ".join(changes).replace("_", " "), {})
            self._set_mistake(replace(old, changes=changes, finding=None))
        else:
            advice = "These are the page's own settings. First change them to the wrong ones."
            self._document.set_problem(Problem(advice, is_error=False))

    def _set_mistake(self, mistake: Mistake | None) -> None:
        self._replace_page(replace(self._player.page, mistake=mistake))
        self._player.go_to(self._player.index)

    def _locate(self) -> None:
        player = self._player
        if not player.is_active:
            return
        lost = player.page.source
        if found := QFileDialog.getOpenFileName(self, f"Where is {Path(lost).name}?")[0]:
            pages = [replace(p, source=found) if p.source == lost else p for p in player.pages]
            self._rearrange(pages, player.index)
