"""How rows of ids become batches, for text, chats and token files: packing, and `collate`."""

from collections.abc import Sequence

from batchlens.core.batch import Role
from batchlens.core.text.feed import TextFeed
from batchlens.export.script.draft import Code
from batchlens.export.script.literals import literal

_WRAPPED = """
# End to end, and cut wherever a row is full.
packs, room = [], 0
for example in examples:
    done = 0
    while done < len(example["input_ids"]):
        if not room:
            packs.append([])
            room = MAX_LENGTH
        piece = {name: values[done : done + room] for name, values in example.items()}
        packs[-1].append(piece)
        done, room = done + len(piece["input_ids"]), room - len(piece["input_ids"])"""
_BEST_FIT = """
# Longest first, each into the fullest row that has room for it.
packs, rooms = [], []
examples = [example for example in examples if example["input_ids"]]
for turn, example in enumerate(sorted(examples, key=lambda e: -len(e["input_ids"]))):
    at = bisect_left(rooms, (len(example["input_ids"]),))
    room, _, pack = rooms.pop(at) if at < len(rooms) else (MAX_LENGTH, 0, [])
    if not pack:
        packs.append(pack)
    pack.append(example)
    insort(rooms, (room - len(example["input_ids"]), turn, pack))"""
TENSOR = """
def tensor(values):
    return torch.from_numpy(np.array(values, np.int64))"""


def listed_dataset(feed: TextFeed) -> Code:
    """`dataset` from `examples`, each a dict of lists. They are packed if the feed's are."""
    dataset = "dataset = [{name: tensor(one[name]) for name in one} for one in examples]"
    packing = _packing(feed) if feed.unpacked is not feed else []
    return [*packing, TENSOR, dataset]


def _packing(feed: TextFeed) -> Code:
    unlabelling = [
        f"        piece[{literal(name)}][0] = {field.filler}  # not from the example before it"
        for name, field in feed.tokenized.fields.items()
        if field.role is Role.LABELS
    ]
    return [
        _WRAPPED if feed.recipe.padding.pack == "wrapped" else _BEST_FIT,
        "def joined(pack):",
        "    for piece in pack:",
        '        piece["position_ids"] = range(len(piece["input_ids"]))',
        *unlabelling,
        "    return {name: [x for piece in pack for x in piece[name]] for name in pack[0]}",
        "examples = [joined(pack) for pack in packs]",
    ]


def collate_code(feed: TextFeed, limit: str = "MAX_LENGTH", sides: Sequence[str] = ("",)) -> Code:
    """`limit` names the max length. The fields of a pair's two texts begin with their `sides`."""
    rules, source = feed.framing.rules, feed.tokenized
    code = [f"{side}ids = {_column(f'{side}input_ids')}" for side in sides]
    is_fixed = rules.max_length is not None and rules.pad_to == "max-length"
    has_width = is_fixed or rules.pad_multiple > 1 or len(sides) > 1
    if has_width:
        longest = f"max(map(len, {' + '.join(f'{side}ids' for side in sides)}))"
        code.append(f"width = {limit if is_fixed else longest}")
    if rules.pad_multiple > 1:
        code.append(f"width += -width % {rules.pad_multiple}")
    fillers = {name: field.filler for name, field in source.fields.items()}
    if feed.unpacked is not feed:
        fillers["position_ids"] = 0
    fields, width = {}, ", width" if has_width else ""
    for side in sides:
        ones = f"[torch.ones_like(row) for row in {side}ids]"
        fields[f"{side}input_ids"] = f"pad({side}ids, PAD{width})"
        fields[f"{side}attention_mask"] = f"pad({ones}, 0{width})"
        for name, filler in fillers.items():
            fields[side + name] = f"pad({_column(side + name)}, {filler}{width})"
    for name, own in source.side_fields.items():
        fields[name] = _padded(_column(name), own.field.filler)
    if label := "labels" if feed.classes else source.labels and source.labels[0]:
        fields[label] = f"torch.tensor({_column(label)})"
    return [
        *_pad(rules.pad_side == "left", has_width),
        "def collate(items):",
        *(f"    {line}" for line in code),
        "    # The mask comes from the lengths: a real token can have the id PAD.",
        "    return {",
        *(f"        {literal(name)}: {value}," for name, value in fields.items()),
        "    }",
    ]


def _pad(on_left: bool, has_width: bool) -> Code:
    padded = _padded("rows", "value", ', padding_side="left"' if on_left else "")
    if not has_width:
        return ["def pad(rows, value):", f"    return {padded}"]
    ends = "width - padded.shape[1], 0" if on_left else "0, width - padded.shape[1]"
    return [
        "def pad(rows, value, width):",
        f"    padded = {padded}",
        f"    return torch.nn.functional.pad(padded, ({ends}), value=value)",
    ]


def _padded(rows: str, value: object, options: str = "") -> str:
    return f"pad_sequence({rows}, batch_first=True, padding_value={value}{options})"


def _column(name: str) -> str:
    return f"[item[{literal(name)}] for item in items]"
