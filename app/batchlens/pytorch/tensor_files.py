"""Reading and writing torch's own files without running anything that they hold."""

import pickle
import re
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any, BinaryIO

import torch
from torch.nn.utils.rnn import PackedSequence

from batchlens.core.arrays import Array
from batchlens.core.errors import InputError

# Before this version, a crafted file can run code even with weights_only=True.
_FIRST_SAFE_VERSION = (2, 10)


class _SavedMapping(dict[str, Any]):
    """Stands in for the mappings of transformers, keeping their data and none of their code."""

    def __setstate__(self, state: Mapping[str, Any]) -> None:
        self.update(state["data"])


class _Discarded:
    def __setstate__(self, state: object) -> None:
        pass


_ALLOWED: list[Any] = [
    PackedSequence,
    (_SavedMapping, "transformers.tokenization_utils_base.BatchEncoding"),
    (_SavedMapping, "transformers.feature_extraction_utils.BatchFeature"),
    (_Discarded, "tokenizers.Encoding"),
]


def read_tensors(path: Path) -> object:
    """What `torch.save` wrote, if it is only tensors and numbers in plain containers."""
    if tuple(map(int, re.findall(r"\d+", torch.__version__)[:2])) < _FIRST_SAFE_VERSION:
        raise InputError(
            f"torch {torch.__version__} cannot open {path.name} safely; that needs torch 2.10 or "
            "later. Save the batch as .npz or .safetensors, or use batchlens.record."
        )
    try:
        with torch.serialization.safe_globals(_ALLOWED), warnings.catch_warnings(action="ignore"):
            return torch.load(path, map_location="cpu", weights_only=True)
    except pickle.UnpicklingError as error:
        if not (wanted := re.search(r"GLOBAL (\S+)", str(error))):
            raise ValueError("it is not what torch.save writes by default") from error
        raise InputError(
            f"{path.name} holds a Python object ({wanted[1]:.100}), and loading that could run "
            "code. Save a dict of tensors, or pass the batch to batchlens.show."
        ) from error


def write_tensors(file: BinaryIO, arrays: Mapping[str, Array]) -> None:
    """A dict of tensors that `torch.load(..., weights_only=True)` reads."""
    torch.save({name: _tensor(array) for name, array in arrays.items()}, file)


def _tensor(array: Array) -> object:
    if array.dtype.kind not in "biufc":
        return (array.astype(str) if array.dtype.kind in "mM" else array).tolist()
    shareable = array.flags.c_contiguous and array.flags.writeable
    return torch.from_numpy(array if shareable else array.copy())
