"""Scenes on masks: what padding does to a layer that is not told about it."""

from typing import Any

import torch
from torch import nn

from batchlens.pytorch.scenes import given
from batchlens.pytorch.scenes.scene import SceneList
from batchlens.pytorch.scenes.tiles import (
    brief,
    heat_table,
    illustration,
    mask_table,
    percent,
    table,
    token_table,
    token_tile,
)
from batchlens.teaching.figures import Illustration, LinePlot, TileTable
from batchlens.teaching.material import Material
from batchlens.teaching.words import tr

scenes = SceneList()
_LEARNING_RATE = 0.5


@scenes.add(
    given.ragged_sentences,
    "mask = torch.arange(ids.shape[1]) < lengths[:, None]",
    "Keras: Embedding(len(vocabulary), 4, mask_zero=True).compute_mask(ids)",
)
def mask_from_lengths(v: Any) -> Illustration:
    parts = token_table(tr("ids"), v.names, v.ids), mask_table(tr("mask"), v.mask)
    return illustration(*parts, real=int(v.mask.sum()), padding=int((~v.mask).sum()))


def _one_row(material: Material, numbers: given.Numbers) -> given.Variables:
    """The shortest row as `row`, with `real` true on its tokens."""
    variables = given.ragged_sentences(material, numbers)
    short = variables["short"]
    return variables | {
        "row": variables["ids"][short],
        "real": variables["mask"][short],
        "cell": nn.GRUCell(4, 4),
    }


def _narrow_row(material: Material, numbers: given.Numbers) -> given.Variables:
    """Two steps of padding are enough for a table, and leave room for large type."""
    variables = _one_row(material, numbers)
    width = int(variables["real"].sum()) + 2
    return variables | {name: variables[name][:width] for name in ("row", "real")}


def _states_alone(v: Any) -> Any:
    states = [torch.zeros(4)]
    for vector in v.embedding(v.row[v.real]):
        states.append(v.cell(vector, states[-1]))
    return torch.stack(states)[v.real.cumsum(0)]


_RECURRENCE = """
    state, states = torch.zeros(4), []
    for vector, is_real in zip(embedding(row), real):
    +     state = cell(vector, state) if is_real else state
    -     state = cell(vector, state)
        states.append(state)
    """


def _padded_on_the_left(material: Material, numbers: given.Numbers) -> given.Variables:
    variables = _one_row(material, numbers)
    padding = int((~variables["real"]).sum())
    return variables | {name: variables[name].roll(padding) for name in ("row", "real")}


@scenes.add(_one_row, _RECURRENCE, name="drift")
@scenes.add(_padded_on_the_left, _RECURRENCE, name="drift-on-the-left")
def _drift(v: Any) -> Illustration:
    """How far each state is from the one that the row has without padding."""
    drift = (torch.stack(v.states) - _states_alone(v)).norm(dim=1).tolist()
    padded = (~v.real).nonzero().flatten().tolist()
    title = " ".join(brief(v.names[one]) for one in v.row)
    bands = {"<pad>": (padded[0], padded[-1])}
    # Where the padding has just ended, or else where the row does.
    quoted = int(v.real.int().argmax()) if v.real[-1] else len(drift) - 1
    curves, text = {tr("distance from the state without padding"): drift}, f"{drift[quoted]:.2f}"
    plot = LinePlot(title, tr("step"), curves, (0, 1.2), bands, {quoted: text})
    return illustration(plot, first=text, last=text)


def _under_the_row(v: Any, title: str, values: Any, row_names: list[str]) -> TileTable:
    """Marks what is not 0 on the padding."""
    numbers = heat_table("", values, lambda r, c: values[r, c] != 0 and not v.real[c])
    tokens = [token_tile(v.names, one) for one in v.row.tolist()]
    return table(title, [tokens, *numbers.rows], row_names=["", *row_names])


@scenes.add(
    _narrow_row,
    """
    vectors = embedding(row)
    + output = vectors[real].mean(dim=0)
    - output = vectors.mean(dim=0)
    (gradient,) = torch.autograd.grad(output[0], vectors)
    """,
)
def gradients(v: Any) -> Illustration:
    sizes = v.gradient[:, 0]
    rows = _under_the_row(v, tr("gradient"), sizes[None], [""])
    return illustration(rows, share=percent(sizes[~v.real].sum() / sizes.sum()))


