"""Faults in the shapes of fields and the structure of items."""

from collections import Counter

import numpy as np

from batchlens.checks.registry import ERROR, MOST_PLACES, NOTE, Rule
from batchlens.checks.rows import CheckedRows, Hit, Needs, Outcome, called
from batchlens.checks.tally import Diagnosis
from batchlens.checks.tracker import Tracker, Verdict
from batchlens.core.batch import Axis, Batch, Role
from batchlens.core.captured.intake import is_ragged_by_mistake
from batchlens.core.errors import Remedy
from batchlens.core.finding import Place
from batchlens.core.wording import counted

_Structure = frozenset[tuple[str, int, str]]
_MOST_STRUCTURES = 64


@Rule(
    "ragged",
    ERROR,
    effect="The field cannot become a tensor, and its steps do not line up with the others.",
    fix="Pad this field in the collator too. Pad labels with the ignore id.",
)
def ragged(rows: CheckedRows) -> list[Hit]:
    hits = []
    for field in rows.batch.fields:
        lengths = field.ragged_lengths
        if lengths is None or not is_ragged_by_mistake(rows.batch, field):
            continue
        if field.role is Role.BOUNDARIES or field.values.dtype.kind in "US":
            continue
        # Lists that merely ride along, such as answer spans, are never made into tensors.
        per_step = field.role is not Role.OTHER or np.array_equal(lengths, rows.lengths)
        what = (
            f"{called(field.name)} has rows of {lengths.min():,} to {lengths.max():,} steps, "
            "and falls short of the longest"
        )
        severity = None if per_step or rows.input is None else NOTE
        hits.append(Hit(field.name, lengths < lengths.max(), what, severity))
    return sorted(hits, key=lambda hit: hit.severity is not None)


@Rule(
    "missing-feature-axis",
    ERROR,
    effect="A recurrent layer takes this for one sequence, with the rows as its steps. It raises "
    "only if input_size differs from the length.",
    fix="Add the feature axis with unsqueeze(-1).",
)
def missing_feature_axis(rows: CheckedRows) -> Outcome:
    field = rows.input
    if field is None or field.role is not Role.VALUES or field.values.ndim != 2:
        return None
    if rows.facts.consumer != "rnn":
        return None if rows.facts.consumer else Needs("consumer")
    signature = rows.as_given(field).signature()
    return Hit(field.name, None, f"{called(field.name)} is {signature}, with no feature axis,")


@Rule(
    "axes-swapped",
    ERROR,
    effect="The model reads rows as steps, and so mixes unrelated examples.",
    fix="Transpose the first two axes, or give the layer the other batch_first.",
)
def axes_swapped(rows: CheckedRows) -> Outcome:
    field, declared = rows.input, rows.facts.batch_first
    if field is None or Axis.BATCH not in field.axes:
        return None
    is_batch_first = field.axes[0] is Axis.BATCH
    if declared is None:
        matters = not is_batch_first or rows.facts.consumer in ("rnn", "torch-transformer")
        return Needs("batch_first") if matters else None
    if (
        declared == is_batch_first
        or rows.batch_size == rows.width
        or field.ragged_lengths is not None
    ):
        return None
    signature = rows.as_given(field).signature()
    wanted = "the batch axis" if declared else "the steps"
    remedy = Remedy("My model takes them as they are", {"batch_first": is_batch_first})
    what = f"{called(field.name)} is {signature}, but the model wants {wanted} first,"
    return Hit(field.name, None, what, remedy=remedy)


@Rule(
    "inconsistent-items",
    ERROR,
    effect="The collator fails, or drops fields, on whichever batch first mixes the two kinds.",
    fix="Return the same fields from every item, and filter out bad items beforehand.",
)
class ItemStructures(Tracker):
    """Counts the kinds of item that a dataset returns. Lengths may differ; nothing else may."""

    def start(self) -> None:
        self._counts: Counter[_Structure] = Counter()
        self._places: dict[_Structure, list[Place]] = {}

    def add_items(self, numbers: range, item: Batch) -> None:
        structure = frozenset(
            [
                (f.name, f.values.ndim, _kind(f.values.dtype.kind, f.values.ndim))
                for f in item.fields
            ]
        )
        if structure in self._counts or len(self._counts) < _MOST_STRUCTURES:
            self._counts[structure] += len(numbers)
            places = self._places.setdefault(structure, [])
            places += map(Place, numbers[: MOST_PLACES - len(places)])

    def conclude(self) -> Verdict:
        items = self.run.batches
        if len(self._counts) < 2:
            return None
        usual = self._counts.most_common(1)[0][0]
        odd = [structure for structure in self._counts if structure != usual]
        places = sorted((p for s in odd for p in self._places[s]), key=lambda p: p.batch or 0)
        message = (
            f"{items - self._counts[usual]:,} of {counted(items, 'item')} differ from the rest: "
            f"item {places[0].batch:,} {_difference(usual, odd[0])}."
        )
        return Diagnosis(message, places)


@Rule(
    "no-length",
    ERROR,
    effect="A DataLoader cannot draw indices from it, and raises a TypeError.",
    fix="Add __len__, or make it an IterableDataset with __iter__.",
)
class NoLength(Tracker):
    def conclude(self) -> Verdict:
        lacks_it = self.run.sampling.lacks_length
        return Diagnosis("The dataset has __getitem__ but no __len__.") if lacks_it else None


def _kind(dtype_kind: str, rank: int) -> str:
    if dtype_kind in "US":
        return "text"
    if not rank:
        return "number"
    return "float" if dtype_kind == "f" else "integer"


def _difference(usual: _Structure, odd: _Structure) -> str:
    if not odd:
        return "is None or holds no values"
    has, should = ({name: f"{rank}-D {kind}" for name, rank, kind in s} for s in (odd, usual))
    parts = [f"lacks {name}" for name in sorted(should.keys() - has.keys())]
    parts += [f"adds {name}" for name in sorted(has.keys() - should.keys())]
    parts += [
        f"has {name} as {has[name]}, not {should[name]}"
        for name in sorted(has.keys() & should.keys())
        if has[name] != should[name]
    ]
    return " and ".join(parts[:4])
