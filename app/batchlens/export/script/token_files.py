"""The dataset of a token file as code. Shards stay memory-mapped there too."""

from pathlib import Path

from batchlens.core.text.classes import IGNORED_TARGET
from batchlens.core.text.feed import TextFeed
from batchlens.core.text.id_feed import IdFeed
from batchlens.export.script.draft import Code, Draft
from batchlens.export.script.listed_dataset import BEST_FIT, WRAPPED
from batchlens.export.script.literals import literal, path_literal
from batchlens.readers.formats.stored_tables import reader_of

_BLOCKS = '''
class Blocks(Dataset):
    """The shards are one stream, and a block may run from one into the next."""

    starts = range(FIRST_TOKEN, STOP_TOKEN - 1, MAX_LENGTH)

    def __len__(self):
        return len(self.starts)

    def __getitem__(self, index):
        start = self.starts[index]
        stop, pieces = min(start + MAX_LENGTH + 1, STOP_TOKEN), []
        while start < stop:
            number = np.searchsorted(edges, start, side="right") - 1
            path, dtype, offset, count = SHARDS[number]
            shard = np.memmap(path, dtype, "r", offset, (count,))
            pieces.append(shard[start - edges[number] : stop - edges[number]])
            start += len(pieces[-1])
        ids = np.concatenate(pieces).astype(np.int64)
        # Each token's target is the next one.
        return {"input_ids": ids[:-1], "targets": ids[1:]}
dataset = Blocks()'''
_ROWS = """
class Rows(Dataset):
    def __len__(self):
        return len(table)

    def __getitem__(self, index):
        row = table.row(index, named=True)
        return {ITEM}
dataset = Rows()"""


def write_id_steps(draft: Draft, feed: TextFeed, source: IdFeed) -> None:
    """The steps up to `dataset` and `collate`. `feed` is `source`, or else packs its rows."""
    draft.declare(f"PAD = {feed.frame.pad_id}")
    if feed.frame.rules.max_length is not None:
        draft.declare(f"MAX_LENGTH = {feed.frame.rules.max_length}")
    draft.write(*(_blocks(source) if source.stored.shards else _rows(source)))
    fillers = {name: field.filler for name, field in source.tokenized.fields.items()}
    if feed.unpacked is not feed:
        draft.write(*_packing(feed, fillers))
        fillers["position_ids"] = 0
    draft.write(*_collate(feed, source, fillers))


def _blocks(feed: IdFeed) -> Code:
    assert feed.parts.stretches is not None
    stretch = feed.parts.stretches[feed.recipe.splitting.part]
    return [
        "# Each shard's file, dtype, bytes of header and number of tokens.",
        "SHARDS = [",
        *(
            f"    ({path_literal(Path(s.path))}, {literal(s.dtype.str)}, {s.offset}, {s.count}),"
            for s in feed.stored.shards
        ),
        "]",
        f"# The {feed.recipe.splitting.part} part.",
        f"FIRST_TOKEN, STOP_TOKEN = {stretch.start}, {stretch.stop}",
        "edges = np.cumsum([0] + [count for *_, count in SHARDS])",
        _BLOCKS,
    ]


def _rows(feed: IdFeed) -> Code:
    stored, rules, examples = feed.stored, feed.frame.rules, feed.rows.examples
    assert examples is not None
    cut = ""
    if rules.max_length is not None:
        cut = "[-MAX_LENGTH:]" if rules.cut_side == "left" else "[:MAX_LENGTH]"
    cuts = dict.fromkeys(["input_ids", *stored.fields], cut) | dict.fromkeys(stored.side_fields, "")
    values = {name: f"(row[{literal(name)}] or []){cut}" for name, cut in cuts.items()}
    if stored.labels is not None:
        label = f"row[{literal(stored.labels[0])}]"
        values[stored.labels[0]] = f"{IGNORED_TARGET} if {label} is None else {label}"
    code = [f"COLUMNS = {literal([*values])}", "tables = ["]
    for file, count in zip(stored.files, stored.rows_in_files, strict=False):
        read = (
            f"pl.{reader_of(Path(file))}({path_literal(Path(file))}.read_bytes(), columns=COLUMNS)"
        )
        code.append(
            f"    {read}.head({count})," if feed.recipe.read_options.first_rows else f"    {read},"
        )
    code += ["]", 'table = pl.concat(tables, how="diagonal_relaxed")']
    if feed.parts.stretches is None:
        sizes = [len(rows.starts) for rows in feed.parts.rows.values()]
        code += [
            f"parts = np.repeat({literal([*feed.parts.rows])}, {sizes})",
            f"np.random.default_rng({feed.recipe.splitting.split_seed}).shuffle(parts)",
            f"table = table.filter(parts == {literal(feed.recipe.splitting.part)})",
        ]
    elif len(feed.parts.rows) > 1:
        part = feed.recipe.splitting.part
        code.append(f"table = table[{examples[0]} : {examples[-1] + 1}]  # the {part} part")
    item = ", ".join(f"{literal(name)}: {value}" for name, value in values.items())
    return [*code, _ROWS.replace("ITEM", item)]


def _packing(feed: TextFeed, fillers: dict[str, int]) -> Code:
    labels = [name for name, filler in fillers.items() if filler == IGNORED_TARGET]
    return [
        "examples = [dataset[index] for index in range(len(dataset))]",
        WRAPPED if feed.recipe.padding.pack == "wrapped" else BEST_FIT,
        "def joined(pack):",
        "    for piece in pack:",
        '        piece["position_ids"] = range(len(piece["input_ids"]))',
        *(f"        piece[{literal(name)}][0] = {IGNORED_TARGET}" for name in labels),
        "    return {name: [x for piece in pack for x in piece[name]] for name in pack[0]}",
        "dataset = [joined(pack) for pack in packs]",
    ]


def _collate(feed: TextFeed, source: IdFeed, fillers: dict[str, int]) -> Code:
    rules, stored = feed.frame.rules, source.stored
    is_fixed = rules.max_length is not None and rules.pad_to == "max-length"
    side = ", on_left=True" if rules.pad_side == "left" else ""
    fields = {
        "input_ids": f'pad(column["input_ids"], PAD, width{side})',
        "attention_mask": f'pad([[1] * len(row) for row in column["input_ids"]], 0, width{side})',
    }
    for name, filler in fillers.items():
        fields[name] = f"pad(column[{literal(name)}], {filler}, width{side})"
    for name, own in stored.side_fields.items():
        rows = f"column[{literal(name)}]"
        fields[name] = f"pad({rows}, {own.field.filler}, max(map(len, {rows})))"
    if stored.labels is not None:
        fields[stored.labels[0]] = f"torch.tensor(column[{literal(stored.labels[0])}])"
    return [
        "def pad(rows, value, width, on_left=False):",
        "    padded = np.full((len(rows), width), value, np.int64)",
        "    for cells, row in zip(padded, rows):",
        "        start = width - len(row) if on_left else 0",
        "        cells[start : start + len(row)] = row",
        "    return torch.from_numpy(padded)",
        "def collate(items):",
        "    column = {name: [item[name] for item in items] for name in items[0]}",
        "    width = MAX_LENGTH" if is_fixed else '    width = max(map(len, column["input_ids"]))',
        *([f"    width += -width % {rules.pad_multiple}"] if rules.pad_multiple > 1 else []),
        "    return {",
        *(f"        {literal(name)}: {value}," for name, value in fields.items()),
        "    }",
    ]
