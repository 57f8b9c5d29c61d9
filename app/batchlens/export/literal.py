"""Values as Python source, to paste into a script or a test."""

import re

from batchlens.core.arrays import Array
from batchlens.core.errors import InputError

MOST_COPIED_CELLS = 200_000


def tensor_literal(values: Array, dtype: str) -> str:
    """`torch.tensor([...])` that gives these very values back."""
    if values.size > MOST_COPIED_CELLS:
        raise InputError(
            f"{values.size:,} cells are too many to copy (the limit is {MOST_COPIED_CELLS:,}). "
            "Select fewer, or use File > Export."
        )
    if values.dtype.kind not in "biuf":
        return repr(values.tolist())
    start = "torch.tensor("
    text = _nested(values.astype(str).tolist(), len(start))
    text = re.sub(r"-?inf|nan", r'float("\g<0>")', text)
    return f"{start}{text}, dtype=torch.{dtype})"


def _nested(items: object, indent: int) -> str:
    if not isinstance(items, list):
        return str(items)
    between = ",\n" + " " * (indent + 1) if items and isinstance(items[0], list) else ", "
    return "[" + between.join(_nested(item, indent + 1) for item in items) + "]"
