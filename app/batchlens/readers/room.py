"""Refusing a source that will not fit in memory, and offering its first rows."""

import math
from dataclasses import dataclass

from batchlens.core.errors import Remedy
from batchlens.core.runtime.memory import require_memory

# What the whole pipeline holds for each byte of text.
MEMORY_PER_BYTE = 4
# And for each line or row, however short.
MEMORY_PER_ROW = 80
# At least this share of it is in memory once a block is read, and no longer counts as free.
_HELD_ON_READING = 0.25
# Free memory is asked for again once the estimate has grown by so much.
_SLACK = 1.05


def require_room(name: str, needed: float, rows: float) -> None:
    """Refuse `rows` that need more bytes than are free, and offer fewer."""
    offered = 10 ** max(0, int(math.log10(max(1, rows * min(0.1, 8e8 / max(needed, 1))))))
    require_memory(
        int(needed),
        f"Reading {name}",
        f"Open its first rows with --first-rows {offered}.",
        [Remedy(f"Open the first {offered:,} rows", {"first_rows": offered})],
    )


@dataclass
class RoomWatch:
    """Refuses a source as soon as its start shows that the whole will not fit in memory."""

    name: str
    reads_all: bool
    _fitting: float = 0

    def require(self, kept: float, rows: int, share_done: float) -> None:
        """The `rows` so far will take `kept` bytes."""
        scale = 1 / share_done if self.reads_all and share_done else 1
        if kept * scale > self._fitting:
            require_room(self.name, kept * (scale - _HELD_ON_READING), rows * scale)
            self._fitting = kept * scale * _SLACK
