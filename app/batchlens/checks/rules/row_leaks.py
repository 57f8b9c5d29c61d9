"""Held-out rows, documents and passages that the training data holds too."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from batchlens.checks.chance import ROWS_BEYOND_CHANCE, is_beyond_chance, twin_share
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
from batchlens.checks.registry import ERROR, MOST_PLACES, NOTE, Rule, feed_rule
from batchlens.checks.rows import CheckedRows, Hit, Needs
from batchlens.checks.tally import FaultTally
from batchlens.checks.tracker import Tracker, Verdict
from batchlens.checks.windows import windows_of
from batchlens.core.arrays import CACHED_ROWS, Array, Bools, Ints
from batchlens.core.batch.documents import document_starts
from batchlens.core.finding import Finding, Place, Severity
from batchlens.core.recipe.settings.declaration import Kind
from batchlens.core.runtime.progress import report_progress
from batchlens.core.wording import counted

if TYPE_CHECKING:
    from batchlens.core.text.feed import TextFeed

# So many tokens or readings in a row are not the same twice by chance.
RUN = 32
# Texts of this many tokens are not written twice by chance, as "Thank you." is.
_LONG_TEXT, _LETTERS_IN_A_WORD = 12, 5
_ONE = np.uint64(1)
_NO_HASHES = np.zeros(0, np.uint64)
BY_CHANCE = Needs("data that does not repeat itself by chance")

SPLIT_LEAK = Rule(
    "split-leak",
    ERROR,
    effect="The held-out score measures memory, and will not hold on new data.",
    explained_by=("duplicate-time",),
    fix="Split first, by time for a series, and make windows or batches afterwards.",
)


@dataclass
class _Search:
    """Looks in the training rows for one hash from each held-out row."""

    held: list[Hashes] = field(default_factory=list)
    own: list[Hashes] = field(default_factory=list)
    tally: FaultTally = field(default_factory=FaultTally)

    @cached_property
    def wanted(self) -> Hashes:
        return np.concatenate([_NO_HASHES, *self.held])

    @cached_property
    def lookup(self) -> Lookup:
        return Lookup(self.wanted)

    def found_in(self, hashes: Hashes) -> tuple[int, int]:
        """How many of these came by, and how many there are."""
        hashes = distinct(hashes)
        return int(np.count_nonzero(self.lookup.counts(hashes))), len(hashes)

    def verdict(self, noun: str, unit: str) -> Verdict:
        return self.tally.verdict(holds(*self.found_in(self.wanted), noun), unit)


def holds(hits: int, held: int, noun: str) -> str:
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
        self._rows, self._chunks, self._documents = _Search(), _Search(), _Search()
        self._is_packed = _is_packed(training)
        self._roles = content_roles(training)
        for index, rows in enumerate(held_out):
            if not index:  # a dataset lacks the fields that a loader's collator adds
                self._roles &= content_roles(rows)
                self._is_packed |= _is_packed(rows)
            self._rows.held.append(self._hashes(rows))
            if self._is_packed:
                self._documents.held.append(_documents(rows)[0])
            if rows.ids is not None and rows.facts.is_causal and rows.width >= RUN:
                # One end may straddle two training chunks.
                for start in {0, rows.width - RUN}:
                    runs = rows.ids[rows.real.all(1), start : start + RUN]
                    self._chunks.held.append(run_hashes(runs, RUN)[np.ptp(runs, axis=1) > 0, 0])
        # What several held-out rows share is a template.
        self._chunks.wanted = self._chunks.wanted[~has_twin(self._chunks.wanted)]

    def _hashes(self, rows: CheckedRows) -> Hashes:
        is_long = rows.real.sum(1) >= _LONG_TEXT if rows.ids is not None else rows.input is None
        return _marked(row_hashes(rows, self._roles), is_long)

    def add(self, rows: CheckedRows, in_first_pass: Bools) -> None:
        hashes = self._hashes(rows)
        self._rows.own.append(hashes[in_first_pass])
        self._rows.tally.add(rows, Hit(rows.name, self._rows.lookup.look(hashes), ""))
        if rows.ids is not None and rows.width >= RUN and len(self._chunks.wanted):
            ends = np.zeros(rows.ids.shape, bool)
            ends[:, RUN - 1 :] = self._chunks.lookup.look(run_hashes(rows.ids, RUN))
            self._chunks.tally.add(rows, Hit(rows.name, ends, ""))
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
        return BY_CHANCE if _is_much(*rows.found_in(rows.wanted)) else None


@SPLIT_LEAK
class SplitLeakInRows(Tracker):
    def start(self) -> None:
        self._rows: _RowLeak | None = None
        self._is_relevant = False

    def add(self, rows: CheckedRows) -> None:
        self._is_relevant |= rows.content is not None and rows.facts.task != "generation"
        if self.run.held_out is None or rows.content is None or not rows.content.values.size:
            return
        if not windows_of(rows):
            self._rows = self._rows or _RowLeak(rows, self.run.held_out())
            # Later passes repeat the first, which would look like repeats by chance.
            self._rows.add(rows, self.run.passes_of(rows) == 0)

    def conclude(self) -> Verdict:
        if self._rows:
            return self._rows.conclude(self.run.unit) or self.run.unread
        return Needs("held_out") if self._is_relevant and not self.run.held_out else None


@feed_rule(Kind.TEXT, SPLIT_LEAK.code)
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
        found, held = copied_runs(*np.split(np.asarray(tokens.codes), [starts[count]]))
        at, what = starts[count] + found, holds(len(found), held, "passage")
    else:
        in_letters = feed.recipe.tokenizing.tokenizer == "characters"
        is_long = lengths >= _LONG_TEXT * (_LETTERS_IN_A_WORD if in_letters else 1)
        own, hashes = np.split(
            _marked(span_hashes(tokens.codes, starts, lengths), is_long), [count]
        )
        lookup = Lookup(hashes)
        lookup.look(own)
        severity, is_found = _judge_rows(own, hashes, lookup), lookup.counts(hashes) > 0
        at, what = starts[count:][is_found], holds(int(is_found.sum()), len(hashes), "example")
    if not severity or not len(at):
        return None
    lines = [line for i in at[:MOST_PLACES] if (line := feed.line_of(tokens.example_at(int(i))))]
    first = f"on line {lines[0]:,}" if lines else f"at token {at[0]:,}"
    finding = SPLIT_LEAK.finding(f"{what}; first {first}.", [Place(line=line) for line in lines])
    return replace(finding, severity=severity, fix="Remove the repeated texts from the file.")


def copied_runs(training: Array, held: Array) -> tuple[Ints, int]:
    """Where held-out runs start that the training steps hold, if many; and of how many runs."""
    runs = held[: len(held) // RUN * RUN].reshape(-1, RUN)
    telling = np.flatnonzero(_is_rich(runs) & np.isfinite(runs).all(1))
    hashes = run_hashes(runs[telling], RUN)[:, 0]
    lookup = Lookup(hashes)
    for start in range(0, len(training) - RUN + 1, CACHED_ROWS):
        report_progress("Comparing the parts", start / len(training))
        lookup.look(run_hashes(training[None, start : start + CACHED_ROWS + RUN - 1], RUN))
    # A run that comes again and again is a cycle or a refrain, not a copy.
    found = telling[(lookup.counts(hashes) == 1) & ~has_twin(hashes)]
    return (found if _is_much(len(found), len(runs)) else found[:0]) * RUN, len(runs)
