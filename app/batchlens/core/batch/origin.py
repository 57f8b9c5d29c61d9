"""Where a cell of a batch came from. Every feed answers with these, through `Feed.origin`."""

from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class SourceText:
    """The text of an example, or of a very long one the piece around a token."""

    text: str
    # Letters of `text`: those of the cell's own token, and those that truncation leaves.
    token: range
    kept: range
    cut_tokens: int


@dataclass(frozen=True)
class Origin:
    # The example of a corpus, or the row of a series in time order.
    row: int
    line: int
    # The file within a folder.
    file: str = ""
    # The time as people write it, or the row's number without a time column.
    time: str = ""
    # The name of the series, if the table holds several.
    series: str = ""
    # Read on demand, since it tokenizes the text again.
    read_text: Callable[[], SourceText] | None = None
