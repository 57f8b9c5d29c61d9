"""From a table, whatever its format, to a corpus or a series."""

from dataclasses import replace

from batchlens.core.errors import InputError
from batchlens.core.recipe.settings.read_options import ReadOptions
from batchlens.core.series.table import Series
from batchlens.core.text.corpus import Corpus
from batchlens.readers.layout.column_kinds import ColumnKinds
from batchlens.readers.tables.across import find_across, read_across
from batchlens.readers.tables.table import Table
from batchlens.readers.tables.to_corpus import read_corpus
from batchlens.readers.tables.to_series import read_series


def read_table(table: Table, options: ReadOptions) -> Corpus | Series | None:
    """None where the lines of a delimited file are better read as they are."""
    kinds, options = ColumnKinds(table), replace(options, **table.implied)
    options = replace(options, first_rows=None) if table.parts else options
    if _is_plain_text(kinds, options):
        return None
    if table.sample.is_empty():
        raise InputError(
            f"{table.file_name} is empty below its header: no row fits its columns. Check "
            "--separator and --header-line, or read it as plain text with --examples line."
        )
    for option, names in options.named_columns().items():
        table.columns_named(names, option)
    if options.wants_text:
        return read_corpus(kinds, options)
    if options.kind == "tabular":
        return read_series(kinds, replace(options, time_column=("none",), series_column=("none",)))
    if across := find_across(kinds, options):
        return read_across(kinds, options, across)
    is_series = options.kind or options.time_column or options.series_column or options.series_in
    return (read_series if is_series or not kinds.is_text else read_corpus)(kinds, options)


def _is_plain_text(kinds: ColumnKinds, options: ReadOptions) -> bool:
    table, dialect = kinds.table, kinds.table.dialect
    if dialect is None or options.text_column:
        return False
    if options.wants_text and (table.sample.is_empty() or not kinds.text_columns):
        return True
    # Source, tab, target: the same lines of text whether the file is named .txt or .tsv.
    is_bare = dialect.separator == "\t" and dialect.first_data_line == 1 and len(table.names) == 2
    return is_bare and not options.wants_table and bool(kinds.pair)
