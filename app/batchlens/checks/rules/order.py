"""Faults in which rows come, and in what order."""

import math
from collections import Counter

import numpy as np

from batchlens.checks.chance import ROWS_BEYOND_CHANCE, copies_of_each, surprise
from batchlens.checks.hashing import Hashes, row_hashes, scrambled
from batchlens.checks.registry import MOST_PLACES, WARNING, Rule
from batchlens.checks.rows import CheckedRows, Hit, Needs
from batchlens.checks.tally import Diagnosis, describe_place
from batchlens.checks.tracker import Tracker, Verdict
from batchlens.core.arrays import Array
from batchlens.core.batch import Field, Role
from batchlens.core.batch.masks import is_binary
from batchlens.core.finding import Place
from batchlens.core.wording import counted

_ODDS_AGAINST_CHANCE = 2000
_EXCESS_SHARE = 0.2
# Rows made of so few values repeat by chance, unless many different ones all do.
_FEW_VALUES = 3
_SAMPLED_ROWS = 8


@Rule(
    "poorly-shuffled",
    WARNING,
    effect="Each step pulls the model towards one class, and it forgets the others.",
    fix="Shuffle the examples before batching, with a buffer as large as the data.",
    explained_by=("duplicate-rows",),
)
class PoorlyShuffled(Tracker):
    def start(self) -> None:
        self._classes: Counter[float] = Counter()
        self._sizes: Counter[int] = Counter()
        self._pure = 0
        self._regresses = False

    def add(self, rows: CheckedRows) -> None:
        field = rows.batch.field(Role.CLASSES) or self._binary_targets(rows)
        if field is None or rows.batch_size < 2 or rows.facts.training is False:
            return
        if rows.facts.training is None:
            self.needs = Needs("training")
            return
        if len(field.values) != rows.count or not field.values.size:
            return
        classes: Array = field.values.reshape(rows.count, -1)
        if classes.shape[1] > 1 and (classes.sum(1) != 1).any():
            return  # several labels to a row
        classes = classes.argmax(1) if classes.shape[1] > 1 else classes[:, 0]
        self._classes.update(classes.tolist())
        by_batch = classes.reshape(-1, rows.batch_size)
        pure = (by_batch == by_batch[:, :1]).all(1)
        self._sizes[rows.batch_size] += len(pure)
        self._pure += int(pure.sum())
        if pure.any():
            self.tally.add(rows, Hit(field.name, pure.repeat(rows.batch_size), ""))

    def _binary_targets(self, rows: CheckedRows) -> Field | None:
        """A binary classifier's loss takes its two classes as floats."""
        field = rows.batch.field(Role.TARGETS)
        if field is None or field.values.size != rows.count or rows.facts.task is not None:
            return None
        self._regresses |= not is_binary(field.values)
        return None if self._regresses else field

    def conclude(self) -> Verdict:
        batches = self._sizes.total()
        if self._regresses:
            return None
        if not self._pure:
            return self.needs
        if len(self._classes) == 1:
            needs = "a larger limit, since every row so far has the same class"
            return Needs(needs) if self.run.sampling.is_partial else None
        shares = np.array(list(self._classes.values())) / self._classes.total()
        expected = sum(count * float((shares**size).sum()) for size, count in self._sizes.items())
        chance, seen = expected / batches, self._pure / batches
        if self._pure < 2 or seen - chance < _EXCESS_SHARE * (1 - chance):
            return None
        if batches * surprise(seen, chance) < math.log(_ODDS_AGAINST_CHANCE):
            return None
        statement = (
            f"{self._pure:,} of {counted(batches, 'batch', 'batches')} hold a single class, "
            f"where a shuffle would give about {expected:,.1f}"
        )
        return self.tally.verdict(statement, self.run.unit)


@Rule(
    "duplicate-rows",
    WARNING,
    effect="An epoch is several epochs, with the repeats close together.",
    fix="In an IterableDataset give each worker its own share, using get_worker_info(). In a "
    "distributed run, use a DistributedSampler.",
    explained_by=("identical-pair",),
)
class DuplicateRows(Tracker):
    def start(self) -> None:
        self._hashes: list[Hashes] = []
        # For each array of hashes: its batches' numbers, and their size.
        self._origins: list[tuple[list[int], int]] = []
        self._field = ""
        self._values: set[float] = set()

    def add(self, rows: CheckedRows) -> None:
        if not rows.content or rows.facts.training is False or rows.facts.task == "generation":
            return
        if rows.facts.training is None:
            self.needs = Needs("training") if self.run.batches > 1 else None
            return
        self._hashes.append(row_hashes(rows) + scrambled(self.run.passes_of(rows)))
        self._origins.append((rows.block.numbers, rows.batch_size))
        self._field = rows.name
        if len(self._values) <= _FEW_VALUES:
            self._values.update(
                np.unique(rows.content.values[:_SAMPLED_ROWS])[: _FEW_VALUES + 1].tolist()
            )

    def conclude(self) -> Verdict:
        if not self._hashes:
            return self.needs
        hashes = np.concatenate(self._hashes)
        distinct, counts = np.unique(hashes, return_counts=True)
        if len(distinct) < (2 if len(self._values) > _FEW_VALUES else ROWS_BEYOND_CHANCE):
            return None
        if (times := copies_of_each(counts)) == 1:
            return None
        repeated = int(counts[counts > 1].sum())
        first = hashes[np.isin(hashes, distinct[counts == times], kind="sort")][0]
        twins = np.flatnonzero(hashes == first)[:MOST_PLACES]
        places = sorted(map(self._place, twins.tolist()), key=lambda p: (p.batch, p.row))
        one, other = (describe_place(place, self.run.unit) for place in places[:2])
        message = (
            f"Nearly every row comes {times} times in one pass: {repeated:,} of "
            f"{counted(len(hashes), 'row')} have a twin, such as {one} and {other}."
        )
        return Diagnosis(message, places)

    def _place(self, index: int) -> Place:
        for hashes, (numbers, size) in zip(self._hashes, self._origins, strict=True):
            if index < len(hashes):
                return Place(numbers[index // size], self._field, index % size)
            index -= len(hashes)
        raise IndexError(index)
