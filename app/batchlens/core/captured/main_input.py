"""Which field is the input that the others describe, and whether it holds ids or values."""

from collections.abc import Sequence

import numpy as np

from batchlens.core.arrays import Array
from batchlens.core.batch import Field, Role
from batchlens.core.batch.field_names import is_input_ids, role_by_name, words_of
from batchlens.core.batch.masks import is_square, is_switch
from batchlens.core.captured.role_table import (
    EDGE,
    EVIDENT,
    HINT,
    LIKELY,
    NAME,
    NO,
    copies,
    counts_steps,
    holds_ignored,
    rises,
)
from batchlens.core.recipe.settings.facts import Facts


def input_score(field: Field, leading: Sequence[Field], facts: Facts) -> float:
    """How well it fits as the input that the others describe. Above 0, it can be that."""
    values, named = field.values, role_by_name(field.name)
    if not values.ndim or values.dtype.kind == "b":
        return NO
    is_of_inputs = named in (Role.IDS, Role.VALUES, None)
    widths = [other.values.shape[1] for other in leading if other.values.ndim == 2]
    is_over_steps = is_square(values) and (named is Role.MASK or values.shape[-1] in widths)
    is_mask_shaped = values.ndim == 2 or is_over_steps
    if (is_mask_shaped and values.size > 1 and is_switch(values)) or counts_steps(values):
        return (HINT if named is None else HINT + EDGE) if is_of_inputs else NO
    if values.ndim == 1 and widths and rises(values) and not values[0]:
        return HINT  # boundaries, or the numbers of the rows
    is_sequence = values.ndim > 1 and values.size > len(values)
    score = EVIDENT + HINT if is_sequence else 1
    if holds_ignored(values, facts):
        if any(_is_source_of(values, other) for other in leading):
            return NO
        score -= LIKELY
    if not is_of_inputs:
        return score - LIKELY
    if is_input_ids(field.name):
        return score + NAME + 1
    for_values = LIKELY if is_sequence else HINT
    return score + {Role.IDS: NAME - EDGE, Role.VALUES: for_values, None: 0}[named]


def _is_source_of(labels: Array, other: Field) -> bool:
    tokens = other.values
    is_text = tokens.ndim == 2 and tokens.dtype.kind == "i" and not is_switch(tokens)
    is_its = role_by_name(other.name) is Role.LABELS or copies(labels, tokens)
    return is_text and is_its and bool((tokens >= 0).all())


def input_role(field: Field, leading: Sequence[Field], facts: Facts) -> Role:
    """Whether the inputs are token ids or measurements."""
    values, named = field.values, role_by_name(field.name)
    is_float = values.dtype.kind == "f"
    is_language = facts.is_causal or facts.task in ("masked-lm", "generation")
    of_tokens = is_language or facts.vocab_size is not None or facts.pad_id is not None
    if facts.task == "forecast" or (is_float and (values.ndim > 2 or facts.task == "ctc")):
        return Role.VALUES
    if named is Role.IDS and not (is_float and facts.mask_value is not None):
        return Role.IDS
    if not is_float:
        is_signed = ((values < 0) & (values != facts.ignore_id)).any()
        is_measured = (facts.mask_value is not None or is_signed) and not of_tokens
        return Role.VALUES if is_measured or (values.ndim > 2 and not is_language) else Role.IDS
    if words_of(field.name) & {"value", "values", "feature", "features", "embeds", "embeddings"}:
        return Role.VALUES
    wholes = [other.values for other in leading if other.values.dtype.kind in "iu"]
    texts = [whole for whole in wholes if whole.ndim == 2 and not is_switch(whole)]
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
        can_tell = min(len(np.unique(floats)), len(np.unique(ids))) > 3
        if can_tell and np.corrcoef(floats, ids)[0, 1] > 0.99999:
            return True
    return False
