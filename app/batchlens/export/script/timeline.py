"""The code that reads a series into `table`, with its rows in time order."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import polars as pl

from batchlens.core.series.feed import SeriesFeed
from batchlens.core.table_layout import Layout
from batchlens.export.script.across import unpivot_ways
from batchlens.export.script.cells import table_ways
from batchlens.export.script.draft import Code, Draft
from batchlens.export.script.numbers import with_numbers
from batchlens.export.script.times import clock_way, time_ways
from batchlens.export.script.values import literal, numbers_constant


class TimelineCode:
    def __init__(self, feed: SeriesFeed) -> None:
        assert feed.notes.layout is not None
        self._feed, self._series = feed, feed.timeline.series
        self._layout: Layout = feed.notes.layout
        self._numbers = {one.name: self._series.columns[one.name] for one in feed.used_columns}
        step = self._layout.step_column
        if step is not None and self._series.steps is not None:
            self._numbers[step] = self._series.steps
        # The names of the columns that the script adds.
        is_timed = self._layout.time or self._layout.clock_column
        self._time = step or (self._free_name("time") if is_timed else None)
        self._group = self._free_name("series") if feed.timeline.group_count > 1 else None

    def read(self, draft: Draft, source: Path) -> Draft:
        """Go on to `table`, with `time` and `edges` if it has a time and several series."""
        layout = self._layout
        timing = layout.time.all_columns if layout.time else ()
        timing = (layout.clock_column,) if layout.clock_column else timing
        keys = layout.series_columns if self._group else ()
        used = list(dict.fromkeys([*timing, *keys, *self._numbers]))
        ways = table_ways(source, "DATA", self._feed.notes, used)
        if across := self._feed.notes.across:
            ways = (
                [*table, *unpivot]
                for table in table_ways(source, "DATA", self._feed.notes, ())
                for unpivot in unpivot_ways(across, self._group or "series", bool(layout.time))
            )
        draft = draft.first_leading_to(ways, self._rows_and_numbers)
        draft = self._in_order(draft)
        code = [f"time = table[{literal(self._time)}].to_numpy()"] if self._time else []
        if self._group:
            code += [
                "# Series i has the rows from edges[i] up to edges[i + 1].",
                f"edges = [*table[{literal(self._group)}].arg_unique(), len(table)]",
            ]
        return draft.then(code)

    def _free_name(self, name: str) -> str:
        taken = {*self._numbers, *self._layout.series_columns}
        while name in taken:
            name += "_"
        return name

    def _rows_and_numbers(self, draft: Draft) -> Draft:
        count, times = len(self._series), self._series.time

        def fits(tried: Draft) -> bool:
            table = tried["table"]
            if len(table) != count:
                return False
            return times is None or np.array_equal(table[self._time].to_numpy(), times)

        head = [f"table = table.head({count})"] if self._feed.recipe.read_options.first_rows else []
        ways = ([*way, *head] for way in self._row_ways(draft["table"]))
        return with_numbers(
            draft.first("the rows", ways, fits), self._numbers, self._layout.numbers
        )

    def _row_ways(self, table: pl.DataFrame) -> Iterator[Code]:
        if self._layout.time is None:
            clock: Code = []
            if name := self._layout.clock_column:
                clock = [*clock_way(name), f"table = table.with_columns({self._time}=time)"]
            yield clock
            not_blank = "table = table.filter(pl.any_horizontal(pl.all().is_not_null()))"
            yield [f"{not_blank}  # not blank", *clock]
            return
        for way in time_ways(self._layout.time, table.schema):
            timed = f"table = table.with_columns({self._time}=time)"
            if len(table) == len(self._series):
                yield [*way, timed]
            else:
                comment = "# A row without a time is no reading."
                yield [*way, comment, f"{timed}.drop_nulls({literal(self._time)})"]

    def _in_order(self, draft: Draft) -> Draft:
        timeline = self._feed.timeline
        if self._group:
            ways: Iterable[Code] = [[]] if self._feed.notes.across else self._group_ways()
            draft = draft.first("the series", ways, self._groups_fit)
        order = timeline.file_rows(np.arange(len(timeline)))
        # No column's name has a space in front. This one only serves the comparison.
        draft = draft.having(table=draft["table"].with_row_index(" row"))
        return draft.first(
            "the order of the rows",
            self._order_ways(order),
            lambda tried: np.array_equal(tried["table"][" row"], order),
        )

    def _group_ways(self) -> Iterator[Code]:
        keys = f"pl.col({literal(list(self._layout.series_columns))})"
        stripped = f"{keys}.cast(pl.String).str.strip_chars()"
        number = f"{stripped}.cast(float, strict=False).fill_nan(None)"
        plain = f'{stripped}.str.normalize("NFKC").str.replace_all(r"\\s+", " ")'
        lower = f"{plain}.str.to_lowercase()"
        filled = f'{stripped}.replace("", None).forward_fill()'
        for cells in (keys, stripped, number, plain, lower, filled):
            key = cells if len(self._layout.series_columns) == 1 else f"pl.struct({cells})"
            yield [
                "# A series is known by the row in which it first appears.",
                f"key = {key}",
                f"table = table.with_columns({self._group}=pl.row_index())",
                f"table = table.with_columns(pl.col({literal(self._group)}).min().over(key))",
            ]

    def _groups_fit(self, draft: Draft) -> bool:
        pairs = pl.DataFrame({"read": draft["table"][self._group], "meant": self._series.groups})
        return pairs.n_unique() == pairs["read"].n_unique() == pairs["meant"].n_unique()

    def _order_ways(self, order: np.ndarray) -> Iterator[Code]:
        timeline, repeats = self._feed.timeline, self._feed.recipe.windowing.repeats
        keys = [name for name in (self._group, self._time) if name]
        by = literal(keys[0] if len(keys) == 1 else keys)
        start = "table.reverse()" if timeline.newest_first else "table"
        code = [f"table = {start}.sort({by}, maintain_order=True)"] if keys else []
        if len(timeline) < len(self._series):
            code.append(f"table = table.unique({by}, keep={literal(repeats)}, maintain_order=True)")
        yield code
        comment = "The rows in time order. Sorting would mix up an hour that the clocks repeat."
        yield [*numbers_constant("ORDER", order, comment), "table = table[ORDER]"]
