"""A feed is what a model will be fed: the end of the pipeline, and all that views ask about."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from os import PathLike
from typing import Any, ClassVar, TypeVar

import numpy as np

from batchlens.core.arrays import Array, Ints
from batchlens.core.batch import Batch
from batchlens.core.batch.calls import CallLog
from batchlens.core.batch.origin import Origin
from batchlens.core.chat.shown import FedChats
from batchlens.core.errors import InputError
from batchlens.core.lexicon import Lexicon, SpecialIds
from batchlens.core.measured import Measured
from batchlens.core.order.epoch import Epoch
from batchlens.core.recipe import Recipe
from batchlens.core.recipe.settings.declaration import Kind
from batchlens.core.recipe.settings.facts import Facts
from batchlens.core.source_notes import SourceNotes

SomeFeed = TypeVar("SomeFeed", bound="Feed")


class Feed(ABC):
    kind: ClassVar[Kind]
    recipe: Recipe
    # Validation or test batches that came with these, without their roles.
    held_out: Sequence[Batch] | None = None
    # What the model was seen to do with these batches, if `show` was given one.
    measured: Measured | None = None
    # The losses of a run that was watched.
    call_log: CallLog | None = None
    # For a recording: the folder of its take, and its state just before its batches were listed.
    take: PathLike[str] | None = None
    state: object = None

    @property
    @abstractmethod
    def batch_count(self) -> int: ...

    @abstractmethod
    def batch(self, index: int) -> Batch: ...

    @abstractmethod
    def describe(self) -> dict[str, Any]:
        """What `batchlens describe --json` prints."""

    @abstractmethod
    def trail(self) -> list[str]:
        """The pipeline in a few words, such as ["829 lines", "4,349 ids"]."""

    def narrowed(self, wanted: type[SomeFeed], refusal: str = "") -> SomeFeed:
        """For work that suits one kind of data. Without a `refusal`, the caller knows the kind."""
        if refusal and not isinstance(self, wanted):
            raise InputError(refusal)
        assert isinstance(self, wanted)
        return self

    @property
    def lexicon(self) -> Lexicon | None:
        return None

    @property
    def specials(self) -> SpecialIds:
        return SpecialIds() if self.lexicon is None else self.lexicon.specials

    @property
    def facts(self) -> Facts:
        return self.recipe.facts

    @property
    def class_names(self) -> Sequence[str]:
        return ()

    @property
    def of_items(self) -> bool:
        """Each batch is one item of a `Dataset`."""
        return False

    def title_of(self, index: int) -> str:
        """What a recording calls a batch, such as its iteration."""
        return ""

    @property
    def built(self) -> "BuiltFeed | None":
        """The pipeline behind these batches, if it is Batchlens's own."""
        return None

    def origin(
        self, batch: Batch, row: int, step: int | None = None, field: str | None = None
    ) -> Origin | None:
        """Where a cell came from, or without `step` its row. None if no file is behind it."""
        return None

    def locate(self, item: int) -> tuple[int, int] | None:
        """The batch and the row that hold an example or a window."""
        return None

    @property
    def chats(self) -> FedChats | None:
        """None unless the batches are built from a file of chats."""
        return None

    @property
    def has_stored_ids(self) -> bool:
        """The batches are built from a token file, so there is no text behind them."""
        return False

    def why_empty(self) -> InputError | None:
        """The explanation, with remedies, if the data gives nothing to batch."""
        return None

    def setting_kinds(self) -> tuple[Kind, ...]:
        """The kinds of data whose settings shape this feed."""
        return (self.kind,)

    def resolved(self) -> Mapping[str, str]:
        """What each setting that was left unset came to, for the form to show."""
        return {}

    def choices(self) -> Mapping[str, Sequence[str]]:
        """The values that the form offers for a setting, such as the column names."""
        return {}

    def unused_settings(self) -> frozenset[str]:
        """The settings that would change nothing here, which the form leaves out."""
        return frozenset()


class BuiltFeed(Feed):
    """Batches that Batchlens builds itself. An item is an example or a window of the part."""

    epoch: Epoch

    @property
    @abstractmethod
    def notes(self) -> SourceNotes: ...

    @property
    @abstractmethod
    def item_count(self) -> int: ...

    @property
    @abstractmethod
    def item_lengths(self) -> Ints | None:
        """Each item's real steps, after cutting; None if all are equally long."""

    @property
    def cell_count(self) -> int | None:
        """The steps in all batches of the epoch, padding included; None if none are padded."""
        return None

    @property
    def cut_count(self) -> int:
        """How many items truncation has shortened."""
        return 0

    @property
    def rows_by_length(self) -> Ints | None:
        """How many of the epoch's rows have each length; None if all are equally long."""
        lengths = self.item_lengths
        if lengths is None:
            return None
        is_whole = self.epoch.edges[-1] == len(lengths)
        return np.bincount(lengths if is_whole else lengths[self.epoch.order])

    def without_forecast(self) -> str:
        """A sentence on the series that have no latest window, if there are any."""
        return ""

    def unchecked(self) -> list[str]:
        """Sentences on what the checks could not tell about the file."""
        return []

    @property
    def model_facts(self) -> Facts | None:
        """How a model takes these batches, where their fields alone do not say."""
        return None

    @property
    def item_classes(self) -> Ints | None:
        """Each item's index into `class_names`."""
        return None

    def widths(self, lengths: Ints, edges: Ints) -> Ints:
        """The padded length of each batch, where batch i is rows edges[i] to edges[i + 1]."""
        return np.maximum.reduceat(lengths, edges[:-1])

    @property
    def built(self) -> "BuiltFeed":
        return self

    def locate(self, item: int) -> tuple[int, int] | None:
        return self.epoch.locate(item)

    @abstractmethod
    def gather(self, items: Ints) -> Batch:
        """Copy and pad these items into one batch."""

    def gather_arrays(self, items: Ints) -> dict[str, Array]:
        """The same values alone, for loaders."""
        return self.gather(items).arrays()

    def arrays_of_batches(self, items: Ints, edges: Ints) -> Iterator[dict[str, Array]]:
        """Batch i is items[edges[i]:edges[i + 1]]. A feed may build them faster together."""
        return (self.gather_arrays(items[start:stop]) for start, stop in pairwise(edges.tolist()))

    def extra_arrays(self) -> dict[str, Array]:
        """What an export holds beside the batch's fields, such as a scaler's numbers."""
        return {}

    @property
    def batch_count(self) -> int:
        return len(self.epoch)

    def batch(self, index: int) -> Batch:
        return self.gather(self.epoch.items(index))

    def describe(self) -> dict[str, Any]:
        last = len(self.epoch.items(self.batch_count - 1)) if self.batch_count else 0
        return {
            "kind": self.kind,
            "batches": self.batch_count,
            "last_batch_size": last,
            "reading": {"format": self.notes.format, **self.notes.decisions},
            "skipped_lines": {entry.reason: len(entry.lines) for entry in self.notes.skipped},
            "unreadable_cells": {entry.column: len(entry.lines) for entry in self.notes.unreadable},
        }
