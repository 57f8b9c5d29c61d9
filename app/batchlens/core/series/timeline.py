"""The rows in time order, one series after another. From here on, "row" means this order."""

import dataclasses
import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from batchlens.core.arrays import Array, Bools, Ints
from batchlens.core.errors import InputError
from batchlens.core.recipe.settings.series import Pause
from batchlens.core.series.clock import DAY, MINUTE, SECOND, clock_text, duration_text
from batchlens.core.series.gaps import Pace, find_pace
from batchlens.core.series.rates import steps_within
from batchlens.core.series.shared_column import SharedColumn
from batchlens.core.series.table import Series
from batchlens.core.stretches import NO_ROWS, merged


@dataclass(frozen=True, eq=False)
class Timeline:
    series: Series
    # The file's row for each row; None where the file is in order, so that nothing is copied.
    order: Ints | None
    # Series i has the rows from edges[i] up to edges[i + 1].
    edges: Ints
    # Each row's microseconds or step number. It never falls within a series.
    clock: Array | SharedColumn | None = None
    # The file's rows that are earlier than the one before them in their series.
    steps_back: Ints = dataclasses.field(default_factory=lambda: NO_ROWS)
    newest_first: bool = False
    longest_pause: Pause = "holiday"

    def __len__(self) -> int:
        return int(self.edges[-1])

    @property
    def group_count(self) -> int:
        return len(self.edges) - 1

    @property
    def has_calendar(self) -> bool:
        return self.series.time is not None

    @property
    def counts_seconds(self) -> bool:
        layout = self.series.notes.layout
        return bool(layout and layout.clock_column)

    @cached_property
    def pace(self) -> Pace:
        clock, rules = self.clock, (self.series.is_local, self.longest_pause)
        if clock is None:
            return Pace()
        if not isinstance(clock, SharedColumn):
            wall_time = self.wall_time if self.has_calendar else None
            return find_pace(clock, self.edges, wall_time, *rules)
        # The header's pace is that of all the series below it.
        times = clock.values
        on_the_wall = times.__getitem__ if self.has_calendar else None
        return find_pace(times, np.array([0, len(times)]), on_the_wall, *rules).shared_by(clock)

    @cached_property
    def fill_edges(self) -> Ints:
        """`edges` and the rows after gaps. No reading is carried forward into one of them."""
        return merged(self.edges, self.pace.gaps)

    def sorted_clock(self) -> Array | SharedColumn:
        """The times of all the series together."""
        assert self.clock is not None
        return self.clock.sorted() if isinstance(self.clock, SharedColumn) else np.sort(self.clock)

    def in_order(self, column: Array | SharedColumn) -> Array:
        return np.asarray(column if self.order is None else column[self.order])

    def in_file_order(self, flags: Bools) -> Bools:
        """The reverse of `in_order`. A row that was left out is False."""
        if self.order is None:
            return flags
        in_file = np.zeros(len(self.series), np.bool_)
        in_file[self.order] = flags
        return in_file

    def file_rows(self, rows: Ints) -> Ints:
        return rows if self.order is None else self.order[rows]

    def groups_of(self, rows: Ints) -> Ints:
        return np.searchsorted(self.edges, rows, side="right") - 1

    def group_of(self, row: int) -> int:
        return int(self.groups_of(np.array([row]))[0])

    def first_and_last_rows(self) -> tuple[int, int]:
        """The earliest and the latest row of all the series."""
        firsts, lasts = self.edges[:-1], self.edges[1:] - 1
        if self.clock is None:
            return 0, len(self) - 1
        return int(firsts[self.clock[firsts].argmin()]), int(lasts[self.clock[lasts].argmax()])

    def group_name(self, group: int) -> str:
        if self.series.groups is None:
            return ""
        return self.series.group_names[self.series.groups[self.file_rows(self.edges[group])]]

    def line(self, row: int) -> int:
        return int(self.series.lines[row if self.order is None else self.order[row]])

    def file_of(self, row: int) -> str:
        """In a folder of tables, the file that the row is from; otherwise empty."""
        series, column = self.series, self.series.notes.file_column or ""
        if column in series.labels:
            return str(series.labels[column][int(self.file_rows(np.array(row)))])
        if column not in series.key_names:
            return ""
        cells = self.group_name(self.group_of(row)).split(" / ", len(series.key_names) - 1)
        return cells[series.key_names.index(column)]

    def line_text(self, row: int) -> str:
        file = self.file_of(row)
        return f"line {self.line(row):,} of {file}" if file else f"line {self.line(row):,}"

    def row_from_file(self, file_row: int) -> int | None:
        """None for a repeat that was left out."""
        found = [file_row] if self.order is None else np.flatnonzero(self.order == file_row)
        return int(found[0]) if len(found) else None

    def times_as_read(self, rows: Ints) -> Array | None:
        """As `clock`, except that an hour which autumn repeats is run through twice."""
        times = self.series.clock
        return None if times is None else np.asarray(times[self.file_rows(rows)])

    def time_values(self, rows: Ints) -> Array:
        """As datetime64, or else as step numbers, or else as numbers of rows within a series."""
        times = self.times_as_read(rows)
        if times is None:
            return rows - self.edges[self.groups_of(rows)]
        return times.view("datetime64[us]") if self.has_calendar else times

    @cached_property
    def group_names(self) -> Array:
        """In the order of the series; one empty name where the table holds only one."""
        if self.series.groups is None:
            return np.array([""])
        groups = self.series.groups[self.file_rows(self.edges[:-1])]
        return np.array(self.series.group_names)[groups]

    def groups_named(self, names: Array) -> Ints:
        known, order = self.group_names, self.group_names.argsort()
        groups = order[known.searchsorted(names, sorter=order) % len(known)]
        if len(unknown := names[known[groups] != names]):
            raise InputError(f"There is no series {str(unknown[0])!r:.60}.")
        return groups

    def wall_time(self, rows: Ints) -> Ints:
        """Microseconds by the clock on the wall, as the file wrote them."""
        assert self.series.time is not None
        time = self.series.time.view(np.int64)[self.file_rows(rows)]
        return np.asarray(time + self.utc_offsets(rows) * MINUTE)

    def utc_offsets(self, rows: Ints) -> Ints:
        """In minutes; 0 where the file gives none."""
        if self.series.utc_offsets is None:
            return np.zeros(len(rows), np.int64)
        return self.series.utc_offsets[self.file_rows(rows)].astype(np.int64)

    def clock_moves(self, step: float) -> tuple[Ints, Array]:
        """The rows before which the wall clock was put forward or back, and by how much."""
        if self.series.utc_offsets is None:
            rows = self.pace.clock_changes
            return rows, self.wall_time(rows) - self.wall_time(rows - 1) - step
        moves = steps_within(self.in_order(self.series.utc_offsets), self.edges)
        return np.flatnonzero(moves), moves[moves != 0].astype(np.int64) * MINUTE

    def time_text(self, row: int) -> str | None:
        """ISO 8601 or the step number; None without a time column."""
        if self.counts_seconds and self.clock is not None:
            return clock_text(self.clock[row])
        if not self.has_calendar:
            return None if self.clock is None else f"{self.clock[row]:.15g}"
        rows = np.array([row])
        wall = int(self.wall_time(rows)[0])
        unit = "us" if wall % SECOND else "s"
        text = str(np.datetime64(wall, "us").astype(f"datetime64[{unit}]"))
        if self.series.utc_offsets is None:
            return text[: text.index("T")] if self._dates_only and not wall % DAY else text
        offset = int(self.utc_offsets(rows)[0])
        return f"{text}{'-' if offset < 0 else '+'}{abs(offset) // 60:02}:{abs(offset) % 60:02}"

    def row_label(self, row: int) -> str:
        """The row's time as people write it, or else its number within its series."""
        text = self.time_text(row)
        if text is None:
            return f"row {row - self.edges[self.group_of(row)]:,}"
        if not self.has_calendar:
            return text if self.counts_seconds else f"step {text}"
        return re.sub(r"( \d\d:\d\d):00(?!\.)", r"\1", text.replace("T", " "))

    def duration_text(self, amount: float) -> str:
        if self.counts_seconds:
            return duration_text(round(amount * SECOND))
        return duration_text(amount) if self.has_calendar else f"{amount:.6g}"

    @cached_property
    def _dates_only(self) -> bool:
        return not (self.wall_time(np.arange(min(len(self), 1000))) % DAY).any()
