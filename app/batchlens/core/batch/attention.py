"""Who may attend to whom in one row, and that mask as each API wants it.

    "a b <pad>", causal:      key a   b   <pad>
                      query a     1   0   0
                            b     1   1   0
                        <pad>     1   1   0

A row is held as a few vectors, and only the cells that are asked for are worked out.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import IntEnum

import numpy as np

from batchlens.core.arrays import Array, Bools, Ints
from batchlens.core.batch import Batch, Field, Role
from batchlens.core.batch.documents import document_starts
from batchlens.core.batch.masks import DecodedMask, by_query, decode_mask
from batchlens.core.batch.steps import by_step, input_field, real_steps
from batchlens.core.recipe.settings.facts import Facts

_REAL = "# real: bool (batch, length), False at padding"


class MaskReason(IntEnum):
    """Why a query may not see a key. Where several hold, the last is given."""

    ALLOWED = 0
    OWN_MASK = 1
    OTHER_DOCUMENT = 2
    FUTURE = 3
    PADDING = 4


@dataclass(frozen=True, eq=False)
class OwnMask:
    """The row's part of a mask that came with the batch: (query or 1, key), of the first head."""

    name: str
    values: Array
    mask: DecodedMask

    def blocks(self, queries: Ints, keys: Ints) -> Bools:
        values = self.values[np.minimum(queries, len(self.values) - 1)[:, None], keys]
        return ~self.mask.allows(values)


@dataclass(frozen=True, eq=False)
class RowAttention:
    """A mask that is None, or false, is not applied."""

    length: int
    real: Bools | None = None
    causal: bool = False
    # The number of each step's document.
    documents: Ints | None = None
    own: OwnMask | None = None

    def reasons(self, queries: Ints, keys: Ints) -> Array:
        """The `MaskReason` of each (query, key)."""
        reasons = np.zeros((len(queries), len(keys)), np.uint8)
        if self.own is not None:
            reasons[self.own.blocks(queries, keys)] = MaskReason.OWN_MASK
        if self.documents is not None:
            reasons[self.documents[queries, None] != self.documents[keys]] = (
                MaskReason.OTHER_DOCUMENT
            )
        if self.causal:
            reasons[queries[:, None] < keys] = MaskReason.FUTURE
        if self.real is not None:
            reasons[:, ~self.real[keys]] = MaskReason.PADDING
        return reasons

    def allowed(self, queries: Ints, keys: Ints) -> Bools:
        return np.asarray(self.reasons(queries, keys) == MaskReason.ALLOWED)

    def code(self) -> list[str]:
        """PyTorch that builds `allowed`. Its comments say what it starts from."""
        lines = ["allowed = torch.ones(batch, 1, length, length, dtype=torch.bool)"]
        if self.real is not None:
            lines += [_REAL, "allowed &= real[:, None, None, :]"]
        if self.documents is not None:
            lines.append("# document: int (batch, length), the number of each step's document")
            lines.append("allowed &= document[:, None, :, None] == document[:, None, None, :]")
        if self.own is not None:
            lines.append("# own_allows: bool (batch, 1, length, length), from your own mask")
            lines.append("allowed &= own_allows")
        if self.causal:
            lines.append("allowed = allowed.tril()")
        return lines


def row_attention(batch: Batch, facts: Facts, row: int) -> RowAttention | None:
    """The masks that the batch holds, which leaves out the causal one. None without sequences."""
    batch = batch.texts()[0]
    inputs, real = input_field(batch), real_steps(batch, facts)
    if inputs is None or real is None or not real.size:
        return None
    own = _own_mask(batch, inputs, row)
    if own is not None:
        # The user's mask is the whole story, unless the model also gets a padding mask.
        has_padding_mask = batch.field(Role.MASK) or batch.field(Role.PADDING_MASK)
        return RowAttention(real.shape[1], real[row] if has_padding_mask else None, own=own)
    starts = document_starts(batch, facts)
    documents = np.cumsum(starts[row]) if starts is not None and starts[row].any() else None
    return RowAttention(real.shape[1], real[row], documents=documents)


