"""Scenes on end tokens, chat templates and packing."""

from typing import Any

import torch

from batchlens.pytorch.scenes import given
from batchlens.pytorch.scenes.scene import SceneList
from batchlens.pytorch.scenes.tiles import (
    brief,
    first_of,
    illustration,
    mask_table,
    percent,
    table,
    token_table,
    token_tile,
)
from batchlens.teaching.figures import Illustration, Tile, Tone
from batchlens.teaching.material import Material
from batchlens.teaching.plain import EOS
from batchlens.teaching.words import tr

scenes = SceneList()
_START, _END = "<|im_start|>", "<|im_end|>"


@scenes.add(
    given.ragged_sentences,
    "ids = pad_sequence([torch.tensor(row) for row in rows], batch_first=True, padding_value=EOS)",
    "Hugging Face: tokenizer.pad_token = tokenizer.eos_token",
)
def pad_with_eos(v: Any) -> Illustration:
    def is_end(r: int, c: int) -> bool:
        return bool(c == v.lengths[r] - 1)

    parts = token_table(tr("ids"), v.names, v.ids, is_end), mask_table(tr("mask"), v.mask, is_end)
    return illustration(*parts, id=EOS)


@scenes.add(given.sentences, "inputs, targets = rows[0][:-1], rows[0][1:]")
def next_token(v: Any) -> Illustration:
    last = len(v.inputs) - 1
    rows = token_table(
        "",
        v.names,
        [v.inputs, v.targets],
        lambda _, c: c == last,
        row_names=[tr("inputs"), tr("targets")],
    )
    return illustration(rows, word=brief(v.names[v.inputs[-1]]))


@scenes.add(
    given.narrow_sentences,
    """
    ids = ids.masked_fill(~mask, EOS)
    + labels = ids.masked_fill(~mask, -100)
    - labels = ids.masked_fill(ids == EOS, -100)
    """,
)
def ignored_ends(v: Any) -> Illustration:
    labels = token_table(
        tr("labels"), v.names, v.labels, lambda r, c: v.mask[r, c] and v.labels[r, c] < 0
    )
    return illustration(labels, ends=int((v.labels == EOS).sum()), rows=len(v.labels))


def _turn_tile(token: str, tone: Tone = "input") -> Tile:
    return Tile(brief(token), "special" if token in (_START, _END) else tone)


@scenes.add(
    given.chat,
    """
    turns = []
    for role, content in messages:
        turns.append(["<|im_start|>", role, *content.split(), "<|im_end|>"])
    """,
    "Hugging Face: tokenizer.apply_chat_template(messages)",
)
def chat_template(v: Any) -> Illustration:
    messages = [[Tile(role, "target"), Tile(text)] for role, text in v.messages]
    turns = [
        [_turn_tile(token, "target" if at == 1 else "input") for at, token in enumerate(turn)]
        for turn in v.turns
    ]
    return illustration(
        table(tr("messages"), messages),
        table(tr("turns"), turns, is_flowing=True),
        count=len(turns),
    )


def _turns(material: Material, numbers: given.Numbers) -> given.Variables:
    variables = given.chat(material, numbers)
    (role, asked), (_, answered) = variables["messages"]
    return variables | {
        "question": [_START, role, *asked.split(), _END],
        "header": [_START, "assistant"],
        "answer": [*answered.split(), _END],
    }


@scenes.add(
    _turns,
    """
    + labels = [-100] * len(question + header) + answer
    - labels = question + header + answer
    """,
    name="trained-answers",
)
@scenes.add(
    _turns,
    """
    + labels = [-100] * len(question + header) + answer
    - labels = [-100] * len(question + header) + answer[:-1] + [-100]
    """,
    name="trained-end",
)
def _trained(v: Any) -> Illustration:
    tokens = v.question + v.header + v.answer
    first = len(tokens) - len(v.answer)
    tiles = [
        Tile(brief(token), "padding", "-100", is_marked=at >= first)
        if label == -100
        else Tile(brief(token), "kept", tr("loss"), is_marked=at < first)
        for at, (token, label) in enumerate(zip(tokens, v.labels, strict=True))
    ]
    asked = len(v.question)
    rows = table(
        tr("labels"),
        [tiles[:2], tiles[2:asked], tiles[asked:first], tiles[first:]],
        is_flowing=True,
    )
    return illustration(rows, trained=len(tokens) - v.labels.count(-100), tokens=len(tokens))


