"""A check that needs every batch before it can speak."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass

from batchlens.checks.rows import Rows
from batchlens.checks.tally import Diagnosis
from batchlens.core.finding import Skipped
from batchlens.core.sources import Sampling

Verdict = Diagnosis | Skipped | None


@dataclass
class Run:
    """What is known about the batches as a whole. The counts and `sampling` are final last."""

    sampling: Sampling
    # The names of the facts that were inferred, not stated.
    inferred: Collection[str]
    passes: Sequence[int] | None
    held_out: Callable[[], Iterator[Rows]] | None
    rows: int = 0
    batches: int = 0

    @property
    def unit(self) -> str:
        return "item" if self.sampling.of_items else "batch"


class Tracker(ABC):
    def __init__(self, run: Run) -> None:
        self.run = run
        self.start()

    @abstractmethod
    def start(self) -> None:
        """Set up the running totals."""

    @abstractmethod
    def add(self, rows: Rows) -> None: ...

    @abstractmethod
    def conclude(self) -> Verdict: ...
