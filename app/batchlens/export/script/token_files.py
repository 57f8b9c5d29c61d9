"""The dataset of a token file as code. Shards stay memory-mapped there too."""

from pathlib import Path

from batchlens.core.text.classes import IGNORED_TARGET
from batchlens.core.text.feed import TextFeed
from batchlens.core.text.id_feed import IdFeed
from batchlens.export.script.draft import Code, Draft
from batchlens.export.script.literals import literal, path_literal
from batchlens.export.script.snippets import dataset_class
from batchlens.export.script.token_batches import TENSOR, collate_code, listed_dataset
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
        ids = torch.from_numpy(np.concatenate(pieces).astype(np.int64))
        # Each token's target is the next one.
        return {"input_ids": ids[:-1], "targets": ids[1:]}
dataset = Blocks()'''


def write_id_steps(draft: Draft, feed: TextFeed, source: IdFeed) -> None:
    """The steps up to `dataset` and `collate`. `feed` is `source`, or else packs its rows."""
    draft.declare(f"PAD = {feed.framing.pad_id}")
    if feed.framing.rules.max_length is not None:
        draft.declare(f"MAX_LENGTH = {feed.framing.rules.max_length}")
    dataset = _blocks(source) if source.stored.shards else _rows(source, feed)
    draft.write(*dataset, *collate_code(feed))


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


def _rows(source: IdFeed, feed: TextFeed) -> Code:
    stored, rules = source.stored, source.framing.rules
    cut = ""
    if rules.max_length is not None:
        cut = "[-MAX_LENGTH:]" if rules.cut_side == "left" else "[:MAX_LENGTH]"
    cuts = dict.fromkeys(["input_ids", *stored.fields], cut) | dict.fromkeys(stored.side_fields, "")
    lists = {name: f"(row[{literal(name)}] or []){cut}" for name, cut in cuts.items()}
    if feed is not source:
        examples = f"examples = [{_dict_code(lists)} for row in table.iter_rows(named=True)]"
        return [*_table(source, [*lists]), examples, *listed_dataset(feed)]
    values = {name: f"tensor({cells})" for name, cells in lists.items()}
    if stored.labels is not None:
        label = f"row[{literal(stored.labels[0])}]"
        values[stored.labels[0]] = f"{IGNORED_TARGET} if {label} is None else {label}"
    item = ["row = table.row(index, named=True)", f"return {_dict_code(values)}"]
    return [*_table(source, [*values]), TENSOR, *dataset_class("Rows", "table", item)]


def _dict_code(values: dict[str, str]) -> str:
    return "{" + ", ".join(f"{literal(name)}: {value}" for name, value in values.items()) + "}"


def _table(feed: IdFeed, columns: list[str]) -> Code:
    stored, examples = feed.stored, feed.rows.examples
    assert examples is not None
    code = [f"COLUMNS = {literal(columns)}", "tables = ["]
    for file, count in zip(stored.files, stored.rows_in_files, strict=False):
        content = f"{path_literal(Path(file))}.read_bytes()"
        head = f".head({count})" if feed.recipe.read_options.first_rows else ""
        code.append(f"    pl.{reader_of(Path(file))}({content}, columns=COLUMNS){head},")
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
    return code
