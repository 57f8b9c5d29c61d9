"""How findings point at the rows and columns of a series."""

from collections.abc import Sequence

from batchlens.checks.registry import MOST_PLACES
from batchlens.core.arrays import Ints
from batchlens.core.finding import Place
from batchlens.core.series.feed import SeriesFeed
from batchlens.core.series.timeline import Timeline

_NAMES_LISTED = 4


def both_lines(timeline: Timeline, row: int) -> str:
    name = timeline.group_name(timeline.group_of(row))
    lines = f"lines {timeline.line(row - 1):,} and {timeline.line(row):,}"
    if file := timeline.file_of(row):
        is_same = file == timeline.file_of(row - 1)
        apart = f"{timeline.line_text(row - 1)} and {timeline.line_text(row)}"
        lines = f"{lines} of {file}" if is_same else apart
    return f"series {name!r}, {lines}" if name else lines


def places(timeline: Timeline, rows: Ints, rows_before: int = 0) -> tuple[Place, ...]:
    return tuple(
        Place(line=timeline.line(row), series_rows=(row - rows_before, row + 1))
        for row in rows[:MOST_PLACES].tolist()
    )


def places_as_read(feed: SeriesFeed, rows: Ints) -> tuple[Place, ...]:
    """For rows of the file that the plot may not have, such as those before resampling."""
    timeline = feed.prepared.as_read.timeline
    found = places(timeline, rows)
    return found if timeline is feed.timeline else tuple(Place(line=one.line) for one in found)


def listed(names: Sequence[str]) -> str:
    text, more = ", ".join(map(repr, names[:_NAMES_LISTED])), len(names) - _NAMES_LISTED
    return f"{text} and {more:,} more" if more > 0 else text


def series_named(timeline: Timeline, groups: Ints) -> str:
    names = listed([timeline.group_name(group) for group in groups[:3].tolist()])
    more = ", …" if len(groups) > 3 else ""
    return f"{len(groups):,} of {timeline.group_count:,} series ({names}{more})"
