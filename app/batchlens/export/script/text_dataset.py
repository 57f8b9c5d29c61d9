"""The `dataset` of a corpus or of chats, from their `rows` of tokens."""

from batchlens.core.text.chats import PAIR_SIDES
from batchlens.core.text.classes import IGNORED_TARGET
from batchlens.core.text.feed import TextFeed
from batchlens.core.text.padding import Framing
from batchlens.export.script.draft import Code
from batchlens.export.script.snippets import dataset_class
from batchlens.export.script.token_batches import collate_code, listed_dataset

_BLOCKS = """
class Blocks(Dataset):
    def __init__(self, tokens):
        self.ids = torch.tensor({ids})
        self.starts = range(0, len(tokens) - 1, BLOCK)

    def __len__(self):
        return len(self.starts)

    def __getitem__(self, index):
        start = self.starts[index]
        ids = self.ids[start : start + BLOCK + 1]
        # Each token's target is the next one. Padding gets {ignored}, which the loss ignores.
        return {{"input_ids": ids[:-1], "targets": ids[1:]}}
dataset = Blocks({stream})"""
_PAIRED = """
def paired(chosen, rejected):
    both = {{"{}": chosen, "{}": rejected}}
    return {{side + name: both[side][name] for side in both for name in chosen}}
examples = list(map(paired, examples[::2], examples[1::2]))"""


def text_dataset(feed: TextFeed, in_part: str) -> Code:
    """Gives `dataset` and `collate`. `in_part` takes the chosen part of a list named at its {}."""
    if feed.chats is not None or feed.unpacked is not feed:
        return _listed(feed, in_part)
    if not feed.corpus.is_stream:
        return [*_examples(feed, in_part), *collate_code(feed)]
    ids, stream = _as_ids(feed, "tokens"), in_part.format("stream")
    blocks = _BLOCKS.format(ids=ids, stream=stream, ignored=IGNORED_TARGET)
    return [blocks, *collate_code(feed, limit="BLOCK")]


def _as_ids(feed: TextFeed, tokens: str) -> str:
    unknown = feed.specials.unknown
    each = "id_of[token]" if unknown is None else f"id_of.get(token, {unknown})"
    return tokens if feed.subwords else f"[{each} for token in {tokens}]"


def _framed(framing: Framing) -> str:
    """The expression for `ids` with the added tokens, and cut."""
    start, end = "START + " if framing.prefix else "", " + END" if framing.suffix else ""
    row = f"{start}ids{end}"
    if framing.rules.max_length is not None:
        whole = f"({row})" if start or end else row
        if framing.rules.cut_side == "left":
            row = f"{whole}[-MAX_LENGTH:]"
        elif framing.rules.keep_eos and end:
            body = f"({start}ids)" if start else "ids"
            row = f"{body}[: MAX_LENGTH - len(END)] + END"
            row = row if framing.rules.max_length >= len(framing.suffix) else "END[-MAX_LENGTH:]"
        else:
            row = f"{whole}[:MAX_LENGTH]"
    return row


def _examples(feed: TextFeed, in_part: str) -> Code:
    unknown, given = feed.specials.unknown, {"rows": in_part.format("rows")}
    remark = "" if feed.subwords or unknown is None else f"  # {unknown} is <unk>"
    item = [f"ids = {_as_ids(feed, 'self.rows[index]')}{remark}"]
    if (framed := _framed(feed.framing)) != "ids":
        item.append(f"ids = {framed}")
    label = ""
    if feed.classes is not None:
        given["labels"], label = in_part.format("labels"), ', "labels": self.labels[index]'
    item.append(f'return {{"input_ids": torch.tensor(ids, dtype=torch.int64){label}}}')
    return dataset_class("Examples", "self.rows", item, **given)


def _listed(feed: TextFeed, in_part: str) -> Code:
    """Chats and packed rows are made in advance."""
    chats = feed.chats.tokens.rendered.chats if feed.chats else None
    framed, sides = _framed(feed.unpacked.framing), [""]
    code = ["def framed(ids):", f"    return {framed}"] if framed != "ids" else []
    if chats is None:
        ids = f"framed({_as_ids(feed, 'row')})" if code else _as_ids(feed, "row")
        code.append(f'examples = [{{"input_ids": {ids}}} for row in rows]')
    else:
        code += _labelled(feed, is_framed=bool(code))
        rows = "sides" if chats.are_pairs else "rows"
        code.append(f"examples = list(map(labelled, {rows}, trained))")
        if chats.are_pairs:
            sides = [f"{side}_" for side in PAIR_SIDES]
            code.append(_PAIRED.format(*sides))
    if (chosen := in_part.format("examples")) != "examples":
        code.append(f"examples = {chosen}")
    code += listed_dataset(feed)
    if chats is not None and chats.labels is not None:
        good = in_part.format("good")
        code += [
            f"for item, is_good in zip(dataset, {good}, strict=True):",
            '    item["label"] = torch.tensor(is_good)',
        ]
    return [*code, *collate_code(feed, sides=sides)]


def _labelled(feed: TextFeed, is_framed: bool) -> Code:
    framing = feed.unpacked.framing
    code = [
        "def labelled(row, trained):",
        f"    ids = {_as_ids(feed, 'row')}",
        f"    # The loss ignores a label of {IGNORED_TARGET}. The model shifts the labels itself.",
        f"    labels = [token if trained[i] else {IGNORED_TARGET} for i, token in enumerate(ids)]",
    ]
    if is_framed:
        code.append("    ids, labels = framed(ids), framed(labels)")
    if framing.prefix and feed.recipe.chatting.train_on != "all":
        kept = "len(START)"
        if framing.rules.max_length is not None and framing.rules.cut_side == "left":
            kept = f"len(ids) - len(row){' - len(END)' if framing.suffix else ''}"
        elif framing.rules.max_length is not None:
            keeps_end = framing.rules.keep_eos and framing.suffix
            room = "len(ids) - len(END)" if keeps_end else "len(ids)"
            kept = f"min({kept}, {room})"
        code += [f"    for step in range({kept}):", f"        labels[step] = {IGNORED_TARGET}"]
    return [*code, '    return {"input_ids": ids, "labels": labels}']
