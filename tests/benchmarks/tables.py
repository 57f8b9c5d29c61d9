"""From a table on disk to its counted windows: `describe`, as a whole process.

The rows, the windows, and each column's mean and missing values must equal the peer's.
"""

from pathlib import Path

import table_inputs
from measuring import require
from processes import describe_against

PEERS = Path(__file__).with_name("table_peers.py")


def against(peer, peer_name, path, *told):
    require("pandas")
    options = "--window", 24, "--horizon", 1
    row = describe_against((PEERS, peer, path, *told), peer_name, path, *options)
    return row | {"input": path.stem}


def csv(bench):
    """5M rows of a time and seven numbers, with holes. The peers are told the date format."""
    for path, date_format in table_inputs.long_tables(bench):
        yield against("polars", "Polars", path, date_format)
        yield against("pandas", "pandas", path, date_format)


def csv_wide(bench):
    """2,000 rows of 5,000 columns. The peers are told the date format."""
    for path, date_format in table_inputs.wide_tables(bench):
        yield against("polars", "Polars", path, date_format)
        yield against("pandas", "pandas", path, date_format)


def csv_across(bench):
    """50 MB with time across the header. The peer counts in the rectangle, and reads no dates."""
    for path in table_inputs.across_tables(bench):
        yield against("pandas_across", "pandas", path)


def workbook(bench):
    """A sheet of 200,000 rows of 8 cells, and one of 3,000 rows of 400."""
    require("xlsxwriter")
    for path in table_inputs.workbooks(bench):
        yield against("pandas_workbook", "pandas with calamine", path)


JOBS = [csv, csv_wide, csv_across, workbook]
