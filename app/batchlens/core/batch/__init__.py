"""The one batch type, for built, opened and recorded data alike."""

from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from batchlens.core.arrays import Array, Ints


class Role(StrEnum):
    IDS = "ids"
    MASK = "mask"  # true or 1 on real steps
    PADDING_MASK = "padding-mask"  # true on padding, as nn.Transformer wants it
    ATTENTION = "attention"  # a mask with query and key axes
    LABELS = "labels"  # one per step
    LOSS_MASK = "loss-mask"
    POSITIONS = "positions"
    SEGMENTS = "segments"
    BOUNDARIES = "boundaries"  # cu_seqlens
    LENGTHS = "lengths"
    DECODER_IDS = "decoder-ids"
    DECODER_MASK = "decoder-mask"
    VALUES = "values"  # float inputs
    TARGETS = "targets"  # float targets
    COVARIATES = "covariates"  # further inputs, over the steps of the values
    KNOWN = "known"  # inputs over the horizon, known in advance
    STATIC = "static"  # inputs that hold for a whole series
    TIME = "time"  # the number of each target step in its series
    CLASSES = "classes"  # one per row
    OTHER = "other"


TOKEN_ROLES = (Role.IDS, Role.DECODER_IDS, Role.LABELS)
# The masks in which true, or 1, keeps a step.
KEEPING_ROLES = (Role.MASK, Role.DECODER_MASK, Role.LOSS_MASK)


class Axis(StrEnum):
    BATCH = "batch"
    STEP = "length"
    FEATURE = "features"
    HEAD = "heads"
    QUERY = "query"
    KEY = "key"
    OTHER = "other"


@dataclass(frozen=True, eq=False)
class Field:
    """One named array, in the layout and with the values that the model gets."""

    name: str
    values: Array
    role: Role = Role.OTHER
    axes: tuple[Axis, ...] = ()
    # Set where NumPy lacks the user's dtype: bfloat16 is held as float32.
    source_dtype: str | None = None
    # Set for ragged rows, which `values` holds filled out to the longest.
    ragged_lengths: Ints | None = None
    feature_names: tuple[str, ...] = ()
    # A batch may hold several texts, such as a chosen and a rejected one. This says whose it is.
    text: int = 0

    @property
    def dtype(self) -> str:
        if self.values.dtype.kind == "U":
            return "str"
        return self.source_dtype or self.values.dtype.name

    @property
    def batch_first(self) -> Array:
        """A view of the values with the batch axis in front."""
        if Axis.BATCH not in self.axes:
            return self.values
        return np.moveaxis(self.values, self.axes.index(Axis.BATCH), 0)

    def signature(self) -> str:
        """Such as "int64 (batch 32, length 57)"."""
        names = [f"{axis} " if axis is not Axis.OTHER else "" for axis in self.axes]
        names += [""] * (self.values.ndim - len(names))
        sizes = [f"{name}{size}" for name, size in zip(names, self.values.shape, strict=True)]
        return f"{self.dtype} ({', '.join(sizes)})"


@dataclass(frozen=True, eq=False)
class Batch:
    fields: tuple[Field, ...]
    # For built batches, the number of each row's example or window within its part.
    items: Ints | None = None
    # For built batches, how many steps each row lost to cutting.
    cut: Ints | None = None

    def field(self, role: Role) -> Field | None:
        """The first field with this role."""
        return next((field for field in self.fields if field.role is role), None)

    def texts(self) -> list["Batch"]:
        """Each text with its own mask and labels, the main one first."""
        by_text: dict[int, list[Field]] = {}
        for field in self.fields:
            by_text.setdefault(field.text, []).append(field)
        if len(by_text) < 2:
            return [self]
        return [Batch(tuple(by_text[text]), self.items, self.cut) for text in sorted(by_text)]

    def text_of(self, field: Field) -> "Batch":
        own = tuple([other for other in self.fields if other.text == field.text])
        return self if len(own) == len(self.fields) else Batch(own, self.items, self.cut)

    def named(self, name: str) -> Field | None:
        return next((field for field in self.fields if field.name == name), None)

    @property
    def size(self) -> int:
        """The number of rows."""
        for field in self.fields:
            if Axis.BATCH in field.axes:
                return len(field.batch_first)
        return 0

    def arrays(self) -> dict[str, Array]:
        return {field.name: field.values for field in self.fields}
