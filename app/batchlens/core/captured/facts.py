"""The facts that the tensors prove, so that the user need not state them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from batchlens.core.arrays import Array, Bools
from batchlens.core.batch import Batch, Role
from batchlens.core.batch.field_names import words_of
from batchlens.core.batch.labels import Labels, read_labels
from batchlens.core.batch.steps import (
    Evidence,
    by_step,
    extent,
    find_real_steps,
    input_field,
    is_uniform,
    repeated_tail,
    step_field,
)
from batchlens.core.captured.intake import is_ragged_by_mistake
from batchlens.core.recipe.settings.facts import Facts


def infer_facts(sample: Sequence[Batch], facts: Facts) -> dict[str, Any]:
    """Values for the facts that are unset, from a few batches with roles."""
    found: dict[str, Any] = {}
    labelled = []
    texts = [text for batch in sample for text in batch.texts()]
    for batch in texts:
        field = input_field(batch)
        if field is None or field.role is not Role.IDS or field.values.dtype.kind not in "iu":
            continue
        ids = by_step(field)
        if ids.ndim != 2 or not ids.size or is_ragged_by_mistake(batch, field):
            continue
        real, evidence = find_real_steps(batch, field, facts)
        labels = read_labels(batch, facts, real)
        labelled += [labels] if labels else []
        if field.ragged_lengths is not None:
            continue  # what fills out these rows is not the user's
        # Lengths leave the side open, and one step alone does not show which it is.
        if evidence is Evidence.MASK or (evidence is Evidence.LENGTHS and (~real).sum(1).max() > 1):
            found = infer_from_padding(ids, real, ~real, facts) | found
        if batch is texts[0]:
            found = _from_patterns(ids, real, evidence, labels, facts) | found
    if facts.task is None and (task := _task(labelled) or _task_of_layout(sample, labelled, facts)):
        found["task"] = task
    is_causal = replace(facts, task=found.get("task", facts.task)).is_causal
    if is_causal and facts.model_shifts is None and facts.consumer == "huggingface":
        found["model_shifts"] = True
    if facts.batch_first is None and facts.consumer == "huggingface":
        found["batch_first"] = True
    return found


def infer_from_padding(ids: Array, real: Bools, padded: Bools, facts: Facts) -> dict[str, Any]:
    """The pad id is what the mask hides. If real text ends in it, it is also the end token."""
    found: dict[str, Any] = {}
    pad = facts.pad_id
    if pad is None:
        hidden = ids[padded]
        if not hidden.size or hidden[0] < 0 or not is_uniform(hidden):
            return found
        pad = found["pad_id"] = int(hidden[0])
    if not facts.eos_id and ids.shape[1] > 1:
        attended = real & (ids == pad)
        if attended.any() and not (attended[:, 1:] & attended[:, :-1]).any():
            _, end = extent(real)
            if attended[np.arange(len(ids)), end - 1].any():
                found["eos_id"] = (pad,)
    return found


def _from_patterns(
    ids: Array, real: Bools, evidence: Evidence, labels: Labels | None, facts: Facts
) -> dict[str, Any]:
    """Ids that give themselves away only by a fault that every row shares."""
    is_all_attended = evidence is Evidence.MASK and real.all()
    if facts.pad_id is None and is_all_attended:
        for turned in (ids, ids[:, ::-1]):
            tail = repeated_tail(turned)
            # What every row begins with may be a start token or an image's placeholders.
            if tail is not None and (turned is ids or not tail[:, -1].all()):
                return {"pad_id": int(turned[tail][0])}
    first, end = extent(real)
    if len(ids) < 2 or (end - first).min() < 3 or is_uniform(ids):
        return {}
    found: dict[str, Any] = {}
    rows = np.arange(len(ids))
    start, last = ids[0, first[0]], ids[rows, end - 1]
    if facts.bos_id is None and (ids[rows, first + 1] == start).all():
        only_there = np.count_nonzero(real & (ids == start)) == 2 * len(ids)
        if only_there and (ids[rows, first] == start).all():
            found["bos_id"] = int(start)
    if not facts.eos_id and labels and labels.tokens is ids and is_uniform(last):
        dropped = ~labels.trained[rows, end - 1] & labels.trained[rows, end - 2]
        # A constant token before it would be the real end token, with a newline after.
        if dropped.all() and not is_uniform(ids[rows, end - 2]) and labels.offset == 0:
            found["eos_id"] = (int(last[0]),)
    return found


def _task(labelled: Sequence[Labels]) -> str | None:
    if any(labels.of_decoder for labels in labelled):
        return "seq2seq"
    if not labelled or any(labels.tokens is None for labels in labelled):
        return None
    counts = [np.count_nonzero(labels.trained) for labels in labelled]
    copied = sum(n for n, labels in zip(counts, labelled, strict=True) if labels.offset is not None)
    # A few labels match by chance, and the more easily the more offsets are tried.
    # Masked-LM also leaves some tokens as they are, but anywhere, not up to the text's end.
    is_usual = any(
        labels.offset in (0, 1) and (labels.untrained_tails() <= 1).all() for labels in labelled
    )
    least = 3 if is_usual else 6
    if copied >= max(least, sum(counts) / 2):
        return "causal-lm"
    return "masked-lm" if _hides_tokens(labelled) else None


def _task_of_layout(
    sample: Sequence[Batch], labelled: Sequence[Labels], facts: Facts
) -> str | None:
    if sample and all(_is_transcribed(batch, facts) for batch in sample):
        return "seq2seq"
    if labelled:
        return "seq2seq" if all(_is_own_text(labels, facts) for labels in labelled) else None
    if any("advantages" in words_of(field.name) for batch in sample for field in batch.fields):
        return "rollout"
    paired = [_halves_share_prompts(batch) for batch in sample]
    return "preference" if paired and all(paired) else None


def _is_transcribed(batch: Batch, facts: Facts) -> bool:
    """Floats with a text for a decoder, which has an end token as CTC's targets do not."""
    if batch.field(Role.IDS) or (labels := read_labels(batch, facts)) is None:
        return False
    has_ends = np.isin(labels.values, facts.eos_id).any(1).all()
    return labels.real is None and bool(has_ends or facts.bos_id in facts.eos_id)


