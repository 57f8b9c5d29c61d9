"""Opening and saving, with the questions that go with them."""

import os
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, QTimer, Signal
from PySide6.QtWidgets import QFileDialog, QWidget

from batchlens.core.recipe import Recipe
from batchlens.export.files import FORMATS, export_file
from batchlens.gui.dialogs import ask_where, confirm, may_discard
from batchlens.gui.handout_process import export_lesson, slide_file
from batchlens.gui.pictures import save_picture
from batchlens.gui.preferences import Preferences
from batchlens.readers.downloads import names_to_download
from batchlens.readers.file_changes import FileStamp, file_stamp
from batchlens.readers.idle_options import refuse_idle_options
from batchlens.readers.stored.documents import document_format
from batchlens.readers.stored.lessons import (
    LESSON_SUFFIX,
    is_lesson,
    lesson_inputs,
    read_lesson,
    save_lesson,
)
from batchlens.readers.stored.recipes import RECIPE_SUFFIX, is_recipe, read_recipe, save_recipe
from batchlens.readers.stored.saving import sparing
from batchlens.state.document import Document, Problem
from batchlens.state.lesson_player import LessonPlayer
from batchlens.teaching.lesson import Lesson
from batchlens_resources import SAMPLES

_WATCH_MS = 1500


class Files(QObject):
    # A passing message.
    told = Signal(str)

    def __init__(
        self, window: QWidget, document: Document, lessons: LessonPlayer, preferences: Preferences
    ) -> None:
        super().__init__(window)
        self._window, self._document = window, document
        self._lessons, self._preferences = lessons, preferences
        self._stamp: FileStamp = None
        # The command line's options, until the data shows whether they do anything.
        self._options: Mapping[str, object] = {}
        watching = QTimer(self, interval=_WATCH_MS)
        watching.timeout.connect(self.look_for_changes)
        watching.start()
        document.source_changed.connect(self._note_source)
        document.feed_changed.connect(self._question_options)

    def open(self, path: Path, options: Mapping[str, object] | None = None) -> None:
        """Data, a recipe or a lesson."""
        if not self.may_discard():
            return
        self._options = options or {}
        with self._document.showing_refusals():
            if not is_lesson(path):
                source, stored = read_recipe(path) if is_recipe(path) else (path, Recipe())
                self._open_data(path, source, stored.changed(**self._options))
            elif self.start_lesson(read_lesson(path, self._lessons.language)):
                self._preferences.remember(path.absolute())

    def _open_data(self, path: Path, source: Path, recipe: Recipe) -> None:
        """`path` is the source itself, or the recipe file that names it."""
        if not self._may_download(path.name, [recipe], self._options.get("tokenizer")):
            return
        saved_as = None if source == path else path.absolute()
        if saved_as and not os.path.exists(source):  # noqa: PTH110 (Path raises on a long name)
            locate = ("Locate it…", partial(self._locate, source, recipe, saved_as))
            self._document.set_problem(
                Problem(f"The data of {path.name} is no longer at {source}.", (locate,))
            )
            return
        self._lessons.stop()
        self._document.open(source, recipe, saved_as=saved_as)

    def start_lesson(self, lesson: Lesson, page: int = 0, tokenizer: object = None) -> bool:
        """`tokenizer` is one that the user has named, and so allowed."""
        if is_allowed := self._may_download("This lesson", lesson.recipes, tokenizer):
            self._lessons.start(lesson, page)
        return is_allowed

    def swap_lesson_source(self) -> None:
        if self._lessons.shows_own_file:
            self._lessons.use_file(None)
        elif path := QFileDialog.getOpenFileName(self._window, "Use my file", self._folder())[0]:
            self._lessons.use_file(Path(path))

    def leave_lesson(self) -> None:
        if self.may_discard():
            self._lessons.stop()
            # What the lesson set is not the user's work, so nothing asks to save it.
            self._document.history.saved = self._document.recipe

    def choose_file(self) -> None:
        if path := QFileDialog.getOpenFileName(self._window, "Open", self._folder())[0]:
            self.open(Path(path))

    def choose_folder(self) -> None:
        if path := QFileDialog.getExistingDirectory(
            self._window, "Open a folder of texts, or a recording", self._folder()
        ):
            self.open(Path(path))

    def reload(self) -> None:
        self._stamp = file_stamp(self._document.source) if self._document.source else None
        self._document.reload()

    def close(self) -> None:
        if self.may_leave():
            self._lessons.stop()
            self._document.close()

    def look_for_changes(self) -> None:
        source = self._document.source
        if source and source.is_file() and (stamp := file_stamp(source)) != self._stamp:
            self._stamp = stamp
            changed = Problem(
                f"{source.name} has changed on disk.", (("Reload", self.reload),), is_error=False
            )
            self._document.set_problem(changed)

    def save(self) -> bool:
        return self.save_lesson() if self._lessons.is_active else self.save_recipe()

    def save_lesson(self, asks_where: bool = False) -> bool:
        """Where it was last saved. One that was only opened asks, and so stays as it is."""
        lesson, formats = self._lessons.lesson_as_shown, {LESSON_SUFFIX: "Lesson"}
        path = None if asks_where else self._lessons.saved_as
        path = path or ask_where(self._window, "Save lesson", formats, lesson.name, self._folder())
        if path is None or not self._write(path, "lesson", partial(save_lesson, path, lesson)):
            return False
        self._lessons.mark_saved(lesson, path)
        return True

    def save_recipe(self, asks_where: bool = False) -> bool:
        document, history = self._document, self._document.history
        path = None if asks_where else history.saved_as
        path = path or self._ask_where("Save recipe", {RECIPE_SUFFIX: "Recipe"})
        if path is None or document.source is None:
            return False
        if not self._write(
            path, "recipe", partial(save_recipe, path, document.source, document.recipe)
        ):
            return False
        history.saved, history.saved_as = document.recipe, path
        document.recipe_changed.emit()
        return True

    def export(self, *suffixes: str) -> None:
        if self._document.is_provisional or self._document.is_building:
            self._document.set_problem(
                Problem("The data is still being prepared: export when it is done.", is_error=False)
            )
            return
        feed, source = self._document.feed, self._document.source
        splitting = self._document.recipe.splitting
        # Tensors are those of the part on show, and the other parts need files of their own.
        is_part = ".npz" in suffixes and bool(splitting.split or splitting.split_at)
        title = f"Export the {splitting.part} part" if is_part else "Export"
        formats = {suffix: FORMATS[suffix] for suffix in suffixes}
        path = self._ask_where(title, formats, f"-{splitting.part}" if is_part else "")
        if path and feed and source:
            self._document.jobs.run(
                path,
                partial(sparing(self._inputs())(export_file), feed, source, path),
                lambda beside: self.told.emit(
                    f"Exported {' and '.join([str(path), *(each.name for each in beside)])}"
                ),
                activity=f"Exporting {path.name}",
            )

    def export_handout(self) -> None:
        lesson = self._lessons.lesson_as_shown
        formats = {".pdf": "PDF handout"}
        if path := ask_where(self._window, "Export lesson", formats, lesson.name, self._folder()):
            self._export_lesson(lesson, path)

    def export_slides(self) -> None:
        lesson = self._lessons.lesson_as_shown
        chosen = QFileDialog.getExistingDirectory(self._window, "Export slides to", self._folder())
        if not chosen:
            return
        slides = (slide_file(Path(chosen), lesson, index) for index in range(len(lesson.pages)))
        taken = ", ".join(slide.name for slide in slides if os.path.lexists(slide))
        if not taken or confirm(self._window, f"Replace {taken}?", "Replace", "Cancel"):
            self._export_lesson(lesson, Path(chosen))

    def save_picture(self, widget: QWidget) -> None:
        if path := self._ask_where("Save picture", {".png": "PNG picture", ".svg": "SVG drawing"}):
            with self._document.showing_refusals(), sparing(self._inputs()):
                save_picture(widget, path)
                self.told.emit(f"Saved {path}")

    def may_leave(self) -> bool:
        """Ask before an export is stopped or unsaved work is lost."""
        channels = (job.channel for job in self._document.jobs.live())
        names = ", ".join(channel.name for channel in channels if isinstance(channel, Path))
        question = f"{names} is still being exported. If you stop now, it is not written."
        may_stop = not names or confirm(self._window, question, "Stop Exporting", "Wait")
        return may_stop and self.may_discard()

    def may_discard(self) -> bool:
        """Ask before unsaved work is lost."""
        if self._lessons.has_unsaved_work:
            return may_discard(self._window, "lesson", self.save_lesson)
        if (
            self._document.feed
            and self._document.history.is_unsaved
            and not self._lessons.is_active
        ):
            return may_discard(self._window, "settings as a recipe", self.save_recipe)
        return True

    def _export_lesson(self, lesson: Lesson, path: Path) -> None:
        self._document.jobs.run(
            path,
            partial(export_lesson, lesson, path),
            lambda _: self.told.emit(f"Exported {path}"),
            activity=f"Exporting {path.name}",
        )

    def _may_download(self, holder: str, recipes: list[Recipe], allowed: object) -> bool:
        if names := names_to_download(recipes, allowed):
            question = f"{holder} uses a tokenizer that is not on this computer. "
            question += f"Download {', '.join(names)} from Hugging Face?"
            return confirm(self._window, question, "Download", "Cancel")
        return True

    def _question_options(self) -> None:
        feed = self._document.feed
        if feed and self._options and not self._document.is_provisional:
            options, self._options = self._options, {}
            with self._document.showing_refusals():
                refuse_idle_options(feed, options)

    def _inputs(self) -> list[Path]:
        lesson = self._lessons.lesson
        return [*self._document.inputs(), *(lesson_inputs(lesson) if lesson else ())]

    def _locate(self, source: Path, recipe: Recipe, saved_as: Path) -> None:
        if path := QFileDialog.getOpenFileName(
            self._window, f"Where is {source.name}?", str(saved_as.parent)
        )[0]:
            self._lessons.stop()
            self._document.open(Path(path), recipe, saved_as=saved_as)
            # The recipe on disk still points to the old place.
            self._document.history.saved = None

    def _write(self, path: Path, format: str, save: Callable[[], object]) -> bool:
        """A file may take the place of one of its own format, even of the one that is open."""
        with self._document.showing_refusals():
            with sparing(() if document_format(path) == format else self._inputs()):
                save()
            self._preferences.remember(path)
            self.told.emit(f"Saved {path}")
            return True
        return False

    def _note_source(self) -> None:
        source = self._document.source
        self._stamp = None
        if source is not None:
            self._stamp = file_stamp(source)
            # `show` deletes its temporary folder when the window closes.
            if SAMPLES not in source.parents and not source.parent.name.startswith("batchlens-"):
                self._preferences.remember(self._document.history.saved_as or source)

    def _folder(self) -> str:
        return next((str(path.parent) for path in self._preferences.recent if path.exists()), "")

    def _ask_where(self, title: str, formats: dict[str, str], ending: str = "") -> Path | None:
        source = self._document.source
        name = source.name.partition(".")[0] if source else ""
        return ask_where(self._window, title, formats, name + ending, self._folder())
