"""What the plot draws for a series feed: its lanes, its time axis and its shading."""

from collections.abc import Mapping
from dataclasses import replace

from PySide6.QtGui import QColor

from batchlens.core.runtime.threads import two_at_once
from batchlens.core.series.columns import NumericColumn
from batchlens.core.series.curves import Curve
from batchlens.core.series.feed import SeriesFeed
from batchlens.core.series.time_split import TimeSplit
from batchlens.core.series.timeline import Timeline
from batchlens.gui.theme import theme
from batchlens.gui.views.parts.window_stack import field_colour
from batchlens.gui.widgets.plot_bands import Band
from batchlens.gui.widgets.plot_geometry import TimeAxis
from batchlens.gui.widgets.plot_lanes import Lane

Curves = Mapping[tuple[Timeline, NumericColumn], Curve]

# Blue, orange and red are taken by inputs, targets and missing values.
_HUES = (200, 150, 275, 178, 320, 95)
_USES = {"x": "x", "y": "y", "x_future": "known", "static": "static", "labels": "label"}


def build_curves(feed: SeriesFeed, known: Curves) -> Curves:
    timeline = feed.timeline

    def curve(column: NumericColumn) -> Curve:
        return known.get((timeline, column)) or Curve(column.name, column, timeline.order)

    curves = two_at_once(curve, feed.used_columns, "Preparing the plot", len(timeline))
    return {(timeline, column): one for column, one in zip(feed.used_columns, curves, strict=True)}


def has_curves(feed: SeriesFeed, curves: Curves) -> bool:
    timeline = feed.timeline
    return all((timeline, column) in curves for column in feed.used_columns)


def lanes_of(feed: SeriesFeed, curves: Curves) -> list[Lane]:
    """No lanes until every curve is built."""
    if not has_curves(feed, curves):
        return []
    roles, differ = _lanes_by_field(feed), _has_unlike_lanes(feed)
    saturation, lightness = (150, 165) if theme().is_dark else (170, 78)
    colours = [QColor.fromHsl(hue, saturation, lightness) for hue in _HUES]

    def lane(index: int, column: NumericColumn) -> Lane:
        uses = [_USES[field] for field, names in roles.items() if column.name in names]
        used_for = "known" if "known" in uses else ", ".join(uses)
        return Lane(
            curves[feed.timeline, column],
            colours[index % len(colours)],
            f" ({used_for})" if differ else "",
            lambda rows: feed.inputs.unscaled([column], rows)[0][0],
        )

    lanes = [lane(index, column) for index, column in enumerate(feed.used_columns)]
    # Targets come first, where they are seen without scrolling.
    answers = roles.get("y", set()) | roles.get("labels", set())
    return sorted(lanes, key=lambda one: one.curve.name not in answers)


def _lanes_by_field(feed: SeriesFeed) -> dict[str, set[str]]:
    return {field: set(one.names) for field, one in {**feed.named_fields, **feed.fields}.items()}


def _has_unlike_lanes(feed: SeriesFeed) -> bool:
    return any(len(names) < len(feed.used_columns) for names in _lanes_by_field(feed).values())


def axis_of(timeline: Timeline, group: int) -> TimeAxis:
    first, stop = timeline.edges[group : group + 2].tolist()
    return TimeAxis(
        first,
        stop,
        timeline.clock,
        timeline.has_calendar,
        timeline.utc_offsets,
        timeline.pace.gaps,
        timeline.counts_seconds,
    )


def split_bands(split: TimeSplit, group: int) -> list[Band]:
    colours = {"train": theme().good, "validation": "#9b6fdc", "test": theme().muted}
    parts = zip(split.names, split.firsts[group].tolist(), split.stops[group].tolist(), strict=True)
    return [
        Band.region(first, stop, QColor(colours[part]), part, in_header=True)
        for part, first, stop in parts
        if first < stop and len(split.names) > 1
    ]


def window_bands(feed: SeriesFeed, first: int, stop: int) -> list[Band]:
    """Each field shades its own steps, in the lanes of its own columns."""
    shape, bands = feed.items.shape, []
    for field, names in _lanes_by_field(feed).items():
        steps = shape.steps_of(field) if shape and field != "static" else range(stop - first)
        title = field if field in ("x", "y") else ""
        band = Band.region(first + steps.start, first + steps.stop, field_colour(field), title)
        bands.append(
            replace(band, is_region=False, lanes=names) if _has_unlike_lanes(feed) else band
        )
    return bands
