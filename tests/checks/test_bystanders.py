"""Extra fields in a batch neither hide a fault nor raise an alarm."""

import numpy as np
import pytest

import batchlens


def batches(count, width=16):
    random = np.random.default_rng(0)
    masks = [np.arange(width)[::-1] < random.integers(4, 15, (4, 1)) for _ in range(count)]
    return [
        {"input_ids": random.integers(5, 99, mask.shape) * mask, "attention_mask": mask * 1}
        for mask in masks
    ]


def test_ids_that_are_drawn_afresh_hide_no_repeats():
    random = np.random.default_rng(1)
    twice = [b | {"negative_ids": random.integers(9999, size=(4, 5))} for b in batches(8) * 2]
    assert batchlens.check(twice, training=True).codes == ["duplicate-rows"]
    assert batchlens.check(twice[:8], held_out=twice[8:10]).codes == ["split-leak"]


def test_wide_left_padding_hides_no_repeats():
    assert batchlens.check(batches(3, 1024) * 2, training=True).codes == ["duplicate-rows"]


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("n_words", lambda batch: batch["attention_mask"].sum(1) - 2),
        ("input_ids_logprobs", lambda batch: batch["input_ids"] / -77),
        ("input_ids_hash", lambda batch: batch["input_ids"].sum(1) * 10**6),
    ],
)
def test_a_field_with_a_name_of_its_own_is_left_alone(name, values):
    source = [batch | {name: values(batch)} for batch in batches(8)]
    assert batchlens.check(source, pad_id=0, vocab_size=100).codes == []
