"""For attention.py, until it decodes its mask with `decode_mask`."""

from batchlens.core.arrays import Array
from batchlens.core.batch import Field
from batchlens.core.batch.masks import BLOCKING_SCORE, by_query, decode_mask

__all__ = ["BLOCKING_SCORE", "blocks_where_true", "by_query"]


def blocks_where_true(field: Field, inputs: Array | None, filler: float | None) -> bool | None:
    return decode_mask(field, inputs, filler).hides_where_true
