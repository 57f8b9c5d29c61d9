"""A lesson that is being given: its page, and the data and settings that the page opens."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from batchlens.core.recipe import Recipe
from batchlens.core.recipe.settings.declaration import Kind
from batchlens.readers.stored.lesson_data import is_scratch
from batchlens.readers.stored.lessons import read_lesson
from batchlens.state.document import Document, Problem
from batchlens.state.signals import Signal
from batchlens.teaching.lesson import Lesson, Page


@dataclass(frozen=True)
class _OwnFile:
    path: Path
    # Of the sample that it replaced: it stands in on every page whose file has this suffix.
    suffix: str
    kinds: tuple[Kind, ...]

    def stands_in_on(self, page: Page) -> bool:
        return Path(page.source).suffix == self.suffix


class LessonPlayer:
    def __init__(self, document: Document) -> None:
        # Anything below, or whether the stage is on show.
        self.changed: Signal[()] = Signal()
        # Another lesson is on, or none; `changed` follows.
        self.replaced: Signal[()] = Signal()
        # A page was opened afresh; `changed` follows.
        self.turned: Signal[()] = Signal()
        self.language_changed: Signal[()] = Signal()
        self.locating_asked: Signal[()] = Signal()
        self.lesson: Lesson | None = None
        self.index = 0
        # The language in which bundled lessons start.
        self.language = "en"
        # The page's controls, or what the lecturer has made of them in the inspector.
        self.controls: Mapping[str, str] = {}
        self.is_editing = False
        self.saved_as: Path | None = None
        self._document = document
        self._saved: Lesson | None = None
        self._has_shown_mistake = self._is_inspecting = False
        # A new vocabulary clears the marked token, so the page marks it once more.
        self._token_due: int | None = None
        # The source last asked for.
        self._opened: Path | None = None
        self._own: _OwnFile | None = None
        # How the user's file is read, which the user may have corrected.
        self._own_recipe = Recipe()
        document.feed_changed.connect(self._mark_token)
        document.report_changed.connect(self._follow_report)

    @property
    def is_active(self) -> bool:
        return self.lesson is not None

    @property
    def is_on_stage(self) -> bool:
        return self.is_active and not self._is_inspecting

    @property
    def is_edited(self) -> bool:
        return self.lesson != self._saved

    @property
    def has_unsaved_work(self) -> bool:
        """Typed sentences count, since they are in no file of the user's."""
        return self.is_edited or (self._own is not None and is_scratch(self._own.path))

    @property
    def pages(self) -> Sequence[Page]:
        return self.lesson.pages if self.lesson else ()

    @property
    def page(self) -> Page:
        return self.pages[self.index]

    @property
    def shows_own_file(self) -> bool:
        return self._own is not None and self._own.path == self._document.source

    @property
    def shows_page_data(self) -> bool:
        """The feed on show is of the page's file, though perhaps not yet of its settings."""
        document = self._document
        # If the user's file could not be opened, the sample is still there.
        has_sample = not document.is_building and document.source == Path(self.page.source)
        return has_sample or document.source == self._opened

    @property
    def is_mistake_due(self) -> bool:
        """The stage shows a mistake beside the right version, and so has no turn for it."""
        is_past = self._has_shown_mistake or self.is_editing or self.is_on_stage
        return bool(self.page.mistake and self.page.mistake.changes) and not is_past

    @property
    def lesson_as_shown(self) -> Lesson:
        """With the user's file in place of the sample."""
        assert self.lesson is not None
        return replace(self.lesson, pages=tuple(map(self._with_own_file, self.pages)))

    def start(self, lesson: Lesson, index: int = 0) -> None:
        self.stop()
        self.lesson = self._saved = lesson
        self.go_to(min(max(index, 0), len(lesson.pages) - 1))

    def stop(self) -> None:
        self.lesson = self._saved = self.saved_as = self._opened = self._own = None
        self._is_inspecting = self.is_editing = False
        self.replaced.emit()
        self.changed.emit()

    def revise(self, lesson: Lesson, index: int) -> None:
        """Take an edited or a new lesson, whose page `index` is what the window shows."""
        self.lesson, self.index, self._opened = lesson, index, self._document.source
        self.controls = self.page.controls
        self.changed.emit()

    def mark_saved(self, lesson: Lesson, path: Path) -> None:
        saved = replace(lesson, name=path.stem, path=path, languages=(lesson.language,))
        self.lesson = self._saved = saved
        self.saved_as, self._own = path, None
        self.changed.emit()

    def set_editing(self, is_editing: bool) -> None:
        self.is_editing, self._is_inspecting = is_editing, True
        self.changed.emit()

    def switch_stage(self) -> None:
        """From the stage to the inspector, or back."""
        if self.is_active:
            self._is_inspecting = not self._is_inspecting
            self.changed.emit()

    def translate(self, language: str) -> None:
        """For the lessons to come, and for this one if its file has that language."""
        self.language, lesson = language, self.lesson
        if lesson and lesson.path and language in lesson.languages and not self.is_edited:
            with self._document.showing_refusals():
                translated = read_lesson(lesson.path, language)
                self.lesson = self._saved = replace(translated, name=lesson.name)
                self.replaced.emit()
                self.go_to(min(self.index, len(self.pages) - 1))
        self.changed.emit()
        self.language_changed.emit()

    def turn(self, by: int) -> None:
        """Forward, a page's mistake is made before the next page, so a clicker shows it too."""
        if self.is_active and by > 0 and self.is_mistake_due:
            self.switch_mistake(True)
        elif self.index + by in range(len(self.pages)):
            self.go_to(self.index + by)

    def switch_mistake(self, is_on: bool) -> None:
        if mistake := self.page.mistake:
            self._has_shown_mistake, document = True, self._document
            if is_on:
                document.change(**mistake.changes)
            else:
                document.set_recipe(self.page.without_mistake(document.recipe))

    def use_file(self, path: Path | None) -> None:
        """Put the user's file in place of the sample, or with None the sample back."""
        feed = self._document.feed
        kinds = feed.setting_kinds() if feed else ()
        if self._own and self.shows_own_file:
            kinds = self._own.kinds
        suffix = Path(self.page.source).suffix
        self._own = _OwnFile(path.absolute(), suffix, kinds) if path else None
        self._own_recipe = Recipe()
        self._open(self._with_own_file(self.page))

    def go_to(self, index: int) -> None:
        document = self._document
        if self._own and self.shows_own_file:
            self._own_recipe = document.recipe
        elif self._own and self._own.path == self._opened and not document.is_building:
            self._own = None  # it could not be opened
        self.index = index
        self._open(self._with_own_file(self.page))

    def _with_own_file(self, page: Page) -> Page:
        if self._own is None or not self._own.stands_in_on(page):
            return page
        own = self._document.recipe if self.shows_own_file else self._own_recipe
        return replace(page, source=str(self._own.path), recipe=page.recipe_for(own))

    def _open(self, page: Page) -> None:
        document, source = self._document, Path(page.source)
        self._has_shown_mistake, self.controls = False, page.controls
        if source == self._opened and (source == document.source or document.is_building):
            document.set_recipe(page.recipe)
        else:
            self._opened = source
            document.open(source, page.recipe)
        document.finding = document.place = None
        document.select(**page.selection)
        self._token_due = page.token if document.is_building else None
        document.view_requested.emit(page.view)
        # Path raises on a long name.
        if page.source == self.page.source and not os.path.exists(source):  # noqa: PTH110
            document.cancel()
            locate = ("Locate it…", self.locating_asked.emit)
            document.set_problem(Problem(f"This page's data is no longer at {source}.", (locate,)))
        self.turned.emit()
        self.changed.emit()

    def _mark_token(self) -> None:
        token, self._token_due = self._token_due, None
        if token is not None and self.is_active:
            self._document.select(token=token)

    def _follow_report(self) -> None:
        document, feed, own = self._document, self._document.feed, self._own
        if self.lesson is None or document.report is None or feed is None:
            return
        if own and self.shows_own_file and own.kinds not in ((), feed.setting_kinds()):
            message = f"This lesson is about {own.kinds[0]}, and your file holds {feed.kind}."
            back = ("Use the sample", lambda: self.use_file(None))
            document.set_problem(Problem(message, (back,)))
        promised = self.page.mistake and self.page.mistake.finding
        for finding in document.report.findings:
            if finding.code == promised:
                document.finding = finding
                document.select()
