"""Arrow files, saved datasets and folders of tables that hold text or readings."""

from dataclasses import replace

from batchlens.core.series.table import Series
from batchlens.core.text.corpus import Corpus
from batchlens.readers.formats import parquet
from batchlens.readers.formats.format import Format, SourceFile
from batchlens.readers.formats.stored_tables import stored_table


def open_tables(file: SourceFile) -> Corpus | Series | None:
    if (stored := stored_table(file)) is None:
        return None
    from batchlens.readers.tables.reading import read_table

    rows, parts, _ = stored.read()
    whole = replace(file.options, first_rows=None)
    data = read_table(parquet.table_of(file.path, stored.format, rows.lazy(), whole), whole)
    if isinstance(data, Corpus):
        return replace(data, notes=replace(data.notes, parts=parts))
    return data


FORMAT = Format(
    lambda file: file.path.is_dir() or (file.path.exists() and not parquet.FORMAT.supports(file)),
    open_tables,
)
