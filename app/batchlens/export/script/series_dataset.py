"""The `Dataset` of a series' windows or whole series, and what batches its items."""

from batchlens.core.series.feed import SeriesFeed
from batchlens.export.script.draft import Code
from batchlens.export.script.literals import literal


def dataset_code(feed: SeriesFeed) -> Code:
    used = [column.name for column in feed.used_columns]
    has_masks = feed.recipe.columns.fill != "drop"
    code = [""]
    if any(column.missing for column in feed.used_columns):
        code.append("values[np.isnan(values)] = 0")
    code.append("values = torch.tensor(values, dtype=torch.float32)")
    if has_masks:
        code.append("observed = torch.tensor(observed)")
    rows = {"x": "start : start + WINDOW" if feed.items.shape else "start:stop"}
    rows |= {"y": "start + WINDOW : start + SPAN"} if feed.has_targets else {}
    entries = []
    for field, steps in rows.items():
        names, columns = feed.readings_of(field).names, ""
        if list(names) != used:
            columns = "FEATURES" if field == "x" else "TARGETS"
            code.append(f"{columns} = [USED.index(name) for name in {literal(list(names))}]")
        index = f"[{steps}]" + (f"[:, {columns}]" if columns else "")
        entries.append(f'"{field}": values{index}')
        if has_masks:
            entries.append(f'"{field}_mask": observed{index}')
        if feed.scalers:
            picked = f"[{columns}]" if columns else ""
            code.append(f"{field}_offset, {field}_scale = offset{picked}, scale{picked}")
    name, items, item = (
        ("Windows", "starts", "start") if feed.items.shape else ("Series", "spans", "start, stop")
    )
    return [
        *code,
        f"class {name}(Dataset):",
        "    def __len__(self):",
        f"        return len({items})",
        "",
        "    def __getitem__(self, index):",
        f"        {item} = {items}[index]",
        f"        return {{{', '.join(entries)}}}",
        *_collate(feed, has_masks),
        f"dataset = {name}()",
    ]


def _collate(feed: SeriesFeed, has_masks: bool) -> Code:
    time_first = feed.recipe.windowing.time_first
    if feed.items.shape:
        stacked = "{name: torch.stack([item[name] for item in items], 1) for name in items[0]}"
        docstring = '    """Time first: (steps, batch, columns)."""'
        return ["def collate(items):", docstring, f"    return {stacked}"] if time_first else []

    def padded(name: str, each: str) -> str:
        rows = f"[{each} for item in items]"
        return f'        "{name}": pad_sequence({rows}, batch_first={not time_first}),'

    return [
        "def collate(items):",
        "    return {",
        padded("x", 'item["x"]'),
        *([padded("x_mask", 'item["x_mask"]')] if has_masks else []),
        padded("mask", 'torch.ones(len(item["x"]), dtype=torch.bool)'),
        '        "lengths": torch.tensor([len(item["x"]) for item in items]),',
        "    }",
    ]
