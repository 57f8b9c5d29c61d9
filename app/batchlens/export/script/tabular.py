"""Independent rows as code: missing values, parts, scaling and a `Dataset`."""

from batchlens.core.series.tabular.feed import TabularFeed
from batchlens.export.script.draft import Code, Draft
from batchlens.export.script.literals import literal
from batchlens.export.script.series import write_missing_codes
from batchlens.export.script.series_parts import write_scaler
from batchlens.export.script.series_rows import read_names
from batchlens.export.script.snippets import cut_expressions, dataset_class, part_setting
from batchlens.export.script.timeline import write_timeline


def write_tabular_steps(draft: Draft, feed: TabularFeed) -> None:
    """The steps up to `dataset`. The label is the last of the used columns."""
    splitting, parts = feed.recipe.splitting, feed.split.names
    draft.declare(f"USED = {literal(read_names(feed))}")
    write_timeline(draft, feed)
    write_missing_codes(draft, feed)
    kept = []
    if len(parts) > 1:
        draft.declare(part_setting(parts, splitting.part))
        cuts = ", ".join(cut_expressions("len(values)", splitting.split))
        draft.write("", "# The part of each row.")
        draft.run(f'part = np.searchsorted([{cuts}], np.arange(len(values)), side="right")')
        if splitting.split_seed is not None:
            draft.run(f"np.random.default_rng({splitting.split_seed}).shuffle(part)")
        kept.append("part == PART")
    write_scaler(draft, feed)
    if feed.scalers:
        draft.write("values = (values - offset) / scale")
    if any(readings.unusable_rows for readings in feed.fields.values()):
        is_masked = feed.inputs.fill == "mask"
        kept.append("~np.isnan(values[:, -1])" if is_masked else "~np.isnan(values).any(1)")
    draft.write("", *(f"values = values[{rows}]" for rows in kept))
    draft.write(*_dataset(feed))


def _dataset(feed: TabularFeed) -> Code:
    features = "[:-1]" if feed.label else ""
    x = "values[:, :-1]" if feed.label else "values"
    tensors = {"x": f"torch.tensor({x}, dtype=torch.float32)"}
    if feed.inputs.fill == "mask":
        tensors["x"] = f"torch.tensor(np.nan_to_num({x}), dtype=torch.float32)"
        tensors["x_mask"] = f"torch.tensor(~np.isnan({x}))"
    if feed.label:
        dtype = "int64" if feed.class_names else "float32"
        tensors["labels"] = f"torch.tensor(values[:, -1], dtype=torch.{dtype})"
    item = ", ".join(f'"{name}": self.{name}[index]' for name in tensors)
    code = [
        *dataset_class("Rows", "self.x", [f"return {{{item}}}"], **tensors),
        f"x_columns = np.array(USED{features})",
    ]
    if feed.class_names:
        code.append(f"class_names = np.array({literal(list(feed.class_names))})")
    if feed.scalers:
        code.append(f"x_offset, x_scale = offset{features}, scale{features}")
    return code
