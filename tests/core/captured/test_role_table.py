"""Fields that look alike, on either side of each line that the table draws."""

import numpy as np
import pytest

import batchlens
from tests.checks.making import PAD, causal, padded, texts, walk, windows

IDS, MASK, LABELS = causal().values()
ROWS, WIDTH = IDS.shape
LENGTHS, STEPS = MASK.sum(1), np.tile(np.arange(WIDTH), (ROWS, 1))
OTHER_TEXT = padded(texts(1, (3, 1, 5, 2, 2)), PAD)
HOLED = np.where(STEPS == 2, PAD, IDS)
X, Y = windows(walk(20)).values()

# The field's name and values, the role that it gets beside IDS, and any facts.
CASES = [
    ("f", MASK, "mask", {}),
    ("f", np.ones_like(MASK), "mask", {}),
    ("f", np.where(MASK, 0, -np.inf), "padding-mask", {}),
    ("f", np.zeros_like(MASK), "other", {}),
    ("f", STEPS > 3, "other", {}),
    ("1", STEPS > 3, "mask", {}),
    ("1", np.zeros(IDS.shape, bool), "padding-mask", {"consumer": "torch-transformer"}),
    ("f", STEPS % 3 == 1, "other", {}),
    ("labels", MASK, "mask", {}),
    ("labels", (STEPS > 0) * 1, "labels", {"pad_id": PAD}),
    ("labels", IDS % 2, "labels", {}),
    ("loss_mask", MASK, "loss-mask", {}),
    ("loss_mask", 1 - MASK, "padding-mask", {}),
    ("loss_mask", MASK / 3, "loss-mask", {}),
    ("mask", MASK / 3, "mask", {}),
    ("mask", MASK * (1 + (STEPS > 2)), "mask", {}),
    ("mask", np.zeros(IDS.shape), "padding-mask", {}),
    ("pad_mask", np.zeros(IDS.shape, bool), "padding-mask", {}),
    ("mask", LABELS, "labels", {}),
    ("f", np.tri(WIDTH), "attention", {}),
    ("f", 1 - np.tri(WIDTH), "attention", {}),
    ("f", MASK[:, None, None], "attention", {}),
    ("f", np.eye(4), "other", {}),
    ("mask", -np.abs(STEPS[0] - STEPS[0, :, None]) / 4, "attention", {}),
    ("f", IDS, "labels", {}),
    ("f", np.roll(IDS, -1, 1), "labels", {}),
    ("f", np.where(MASK, IDS % 7, -100), "labels", {}),
    ("f", IDS % 7, "other", {}),
    ("1", IDS % 7, "labels", {}),
    ("f", OTHER_TEXT, "ids", {}),
    ("source", OTHER_TEXT, "ids", {}),
    ("f", OTHER_TEXT, "labels", {"task": "seq2seq"}),
    ("f", OTHER_TEXT, "ids", {"task": "causal-lm"}),
    ("1", OTHER_TEXT, "labels", {"task": "causal-lm"}),
    ("f", OTHER_TEXT * 100, "other", {}),
    ("f", OTHER_TEXT[:, 1:3], "other", {}),
    ("f", OTHER_TEXT[:3], "other", {}),
    ("f", OTHER_TEXT - 10, "other", {}),
    ("tgt", OTHER_TEXT, "decoder-ids", {}),
    ("tgt", LABELS, "labels", {}),
    ("tgt", MASK, "mask", {}),
    ("labels", STEPS, "positions", {}),
    ("f", STEPS[0], "positions", {}),
    ("f", STEPS % 4, "positions", {}),
    ("f", STEPS // 4, "other", {}),
    ("f", STEPS + 50, "other", {}),
    ("segment_ids", STEPS // 4, "segments", {}),
    ("segment_ids", LENGTHS * 7, "other", {}),
    ("f", np.cumsum([0, *LENGTHS]), "boundaries", {}),
    ("f", np.cumsum([1, *LENGTHS]), "other", {}),
    ("f", np.array([0, 1, 2]), "other", {}),
    ("labels", LENGTHS, "lengths", {}),
    ("f", LENGTHS - 1, "other", {}),
    ("1", LENGTHS - 1, "lengths", {}),
    ("1", LENGTHS + 9, "classes", {}),
    ("1", np.sort(LENGTHS), "lengths", {}),
    ("1", np.full(ROWS, WIDTH), "lengths", {}),
    ("lengths", LENGTHS / 7, "other", {}),
    ("f", np.array([0, 1, 1, 0, 2]), "classes", {}),
    ("f", np.arange(ROWS), "other", {}),
    ("labels", np.eye(ROWS, 3, dtype=int), "classes", {}),
    ("labels", np.arange(5.0), "targets", {}),
    ("labels", np.arange(5.0), "classes", {"task": "classification"}),
    ("labels", np.arange(5) / 2, "targets", {"task": "classification"}),
    ("features", X[:ROWS], "values", {}),
    ("features", np.arange(5) / 2, "other", {}),
    ("tgt", X[:ROWS], "targets", {}),
    ("labels", (np.arange(IDS.size) < IDS.size - 1).reshape(IDS.shape) * 1, "labels", {}),
    ("length", LENGTHS, "lengths", {}),
]


@pytest.mark.parametrize(("name", "values", "role", "facts"), CASES)
def test_a_field_beside_token_ids(name, values, role, facts):
    roles = batchlens.check({"input_ids": IDS, name: values}, **facts).roles
    assert roles == {"input_ids": "ids", name: role}


@pytest.mark.parametrize(
    ("batch", "facts", "roles"),
    [
        ({"a": MASK, "b": LABELS, "c": STEPS, "d": IDS}, {}, "mask labels positions ids"),
        ({"input_ids": LABELS, "labels": IDS}, {}, "labels ids"),
        ({"a": HOLED, "labels": (HOLED != PAD) * 1}, {"pad_id": PAD}, "ids mask"),
        ({"x": Y[:, 0, :1], "y": X}, {}, "values values"),
        ({"labels": LABELS}, {}, "other"),
        ({"input_ids": LABELS, "labels": IDS % 2}, {}, "ids labels"),
        ((IDS, MASK, np.arange(ROWS) % 3, STEPS % 3 == 1), {}, "ids mask classes other"),
        ({"a": IDS[..., None]}, {}, "values"),
        ({"a": IDS[..., None]}, {"task": "causal-lm"}, "ids"),
        ({"a": IDS - 500}, {}, "values"),
        ({"a": IDS - 500}, {"pad_id": PAD}, "ids"),
        ({"a": IDS, "y": LENGTHS * 9}, {"task": "forecast"}, "values targets"),
        ({"a": IDS * 1.0}, {"vocab_size": 900}, "ids"),
        ({"input_values": IDS * 1.0}, {"vocab_size": 900}, "values"),
        ({"ids": IDS * 1.0}, {"mask_value": 3}, "values"),
    ],
)
def test_which_field_is_the_input(batch, facts, roles):
    assert " ".join(batchlens.check(batch, **facts).roles.values()) == roles


def test_a_name_that_outvotes_the_values_leaves_the_field_unchecked():
    batch = {"input_ids": IDS, "labels": np.ones_like(MASK)}
    assert batchlens.check(batch).roles["labels"] == "mask"
    batch = {"input_ids": IDS[:2, :8], "labels": LENGTHS[:2]}
    report = batchlens.check(batch)
    assert (report.roles["labels"], report.unchecked) == ("classes", ["labels"])
    assert batchlens.check(batch, roles="labels=classes").unchecked == []


def test_a_stated_polarity_is_not_turned():
    report = batchlens.check({"ids": IDS, "mask": 1 - MASK}, roles="mask=mask", pad_id=PAD)
    assert (report.roles["mask"], report.passed) == ("mask", False)
