import numpy as np
import pytest

import batchlens
from tests.checks.chatting import Chats, saved, sentence, tokenizer
from tests.checks.making import CAUSAL, END, IDS, IGNORE, PAD, START, alarms, causal, padded, texts

PICTURE = 7


def written(chats, folder, make_text, count=12):
    rows = [chats.encode(make_text(number) + chats.end) for number in range(count)]
    batches = chats.batches([(ids, ids) for ids in rows])
    return batchlens.check(batches, tokenizer=saved(chats.tokenizer, folder), task="causal-lm")


@pytest.mark.parametrize("marker", ["<|next|>", "[SEP]", "</s>", "<end_of_turn>"])
def test_a_marker_that_most_rows_spell_out(tmp_path, marker):
    chats = Chats()
    report = written(
        chats, tmp_path, lambda _: f"{sentence(chats.rng)}?{marker}.{sentence(chats.rng)}"
    )
    (finding,) = report.findings
    assert (finding.code, marker in finding.message) == ("special-token-split", True)
    assert "12 of 12" in finding.message


@pytest.mark.parametrize(
    ("marker", "rows"), [("<|next|>", 2), ("<think>", 12), ("<p>", 12), ("<|body|>", 12)]
)
def test_mentions_tags_and_whole_markers_pass(tmp_path, marker, rows):
    chats = Chats()
    report = written(chats, tmp_path, lambda n: sentence(chats.rng) + (marker if n < rows else ""))
    assert report.codes == []


def test_role_headers_that_a_template_spells_out_are_a_note(tmp_path):
    source = (
        "{% for m in messages %}<|{{ m.role }}_|>\n{{ m.content }}<stop>{% endfor %}"
        "{% if add_generation_prompt %}<|assistant_|>{{ '\\n' }}{% endif %}"
    )
    chats = Chats("brackets")
    chats.tokenizer = tokenizer(source)
    report = written(
        chats, tmp_path, lambda _: f"<|user_|>\n{sentence(chats.rng)}<stop><|assistant_|>\ngulls"
    )
    assert [(f.code, f.severity) for f in report.findings] == [("special-token-split", "note")]


@pytest.mark.parametrize("field", ["input_ids", "labels"])
@pytest.mark.parametrize(("unknown", "severities"), [(0, []), (1, ["note"]), (5, ["warning"])])
def test_unknown_tokens_in_inputs_and_targets(tmp_path, field, unknown, severities):
    subwords, rng = tokenizer(unk_token="<odd>"), np.random.default_rng(0)
    batch = {
        name: rng.integers(20, 250, (6, width))
        for name, width in (("input_ids", 24), ("labels", 20))
    }
    batch[field][:, 2 : 2 + unknown] = subwords.specials.unknown
    report = batchlens.check(batch, tokenizer=saved(subwords, tmp_path), task="seq2seq")
    assert [f.severity for f in report.findings if f.code == "unknown-tokens"] == severities


