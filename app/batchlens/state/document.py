"""What is open: a source, its recipe, the feed that they give, and the selection.

Views read the document and ask it for changes; they never talk to each other. A change first
alters what is *wanted*. What is *shown* follows once the work is done, so the last good view
stays when it fails.
"""

import dataclasses
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from enum import Enum, auto
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from batchlens.core.batch import Batch
from batchlens.core.errors import InputError, Remedy
from batchlens.core.feed import Feed
from batchlens.core.finding import Finding, Place
from batchlens.core.recipe import Recipe
from batchlens.readers.opening import Opener, input_paths
from batchlens.state.building import Built, build, build_preview, check
from batchlens.state.history import History
from batchlens.state.jobs import Jobs, Post
from batchlens.state.selection import Selection
from batchlens.state.signals import Signal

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


class Loading(Enum):
    # No feed is on its way.
    IDLE = auto()
    # Another source is being read. What is on show, if anything, belongs to the one before.
    OPENING = auto()
    # The source is still being read. Its first rows are on show, and work like any others.
    PREVIEWING = auto()
    # The source on show is being read again, or built with other settings.
    REBUILDING = auto()


@dataclass(eq=False)
class _OpenSource:
    opener: Opener
    history: History
    # Its reading was cancelled after the first rows.
    is_cut_short: bool = False


@dataclass(frozen=True)
class _Shown:
    source: _OpenSource
    # The source's opener at the time: a reload makes a new one.
    opener: Opener
    recipe: Recipe
    is_preview: bool