def _is_own_text(labels: Labels, facts: Facts) -> bool:
    """Targets that are padded to the inputs' width: they start at once, and end as a text does."""
    if labels.real is None or labels.offset is not None or not labels.trained[:, 0].all():
        return False
    end = extent(labels.trained)[1]
    last = labels.values[np.arange(len(end)), end - 1]
    ends_once = np.count_nonzero(np.isin(labels.values, facts.eos_id)) == len(end)
    has_own_length = (end != labels.real.sum(1)).any()
    return bool(np.isin(last, facts.eos_id).all() and ends_once and has_own_length)


def _halves_share_prompts(batch: Batch) -> bool:
    """Whether each row of the first half has the untrained start of its twin in the second."""
    field = input_field(batch)
    if field is None or field.role is not Role.IDS or len(batch.texts()) > 1:
        return False
    ids = by_step(field)
    mask = step_field(batch, ids.shape, Role.LOSS_MASK)
    if mask is None or len(ids) % 2 or len(ids) < 4 or batch.field(Role.CLASSES):
        return False
    prompts = ids * (by_step(mask).cumsum(1) == 0)
    first, second = np.split(prompts, 2)
    return np.array_equal(first, second) and not is_uniform(first)


def _hides_tokens(labelled: Sequence[Labels]) -> bool:
    """Whether most labels stand under one input id that occurs nowhere else."""
    if any((labels.trained > labels.real).any() for labels in labelled if labels.real is not None):
        return False
    pairs = [(labels.tokens, labels.trained) for labels in labelled if labels.tokens is not None]
    under = np.concatenate([tokens[trained] for tokens, trained in pairs])
    if len(under) < 2:
        return False
    ids, counts = np.unique(under, return_counts=True)
    commonest = ids[counts.argmax()]
    elsewhere = any((tokens[~trained] == commonest).any() for tokens, trained in pairs)
    is_sparse = 2 * len(under) < sum(tokens.size for tokens, _ in pairs)
    return is_sparse and not elsewhere and counts.max() >= max(2, len(under) / 2)
