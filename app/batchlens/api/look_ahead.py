"""Proving by experiment that the user's feature code reads later rows.

The rows after a cut are changed. Whatever then changes before the cut was computed from them.
"""

import warnings
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from batchlens.api.frame_edits import FrameEditor, changed_rows, copy_of
from batchlens.api.frames import SavedFrame, is_frame, to_polars
from batchlens.checks.report import Report
from batchlens.checks.rules.future import LOOK_AHEAD
from batchlens.core.arrays import Bools, Ints
from batchlens.core.errors import InputError
from batchlens.core.finding import Finding, Skipped
from batchlens.core.recipe import SETTINGS, Recipe
from batchlens.core.recipe.settings.declaration import Kind
from batchlens.core.series.feed import SeriesFeed
from batchlens.core.wording import counted
from batchlens.readers.opening import open_feed

Prepare = Callable[[Any], Any]

# Without a split, a scaler may rightly have been fitted on all the rows but these.
_LAST_SHARE = 0.05
# Where in the held-out steps to cut. The shares fall on no round phase of a day or a week.
_CUTS = (0.0, 0.237, 0.519, 0.813)
_MOST_HOLES, _MOST_NAMED = 4, 8
# The settings that say which row is which step, and which steps are held out.
_ROW_SETTINGS = ("missing", "split", "split_at", "split_gap", "folds", "fold")


class _Evidence(NamedTuple):
    """The earliest step that changed with the rows from `cut` on."""

    step: int
    cut: int


def check_preparation(
    frame: Any, prepare: Prepare, options: Mapping[str, Any], check: Callable[..., Report]
) -> Report:
    """What `check` says of the prepared frame, and whether `prepare` looks ahead."""
    if not (is_frame(frame) and hasattr(frame, "select" if hasattr(frame, "lazy") else "columns")):
        raise InputError("prepare= needs a pandas or Polars DataFrame as the source.")
    if not callable(prepare):
        raise InputError("prepare= must be a function that takes the frame and returns a frame.")
    recipe, prepared = Recipe().changed(**options), _called(prepare, frame)
    saved = SavedFrame(prepared)
    # To ask about look-ahead is to say that the rows are in time order.
    report = check(saved, **{"kind": Kind.SERIES.value, **options})
    try:
        with warnings.catch_warnings(), np.errstate(all="ignore"):
            warnings.simplefilter("ignore")
            outcome = _Experiment(frame, prepare, recipe).outcome(report.notes)
    finally:
        # A scaler that it keeps must end up fitted on the real rows.
        _called(prepare, frame)
    if isinstance(outcome, Finding):
        # It is the cause of these.
        others = (f for f in report.findings if f.code not in ("future-in-feature", "scaler-leak"))
        report.findings = [outcome, *others]
    elif outcome:
        report.skipped.append(outcome)
    return report


def _called(prepare: Prepare, frame: Any) -> Any:
    try:
        result = prepare(copy_of(frame))
        result = to_polars(result) if is_frame(result) else result
    except Exception as error:
        raise InputError(f"prepare raised {type(error).__name__}: {error}") from error
    if not is_frame(result):
        raise InputError(f"prepare must return a DataFrame, not {type(result).__name__}.")
    return result


@dataclass(frozen=True)
class _FrameRows:
    """A frame's rows, as Batchlens reads them."""

    feed: SeriesFeed
    # The frame's row for each row in time order, and its time or else its place in its series.
    order: Ints
    times: Ints

    @classmethod
    def of(cls, frame: Any, recipe: Recipe) -> "_FrameRows":
        options = {
            name: value
            for name, value in recipe.options().items()
            if name in _ROW_SETTINGS or SETTINGS[name].section == "read_options"
        }
        options |= {"kind": Kind.SERIES.value, "label_column": None}
        saved = SavedFrame(frame)
        feed: Any = open_feed(saved.path, Recipe().changed(**options))
        timeline, rows = feed.timeline, np.arange(len(feed.timeline))
        places = rows - timeline.edges[:-1].repeat(np.diff(timeline.edges))
        order = timeline.series.lines[timeline.file_rows(rows)] - 1
        return cls(feed, order, places if timeline.clock is None else timeline.clock)

    def steps(self, moments: Ints, count: int) -> Ints:
        """For each of the frame's `count` rows, its place among the `moments`; last if unread."""
        steps = np.full(count, len(moments))
        steps[self.order] = np.searchsorted(moments, self.times)
        return steps


