"""A fault is found, or a field is listed as unchecked, whatever the fields are called."""

import itertools

import numpy as np
import pytest

import batchlens
from tests.checks.making import (
    CAUSAL,
    END,
    IDS,
    IGNORE,
    PAD,
    START,
    alarms,
    causal,
    packed,
    padded,
    shifted,
    texts,
    unlabelled,
    walk,
    windows,
)

NAMES = {
    "neutral": ["alpha", "beta", "gamma", "delta", "epsilon", "zeta"],
    "foreign": ["masukan", "маска", "정답", "miejsca", "grenzen", "osat"],
    "tuple": list("012345"),
}
MISLEADING = ["attention_mask", "labels", "position_ids", "token_type_ids", "word_mask", "lengths"]


def changed(batch, name, change):
    return batch | {name: change(batch[name])}


def pairs(seed):
    """Each finding with its facts, a healthy batch and a faulty one."""
    rows = texts(seed, np.random.default_rng(seed).permutation(12)[:6] + 2)
    batch, prompts, left = causal(rows), unlabelled(rows), causal(rows, side="left")
    ids, mask, labels = batch.values()
    counted = left | {"position_ids": (left["attention_mask"].cumsum(1) - 1).clip(0)}
    documents = {name: packed()[name] for name in ("input_ids", "position_ids", "cu_seqlens")}
    measured = {"tokens": ids, "lengths": mask.sum(1)}
    series, forecast = walk(60, seed=seed), {"task": "forecast"}
    return {
        "mask-inverted": ({"consumer": "huggingface"}, batch, batch | {"attention_mask": 1 - mask}),
        "padding-attended": ({}, prompts, changed(prompts, "attention_mask", np.ones_like)),
        "padding-in-loss": ({}, batch, batch | {"labels": ids}),
        "label-shift": (CAUSAL, batch, changed(batch, "labels", shifted)),
        "eos-not-trained": (IDS, batch, batch | {"labels": np.where(ids == END, IGNORE, labels)}),
        "no-targets": ({}, batch, batch | {"labels": np.full_like(ids, IGNORE)}),
        "labels-misaligned": ({}, batch, batch | {"labels": left["labels"]}),
        "double-bos": (IDS, batch, causal([[START, *row] for row in rows])),
        "id-out-of-range": ({"vocab_size": 900}, batch, causal(rows, pad=900)),
        "ids-not-integer": ({}, prompts, prompts | {"input_ids": ids / 900}),
        "length-mismatch": (IDS, measured, measured | {"tokens": ids[:, :9]}),
        "positions-count-padding": (
            {"absolute_positions": True},
            counted,
            counted | {"position_ids": np.indices(ids.shape)[1]},
        ),
        "packing-mismatch": ({}, documents, documents | {"cu_seqlens": np.array([0, 6, 12, 16])}),
        "target-in-input": (forecast, windows(series), windows(series, gap=-1)),
    }


def renamed(batch, names):
    return dict(zip(names, batch.values(), strict=False))


every_code = pytest.mark.parametrize("code", pairs(0))


@every_code
@pytest.mark.parametrize("seed", range(3))
def test_names_that_say_nothing(code, seed):
    facts, healthy, faulty = pairs(seed)[code]
    assert alarms(faulty, **facts) == [code]
    for names in NAMES.values():
        report = batchlens.check(renamed(healthy, names), **facts)
        assert report.passed, report
        report = batchlens.check(renamed(faulty, names), **facts)
        # Nothing in the values tells scaled ids from a measurement.
        assert code in report.codes or (code == "ids-not-integer" and report.unchecked), report


@every_code
def test_names_that_mislead(code):
    facts, _, faulty = pairs(0)[code]
    for index, name in itertools.product(range(len(faulty)), MISLEADING):
        names = list(faulty)
        if name in names:
            names[names.index(name)] = names[index]
        names[index] = name
        report = batchlens.check(renamed(faulty, names), **facts)
        assert code in report.codes or report.unchecked, (names, report)


