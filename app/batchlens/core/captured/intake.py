"""From whatever a training loop yields to named NumPy arrays, with the values untouched."""

import dataclasses
from collections import UserDict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from batchlens.core.arrays import Array
from batchlens.core.batch import Batch, Field
from batchlens.core.errors import InputError
from batchlens.core.runtime.memory import require_memory

DEEPEST_NESTING = 32
# Ends the name of the field that holds the lengths of a `PackedSequence` or a nested tensor.
OWN_LENGTHS = ".lengths"
_UNNAMED = "data"
_SCALARS = (int, float, complex, str, bytes, np.generic)


def to_batch(source: object) -> Batch:
    """The fields of a batch or a sample, without roles. They may share memory with `source`.

    Nested names are joined with dots, and the parts of a tuple are named "0", "1" and so on.
    """
    if isinstance(source, Batch):
        return source
    # The usual batches are spared the tests for every other kind. A tokenizer's is a `UserDict`.
    parts = source.data if isinstance(source, UserDict) else source
    if type(parts) is dict:
        return Batch(tuple(_fields_of_parts("", parts, 0)))
    # torch's default collator turns a tuple into a list.
    if isinstance(source, list) and any(is_array(part) and part.ndim for part in source[:2]):
        source = tuple(source)
    return Batch(tuple(_fields("", source, 0)))


def is_array(value: object) -> bool:
    return hasattr(value, "shape") and hasattr(value, "dtype") and hasattr(value, "ndim")


def named_parts(value: Any) -> Mapping[Any, object] | None:
    """The parts of a mapping, a namedtuple or a dataclass."""
    if isinstance(value, Mapping):
        return value
    if isinstance(value, tuple) and hasattr(value, "_fields"):
        return dict(zip(value._fields, value, strict=True))
    if dataclasses.is_dataclass(value):
        return {part.name: getattr(value, part.name) for part in dataclasses.fields(value)}
    return None


def _fields(name: str, value: Any, depth: int) -> Iterator[Field]:
    if depth > DEEPEST_NESTING:
        raise InputError(
            f"The batch is nested more than {DEEPEST_NESTING} deep, or holds itself. "
            "Pass only the part that the model gets."
        )
    leaf = name or _UNNAMED
    if getattr(value, "is_nested", False) is True:
        yield from _with_lengths(leaf, _from_rows(leaf, value.unbind()))
    elif is_array(value) and not (isinstance(value, np.ndarray) and value.dtype.kind == "O"):
        yield _from_array(leaf, value)
    elif isinstance(value, tuple) and hasattr(value, "batch_sizes"):
        yield from _with_lengths(leaf, _unpacked(leaf, value))
    elif isinstance(value, np.ndarray):
        yield from _fields(name, value.tolist(), depth + 1)
    elif isinstance(value, _SCALARS) or hasattr(value, "__array__"):
        yield Field(leaf, _storable(np.asarray(value)))
    elif (rows := _as_one_field(leaf, value)) is not None:
        yield rows
    elif (parts := _parts(value, depth)) is not None:
        yield from _fields_of_parts(name, parts, depth)
    elif value is not None and name:
        yield Field(name, np.array(f"<{type(value).__name__}>"))


def _fields_of_parts(name: str, parts: Mapping[Any, Any], depth: int) -> list[Field]:
    fields = []
    for key, part in parts.items():
        path, kind = f"{name}.{key}" if name else str(key), type(part)
        # Nearly every part is one of these, and small batches feel each test on the way.
        if kind.__name__ == "Tensor" and getattr(part, "is_nested", None) is False:
            fields.append(_from_tensor(path, part))
        elif kind is int and path:
            fields.append(Field(path, _storable(np.array(part))))
        else:
            fields += _fields(path, part, depth + 1)
    return fields


def _parts(value: Any, depth: int) -> Mapping[Any, object] | None:
    if (parts := named_parts(value)) is not None:
        return parts
    if isinstance(value, list | tuple):
        return dict(enumerate(value))
    return array_attributes(value) if depth == 0 else None


def array_attributes(value: object) -> Mapping[str, object]:
    """The parts of a batch that is an object of the user's own class."""
    return {key: part for key, part in getattr(value, "__dict__", {}).items() if is_array(part)}


def _from_array(name: str, value: Any) -> Field:
    if isinstance(value, np.ndarray) and value.dtype.kind != "V":
        return Field(name, np.asarray(value))
    if hasattr(value, "detach"):
        return _from_tensor(name, value)
    values = np.asarray(value)
    if values.dtype.kind == "V" and "float" in values.dtype.name:  # JAX's bfloat16
        return Field(name, values.astype(np.float32), source_dtype=values.dtype.name)
    return Field(name, _storable(values))


