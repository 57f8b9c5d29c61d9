"""Faults and healthy batches that differ by very little."""

import numpy as np
import pytest
import torch
from torch.utils.data import DataLoader

import batchlens
from tests.checks.making import (
    CAUSAL,
    END,
    IGNORE,
    PAD,
    START,
    alarms,
    causal,
    only_finding,
    packed,
    padded,
    rows_of,
    texts,
    unlabelled,
    walk,
    windows,
)


@pytest.mark.parametrize("side", ["left", "right"])
def test_labels_shifted_backwards_lose_the_end_token_but_are_one_finding(side):
    labels = padded([[IGNORE, *row[:-1]] for row in texts()], IGNORE, side)
    assert alarms(causal(side=side) | {"labels": labels}, **CAUSAL) == ["label-shift"]


def test_a_misaligned_row_that_matches_by_chance_is_not_another_finding():
    rows = texts(lengths=(6, 2, 4, 9), start=(END,))
    batch = causal(rows, pad=END) | {"labels": padded(rows, IGNORE, "left")}
    assert alarms(batch, **CAUSAL | {"pad_id": END, "bos_id": END}) == ["labels-misaligned"]


def test_a_row_of_one_token_is_not_also_missing_its_end():
    assert alarms(causal([[START, 60, END], [70]], side="left"), **CAUSAL) == ["no-targets"]


def test_tiny_masked_lm_batches_need_no_task():
    random = np.random.default_rng(0)
    for seed in range(200):
        batch = causal(texts(seed, random.integers(2, 8, 3)))
        ids = batch["input_ids"]
        drawn = (ids >= 50) & (random.random(ids.shape) < 0.2)
        batch["labels"] = np.where(drawn, ids, IGNORE)
        ids[drawn & (random.random(ids.shape) < 0.8)] = 4
        assert not drawn.any() or alarms(batch) == [], batch


def test_left_padding_that_only_lengths_describe():
    batch = causal(texts(lengths=(2, 3, 2)), side="left")
    lengths = batch.pop("attention_mask").sum(1)
    assert alarms(batch | {"lengths": lengths}) == []
    prompts = {"input_ids": batch["input_ids"], "lengths": lengths}
    assert alarms(prompts, task="generation") == []
    prompts["input_ids"] = padded(texts(lengths=(2, 3, 2)), PAD)
    assert alarms(prompts, task="generation", pad_id=PAD) == ["right-padded-generation"]


def test_translations_beside_left_padded_sources_are_not_misplaced_tags():
    targets = padded(texts(1, (4, 9, 2, 6, 7)), IGNORE)
    assert alarms(causal(side="left") | {"labels": targets}) == []
    shorter = padded(texts(1, (3, 1, 2, 1, 3)), IGNORE, width=14)
    assert alarms(causal(side="left", width=14) | {"labels": shorter}) == []


def test_as_many_classes_as_steps():
    batch = unlabelled()
    labels = np.random.default_rng(0).integers(0, 2, batch["input_ids"].shape)
    assert alarms(batch | {"labels": labels}, task="classification") == []


def test_class_labels_that_equal_some_lengths():
    assert alarms((padded(texts(lengths=(4, 2, 2)), PAD), np.array([3, 4, 4])), pad_id=PAD) == []


@pytest.mark.parametrize("start", [START, END])
def test_a_chunk_may_begin_with_an_end_token_that_also_pads(start):
    chunk = np.array([[END, start, 60, 61, END, start, 62]])
    facts = CAUSAL | {"pad_id": END, "bos_id": start}
    assert alarms({"input_ids": chunk, "labels": chunk}, **facts) == []


def test_a_hidden_end_of_turn_is_a_hole():
    ids = np.array([[START, 60, END, START, 61, END, END], [START, 62, 63, END, START, 64, END]])
    batch = {"input_ids": ids, "attention_mask": ids != END}
    assert alarms(batch, pad_id=END, bos_id=START, eos_id=END) == ["pad-id-in-text"]


def test_an_empty_row_does_not_turn_the_axes():
    batch = causal([*texts(lengths=(5, 3, 1)), []], pad=END)
    assert alarms(batch, consumer="huggingface") == ["empty-row"]


def test_scaled_ids_in_a_tuple():
    ids, mask, labels = causal().values()
    standard = (ids - ids.mean()) / ids.std()
    finding = only_finding((standard, mask, labels))
    assert finding.code == "ids-not-integer"
    assert "batch[0]" in finding.message
    assert alarms((standard, np.arange(5) % 2), vocab_size=900) == ["ids-not-integer"]
    waveform = np.random.default_rng(0).normal(size=ids.shape)
    assert alarms((waveform, mask, labels), vocab_size=900) == []


@pytest.mark.parametrize("name", ["labels", "decoder_input_ids"])
def test_other_token_fields_as_floats(name):
    batch = causal()
    batch[name] = batch["input_ids"].astype(np.float32)
    assert alarms(batch, task="seq2seq") == ["ids-not-integer"]


def test_an_attention_bias_is_no_target():
    bias = np.triu(np.full((11, 11), -np.inf), 1)
    assert alarms({"input_ids": causal()["input_ids"], "attn_bias": bias}) == []


