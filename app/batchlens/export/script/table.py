"""The plain Polars call that reads a file into `table`."""

from collections.abc import Sequence

from batchlens.core.source_notes import SourceNotes
from batchlens.export.script.draft import Code
from batchlens.export.script.literals import literal


def table_code(notes: SourceNotes, used: Sequence[str]) -> Code:
    """Cells are text, except in Parquet. No code where Polars has no call for the format."""
    if notes.format == "Parquet":
        return ["table = pl.read_parquet(DATA, glob=False)"]
    if notes.format in ("JSON", "JSON Lines"):
        read = "read_json" if notes.format == "JSON" else "read_ndjson"
        return [f"table = pl.{read}(DATA, schema=dict.fromkeys({literal(list(used))}, pl.String))"]
    grid = notes.layout.grid if notes.layout else None
    if grid is None or len(grid.separator) > 1:
        return []
    options: dict[str, object] = {}
    if grid.separator != ",":
        options["separator"] = grid.separator or "\x1f"
    if not grid.quoted:
        options["quote_char"] = None
    if (encoding := notes.decisions.get("encoding", "utf-8")) not in ("utf-8", "ascii"):
        options["encoding"] = encoding
    above = grid.first_data_line - 1
    header = "".join(notes.preview[above - 1 : above]).replace('"', "")
    if above and set(used) <= set(header.split(grid.separator or "\n")):
        above -= 1
    else:
        options |= {"has_header": False, "new_columns": list(grid.names)}
    if above:
        options["skip_lines"] = above
    options |= {"infer_schema": False, "glob": False}
    arguments = ", ".join(f"{name}={literal(value)}" for name, value in options.items())
    return [f"table = pl.read_csv(DATA, {arguments})"]
