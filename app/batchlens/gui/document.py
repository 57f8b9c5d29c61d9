"""What is open: a source, its recipe, the feed that they give, and the selection.

Views read the document and ask it for changes; they never talk to each other. A change first
alters what is *wanted*. What is *shown* follows once the work is done, so the last good view
stays when it fails.
"""

import dataclasses
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import QObject, Signal

from batchlens.core.batch import Batch
from batchlens.core.errors import InputError, Remedy
from batchlens.core.feed import BuiltFeed, Feed
from batchlens.core.finding import Finding, Place
from batchlens.core.recipe import Recipe
from batchlens.gui.building import Built, build, build_preview, check
from batchlens.gui.history import History
from batchlens.gui.jobs import Jobs
from batchlens.gui.selection import Selection
from batchlens.readers.opening import Opener

if TYPE_CHECKING:
    from batchlens.checks.report import Report

_FEED, _PREVIEW, _BATCH, _CHECK = "feed", "preview", "batch", "check"
_PREVIEW_PATIENCE_SECONDS = 0.5


@dataclass(frozen=True)
class Problem:
    message: str
    # Each is a button's label and what it does.
    actions: tuple[tuple[str, Callable[[], object]], ...] = ()
    is_error: bool = True


class Document(QObject):
    # Another source is on show, or none; `feed_changed` follows.
    source_changed = Signal()
    # The feed, the batch and the selection are all new.
    feed_changed = Signal()
    # The selection changed, and with it perhaps the batch or the finding on show.
    selection_changed = Signal()
    recipe_changed = Signal()
    report_changed = Signal()
    problem_changed = Signal()
    view_requested = Signal(str)

    def __init__(self, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self.jobs = Jobs(self)
        self.jobs.refused.connect(self.refuse)
        self.feed: Feed | None = None
        self.batch: Batch | None = None
        self.selection = Selection()
        self.report: Report | None = None
        # The finding whose places the views mark, and the place that was last asked for.
        self.finding: Finding | None = None
        self.place: Place | None = None
        self.problem: Problem | None = None
        # The feed holds only the first rows of a file that is still being read.
        self.is_provisional = False
        # The view on top, as `view_requested` names it.
        self.view_name = ""
        self._wanted_selection = Selection()
        self._shown: tuple[Opener, History, Recipe] | None = None
        self._opener: Opener | None = None
        self.history = History(Recipe())
        self._being_built = Recipe()
        # The history of a file whose reading was cancelled after its first rows.
        self._cut_short: History | None = None

    @property
    def source(self) -> Path | None:
        return self._shown[0].path if self._shown else None

    @property
    def recipe(self) -> Recipe:
        """The wanted settings. Those on show are `feed.recipe`."""
        return self.history.current

    @property
    def is_building(self) -> bool:
        """A new feed is on its way."""
        return self.jobs.is_working_on(_FEED)

    @property
    def is_previewing(self) -> bool:
        """The first rows of the wanted file are on show, and can be used like any others."""
        return self.is_provisional and self._shows_wanted_source

    @property
    def _shows_wanted_source(self) -> bool:
        return self._shown is not None and self._shown[1] is self.history

    def open(
        self, path: Path, recipe: Recipe | None = None, *, saved_as: Path | None = None
    ) -> None:
        """Open data, not a recipe file. Changes and selections made meanwhile apply to it."""
        self._opener = Opener(path.absolute())
        self.history = History(recipe or Recipe(), saved_as)
        self._wanted_selection = Selection()
        self.recipe_changed.emit()
        self._build()

    def reload(self) -> None:
        """Read the source again, keeping the settings and the selection."""
        if self._opener is not None:
            self._opener = Opener(self._opener.path)
            self._build()

    def close(self) -> None:
        self.jobs.cancel_all()
        self._opener = self._shown = self.feed = self.batch = None
        self.history = History(Recipe())
        self.selection = self._wanted_selection = Selection()
        self.is_provisional = False
        self._announce_feed(is_new_source=True)

    def change(self, **settings: object) -> None:
        """Change settings as one undoable step."""
        try:
            recipe = self.recipe.changed(**settings)
        except InputError as error:
            self.refuse(error)
            self.recipe_changed.emit()
        else:
            self.set_recipe(recipe)

    def set_recipe(self, recipe: Recipe) -> None:
        if recipe != self.recipe:
            self.history.push(recipe, time.monotonic())
            self._follow_history()

    def undo(self) -> None:
        if self.history.undo():
            self._follow_history()

    def redo(self) -> None:
        if self.history.redo():
            self._follow_history()

    def cancel(self) -> None:
        """Stop all work, and want again what is on show."""
        self.jobs.cancel_all()
        if self.feed and self.is_previewing and self.recipe.read_options.first_rows is None:
            self._cut_short = self.history
            self.change(first_rows=self.feed.recipe.read_options.first_rows)
        else:
            self._fall_back()

    def select(self, **changes: Any) -> None:
        """Change fields of the `Selection`. Another batch arrives in the background."""
        if changes.keys() & {"row", "step"}:
            changes = {"line": None, **changes}
        self._wanted_selection = dataclasses.replace(self._wanted_selection, **changes)
        if self.feed is not None and (self.is_previewing or not self.is_building):
            self._follow_selection(self.feed)

    def step_batch(self, by: int) -> None:
        self.select(batch=self._wanted_selection.batch + by)

    def select_item(self, item: int, **changes: Any) -> bool:
        """Select an example or window of a built feed; False if it is in no batch."""
        located = self._locate(item)
        if located:
            self.select(
                **{"step": None, "field": None, **changes}, batch=located[0], row=located[1]
            )
        return located is not None

    def show_place(self, finding: Finding, place: Place) -> None:
        self.finding, self.place = finding, place
        step = place.steps[0] if place.steps else None
        batch = self.selection.batch if place.batch is None else place.batch
        self.select(
            batch=batch,
            row=place.row,
            step=step,
            field=place.field,
            line=place.line,
            feature=None,
            token=None,
        )
        in_batch = "batch" if place.batch is not None else "data"
        self.view_requested.emit("windows" if place.series_rows else in_batch)

    def refuse(self, error: InputError) -> None:
        self.set_problem(_problem(error, lambda remedy: self.change(**remedy.changes)))

    def set_problem(self, problem: Problem | None) -> None:
        if problem is not self.problem:
            self.problem = problem
            self.problem_changed.emit()

    def _locate(self, item: int) -> tuple[int, int] | None:
        # Searching an epoch of millions takes a third of a frame, and most moves are short.
        items = self.batch.items if self.batch else None
        if items is not None and item in items:
            return self.selection.batch, int((items == item).argmax())
        return self.feed.epoch.locate(item) if isinstance(self.feed, BuiltFeed) else None

    def _follow_history(self) -> None:
        self.recipe_changed.emit()
        opener, recipe, begun = self._opener, self.recipe, self._being_built
        reads_alike = (recipe.read_options, recipe.tokenizing) == (
            begun.read_options,
            begun.tokenizing,
        )
        if opener and self.is_previewing and self.is_building and reads_alike:
            # The reading goes on, and meanwhile the first rows show the change.
            work = partial(build_preview, opener, recipe, self._wanted_selection.batch)
            self.jobs.run(_PREVIEW, work, partial(self._show_feed, opener))
        else:
            self._build()

    def _build(self, is_after_preview: bool = False) -> None:
        if self._opener is None:
            return
        self.jobs.cancel(_BATCH)
        self.jobs.cancel(_PREVIEW)
        opener, recipe = self._opener, self.recipe
        self._being_built = recipe
        with_preview = (
            self.is_provisional or not self._shows_wanted_source
        ) and not is_after_preview

        def unless_outdated(then: Callable[[Any], object]) -> Callable[[Any], object]:
            return lambda end: then(end) if recipe == self.recipe else self._build(not with_preview)

        self.jobs.run(
            _FEED,
            partial(build, opener, recipe, self._wanted_selection.batch, with_preview),
            unless_outdated(partial(self._show_feed, opener)),
            on_error=unless_outdated(self._explain_failure),
            activity=f"Opening {opener.path.name}",
            patience=_PREVIEW_PATIENCE_SECONDS if is_after_preview else None,
        )

    def _show_feed(self, opener: Opener, built: Built | None) -> None:
        if built is None:
            return
        self.jobs.cancel(_BATCH)
        self.jobs.cancel(_PREVIEW)
        feed, index, batch, is_preview = built.feed, built.index, built.batch, built.is_preview
        is_new_source = not self._shows_wanted_source
        recipe = self.recipe
        if is_preview:
            recipe = recipe.changed(first_rows=feed.recipe.read_options.first_rows)
        if self.feed is not None and self.feed.lexicon is not feed.lexicon:
            self._wanted_selection = dataclasses.replace(self._wanted_selection, token=None)
        self._shown = (opener, self.history, recipe)
        self.feed, self.batch, self.is_provisional = feed, batch, is_preview
        self.selection = dataclasses.replace(self._wanted_selection, batch=index).within(batch)
        if min(self._wanted_selection.batch, feed.batch_count - 1) == index:
            self._wanted_selection = self.selection
        self.jobs.cancel(_CHECK)
        if not is_preview:
            work = partial(check, feed)
            self.jobs.run(_CHECK, work, self._show_report, activity="Checking", patience=0)
        self._announce_feed(is_new_source)
        if is_preview:
            if not self.is_building:
                self._build(is_after_preview=True)
            return
        if self._cut_short is self.history and (rows := recipe.read_options.first_rows):
            rest = ("Read the whole file", partial(self.change, first_rows=None))
            message = f"Only the first {rows:,} rows were read, and exports hold only those."
            self.set_problem(Problem(message, (rest,), is_error=False))
        if self._wanted_selection != self.selection:
            self.select()

    def _announce_feed(self, is_new_source: bool) -> None:
        self.report = self.finding = self.place = None
        self.set_problem(None)
        if is_new_source:
            self.source_changed.emit()
        for signal in (self.feed_changed, self.recipe_changed, self.report_changed):
            signal.emit()

    def _show_report(self, report: "Report") -> None:
        self.report = report
        self.report_changed.emit()

    def _explain_failure(self, error: InputError) -> None:
        assert self._opener is not None
        path, recipe, saved_as = self._opener.path, self.recipe, self.history.saved_as
        if self._shows_wanted_source and not self.is_provisional:
            problem = _problem(error, lambda remedy: self.change(**remedy.changes))
            undo = (("Undo", self.undo),) * self.history.can_undo
            self.set_problem(Problem(problem.message, problem.actions + undo))
            return
        self._fall_back()
        self.set_problem(
            _problem(
                error,
                lambda remedy: self.open(path, recipe.changed(**remedy.changes), saved_as=saved_as),
            )
        )

    def _fall_back(self) -> None:
        self._wanted_selection = self.selection
        if self._shown is None:
            self._opener, self.history = None, History(Recipe())
        else:
            self._opener, self.history, recipe = self._shown
            self.history.push(recipe)
        if self.is_provisional:
            # The first rows stay, and the recipe now says that they are all there is.
            self.is_provisional = False
            self.feed_changed.emit()
        self.recipe_changed.emit()
        self.report_changed.emit()

    def _follow_selection(self, feed: Feed) -> None:
        index = max(min(self._wanted_selection.batch, feed.batch_count - 1), 0)
        self._wanted_selection = dataclasses.replace(self._wanted_selection, batch=index)
        if index == self.selection.batch:
            self.jobs.cancel(_BATCH)
            self._show_batch(self.batch)
        else:
            self.jobs.run(_BATCH, partial(feed.batch, index), self._show_batch)

    def _show_batch(self, batch: Batch | None) -> None:
        self.batch = batch
        self.selection = self._wanted_selection = self._wanted_selection.within(batch)
        self.selection_changed.emit()


def _problem(error: InputError, apply: Callable[[Remedy], object]) -> Problem:
    return Problem(str(error), tuple((each.label, partial(apply, each)) for each in error.remedies))
