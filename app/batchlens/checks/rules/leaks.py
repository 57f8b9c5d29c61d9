"""What the training data knows about the held-out data."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from batchlens.checks.chance import ROWS_BEYOND_CHANCE, Coincidence, is_beyond_chance, twin_share
from batchlens.checks.hashing import (
    Hashes,
    Lookup,
    SpanHasher,
    content_roles,
    distinct,
    has_twin,
    row_hashes,
    run_hashes,
    scrambled,
    span_hashes,
)
from batchlens.checks.rebuilt import RebuiltSeries
from batchlens.checks.registry import ERROR, MOST_PLACES, NOTE, Rule, feed_rule
from batchlens.checks.rows import CheckedRows, Hit, Needs
from batchlens.checks.tally import Diagnosis, FaultTally
from batchlens.checks.tracker import Tracker, Verdict
from batchlens.checks.windows import Thread, Windows
from batchlens.core.arrays import CACHED_ROWS, Array, Bools, Ints
from batchlens.core.batch.documents import document_starts
from batchlens.core.finding import Finding, Place, Severity
from batchlens.core.recipe.settings.declaration import Kind
from batchlens.core.runtime.progress import report_progress
from batchlens.core.wording import counted

if TYPE_CHECKING:
    from batchlens.core.series.feed import SeriesFeed
    from batchlens.core.text.feed import TextFeed

# Runs of steps to look for: a target alone, and with the inputs that lead up to it.
_RUNS = (32, 8, 3, 1)
# Texts of this many tokens are not written twice by chance, as "Thank you." is.
_LONG_TEXT, _LETTERS_IN_A_WORD = 12, 5
_ONE = np.uint64(1)
_NO_HASHES = np.zeros(0, np.uint64)
_BY_CHANCE = Needs("data that does not repeat itself by chance")

_SPLIT_LEAK = Rule(
    "split-leak",
    ERROR,
    effect="The held-out score measures memory, and will not hold on new data.",
    explained_by=("duplicate-time",),
    fix="Split first, by time for a series, and make windows or batches afterwards.",
)


@dataclass
class _Search:
    """Looks in the training rows for one hash from each held-out row. 0 stands for none."""

    # Of the run of steps that is hashed; 0 for whole rows.
    length: int
    # Whether the run stops at the last input, short of the target.
    inputs_only: bool = False
    held: list[Hashes] = field(default_factory=list)
    own: list[Hashes] = field(default_factory=list)
    tally: FaultTally = field(default_factory=FaultTally)

    @cached_property
    def wanted(self) -> Hashes:
        hashes = np.concatenate([_NO_HASHES, *self.held])
        self.held.clear()
        return np.asarray(hashes[hashes != 0])

    @cached_property
    def lookup(self) -> Lookup:
        return Lookup(self.wanted)

    def closing_runs(self, series: Array, width: int) -> Hashes:
        """Each row's run, if it is distinctive: not flat, or alone with many digits."""
        end = width if self.inputs_only else width + 1
        if not self.length <= end <= series.shape[1]:
            return np.zeros(len(series), np.uint64)
        runs = series[:, end - self.length : end]
        if self.length == 1:
            telling = np.abs(runs - np.round(runs, 3))[:, 0] > 1e-5 * (1 + np.abs(runs[:, 0]))
        else:
            telling = (runs != runs[:, :1]).any(1)
        return np.asarray(
            run_hashes(runs, self.length)[:, 0] * (telling & np.isfinite(runs).all(1))
        )

    def look_for_runs(self, rows: CheckedRows, series: Array) -> None:
        if not len(self.wanted) or self.length > series.shape[1]:
            return
        row, start = np.nonzero(self.lookup.look(run_hashes(series, self.length)))
        if len(row):
            cells = np.zeros((rows.count, rows.width), bool)
            cells[row, np.minimum(start + self.length, rows.width) - 1] = True
            self.tally.add(rows, Hit(rows.name, cells, ""))

    def found_in(self, hashes: Hashes) -> tuple[int, int]:
        """How many of these came by, and how many there are."""
        hashes = distinct(hashes)
        return int(np.count_nonzero(self.lookup.counts(hashes))), len(hashes)

    def verdict(self, noun: str, unit: str) -> Verdict:
        return self.tally.verdict(_holds(*self.found_in(self.wanted), noun), unit)


