"""Batches that come again: on every rank, or in every epoch."""

import zlib
from collections import defaultdict

from batchlens.checks.registry import WARNING, Rule
from batchlens.checks.rows import CheckedRows, Needs
from batchlens.checks.tally import Diagnosis, describe_place
from batchlens.checks.tracker import Tracker, Verdict
from batchlens.core.batch import Role
from batchlens.core.batch.steps import by_step
from batchlens.core.errors import Remedy
from batchlens.core.finding import Place
from batchlens.core.recipe.settings.facts import Facts
from batchlens.core.wording import counted

# The same few batches come in the same order by chance.
_FEWEST_BATCHES = 4


class _Passes(Tracker):
    """A checksum of each batch, by its pass over the data."""

    def start(self) -> None:
        self._sums: dict[int, dict[int, int]] = defaultdict(dict)
        self._name = ""
        self._facts = Facts()

    def add(self, rows: CheckedRows) -> None:
        passes, content, facts = self.run.passes, rows.content, rows.facts
        if passes is None or content is None or passes[0] == passes[-1] or facts.training is False:
            return
        self._name, self._facts = content.name, facts
        for number, batch in zip(rows.block.numbers, rows.block.batches, strict=True):
            field, labels = batch.named(content.name), batch.field(Role.LABELS)
            assert field is not None
            values = field.values
            if facts.task == "masked-lm" and labels and labels.values.shape == values.shape:
                # Masks are drawn anew each time, and the labels hold what they hide.
                values = by_step(field).copy()
                hidden = by_step(labels) != facts.ignore_id
                values[hidden] = by_step(labels)[hidden]
            self._sums[passes[number]][number] = zlib.crc32(values.tobytes())

    def by_rank(self) -> dict[int, list[dict[int, int]]]:
        """Each rank's passes in order, and their batches in order."""
        ranks: dict[int, list[dict[int, int]]] = defaultdict(list)
        for _, sums in sorted(self._sums.items()):
            rank = self.run.ranks[min(sums)] if self.run.ranks else 0
            ranks[rank].append(dict(sorted(sums.items())))
        return ranks

    def twins(self, one: dict[int, int], other: dict[int, int]) -> tuple[list[Place], str]:
        """Two batches that are the same, and the words for them."""
        twin = {checksum: number for number, checksum in reversed(other.items())}
        first = next(number for number, checksum in one.items() if checksum in twin)
        places = [Place(first, self._name), Place(twin[one[first]], self._name)]
        return places, " and ".join(describe_place(place) for place in places)


@Rule(
    "same-across-ranks",
    WARNING,
    effect="Every rank computes the same gradient, so more ranks add cost and no data.",
    fix="Give each rank its share, with a DistributedSampler or split_dataset_by_node. If the "
    "ranks split the model and not the data, as tensor parallelism does, state "
    "ranks_share_batches.",
)
class SameAcrossRanks(_Passes):
    def conclude(self) -> Verdict:
        ranks = [
            {number: checksum for sums in passes for number, checksum in sums.items()}
            for passes in self.by_rank().values()
        ]
        if len(ranks) < 2 or self._facts.ranks_share_batches:
            return None
        orders = [list(sums.values()) for sums in ranks]
        shortest = min(map(len, orders))
        # A rank may have been stopped a batch earlier, which shifts the latest batches it kept.
        shared = set(orders[0]).intersection(*orders[1:])
        same = min(sum(checksum in shared for checksum in order) for order in orders)
        if same < 0.9 * shortest or any(order[0] != orders[0][0] for order in orders):
            return None
        if self._facts.training is None:
            return Needs("training")
        places, such_as = self.twins(*ranks[:2])
        often = f"{same:,} of {counted(shortest, 'iteration')}"
        message = f"All {len(ranks):,} ranks get the same batch in {often}, such as {such_as}."
        remedy = Remedy("My ranks split the model", {"ranks_share_batches": True})
        return Diagnosis(message, places, remedy=remedy)


@Rule(
    "same-order-every-epoch",
    WARNING,
    effect="The model meets the same batches in the same order, and can learn that order.",
    fix="Call set_epoch(epoch) on the sampler or the dataset before each epoch, and do not seed "
    "inside the loop.",
)
class SameOrderEveryEpoch(_Passes):
    def conclude(self) -> Verdict:
        epochs = next(iter(self.by_rank().values()), [])
        if len(epochs) < 2 or self._facts.shuffled is False:
            return None
        order = {checksum: step for step, checksum in enumerate(epochs[0].values())}
        compared = 0
        for later in epochs[1:]:
            # A recording keeps the first and the latest batches, so epochs may be there in part.
            steps = [order[checksum] for checksum in later.values() if checksum in order]
            is_whole = not self.run.sampling.is_partial and len(later) == len(epochs[0])
            if steps != sorted(steps) or (is_whole and len(steps) < len(later)):
                return None
            compared += len(set(steps))
        if compared < _FEWEST_BATCHES:
            return None
        if self._facts.training is None or self._facts.shuffled is None:
            return Needs("shuffled" if self._facts.training else "training")
        later = next(sums for sums in epochs[1:] if not order.keys().isdisjoint(sums.values()))
        places, such_as = self.twins(epochs[0], later)
        message = (
            f"The data is shuffled, but all {len(epochs):,} recorded epochs have one order: "
            f"{counted(compared, 'batch repeats', 'batches repeat')} the first epoch, such as "
            f"{such_as}."
        )
        return Diagnosis(message, places)
