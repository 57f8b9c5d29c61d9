"""The dataset and the padding of chats and of packed rows, whose items are made in advance."""

from batchlens.core.text.chats import PAIR_SIDES
from batchlens.core.text.classes import IGNORED_TARGET
from batchlens.core.text.feed import TextFeed
from batchlens.export.script.draft import Code

WRAPPED = """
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
BEST_FIT = """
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


def listed_dataset(feed: TextFeed, ids: str, framed: str, part: str) -> Code:
    """The expressions make ids of `row`, add to and cut `ids`, and take a part of `examples`."""
    chats = feed.chats.tokens.rendered.chats if feed.chats else None
    sides = [f"{side}_" for side in PAIR_SIDES] if chats and chats.are_pairs else [""]
    code = ["def framed(ids):", f"    return {framed}"] if framed != "ids" else []
    wrap = "framed({})" if code else "{}"
    if chats is None:
        code.append(f'examples = [{{"input_ids": {wrap.format(ids)}}} for row in rows]')
    else:
        code += _labelled(feed, ids, wrap)
        code.append(f"examples = list(map(labelled, {'sides' if sides[0] else 'rows'}, trained))")
    if sides[0]:
        code += [
            "def paired(chosen, rejected):",
            f'    both = {{"{sides[0]}": chosen, "{sides[1]}": rejected}}',
            "    return {side + name: both[side][name] for side in both for name in chosen}",
            "examples = list(map(paired, examples[::2], examples[1::2]))",
        ]
    if has_label := chats is not None and chats.labels is not None:
        code.append('examples = [{**one, "label": good[i]} for i, one in enumerate(examples)]')
    if part != "examples":
        code.append(f"examples = {part}")
    is_packed = feed.unpacked is not feed
    code += _packing(feed, chats is not None) if is_packed else []
    code.append("dataset = [{name: torch.tensor(one[name]) for name in one} for one in examples]")
    return [*code, *_collate(feed, sides, chats is not None, is_packed, has_label)]


def _labelled(feed: TextFeed, ids: str, wrap: str) -> Code:
    frame = feed.unpacked.frame
    code = [
        "def labelled(row, trained):",
        f"    ids = {ids}",
        f"    # The loss ignores a label of {IGNORED_TARGET}. The model shifts the labels itself.",
        f"    labels = [token if trained[i] else {IGNORED_TARGET} for i, token in enumerate(ids)]",
    ]
    if "framed" in wrap:
        code.append("    ids, labels = framed(ids), framed(labels)")
    if frame.prefix and feed.recipe.chatting.train_on != "all":
        kept = "len(START)"
        if frame.rules.max_length is not None and frame.rules.cut_side == "left":
            kept = f"len(ids) - len(row){' - len(END)' if frame.suffix else ''}"
        elif frame.rules.max_length is not None:
            room = "len(ids) - len(END)" if frame.rules.keep_eos and frame.suffix else "len(ids)"
            kept = f"min({kept}, {room})"
        code += [f"    for step in range({kept}):", f"        labels[step] = {IGNORED_TARGET}"]
    return [*code, '    return {"input_ids": ids, "labels": labels}']


def _packing(feed: TextFeed, has_labels: bool) -> Code:
    labels = [
        "        # The end of one example must not learn to predict the start of another.",
        f'        row["labels"] += [{IGNORED_TARGET}, *piece["labels"][1:]]',
    ]
    return [
        WRAPPED if feed.recipe.padding.pack == "wrapped" else BEST_FIT,
        "def joined(pack):",
        '    row = {name: [] for name in [*pack[0], "position_ids"]}',
        "    for piece in pack:",
        '        row["input_ids"] += piece["input_ids"]',
        '        row["position_ids"] += range(len(piece["input_ids"]))',
        *(labels if has_labels else []),
        "    return row",
        "examples = [joined(pack) for pack in packs]",
    ]


def _collate(
    feed: TextFeed, sides: list[str], has_labels: bool, is_packed: bool, has_label: bool
) -> Code:
    rules = feed.frame.rules
    lengths = ", ".join(f'len(item["{side}input_ids"])' for side in sides)
    width = f"max({f'max({lengths})' if sides[0] else lengths} for item in items)"
    if rules.max_length is not None and rules.pad_to == "max-length":
        width = "MAX_LENGTH"
    ends = "width - len(row), 0" if rules.pad_side == "left" else "0, width - len(row)"
    fields = []
    for side in sides:
        fields.append(f'"{side}input_ids": padded("{side}input_ids", PAD)')
        fields.append(f'"{side}attention_mask": padded("{side}input_ids", 0, torch.ones_like)')
        if has_labels:
            fields.append(f'"{side}labels": padded("{side}labels", {IGNORED_TARGET})')
    if is_packed:
        fields.append('"position_ids": padded("position_ids", 0)')
    if has_label:
        fields.append('"label": torch.stack([item["label"] for item in items])')
    return [
        "def collate(items):",
        f"    width = {width}",
        *([f"    width += -width % {rules.pad_multiple}"] if rules.pad_multiple > 1 else []),
        "",
        "    def padded(name, value, change=torch.clone):",
        "        rows = [change(item[name].long()) for item in items]",
        "        pad = torch.nn.functional.pad",
        f"        return torch.stack([pad(row, ({ends}), value=value) for row in rows])",
        "",
        "    return {",
        *(f"        {field}," for field in fields),
        "    }",
    ]
