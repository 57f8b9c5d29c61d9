"""From a table of readings to windows."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, get_args

from batchlens.core.recipe.settings.declaration import Kind, setting

Fill = Literal["drop", "forward", "mask"]
Scale = Literal["none", "standard", "minmax"]
Repeats = Literal["drop", "allow", "first", "last", "sum", "mean"]
Aggregate = Literal["mean", "last", "sum"]
Calendar = Literal["minute", "hour", "weekday", "day", "dayofyear", "month"]
# The times at which data may rest, from short to long. A break for lunch counts as a night.
Pause = Literal["none", "night", "weekend", "holiday"]
PAUSES: tuple[Pause, ...] = get_args(Pause)


def code_text(code: float) -> str:
    return repr(float(code)).removesuffix(".0")


def _slides(windowing: "Windowing") -> bool:
    return not windowing.whole_series


def _resamples(windowing: "Windowing") -> bool:
    return windowing.resample is not None


@dataclass(frozen=True)
class Columns:
    TITLE = "Columns"
    KINDS = (Kind.SERIES,)

    features: tuple[str, ...] = setting((), "Features", "the columns of x")
    target: tuple[str, ...] = setting((), "Targets", "the columns of y", unset="as features")
    known: tuple[str, ...] = setting(
        (),
        "Known ahead",
        "the columns that are known in advance: x_future",
        unset="none",
        is_rare=True,
    )
    calendar: tuple[Calendar, ...] = setting(
        (),
        "Calendar",
        "features made from the time, and known in advance",
        unset="none",
        is_rare=True,
    )
    static: tuple[str, ...] = setting(
        (), "Static", "the columns with one value for each series", unset="none", is_rare=True
    )
    categories: tuple[str, ...] = setting(
        (),
        "Categories",
        "columns of numbers to count from 0 and leave unscaled, as words are",
        unset="only words",
        is_rare=True,
    )
    pivot: str | None = setting(
        None,
        "Pivot",
        "for long format: the column whose values become columns",
        unset="none",
        is_rare=True,
    )
    missing: tuple[str, ...] = setting(
        (),
        "Missing codes",
        "a number that stands for 'no reading', COLUMN=NUMBER for one column, or 'none' or "
        "COLUMN=none to keep the codes that the values prove",
    )
    fill: Fill = setting(
        "drop", "Missing values", "drop the window, fill forward, or keep it with a mask"
    )
    fill_limit: int | None = setting(
        None,
        "Fill limit",
        "fill forward for at most this many steps",
        unset="none",
        minimum=1,
        shown_if=lambda columns: columns.fill == "forward",
    )
    scale: Scale = setting("none", "Scale", "scaling, fitted on the training rows")
    scale_per_series: bool = setting(
        False,
        "Scale per series",
        "fit a scaler for each series",
        shown_if=lambda columns: columns.scale != "none",
    )

    def with_only_codes(self, name: str, codes: Iterable[float]) -> tuple[str, ...]:
        """`missing`, changed to give one column exactly these codes."""
        others = (one for one in self.missing if one.rpartition("=")[0].lower() != name.lower())
        return (*others, f"{name}=none", *(f"{name}={code_text(code)}" for code in sorted(codes)))


@dataclass(frozen=True)
class Windowing:
    TITLE = "Windows"
    KINDS = (Kind.SERIES,)

    window: int | None = setting(None, "Window", "input steps", minimum=1, shown_if=_slides)
    horizon: int = setting(
        1,
        "Horizon",
        "target steps after the inputs; 0 for none",
        minimum=0,
        shown_if=_slides,
        is_telling=True,
    )
    stride: int = setting(
        1,
        "Stride",
        "steps from one window to the next",
        minimum=1,
        shown_if=_slides,
        is_telling=True,
    )
    gaps: Literal["drop", "allow"] = setting(
        "drop",
        "Time gaps",
        "drop or allow windows that cross a time gap or a change of rate",
        shown_if=_slides,
    )
    longest_pause: Pause = setting(
        "holiday", "Longest pause", "the longest kind of closing time that is no gap"
    )
    repeats: Repeats = setting(
        "drop",
        "Repeated times",
        "drop or allow windows that hold a time twice, or take the first or last row, sum or mean",
    )
    resample: str | None = setting(
        None,
        "Resample",
        "the interval of a regular grid, such as 15min, 1h, 1d, 1w or 1mo",
        unset="as read",
        is_rare=True,
    )
    aggregate: Aggregate = setting(
        "mean",
        "Aggregate",
        "how the readings of a step become one; under sum, an absent step is 0",
        shown_if=_resamples,
    )
    take_last: tuple[str, ...] = setting(
        (),
        "Take last",
        "columns, such as a price, that take their last reading and are never summed or averaged",
        unset="none",
        shown_if=lambda windowing: _resamples(windowing) or windowing.repeats in ("sum", "mean"),
    )
    common_end: bool = setting(
        False,
        "Common end",
        "run the grid of every series on to the last time of the file",
        shown_if=_resamples,
    )
    whole_series: bool = setting(
        False,
        "Whole series",
        "batch whole series, padded and masked, in place of windows",
        is_rare=True,
    )
    time_first: bool = setting(
        False, "Time first", "put the step axis before the batch axis", is_rare=True
    )
