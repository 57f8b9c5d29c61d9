"""A dataset's items in columns, for a reader that has them so. They are checked many at once."""

from collections.abc import Mapping
from dataclasses import dataclass

from batchlens.core.arrays import Array, Ints
from batchlens.core.batch import Batch, Field


@dataclass(frozen=True, eq=False)
class ItemRun:
    """Items in a row that have the same fields, each a number or a list of numbers."""

    count: int
    # Each field's numbers end to end, and where each item's list begins, then the last one's end.
    # Without these offsets, there is one number for each item.
    columns: Mapping[str, tuple[Array, Ints | None]]

    def item(self, index: int) -> Batch:
        """As `to_batch` would make it."""
        fields = [
            Field(name, values[index, ...] if at is None else values[at[index] : at[index + 1]])
            for name, (values, at) in self.columns.items()
        ]
        return Batch(tuple(fields))
