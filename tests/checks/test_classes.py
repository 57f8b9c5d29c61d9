import numpy as np
import pytest
from tokenizers import Tokenizer, decoders, models, pre_tokenizers

import batchlens
from tests.checks.making import (
    CAUSAL,
    IDS,
    IGNORE,
    PAD,
    alarms,
    causal,
    only_finding,
    padded,
    texts,
    unlabelled,
)

PIECES = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "sun", "rain", "moon", "##bow", "##light", "##s"]


@pytest.mark.parametrize(
    ("classes", "facts", "is_wrong"),
    [
        ([0, 1, 2, 2, 1], {"num_labels": 3}, False),
        ([1, 2, 3, 3, 1], {"num_labels": 3}, True),
        ([0, IGNORE, 2, 2, 1], {"num_labels": 3}, False),
        ([0, -1, 2, 2, 1], {"task": "classification"}, True),
        ([1, -1, 1, 1, -1], {"task": "classification"}, False),
        ([4, -7, 2, 2, 1], {}, False),
        ([4, 7, 2, 2, 1], {"num_labels": 1}, False),
        ([4.5, -7.0, 2.0, 2.0, 1.0], {"num_labels": 3}, False),
    ],
)
def test_classes_outside_the_table(classes, facts, is_wrong):
    found = alarms(unlabelled() | {"labels": np.array(classes)}, **facts)
    assert found == (["label-out-of-range"] if is_wrong else [])


def test_tags_and_tokens_outside_the_table():
    batch = causal()
    tagged = batch | {"labels": np.where(batch["labels"] < 0, IGNORE, batch["labels"] % 5)}
    assert alarms(tagged, task="tagging", num_labels=5) == []
    assert alarms(tagged, task="tagging", num_labels=4) == ["label-out-of-range"]
    assert alarms(batch, **CAUSAL, vocab_size=500) == ["id-out-of-range"]
    batch["labels"][:, :2] = -1
    assert alarms(batch, **CAUSAL) == ["label-out-of-range"]
    batch["labels"][batch["labels"] < 0] = -1
    assert alarms(batch, **CAUSAL) == ["padding-in-loss"]


@pytest.fixture(scope="module")
def pieces(tmp_path_factory):
    made = Tokenizer(models.WordPiece({piece: n for n, piece in enumerate(PIECES)}))
    made.pre_tokenizer, made.decoder = pre_tokenizers.Whitespace(), decoders.WordPiece()
    made.add_special_tokens(PIECES[:4])
    path = tmp_path_factory.mktemp("pieces") / "tokenizer.json"
    made.save(str(path))
    return path


def tagged(spread, with_words=False):
    """`spread` gives the labels of a word's pieces, from its tag and their number."""
    rng, rows, labels, words = np.random.default_rng(0), [], [], []
    for _ in range(16):
        sizes = rng.choice([1, 1, 2, 3], rng.integers(4, 10))
        ids = [i for size in sizes for i in (rng.integers(4, 7), *rng.integers(7, 10, size - 1))]
        tags = [label for size in sizes for label in spread(int(rng.integers(4)), int(size))]
        rows.append([2, *ids, 3])
        labels.append([IGNORE, *tags])
        words.append([-1, *np.repeat(range(len(sizes)), sizes)])
    batch = unlabelled(rows, 0)
    width = batch["input_ids"].shape[1]
    batch["labels"] = padded(labels, IGNORE, width=width)
    return batch | ({"word_ids": padded(words, -1, width=width)} if with_words else {})


SPREADS = {
    "first": (lambda tag, size: [tag] + [IGNORE] * (size - 1), []),
    "last": (lambda tag, size: [IGNORE] * (size - 1) + [tag], []),
    "all": (lambda tag, size: [tag] * size, []),
    "per word": (lambda tag, _: [tag], ["labels-misaligned"]),
    "some": (
        lambda tag, size: [tag] + [tag if tag % 2 else IGNORE] * (size - 1),
        ["labels-misaligned"],
    ),
}


@pytest.mark.parametrize("name", SPREADS)
def test_tags_beside_the_pieces_of_words(pieces, name):
    spread, wanted = SPREADS[name]
    assert alarms(tagged(spread), tokenizer=pieces, task="tagging") == wanted
    assert alarms(tagged(spread, with_words=True), task="tagging") == wanted
    assert alarms(tagged(spread), task="tagging") == (wanted if name == "per word" else [])


def test_tags_that_may_be_a_feature_may_be_padded_with_a_tag():
    batch = unlabelled()
    batch["pos_tags"] = batch["input_ids"] % 4 * batch["attention_mask"]
    assert alarms(batch, **IDS) == []
    assert alarms(batch, **IDS, task="tagging") == ["padding-in-loss"]
    batch["labels"] = np.where(batch["attention_mask"], batch["input_ids"] % 3, IGNORE)
    report = batchlens.check(batch, **IDS, task="tagging")
    assert (report.codes, report.roles["labels"]) == ([], "labels")


