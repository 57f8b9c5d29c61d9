"""The Time-Series-Library is no package, so these loaders follow its `data_provider`."""

import numpy as np
import pytest
from torch.utils.data import DataLoader

import batchlens
from tests.checks.making import alarms, walk

SEQ_LEN, LABEL_LEN, PRED_LEN, ROWS = 48, 24, 12, 1000
HOURS = np.arange(ROWS)
MARKS = np.column_stack([HOURS % 24, HOURS // 24 % 7])


def items(values, marks):
    spans = (
        (slice(end - SEQ_LEN, end), slice(end - LABEL_LEN, end + PRED_LEN))
        for end in range(SEQ_LEN, len(values) - PRED_LEN + 1)
    )
    return [(values[past], values[ahead], marks[past], marks[ahead]) for past, ahead in spans]


def loaders(columns, marks, fitted=700, trained=700):
    """Shares of 70, 10 and 20, each held-out part looking back. Only the test part is in order."""
    values = walk(ROWS, columns).astype(float) + HOURS[:, None] / 20
    values = (values - values[:fitted].mean(0)) / values[:fitted].std(0)
    parts = np.s_[:trained], np.s_[700 - SEQ_LEN : 800], np.s_[800 - SEQ_LEN :]
    return [
        DataLoader(items(values[part], marks[part]), 32, shuffle=part.stop is not None)
        for part in parts
    ]


@pytest.mark.parametrize("marks", [MARKS, MARKS / [23, 6] - 0.5], ids=["fixed", "timeF"])
@pytest.mark.parametrize("columns", [1, 4], ids=["S", "M"])
@pytest.mark.parametrize(
    ("fault", "wanted"),
    [
        ({}, []),
        ({"fitted": 1000}, ["scaler-leak"]),
        ({"fitted": 800}, ["scaler-leak"]),
        ({"trained": 703}, ["split-leak"]),
    ],
)
def test_three_parts(columns, marks, fault, wanted):
    train, *held_out = loaders(columns, marks, **fault)
    assert alarms(train, held_out=held_out) == wanted


def test_short_series_come_with_masks_in_place_of_marks():
    batch = np.zeros((2, 2, 8, 24, 1))
    values, masks = batch
    for row in range(8):
        series = 90 + walk(30 + row, 1, row)
        past, ahead = series[:-12][-24:], series[-24:-6]
        values[0, row, -len(past) :], values[1, row, : len(ahead)] = past, ahead
    masks[:] = values > 0
    report = batchlens.check((values[0], values[1][:, :20], masks[0], masks[1][:, :20]))
    assert report.passed, report
    assert report.roles == {"0": "values", "1": "targets", "2": "mask", "3": "decoder-mask"}
