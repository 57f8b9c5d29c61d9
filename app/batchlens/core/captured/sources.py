"""What the user passed, and its batches or items, lazily and within a limit."""

import dataclasses
import itertools
import re
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence, Sized
from contextlib import closing, contextmanager
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from batchlens.core.batch import Batch
from batchlens.core.batch.field_names import is_label_name
from batchlens.core.captured.intake import array_attributes, is_array, named_parts, to_batch
from batchlens.core.errors import InputError
from batchlens.core.wording import counted

# How much is taken from a loader or a dataset unless the user says otherwise.
DEFAULT_BATCHES = 200
DEFAULT_ITEMS = 2000

# What torch's and Hugging Face's collators say of rows that differ in length.
_UNEQUAL_ROWS = re.compile(
    r"(to be|should be of) equal size|activate (truncation and/or )?padding"
    r"|expected sequence of length"
)
_SPLIT_NAME = re.compile(r"(train|val|valid|validation|dev|eval|test|unsupervised)(_\w+)?")


class UnequalRowsError(InputError):
    """A loader's collator could not stack its rows."""


class Form(StrEnum):
    BATCH = "batch"
    BATCHES = "list of batches"
    LOADER = "loader"  # a DataLoader, or any other iterable of batches
    DATASET = "dataset"  # items by index
    ITERABLE_DATASET = "iterable dataset"


@dataclass(frozen=True)
class Sampling:
    """What the batches at hand were taken from."""

    # Each is a dataset's item, without a batch axis.
    of_items: bool = False
    # The source had more, or may have had; `total` is its length if it told.
    is_partial: bool = False
    total: int | None = None
    lacks_length: bool = False
    # Not simply a beginning that a larger limit would extend, as in a recording.
    has_holes: bool = False

    def phrase(self, taken: int) -> str:
        """Such as "the first 200 of 1,200 batches"."""
        nouns = ("item", "items") if self.of_items else ("batch", "batches")
        which = "the first " if self.is_partial and not self.has_holes else ""
        if self.total is None or self.total <= taken:
            return which + counted(taken, *nouns)
        return f"{which}{taken:,} of {counted(self.total, *nouns)}"


@dataclass(frozen=True)
class Source:
    form: Form
    origin: Any
    # Batches or items; None where the source does not say.
    length: int | None
    # Is shown each of a loader's batches as it came.
    tap: Callable[[object], object] | None = None

    @property
    def holds_items(self) -> bool:
        return self.form in (Form.DATASET, Form.ITERABLE_DATASET)

    @property
    def default_limit(self) -> int:
        if isinstance(self.origin, list):
            return len(self.origin)
        return DEFAULT_ITEMS if self.holds_items else DEFAULT_BATCHES

    @property
    def lacks_length(self) -> bool:
        """Whether this is, or loads from, an indexed dataset whose sampler needs `__len__`."""
        if self.form is Form.DATASET:
            return self.length is None
        if self.form is not Form.LOADER or not hasattr(self.origin, "dataset"):
            return False
        sampled = getattr(getattr(self.origin, "sampler", None), "data_source", None)
        return sampled is not None and not isinstance(sampled, Sized)

    def sampling(self, taken: int, limit: int | None = None, *, gave_up: bool = False) -> Sampling:
        """To be asked once `take(limit)` has given `taken`, or was given up after that many."""
        stopped = gave_up or taken == (self.default_limit if limit is None else limit)
        is_partial = stopped and taken != self.length
        return Sampling(self.holds_items, is_partial, self.length, self.lacks_length)

    def take(
        self, limit: int | None = None, indices: Sequence[int] | None = None
    ) -> Generator[Batch, None, None]:
        """The first batches or items, or the items at `indices`. Items have no batch axis."""
        if self.form is Form.LOADER and self.lacks_length:
            return  # it cannot even start
        if indices is None:
            indices = range(self.default_limit if limit is None else limit)
        if isinstance(self.origin, list):
            inside = itertools.takewhile(lambda index: index < len(self.origin), indices)
            yield from (to_batch(self.origin[index]) for index in inside)
            return
        with closing(self._parts(indices)) as parts:
            for index in indices:
                with _blaming(f"Item {index}" if self.holds_items else f"Batch {index + 1}"):
                    part = next(parts, self)
                if part is self:
                    return
                if self.tap:
                    self.tap(part)
                # A loader may write its next batch into the same memory.
                yield _copied(to_batch(part))

    def _parts(self, indices: Sequence[int]) -> Generator[object, None, None]:
        if self.form is not Form.DATASET:
            # Not `yield from`, which would close the user's generator with ours.
            yield from itertools.chain(self.origin)
            return
        for index in indices:
            if index == self.length:
                return
            try:
                yield self.origin[index]
            except (LookupError, StopIteration):
                if self.length is not None:
                    raise
                return


