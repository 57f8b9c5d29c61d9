"""A table of readings as it was read, in file order."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import polars as pl
from numpy.typing import NDArray

from batchlens.core.arrays import Array, Bools, Floats, Ints
from batchlens.core.series.shared_column import SharedColumn
from batchlens.core.source_notes import SourceNotes

_NAMES_UTC = re.compile(r"utc(?![a-z])|^utc|gmt|zulu", re.I)


@dataclass(frozen=True, eq=False)
class Series:
    # Every numeric column that is not part of the time or the series id: float64, NaN if missing.
    columns: Mapping[str, Floats]
    # The source line of each row, from 1.
    lines: Ints | SharedColumn
    # Calendar time as datetime64[us], never NaT.
    time: NDArray[np.datetime64] | SharedColumn | None = None
    # The file gave offsets, so `time` is UTC and this is each row's offset in minutes.
    utc_offsets: Ints | None = None
    # Without calendar time, a numeric time column such as seconds elapsed or a step number.
    steps: Floats | SharedColumn | None = None
    # Each row's index into `group_names`, which are in order of first appearance.
    groups: Ints | SharedColumn | None = None
    group_names: tuple[str, ...] = ()
    # The columns of words, which a model gets only where a setting names them.
    labels: Mapping[str, pl.Series] = field(default_factory=dict)
    notes: SourceNotes = field(default_factory=SourceNotes)
    # The file's other columns of words, which are read only once a setting names them.
    unread_words: tuple[str, ...] = ()
    # After a pivot, each column's cells for which the file has no row, not even an empty one.
    absent: Mapping[str, Bools] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.lines)

    @property
    def key_names(self) -> tuple[str, ...]:
        """The columns whose cells, joined with " / ", are the `group_names`."""
        if self.groups is None:
            return ()
        return (self.notes.layout and self.notes.layout.series_columns) or ("series",)

    @property
    def clock(self) -> Array | SharedColumn | None:
        """Each row's microseconds or step number."""
        return self.steps if self.time is None else self.time.view(np.int64)

    def wall_times(self) -> NDArray[np.datetime64]:
        """By the clock on the wall, as the file wrote them."""
        assert self.time is not None
        time = np.asarray(self.time)
        return time if self.utc_offsets is None else time + self.utc_offsets.astype("m8[m]")

    @property
    def is_local(self) -> bool:
        """Whether `time` may jump for daylight saving, which UTC and Unix time never do."""
        layout = self.notes.layout.time if self.notes.layout else None
        is_unix = layout and layout.unix_unit and not layout.unix_zero
        says_utc = layout and any(map(_NAMES_UTC.search, layout.all_columns))
        return self.time is not None and self.utc_offsets is None and not (is_unix or says_utc)