@scenes.add(
    _narrow_row,
    """
    attention, x = nn.MultiheadAttention(4, num_heads=1), embedding(row)
    + _, weights = attention(x, x, x, key_padding_mask=~real)
    - _, weights = attention(x, x, x)
    """,
    name="attention",
)
@scenes.add(
    _narrow_row,
    """
    attention, x = nn.MultiheadAttention(4, num_heads=1), embedding(row)
    + _, weights = attention(x, x, x, key_padding_mask=~real)
    - _, weights = attention(x, x, x, key_padding_mask=real)
    """,
    "Keras: MultiHeadAttention(1, 4)(x, x, value_mask=real) — $remark",
    name="mask-polarity",
)
def _attention_weights(v: Any) -> Illustration:
    weights = v.weights[v.real]
    names = [brief(v.names[one]) for one in v.row[v.real]]
    share = percent(weights[:, ~v.real].sum().item() / len(weights))
    rows = _under_the_row(v, tr("weights"), weights, names)
    return illustration(rows, share=share, remark=tr("here True means keep"))


@scenes.add(
    _narrow_row,
    """
    vectors = embedding(row)
    + hidden = ~real
    - hidden = (vectors == 0).all(dim=1)
    """,
    "✗ Keras: Masking(0.0)    ✗ TensorFlow.js: tf.layers.masking({maskValue: 0})",
)
def masking_by_value(v: Any) -> Illustration:
    kept = mask_table("", [~v.hidden], lambda _, c: not (v.hidden[c] or v.real[c]))
    tokens = [token_tile(v.names, one) for one in v.row.tolist()]
    rows = [tokens, *heat_table("", v.vectors.T).rows, *kept.rows]
    names = ["", tr("vector"), "", "", "", tr("kept")]
    return illustration(table("", rows, row_names=names), hidden=int(v.hidden.sum()))


@scenes.add(
    given.narrow_sentences,
    """
    + mask = torch.arange(ids.shape[1]) < lengths[:, None]
    - mask = torch.ones_like(ids)
    """,
)
def mask_of_ones(v: Any) -> Illustration:
    def is_let_in(r: int, c: int) -> bool:
        return bool(v.mask[r, c] and c >= v.lengths[r])

    return illustration(
        token_table(tr("ids"), v.names, v.ids, is_let_in),
        mask_table(tr("mask"), v.mask, is_let_in),
        padding=v.ids.numel() - int(v.lengths.sum()),
    )


def _tiny_model(material: Material, numbers: given.Numbers) -> given.Variables:
    """It learns to tell the sentences apart."""
    variables = given.sentences(material, numbers)
    count = len(variables["rows"])
    lstm, head = nn.LSTM(4, 16, batch_first=True), nn.Linear(16, count)
    model = nn.ModuleList([variables["embedding"], lstm, head])
    losses: list[float] = []

    def descend(loss: Any) -> None:
        losses.append(loss.item())
        model.zero_grad()
        loss.backward()
        for weight in model.parameters():
            assert weight.grad is not None
            weight.data.sub_(weight.grad, alpha=_LEARNING_RATE)

    extra = {"lstm": lstm, "head": head, "descend": descend, "losses": losses}
    return variables | extra | {"labels": torch.arange(count)}


@scenes.add(
    _tiny_model,
    """
    for epoch in range(120):
        states, _ = lstm(embedding(torch.tensor(pad(rows, 40))))
    +     last = states[torch.arange(len(rows)), mask.sum(dim=1) - 1]
    -     last = states[:, -1]
        descend(F.cross_entropy(head(last), labels))
    """,
)
def training(v: Any) -> Illustration:
    first, last = f"{v.losses[0]:.2f}", f"{v.losses[-1]:.2f}"
    notes = {0: first, len(v.losses) - 1: last}
    plot = LinePlot(tr("loss"), tr("epoch"), {"": v.losses}, (0, 2), notes=notes)
    return illustration(plot, first=first, last=last)