@pytest.mark.parametrize("name", ["attention_mask", "sequence_ids"])
def test_fields_that_number_the_documents(name):
    whole = packed()
    batch = {key: whole[key] for key in ("input_ids", "position_ids")}
    batch[name] = whole["seq_idx"] + 1
    assert alarms(batch) == []
    batch[name][0, 5] = 1
    assert alarms(batch) == ["packing-mismatch"]


@pytest.mark.parametrize("as_row", [list, torch.tensor])
def test_a_collator_that_fails_on_unequal_rows(as_row):
    samples = [{"input_ids": as_row(row)} for row in texts(lengths=(3, 3, 3, 4))]
    finding = only_finding(DataLoader(samples, batch_size=2))
    assert finding.code == "ragged"
    assert finding.message.startswith("Batch 2 ")


def test_untokenized_text_does_not_pass():
    with pytest.raises(batchlens.InputError, match="only text"):
        batchlens.check(DataLoader(["one", "two"], batch_size=2))


def test_rows_that_are_no_sequences_can_repeat_and_leak():
    images = np.random.default_rng(0).random((12, 3, 4, 4))
    assert alarms({"pixel_values": images.repeat(2, 0)}, training=True) == ["duplicate-rows"]
    first, last = {"pixel_values": images[:8]}, {"pixel_values": images[8:]}
    assert alarms(first, held_out=last, training=True) == []
    assert alarms({"pixel_values": images}, held_out=last) == ["split-leak"]


@pytest.mark.parametrize(("mask_value", "codes"), [(0, ["mask-value-collision"]), (-999, [])])
def test_a_masked_step_amid_the_data(mask_value, codes):
    x = windows(walk())["x"]
    x[3, 2] = mask_value
    assert alarms({"x": x}, mask_value=mask_value) == codes


def test_timestamps_beside_ids():
    steps = np.arange(12).reshape(2, 6)
    batch = {"item_id": steps, "timestamps": np.float32(1.7e9 + 20 * steps)}
    assert alarms(batch) == ["float32-collapse"]


def test_a_window_of_one_whole_period():
    assert alarms(windows(np.tile(walk(8), (6, 1)), width=8), task="forecast") == []


def split_alarms(batch, share=0.7):
    cut = int(len(batch["x"]) * share)
    return alarms(rows_of(batch, slice(cut)), held_out=rows_of(batch, slice(cut, None)))


def test_short_series_of_small_counts_repeat_by_chance():
    for seed in range(100):
        counts = np.random.default_rng(seed).poisson(1, (24, 1)).astype(np.float32)
        assert "split-leak" not in split_alarms(windows(counts, width=3)), seed


def standardised(series, rows=None):
    return (series - series[:rows].mean(0)) / series[:rows].std(0)


def test_a_leaking_scaler_with_steps_that_no_window_holds():
    series = walk(40)
    inputs = {"x": windows(standardised(series))["x"]}
    assert split_alarms(inputs) == ["scaler-leak"]
    assert split_alarms(windows(series) | inputs) == ["scaler-leak"]
    long = walk(3000)
    kept = np.r_[:1000, 1012:2993]
    assert split_alarms(rows_of(windows(standardised(long)), kept)) == ["scaler-leak"]
    assert split_alarms(rows_of(windows(standardised(long, 2100)), kept)) == []


def test_the_peak_of_the_training_rows_may_be_their_last_target():
    series = np.random.default_rng(0).random((60, 3), np.float32)
    series[:2] = [[-1], [2]]
    series[43, 2] = 3
    batch = windows((series - series.min(0)) / np.ptp(series, axis=0))
    assert batch["y"][36, 0, 2] == 1
    assert alarms(rows_of(batch, slice(37)), held_out=rows_of(batch, slice(37, None))) == []


def test_a_min_max_scaler_that_leaks_in_a_later_column():
    series = np.random.default_rng(0).random((60, 3), np.float32)
    series[:2] = [[-1], [2]]
    series[52, 2] = 3
    for fitted, codes in ((series, ["scaler-leak"]), (series[:40], [])):
        scaled = (series - fitted.min(0)) / np.ptp(fitted, axis=0)
        assert split_alarms(windows(scaled)) == codes


def test_a_target_at_night_equals_the_other_steps_of_the_night():
    random, hours = np.random.default_rng(0), np.arange(241)[:, None]
    sun = np.maximum(np.sin(hours * np.pi / 12), 0).round(3)
    panel = [standardised(sun * random.random((241, 1))) for _ in range(4)]
    report = batchlens.check([windows(one, 24, 1, stride=24) for one in panel], task="forecast")
    assert "target-in-input" in {skipped.code for skipped in report.skipped}


def test_a_copied_target_of_a_slow_seller_takes_more_windows_to_prove():
    sales = np.random.default_rng(0).poisson(0.2, (400, 1)).astype(np.float32)
    copied = windows(sales, 24, gap=-1)
    assert "target-in-input" in alarms(copied, task="forecast")
    for first in range(0, 360, 8):
        few = rows_of(copied, np.s_[first : first + 6])
        assert "target-in-input" not in alarms(few, task="forecast")
