"""Opening and saving, with the questions that go with them."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, QTimer, Signal
from PySide6.QtWidgets import QFileDialog, QWidget

from batchlens.core.errors import InputError
from batchlens.core.recipe import Recipe
from batchlens.export.files import FORMATS, export_file
from batchlens.gui.dialogs import ask_where, may_discard
from batchlens.gui.panels.lesson_panel import LessonPanel
from batchlens.gui.pictures import save_picture
from batchlens.gui.preferences import Preferences
from batchlens.readers.opening import FileStamp, file_stamp, source_and_recipe
from batchlens.readers.stored.lessons import is_lesson, read_lesson
from batchlens.readers.stored.recipes import RECIPE_SUFFIX, save_recipe
from batchlens.state.document import Document, Problem
from batchlens_resources import SAMPLES

_WATCH_MS = 1500


class Files(QObject):
    # A passing message.
    told = Signal(str)

    def __init__(
        self, window: QWidget, document: Document, lessons: LessonPanel, preferences: Preferences
    ) -> None:
        super().__init__(window)
        self._window, self._document = window, document
        self._lessons, self._preferences = lessons, preferences
        self._stamp: FileStamp = None
        watching = QTimer(self, interval=_WATCH_MS)
        watching.timeout.connect(self.look_for_changes)
        watching.start()
        document.source_changed.connect(self._note_source)
        lessons.saved_to.connect(self._note_saved)

    def open(self, path: Path, options: Mapping[str, object] | None = None) -> None:
        """Data, a recipe or a lesson."""
        if not self.may_discard():
            return
        try:
            if is_lesson(path):
                self._lessons.start(read_lesson(path))
                self._preferences.remember(path.absolute())
                return
            source, recipe = source_and_recipe(path, options or {})
        except InputError as error:
            self._document.refuse(error)
            return
        saved_as = None if source == path else path.absolute()
        if saved_as and not source.exists():
            locate = ("Locate it…", partial(self._locate, source, recipe, saved_as))
            self._document.set_problem(
                Problem(f"The data of {path.name} is no longer at {source}.", (locate,))
            )
            return
        self._lessons.stop()
        self._document.open(source, recipe, saved_as=saved_as)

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
        if self.may_discard():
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

    def save_recipe(self, asks_where: bool = False) -> bool:
        document, history = self._document, self._document.history
        path = None if asks_where else history.saved_as
        path = path or self._ask_where("Save recipe", {RECIPE_SUFFIX: "Recipe"})
        if path is None or document.source is None:
            return False
        try:
            save_recipe(path, document.source, document.recipe)
        except InputError as error:
            document.refuse(error)
            return False
        history.saved, history.saved_as = document.recipe, path
        document.recipe_changed.emit()
        self._note_saved(path)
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
        path = self._ask_where(title, formats, f"-{splitting.part}" * is_part)
        if path and feed and source:
            self._document.jobs.run(
                path,
                partial(export_file, feed, source, path),
                lambda _: self.told.emit(f"Exported {path}"),
                activity=f"Exporting {path.name}",
            )

    def save_picture(self, widget: QWidget) -> None:
        if path := self._ask_where("Save picture", {".png": "PNG picture", ".svg": "SVG drawing"}):
            try:
                save_picture(widget, path)
            except InputError as error:
                self._document.refuse(error)
            else:
                self.told.emit(f"Saved {path}")

    def may_discard(self) -> bool:
        """Ask before unsaved work is lost."""
        if self._lessons.has_unsaved_work:
            what, save = "lesson", self._lessons.save
        elif (
            self._document.feed
            and self._document.history.is_unsaved
            and not self._lessons.is_active
        ):
            what, save = "settings as a recipe", self.save_recipe
        else:
            return True
        return may_discard(self._window, what, save)

    def _locate(self, source: Path, recipe: Recipe, saved_as: Path) -> None:
        if path := QFileDialog.getOpenFileName(
            self._window, f"Where is {source.name}?", str(saved_as.parent)
        )[0]:
            self._lessons.stop()
            self._document.open(Path(path), recipe, saved_as=saved_as)
            # The recipe on disk still points to the old place.
            self._document.history.saved = None

    def _note_saved(self, path: Path) -> None:
        self._preferences.remember(path)
        self.told.emit(f"Saved {path}")

    def _note_source(self) -> None:
        source = self._document.source
        self._stamp = None
        if source is not None:
            self._stamp = file_stamp(source)
            # `show` deletes its temporary folder when the window closes.
            if source.parent != SAMPLES and not source.parent.name.startswith("batchlens-"):
                self._preferences.remember(self._document.history.saved_as or source)

    def _folder(self) -> str:
        return next((str(path.parent) for path in self._preferences.recent if path.exists()), "")

    def _ask_where(self, title: str, formats: dict[str, str], ending: str = "") -> Path | None:
        source = self._document.source
        name = source.name.partition(".")[0] if source else ""
        return ask_where(self._window, title, formats, name + ending, self._folder())
