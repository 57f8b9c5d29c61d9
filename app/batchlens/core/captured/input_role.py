"""Whether the inputs are token ids or measurements."""

import re
from collections.abc import Sequence

import numpy as np

from batchlens.core.arrays import Array
from batchlens.core.batch import Field, Role
from batchlens.core.batch.polarity import is_binary
from batchlens.core.recipe.settings.facts import Facts

_LANGUAGE_TASKS = ("causal-lm", "masked-lm", "generation")
_FEWEST_DISTINCT_IDS = 4
_EXACTLY_LINEAR = 0.99999


def input_role(field: Field, named: Role | None, others: Sequence[Field], facts: Facts) -> Role:
    values = field.values
    if values.ndim > 2 and values.shape[2] > 1 and values.dtype.kind == "f":
        return Role.VALUES
    if named is Role.IDS:
        return Role.IDS
    is_language = facts.task in _LANGUAGE_TASKS
    if facts.task == "forecast" or (values.ndim > 2 and not is_language):
        return Role.VALUES
    of_tokens = is_language or facts.vocab_size is not None or facts.pad_id is not None
    if values.dtype.kind != "f":
        measured = (
            facts.mask_value is not None or ((values < 0) & (values != facts.ignore_id)).any()
        )
        return Role.VALUES if measured and not of_tokens else Role.IDS
    if re.search("value|feature|embed", field.name):
        return Role.VALUES
    wholes = [other.values for other in others if other.values.dtype.kind in "iu"]
    texts = [whole for whole in wholes if whole.ndim == 2 and not is_binary(whole)]
    # A waveform swings below zero, and the vocabulary is then that of its transcript.
    owns_vocabulary = (values >= 0).all() or (facts.vocab_size is not None and not texts)
    is_ids = is_language or (of_tokens and owns_vocabulary)
    return Role.IDS if is_ids or any(_is_rescaled(values, text) for text in texts) else Role.VALUES


def _is_rescaled(values: Array, labels: Array) -> bool:
    """Whether the floats are the labels on another scale, as they stand or one step behind."""
    if values.shape != labels.shape:
        return False
    for floats, ids in ((values, labels), (values[:, 1:], labels[:, :-1])):
        kept = (ids >= 0) & np.isfinite(floats)
        floats, ids = floats[kept], ids[kept]
        can_tell = min(len(np.unique(floats)), len(np.unique(ids))) >= _FEWEST_DISTINCT_IDS
        if can_tell and np.corrcoef(floats, ids)[0, 1] > _EXACTLY_LINEAR:
            return True
    return False
