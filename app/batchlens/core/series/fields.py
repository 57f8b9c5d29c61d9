"""Which columns go into which field of a batch."""

from collections.abc import Mapping
from dataclasses import dataclass

from batchlens.core.errors import InputError, Remedy
from batchlens.core.recipe.settings.series import Columns
from batchlens.core.series.columns import NumericColumn, NumericColumns, named_columns

# What a model is to predict is never handed to it beside the window.
_EXCLUDED = {"label_column": ("features", "known", "static"), "target": ("known", "static")}


def has_steps(field: str) -> bool:
    """The other fields of a batch, and their masks, hold one row for each window."""
    return not field.startswith(("static", "labels", "lengths"))


@dataclass(frozen=True)
class ColumnUse:
    """The settings that say what each column is for."""

    features: tuple[str, ...]
    target: tuple[str, ...]
    known: tuple[str, ...]
    static: tuple[str, ...]
    label: tuple[str, ...]
    calendar: tuple[str, ...]

    @classmethod
    def of(cls, columns: Columns, label: tuple[str, ...], calendar: tuple[str, ...]) -> "ColumnUse":
        return cls(columns.features, columns.target, columns.known, columns.static, label, calendar)


def columns_by_field(
    table: NumericColumns, left_out: Mapping[str, str], use: ColumnUse, horizon: int | None
) -> dict[str, tuple[NumericColumn, ...]]:
    """`horizon` is None for whole series. Only the fields that a batch holds are given."""
    named = {
        "features": named_columns(table, use.features, "features"),
        "target": named_columns(table, use.target, "target"),
        "known": named_columns(table, (*use.known, *use.calendar), "known"),
        "static": named_columns(table, use.static, "static"),
        "label_column": named_columns(table, use.label, "label_column"),
    }
    for one, others in _EXCLUDED.items():
        for other in others:
            if both := set(named[one]) & set(named[other]):
                raise _conflict(min(column.name for column in both), one, other)
    features, target, known, static, label = named.values()
    if not features:
        aside = {*static, *label}
        usable = [c for c in table.columns.values() if c.name not in left_out or c in known]
        features = tuple(column for column in usable if column not in aside)
        if horizon == 0:
            # The answer would stand in the last step of the window.
            features = tuple(column for column in features if column not in target) or features
    if not features:
        raise InputError(
            "No column holds numbers to use as features. Check --missing and --time-column, "
            "or read the file with --kind text.",
            [Remedy("Read as text", {"kind": "text"})],
        )
    if horizon and not target:
        target = tuple(column for column in features if column not in {*known, *static})
        if not target:
            raise InputError("Every feature is known in advance. Name a --target to predict.")
    fields = {
        "x": features,
        "y": () if horizon is None else target,
        "x_future": known if horizon else (),
        "static": static,
        "labels": label,
    }
    return {name: columns for name, columns in fields.items() if columns}


def _conflict(name: str, answer: str, given: str) -> InputError:
    return InputError(
        f"{name!r} is what the model must predict (--{answer.replace('_', '-')}), so it cannot "
        f"also be given to it with --{given}. Leave it out of one of them.",
        [Remedy(f"Use the default for {given}", {given: ()})],
    )
