"""Values as they stand in a script. Users' text gets into one only through `literal`."""

import base64
import math
import zlib
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from batchlens.core.arrays import Ints

_MOST_LISTED = 120


def literal(value: object) -> str:
    """`repr`, with double quotes and on one line."""
    if isinstance(value, str):
        text = repr(str(value))
        return text if '"' in value else f'"{text[1:-1]}"'
    if isinstance(value, dict):
        return "{" + ", ".join(f"{literal(k)}: {literal(v)}" for k, v in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(literal, value))}]"
    if isinstance(value, tuple):
        return f"({', '.join(map(literal, value))}{',' * (len(value) == 1)})"
    if isinstance(value, float) and not math.isfinite(value):
        return f'float("{value}")'
    return repr(value)


def pattern_literal(pattern: str) -> str:
    """A regular expression reads better as a raw string, where one can hold it."""
    fits = pattern.isprintable() and '"' not in pattern and not pattern.endswith("\\")
    return f'r"{pattern}"' if fits and "\\" in pattern else literal(pattern)


def path_literal(path: Path) -> str:
    return f"Path({literal(str(path.absolute()))})"


def numbers_constant(name: str, numbers: Ints, comment: str) -> list[str]:
    """Whole numbers, with even runs as ranges; packed if that would still fill a page."""
    items = []
    for item in _runs(numbers):
        items.append(item)
        if len(items) > _MOST_LISTED:
            steps = np.diff(numbers, prepend=0).astype("<i8").tobytes()
            packed = base64.b64encode(zlib.compress(steps)).decode()
            return [
                f"# {comment}",
                f"# There are {len(numbers):,}, so the steps between them are stored compressed.",
                f"packed = base64.b64decode({literal(packed)})",
                f'{name} = np.frombuffer(zlib.decompress(packed), "<i8").cumsum().tolist()',
            ]
    return [f"# {comment}", f"{name} = [{', '.join(items)}]"]


def _runs(numbers: Ints) -> Iterator[str]:
    steps = np.diff(numbers)
    turns = np.append(np.flatnonzero(np.diff(steps)) + 1, len(steps))
    first = 0
    while first < len(numbers):
        last = turns[np.searchsorted(turns, first, side="right")] if first < len(steps) else first
        if last - first < 3 or not (step := steps[first]):
            last = first
            yield str(numbers[first])
        else:
            by = "" if step == 1 else f", {step}"
            yield f"*range({numbers[first]}, {numbers[last] + np.sign(step)}{by})"
        first = last + 1
