"""Laying a batch out as (rows, length), where its tensors hold such rows in another shape."""

from dataclasses import replace

from batchlens.core.batch import Batch, Field, Role
from batchlens.core.batch.field_names import role_by_name
from batchlens.core.batch.masks import is_edge_shaped, is_switch


def as_plain_rows(batch: Batch) -> Batch:
    """Each choice of (batch, choices, length) becomes a row, and flat labels get their rows back.

    The batch has no roles yet.
    """
    if {field.values.ndim for field in batch.fields} <= {0, 2}:
        return batch
    whole = [field for field in batch.fields if field.values.dtype.kind in "biu"]
    for ids in whole:
        shape = ids.values.shape
        if len(shape) == 3 and _is_masked_in_rows(ids, whole):
            alike = [field for field in batch.fields if field.values.shape == shape]
            return _reshaped(batch, alike, (-1, shape[2]))
        if len(shape) == 2 and min(shape) > 1:
            flat = [field for field in whole if field.values.shape == (ids.values.size,)]
            return _reshaped(batch, [field for field in flat if _may_be_labels(field)], shape)
    return batch


def _is_masked_in_rows(ids: Field, fields: list[Field]) -> bool:
    """Rows that are all padding, such as a document's absent sentences, would pass for a fault."""
    if role_by_name(ids.name) is not Role.IDS or not ids.values.size:
        return False
    alike = (field.values for field in fields if field.values.shape == ids.values.shape)
    masks = (values.reshape(-1, values.shape[2]) != 0 for values in alike if is_switch(values))
    return any(on.any(1).all() and is_edge_shaped(on) for on in masks)


def _may_be_labels(field: Field) -> bool:
    return field.name == "1" or role_by_name(field.name) is Role.LABELS


def _reshaped(batch: Batch, fields: list[Field], shape: tuple[int, ...]) -> Batch:
    if not fields:
        return batch
    done = [replace(f, values=f.values.reshape(shape)) if f in fields else f for f in batch.fields]
    return replace(batch, fields=tuple(done))