class _Experiment:
    def __init__(self, frame: Any, prepare: Prepare, recipe: Recipe) -> None:
        self._prepare, self._recipe = prepare, recipe
        rows = _FrameRows.of(frame, recipe)
        feed, moments = rows.feed, np.unique(rows.times)
        self._last = len(moments) - 1
        trained = rows.times[feed.items.split.rows_of("train").flags(len(rows.times))]
        self._is_panel = feed.timeline.group_count > 1
        # A slice by label includes its end, so one step is spared.
        first = np.searchsorted(moments, trained.max()) + 2
        if len(feed.items.split.names) == 1:
            first = min(int(len(moments) * (1 - _LAST_SHARE)) + 2, self._last - 1)
        self._first = max(min(int(first), self._last), 1)
        self._editor = FrameEditor(frame, rows.feed, rows.order, recipe.columns.known)
        self._steps = rows.steps(moments, len(self._editor.frame))
        self._hole_ends = self._editor.ends_of_holes(self._steps, self._first)
        self._base = self._run(self._editor.frame)
        self._result_steps = self._steps_of_result(
            moments, has_clock=feed.timeline.clock is not None
        )

    def _run(self, frame: Any) -> Any:
        return _called(self._prepare, self._editor.as_given(frame))

    def _steps_of_result(self, moments: Ints, *, has_clock: bool) -> Ints:
        """It may have sorted its rows or dropped some, which its own time column then tells."""
        if has_clock:
            try:
                rows = _FrameRows.of(self._base, Recipe(self._recipe.read_options))
            except InputError:
                rows = None
            if rows and rows.feed.timeline.clock is not None and np.isin(rows.times, moments).all():
                return rows.steps(moments, len(self._base))
        if len(self._base) != len(self._steps):
            raise InputError(
                f"prepare gave {counted(len(self._base), 'row')} for {len(self._steps):,}. "
                "Return the same rows, or keep the time column."
            )
        return self._steps

    def outcome(self, notes: list[str]) -> Finding | Skipped | None:
        unsteady = changed_rows(self._base, self._run(self._editor.frame))
        if unsteady:
            names = ", ".join(map(repr, unsteady))
            notes.append(f"look-ahead was not checked in {names}: it differs from call to call.")
        cuts = {self._first + round(share * (self._last - self._first)) for share in _CUTS}
        found: dict[str, _Evidence] = {}
        trials = 0
        for cut in sorted(cuts.union(self._hole_ends[:_MOST_HOLES])):
            for changes in self._changes(cut):
                trials += 1
                for name, rows in changes.items():
                    new = _Evidence(int(self._result_steps[rows].min()), cut)
                    old = found.get(name, _Evidence(0, 0))
                    found[name] = max(old, new, key=lambda each: each.cut - each.step)
        if not trials:
            return Skipped(LOOK_AHEAD.code, "a prepare that takes other values in the later rows")
        found = {n: e for n, e in found.items() if n not in unsteady and self._is_input(n, e)}
        if not found:
            return None
        named = [f"{n!r} {self._reach(n, found[n])}" for n in list(found)[:_MOST_NAMED]]
        more = f", and {len(found) - len(named):,} more" if len(found) > len(named) else ""
        return LOOK_AHEAD.finding(
            f"When later rows change, prepare changes earlier ones: {'; '.join(named)}{more}."
        )

    def _changes(self, cut: int) -> Iterator[dict[str, Bools]]:
        """For each way to change the later rows, the earlier rows that move in each column."""
        for frame in self._editor.variants(self._steps >= cut):
            try:
                result = self._run(frame)
            except InputError:  # such as for a code that it does not know
                continue
            if len(result) == len(self._base):
                yield changed_rows(self._base, result, self._result_steps < cut)

    def _is_input(self, name: str, evidence: _Evidence) -> bool:
        """A target that `prepare` makes from the next rows is meant to look ahead."""
        columns = self._recipe.columns
        if name in columns.target and name not in columns.features:
            is_new = name not in self._editor.names
            return not (is_new and 2 * evidence.step > evidence.cut)
        return not columns.features or name in (*columns.features, *columns.known, *columns.static)

    def _reach(self, name: str, evidence: _Evidence) -> str:
        """Searches for the last step that still moves the earliest one."""
        step, moving = evidence
        if 2 * step < moving:
            like = "as a statistic of all rows does"
            like += ", or a shift from one series into the next" if self._is_panel else ""
            return f"reads rows {moving - step:,} or more steps ahead, {like}"
        still, stride = self._last + 1, 1
        while moving + 1 < still:
            cut = min(moving + stride, (moving + still) // 2)
            changes = (each[name] for each in self._changes(cut) if name in each)
            if any(self._result_steps[rows].min() <= step for rows in changes):
                moving, stride = cut, 2 * stride
            else:
                still = cut
        steps = counted(moving - step, "step")
        return (
            f"reads the last row, {steps} ahead" if moving == self._last else f"looks {steps} ahead"
        )