def _holds(hits: int, held: int, noun: str) -> str:
    return f"The training data holds {hits:,} of {counted(held, 'held-out ' + noun)}"


def _with_halves(held: Hashes) -> list[Hashes]:
    """A healthy test set must not dilute the leaking validation set that comes before it."""
    return [held, *np.array_split(held, 2)] if len(held) >= 4 * ROWS_BEYOND_CHANCE else [held]


def _is_rich(runs: Array) -> Bools:
    """Rows that change at most steps do not repeat by chance, as rows of mostly zeros do."""
    return np.asarray(2 * (runs[:, 1:] != runs[:, :-1]).sum(1) >= runs.shape[1])


def _marked(hashes: Hashes, is_long: Bools | bool) -> Hashes:
    """The lowest bit says whether the row is too long to be repeated by chance."""
    return np.where(is_long, hashes | _ONE, hashes & ~_ONE)


def _judge_rows(own: Hashes, held: Hashes, lookup: Lookup) -> Severity | None:
    """For `_marked` hashes, once `lookup` has seen the training rows `own`."""
    any_chance, long_chance = twin_share(own), twin_share(own[own & _ONE == 1])
    for part in map(distinct, _with_halves(held)):
        found, is_long = lookup.counts(part) > 0, part & _ONE == 1
        hits, long_hits = int(found.sum()), int(found[is_long].sum())
        share = hits / max(len(part), 1)
        if (share >= 0.25 or (hits >= 3 and share >= 0.1)) and is_beyond_chance(
            hits, len(part), any_chance
        ):
            return ERROR
        # Real corpora repeat a few long lines. Where the training rows do so too, it takes many.
        enough = max(3, len(part) / 20) if long_chance else min(3, len(part) / 50)
        is_rare = is_beyond_chance(long_hits, int(is_long.sum()), long_chance)
        if _is_much(long_hits, len(part)) or (is_rare and long_hits >= enough):
            return ERROR
    return NOTE if lookup.counts(held[held & _ONE == 1]).any() else None


def _is_much(hits: int, held: int) -> bool:
    return hits >= max(3, held / 10)


def _is_packed(rows: CheckedRows) -> bool:
    starts = None if rows.ids is None else document_starts(rows.batch, rows.facts)
    return starts is not None and bool(starts.any())


def _documents(rows: CheckedRows) -> tuple[Hashes, Ints]:
    """Of the long documents, be they rows or packed into rows: their hashes and their rows."""
    if rows.ids is None:
        return _NO_HASHES, np.zeros(0, np.int64)
    opens, packed = rows.real.cumsum(1) == 1, document_starts(rows.batch, rows.facts)
    if packed is not None and packed.shape == opens.shape:
        opens |= packed
    starts, row = np.flatnonzero(opens[rows.real]), np.nonzero(opens & rows.real)[0]
    tokens = scrambled(rows.ids[rows.real])
    lengths = np.diff(starts, append=len(tokens))
    is_long = lengths >= _LONG_TEXT
    return SpanHasher(tokens).spans(starts[is_long], lengths[is_long]) | _ONE, row[is_long]


