"""A fault that counts only if enough of the data has it."""

from collections.abc import Sequence

from batchlens.checks.rows import CheckedRows, Hit
from batchlens.checks.tally import FaultTally
from batchlens.checks.tracker import Tracker, Verdict
from batchlens.core.arrays import Bools
from batchlens.core.wording import counted


class ShareTracker(Tracker):
    """`add` is given every text, and calls `count`."""

    NOUN = "row"
    MORE_THAN = 0.0
    FEWEST = 1

    def start(self) -> None:
        self.tally = FaultTally()
        self.found = self.judged = 0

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
            return None
        often = f"{self.found:,} of {counted(self.judged, self.NOUN)}"
        return self.tally.verdict(f"{hit.what} in {often}", self.run.unit)
