"""Faults that the model shows. `pytorch/experiments.py` finds most of them."""

import numpy as np

from batchlens.checks.registry import ERROR, WARNING, Rule
from batchlens.checks.rows import CheckedRows, Hit, Outcome
from batchlens.core.batch import Role
from batchlens.core.batch.documents import spread_over_rows

_WRONG_MASK = ("mask-inverted", "float-mask-added", "axes-swapped")

Rule(
    "padding-changes-output",
    ERROR,
    effect="A row's result depends on how long the other rows of its batch are, so the model "
    "behaves differently on a single example.",
    fix="Give the mask to every attention layer, and pool over real steps only. After an RNN, "
    "take the output at length - 1, or use pack_padded_sequence.",
    explained_by=(*_WRONG_MASK, "padding-attended", "length-mismatch", "sees-future"),
)
Rule(
    "documents-leak",
    ERROR,
    effect="The model learns from unrelated text before each document, which it will not have "
    "when it is used.",
    fix="With Hugging Face models, pass position_ids with no attention_mask, and use_cache=False. "
    "If the model ignores the borders, as recurrent layers do, pad instead of packing.",
    explained_by=(*_WRONG_MASK, "packing-mismatch", "bad-boundaries"),
)
Rule(
    "sees-future",
    ERROR,
    effect="The model can read the answer. Its loss falls quickly, and it fails when it has to "
    "generate or forecast.",
    fix="Give attention a causal mask (is_decoder=True for BERT-like models), make RNNs "
    "one-directional, and pad convolutions on the left only.",
    explained_by=_WRONG_MASK,
)
Rule(
    "wrong-tokenizer",
    WARNING,
    effect="The ids mean other tokens to the model, so what it has learned is of no use.",
    fix="Load the tokenizer from the model's own checkpoint, and tokenize again: a cached dataset "
    "keeps its old ids.",
    explained_by=("id-out-of-range", "label-shift"),
)


@Rule(
    "too-long-for-model",
    ERROR,
    effect="A table of positions raises an index error. Other models carry on, at positions that "
    "they were not built for.",
    fix="Truncate the rows to the model's length, or use a model with more positions.",
)
def too_long_for_model(rows: CheckedRows) -> Outcome:
    most = rows.facts.max_positions
    if most is None or rows.input is None or rows.width <= most:
        return None
    field = rows.batch.field(Role.POSITIONS)
    positions = None if field is None else spread_over_rows(field, rows.attended)
    if positions is not None:
        cells = positions - positions.min() >= most
    elif rows.facts.absolute_positions:  # a table has to hold the padded steps too
        cells = rows.present & (np.arange(rows.width) >= most)
    else:
        cells = rows.attended & (rows.attended.cumsum(1) > most)
    what = f"The steps outrun the model's {most:,} positions"
    return Hit(rows.name, cells, what, None if rows.facts.absolute_positions else WARNING)
