"""Whatever the fields hold, a check ends in a report or a plain refusal."""

import contextlib
import typing

import numpy as np
import pytest

import batchlens
from batchlens.core.recipe.settings.facts import Task
from tests.checks.chatting import Chats, saved

NAMES = [
    *("input_ids", "attention_mask", "labels", "shift_labels", "word_ids", "position_ids"),
    *("completion_ids", "completion_mask", "prompt_ids", "advantages", "chosen_ids"),
    *("rejected_ids", "pixel_values", "image_grid_thw", "input_values", "input_lengths"),
    *("label_lengths", "decoder_input_ids", "loss_mask"),
]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return saved(Chats().tokenizer, tmp_path_factory.mktemp("tokenizer"))


def odd_batch(random, chat):
    rows, width = random.choice([1, 2, 3, 4]), random.choice([0, 1, 2, 3, 20, 40])
    shapes = [(rows, width)] * 6 + [(rows,), (rows, 3), (width,), (rows, 2, width), (rows, 3, 2, 2)]
    batch = {}
    for name in random.choice(NAMES, random.integers(1, 6), replace=False):
        shape = shapes[random.integers(len(shapes))]
        low, high = [(0, 2), (0, 12), (0, 900), (-2, 5)][random.integers(4)]
        values = random.integers(low, high, shape)
        if random.random() < 0.3:
            values = np.resize(np.roll(chat, random.integers(9)), shape)
        dtype = "float32" if "values" in name else random.choice(["int64"] * 5 + ["uint8", "f"])
        batch[str(name)] = values.astype(dtype)
    return batch


@pytest.mark.parametrize("seed", range(10))
def test_any_fields_under_any_task(folder, seed):
    random, chats = np.random.default_rng(seed), Chats()
    for task in (None, *typing.get_args(Task)):
        facts = {"task": task, "consumer": "huggingface", "training": True}
        facts |= [{}, {"tokenizer": folder}, {"pad_id": 0, "eos_id": 2}][random.integers(3)]
        batch = odd_batch(random, chats.ids(chats.messages(least=1, most=2)))
        with contextlib.suppress(batchlens.InputError):
            assert batchlens.check([batch] * random.integers(1, 3), **facts).checked