def _own_mask(batch: Batch, inputs: Field, row: int) -> OwnMask | None:
    rows, length = by_step(inputs).shape[:2]
    for field in batch.fields:
        values = field.values
        if field.role is not Role.ATTENTION or values.ndim < 2 or values.dtype.kind not in "biuf":
            continue
        if values.shape[-2:] not in ((length, length), (1, length)) or not values.size:
            continue
        # nn.MultiheadAttention lays the heads of each row out along the batch axis.
        matrices = values if values.ndim == 3 else by_query(field)
        matrix = matrices[row * len(matrices) // rows]
        return OwnMask(field.name, matrix, decode_mask(field, by_step(inputs)))
    return None


@dataclass(frozen=True)
class MaskForm:
    api: str
    argument: str
    shape: str
    meaning: str
    # Builds it from `allowed`, or from `real` for a mask of keys alone.
    code: str
    # The call, up to the mask.
    call: str
    convert: Callable[[Bools], Array]
    keys_only: bool = False

    def values(self, attention: RowAttention, queries: Ints, keys: Ints) -> Array:
        """(query, key), or (1, key) for a mask that can only say where the padding is."""
        return self.convert(
            self.part_of(attention).allowed(queries[:1] if self.keys_only else queries, keys)
        )

    def part_of(self, attention: RowAttention) -> RowAttention:
        return RowAttention(attention.length, attention.real) if self.keys_only else attention

    def code_for(self, attention: RowAttention) -> str:
        """Its last two lines make the mask and pass it."""
        if not self.keys_only:
            start = attention.code()
        elif attention.real is None:
            start = ["real = torch.ones(batch, length, dtype=torch.bool)"]
        else:
            start = [_REAL]
        passing = [f"mask = {self.code}", f"output = {self.call}, {self.argument}=mask)"]
        return "\n".join([*start, *passing])


_SDPA = MaskForm(
    "scaled_dot_product_attention",
    "attn_mask",
    "bool (batch, 1, length, length)",
    "True means attend",
    "allowed",
    "torch.nn.functional.scaled_dot_product_attention(q, k, v",
    np.asarray,
)
_MULTIHEAD = MaskForm(
    "nn.MultiheadAttention",
    "attn_mask",
    "bool (batch × heads, length, length)",
    "True means ignore",
    "~allowed[:, 0].repeat_interleave(heads, dim=0)",
    "attention(x, x, x",
    np.logical_not,
)
_KEY_PADDING = replace(
    _MULTIHEAD,
    argument="key_padding_mask",
    shape="bool (batch, length)",
    code="~real",
    keys_only=True,
)
# Lessons name a form by its place here, so a new one goes at the end.
MASK_FORMS = (
    _SDPA,
    _MULTIHEAD,
    replace(
        _SDPA,
        api="scaled_dot_product_attention, added to the scores",
        shape="float32 (batch, 1, length, length)",
        meaning="0 means attend, -inf ignore",
        code="torch.where(allowed, 0.0, -torch.inf)",
        convert=lambda allowed: np.where(allowed, 0, -np.inf).astype(np.float32),
    ),
    _KEY_PADDING,
    MaskForm(
        "Hugging Face",
        "attention_mask",
        "int64 (batch, length)",
        "1 means attend",
        "real.long()",
        "model(input_ids",
        lambda allowed: allowed.astype(np.int64),
        keys_only=True,
    ),
    replace(_MULTIHEAD, api="nn.TransformerEncoder", argument="mask", call="encoder(x"),
    replace(
        _KEY_PADDING,
        api="nn.Transformer",
        argument="src_key_padding_mask",
        # The decoder looks at the same padded steps.
        call="transformer(src, tgt, memory_key_padding_mask=mask",
    ),
)
