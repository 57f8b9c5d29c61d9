"""A run as one row for each forward call: its loss, and a few numbers about its batch."""

import math
from bisect import bisect_left
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from batchlens.core.arrays import Array, Ints
from batchlens.core.batch import Batch, Role
from batchlens.core.batch.labels import read_labels
from batchlens.core.batch.steps import real_steps
from batchlens.core.recipe.settings.facts import Facts
from batchlens.core.wording import counted

_MOST_DESCRIBED = 100


class BatchNumbers(NamedTuple):
    """NaN where one does not apply."""

    rows: float = math.nan
    # The mean number of real steps in a row.
    length: float = math.nan
    # The share of all steps that is padding, and the share of the real ones with a label.
    padding: float = math.nan
    trained: float = math.nan
    # The largest magnitude among the float inputs and targets.
    largest: float = math.nan


# Recordings store this as it is. `step` is the optimizer's, from 1; `rise` is 0 unless a spike.
# `worst_row` is -1 unless there was a loss for each row.
CALL = np.dtype(
    [("step", "<i8"), ("loss", "<f8"), ("rise", "<f8"), ("has_loss", "u1"), ("worst_row", "<i4")]
    + [(name, "<f4") for name in BatchNumbers._fields]
)


def blank_calls(count: int) -> Array:
    return np.full(count, np.array((0, math.nan, 0, 0, -1, *BatchNumbers()), CALL))


def numbers_of(batch: Batch, facts: Facts) -> BatchNumbers:
    """`batch` has its roles."""
    if not batch.fields:
        return BatchNumbers()
    floats = [
        field.values
        for field in batch.fields
        if field.role in (Role.VALUES, Role.TARGETS) and field.values.dtype.kind == "f"
    ]
    sizes = [np.fmax.reduce(np.abs(values), None, initial=math.nan) for values in floats]
    largest = min(float(np.fmax.reduce([math.nan, *sizes])), float(np.finfo("f4").max))
    real = real_steps(batch, facts)
    if real is None or not real.size:
        return BatchNumbers(batch.size, largest=largest)
    count, trained = int(np.count_nonzero(real)), math.nan
    if labels := read_labels(batch, facts, real):
        counted = (
            labels.trained if labels.real is None or labels.of_decoder else labels.trained[real]
        )
        trained = int(np.count_nonzero(counted)) / max(counted.size, 1)
    return BatchNumbers(len(real), count / len(real), 1 - count / real.size, trained, largest)


@dataclass(frozen=True, eq=False)
class CallLog:
    # Arrays of `CALL`, in which the index is the iteration.
    by_rank: Mapping[int, Array]
    # The iteration and the rank of each batch of the feed, in order.
    kept: Sequence[tuple[int, int]]

    @cached_property
    def worst(self) -> tuple[Array, Ints]:
        """For each iteration, the call with the worst spike or else loss, and its rank."""
        (rank, calls), *others = sorted(self.by_rank.items(), key=lambda own: -len(own[1]))
        calls, ranks = calls.copy() if others else calls, np.full(len(calls), rank)
        for rank, own in others:
            best = calls[: len(own)]
            is_tied = own["rise"] == best["rise"]
            is_worse = np.where(is_tied, own["loss"] > best["loss"], own["rise"] > best["rise"])
            best[is_worse], ranks[: len(own)][is_worse] = own[is_worse], rank
        return calls, ranks

    @cached_property
    def spikes(self) -> Ints:
        """An iteration and a rank in each row, worst first."""
        places, rises = [], []
        for rank, calls in self.by_rank.items():
            iterations = np.flatnonzero(calls["rise"] > 0)
            places.append(np.column_stack([iterations, np.full(len(iterations), rank)]))
            rises.append(calls["rise"][iterations])
        spikes = np.concatenate(places)
        return spikes[np.lexsort((spikes[:, 0], -np.concatenate(rises)))]

    def batch_of(self, iteration: int, rank: int) -> int | None:
        """The call's index in the feed; None if its tensors were not kept."""
        index = bisect_left(self.kept, (iteration, rank))
        return index if (iteration, rank) in self.kept[index : index + 1] else None

    def call(self, iteration: int, rank: int) -> Any:
        own = self.by_rank[rank][iteration : iteration + 1]
        return (own if len(own) else blank_calls(1))[0]

    def describe(self) -> dict[str, Any]:
        return {
            "calls": max(map(len, self.by_rank.values())),
            "spike_count": len(self.spikes),
            "spikes": [self._spike(*place) for place in self.spikes[:_MOST_DESCRIBED].tolist()],
        }

    def spikes_in_words(self) -> str:
        """For a report, which may be all that one has without a window."""
        worst = self._spike(*self.spikes[0].tolist())
        loss = worst.get("not_finite") or f"{worst['loss']:.4g}"
        named = ("iteration", "batch", "row") if worst["batch"] else ("iteration",)
        place = ", ".join(f"{name} {worst[name]:,}" for name in named if name in worst)
        return f"The loss has {counted(len(self.spikes), 'spike')}; the worst is {loss} at {place}."

    def _spike(self, iteration: int, rank: int) -> dict[str, Any]:
        call, index = self.call(iteration, rank), self.batch_of(iteration, rank)
        loss = float(call["loss"])
        return {
            "iteration": iteration,
            # JSON has no NaN.
            **({"loss": loss} if math.isfinite(loss) else {"loss": None, "not_finite": str(loss)}),
            "step": int(call["step"]),
            "rank": rank,
            **({"row": int(call["worst_row"])} if call["worst_row"] >= 0 else {}),
            "batch": None if index is None else index + 1,
        }


def outcome_of(call: Any) -> str:
    """Such as "loss 7.31 (spike)"."""
    if not call["has_loss"]:
        return "no loss"
    return f"loss {call['loss']:.4g}" + (" (spike)" if call["rise"] > 0 else "")