class _RowLeak:
    """Whole rows, packed documents, and both ends of chunks, which are cut anywhere."""

    def __init__(self, training: CheckedRows, held_out: Iterator[CheckedRows]) -> None:
        self._rows, self._chunks = _Search(0), _Search(_RUNS[0], inputs_only=True)
        self._documents, self._is_packed = _Search(0), _is_packed(training)
        self._roles = content_roles(training)
        for index, rows in enumerate(held_out):
            if not index:  # a dataset lacks the fields that a loader's collator adds
                self._roles &= content_roles(rows)
                self._is_packed |= _is_packed(rows)
            self._rows.held.append(self._hashes(rows))
            if self._is_packed:
                self._documents.held.append(_documents(rows)[0])
            if rows.ids is not None and rows.facts.is_causal:
                chunks = rows.ids[rows.real.all(1)]
                # One end may straddle two training chunks.
                ends = {min(_RUNS[0], rows.width), rows.width}
                self._chunks.held += [self._chunks.closing_runs(chunks, end) for end in ends]
        # What several held-out rows share is a template.
        self._chunks.wanted = self._chunks.wanted[~has_twin(self._chunks.wanted)]

    def _hashes(self, rows: CheckedRows) -> Hashes:
        is_long = rows.real.sum(1) >= _LONG_TEXT if rows.ids is not None else rows.input is None
        return _marked(row_hashes(rows, self._roles), is_long)

    def add(self, rows: CheckedRows, in_first_pass: Bools) -> None:
        hashes = self._hashes(rows)
        self._rows.own.append(hashes[in_first_pass])
        self._rows.tally.add(rows, Hit(rows.name, self._rows.lookup.look(hashes), ""))
        if rows.ids is not None:
            self._chunks.look_for_runs(rows, rows.ids)
        if self._is_packed:
            hashes, owners = _documents(rows)
            self._documents.own.append(hashes[in_first_pass[owners]])
            found = owners[self._documents.lookup.look(hashes)]
            self._documents.tally.add(rows, Hit(rows.name, np.isin(range(rows.count), found), ""))

    def conclude(self, unit: str) -> Verdict:
        rows, chunks, own = self._rows, self._chunks, np.concatenate(self._rows.own)
        if not len(rows.wanted) or not self._roles:
            return Needs("held-out data with the fields of the training data")
        severity = _judge_rows(own, rows.wanted, rows.lookup)
        if severity is not ERROR and len((documents := self._documents).wanted):
            packed = np.concatenate(documents.own)
            if _judge_rows(packed, documents.wanted, documents.lookup) is ERROR:
                return documents.verdict("document", unit)
        if severity is not ERROR and _is_much(*chunks.found_in(chunks.wanted)):
            return chunks.verdict("passage", unit)
        if severity and rows.tally.hit:
            rows.tally.hit = replace(rows.tally.hit, severity=severity)
            return rows.verdict("row", unit)
        return _BY_CHANCE if _is_much(*rows.found_in(rows.wanted)) else None


