"""A check that needs every batch before it can speak."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from batchlens.checks.rows import CheckedRows
from batchlens.checks.tally import Diagnosis
from batchlens.core.arrays import Ints
from batchlens.core.captured.sources import Sampling
from batchlens.core.finding import Skipped

Verdict = Diagnosis | Skipped | None


@dataclass
class RunInfo:
    """What is known about the batches as a whole. The counts and `sampling` are final last."""

    sampling: Sampling
    # The names of the facts that were inferred, not stated.
    inferred: Collection[str]
    passes: Sequence[int] | None
    held_out: Callable[[], Iterator[CheckedRows]] | None
    held_out_sampling: Sampling
    rows: int = 0
    batches: int = 0

    @property
    def unit(self) -> str:
        return "item" if self.sampling.of_items else "batch"

    def passes_of(self, rows: CheckedRows) -> Ints:
        """For each row, the pass over the data that it belongs to, with the first as 0."""
        if self.passes is None:
            return np.zeros(rows.count, int)
        of_batches = [self.passes[number] - self.passes[0] for number in rows.block.numbers]
        return np.resize(np.repeat(of_batches, rows.batch_size), rows.count)


class Tracker(ABC):
    def __init__(self, run: RunInfo) -> None:
        self.run = run
        self.start()

    @abstractmethod
    def start(self) -> None:
        """Set up the running totals."""

    @abstractmethod
    def add(self, rows: CheckedRows) -> None: ...

    @abstractmethod
    def conclude(self) -> Verdict: ...
