"""Pasted sentences or a printed tensor, kept as a file that opens like any other.

A tensor is only parsed: nothing in it is run.
"""

import ast
import hashlib
import io
import json
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from batchlens.core.errors import InputError
from batchlens.readers.stored.saving import saving

MOST_CHARACTERS = 2_000_000
# `x = ` before a value, and `grad_fn=<AddBackward0>` inside one, which is not Python.
_DECORATION = re.compile(r"\A\w+\s*=\s*|,\s*grad_fn=<[^<>]*>")
_TENSOR_START = re.compile(r"""\[\s*\[|\{\s*["']|[\w.]+\(\s*[\[{]""")
# NumPy prints no commas.
_MISSING_COMMA = re.compile(r"(?<=[\w.\]])\s+(?=[-+\w.\[])")
_ELIDED = "Some values were printed as '...', so they are missing."
_UNREADABLE = "This starts like a tensor, but cannot be read as one: is a bracket left open?"
_NUMBER_NAMES = ("nan", "inf", "infinity")
_TORCH_DTYPES = {"long": "int64", "int": "int32", "float": "float32", "bfloat16": "float32"}


def keep_pasted(text: str, folder: Path) -> Path:
    """The same text always gives the same file."""
    text = text.strip()
    if not text:
        raise InputError("Paste some sentences or a tensor first.")
    if len(text) > MOST_CHARACTERS:
        raise InputError(f"Over {MOST_CHARACTERS:,} characters: save them as a file, and open it.")
    suffix, content = _as_file(text)
    path = folder / f"pasted-{hashlib.sha256(_encoded(text)).hexdigest()[:8]}{suffix}"
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot keep pasted data in {folder}: {error.strerror}.") from None
    with saving(path) as file:
        file.write(content)
    return path


def _encoded(text: str) -> bytes:
    return text.encode(errors="replace")


def _as_file(text: str) -> tuple[str, bytes]:
    with suppress(ValueError, RecursionError):
        if text.startswith("{") and len([json.loads(line) for line in text.split("\n")]) > 1:
            return ".jsonl", _encoded(text)
    source = _DECORATION.sub("", text)
    if source.startswith("[") or _TENSOR_START.match(source):
        try:
            return _stored(_parsed(source))
        except (SyntaxError, ValueError, TypeError, OverflowError, RecursionError, MemoryError):
            # A sentence may start with a bracket too.
            if _TENSOR_START.match(source):
                cause = _ELIDED if "..." in source else _UNREADABLE
                raise InputError(f"{cause} Paste what print(x.tolist()) gives.") from None
    return ".txt", _encoded(text + "\n")


def _parsed(source: str) -> Any:
    with suppress(ValueError):
        return json.loads(source)
    try:
        return _value(ast.parse(source, mode="eval").body)
    except (SyntaxError, ValueError):
        return _value(ast.parse(_MISSING_COMMA.sub(", ", source), mode="eval").body)


def _value(node: ast.expr | None) -> Any:
    match node:
        case ast.Constant(value=int() | float() | str() as value):
            return value
        case ast.List(elts=items) | ast.Tuple(elts=items):
            return [_value(item) for item in items]
        case ast.Dict(keys=keys, values=values):
            return {str(_value(key)): _value(v) for key, v in zip(keys, values, strict=True)}
        case ast.UnaryOp(op=ast.USub(), operand=operand):
            return -_value(operand)
        case ast.Name(id=name) | ast.Attribute(attr=name) if name.lower() in _NUMBER_NAMES:
            return float(name)
        case ast.Call(func=ast.Name(id="float"), args=[argument]):
            return float(_value(argument))
        case ast.Call(args=[argument, *_]) if not isinstance(value := _value(argument), str):
            return _array(node, value) if isinstance(value, list) else value
    raise ValueError("not a value")


def _array(call: ast.Call, values: list[Any]) -> Any:
    """With the dtype that was printed, or else the library's default."""
    array = np.array(values)
    is_numpy = ast.unparse(call.func).endswith("array")
    for keyword in call.keywords:
        if keyword.arg == "dtype":
            name = ast.unparse(keyword.value).strip("'").rpartition(".")[2]
            return array.astype(name if is_numpy else _TORCH_DTYPES.get(name, name))
    return array.astype(np.float32) if array.dtype.kind == "f" and not is_numpy else array


def _stored(value: Any) -> tuple[str, bytes]:
    if isinstance(value, list) and value and all(isinstance(item, str) for item in value):
        return ".txt", _encoded("".join(" ".join(item.splitlines()) + "\n" for item in value))
    fields = value if isinstance(value, dict) else {"data": value}
    # Ragged rows and records are left to the readers of JSON.
    with suppress(ValueError):
        arrays: dict[str, Any] = {name: _numbers(field) for name, field in fields.items()}
        if all(array.ndim == 1 for array in arrays.values()):
            arrays = {name: array[None] for name, array in arrays.items()}
        buffer = io.BytesIO()
        np.savez(buffer, **arrays)
        return ".npz", buffer.getvalue()
    return ".json", _encoded(json.dumps(value, default=np.ndarray.tolist))


def _numbers(field: Any) -> Any:
    array = np.asarray(field)
    if array.dtype.kind not in "biuf":
        raise ValueError("not numbers")
    # A plain list has no dtype, and float64 would be reported as a fault.
    return array.astype(np.float32) if isinstance(field, list) and array.dtype == float else array