def source_of(origin: Any) -> Source:
    """Tell a batch, a list of batches or samples, a dataset and a loader apart."""
    if isinstance(origin, list) and not origin:
        raise InputError("The list is empty. Pass a batch, or a list of batches or samples.")
    if isinstance(origin, list) and (form := _form_of_list(origin)) is not Form.BATCH:
        return Source(form, origin, len(origin))
    lineage = _lineage(origin)
    if "IterableDataset" in lineage:
        return Source(Form.ITERABLE_DATASET, origin, length_of(origin))
    if "Dataset" in lineage and hasattr(origin, "__getitem__"):
        return Source(Form.DATASET, origin, length_of(origin))
    is_whole = isinstance(origin, list | tuple | Batch) or hasattr(origin, "__array__")
    if not (is_whole or named_parts(origin) is not None or isinstance(origin, str | bytes)):
        if isinstance(origin, Iterable):
            return Source(Form.LOADER, origin, length_of(origin))
        if hasattr(origin, "__getitem__"):
            return Source(Form.DATASET, origin, length_of(origin))
    parts = named_parts(origin) or {}
    are_named_splits = "train" in parts and all(_SPLIT_NAME.fullmatch(str(key)) for key in parts)
    if parts and (all(map(_is_split, parts.values())) or (are_named_splits and len(parts) > 1)):
        raise InputError(
            f"This {type(origin).__name__} holds whole datasets or loaders. Pass one of them, "
            f"such as its {next(iter(parts))!r}, and the others as held_out=[validation, test]."
        )
    batch = to_batch(origin)
    if not any(field.values.ndim and field.values.dtype.kind in "biuf" for field in batch.fields):
        raise InputError(
            f"This {type(origin).__name__} holds no arrays of numbers. Pass a batch (a mapping, "
            "a tuple or an array), a list of batches, a Dataset, a DataLoader or a path."
        )
    return Source(Form.BATCH, [batch], 1)


def _is_split(part: object) -> bool:
    if isinstance(part, list):
        return len(part) > 0 and named_parts(part[0]) is not None
    return re.search("Dataset|Loader", " ".join(_lineage(part))) is not None


def _lineage(value: object) -> list[str]:
    return [kind.__name__ for kind in type(value).__mro__]


def _form_of_list(parts: list[Any]) -> Form:
    if all(is_array(part) for part in parts):
        return _form_of_arrays(parts)
    if any(is_array(part) for part in parts):
        return Form.BATCH
    first = parts[0]
    if isinstance(first, list) and not any(
        is_array(part) or named_parts(part) is not None for part in first[:2]
    ):
        # Plain nested numbers are one array, unless they are several grids of token ids.
        grids = all(isinstance(p, list) and p and isinstance(p[0], list) for p in parts)
        whole = grids and all(field.values.dtype.kind == "i" for field in to_batch(parts).fields)
        return Form.BATCHES if whole else Form.BATCH
    has_parts = named_parts(first) is not None or array_attributes(first)
    if not (has_parts or isinstance(first, list | tuple)):
        return Form.BATCH
    fields = to_batch(first).fields
    is_sample = all(field.values.ndim <= 1 for field in fields) or any(
        field.values.ndim == 0 and (field.name == "1" or is_label_name(field.name))
        for field in fields
    )
    return Form.DATASET if is_sample else Form.BATCHES


def _form_of_arrays(arrays: list[Any]) -> Form:
    """`[x, y]` is one batch, as the default collator makes it; many like arrays are several."""
    if len({(a.ndim, a.shape[2:], str(a.dtype)) for a in arrays}) > 1 or not arrays[0].ndim:
        return Form.BATCH
    if arrays[0].ndim == 1:
        return Form.DATASET
    if len(arrays) > 4 or len({len(array) for array in arrays}) > 1:
        return Form.BATCHES
    later = [field.values for field in to_batch(arrays[1:]).fields]
    has_mask_or_labels = any(
        values.dtype.kind != "f" and (values.min(initial=0) < 0 or values.max(initial=0) <= 1)
        for values in later
    )
    return Form.BATCH if len(arrays) <= 2 or has_mask_or_labels else Form.BATCHES


def length_of(origin: Any) -> int | None:
    try:
        return len(origin)
    except (TypeError, NotImplementedError):
        return None


def _copied(batch: Batch) -> Batch:
    fields = (dataclasses.replace(field, values=field.values.copy()) for field in batch.fields)
    return dataclasses.replace(batch, fields=tuple(fields))


@contextmanager
def _blaming(what: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        # A worker's error comes with its whole traceback.
        said = str(error).strip().rpartition("\n")[2].rstrip(".")
        if what.startswith("Batch") and _UNEQUAL_ROWS.search(said):
            raise UnequalRowsError(
                f"{what} could not be made: its rows differ in length, and the collator does not "
                f'pad them all. It raised "{said}".'
            ) from error
        raise InputError(
            f"{what} could not be made: its own code raised {type(error).__name__}: {said}. "
            "If a collator failed, pass the loader's dataset to look at the items."
        ) from error
