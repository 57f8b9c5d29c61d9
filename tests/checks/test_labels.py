import numpy as np
import pytest

import batchlens
from batchlens.core.finding import Place
from tests.checks.making import (
    CAUSAL,
    END,
    IDS,
    IGNORE,
    PAD,
    START,
    alarms,
    causal,
    only_finding,
    padded,
    shifted,
    texts,
    unlabelled,
)

sides = pytest.mark.parametrize("side", ["left", "right"])
any_facts = pytest.mark.parametrize("facts", [{}, IDS, CAUSAL], ids=["none", "ids", "all"])


def ignoring_by_id(side="right", **options):
    batch = causal(texts(start=(), **options), pad=END, side=side)
    batch["labels"][batch["input_ids"] == END] = IGNORE
    return batch


@sides
def test_pad_as_end_token_is_found_with_no_facts(side):
    finding = only_finding(ignoring_by_id(side))
    assert (finding.code, finding.severity) == ("eos-not-trained", "error")
    assert "5 of 5 rows" in finding.message
    step = 4 if side == "right" else 9
    assert finding.places[0] == Place(0, "labels", 0, (step, step + 1))


def test_ignored_end_token_is_found_without_any_padding():
    assert alarms(ignoring_by_id(lengths=(6, 6, 6))) == ["eos-not-trained"]


def test_ignored_end_token_is_found_when_padding_first_shows_late():
    chunks = [causal(texts(seed, (6,) * 8, (), ())) for seed in range(30)]
    assert only_finding([*chunks, ignoring_by_id()]).places[0].batch == 30


def test_ignored_end_token_is_found_in_a_tuple_and_without_a_mask():
    ids, mask, labels = ignoring_by_id().values()
    assert alarms((ids, mask.astype(bool), labels)) == ["eos-not-trained"]
    assert alarms((ids, labels), pad_id=END, eos_id=END) == ["eos-not-trained"]
    assert alarms((ids, mask, shifted(labels)), model_shifts=False) == ["eos-not-trained"]


def test_a_loss_mask_can_hide_the_end_token():
    batch = causal()
    batch["loss_mask"] = batch["attention_mask"] * (batch["input_ids"] != END)
    assert alarms(batch, eos_id=[999, END]) == ["eos-not-trained"]


def test_the_newline_after_a_trained_end_token_may_be_ignored():
    batch = causal(texts(end=(END, 10)))
    batch["labels"][batch["input_ids"] == 10] = IGNORE
    assert alarms(batch) == alarms(batch, **CAUSAL) == []


def test_a_users_turn_may_end_unlearned():
    prompts, answers = texts(1), texts(2, start=())
    batch = causal([p + a for p, a in zip(prompts, answers, strict=True)], pad=END)
    for row, prompt in enumerate(prompts):
        batch["labels"][row, : len(prompt)] = IGNORE
    assert alarms(batch) == alarms(batch, eos_id=END, task="causal-lm") == []


@sides
def test_missing_end_token(side):
    batch = causal(texts(end=()), side=side)
    assert alarms(batch, **CAUSAL) == alarms(batch, eos_id=END) == ["eos-missing"]
    assert "4 of 4 uncut rows" in only_finding(batch, **CAUSAL).message
    assert "eos-missing" in [skipped.code for skipped in batchlens.check(batch).skipped]


def test_an_end_token_masked_as_padding_is_missing():
    batch = ignoring_by_id()
    batch["attention_mask"] = (batch["input_ids"] != END).astype(int)
    assert alarms(batch, pad_id=END, eos_id=END) == ["eos-missing"]


def test_missing_end_token_in_batches_of_one():
    assert alarms([causal([row]) for row in texts(end=())], **CAUSAL) == ["eos-missing"]


def test_chunks_and_prompts_need_no_end_token():
    assert alarms(causal(texts(lengths=(8, 8, 8, 8, 8, 3), start=(), end=())), **CAUSAL) == []
    assert alarms(unlabelled(texts(end=()), side="left"), **IDS, task="generation") == []


