"""Every report says what was read as what, what was not read, and how large the rows are."""

import io
import json
import sys

import numpy as np
import pytest

import batchlens
from tests.checks.making import CAUSAL, IDS, IGNORE, causal, texts, unlabelled, walk, windows


def skipped(report):
    return {each.code: each.needs for each in report.skipped}


def test_a_healthy_report_gives_roles_and_numbers_in_every_form():
    rows = [row[:10] for row in texts(lengths=(2, 4, 6, 20))]
    batch = causal(rows) | {"weights": np.ones(4)}
    batch["labels"][:, :2] = IGNORE
    report = batchlens.check(batch, **CAUSAL)
    as_json = json.loads(json.dumps(report.as_json()))
    assert as_json["unchecked"] == report.unchecked == ["weights"]
    assert as_json["roles"]["attention_mask"] == "mask"
    assert as_json["sizes"]["input_ids"] == {
        "rows": 4,
        "shortest": 4,
        "median": 6,
        "longest": 10,
        "padding": 12 / 40,
        "trained": 20 / 28,
        "cut_rows": 1,
    }
    for text in (str(report), report._repr_html_()):
        for words in ("labels as labels", "weights", "4 to 10 steps", "30% padding", "1 row cut"):
            assert words in " ".join(text.split())


def test_the_numbers_do_not_depend_on_how_batches_are_stacked():
    batches = [causal(texts(seed, (2, 3 + seed))) for seed in range(9)]
    sizes = batchlens.check(batches, **CAUSAL).as_json()["sizes"]["input_ids"]
    masks = np.concatenate([batch["attention_mask"].ravel() for batch in batches])
    assert (sizes["rows"], sizes["longest"], sizes["cut_rows"]) == (18, 13, 0)
    assert sizes["padding"] == pytest.approx(1 - masks.mean())


def test_no_findings_is_never_all_that_is_said():
    report = batchlens.check(windows(walk()) | {"ids": np.array(["a"] * 113)})
    assert report.headline().endswith("checks skipped, 1 field unchecked.")
    assert "113 rows of 7 steps" in str(report)


def test_ids_with_a_third_axis_are_listed_if_some_rows_are_absent():
    batch = {name: np.stack([values] * 3, 1) for name, values in causal().items()}
    batch["attention_mask"][0, 2] = 0
    report = batchlens.check(batch, **IDS)
    assert report.unchecked == list(batch)
    assert "(batch, length)" in skipped(report)["padding-in-loss"]


def test_flattened_labels_of_another_size_are_listed():
    batch = causal()
    assert batchlens.check(batch | {"labels": batch["labels"].ravel()[3:]}).unchecked == ["labels"]


def test_items_cannot_clear_what_the_collator_makes():
    items = [{"input_ids": row, "labels": row} for row in texts()]
    assert "collator" in skipped(batchlens.check(items, **CAUSAL))["padding-in-loss"]
    assert "padding-in-loss" not in skipped(batchlens.check(causal(), **CAUSAL))


def test_a_report_prints_to_a_narrow_encoding(monkeypatch):
    monkeypatch.setattr(sys, "stdout", stream := io.TextIOWrapper(io.BytesIO(), "cp1252"))
    print(batchlens.check(unlabelled() | {"вес": np.ones(5)}), flush=True)
    assert b"\\u0432" in stream.buffer.getvalue()


def test_an_empty_item_is_counted():
    items = [*({"input_ids": row} for row in texts()), None]
    assert batchlens.check(items).checked == "6 items"
