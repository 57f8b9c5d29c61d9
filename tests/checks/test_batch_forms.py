"""The forms in which training code hands over a batch, each healthy and with a fault."""

from types import SimpleNamespace

import numpy as np
import pytest
import torch
from torch.nn.utils import rnn
from torch.utils.data import DataLoader, TensorDataset

import batchlens
from batchlens.core.finding import Skipped
from tests.checks.making import (
    END,
    IDS,
    IGNORE,
    PAD,
    alarms,
    causal,
    padded,
    texts,
    unlabelled,
    walk,
    windows,
)

UNPADDED = {
    "packed": lambda rows: rnn.pack_sequence(list(map(torch.tensor, rows)), enforce_sorted=False),
    "jagged": lambda rows: torch.nested.nested_tensor(rows, layout=torch.jagged),
}
unpadded_forms = pytest.mark.parametrize("unpadded", UNPADDED.values(), ids=UNPADDED)
CLASSES = np.array([0, 1, 1, 0, 1])


@unpadded_forms
@pytest.mark.parametrize("facts", [{}, IDS, {**IDS, "batch_first": False}, {"task": "generation"}])
def test_rows_that_were_never_padded_have_no_padding_faults(unpadded, facts):
    inputs, labels = unpadded([t[:-1] for t in texts()]), unpadded([t[1:] for t in texts()])
    assert alarms((inputs, labels), **facts) == []
    assert alarms({"input_ids": inputs, "label": CLASSES}, **facts) == []


@unpadded_forms
def test_rows_that_were_never_padded_are_still_checked(unpadded, tmp_path):
    batch = {"input_ids": unpadded(texts()), "labels": unpadded(texts())}
    assert alarms(batch, **IDS, model_shifts=False) == ["label-shift"]
    list(batchlens.record([batch], tmp_path))
    assert alarms(tmp_path, **IDS, model_shifts=False) == ["label-shift"]


@unpadded_forms
def test_the_lengths_of_unpadded_labels_are_not_those_of_the_inputs(unpadded):
    batch = {**unlabelled(), "labels": unpadded(texts(1, (3, 1, 5, 2, 2)))}
    assert alarms(batch, **IDS, task="seq2seq") == []


@pytest.mark.parametrize("form", ["{side}_{field}", "{field}_{side}", "{side}.{field}"])
@pytest.mark.parametrize("broken", ["chosen", "rejected"])
def test_both_texts_of_a_pair_are_checked(form, broken):
    sides = {"chosen": causal(), "rejected": causal(texts(1, (3, 1, 5, 2, 2)))}
    batch = {
        form.format(side=side, field=field): values
        for side, fields in sides.items()
        for field, values in fields.items()
    }
    assert alarms(batch, **IDS) == []
    sides[broken]["attention_mask"][:] = 1
    assert alarms(batch, **IDS) == ["padding-attended"]


def test_a_list_of_the_users_own_batch_objects():
    batch = causal()
    assert alarms([SimpleNamespace(**batch)] * 2, **IDS) == []
    batch["labels"] = batch["input_ids"]
    assert alarms([SimpleNamespace(**batch)] * 2, **IDS) == ["padding-in-loss"]


def test_a_mapping_of_datasets_says_which_to_pass():
    with pytest.raises(batchlens.InputError, match="such as its 'train'"):
        batchlens.check({"train": TensorDataset(torch.ones(4, 3))})


def test_texts_laid_end_to_end_for_an_embedding_bag():
    offsets = np.cumsum([0, *map(len, texts()[:-1])])
    classes = np.array([PAD, PAD, 0, 1, 2])
    batch = (classes, np.concatenate(texts()), offsets)
    assert alarms(batch, **IDS) == []
    assert alarms(batch, vocab_size=100) == ["id-out-of-range"]


def test_a_collator_that_makes_one_tensor_of_unequal_lists():
    assert alarms(DataLoader(texts(), 4, collate_fn=torch.tensor)) == ["ragged"]


