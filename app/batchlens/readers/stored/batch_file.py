"""One batch as a .safetensors file. What that format cannot say goes in its metadata."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import safetensors

from batchlens.core.arrays import Array
from batchlens.core.batch import Axis, Batch, Field, Role
from batchlens.core.errors import InputError

_METADATA_KEY = "batchlens"
_DTYPES = {
    "BOOL": np.dtype(bool),
    "C64": np.dtype("<c8"),
    **{f"F{bits}": np.dtype(f"<f{bits // 8}") for bits in (16, 32, 64)},
    **{f"I{bits}": np.dtype(f"<i{bits // 8}") for bits in (8, 16, 32, 64)},
    **{f"U{bits}": np.dtype(f"<u{bits // 8}") for bits in (8, 16, 32, 64)},
}
# Older versions of the library do not know complex numbers.
_DTYPE_NAMES = {dtype: name for name, dtype in _DTYPES.items() if dtype.kind != "c"}


def encode_batch(batch: Batch) -> list[memoryview]:
    """The file's bytes, in pieces that share the batch's memory."""
    tensors: dict[str, Array] = {}
    notes = []
    for field in batch.fields:
        key = field.name
        while key in tensors or key == "__metadata__":
            key += "'"
        note: dict[str, Any] = {"name": field.name, "tensor": key}
        values = np.asarray(field.values, order="C")
        if values.dtype not in _DTYPE_NAMES:
            values = values.astype(str) if values.dtype.kind in "OT" else values
            note["bytes_of"] = [values.dtype.str, values.shape]
            values = np.frombuffer(values.tobytes(), np.uint8)
        tensors[key] = values
        if field.source_dtype:
            note["source_dtype"] = field.source_dtype
        if field.ragged_lengths is not None:
            note["ragged_lengths"] = field.ragged_lengths.tolist()
        if field.role is not Role.OTHER or field.axes:
            note |= {"role": field.role, "axes": field.axes}
        if field.feature_names:
            note["feature_names"] = field.feature_names
        notes.append(note)
    return _laid_out(tensors, json.dumps(notes))


def _laid_out(tensors: dict[str, Array], notes: str) -> list[memoryview]:
    """The library's writer copies every value twice, which triples the cost of a large batch."""
    header: dict[str, object] = {"__metadata__": {_METADATA_KEY: notes}}
    pieces, end = [], 0
    # Widest first, so that every tensor is aligned.
    for key, values in sorted(tensors.items(), key=lambda named: -named[1].itemsize):
        start, end = end, end + values.nbytes
        dtype = _DTYPE_NAMES[values.dtype]
        header[key] = {"dtype": dtype, "shape": values.shape, "data_offsets": (start, end)}
        pieces.append(values.reshape(-1).view(np.uint8).data)
    text = json.dumps(header).encode()
    text += b" " * (-len(text) % 8)
    return [memoryview(len(text).to_bytes(8, "little") + text), *pieces]


def read_batch_file(path: Path) -> Batch:
    """Any .safetensors file, whoever wrote it."""
    content = path.read_bytes()
    entries = safetensors.deserialize(content)  # type: ignore[no-untyped-call]
    tensors = {name: _plain_field(name, entry) for name, entry in entries}
    # The library has checked the header, but gives neither its order nor its metadata.
    header = json.loads(content[8 : 8 + int.from_bytes(content[:8], "little")])
    notes = (header.pop("__metadata__", None) or {}).get(_METADATA_KEY)
    if notes is None:
        return Batch(tuple(tensors[name] for name in header))
    return Batch(tuple(_noted_field(tensors[note["tensor"]], note) for note in json.loads(notes)))


def _plain_field(name: str, entry: dict[str, Any]) -> Field:
    if entry["dtype"] == "BF16":
        # A bfloat16 is the upper half of a float32.
        bits = np.frombuffer(entry["data"], "<u2").astype(np.uint32) << 16
        return Field(name, bits.view(np.float32).reshape(entry["shape"]), source_dtype="bfloat16")
    if entry["dtype"] not in _DTYPES:
        raise InputError(
            f"{name!r} is stored as {entry['dtype']}, which Batchlens cannot read. "
            "Save it as float32, float16 or bfloat16."
        )
    values = np.frombuffer(entry["data"], _DTYPES[entry["dtype"]])
    return Field(name, values.reshape(entry["shape"]))


def _noted_field(plain: Field, note: dict[str, Any]) -> Field:
    values = plain.values
    if "bytes_of" in note:
        dtype, shape = note["bytes_of"]
        values = np.frombuffer(values, np.dtype(dtype)).reshape(shape)
    axes = tuple(map(Axis, note.get("axes", ())))
    if axes and len(axes) != values.ndim:
        raise ValueError("a field's axes do not fit its shape")
    lengths = None
    if "ragged_lengths" in note:
        lengths = np.array(note["ragged_lengths"], np.int64)
        if lengths.ndim != 1 or (lengths < 0).any() or (lengths > max(values.shape)).any():
            raise ValueError("a field's row lengths do not fit its shape")
    source_dtype = str(note["source_dtype"]) if "source_dtype" in note else None
    role = Role(note.get("role", Role.OTHER))
    names = tuple(map(str, note.get("feature_names", ())))
    features = values.shape[axes.index(Axis.FEATURE)] if Axis.FEATURE in axes else 1
    if names and len(names) != features:
        raise ValueError("a field's feature names do not fit its shape")
    return Field(str(note["name"]), values, role, axes, source_dtype, lengths, names)
