"""What the training batches know about the held-out ones."""

from dataclasses import dataclass, field

import numpy as np

from batchlens.checks.chance import Coincidence, is_beyond_chance
from batchlens.checks.hashing import Hashes, content_roles, distinct, row_hashes, run_hashes
from batchlens.checks.registry import ERROR, Rule
from batchlens.checks.rows import CheckedRows, Hit, Needs
from batchlens.checks.rules.forecasts import repeats_of, windows_of
from batchlens.checks.tally import FaultTally
from batchlens.checks.tracker import Tracker, Verdict
from batchlens.core.arrays import Array, Bools
from batchlens.core.batch import Role
from batchlens.core.wording import counted

# Runs of steps to look for: a target alone, and with the inputs that lead up to it.
_RUNS = (32, 8, 3, 1)
# A hash's top bits index a table that rules out nearly all runs before any search.
_SIEVE_BITS = 20

_SPLIT_LEAK = Rule(
    "split-leak",
    ERROR,
    effect="The held-out score measures memory, and will not hold on new data.",
    fix="Split first, by time for a series, and make windows or batches afterwards.",
)


@dataclass(frozen=True)
class Thread:
    """How to read one column of the series out of a window, its targets included."""

    feature: int
    target: int
    # Where y starts to hold steps that x does not; None without targets.
    first_new: int | None

    @classmethod
    def of(cls, x: Array, y: Array | None) -> "Thread":
        changes = (x[:, 1:] != x[:, :-1]).sum((0, 1))
        # Near ties go to the earlier column, so that the choice hardly depends on the batch.
        liveliest = int((changes >= 0.9 * changes.max()).argmax())
        if y is None:
            return cls(liveliest, 0, None)
        has_all = y.shape[2] == x.shape[2]
        chosen = liveliest if has_all else 0
        for target, step, feature in repeats_of(x, y).tolist():
            overlap = x.shape[1] - step
            if target == chosen and overlap < y.shape[1] and len(np.unique(x[:, :, feature])) > 2:
                return cls(feature, chosen, overlap)
        if has_all:
            return cls(chosen, chosen, 0)
        distance = np.nan_to_num(np.abs(x[:, -1] - y[:, 0, :1].astype(float))).sum(0)
        return cls(int(distance.argmin()), chosen, 0)

    def series(self, x: Array, y: Array | None) -> Array:
        """(rows, steps): the inputs, then the targets."""
        inputs = x[:, :, min(self.feature, x.shape[2] - 1)]
        targets = (
            inputs[:, :0] if y is None else y[:, self.first_new :, min(self.target, y.shape[2] - 1)]
        )
        return np.concatenate([inputs, targets], axis=1, dtype=np.float32)


@dataclass
class _Search:
    """Looks in the training rows for one run of steps from each held-out row."""

    length: int
    # Whether the run stops at the last input, short of the target.
    inputs_only: bool = False
    held: list[Hashes] = field(default_factory=list)
    own: list[Hashes] = field(default_factory=list)
    tally: FaultTally = field(default_factory=FaultTally)
    wanted: Hashes = field(default_factory=lambda: np.zeros(0, np.uint64))
    found: Bools = field(default_factory=lambda: np.zeros(0, bool))
    sieve: Bools = field(default_factory=lambda: np.zeros(2**_SIEVE_BITS, bool))

    def closing_runs(self, series: Array, width: int) -> Hashes:
        """Each row's run, if it is distinctive: not flat, or alone with many digits."""
        end = width if self.inputs_only else width + 1
        if not self.length <= end <= series.shape[1]:
            return np.zeros(0, np.uint64)
        runs = series[:, end - self.length : end]
        if self.length == 1:
            telling = np.abs(runs - np.round(runs, 3))[:, 0] > 1e-5 * (1 + np.abs(runs[:, 0]))
        else:
            telling = (runs != runs[:, :1]).any(1)
        return run_hashes(runs[telling & np.isfinite(runs).all(1)], self.length)[:, 0]

    def begin(self) -> None:
        self.wanted = distinct(np.concatenate([self.wanted, *self.held]))
        self.sieve[self.wanted >> (64 - _SIEVE_BITS)] = True
        self.found, self.held = np.zeros(len(self.wanted), bool), []

    def look(self, hashes: Hashes) -> Bools:
        matches: Bools = self.sieve[(hashes >> (64 - _SIEVE_BITS)).view(np.int64)]
        likely = hashes[matches]
        slots = np.searchsorted(self.wanted, likely).clip(max=len(self.wanted) - 1)
        exact = self.wanted[slots] == likely
        self.found[slots[exact]] = True
        matches[matches.copy()] = exact
        return matches

    def is_leak(self, has_targets: bool, coincidence: Coincidence) -> bool:
        """More matches than chance explains."""
        hits, held = int(self.found.sum()), len(self.wanted)
        if not hits:
            return False
        chance = coincidence.of_finding_a_run(self.length, np.concatenate(self.own))
        if not is_beyond_chance(hits, held, chance):
            return False
        share = hits / held
        if self.inputs_only:  # the first held-out windows may rightly look back
            return hits >= 10 and share >= 0.9 if has_targets else hits >= 2 and share > 0.5
        if self.length == 1:
            return hits >= 2 and share >= 0.5
        return hits >= 3 or share >= 0.25 or (not chance and hits * self.length >= 4)


