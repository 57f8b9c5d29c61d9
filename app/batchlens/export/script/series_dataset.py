"""The `Dataset` of a series' windows or whole series, and what batches its items."""

from collections.abc import Mapping

import numpy as np

from batchlens.core.series.feed import SeriesFeed
from batchlens.core.series.fields import has_steps
from batchlens.export.script.draft import Code
from batchlens.export.script.literals import literal
from batchlens.export.script.snippets import dataset_class

_CONSTANTS = {"x": "FEATURES", "y": "TARGETS", "x_future": "KNOWN", "static": "STATIC"}
_TIME_FIRST = '''
def collate(items):
    """Time first: (steps, batch, columns)."""
    return {{name: torch.stack([item[name] for item in items], {axis}) for name in items[0]}}'''


def step_bounds(feed: SeriesFeed, field: str) -> tuple[str, str]:
    """The first step of a window that the field holds, and the one after its last."""
    if field not in ("y", "x_future"):
        return "0", "WINDOW"
    return ("WINDOW", "SPAN") if feed.recipe.windowing.horizon else ("WINDOW - 1", "WINDOW")


def dataset_code(feed: SeriesFeed) -> Code:
    used = [column.name for column in feed.used_columns]
    has_masks = feed.recipe.columns.fill != "drop"
    code = [""]
    if any(column.missing for column in feed.used_columns):
        code.append("values[np.isnan(values)] = 0")
    code.append("values = torch.tensor(values, dtype=torch.float32)")
    if has_masks:
        code.append("observed = torch.tensor(observed)")
    entries, picks = [], {}
    for field, readings in feed.named_fields.items():
        columns = "" if list(readings.names) == used else _CONSTANTS[field]
        if columns:
            names = literal(list(readings.names))
            code.append(f"{columns} = [USED.index(name) for name in {names}]")
        picks[field] = columns
        if field not in feed.fields:
            continue
        rows = "start" if field == "static" else "start:stop"
        if feed.items.shape and field != "static":
            rows = " : ".join(f"start + {n}".removesuffix(" + 0") for n in step_bounds(feed, field))
        index = f"[{rows}]" + (f"[..., {columns}]" if columns else "")
        entries.append(f'"{field}": values{index}')
        if has_masks:
            entries.append(f'"{field}_mask": observed{index}')
    if "labels" in feed.fields:
        label = f"values[start, {used.index(feed.fields['labels'].names[0])}]"
        entries.append(f'"labels": {label}{".long()" if feed.class_names else ""}')
    is_windows = feed.items.shape is not None
    items, item = ("starts", "start") if is_windows else ("spans", "start, stop")
    body = [f"{item} = {items}[index]", f"return {{{', '.join(entries)}}}"]
    code += dataset_class("Windows" if is_windows else "Series", items, body)
    return [*code, *_collate(feed, has_masks), *_about(feed, picks)]


def _about(feed: SeriesFeed, picks: Mapping[str, str]) -> Code:
    """`picks` names the constant that holds each field's columns; empty for all of them."""
    timeline = feed.timeline
    last = "starts[indices] + WINDOW - 1" if feed.items.shape else "np.array(spans)[indices, 1] - 1"
    only = f"np.array([{literal(timeline.group_name(0))}])"
    names = "names" if timeline.group_count > 1 else only
    entries = {
        "origin_time": "last - edges[own]" if timeline.clock is None else "time[last]",
        "series_id": f"{names}[own]",
    }
    for field, columns in picks.items():
        own_names = literal(list(feed.named_fields[field].names)) if columns else "USED"
        entries[f"{field}_columns"] = f"np.array({own_names})"
    if feed.class_names:
        entries["class_names"] = f"np.array({literal(list(feed.class_names))})"
    if feed.is_latest and "y" in picks:
        steps = " + 1 + np.arange(HORIZON)" if feed.recipe.windowing.horizon else ""
        ahead = f"last[:, None]{steps}"
        is_counted = timeline.clock is None
        entries["target_time"] = f"{ahead} - edges[own, None]" if is_counted else f"time[{ahead}]"
    of_series = "[own]" if feed.scales_each_series else ""
    for field, columns in picks.items() if feed.scalers else ():
        index = f"{of_series}[..., {columns}]" if columns else of_series
        entries |= {f"{field}_{name}": f"{name}{index}" for name in ("offset", "scale")}
    return [
        "def about(indices):",
        '    """The time of the last input and the series of each item, and the columns."""',
        f"    last = {last}",
        '    own = np.searchsorted(edges, last, side="right") - 1',
        "    return {",
        *(f'        "{name}": {value},' for name, value in entries.items()),
        "    }",
    ]


def _collate(feed: SeriesFeed, has_masks: bool) -> Code:
    time_first = feed.recipe.windowing.time_first
    if feed.items.shape:
        if not time_first:
            return []
        axis = "1" if all(map(has_steps, feed.fields)) else "int(items[0][name].ndim > 1)"
        return [_TIME_FIRST.format(axis=axis)]
    names = feed.gather(np.array([0])).arrays()
    once = [name for name in names if name.startswith(("static", "labels"))]

    def padded(name: str, each: str) -> str:
        rows = f"[{each} for item in items]"
        return f'        "{name}": pad_sequence({rows}, batch_first={not time_first}),'

    return [
        "def collate(items):",
        "    return {",
        padded("x", 'item["x"]'),
        *([padded("x_mask", 'item["x_mask"]')] if has_masks else []),
        *(f'        "{name}": torch.stack([item["{name}"] for item in items]),' for name in once),
        padded("mask", 'torch.ones(len(item["x"]), dtype=torch.bool)'),
        '        "lengths": torch.tensor([len(item["x"]) for item in items]),',
        "    }",
    ]