def test_cut_rows_without_an_end_token_are_a_note():
    finding = only_finding(causal([row[:8] for row in texts()]), **CAUSAL)
    assert (finding.code, finding.severity) == ("eos-truncated", "note")
    assert [place.row for place in finding.places] == [1, 4]


@sides
@any_facts
def test_row_without_targets(side, facts):
    batch = causal(side=side)
    batch["labels"][3] = IGNORE
    assert only_finding(batch, **facts).places == (Place(0, "labels", 3),)
    batch["labels"][3, batch["attention_mask"][3].argmax()] = START
    assert alarms(batch, **facts) == ["no-targets"]


@any_facts
def test_one_token_answers_are_enough(facts):
    batch = causal()
    batch["labels"][batch["input_ids"] != END] = IGNORE
    assert alarms(batch, **facts) == []


@pytest.mark.parametrize("facts", [{}, IDS, {**IDS, "task": "masked-lm", "model_shifts": False}])
@pytest.mark.parametrize("masked", [[(0, 2)], [(0, 4), (1, 3), (1, 9), (4, 1)]])
def test_masked_lm_rows_may_draw_no_mask(facts, masked):
    batch = causal()
    batch["labels"][:] = IGNORE
    for cell in masked:
        batch["labels"][cell], batch["input_ids"][cell] = batch["input_ids"][cell], 4
    assert alarms(batch, **facts) == []


@sides
@any_facts
def test_padding_in_the_loss(side, facts):
    batch = causal(side=side)
    batch["labels"] = batch["input_ids"].copy()
    assert alarms(batch, **facts) == ["padding-in-loss"]
    assert alarms(batch, **facts, **only_finding(batch, **facts).remedy.changes) == []
    assert alarms({**batch, "loss_mask": batch["attention_mask"] * 1.0}, **facts) == []


def test_padding_in_the_loss_of_a_shifted_pair():
    ids = padded(texts(), PAD)
    pair = (ids[:, :-1], ids[:, 1:])
    assert alarms(pair, pad_id=PAD) == ["padding-in-loss"]
    assert alarms(pair, pad_id=PAD, ignore_id=PAD, model_shifts=False) == alarms(pair) == []


def tags(side, filler=IGNORE):
    return padded([[token % 5 for token in row] for row in texts()], filler, side)


def test_tags_padded_with_a_real_tag():
    assert alarms({**unlabelled(), "labels": tags("right", 0)}) == ["padding-in-loss"]
    assert alarms({**unlabelled(), "labels": tags("right")}, **IDS) == []


@sides
@pytest.mark.parametrize("facts", [{}, IDS, {**IDS, "task": "seq2seq"}])
@pytest.mark.parametrize("lengths", [(9, 3, 5, 2, 8), (2, 3, 4, 2, 1)])
def test_translations_have_their_own_lengths(side, facts, lengths):
    labels = padded(texts(5, lengths), IGNORE, side)
    assert alarms({**unlabelled(side=side), "labels": labels}, **facts) == []


def test_translations_padded_with_the_pad_id():
    batch = {**unlabelled(), "labels": padded(texts(5, (2, 5, 4, 2, 1)), PAD)}
    assert alarms(batch, task="seq2seq") == ["padding-in-loss"]


@pytest.mark.parametrize("labels", [np.array([0, 2, 1, 1, 0]), np.eye(11, dtype=int)[:5]])
def test_class_labels_are_not_per_step(labels):
    assert alarms({**unlabelled(), "labels": labels}, **IDS) == []


@sides
@pytest.mark.parametrize("offset", [0, 1, 2])
@pytest.mark.parametrize("model_shifts", [True, False])
def test_offset_and_shift_must_add_up_to_one(side, offset, model_shifts):
    batch = causal(side=side)
    batch["labels"] = shifted(batch["labels"], offset) if offset else batch["labels"]
    wanted = [] if offset + model_shifts == 1 else ["label-shift"]
    assert alarms(batch, model_shifts=model_shifts) == wanted
    assert alarms(batch, **{**CAUSAL, "model_shifts": model_shifts}) == wanted


