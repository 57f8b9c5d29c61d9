import numpy as np
import pytest

import batchlens
from tests.checks.making import (
    END,
    IDS,
    PAD,
    START,
    alarms,
    in_batches,
    only_finding,
    padded,
    texts,
    unlabelled,
)


def pairs(same=(), count=6):
    prompts = texts(0, range(3, 3 + count), end=())
    chosen, rejected = (
        texts(seed, [2 + (n * seed) % 5 for n in range(count)], start=()) for seed in (1, 2)
    )
    return prompts, chosen, [chosen[n] if n in same else row for n, row in enumerate(rejected)]


def stacked(prompts, chosen, rejected):
    both = list(zip(prompts * 2, chosen + rejected, strict=True))
    marks = [[0] * len(prompt) + [1] * len(answer) for prompt, answer in both]
    return unlabelled([prompt + answer for prompt, answer in both]) | {
        "completion_mask": padded(marks, 0)
    }


@pytest.mark.parametrize("names", [("chosen_{}", "rejected_{}"), ("{}_j", "{}_k")])
@pytest.mark.parametrize("side", ["left", "right"])
def test_identical_pairs_in_two_fields(names, side):
    for same, wanted in (((), []), ((2,), ["identical-pair"])):
        prompts, *answers = pairs(same)
        batch = {}
        for name, own, width in zip(names, answers, (20, 23), strict=True):
            rows = [prompt + answer for prompt, answer in zip(prompts, own, strict=True)]
            batch |= {
                name.format(k): v for k, v in unlabelled(rows, side=side, width=width).items()
            }
        assert alarms(batch, **IDS) == wanted


@pytest.mark.parametrize("facts", [{}, {"task": "preference"}])
@pytest.mark.parametrize("fields", [2, 3])
def test_identical_pairs_in_two_halves(facts, fields):
    healthy, faulty = (dict([*stacked(*pairs(same)).items()][:fields]) for same in ((), (1, 4)))
    assert alarms(healthy, **IDS, **facts) == []
    finding = only_finding(faulty, **IDS, **facts)
    assert (finding.code, [place.row for place in finding.places]) == ("identical-pair", [1, 4])
    assert "2 of 6 pairs" in finding.message


def test_two_views_of_each_text_are_no_pairs():
    assert alarms(unlabelled(texts() * 2), **IDS) == []


def test_pairs_are_inferred_from_their_prompts():
    assert batchlens.check(stacked(*pairs())).inferred["task"] == "preference"


def test_a_completion_mask_is_judged_as_labels_are():
    batch = stacked(*pairs())
    ids, marks = batch["input_ids"], batch["completion_mask"]
    for wrong, code in (
        (marks * (ids != END), "eos-not-trained"),
        (marks | (ids == PAD), "padding-in-loss"),
        (marks * (np.arange(len(ids)) > 0)[:, None], "no-targets"),
    ):
        assert alarms(batch | {"completion_mask": wrong}, **IDS) == [code]
    prompts, chosen, rejected = pairs()
    endless = stacked(prompts, [row[:-1] for row in chosen], [row[:-1] for row in rejected])
    assert alarms(endless, **IDS) == ["eos-missing"]


def rollout(seed=0, filler=PAD, groups=2, start=()):
    prompts = [row for row in texts(seed, range(3, 3 + groups), end=()) for _ in range(4)]
    answers = texts(seed + 1, [2, 7, 4, 5] * groups, start=start)
    return {
        "prompt_ids": padded(prompts, filler, "left"),
        "prompt_mask": padded([[1] * len(row) for row in prompts], 0, "left"),
        "completion_ids": padded(answers, filler),
        "completion_mask": padded([[1] * len(row) for row in answers], 0),
        "advantages": np.tile([1.0, -1.0, 0.5, -0.5], groups),
    }


@pytest.mark.parametrize("facts", [{}, {"task": "rollout"}, {"task": "causal-lm"}])
def test_rollouts(facts):
    facts, batch = IDS | facts, rollout()
    report = batchlens.check(batch, **facts)
    assert (report.codes, report.unchecked) == ([], [])
    assert alarms(rollout(start=(START,)), **facts) == ["double-bos"]
    ids, mask = batch["completion_ids"], batch["completion_mask"]
    filled = {"completion_ids": np.where(mask, ids, END), "completion_mask": np.ones_like(mask)}
    assert alarms(batch | filled, **facts) == ["padding-attended"]
    assert alarms(batch | {"completion_mask": mask * (ids != END)}, **facts) == ["eos-not-trained"]
    mask[2] = 0
    assert alarms(batch, **facts) == ["no-targets"]


def test_a_completion_whose_end_is_the_pad_id():
    batch, facts = rollout(filler=END), IDS | {"pad_id": END}
    assert alarms(batch, **facts) == []
    by_id = {"completion_mask": (batch["completion_ids"] != END).astype(int)}
    assert alarms(batch | by_id, **facts) == ["eos-not-trained"]


@pytest.mark.parametrize(("cut", "wanted"), [(2, []), (7, ["no-targets"])])
def test_cut_completions_may_be_masked_unless_most_are(cut, wanted):
    batch = rollout()
    batch["completion_ids"][:cut] = np.arange(60, 68)
    batch["completion_mask"][:cut] = 0
    assert alarms(batch, **IDS) == wanted


def test_advantages_that_are_all_zero():
    flat = [rollout(seed) | {"advantages": np.zeros(8)} for seed in range(3)]
    assert alarms(flat, **IDS) == ["no-signal"]
    assert alarms([*flat, rollout(5)], **IDS) == []
    report = batchlens.check(rollout(groups=1) | {"advantages": np.zeros(4)}, **IDS)
    assert report.codes == []
    assert "no-signal" in [skipped.code for skipped in report.skipped]


def test_a_whole_pass_of_one_class():
    data = unlabelled(texts(lengths=[3, 5, 8, 4] * 6)) | {"labels": np.ones(24, int)}
    batches, facts = in_batches(data, 4), {"task": "classification"}
    assert alarms(batches, **facts) == ["no-signal"]
    assert alarms(batches, **facts, training=False) == alarms(batches, **facts, limit=5) == []
    data["labels"][-1] = 0
    assert alarms(batches, **facts) == []


def test_pairs_that_are_all_the_same_are_one_finding():
    batch = stacked(*pairs(range(6)))
    assert alarms(batch, **IDS, training=True) == ["identical-pair"]
