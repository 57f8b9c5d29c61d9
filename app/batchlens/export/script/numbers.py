"""The code that turns a table's cells into numbers, with only the tidying that they need."""

import re
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import polars as pl

from batchlens.core.arrays import Floats
from batchlens.core.runtime.progress import allow_cancel
from batchlens.core.table_layout import NumberStyle
from batchlens.export.script.draft import Code, Draft, MismatchError
from batchlens.export.script.values import literal, pattern_literal
from batchlens.readers.tables.numbers import NUMBER_CLEANUP, OTHER_DIGITS

_MOST_ODD_CELLS = 200


def with_numbers(
    draft: Draft, wanted: Mapping[str, Floats], styles: Mapping[str, NumberStyle]
) -> Draft:
    """Go on so that the `wanted` columns of the table hold these very values."""
    schema = draft["table"].schema
    groups: dict[NumberStyle | None, list[str]] = {}
    for name in wanted:
        style = styles.get(name, NumberStyle()) if schema[name] == pl.String else None
        groups.setdefault(style, []).append(name)
    for style, names in groups.items():

        def fits(tried: Draft, names: list[str] = names) -> bool:
            return not any(len(_differences(tried["table"][name], wanted[name])) for name in names)

        columns = "USED" if names == draft["USED"] else literal(names)
        ways = _ways(columns, draft["table"][names], [wanted[name] for name in names], style)
        draft = draft.first("the numbers", ways, fits)
    return draft


def _differences(numbers: pl.Series, values: Floats) -> np.ndarray:
    """Infinity counts as missing, as it does later in the script."""
    allow_cancel()
    read = numbers.to_numpy()
    return np.flatnonzero((read != values) & (np.isfinite(read) | np.isfinite(values)))


def _ways(
    columns: str, table: pl.DataFrame, wanted: list[Floats], style: NumberStyle | None
) -> Iterator[Code]:
    cast = "cast(pl.Float64, strict=False)"
    yield [f"table = table.with_columns(pl.col({columns}).{cast})"]
    if style is None:
        return
    pairs = pl.DataFrame({"cell": pl.concat(table.get_columns()), "value": np.concatenate(wanted)})
    pairs = pairs.unique(maintain_order=True)
    cells, values = pairs["cell"], pairs["value"].to_numpy()
    steps = _needed(list(_steps(style, cells)), cells, values)
    code = [f"cells = pl.col({columns})"]
    odd = _differences(_read(steps, cells), values)
    if len(odd) > _MOST_ODD_CELLS:
        raise MismatchError("the numbers")
    if len(odd):
        meant = [float(value) if np.isfinite(value) else None for value in values[odd]]
        listed = literal(dict(zip(cells.gather(odd), meant, strict=True)))
        code = ["# What the cells that follow no rule mean.", f"ODD_CELLS = {listed}", *code]
        code.append("written = cells")
    code += [f"cells = cells.str.{step}" for step in steps]
    numbers = f"cells.{cast}"
    if len(odd):
        code.append(f"cells = {numbers}")
        numbers = "written.replace_strict(ODD_CELLS, default=cells, return_dtype=pl.Float64)"
    yield [*code, f"table = table.with_columns({numbers})"]


def _steps(style: NumberStyle, cells: pl.Series) -> Iterator[str]:
    """Calls on `cells.str`. Where two do the same work, the plainer comes first and is kept."""
    mark, group = (",", ".") if style.decimal == "comma" else (".", ",")
    yield "strip_chars()"
    if style.unit:
        yield f"strip_suffix({literal(style.unit)})"
    yield 'strip_chars(" $€£%")'
    yield "strip_chars()"
    letters = set(cells.drop_nulls().str.replace_all("[ -~]+", "").str.join().item())
    if others := {old: new for old, new in OTHER_DIGITS.items() if old in letters}:
        yield f"replace_many({literal(others)})"
    rewrites = [
        *NUMBER_CLEANUP,
        (r"[\s'’]", ""),
        # A thousands mark that does not group by three is a decimal mark.
        (rf"^([-+]?\d*){re.escape(group)}(\d\d?|\d{{4,}})$", f"${{1}}{mark}${{2}}"),
        (rf"^([-+]?(?:0|\d{{4,}})){re.escape(group)}(\d+)$", f"${{1}}{mark}${{2}}"),
        (re.escape(group), ""),
        *([(",", ".")] if mark == "," else []),
    ]
    for pattern, replacement in rewrites:
        yield f"replace_all({pattern_literal(pattern)}, {literal(replacement)})"


def _read(steps: Sequence[str], cells: pl.Series) -> pl.Series:
    code = [f"cells = cells.str.{step}" for step in steps]
    tidied: pl.Series = Draft((), {"cells": cells}).then(code)["cells"]
    return tidied.cast(pl.Float64, strict=False)


def _needed(steps: list[str], cells: pl.Series, values: Floats) -> list[str]:
    """Without each step that puts no cell right."""
    # Cells of one shape fare alike, and a long column has few shapes.
    shapes = cells.str.replace_all("[1-9]", "1").is_first_distinct().to_numpy()
    cells, values = cells.filter(shapes), values[shapes]
    wrong = len(_differences(_read(steps, cells), values))
    for index in reversed(range(len(steps))):
        fewer = steps[:index] + steps[index + 1 :]
        if (now_wrong := len(_differences(_read(fewer, cells), values))) <= wrong:
            steps, wrong = fewer, now_wrong
    return steps
