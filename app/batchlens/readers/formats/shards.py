"""What the reader of a file of bare token ids gives."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from batchlens.core.arrays import Ints
from batchlens.core.errors import InputError
from batchlens.core.text.stored_ids import Shard


@dataclass(frozen=True)
class ShardFile:
    format: str
    shard: Shard
    # As in `StoredIds`.
    read_documents: Callable[[], Ints] | None = None
    usual_end: int | None = None
    likelier_dtype: str | None = None
    # Nothing in the file says its dtype.
    is_raw: bool = False


def whole_shard(path: Path, dtype: np.dtype[np.integer], offset: int, count: int) -> Shard:
    """For a header that promises `count` ids after `offset` bytes."""
    held = (path.stat().st_size - offset) // dtype.itemsize
    if held != count:
        raise InputError(
            f"{path.name} should hold {count:,} tokens, but has room for {max(held, 0):,}. "
            "It is cut short or damaged: write or copy it again."
        )
    return Shard(str(path.absolute()), dtype, offset, count)