def test_the_shift_is_not_guessed_unless_the_consumer_tells_it():
    batch = causal()
    batch["labels"] = shifted(batch["labels"])
    report = batchlens.check(batch)
    assert report.passed
    assert "label-shift" in report.skipped_by_need()["model_shifts"]
    assert alarms(batch, consumer="huggingface") == ["label-shift"]


def test_one_shifted_batch_among_many():
    batches = [causal(texts(seed)) for seed in range(40)]
    batches[33]["labels"] = shifted(batches[33]["labels"])
    finding = only_finding(batches, **CAUSAL)
    assert finding.code == "label-shift"
    assert {place.batch for place in finding.places} == {33}


def test_decoder_inputs_must_lag_the_labels():
    targets = texts(7, (3, 5, 2, 4, 4), start=())
    batch = {**unlabelled(), "labels": padded(targets, IGNORE)}
    lagging = padded([[PAD, *row[:-1]] for row in targets], PAD)
    assert alarms({**batch, "decoder_input_ids": lagging}, **IDS) == []
    assert alarms({**batch, "decoder_input_ids": padded(targets, PAD)}) == ["label-shift"]


@any_facts
@pytest.mark.parametrize(("inputs", "labels"), [("left", "right"), ("right", "left")])
@pytest.mark.parametrize("lengths", [(4, 9, 2, 6, 7), (5, 4, 4), (30, 30, 30, 30, 29)])
def test_labels_padded_on_the_other_side(facts, inputs, labels, lengths):
    rows = texts(lengths=lengths)
    batch = {**causal(rows, side=inputs), "labels": padded(rows, IGNORE, labels)}
    assert alarms(batch, **facts) == ["labels-misaligned"]


def test_tags_padded_on_the_other_side():
    assert alarms({**unlabelled(side="left"), "labels": tags("right")}) == ["labels-misaligned"]


def test_each_side_of_a_preference_pair_is_checked_against_its_own_mask():
    chosen, rejected = causal(), causal(texts(1, (8, 1, 3, 3, 5)))
    pair = {f"chosen_{name}": values for name, values in chosen.items()}
    pair |= {f"rejected_{name}": values for name, values in rejected.items()}
    assert alarms(pair, **CAUSAL) == []
    pair["rejected_labels"] = pair["rejected_input_ids"]
    assert only_finding(pair, **CAUSAL).places[0].field == "rejected_labels"


@pytest.mark.parametrize("seed", range(150))
def test_healthy_causal_batches_raise_nothing_whichever_facts_are_given(seed):
    random = np.random.default_rng(seed)
    side, pad = random.choice(["left", "right"]), int(random.choice([PAD, END, START, 0]))
    model_shifts, dtype = bool(random.integers(2)), random.choice(["int16", "int32", "int64"])
    width, prompt = random.choice([None, 16]), random.integers(3)
    layout, size = random.choice(["mapping", "tuple", "no mask"]), random.integers(1, 7)
    batches = []
    for number in range(random.integers(1, 5)):
        rows = texts(seed * 10 + number, random.integers(1, 12, size))
        batch = causal(rows, pad, side, width)
        batch["labels"][batch["attention_mask"].cumsum(1) <= prompt] = IGNORE
        batch["labels"] = batch["labels"] if model_shifts else shifted(batch["labels"])
        batch = {name: values.astype(dtype) for name, values in batch.items()}
        if layout == "no mask":
            del batch["attention_mask"]
        batches.append(tuple(batch.values()) if layout == "tuple" else batch)
    facts = {**CAUSAL, "pad_id": pad, "model_shifts": model_shifts, "vocab_size": 900}
    assert alarms(batches, **{n: v for n, v in facts.items() if random.random() < 0.6}) == []


def test_answers_that_are_all_cut_never_teach_the_end_but_chunks_need_not():
    ids = np.random.default_rng(0).integers(50, 90, (16, 12))
    batch = {"input_ids": ids, "attention_mask": np.ones_like(ids), "labels": ids.copy()}
    batch["labels"][:, 0] = IGNORE
    assert alarms(batch, **CAUSAL) == []
    batch["labels"][:, :5] = IGNORE
    assert alarms(batch, **CAUSAL) == ["eos-missing"]