@pytest.mark.parametrize(
    "names",
    [
        ["prompt_ids", "prompt_mask", "completion_ids", "completion_mask"],
        ["input_ids_1", "attention_mask_1", "input_ids_2", "attention_mask_2"],
        ["premise", "premise_mask", "hypothesis", "hypothesis_mask"],
        *NAMES.values(),
    ],
)
@pytest.mark.parametrize("width", [11, 14])
def test_each_text_has_its_own_mask(names, width):
    second = unlabelled(texts(1, (8, 1, 3, 3, 5), start=()), width=width)
    batch = dict(zip(names, [*unlabelled().values(), *second.values()], strict=False))
    report = batchlens.check(batch, **IDS)
    assert (report.codes, report.unchecked) == ([], [])
    assert list(report.roles.values()) == ["ids", "mask"] * 2
    second["attention_mask"][:] = 1
    (finding,) = batchlens.check(batch, **IDS).findings
    assert (finding.code, finding.places[0].field) == ("padding-attended", names[3])


def test_the_end_token_of_a_later_text_is_judged():
    batch = {f"prompt_{name}": values for name, values in unlabelled(texts(end=())).items()}
    for end, wanted in (((END,), []), ((), ["eos-missing"])):
        answer = {f"answer_{name}": values for name, values in causal(texts(1, end=end)).items()}
        assert alarms(batch | answer, **CAUSAL) == wanted


def test_an_ignored_pad_id_does_not_make_labels_of_the_inputs():
    ids = padded(texts(), PAD)
    report = batchlens.check((ids[:, :-1], ids[:, 1:]), ignore_id=PAD, model_shifts=True)
    assert report.codes == ["label-shift"]


def test_a_spare_mask_may_be_the_loss_mask_and_is_listed():
    batch = causal()
    batch |= {"labels": batch["input_ids"], "spare": batch["attention_mask"]}
    report = batchlens.check(batch)
    assert (report.codes, report.unchecked) == ([], ["spare"])
    assert alarms(batch, roles="spare=other") == ["padding-in-loss"]


def test_a_decoders_inputs_are_known_by_the_labels_that_follow_them():
    targets = texts(7, (3, 5, 2, 4, 4), start=())
    lagging = padded([[PAD, *row[:-1]] for row in targets], PAD)
    batch = unlabelled() | {"c": padded(targets, IGNORE), "d": lagging}
    report = batchlens.check(batch, **IDS, consumer="huggingface")
    assert (report.codes, report.roles["d"]) == ([], "decoder-ids")


def test_a_transcript_with_lengths_of_its_own_may_be_padded_with_any_id():
    batch = {"sound": walk(500).reshape(5, 100, 2), "labels": padded(texts(), PAD)}
    assert alarms(batch, **IDS) == ["padding-in-loss"]
    assert alarms(batch | {"label_lengths": np.array([*map(len, texts())])}, **IDS) == []


@pytest.mark.parametrize("name", ["lengths", "cu_seqlens", "position_ids", "x", "weights"])
def test_a_name_that_the_values_refute_raises_no_alarm(name):
    batch = causal()
    classes, spare = np.array([0, 1, 1, 0, 2]), batch["attention_mask"]
    assert alarms(unlabelled() | {name: classes}, **IDS) == []
    assert alarms(batch | {"labels": batch["input_ids"], name: spare}, **IDS) == []


def test_a_mask_of_answers_in_a_tuple_is_not_taken_for_tags():
    ids, mask = unlabelled(texts(lengths=(9, 12, 7, 10))).values()
    report = batchlens.check((ids, mask, mask * (mask.cumsum(1) > 4)), **IDS)
    assert (report.codes, report.unchecked) == ([], ["2"])


def test_the_sides_of_a_stored_pair_are_texts():
    prompts, answers = texts(end=()), texts(1, start=())
    items = [
        {"prompt_ids": prompt, "chosen_ids": answer, "rejected_ids": answer}
        for prompt, answer in zip(prompts, answers, strict=True)
    ]
    assert alarms(items) == ["identical-pair"]


def test_a_causal_text_that_is_named_as_a_decoders_is_read_beside_other_inputs():
    ids, _, labels = causal().values()
    batch = {"sizes": np.arange(15).reshape(5, 3) * 7, "tgt": ids, "labels": labels}
    assert batchlens.check(batch, **CAUSAL).roles["tgt"] == "decoder-ids"


def test_positions_that_all_rows_share_do_not_turn_the_axes():
    batch = causal(side="left") | {"extra": np.arange(11)[None]}
    assert batchlens.check(batch).checked == "1 batch (5 rows)"


def test_like_rows_in_two_unnamed_texts_are_left_open():
    one, other = texts(), [*texts()[:2], *texts(1)[2:]]
    report = batchlens.check((*unlabelled(one).values(), *unlabelled(other).values()), **IDS)
    assert report.passed
    assert "identical-pair" in report.skipped_by_need()["task"]