@_SPLIT_LEAK
class SplitLeak(Tracker):
    def start(self) -> None:
        self._thread: Thread | None = None
        self._searches: list[_Search] = []
        self._roles: set[Role] = set()
        self._relevant = False
        self._coincidence = Coincidence()

    def add(self, rows: CheckedRows) -> None:
        self._relevant |= rows.input is not None and rows.facts.task != "generation"
        if not self.run.held_out or rows.content is None or not rows.content.values.size:
            return
        if not self._searches:
            self._read_held_out(rows)
        # Later passes repeat the first, which would look like repeats by chance.
        in_first_pass = self.run.passes_of(rows) == 0
        windows = windows_of(rows)
        if self._thread is None or windows is None:
            search, hashes = self._searches[0], row_hashes(rows, self._roles)
            search.own.append(hashes[in_first_pass])
            if len(search.wanted):
                search.tally.add(rows, Hit(rows.name, search.look(hashes), "rows"))
            return
        series = self._thread.series(*windows)
        for search in self._searches:
            if not len(search.wanted) or search.length > series.shape[1]:
                continue
            search.own.append(search.closing_runs(series[in_first_pass], rows.width))
            matches = search.look(run_hashes(series, search.length))
            if matches.any():
                cells = np.zeros((rows.count, rows.width), bool)
                row, start = np.nonzero(matches)
                cells[row, np.minimum(start + search.length, rows.width) - 1] = True
                noun = "windows" if search.inputs_only else "targets"
                search.tally.add(rows, Hit(rows.name, cells, noun))

    def _read_held_out(self, training: CheckedRows) -> None:
        self._searches = [_Search(_RUNS[0])]
        if windows := windows_of(training):
            self._thread = Thread.of(*windows)
            self._coincidence = Coincidence.of(self._thread.series(*windows))
            lengths = sorted({min(run, max(training.width, 2)) for run in _RUNS}, reverse=True)
            self._searches = [_Search(length) for length in lengths]
            # Without targets in the run, only half a window is sure to lie in a neighbour.
            halves = {min(length, max(3, training.width // 2)) for length in lengths if length > 2}
            self._searches += [_Search(length, inputs_only=True) for length in halves]
        assert self.run.held_out is not None
        for rows in self.run.held_out():
            if self._thread is None:
                # A dataset lacks the fields that a loader's collator adds.
                self._roles = self._roles or content_roles(training) & content_roles(rows)
                self._searches[0].held.append(row_hashes(rows, self._roles))
            elif windows := windows_of(rows):
                series = self._thread.series(*windows)
                for search in self._searches:
                    search.held.append(search.closing_runs(series, rows.width))
        for search in self._searches:
            search.begin()

    def conclude(self) -> Verdict:
        if not self.run.held_out:
            return Needs("held_out") if self._relevant else None
        has_targets = self._thread is not None and self._thread.first_new is not None
        for search in self._searches:
            if search.tally.hit and search.is_leak(has_targets, self._coincidence):
                noun = "held-out " + search.tally.hit.what.removesuffix("s")
                often = f"{search.found.sum():,} of {counted(len(search.wanted), noun)}"
                return search.tally.verdict(f"The training data holds {often}", self.run.unit)
        return self.run.unread
