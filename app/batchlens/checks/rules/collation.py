"""What a collator did to the labels that a dataset's items came with."""

from collections.abc import Iterable, Sequence

import numpy as np

from batchlens.checks.registry import RULES, WARNING, Rule
from batchlens.core.arrays import Array
from batchlens.core.batch import Batch, Role
from batchlens.core.batch.field_names import is_label_name
from batchlens.core.batch.labels import read_labels
from batchlens.core.captured.interpretation import Interpretation
from batchlens.core.finding import Finding, Place
from batchlens.core.wording import counted

Rule(
    "labels-overwritten",
    WARNING,
    effect="What the dataset masked is trained after all, such as the prompt.",
    fix="Use a collator that keeps the labels, such as DataCollatorForSeq2Seq. "
    "DataCollatorForLanguageModeling copies them from the input ids.",
)


def overwritten_labels(
    collated: Iterable[tuple[Sequence[Batch], Batch]], interpretation: Interpretation
) -> list[Finding]:
    """`collated` has the first items of a dataset in groups, each with the batch made of it."""
    facts, struck, seen, name = interpretation.facts, [], 0, ""
    for items, raw in collated:
        batch = interpretation.with_roles(raw)
        labels = read_labels(batch, facts)
        # Masked-LM collators draw their own labels, and packing ones join the rows.
        is_copy = labels is not None and labels.offset is not None and facts.task != "masked-lm"
        if labels is None or not is_copy or len(labels.values) != len(items):
            continue
        assert labels.real is not None
        assert labels.tokens is not None
        name = labels.field.name
        for row, item in enumerate(items):
            trained = labels.values[row, labels.trained[row]]
            trained = trained[trained != facts.pad_id]
            own = _own_labels(item, facts.ignore_id)
            # A collator may pad, cut, shift and mask labels, or add a start and an end.
            if own is not None and _has_more(trained, own[own != facts.pad_id], labels.tokens[row]):
                struck.append(seen + row)
        seen += len(items)
    if not struck or batch.field(Role.DECODER_IDS):
        return []
    message = (
        f"The collator replaces the dataset's {name} with the input ids in {len(struck):,} of "
        f"the first {counted(seen, 'item')}; first at item {struck[0]:,}."
    )
    return [RULES["labels-overwritten"].finding(message, [Place(field=name)])]


def _own_labels(item: Batch, ignore_id: int) -> Array | None:
    """Those that are trained, where the item has one for each step."""
    for field in item.fields:
        if is_label_name(field.name) and field.values.ndim == 1 and field.values.dtype.kind == "i":
            return np.asarray(field.values[field.values != ignore_id])
    return None


def _has_more(trained: Array, own: Array, tokens: Array) -> bool:
    """Whether the batch trains tokens that the item did not, and is no join of its fields."""
    added = np.count_nonzero(~np.isin(trained, own))
    return bool(added > 2 or len(trained) > len(own) + 2) and bool(np.isin(trained, tokens).any())
