"""A check that needs every batch before it can speak."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from batchlens.checks.rebuilt import Rebuilder
from batchlens.checks.rows import CheckedRows, Hit, Needs
from batchlens.checks.tally import Diagnosis, FaultTally
from batchlens.core.arrays import Bools, Ints
from batchlens.core.batch import Batch
from batchlens.core.captured.sources import Sampling
from batchlens.core.measured import Measured
from batchlens.core.wording import counted

Verdict = Diagnosis | Needs | None


@dataclass
class RunInfo:
    """What is known about the batches as a whole. The counts and `sampling` are final last."""

    sampling: Sampling
    # The names of the facts that were inferred, not stated.
    inferred: Collection[str]
    passes: Sequence[int] | None
    held_out: Callable[[], Iterator[CheckedRows]] | None
    measured: Measured = field(default_factory=Measured)
    is_held_out_whole: bool = True
    rows: int = 0
    batches: int = 0
    # Each batch's rank, where all the ranks of a run are there.
    ranks: Sequence[int] | None = None

    @property
    def unit(self) -> str:
        return "item" if self.sampling.of_items else "batch"

    @property
    def unread(self) -> Needs | None:
        """Why finding no leak would prove nothing."""
        if self.sampling.is_partial:
            return Needs("all the training data")
        return None if self.is_held_out_whole else Needs("all the held-out data")

    @cached_property
    def rebuilder(self) -> Rebuilder:
        """Of the one series that all the checks of leaks share."""
        return Rebuilder(self.held_out)

    def passes_of(self, rows: CheckedRows) -> Ints:
        """For each row, the pass over the data that it belongs to, with the first as 0."""
        if self.passes is None:
            return np.zeros(rows.count, int)
        of_batches = [self.passes[number] - self.passes[0] for number in rows.block.numbers]
        return np.resize(np.repeat(of_batches, rows.batch_size), rows.count)


class Tracker:
    """By default it reports what `add` put into `tally`, or else what it `needs`."""

    def __init__(self, run: RunInfo) -> None:
        self.run, self.tally = run, FaultTally()
        self.needs: Needs | None = None
        self.start()

    def start(self) -> None:
        """Set up the running totals."""

    def add_items(self, numbers: range, item: Batch) -> None:
        """A dataset's items that are like this one, which is as it was returned."""

    def add_texts(self, texts: Sequence[CheckedRows]) -> None:
        self.add(texts[0])

    def add(self, rows: CheckedRows) -> None:
        """The rows of the first text."""

    def conclude(self) -> Verdict:
        run = self.run
        return self.tally.counted_in(run.rows, run.batches, run.unit) or self.needs


class ShareTracker(Tracker):
    """For a fault that counts only if enough of the data has it. `add` is given every text."""

    NOUN, MORE_THAN, FEWEST = "row", 0.0, 1
    found = judged = 0

    def add_texts(self, texts: Sequence[CheckedRows]) -> None:
        for rows in texts:
            self.add(rows)

    def count(self, rows: CheckedRows, hit: Hit, found: Bools, judged: int) -> None:
        self.judged += judged
        if found.any():
            self.found += int(found.sum())
            self.tally.add(rows, hit)

    def conclude(self) -> Verdict:
        hit = self.tally.hit
        if hit is None or self.found < self.FEWEST or self.found <= self.MORE_THAN * self.judged:
            return self.needs
        often = f"{self.found:,} of {counted(self.judged, self.NOUN)}"
        return self.tally.verdict(f"{hit.what} in {often}", self.run.unit)
