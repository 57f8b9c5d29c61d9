"""A table with a column `input_ids`. Its other lists of integers go into the batch beside them.

One with the ids of several texts, such as a chosen and a rejected one, holds a dataset's items.
"""

import numpy as np
import polars as pl

from batchlens.core.arrays import Array, Ints
from batchlens.core.batch import Role
from batchlens.core.batch.field_names import role_by_name
from batchlens.core.captured.item_runs import ItemRun
from batchlens.core.errors import InputError
from batchlens.core.source_notes import SourceNotes
from batchlens.core.text.classes import IGNORED_TARGET
from batchlens.core.text.stored_ids import StoredIds
from batchlens.core.text.token_source import SideField, TokenField
from batchlens.readers.formats.batch_files import BatchFiles
from batchlens.readers.formats.format import Format, SourceFile
from batchlens.readers.formats.stored_tables import StoredTable, is_int_list

_IDS = "input_ids"
_PREVIEW_ROWS, _PREVIEW_IDS = 30, 40
_INPUT_ROLES = (Role.IDS, Role.VALUES, Role.LENGTHS)


def open_ids(file: SourceFile) -> StoredIds | BatchFiles | None:
    table = file.stored_table
    if table is None or not table.holds_ids:
        return None
    schema = table.schema
    if not is_int_list(schema.get(_IDS)):
        return BatchFiles(file.path)
    lists = [name for name, dtype in schema.items() if is_int_list(dtype)]
    label = next((n for n in ("labels", "label") if n in schema and schema[n].is_integer()), None)
    rows, parts, count_in = table.read([*lists, *([label] if label else [])])
    flat = {name: _flat(rows[name], table.path.name) for name in lists}
    ids, offsets = flat.pop(_IDS)
    if not len(ids):
        raise InputError(f"{table.path.name} is empty: it holds no tokens.")
    fields, sides = {}, {}
    for name, (values, own_offsets) in flat.items():
        role = role_by_name(name)
        role = Role.OTHER if role is None or role in _INPUT_ROLES else role
        field = TokenField(values, role, IGNORED_TARGET if role is Role.LABELS else 0)
        if np.array_equal(own_offsets, offsets):
            # A mask of ones says no more than the lengths, from which one is made anyway.
            if name != "attention_mask" or (values != 1).any():
                fields[name] = field
        elif role is Role.MASK:
            row = int(np.argmax(own_offsets != offsets))
            raise InputError(
                f"In row {row:,} of {table.path.name}, {name} and {_IDS} differ in length."
            )
        elif len(values):
            sides[name] = SideField(field, own_offsets)
    used = {_IDS, "attention_mask", label, *fields, *sides}
    head = rows[_IDS].head(_PREVIEW_ROWS).to_list()
    notes = SourceNotes(
        f"{table.format} of token ids",
        tuple(str((row or [])[:_PREVIEW_IDS]) for row in head),
        column_names=tuple(schema),
        unread_columns=tuple(name for name in schema if name not in used),
        parts=parts,
    )
    files = tuple(str(path.absolute()) for path in count_in)
    labels = None
    if label:
        labels = label, rows[label].cast(pl.Int64).fill_null(IGNORED_TARGET).to_numpy()
    return StoredIds(ids, offsets, notes, files, fields, sides, labels, tuple(count_in.values()))


def items_by_part(table: StoredTable) -> dict[str, ItemRun]:
    """Its columns of numbers, and of lists of integers."""
    schema = table.schema.items()
    names = [name for name, dtype in schema if is_int_list(dtype) or dtype.is_numeric()]
    rows, parts, _ = table.read(names)
    if rows.is_empty():
        raise InputError(f"{table.path.name} is empty: it holds no tokens.")

    def run_of(own: pl.DataFrame) -> ItemRun:
        columns: dict[str, tuple[Array, Ints | None]] = {
            c.name: _flat(c, table.path.name) if c.dtype.is_nested() else (c.to_numpy(), None)
            for c in own
        }
        return ItemRun(len(own), columns)

    parts = parts or {"train": range(1, len(rows) + 1)}
    return {part: run_of(rows.slice(own.start - 1, len(own))) for part, own in parts.items()}


def _flat(column: pl.Series, source: str) -> tuple[Ints, Ints]:
    lists = column.arr.to_list() if isinstance(column.dtype, pl.Array) else column
    offsets = np.append(0, np.cumsum(lists.list.len().fill_null(0).to_numpy(), dtype=np.int64))
    values = lists.explode(empty_as_null=False, keep_nulls=False)
    if values.has_nulls():
        row = np.searchsorted(offsets, values.is_null().arg_true()[0], "right")
        raise InputError(f"Row {row:,} of {source} has a null in {column.name}. Mend or drop it.")
    return values.cast(pl.Int8 if values.dtype == pl.Boolean else values.dtype).to_numpy(), offsets


# Naming a text column asks for the text, to be tokenized anew.
FORMAT = Format(lambda file: not file.options.text_column, open_ids)
