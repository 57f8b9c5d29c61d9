"""A series and its windows in numbers and in words."""

import dataclasses
import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from batchlens.core.errors import InputError, Remedy
from batchlens.core.recipe import Recipe
from batchlens.core.recipe.settings.batching import Part
from batchlens.core.series.columns import NumericColumns
from batchlens.core.series.items import Items
from batchlens.core.series.scaled_values import ScaledValues
from batchlens.core.series.scaling import Scaler
from batchlens.core.series.timeline import Timeline
from batchlens.core.series.windows import DropReason
from batchlens.core.wording import counted

ALLOW_GAPS = Remedy("Allow windows across gaps", {"gaps": "allow"})
ALLOW_REPEATS = Remedy("Allow repeated times", {"repeats": "allow"})


def describe_series(
    timeline: Timeline, table: NumericColumns, items: Items, scalers: Mapping[str, Scaler]
) -> dict[str, Any]:
    first, last = (
        timeline.time_text(row) if timeline.has_calendar else None
        for row in timeline.first_and_last_rows()
    )
    ledger, step = items.ledger, timeline.pace.step
    return {
        "rows": len(timeline.series),
        "groups": timeline.group_count,
        "first_time": first,
        "last_time": last,
        "step": None if step is None else timeline.duration_text(step),
        "columns": {
            name: {"missing": column.missing, "mean": _for_json(column.mean)}
            | ({"missing_codes": list(column.codes)} if column.codes else {})
            | ({"categories": list(column.categories)} if column.categories else {})
            for name, column in table.columns.items()
        },
        "windows": {
            **(dataclasses.asdict(items.shape) if items.shape else {}),
            "candidates": ledger.candidates,
            "kept": ledger.kept,
            "dropped": {str(reason): count for reason, count in ledger.dropped.items()},
            **({"kept_across": dict(items.across_pauses)} if items.across_pauses else {}),
        },
        "excused_pauses": {kind: len(rows) for kind, rows in timeline.pace.excused.items()},
        "parts": {
            part: {"rows": items.split.row_count(part), "windows": count}
            | _beginning(timeline, items, part)
            for part, count in items.counts.items()
        },
        "scaler": {
            name: {"offset": one.offset, "scale": one.scale}
            if one.per_series is None
            else "per series"
            for name, one in scalers.items()
        },
    }


def _beginning(timeline: Timeline, items: Items, part: Part) -> dict[str, str | None]:
    index = items.split.names.index(part)
    firsts = items.split.rows_of(part).firsts
    if not index or timeline.clock is None or not len(firsts):
        return {}
    return {"from": timeline.time_text(int(firsts[timeline.clock[firsts].argmin()]))}


def _for_json(number: float | None) -> float | None:
    return number if number is not None and math.isfinite(number) else None


def count_formula(timeline: Timeline, items: Items, is_latest: bool) -> str:
    """How the number of candidates comes about."""
    shape, total = items.shape, items.ledger.candidates
    if shape is None:
        cut = ", cut at the split" if len(items.counts) > 1 else ""
        return f"{timeline.group_count:,} whole series{cut} = {counted(total, 'candidate')}"
    if is_latest:
        return (
            f"The latest window of each series that is long enough = {counted(total, 'candidate')}"
        )
    lengths = np.unique(np.diff(timeline.edges))
    rows = f"{lengths[0]:,} rows" if len(lengths) == 1 else "rows"
    one = (
        f"({rows} − {shape.window:,} window − {shape.horizon:,} horizon) "
        f"// {shape.stride:,} stride + 1"
    )
    if timeline.group_count > 1:
        one = f"{one}, summed over {timeline.group_count:,} series"
    if shift := total - int(shape.candidates(np.diff(timeline.edges)).sum()):
        one += f", {'+' if shift > 0 else '−'} {abs(shift):,} as the stride keeps to the clock"
    return f"{one} = {counted(total, 'candidate')}"