def with_pictures(grids, merge=4, placeholder=PICTURE, limit=None, is_trained=False):
    rows = [
        [
            START,
            *[step for t, h, w in own for step in [*[placeholder] * (t * h * w // merge), 9]],
            *text,
        ]
        for own, text in zip(grids, texts(lengths=[5] * len(grids), start=()), strict=True)
    ]
    batch = causal([row[:limit] for row in rows])
    if not is_trained:
        batch["labels"][batch["labels"] == placeholder] = IGNORE
    flat = np.array([grid for own in grids for grid in own])
    return batch | {"image_grid_thw": flat, "pixel_values": np.ones((flat.prod(1).sum(), 12), "f")}


GRIDS = [[(1, 12, 12)], [], [(1, 6, 12), (1, 12, 18)], [(2, 6, 12)]]


@pytest.mark.parametrize("merge", [1, 4, 9])
@pytest.mark.parametrize("placeholder", [PICTURE, -200])
def test_placeholders_and_their_pictures(merge, placeholder):
    facts = CAUSAL | {"vocab_size": 900}
    report = batchlens.check(with_pictures(GRIDS, merge, placeholder), **facts)
    assert (report.codes, report.unchecked) == ([], ["pixel_values"])
    cut = with_pictures(GRIDS, merge, placeholder, limit=200 // merge + 3)
    assert alarms(cut, **facts) == ["placeholder-mismatch"]
    trained = with_pictures(GRIDS, merge, placeholder, is_trained=True)
    assert alarms(trained, **facts) == ["special-token-trained"]


def test_pictures_in_another_order_than_their_rows():
    batch = with_pictures(GRIDS)
    batch["image_grid_thw"] = batch["image_grid_thw"][[2, 0, 1, 3]]
    assert alarms(batch, **CAUSAL) == ["placeholder-mismatch"]


def test_pictures_of_one_size():
    batch = with_pictures([[(1, 8, 8)], [], [(1, 8, 8)]])
    del batch["image_grid_thw"]
    pixels = np.ones((3, 3, 8, 8), "f")
    assert alarms(batch | {"pixel_values": pixels[:2]}, **CAUSAL) == []
    assert alarms(batch | {"pixel_values": pixels}, **CAUSAL) == ["placeholder-mismatch"]
    pixels[1] = 0
    assert alarms(batch | {"pixel_values": pixels}, **CAUSAL) == []


def test_a_placeholder_that_was_not_expanded(tmp_path):
    chats = Chats()
    rows = [chats.encode(f"<image>{sentence(chats.rng)}{chats.end}") for _ in range(2)]
    (batch,) = chats.batches([(ids, [IGNORE, *ids[1:]]) for ids in rows])
    batch |= {"image_grid_thw": np.array([[1, 8, 8]] * 2), "pixel_values": np.ones((128, 3), "f")}
    assert alarms(batch, tokenizer=saved(chats.tokenizer, tmp_path)) == ["placeholder-mismatch"]


def test_a_negative_id_is_spared_only_beside_a_picture():
    batch = with_pictures(GRIDS, placeholder=-200)
    del batch["pixel_values"], batch["image_grid_thw"]
    assert alarms(batch, **CAUSAL) == ["id-out-of-range"]


@pytest.mark.parametrize(("step", "wanted"), [(0, ["special-token-trained"]), (2, [])])
def test_masked_lm_leaves_the_start_token_alone(step, wanted):
    batch = causal()
    batch["labels"] = np.where(np.arange(11) == step, batch["input_ids"], IGNORE)
    batch["input_ids"][:, step] = 4
    assert alarms(batch, **IDS, task="masked-lm") == wanted


def speech(rows):
    sound = np.random.default_rng(0).normal(size=(len(rows), 20, 50)).astype("f")
    return {"input_features": sound, "labels": padded(rows, IGNORE)}


@pytest.mark.parametrize("task", ["seq2seq", None])
def test_transcripts_with_no_input_ids(tmp_path, task):
    subwords = tokenizer(pad_token="<stop>", bos_token="<stop>")
    facts = {"tokenizer": saved(subwords, tmp_path), "task": task, "consumer": "huggingface"}
    (start,), (end,) = subwords.encode(["<|startoftranscript|>", "<stop>"])
    words = [list(range(30, 34 + number % 5)) for number in range(16)]
    healthy = speech([[*row, end] for row in words])
    assert alarms(healthy, **facts) == []
    assert alarms(speech([[start, *row, end] for row in words]), **facts) == ["double-bos"]
    assert alarms(speech(words), **facts) == ["eos-missing"]
    labels = healthy["labels"]
    masked, unmasked = np.where(labels == end, IGNORE, labels), np.where(labels < 0, end, labels)
    assert alarms(healthy | {"labels": masked}, **facts) == ["eos-not-trained"]
    assert alarms(healthy | {"labels": unmasked}, **facts) == ["padding-in-loss"]


def test_a_decoders_labels_may_begin_with_the_encoders_start_token():
    batch = causal() | {"labels": padded(texts(3, (2, 5, 3, 3, 1)), IGNORE)}
    assert alarms(batch, **IDS, task="seq2seq", consumer="huggingface") == []


def test_an_answer_with_a_start_token_of_its_own():
    prompts, answers = texts(end=()), texts(1)
    batch = causal([[*prompt, *answer] for prompt, answer in zip(prompts, answers, strict=True)])
    for labels, prompt in zip(batch["labels"], prompts, strict=True):
        labels[: len(prompt)] = IGNORE
    assert alarms(batch, **CAUSAL) == ["double-bos"]


def test_a_pad_id_between_real_ids_with_no_mask():
    ids = padded(texts(), PAD)
    assert alarms(ids, **IDS) == []
    ids[1, 4] = PAD
    assert alarms(ids, **IDS) == alarms(ids, pad_id=PAD) == ["pad-id-in-text"]
    assert alarms(ids, pad_id=PAD, eos_id=(PAD, END)) == []
    assert alarms(ids, pad_id=PAD, task="causal-lm") == []


def test_an_encoders_inputs_may_be_padded_on_the_right(tmp_path):
    subwords = tokenizer()
    facts = {"tokenizer": saved(subwords, tmp_path), "task": "generation"}
    for end, wanted in ((subwords.specials.end, []), ((), ["right-padded-generation"])):
        ids = padded([[*range(30, 30 + length), *end] for length in (3, 6, 4)], 0)
        assert alarms({"input_ids": ids, "attention_mask": ids != 0}, **facts) == wanted
