import collections
import dataclasses
import subprocess
import sys

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn.utils import rnn

from batchlens.core.captured.intake import to_batch
from batchlens.core.captured.sources import Form, source_of
from batchlens.core.errors import InputError

GRID = np.arange(6).reshape(2, 3) + 4
Pair = collections.namedtuple("Pair", "x y")


@dataclasses.dataclass
class Inputs:
    ids: object
    extra: object = None


@pytest.mark.parametrize(
    ("source", "names"),
    [
        (GRID, ["data"]),
        (GRID.tolist(), ["data"]),
        ((GRID, [0, 1]), ["0", "1"]),
        ((GRID.tolist(), GRID.tolist()), ["0", "1"]),
        ([torch.tensor(GRID), torch.tensor(GRID)], ["0", "1"]),
        (Pair(GRID, GRID), ["x", "y"]),
        (Inputs(GRID), ["ids"]),
        (collections.UserDict(a=GRID), ["a"]),
        (({"in": Pair(GRID, 3)}, [{"k": 1}]), ["0.in.x", "0.in.y", "1.0.k"]),
    ],
)
def test_names(source, names):
    fields = to_batch(source).fields
    assert [field.name for field in fields] == names
    assert np.array_equal(fields[0].values, GRID)


def test_bystanders_are_kept_and_never_hold_objects():
    source = {"n": 7, "text": ("a", "bc"), "words": [[None, 0], [None, 1]], "thing": object()}
    assert {name: values.tolist() for name, values in to_batch(source).arrays().items()} == {
        "n": 7,
        "text": ["a", "bc"],
        "words": [["None", "0"], ["None", "1"]],
        "thing": "<object>",
    }


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16, torch.float8_e4m3fn])
def test_narrow_floats_keep_their_values_and_their_name(dtype):
    tensor = torch.linspace(-3, 3, 12).reshape(3, 4).to(dtype)
    (field,) = to_batch(tensor).fields
    assert field.dtype == str(dtype).removeprefix("torch.")
    assert field.values.tolist() == tensor.float().tolist()


def test_gradients_and_sparse_tensors():
    tensor = torch.eye(3, requires_grad=True) * 2
    for source in (tensor, tensor.to_sparse()):
        assert to_batch(source).fields[0].values.tolist() == tensor.tolist()
    assert tensor.requires_grad


@given(st.lists(st.integers(1, 6), min_size=1, max_size=6), st.sampled_from([(), (2,)]))
def test_packed_sequences_unpack_as_torch_does(lengths, features):
    rows = [torch.rand(length, *features) for length in lengths]
    packed = rnn.pack_sequence(rows, enforce_sorted=False)
    values, stated = to_batch({"x": packed}).fields
    assert np.array_equal(values.values, rnn.pad_packed_sequence(packed, batch_first=True)[0])
    assert stated.values.tolist() == values.ragged_lengths.tolist() == lengths


@given(st.lists(st.lists(st.integers(-(2**62), 2**62), max_size=5), min_size=1, max_size=5))
def test_ragged_lists_keep_every_value(rows):
    (field,) = to_batch({"ids": rows}).fields
    lengths = map(len, field.values) if field.ragged_lengths is None else field.ragged_lengths
    assert [row[:n].tolist() for row, n in zip(field.values, lengths, strict=True)] == rows
    assert field.dtype == "int64"


def test_what_cannot_be_read_is_refused():
    loop = {}
    loop["self"] = loop
    with pytest.raises(InputError, match="holds itself"):
        to_batch(loop)
    with pytest.raises(InputError, match="cannot be read"):
        to_batch({"x": torch.zeros(2, device="meta")})


@pytest.mark.parametrize(
    ("source", "form"),
    [
        ([GRID, GRID], Form.BATCH),
        ([GRID, GRID > 5, GRID], Form.BATCH),
        ([GRID, GRID * 0 + 1, GRID], Form.BATCH),
        ([{"ids": GRID}, GRID], Form.BATCH),
        ([GRID] * 3, Form.BATCHES),
        ([GRID.tolist()] * 3, Form.BATCHES),
        ([{"ids": GRID}], Form.BATCHES),
        ([[GRID, GRID], [GRID, GRID]], Form.BATCHES),
        ([{"ids": [1, 2]}, {"ids": [3]}], Form.DATASET),
        ([(GRID * 0.5, 1), (GRID * 0.5, 0)], Form.DATASET),
        (iter([GRID]), Form.LOADER),
    ],
)
def test_forms(source, form):
    assert source_of(source).form is form


def test_checking_numpy_batches_loads_no_heavy_library():
    code = (
        "import sys, batchlens; batchlens.check({'input_ids': [[1, 2]]});"
        "assert not {'torch', 'polars', 'PySide6'} & set(sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