@pytest.mark.parametrize(
    "inputs", [{"pixel_values": np.ones((5, 3, 4, 4))}, unlabelled(texts(1), width=12)]
)
def test_a_target_text_with_its_padding_needs_no_task(inputs):
    assert (
        alarms({**inputs, "labels": padded(texts(2, (1, 2, 8, 3, 9)), IGNORE, width=12)}, **IDS)
        == []
    )
    labels = padded(texts(2, (1, 2, 8, 3, 9)), PAD, width=12)
    assert alarms({**inputs, "labels": labels}, **IDS) == ["padding-in-loss"]
    tags = np.where(labels == END, 5, labels)
    assert alarms({**inputs, "labels": tags}, **IDS) == []


def test_ids_with_a_third_axis_are_said_to_be_passed_over():
    batch = {"input_ids": np.stack([unlabelled()["input_ids"]] * 3, 1)}
    wanted = Skipped("padding-attended", "token ids of shape (batch, length)")
    assert wanted in batchlens.check(batch, **IDS).skipped


@pytest.mark.parametrize("side", ["left", "right"])
@pytest.mark.parametrize("error", [-1, 0, 1])
def test_lengths_that_are_off_by_one_without_a_mask(side, error):
    ids, lengths = padded(texts(), PAD, side, 14), np.array(list(map(len, texts()))) + error
    for batch in ({"text": ids, "lengths": lengths, "label": CLASSES}, (ids, lengths, CLASSES)):
        assert alarms(batch, **IDS) == ["length-mismatch"] * abs(error)


def test_lengths_may_count_an_end_token_with_the_pad_id_or_leave_out_the_shift():
    ids, lengths = padded(texts(), END, width=14), np.array(list(map(len, texts())))
    assert alarms({"text": ids, "lengths": lengths, "label": CLASSES}, pad_id=END) == []
    assert alarms({"text": padded(texts(), PAD), "lengths": lengths - 1}, **IDS) == []


def test_a_loss_mask_stands_in_for_labels():
    for end, wanted in (((END,), []), ((), ["eos-missing"])):
        batch = unlabelled(texts(end=end))
        batch["completion_mask"] = batch["attention_mask"]
        assert alarms(batch, **IDS, task="causal-lm") == wanted


def test_one_prompt_with_several_completions_is_no_duplicate():
    prompts = padded(texts(), PAD).repeat(2, 0)
    completions = padded(texts(1, start=()) + texts(2, start=()), PAD)
    batch = {"prompt_ids": prompts, "completion_ids": completions}
    assert alarms(batch, **IDS, training=True) == []
    batch["completion_ids"] = completions[:5].repeat(2, 0)
    assert alarms(batch, **IDS, training=True) == ["duplicate-rows"]


def test_binary_classes_stored_as_floats():
    x = torch.randn(96, 5, 2, generator=torch.Generator().manual_seed(0))
    for y, wanted in (
        (torch.arange(96) // 48, ["poorly-shuffled"]),
        (torch.arange(96) % 2, []),
        (torch.arange(96) // 24, []),
    ):
        assert alarms(DataLoader(TensorDataset(x, y.float()), 8), training=True) == wanted


@pytest.mark.parametrize("width", [12, 15])
def test_a_tuples_second_text_is_not_taken_for_labels_without_a_task(width):
    batch = (padded(texts(), PAD, width=12), padded(texts(2, (1, 2, 8, 3, 9)), PAD, width=width))
    assert alarms(batch, **IDS) == []
    assert alarms(batch, **IDS, task="seq2seq") == ["padding-in-loss"]


def test_a_decoder_input_between_x_and_y_is_not_the_target():
    x, decoder_input = windows(walk()[:-1], horizon=4, gap=-1).values()
    y = windows(walk(), horizon=4)["y"]
    assert alarms((x, decoder_input, y), task="forecast") == []
    assert alarms((x, decoder_input), task="forecast") == ["target-in-input"]


def test_classes_that_happen_to_follow_the_lengths_are_no_lengths():
    assert alarms((padded(texts(lengths=(1, 3, 2, 4)), PAD), np.array([0, 2, 1, 3])), **IDS) == []
    ids = padded(texts(lengths=(1, 2, 2)), PAD, "left")
    assert alarms((ids, np.array([3, 0, 4])), **IDS) == []