def pauses_crossed(timeline: Timeline, items: Items) -> str:
    """What was excused as closing time, and how many kept windows that concerns."""
    crossed = [
        f"{counted(len(timeline.pace.excused[kind]), kind)} in {counted(count, 'window')}"
        for kind, count in items.across_pauses.items()
    ]
    return f"Pauses that are no gaps: {', '.join(crossed)}" if crossed else ""


def explain_empty_part(items: Items, part: Part) -> tuple[str, str]:
    """What is wrong, and what to do."""
    rows = counted(items.split.row_count(part), "row")
    advice = "Give it a larger share of the split, or use a smaller --window or --horizon."
    if items.ledger.dropped.get(DropReason.MISSING):
        advice += " Rows with missing values count towards the shares."
    return f"The {part} part has {rows} and no usable {items.noun[0]}.", advice


def explain_empty_series(timeline: Timeline, items: Items, group: int) -> str:
    ends, ledger = timeline.edges[group : group + 2], items.ledger
    lost = {
        why: int(np.diff(ledger.dropped_starts(why).count_before(ends))[0])
        for why in ledger.dropped
    }
    why = ", ".join(f"{reason}: {count:,}" for reason, count in lost.items() if count)
    rows = counted(int(np.ptp(ends)), "row")
    why = f"All are dropped ({why})." if why else f"It is too short: {rows}."
    return f"{timeline.group_name(group)!r} gives no {items.noun[0]}. {why}"


def explain_no_items(
    items: Items, fields: Mapping[str, ScaledValues], recipe: Recipe
) -> InputError:
    ledger, (one, many) = items.ledger, items.noun
    shorter = [Remedy("Fit the window to the series", {"window": None})]
    shorter = shorter if items.shape and recipe.windowing.window else []
    if ledger.kept:
        fullest = max(items.counts, key=items.counts.__getitem__)
        return InputError(
            " ".join(explain_empty_part(items, recipe.splitting.part)),
            [Remedy(f"Show the {fullest} part", {"part": fullest}), *shorter],
        )
    if recipe.splitting.latest and "x_future" in fields and fields["x_future"].unusable_rows:
        return InputError(
            "The latest windows lack their --known values. Add a row to the file for each step "
            "of the horizon, with those values and an empty target, or use --fill forward."
        )
    if not ledger.candidates:
        return InputError("No series has enough readings. Use a smaller --window.", shorter)
    reasons = ", ".join(f"{reason}: {count:,}" for reason, count in ledger.dropped.items())
    advice, remedies = _way_out(max(ledger.dropped, key=ledger.dropped.__getitem__), fields)
    return InputError(
        f"No {one} is left: of {counted(ledger.candidates, one, many)}, "
        f"every one is dropped ({reasons}). {advice}",
        [*remedies, *shorter],
    )


def _way_out(reason: DropReason, fields: Mapping[str, ScaledValues]) -> tuple[str, list[Remedy]]:
    if reason in (DropReason.GAP, DropReason.RATE):
        return "Use a smaller --window, or --gaps allow.", [ALLOW_GAPS]
    if reason is DropReason.REPEAT:
        return (
            "If the table holds several series, name their column with --series-column. "
            "Otherwise use --repeats first, last, sum, mean or allow."
        ), [ALLOW_REPEATS]
    if reason is DropReason.MIXED:
        advice = "Use a smaller --window. For a value that changes, use --target with --horizon 0."
        return advice, []
    if reason in (DropReason.SPLIT, DropReason.UNUSED):
        return "Use a smaller --window or --horizon, or another split.", []
    inputs = fields["x"]
    used = (column for one in fields.values() for column in one.columns)
    worst = max(used, key=lambda column: column.missing)
    lacks = f"{worst.name!r} lacks {counted(worst.missing, 'value')}. " if worst.missing else ""
    fills = [Remedy("Fill forward", {"fill": "forward"})] if inputs.fill == "drop" else []
    return (
        f"{lacks}Use --fill forward or mask, a smaller --window, or other columns.",
        [*fills, Remedy("Keep them with a mask", {"fill": "mask"})],
    )
