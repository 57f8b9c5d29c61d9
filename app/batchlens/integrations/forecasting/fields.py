"""Giving a batch's fields the roles and the feature names that a library documents."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from batchlens.core.batch import Axis, Batch, Field, Role
from batchlens.core.captured.axes import filled

_PER_ROW = (Role.STATIC, Role.LENGTHS)
# The features of a field, or else a word to number them by.
Names = Sequence[str] | str


def documented(batch: Batch, roles: Mapping[str, Role], names: Mapping[str, Names]) -> Batch | None:
    """For fields laid out as (batch, length, features). None without such inputs."""
    inputs = [field for field in batch.fields if roles.get(field.name) is Role.VALUES]
    if not inputs or inputs[0].values.ndim not in (2, 3) or inputs[0].values.dtype.kind == "U":
        return None
    rows = len(inputs[0].values)
    return Batch(
        tuple(
            _described(field, roles.get(field.name, Role.OTHER), names.get(field.name), rows)
            for field in batch.fields
        )
    )


def _described(field: Field, role: Role, names: Names | None, rows: int) -> Field:
    shape, rank = field.values.shape, field.values.ndim
    if shape[:1] != (rows,) or field.values.dtype.kind not in "biuf":
        return replace(field, axes=filled((), rank, Axis.OTHER))
    if role is Role.OTHER or rank > 3:
        return replace(field, axes=filled((Axis.BATCH,), rank, Axis.OTHER))
    if role in _PER_ROW or rank == 1:
        axes = (Axis.BATCH, *filled((), rank - 2, Axis.OTHER), Axis.FEATURE)[:rank]
    else:
        axes = filled((Axis.BATCH, Axis.STEP), rank)
    count = shape[-1] if Axis.FEATURE in axes else 1
    if names is not None and (isinstance(names, str) or len(names) != count):
        names = by_position(names if isinstance(names, str) else field.name, count)
    return replace(field, role=role, axes=axes, feature_names=tuple(map(str, names or ())))


def by_position(word: str, count: int) -> list[str]:
    return [word] if count == 1 else [f"{word} {index}" for index in range(count)]


def feature_count(batch: Batch, name: str) -> int:
    field = batch.named(name)
    return field.values.shape[-1] if field and field.values.ndim > 2 else 0
