"""What people paste: what torch and NumPy print, and sentences."""

import json

import numpy as np
import pytest
import torch

from batchlens.core.errors import InputError
from batchlens.export.literal import tensor_literal
from batchlens.readers.pasted import keep_pasted

IDS = np.array([[1, 2, 3], [4, -100, 0]])
FLOATS = np.array([[[0.5, -1.0], [np.nan, -np.inf]], [[2.0, 3.0], [4.0, 5.0]]], np.float32)


def fields(text, folder):
    with np.load(keep_pasted(text, folder)) as file:
        return dict(file)


@pytest.mark.parametrize("values", [IDS, FLOATS, IDS > 0])
@pytest.mark.parametrize(
    "printed",
    [
        str,
        repr,
        lambda x: str(x.tolist()),
        lambda x: json.dumps(x.tolist()),
        lambda x: str(torch.tensor(x)),
        lambda x: "x = " + tensor_literal(x, str(x.dtype)),
    ],
)
def test_a_printed_tensor_comes_back(values, printed, tmp_path):
    np.testing.assert_array_equal(fields(printed(values), tmp_path)["data"], values, strict=True)


def test_a_printed_batch_keeps_its_names_and_dtypes(tmp_path):
    batch = {
        "input_ids": torch.tensor(IDS, dtype=torch.int32),
        "x": torch.ones(2, 3, requires_grad=True) * 2,
    }
    read = fields(str(batch), tmp_path)
    assert list(read) == list(batch)
    for name, tensor in batch.items():
        np.testing.assert_array_equal(read[name], tensor.detach().numpy(), strict=True)


def test_one_sequence_is_a_batch_of_one(tmp_path):
    assert fields("tensor([7, 8], device='cuda:0')", tmp_path)["data"].tolist() == [[7, 8]]


@pytest.mark.parametrize(
    ("text", "suffix", "content"),
    [
        ("the tea\nis hot", ".txt", "the tea\nis hot\n"),
        ("[1] Tea is hot.", ".txt", "[1] Tea is hot.\n"),
        ("[CLS] tea [SEP]", ".txt", "[CLS] tea [SEP]\n"),
        ("x = y + 1", ".txt", "x = y + 1\n"),
        ("['the tea', 'is hot']", ".txt", "the tea\nis hot\n"),
        ("[[1, 2], [3]]", ".json", "[[1, 2], [3]]"),
        ("[tensor([1, 2]), tensor([3])]", ".json", "[[1, 2], [3]]"),
        ('{"text": "a"}\n{"text": "b"}', ".jsonl", '{"text": "a"}\n{"text": "b"}'),
    ],
)
def test_anything_else_becomes_a_text_file(text, suffix, content, tmp_path):
    path = keep_pasted(text, tmp_path)
    assert (path.suffix, path.read_text()) == (suffix, content)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (" \n", "Paste some"),
        ("tensor([[1, 2], [3", "bracket"),
        ("tensor([len('ab')])", "cannot be read"),
        (str(torch.zeros(99, 99)), "missing"),
        (str(np.zeros((99, 99))), "missing"),
        ("a " * 1_100_000, "save them as a file"),
    ],
    ids=range(6),
)
def test_a_refusal_names_its_cause_and_keeps_nothing(text, cause, tmp_path):
    with pytest.raises(InputError, match=cause):
        keep_pasted(text, tmp_path)
    assert not any(tmp_path.iterdir())
