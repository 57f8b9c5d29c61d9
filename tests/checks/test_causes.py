"""One cause gives one finding, and its fix is the fix for that cause."""

import numpy as np
import pytest

import batchlens
from tests.checks.chatting import Chats
from tests.checks.making import (
    CAUSAL,
    IGNORE,
    PAD,
    alarms,
    causal,
    only_finding,
    texts,
)

FACTS = CAUSAL | {"vocab_size": 1000, "consumer": "huggingface"}


def faults(side):
    rows = texts(lengths=(12, 2, 7, 11, 3, 9))
    ids, mask, labels = causal(rows, side=side).values()
    other_side = causal(rows, side="left" if side == "right" else "right")
    return {
        "mask on the other side": (
            {"attention_mask": other_side["attention_mask"]},
            "padding-attended",
            "other side",
        ),
        "labels ignored on the text": (
            {"labels": np.where(mask == 1, IGNORE, ids)},
            "padding-in-loss",
            "wrong way round",
        ),
        "labels made from an inverted mask": (
            {"attention_mask": 1 - mask, "labels": np.where(mask == 1, IGNORE, ids)},
            "mask-inverted",
            "Invert",
        ),
        "right lengths beside a mask of ones": (
            {"attention_mask": np.ones_like(mask), "lengths": mask.sum(1)},
            "padding-attended",
            "before padding",
        ),
        "rolled labels": ({"labels": np.roll(labels, -1, 1)}, "label-shift", "Shift once"),
        "an ignore id that wrapped around": (
            {"input_ids": ids.astype(np.uint16), "labels": labels.astype(np.uint16)},
            "wrong-dtype",
            ".long()",
        ),
    }


@pytest.mark.parametrize("side", ["right", "left"])
@pytest.mark.parametrize("fault", faults("right"))
def test_a_fault_with_several_symptoms(fault, side):
    changes, code, advice = faults(side)[fault]
    batch = causal(texts(lengths=(12, 2, 7, 11, 3, 9)), side=side) | changes
    finding = only_finding(batch, **FACTS)
    assert (finding.code, advice in finding.fix) == (code, True)


@pytest.mark.parametrize(("long_prompts", "code"), [(2, "answers-cut"), (11, "no-targets")])
def test_truncation_is_named_by_what_it_does_to_the_most_rows(long_prompts, code):
    chats, rows = Chats(), []
    for number in range(16):
        messages = chats.messages(("user", "assistant"), least=50, most=60)
        if number >= long_prompts:
            messages[0]["content"] = "otters"
        rows.append([part[:40] for part in chats.row(messages)])
    assert alarms(chats.batches(rows), tokenizer=chats.tokenizer, model_shifts=True) == [code]


def test_two_faults_in_other_rows_are_both_told():
    batch = causal()
    batch["labels"][0, -2:], batch["labels"][1] = PAD, IGNORE
    assert sorted(alarms(batch, **FACTS)) == ["no-targets", "padding-in-loss"]


@pytest.mark.parametrize("pad", ["<fill>", "<|close|>"])
def test_a_turn_that_ends_in_a_token_at_which_generation_goes_on(pad):
    chats = Chats(eos_token="<stop>", pad_token=pad)
    batches = chats.batches([chats.row(chats.messages()) for _ in range(8)])
    facts = {"tokenizer": chats.tokenizer, "model_shifts": True}
    (stop,), (close,) = chats.encode("<stop>"), chats.encode("<|close|>")
    assert only_finding(batches, **facts).severity == "note"
    finding = only_finding(batches, **facts, stop_id=stop)
    assert (finding.severity, "generation_config" in finding.fix) == ("warning", True)
    assert not batchlens.check(batches, **facts, stop_id=[stop, close]).findings
