"""What the plot draws for a series feed: its lanes, its time axis and its shading."""

from collections.abc import Mapping

import numpy as np
from PySide6.QtGui import QColor

from batchlens.core.batch.origin import Origin
from batchlens.core.runtime.threads import two_at_once
from batchlens.core.series.columns import NumericColumn
from batchlens.core.series.curves import Curve
from batchlens.core.series.feed import SeriesFeed
from batchlens.core.series.timeline import Timeline
from batchlens.core.stretches import Stretches
from batchlens.gui.theme import theme
from batchlens.gui.views.parts.window_stack import input_colour, target_colour
from batchlens.gui.widgets.plot_bands import Band
from batchlens.gui.widgets.plot_geometry import TimeAxis
from batchlens.gui.widgets.plot_lanes import Lane

Curves = Mapping[tuple[Timeline, NumericColumn], Curve]

# Blue, orange and red are taken by inputs, targets and missing values.
_HUES = (200, 150, 275, 178, 320, 95)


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
    roles = {"x": set(feed.inputs.columns), "y": set(feed.targets.columns)}
    differ = feed.has_targets and roles["x"] != roles["y"]
    saturation, lightness = (150, 165) if theme().is_dark else (170, 78)
    colours = [QColor.fromHsl(hue, saturation, lightness) for hue in _HUES]

    def lane(index: int, column: NumericColumn) -> Lane:
        used_for = ", ".join(name for name, columns in roles.items() if column in columns)
        return Lane(
            curves[feed.timeline, column],
            colours[index % len(colours)],
            f" ({used_for})" if differ else "",
            lambda rows: feed.inputs.unscaled([column], rows)[0][0],
        )

    lanes = [lane(index, column) for index, column in enumerate(feed.used_columns)]
    # Targets come first, where they are seen without scrolling.
    return sorted(lanes, key=lambda one: "y" not in one.caption)


def axis_of(timeline: Timeline, group: int) -> TimeAxis:
    first, stop = timeline.edges[group : group + 2].tolist()
    offset = 60 * int(timeline.utc_offsets(np.array([first]))[0])
    return TimeAxis(
        first,
        stop,
        timeline.clock,
        timeline.has_calendar,
        offset,
        timeline.pace.gaps,
        timeline.counts_seconds,
    )


def split_bands(feed: SeriesFeed, group: int) -> list[Band]:
    split, look = feed.items.split, theme()
    colours = {"train": look.good, "validation": "#9b6fdc", "test": look.muted}
    return [
        Band.region(bounds[0], bounds[1], QColor(colours[part]), part, in_header=True)
        for index, part in enumerate(split.names if len(split.names) > 1 else ())
        if (bounds := (split.firsts[group, index], split.stops[group, index]))[0] < bounds[1]
    ]


def fault_band(rows: Stretches) -> Band:
    return Band(rows, QColor(theme().error))


def window_bands(feed: SeriesFeed, first: int, stop: int) -> list[Band]:
    middle = first + feed.items.shape.window if feed.items.shape else stop
    bands = [Band.region(first, middle, input_colour(), "x")]
    return [*bands, Band.region(middle, stop, target_colour(), "y")] if middle < stop else bands


def cursor_bands(origin: Origin | None) -> list[Band]:
    """The selected step, if it is not padding."""
    return [Band.region(origin.row, origin.row + 1, QColor(theme().muted))] if origin else []
