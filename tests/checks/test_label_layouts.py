import numpy as np
import pytest

import batchlens
from tests.checks.making import (
    CAUSAL,
    IDS,
    IGNORE,
    PAD,
    alarms,
    causal,
    only_finding,
    padded,
    texts,
    unlabelled,
)


def test_each_choice_is_checked_as_a_row():
    batch = {
        name: rows.reshape(2, 3, -1)
        for name, rows in unlabelled(texts(lengths=(4, 9, 2, 6, 7, 3))).items()
    }
    batch["labels"] = np.array([2, 0])
    assert alarms(batch, **IDS) == []
    batch["attention_mask"][1] = 1
    assert alarms(batch, **IDS) == ["padding-attended"]


def test_flat_labels_are_given_their_rows():
    batch = causal()
    assert batchlens.check(batch | {"labels": batch["labels"].ravel()}, **CAUSAL).unchecked == []
    assert alarms(batch | {"labels": batch["input_ids"].ravel()}, **CAUSAL) == ["padding-in-loss"]


def test_shift_labels_override_the_labels():
    batch = causal()
    right = np.roll(np.where(np.arange(11), batch["labels"], IGNORE), -1, axis=1)
    assert alarms(batch | {"shift_labels": right}, **CAUSAL) == []
    assert alarms(batch | {"shift_labels": batch["labels"]}, **CAUSAL) == ["label-shift"]


def test_the_remainder_of_wrapped_packing_is_a_note():
    rows = [*texts(lengths=[8] * 7), [60]]
    assert only_finding(causal(rows), **CAUSAL).severity == "note"
    assert alarms(causal([*rows, [61]]), **CAUSAL) == ["no-targets"]


def test_an_attention_mask_with_a_loss_masks_name():
    batch = {"input_ids": padded(texts(), PAD), "loss_mask": np.ones((5, 11), int)}
    assert alarms(batch, **IDS) == ["padding-attended"]
    skipped = batchlens.check(batch | {"labels": causal()["labels"]}, **IDS).skipped
    assert "loss_mask" in {each.code: each.needs for each in skipped}["padding-attended"]


def test_targets_as_wide_as_their_inputs_are_a_text_of_their_own():
    batch = unlabelled() | {"labels": padded(texts(3, (2, 5, 3, 3, 1), start=()), IGNORE, width=11)}
    assert batchlens.check(batch, **IDS).inferred["task"] == "seq2seq"


def test_a_dict_of_splits_is_refused():
    with pytest.raises(batchlens.InputError, match="held_out"):
        batchlens.check({"train": causal(), "validation": causal()})


def test_positions_that_start_at_two_in_a_document_of_one_token():
    batch = {
        "input_ids": np.array([[50, 71, 62, 93, 84, 55]]),
        "cu_seqlens": np.array([0, 3, 4, 6]),
    }
    assert alarms(batch | {"position_ids": np.array([[2, 3, 4, 2, 2, 3]])}) == []
