"""Files of arrays: .npz, .npy, .pt and .safetensors. Nothing in them is ever unpickled."""

import math
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from batchlens.core.batch import Batch
from batchlens.core.errors import InputError
from batchlens.core.runtime.memory import require_memory
from batchlens.core.runtime.progress import report_progress

TORCH_SUFFIXES = (".pt", ".pth")
ARRAY_SUFFIXES = (".npz", ".npy", ".safetensors", *TORCH_SUFFIXES)
_ZIP_START = b"PK"
_NPY_START = b"\x93NUMPY"
# The file's arrays, and as much again to read and check them.
_COPIES = 2
_SAVE_FEWER = "Save fewer rows in one file, or use batchlens.record."


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turns whatever a library raises on a damaged file into a message."""
    try:
        yield
    except InputError:
        raise
    except (FileNotFoundError, PermissionError, IsADirectoryError) as error:
        raise InputError(f"Cannot open {path}: {error.strerror}.") from error
    except Exception as error:
        cause = str(error).partition("\n")[0].partition(". ")[0] or type(error).__name__
        raise InputError(
            f"{path.name} is damaged or cut short ({cause:.160}). Save or copy it again."
        ) from error


def read_arrays(path: Path) -> object:
    """The file's content as Python holds it: a mapping, a tuple, a list, an array or a Batch."""
    report_progress(f"Reading {path.name}")
    with path.open("rb") as file:
        start = file.read(len(_NPY_START))
    if not start:
        raise InputError(f"{path.name} is empty. Save it again.")
    size = path.stat().st_size
    if start.startswith(_ZIP_START) and path.suffix.lower() != ".safetensors":
        with zipfile.ZipFile(path) as archive:
            size = sum(member.file_size for member in archive.infolist())
    require_memory(size * _COPIES, path.name, _SAVE_FEWER)
    if path.suffix.lower() == ".safetensors":
        from batchlens.readers.stored.batch_file import read_batch_file

        return read_batch_file(path)
    if path.suffix.lower() in TORCH_SUFFIXES:
        from batchlens.pytorch.tensor_files import read_tensors

        return read_tensors(path)
    if not start.startswith((_ZIP_START, _NPY_START)):
        raise ValueError("it does not begin as NumPy's files do")
    return _read_numpy(path)


def one_axis_of_ids(path: Path) -> "np.memmap[Any, Any] | None":
    if path.suffix.lower() != ".npy":
        return None
    try:
        array = np.lib.format.open_memmap(path, "r")
    except Exception:  # the reader of batches says what is wrong with it
        return None
    return array if array.ndim == 1 and array.dtype.kind in "iu" else None


def require_plausible(batch: Batch, path: Path) -> Batch:
    """A few bytes can claim any shape, by an empty axis or by repeating one value."""
    for field in batch.fields:
        cells = math.prod(max(size, 1) for size in field.values.shape)
        what = f"{field.name!r} in {path.name}, of shape {field.values.shape},"
        require_memory(cells * max(field.values.itemsize, 1), what, _SAVE_FEWER)
    return batch


def _read_numpy(path: Path) -> object:
    try:
        with path.open("rb") as file:
            loaded = np.load(file, allow_pickle=False)
            if isinstance(loaded, np.ndarray):
                return loaded
            arrays: dict[str, object] = {}
            for name in loaded.files:
                report_progress(f"Reading {path.name}", len(arrays) / len(loaded.files))
                arrays[name] = loaded[name]
    except ValueError as error:
        if "Object arrays" not in str(error):
            raise
        raise InputError(
            f"{path.name} holds pickled Python objects, and loading those could run code. "
            "Save plain arrays (ragged rows as JSON), or pass the batch to batchlens.show."
        ) from error
    if not all(isinstance(array, np.ndarray) for array in arrays.values()):
        raise ValueError("it holds something other than arrays")
    # np.savez(file, x, y) saves a tuple, under names of its own.
    unnamed = list(arrays) == [f"arr_{index}" for index in range(len(arrays))]
    return tuple(arrays.values()) if unnamed else arrays
