"""The ways to turn a table with a series in each row into one with a reading in each row."""

from collections.abc import Iterator

from batchlens.core.source_notes import TimeAcross
from batchlens.export.script.draft import Code
from batchlens.export.script.values import literal, pattern_literal
from batchlens.readers.tables.across import TIME, VALUE


def unpivot_ways(across: TimeAcross, series: str, has_dates: bool) -> Iterator[Code]:
    """`series` names the new column that holds each reading's row."""
    key, time, value = literal(series), literal(TIME), literal(VALUE)
    step = f"pl.row_index().over({key}) + {across.first_step}"
    places, first, last = across.places, across.places[0], across.places[-1]
    picked = f"{first}:{last + 1}" if last - first < len(places) else literal(list(places))
    code = [
        "# Each row is a series, with its times across the header.",
        f"table = table[:, {picked}].with_row_index({key})",
        f"table = table.unpivot(index={key}, variable_name={time}, value_name={value})",
        f"table = table.sort({key}, maintain_order=True)",
        *[f"table = table.with_columns({TIME}={step})"] * (not has_dates),
    ]
    yield code
    cells = f"pl.col({value}).cast(pl.String)"
    for number in (r"\d", r"\d[^a-z]*$", r"\d[^a-z]*$|\d b?[depu]+ *$"):
        yield [
            *code,
            "# A series runs from its first value to its last.",
            f"known = {cells}.str.contains({pattern_literal(number)}).fill_null(False)",
            "inside = known.cum_max() & known.cum_max(reverse=True)",
            f"table = table.filter(inside.over({key}))",
        ]