class _WindowLeak:
    """Runs of steps, weighed against chance. It needs no overlap, and no time line."""

    def __init__(self, first: Windows, held_out: Iterator[CheckedRows]) -> None:
        self._thread, width = Thread.of(first.x, first.y), first.x.shape[1]
        series = self._thread.series(first.x, first.y)
        self._coincidence = Coincidence.of(series[_each_once(_window_keys(series))])
        lengths = sorted({min(run, max(width, 2)) for run in _RUNS}, reverse=True)
        # Without targets in the run, only half a window is sure to lie in a neighbour.
        halves = {min(length, max(3, width // 2)) for length in lengths if length > 2}
        self._searches = [*map(_Search, lengths), *(_Search(n, inputs_only=True) for n in halves)]
        self._keys: list[Hashes] = []
        for rows in held_out:
            if windows := Windows.of(rows):
                series = self._thread.series(windows.x, windows.y)
                for search in self._searches:
                    search.held.append(search.closing_runs(series, rows.width))

    def add(self, rows: CheckedRows, windows: Windows, in_first_pass: Bools) -> None:
        series = self._thread.series(windows.x, windows.y)
        self._keys.append(_window_keys(series[in_first_pass]))
        for search in self._searches:
            search.own.append(search.closing_runs(series[in_first_pass], rows.width))
            search.look_for_runs(rows, series)

    def conclude(self, unit: str, series: RebuiltSeries | None) -> Verdict:
        is_periodic = series is not None and series.has_cycle
        # A whole time line with no overlap outweighs a few steps of one column.
        outweighed = range(2, _RUNS[2] + 1) if series and series.is_clear else ()
        keys = np.concatenate(self._keys)
        # Sampling with replacement repeats windows, and so does a periodic series.
        counted_rows = np.ones(len(keys), bool) if is_periodic else _each_once(keys)
        is_cleared = False
        for search in self._searches:
            hits, held = search.found_in(search.wanted)
            if not hits or search.length in outweighed:
                is_cleared |= held > 0
                continue
            own = np.concatenate(search.own)[counted_rows]
            chance = self._coincidence.of_finding_a_run(search.length, own[own != 0])
            parts = map(search.found_in, _with_halves(search.wanted))
            if any(self._is_leak(search, *part, chance) for part in parts):
                return search.verdict("window" if search.inputs_only else "target", unit)
            is_cleared |= hits < held and is_beyond_chance(held, held, chance)
        return None if is_cleared else _BY_CHANCE

    def _is_leak(self, search: _Search, hits: int, held: int, chance: float) -> bool:
        if not is_beyond_chance(hits, held, chance):
            return False
        share = hits / held
        if search.inputs_only:  # the first held-out windows may rightly look back
            has_targets = self._thread.first_new is not None
            return hits >= 10 and share >= 0.9 if has_targets else hits >= 2 and share > 0.5
        if search.length == 1:
            return hits >= 2 and share >= 0.5
        return hits >= 3 or share >= 0.25 or (not chance and hits * search.length >= 4)


def _window_keys(series: Array) -> Hashes:
    """0 for a window that may come again by chance."""
    return np.asarray(run_hashes(series, series.shape[1])[:, 0] * _is_rich(series))


def _each_once(keys: Hashes) -> Bools:
    """Leaves out the later copies of each window, unless only a few windows are different."""
    _, firsts = np.unique(keys, return_index=True)
    kept: Bools = (keys == 0) | (len(firsts) < ROWS_BEYOND_CHANCE // 2)
    kept[firsts] = True
    return kept


def _overlap_in(series: RebuiltSeries) -> Diagnosis | None:
    """Where the time line is certain, it shows what a search of one column cannot."""
    hits, held = int(series.leaked.sum()), int(series.scored.sum())
    # Without targets, the first held-out windows may rightly look back.
    is_leak = hits >= min(2, held / 4) if series.horizon else 2 * hits > held
    if not (series.is_certain and hits and is_leak):
        return None
    what = _holds(hits, held, "target step" if series.horizon else "window")
    return Diagnosis(f"{what}.", [Place(0, series.columns[0].field)])


@_SPLIT_LEAK
class SplitLeak(Tracker):
    def start(self) -> None:
        self._rows: _RowLeak | None = None
        self._windows: _WindowLeak | None = None
        self._is_relevant = False

    def add(self, rows: CheckedRows) -> None:
        self._is_relevant |= rows.content is not None and rows.facts.task != "generation"
        if self.run.held_out is None or rows.content is None or not rows.content.values.size:
            return
        # Later passes repeat the first, which would look like repeats by chance.
        in_first_pass = self.run.passes_of(rows) == 0
        if windows := self.run.add_windows(rows):
            self._windows = self._windows or _WindowLeak(windows, self.run.held_out())
            self._windows.add(rows, windows, in_first_pass)
        else:
            self._rows = self._rows or _RowLeak(rows, self.run.held_out())
            self._rows.add(rows, in_first_pass)

    def conclude(self) -> Verdict:
        if self._windows:
            series = self.run.series()
            series = None if self.run.rebuilder.lacks else series
            verdict = self._windows.conclude(self.run.unit, series)
            if series and not isinstance(verdict, Diagnosis):
                verdict = _overlap_in(series) or verdict
            if series and series.leaked.any() and isinstance(verdict, Diagnosis):
                return verdict._replace(view="split")
            return verdict or self.run.unread
        if self._rows:
            return self._rows.conclude(self.run.unit) or self.run.unread
        return Needs("held_out") if self._is_relevant else None


@feed_rule(Kind.TEXT, _SPLIT_LEAK.code)
def leak_in_a_corpus(feed: "TextFeed") -> Finding | None:
    """Texts are compared as written, since cutting and <unk> make different ones alike."""
    tokens, (training, *later) = feed.tokenized, feed.parts.rows.values()
    if not later or (feed.id_feed and feed.id_feed.is_too_large_to_compare):
        return None
    starts = np.concatenate([rows.starts for rows in (training, *later)])
    lengths = np.concatenate([rows.lengths for rows in (training, *later)])
    count = len(training.starts)
    if not 0 < count < len(starts):
        return None
    severity: Severity | None = ERROR
    if training.examples is None:
        found, held = _copied_runs(*np.split(np.asarray(tokens.codes), [starts[count]]))
        at, what = starts[count] + found, _holds(len(found), held, "passage")
    else:
        in_letters = feed.recipe.tokenizing.tokenizer == "characters"
        is_long = lengths >= _LONG_TEXT * (_LETTERS_IN_A_WORD if in_letters else 1)
        own, hashes = np.split(
            _marked(span_hashes(tokens.codes, starts, lengths), is_long), [count]
        )
        lookup = Lookup(hashes)
        lookup.look(own)
        severity, is_found = _judge_rows(own, hashes, lookup), lookup.counts(hashes) > 0
        at, what = starts[count:][is_found], _holds(int(is_found.sum()), len(hashes), "example")
    if not severity or not len(at):
        return None
    lines = [line for i in at[:MOST_PLACES] if (line := feed.line_of(tokens.example_at(int(i))))]
    first = f"on line {lines[0]:,}" if lines else f"at token {at[0]:,}"
    finding = _SPLIT_LEAK.finding(f"{what}; first {first}.", [Place(line=line) for line in lines])
    return replace(finding, severity=severity, fix="Remove the repeated texts from the file.")


@feed_rule(Kind.SERIES, _SPLIT_LEAK.code, explained_by=_SPLIT_LEAK.explained_by)
def leak_in_a_series(feed: "SeriesFeed") -> Finding | None:
    """The parts share no target, so only readings that the file holds twice can leak."""
    split, column, timeline = feed.items.split, feed.targets.columns[0], feed.timeline
    if len(split.names) == 1:
        return None
    values, trains = timeline.in_order(column[:]), split.rows_of("train").flags(len(timeline))
    is_held = np.any([split.rows_of(part).flags(len(timeline)) for part in split.names[1:]], axis=0)
    found, held = _copied_runs(values[trains], values[is_held])
    if not len(found):
        return None
    rows = np.flatnonzero(is_held)[found[:MOST_PLACES]].tolist()
    places = [Place(line=timeline.line(row), series_rows=(row, row + _RUNS[0])) for row in rows]
    what = f"{_holds(len(found), held, 'run')} of {_RUNS[0]} readings of {column.name!r}"
    finding = _SPLIT_LEAK.finding(f"{what}; first on line {places[0].line:,}.", places)
    return replace(finding, fix="Remove the repeated rows from the file.")


def _copied_runs(training: Array, held: Array) -> tuple[Ints, int]:
    """Where held-out runs start that the training steps hold, if many; and of how many runs."""
    length = _RUNS[0]
    runs = held[: len(held) // length * length].reshape(-1, length)
    telling = np.flatnonzero(_is_rich(runs) & np.isfinite(runs).all(1))
    hashes = run_hashes(runs[telling], length)[:, 0]
    lookup = Lookup(hashes)
    for start in range(0, len(training) - length + 1, CACHED_ROWS):
        report_progress("Comparing the parts", start / len(training))
        lookup.look(run_hashes(training[None, start : start + CACHED_ROWS + length - 1], length))
    # A run that comes again and again is a cycle or a refrain, not a copy.
    found = telling[(lookup.counts(hashes) == 1) & ~has_twin(hashes)]
    return (found if _is_much(len(found), len(runs)) else found[:0]) * length, len(runs)