class Document:
    def __init__(self, post: Post, checks: bool = True) -> None:
        self._checks = checks
        # Another source is on show, or none; `feed_changed` follows.
        self.source_changed: Signal[()] = Signal()
        # The same source was read anew; `feed_changed` follows.
        self.source_reread: Signal[()] = Signal()
        # The feed, the batch and the selection are all new.
        self.feed_changed: Signal[()] = Signal()
        # The selection changed, and with it perhaps the batch or the finding on show.
        self.selection_changed: Signal[()] = Signal()
        self.recipe_changed: Signal[()] = Signal()
        self.report_changed: Signal[()] = Signal()
        self.problem_changed: Signal[()] = Signal()
        # What was wanted was cancelled or could not be opened, and what is on show stays.
        self.fell_back: Signal[()] = Signal()
        self.view_requested: Signal[str] = Signal()

        self.jobs = Jobs(post, self.refuse)
        self.feed: Feed | None = None
        self.batch: Batch | None = None
        self.selection = self._wanted_selection = Selection()
        self.report: Report | None = None
        # The finding whose places the views mark, and the place that was last asked for.
        self.finding: Finding | None = None
        self.place: Place | None = None
        self.problem: Problem | None = None
        # The view on top, as `view_requested` names it.
        self.view_name = ""
        self._wanted: _OpenSource | None = None
        self._shown: _Shown | None = None
        self._being_built = Recipe()

    @property
    def source(self) -> Path | None:
        return self._shown.opener.path if self._shown else None

    @property
    def history(self) -> History:
        return self._wanted.history if self._wanted else History(Recipe())

    @property
    def recipe(self) -> Recipe:
        """The wanted settings. Those on show are `feed.recipe`."""
        return self.history.current

    @property
    def loading(self) -> Loading:
        if not self.jobs.is_working_on(_FEED):
            return Loading.IDLE
        if not self._shows_wanted_source:
            return Loading.OPENING
        return Loading.PREVIEWING if self.is_provisional else Loading.REBUILDING

    @property
    def is_building(self) -> bool:
        return self.loading is not Loading.IDLE

    @property
    def is_outdated(self) -> bool:
        """The feed on show is about to be replaced, so requests wait for the next."""
        return self.loading in (Loading.OPENING, Loading.REBUILDING)

    @property
    def is_provisional(self) -> bool:
        """The feed holds only the first rows of its file."""
        return self._shown is not None and self._shown.is_preview

    @property
    def _shows_wanted_source(self) -> bool:
        return self._shown is not None and self._shown.source is self._wanted

    def inputs(self) -> list[Path]:
        """The files and folders that are read for what is wanted and for what is on show."""
        both = [(self._wanted.opener.path, self.recipe)] if self._wanted else []
        if self._shown:
            both.append((self._shown.opener.path, self._shown.recipe))
        paths = [path for source, recipe in both for path in input_paths(source, recipe)]
        return [*paths, self.history.saved_as] if self.history.saved_as else paths

    def open(
        self, path: Path, recipe: Recipe | None = None, *, saved_as: Path | None = None
    ) -> None:
        """Open data, not a recipe file. Changes and selections made meanwhile apply to it."""
        self._wanted = _OpenSource(Opener(path.absolute()), History(recipe or Recipe(), saved_as))
        self._wanted_selection = Selection()
        self.recipe_changed.emit()
        self._build()

    def reload(self) -> None:
        """Read the source again, keeping the settings and the selection."""
        if self._wanted is not None:
            self._wanted.opener = Opener(self._wanted.opener.path)
            self._build()

    def close(self) -> None:
        self.jobs.cancel_all()
        self._wanted = self._shown = self.feed = self.batch = None
        self.selection = self._wanted_selection = Selection()
        self._announce_feed(self.source_changed)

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
        was_previewing = self.loading is Loading.PREVIEWING
        self.jobs.cancel_all()
        if was_previewing and self._shown and self.recipe.read_options.first_rows is None:
            self._shown.source.is_cut_short = True
            self.change(first_rows=self._shown.recipe.read_options.first_rows)
        else:
            self._fall_back()

    def select(self, **changes: Any) -> None:
        """Change fields of the `Selection`. Another batch arrives in the background."""
        if changes.keys() & {"row", "step"}:
            changes = {"line": None, **changes}
        self._wanted_selection = dataclasses.replace(self._wanted_selection, **changes)
        if self.feed is not None and not self.is_outdated:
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
        self.view_requested.emit(finding.view or ("windows" if place.series_rows else in_batch))

    def set_checking(self, is_on: bool) -> None:
        """Checks can wait while nobody would see their findings."""
        if is_on != self._checks:
            self._checks = is_on
            if self.report is None:
                self._start_check()

    def refuse(self, error: InputError) -> None:
        self.set_problem(_problem(error, lambda remedy: self.change(**remedy.changes)))

    @contextmanager
    def showing_refusals(self) -> Iterator[None]:
        """Bad input ends the block, and is shown as the problem."""
        try:
            yield
        except InputError as error:
            self.refuse(error)

    def set_problem(self, problem: Problem | None) -> None:
        if problem is not self.problem:
            self.problem = problem
            self.problem_changed.emit()

    def _locate(self, item: int) -> tuple[int, int] | None:
        # Searching an epoch of millions takes a third of a frame, and most moves are short.
        items = self.batch.items if self.batch else None
        if items is not None and item in items:
            return self.selection.batch, int((items == item).argmax())
        return self.feed.locate(item) if self.feed else None

    def _follow_history(self) -> None:
        self.recipe_changed.emit()
        wanted, recipe, begun = self._wanted, self.recipe, self._being_built
        reads_alike = (recipe.read_options, recipe.tokenizing) == (
            begun.read_options,
            begun.tokenizing,
        )
        if wanted and self.loading is Loading.PREVIEWING and reads_alike:
            # The reading goes on, and meanwhile the first rows show the change.
            work = partial(build_preview, wanted.opener, recipe, self._wanted_selection.batch)
            self.jobs.run(_PREVIEW, work, partial(self._show_feed, wanted))
        else:
            self._build()

    def _build(self, is_after_preview: bool = False) -> None:
        if (wanted := self._wanted) is None:
            return
        self.jobs.cancel(_BATCH)
        self.jobs.cancel(_PREVIEW)
        opener, recipe = wanted.opener, self.recipe
        self._being_built = recipe
        with_preview = (
            self.is_provisional or not self._shows_wanted_source
        ) and not is_after_preview

        def unless_outdated(then: Callable[[Any], object]) -> Callable[[Any], object]:
            return lambda end: then(end) if recipe == self.recipe else self._build(not with_preview)

        self.jobs.run(
            _FEED,
            partial(build, opener, recipe, self._wanted_selection.batch, with_preview),
            unless_outdated(partial(self._show_feed, wanted)),
            on_error=unless_outdated(partial(self._explain_failure, wanted)),
            activity=f"Opening {opener.path.name}",
            patience=_PREVIEW_PATIENCE_SECONDS if is_after_preview else None,
        )

    def _show_feed(self, source: _OpenSource, built: Built | None) -> None:
        if built is None:
            return
        self.jobs.cancel(_BATCH)
        self.jobs.cancel(_PREVIEW)
        feed, index, batch, is_preview = built.feed, built.index, built.batch, built.is_preview
        first_news, recipe = self._news_of_source(source, feed), self.recipe
        if is_preview:
            recipe = recipe.changed(first_rows=feed.recipe.read_options.first_rows)
        if self.feed is not None and self.feed.lexicon is not feed.lexicon:
            self._wanted_selection = dataclasses.replace(self._wanted_selection, token=None)
        self._shown = _Shown(source, source.opener, recipe, is_preview)
        self.feed, self.batch = feed, batch
        self.selection = dataclasses.replace(self._wanted_selection, batch=index).within(batch)
        if min(self._wanted_selection.batch, feed.batch_count - 1) == index:
            self._wanted_selection = self.selection
        self._start_check()
        if is_preview and not self.is_building:
            self._build(is_after_preview=True)
        self._announce_feed(first_news)
        if is_preview:
            return
        if source.is_cut_short and (rows := recipe.read_options.first_rows):
            rest = ("Read the whole file", partial(self.change, first_rows=None))
            message = f"Only the first {rows:,} rows were read, and exports hold only those."
            self.set_problem(Problem(message, (rest,), is_error=False))
        if self._wanted_selection != self.selection:
            self.select()

    def _news_of_source(self, source: _OpenSource, feed: Feed) -> Signal[()] | None:
        shown, before = self._shown, self.feed
        if shown is None or shown.source is not source:
            return self.source_changed
        now, then = feed.built, before.built if before else None
        is_reread = shown.opener is not source.opener or (
            now is not None and then is not None and now.notes is not then.notes
        )
        return self.source_reread if is_reread and not shown.is_preview else None

    def _announce_feed(self, first_news: Signal[()] | None) -> None:
        self.report = self.finding = self.place = None
        self.set_problem(None)
        if first_news:
            first_news.emit()
        for signal in (self.feed_changed, self.recipe_changed, self.report_changed):
            signal.emit()

    def _start_check(self) -> None:
        self.jobs.cancel(_CHECK)
        if self._checks and self.feed and not self.is_provisional:
            work = partial(check, self.feed)
            # The first view may still be loading, and is drawn sooner without company.
            self.jobs.run(_CHECK, work, self._show_report, activity="Checking", patience=0.2)

    def _show_report(self, report: "Report") -> None:
        self.report = report
        self.report_changed.emit()

    def _explain_failure(self, source: _OpenSource, error: InputError) -> None:
        path, recipe, saved_as = source.opener.path, self.recipe, self.history.saved_as
        if self._shows_wanted_source and not self.is_provisional:
            problem = _problem(error, lambda remedy: self.change(**remedy.changes))
            undo = (("Undo", self.undo),) if self.history.can_undo else ()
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
        shown = self._shown
        self._wanted = shown.source if shown else None
        if shown:
            shown.source.opener = shown.opener
            self.history.push(shown.recipe)
            if shown.is_preview:
                # The first rows stay, and the recipe now says that they are all there is.
                self._shown = dataclasses.replace(shown, is_preview=False)
                self.feed_changed.emit()
        for signal in (self.recipe_changed, self.report_changed, self.fell_back):
            signal.emit()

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