def spoken(frames, transcripts, layout):
    lengths, frames = np.array([*map(len, transcripts)]), np.array(frames)
    sound = np.random.default_rng(0).normal(size=(len(frames), frames.max(), 6)).astype("f")
    sound[np.arange(frames.max()) >= frames[:, None]] = 0
    if layout == "flat":
        return sound, np.concatenate(transcripts), frames, lengths
    if layout == "time first":
        return {
            "log_probs": sound.swapaxes(0, 1),
            "targets": padded(transcripts, 0),
            "target_lengths": lengths,
            "input_lengths": frames,
        }
    if layout == "padded":
        return sound, padded(transcripts, 0), frames, lengths
    mask = padded([[1] * (count * 320 + 80) for count in frames], 0)
    wave = np.random.default_rng(0).normal(size=mask.shape).astype("f") * mask
    return {"input_values": wave, "attention_mask": mask, "labels": padded(transcripts, IGNORE)}


@pytest.mark.parametrize("layout", ["flat", "padded", "time first", "waveform"])
@pytest.mark.parametrize(("frames", "wanted"), [(6, []), (5, ["target-too-long"])])
def test_a_ctc_target_needs_a_frame_between_equal_labels(layout, frames, wanted):
    batch = spoken([12, frames, 9], [[3, 4, 5], [7, 8, 8, 2, 9], [5, 6, 2, 4]], layout)
    assert alarms(batch, task="ctc", pad_id=0) == wanted


def test_ctc_targets_that_are_padded_with_the_blank():
    batch = spoken([12, 8, 9], [[3, 4, 5], [7, 8, 2, 9], [5, 6, 2, 4]], "waveform")
    batch["labels"] = batch["labels"].clip(0)
    assert alarms(batch, task="ctc", pad_id=0) == ["padding-in-loss"]


@pytest.mark.parametrize(
    ("field", "dtype", "consumer", "is_wrong"),
    [
        ("input_ids", "uint16", "huggingface", True),
        ("input_ids", "int32", "huggingface", False),
        ("input_ids", "uint16", None, False),
        ("labels", "int32", "huggingface", True),
        ("attention_mask", "int64", "sdpa", True),
        ("attention_mask", "bool", "sdpa", False),
    ],
)
def test_dtypes_that_the_consumer_refuses(field, dtype, consumer, is_wrong):
    batch = causal()
    batch[field] = batch[field].astype(dtype)
    assert alarms(batch, consumer=consumer) == (["wrong-dtype"] if is_wrong else [])


@pytest.mark.parametrize(
    ("written", "read", "code"),
    [
        ("uint16", "uint32", "id-out-of-range"),
        ("uint16", "int16", "id-out-of-range"),
        ("uint32", "uint16", "wrong-dtype"),
    ],
)
def test_ids_that_were_read_with_another_dtype(written, read, code):
    ids = np.random.default_rng(0).integers(5, 50_000, (4, 64)).astype(written).view(read)
    finding = only_finding({"input_ids": ids.astype(int)}, vocab_size=50_000)
    assert (finding.code, written in finding.fix) == (code, True)


def test_each_choice_is_checked_as_a_row():
    batch = {
        name: rows.reshape(2, 3, -1)
        for name, rows in unlabelled(texts(lengths=(4, 9, 2, 6, 7, 3))).items()
    }
    batch["labels"] = np.array([2, 0])
    assert alarms(batch, **IDS) == []
    batch["attention_mask"][1] = 1
    assert alarms(batch, **IDS) == ["padding-attended"]


def test_flat_labels_are_given_their_rows():
    batch = causal()
    assert batchlens.check(batch | {"labels": batch["labels"].ravel()}, **CAUSAL).unchecked == []
    assert alarms(batch | {"labels": batch["input_ids"].ravel()}, **CAUSAL) == ["padding-in-loss"]


def test_shift_labels_override_the_labels():
    batch = causal()
    right = np.roll(np.where(np.arange(11), batch["labels"], IGNORE), -1, axis=1)
    assert alarms(batch | {"shift_labels": right}, **CAUSAL) == []
    assert alarms(batch | {"shift_labels": batch["labels"]}, **CAUSAL) == ["label-shift"]


def test_the_remainder_of_wrapped_packing_is_a_note():
    rows = [*texts(lengths=[8] * 7), [60]]
    assert only_finding(causal(rows), **CAUSAL).severity == "note"
    assert alarms(causal([*rows, [61]]), **CAUSAL) == ["no-targets"]


def test_an_attention_mask_with_a_loss_masks_name():
    batch = {"input_ids": padded(texts(), PAD), "loss_mask": np.ones((5, 11), int)}
    assert alarms(batch, **IDS) == ["padding-attended"]
    skipped = batchlens.check(batch | {"labels": causal()["labels"]}, **IDS).skipped
    assert "loss_mask" in {each.code: each.needs for each in skipped}["padding-attended"]


def test_targets_as_wide_as_their_inputs_are_a_text_of_their_own():
    batch = unlabelled() | {"labels": padded(texts(3, (2, 5, 3, 3, 1), start=()), IGNORE, width=11)}
    assert batchlens.check(batch, **IDS).inferred["task"] == "seq2seq"


def test_a_dict_of_splits_is_refused():
    with pytest.raises(batchlens.InputError, match="held_out"):
        batchlens.check({"train": causal(), "validation": causal()})