def _from_tensor(name: str, tensor: Any) -> Field:
    # `tensor.numpy()` would leave the user's tensor unresizable for good.
    try:
        return Field(name, np.from_dlpack(tensor.resolve_neg() if tensor.is_neg() else tensor))
    except (BufferError, TypeError, ValueError, RuntimeError):
        return _from_unusual_tensor(name, tensor)


def _from_unusual_tensor(name: str, tensor: Any) -> Field:
    """One that needs gradients, is on another device, is sparse or has a dtype NumPy lacks."""
    dtype = str(tensor.dtype).removeprefix("torch.")
    try:
        dense = tensor.detach().cpu().to_dense().resolve_conj()
        if dtype.startswith(("bfloat", "float8")):
            return Field(name, dense.float().numpy(), source_dtype=dtype)
        return Field(name, np.from_dlpack(dense.resolve_neg()))
    except (BufferError, TypeError, ValueError, RuntimeError) as error:
        raise InputError(
            f"The values of {name!r} cannot be read ({error}). Pass an ordinary tensor."
        ) from error


def _storable(values: Array) -> Array:
    return values.astype(str) if values.dtype.kind == "O" else values


def _as_one_field(name: str, value: object) -> Field | None:
    """A list of numbers, strings or rows; None where its parts are separate fields."""
    if not isinstance(value, list | tuple | range) or hasattr(value, "_fields"):
        return None
    if isinstance(value, tuple) and len({type(part) for part in value}) > 1:
        return None
    if not value:
        return Field(name, np.zeros(0, np.int64))
    first = value[0]
    if first is None or isinstance(first, _SCALARS) or getattr(first, "ndim", None) == 0:
        return _from_scalars(name, value)
    if isinstance(value, list) and (isinstance(first, list | tuple) or is_array(first)):
        return _from_rows(name, value)
    return None


def _from_scalars(name: str, values: Sequence[Any]) -> Field | None:
    if is_array(values[0]) and not isinstance(values[0], np.generic):
        return _from_rows(name, values)
    try:
        return Field(name, _storable(np.array(values)))
    except (ValueError, TypeError, RuntimeError):
        return None


def _from_rows(name: str, rows: Sequence[Any]) -> Field | None:
    if not all(isinstance(row, list | tuple) or is_array(row) for row in rows):
        return None
    try:
        parts = [
            _from_array(name, row) if is_array(row) else Field(name, np.array(row)) for row in rows
        ]
    except (ValueError, TypeError, RuntimeError) as error:
        if isinstance(error, InputError):
            raise
        return None
    arrays = [_storable(part.values) for part in parts]
    filled = [array for array in arrays if array.size] or [np.zeros(0, np.int64)]
    if len({(array.ndim, array.shape[1:], array.dtype.kind in "US") for array in filled}) > 1:
        return None
    if len({array.shape for array in arrays}) == 1:
        values = np.stack(arrays).astype(np.result_type(*{a.dtype for a in filled}), copy=False)
        return Field(name, values, source_dtype=parts[0].source_dtype)
    if not filled[0].ndim:
        return None
    lengths = np.array([len(array) for array in arrays])
    values = _filled_out(name, lengths, np.concatenate(filled))
    return Field(name, values, source_dtype=parts[0].source_dtype, ragged_lengths=lengths)


def _filled_out(name: str, lengths: Array, steps: Array) -> Array:
    shape = (len(lengths), int(lengths.max()), *steps.shape[1:])
    require_memory(
        int(np.prod(shape)) * steps.itemsize, f"Laying out {name!r}", "Pass fewer rows at once."
    )
    values = np.zeros(shape, steps.dtype)
    values[np.arange(shape[1]) < lengths[:, None]] = steps
    return values


def _unpacked(name: str, packed: Any) -> Field:
    """A `PackedSequence` holds step 0 of every row, then step 1, with the longest row first."""
    data = _from_array(name, packed.data)
    sizes = _from_array(name, packed.batch_sizes).values
    present = np.arange(sizes[0]) < sizes[:, None]
    values = _filled_out(name, sizes, data.values).swapaxes(0, 1)
    order: Array | slice = slice(None)
    if packed.unsorted_indices is not None:
        order = _from_array(name, packed.unsorted_indices).values
    return dataclasses.replace(data, values=values[order], ragged_lengths=present.sum(0)[order])


def _with_lengths(name: str, field: Field | None) -> Iterator[Field]:
    """Rows that are meant to differ in length, unlike a ragged list."""
    if field is None:
        raise InputError(f"The rows of {name!r} differ in more than length. Pad them first.")
    yield field
    if field.ragged_lengths is not None:
        yield Field(name + OWN_LENGTHS, field.ragged_lengths)


def is_ragged_by_mistake(batch: Batch, field: Field) -> bool:
    """A list of unequal rows is; a `PackedSequence` or a nested tensor is not."""
    return field.ragged_lengths is not None and batch.named(field.name + OWN_LENGTHS) is None
