"""End tokens beyond plain causal rows, and lengths that only their place in a tuple names."""

import numpy as np
import pytest
import torch
from torch.nn.utils.rnn import pad_sequence

import batchlens
from batchlens.core.errors import InputError
from tests.checks.making import CAUSAL, END, IDS, IGNORE, PAD, alarms, causal, padded, texts

LENGTHS = [3 + n % 9 for n in range(24)]


@pytest.mark.parametrize(("end", "codes"), [((END,), []), ((), ["eos-missing"])])
def test_seq2seq_targets_need_an_end_of_their_own(end, codes):
    batch = causal(texts(0, LENGTHS))
    batch["labels"] = padded(texts(1, LENGTHS[::-1], start=(), end=end), IGNORE)
    assert alarms(batch, **IDS, task="seq2seq") == codes


@pytest.mark.parametrize(("ending", "found"), [(2, [("eos-missing", "note")]), (20, [])])
def test_a_few_end_tokens_do_not_hide_that_most_are_missing(ending, found):
    rows = texts(0, LENGTHS[:ending]) + texts(1, LENGTHS[ending:], end=())
    report = batchlens.check(causal(rows, width=20), **CAUSAL)
    assert [(finding.code, finding.severity) for finding in report.findings] == found


def test_an_answer_mask_that_stops_early_is_not_blamed_on_padding():
    batch = causal()
    batch["labels"][batch["input_ids"] == END] = IGNORE
    (finding,) = batchlens.check(batch, **CAUSAL).findings
    assert finding.code == "eos-not-trained"
    assert "pad" not in finding.fix


@pytest.mark.parametrize("fault", [None, "after padding", "sorted alone", "another pad id"])
def test_lengths_in_a_tuple(fault):
    rows = [torch.tensor(row) for row in texts(0, LENGTHS, start=(), end=())]
    ids = pad_sequence(rows, batch_first=True, padding_value=PAD + (fault == "another pad id"))
    lengths = {"after padding": [11] * 24, "sorted alone": sorted(LENGTHS)}.get(fault, LENGTHS)
    batch = ids, torch.tensor(lengths), torch.arange(24) % 2
    assert alarms(batch, pad_id=PAD, consumer="rnn") == ["length-mismatch"] * bool(fault)


def test_a_role_is_corrected_by_the_name_that_findings_use():
    batch = padded(texts(), PAD), np.array([1, 2, 1, 2, 1])
    assert alarms(batch, pad_id=PAD) == []
    assert alarms(batch, pad_id=PAD, roles="batch[1]=lengths") == ["length-mismatch"]


def test_a_fact_may_be_a_tensor():
    facts = {"pad_id": torch.tensor(PAD), "eos_id": torch.tensor(END)}
    assert alarms(causal(texts(end=())), **facts) == ["eos-missing"]


def test_an_empty_list_is_refused():
    with pytest.raises(InputError, match="empty"):
        batchlens.check([])


@pytest.mark.parametrize("width", [13, 20])
def test_a_causal_model_given_the_answer_as_labels(width):
    batch = causal(texts(0, LENGTHS))
    batch["labels"] = padded(texts(1, LENGTHS[::-1]), IGNORE, width=width)
    assert alarms(batch, **CAUSAL) == ["labels-misaligned"]
    assert alarms(batch, **IDS, task="seq2seq") == []


@pytest.mark.parametrize("has_an_end", [False, True])
def test_rows_that_are_all_cut_leave_the_end_token_open(has_an_end):
    ids = np.random.default_rng(0).integers(5, 90, (8, 12))
    ids[3, 7] = 2 if has_an_end else 5
    report = batchlens.check({"input_ids": ids, "labels": ids}, task="causal-lm", eos_id=2)
    assert report.passed
    assert ("eos-missing" in {one.code for one in report.skipped}) is not has_an_end
