"""The axis under a plot: dates, times of day or numbers."""

from typing import Any

import numpy as np
import pyqtgraph as pg
from pyqtgraph.graphicsItems.DateAxisItem import (
    DAY_SPACING,
    MONTH_SPACING,
    MS_ZOOM_LEVEL,
    YEAR_SPACING,
    TickSpec,
    ZoomLevel,
    makeSStepper,
    makeYStepper,
)

from batchlens.core.series.clock import clock_text
from batchlens.gui.widgets.figure import round_step
from batchlens.gui.widgets.plot_geometry import TimeAxis


def _next_month(second: float, months: int, first: bool) -> float:
    """pyqtgraph's own counts from the edge of the view, so its quarters move as the plot does."""
    month = int(np.datetime64(int(second), "s").astype("M8[M]").astype(int))
    return float(np.datetime64(month - month % months + months, "M").astype("M8[s]").astype(int))


_YEARS = TickSpec(YEAR_SPACING, makeYStepper(1), "%Y", [1, 2, 5])
_MONTHS = TickSpec(MONTH_SPACING, _next_month, "%b", [1, 2, 3, 6])
_DAYS = TickSpec(DAY_SPACING, makeSStepper(DAY_SPACING), "%d %b", [1, 2, 4, 7, 14])
# Hours count as minutes: pyqtgraph would move them to the hours of this computer's time zone.
_MINUTES = TickSpec(60, makeSStepper(60), "%H:%M", [1, 2, 5, 15, 30, 60, 120, 180, 360, 720])
_SECONDS = TickSpec(1, makeSStepper(1), "%H:%M:%S", [1, 2, 5, 15, 30])
# By the most seconds between labels. Finer ticks divide coarser ones, so no two labels collide.
_ZOOM_LEVELS = {
    np.inf: ZoomLevel([_YEARS], "0" * 7),
    6 * MONTH_SPACING: ZoomLevel([_YEARS, _MONTHS], "0" * 7),
    14 * DAY_SPACING: ZoomLevel([_DAYS], "0" * 7),
    DAY_SPACING / 2: ZoomLevel([_DAYS, _MINUTES], "0" * 7),
    30: ZoomLevel([_SECONDS], "0" * 10),
    0.5: ZoomLevel(MS_ZOOM_LEVEL.tickSpecs, "0" * 10),
}


class Ruler(pg.DateAxisItem):  # type: ignore[misc]
    """Its ticks are never closer than the steps of the series."""

    def __init__(self) -> None:
        super().__init__(utcOffset=0)
        # Seconds from a position to the time on the wall. `utcOffset` would leave odd minutes.
        self.shift = 0
        self.zoomLevels = _ZOOM_LEVELS
        self.setStyle(tickLength=4, textFillLimits=[])
        self.follow(TimeAxis(0, 0))

    def follow(self, axis: TimeAxis) -> None:
        self._step, self._has_dates = axis.step, axis.is_calendar
        self._has_times = axis.is_calendar or axis.is_time_of_day
        self.setRange(*self.range)

    def setZoomLevelForDensity(self, density: float) -> None:
        label_width = self.fontMetrics.horizontalAdvance("0" * 7) + 10
        super().setZoomLevelForDensity(max(density, 0.9 * self._step / label_width))

    def tickValues(self, left: float, right: float, size: float) -> Any:
        if self._has_times:
            levels = super().tickValues(left + self.shift, right + self.shift, size)
            return [(spacing, [tick - self.shift for tick in ticks]) for spacing, ticks in levels]
        return pg.AxisItem.tickValues(self, left, right, size)

    def tickSpacing(self, left: float, right: float, size: float) -> list[tuple[float, float]]:
        """pyqtgraph's own does not allow for the width of the labels."""
        label_width = self.fontMetrics.horizontalAdvance(f"{max(-left, right):,.5f}")
        return [(round_step(max((right - left) * label_width / size, 0.9 * self._step)), 0)]

    def tickStrings(self, values: list[float], scale: float, spacing: float) -> list[str]:
        if self._has_dates:
            texts = super().tickStrings([value + self.shift for value in values], scale, spacing)
            return [text.lstrip("0") if spacing == DAY_SPACING else text for text in texts]
        if self._has_times:
            texts = [clock_text(round(value, 3)) if value >= 0 else "" for value in values]
            return [text.removesuffix(":00") if spacing >= 60 else text for text in texts]
        decimals = max(-int(np.floor(np.log10(spacing))), 0)
        return [f"{value:,.{decimals}f}" for value in values]