@scenes.add(
    _turns,
    "+ prompt = question + header\n- prompt = question",
    "Hugging Face: apply_chat_template(messages, add_generation_prompt=True)",
)
def generation_prompt(v: Any) -> Illustration:
    tiles, asked = [_turn_tile(token) for token in v.prompt], len(v.question)
    following = Tile("…", "kept") if tiles[asked:] else Tile("?", is_marked=True)
    rows = [tiles[:2], tiles[2:asked], [*tiles[asked:], following]]
    return illustration(table(tr("prompt"), rows, is_flowing=True))


def _documents(material: Material, numbers: given.Numbers) -> given.Variables:
    """A token is its id and the number of its document."""
    variables = given.sentences(material, numbers)
    rows = enumerate(variables["rows"])
    return variables | {"documents": [[(one, index) for one in row[1:]] for index, row in rows]}


@scenes.add(
    _documents,
    "width = $max_length\npacks = [document[:width] for document in documents]",
    name="one-to-a-row",
)
@scenes.add(
    _documents,
    """
    width = $max_length
    stream = [token for document in documents for token in document]
    packs = [stream[start : start + width] for start in range(0, len(stream), width)]
    """,
    name="wrapped-packs",
)
@scenes.add(
    _documents,
    """
    width, packs = $max_length, []
    for document in sorted(documents, key=len, reverse=True):
        fitting = [pack for pack in packs if len(pack) + len(document) <= width]
        if fitting: max(fitting, key=len).extend(document)
        else: packs.append(document[:width])
    """,
    name="best-fit",
)
def _packs(v: Any) -> Illustration:
    packs, width = v.packs, v.width
    rows = [
        first_of(
            [Tile(brief(v.names[one]), token=4 + index) for one, index in pack]
            + [token_tile(v.names, 0)] * (width - len(pack)),
            16,
        )
        for pack in packs[:8]
    ]
    cuts = [row for row in range(1, len(packs)) if packs[row][0][1] == packs[row - 1][-1][1]]
    beside_a_cut = {cell for row in cuts for cell in ((row - 1, width - 1), (row, 0))}
    return illustration(
        table(tr("packs"), rows, lambda r, c: (r, c) in beside_a_cut),
        rows=len(packs),
        padding=percent(1 - sum(map(len, packs)) / (len(packs) * width)),
        cuts=len(cuts),
    )


def _one_pack(material: Material, numbers: given.Numbers) -> given.Variables:
    """The two shortest documents in one row. `owner` says whose each token is."""
    variables = given.sentences(material, numbers)
    first, second = (row[1:] for row in sorted(variables["rows"], key=len)[:2])
    owner = torch.tensor([0] * len(first) + [1] * len(second))
    return variables | {"first": first, "second": second, "pack": first + second, "owner": owner}


@scenes.add(
    _one_pack,
    """
    + position_ids = [*range(len(first)), *range(len(second))]
    - position_ids = [*range(len(first) + len(second))]
    """,
)
def positions(v: Any) -> Illustration:
    start = v.position_ids[len(v.first)]
    tiles = [
        Tile(brief(v.names[one]), under=str(at), token=4 + owner, is_marked=bool(owner and start))
        for one, at, owner in zip(v.pack, v.position_ids, v.owner.tolist(), strict=True)
    ]
    return illustration(table(tr("position_ids"), [tiles]), start=start)


@scenes.add(
    _one_pack,
    """
    causal = torch.ones(len(pack), len(pack), dtype=torch.bool).tril()
    + may_see = causal & (owner[:, None] == owner[None, :])
    - may_see = causal
    """,
)
def packed_attention(v: Any) -> Illustration:
    across = v.may_see & (v.owner[:, None] != v.owner[None, :])
    names = [brief(v.names[one]) for one in v.pack]
    tokens = [
        Tile(name, token=4 + owner) for name, owner in zip(names, v.owner.tolist(), strict=True)
    ]
    seen = mask_table("", v.may_see, lambda r, c: across[r, c])
    rows = table(tr("may_see"), [tokens, *seen.rows], row_names=["", *names])
    return illustration(rows, across=int(across.sum()))
