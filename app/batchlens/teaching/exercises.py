"""An exercise passes built batches through training code, so that the real checks judge them."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from batchlens.core.arrays import Ints
from batchlens.core.batch import Batch
from batchlens.core.captured.feed import CapturedFeed
from batchlens.core.captured.intake import to_batch
from batchlens.core.captured.sources import DEFAULT_ITEMS, source_of
from batchlens.core.errors import InputError, Remedy
from batchlens.core.feed import BuiltFeed, Feed
from batchlens.core.order.epoch import plan_epoch
from batchlens.core.recipe.settings.declaration import Kind
from batchlens.core.recipe.settings.series import Scale
from batchlens.core.series.feed import SeriesFeed
from batchlens.core.series.scaling import fit_scaler
from batchlens.core.stretches import Stretches
from batchlens.teaching import training_code as code

_Code = Callable[[code.Arrays, BuiltFeed, bool], code.Fed]


class _Exercise(NamedTuple):
    kind: Kind | None
    code: _Code
    # What the model that the code feeds is like.
    facts: Mapping[str, object]


_FORECAST = {"task": "forecast", "consumer": "rnn", "batch_first": True}
_EXERCISES = {
    "shuffle": _Exercise(Kind.TEXT, code.shuffle, {}),
    "feature-axis": _Exercise(Kind.SERIES, code.feature_axis, _FORECAST),
    "time-first": _Exercise(Kind.SERIES, code.time_first, _FORECAST),
    "targets": _Exercise(Kind.SERIES, code.targets, _FORECAST),
    "ids": _Exercise(Kind.TEXT, code.ids, {}),
    "collate": _Exercise(Kind.TEXT, code.collate, {}),
    "mask": _Exercise(Kind.TEXT, code.mask, {}),
    "dataset-items": _Exercise(None, code.unchanged, {}),
    "dataset-length": _Exercise(None, code.unchanged, {}),
    "classify": _Exercise(Kind.TEXT, code.unchanged, {"task": "classification", "training": True}),
    "scaler": _Exercise(Kind.SERIES, code.unchanged, _FORECAST),
    "split": _Exercise(Kind.SERIES, code.unchanged, _FORECAST),
    "end-token": _Exercise(Kind.TEXT, code.end_token, {"task": "causal-lm", "model_shifts": True}),
}
_LEAVE = Remedy("Leave the exercise", {"exercise": None, "mistake": False})


class ExerciseFeed(CapturedFeed):
    """What the training code made of the batches of `built`."""

    def __init__(self, built: BuiltFeed, batches: Sequence[Batch], **options: Any) -> None:
        super().__init__(batches, built.recipe, built.lexicon, **options)
        self._built = built

    @property
    def built(self) -> BuiltFeed:
        return self._built

    def setting_kinds(self) -> tuple[Kind, ...]:
        return (self.built.kind,)

    def resolved(self) -> Mapping[str, str]:
        return self.built.resolved()

    def trail(self) -> list[str]:
        return [self.built.trail()[0], "training code", *super().trail()]

    def choices(self) -> Mapping[str, Sequence[str]]:
        return self.built.choices()

    def unused_settings(self) -> frozenset[str]:
        return self.built.unused_settings()


def apply_exercise(feed: BuiltFeed) -> Feed:
    name, mistake = feed.recipe.exercise.exercise, feed.recipe.exercise.mistake
    assert name is not None
    exercise = _EXERCISES[name]
    if needs := _unmet_need(name, feed):
        raise InputError(f"The exercise {name!r} needs {needs}.", [_LEAVE])
    if name.startswith("dataset"):
        source = source_of(_dataset(feed, name, mistake))
        items = list(source.take())
        return ExerciseFeed(feed, items, sampling=source.sampling(len(items)))
    held_out = None
    if name in ("scaler", "split"):
        feed, test = _train_and_test(feed.narrowed(SeriesFeed), name, mistake)
        held_out = _Batches(test, exercise.code, mistake)
    batches = _Batches(feed, exercise.code, mistake)
    return ExerciseFeed(feed, batches, held_out=held_out, defaults=exercise.facts)


def _unmet_need(name: str, feed: BuiltFeed) -> str | None:
    kind = _EXERCISES[name].kind
    if kind not in (None, feed.kind):
        return "a text" if kind is Kind.TEXT else "a series"
    if name == "classify" and feed.item_classes is None:
        return "a table of texts with a label column"
    if name == "end-token" and not feed.specials.end:
        return "a tokenizer that has an end token"
    if feed.kind is Kind.SERIES:
        feed = feed.narrowed(SeriesFeed)
        if feed.recipe.windowing.time_first or feed.items.shape is None:
            return "batch-first windows"
        if name != "feature-axis" and not feed.has_targets:
            return "targets: use --horizon 1"
        if name in ("scaler", "split") and len(feed.items.split.names) < 2:
            return "a test part: use --split 0.8,0.2"
    return None


class _Batches(Sequence[Batch]):
    """Each is built and passed through the code when it is asked for."""

    def __init__(self, feed: BuiltFeed, train: _Code, mistake: bool) -> None:
        self._feed, self._train, self._mistake = feed, train, mistake

    def __len__(self) -> int:
        return self._feed.batch_count

    def __getitem__(self, index: Any) -> Any:
        arrays = self._feed.batch(range(len(self))[index]).arrays()
        return to_batch(self._train(arrays, self._feed, self._mistake))


def _train_and_test(feed: SeriesFeed, name: str, mistake: bool) -> tuple[SeriesFeed, SeriesFeed]:
    train, test = np.asarray(feed.items.starts("train")), np.asarray(feed.items.starts("test"))
    scalers = feed.scalers
    if mistake and name == "scaler":
        method: Scale = "minmax" if feed.recipe.columns.scale == "minmax" else "standard"
        rows = _rows_in_windows(feed, np.append(train, test))
        scalers = {one.name: fit_scaler(one[rows], method, len(rows)) for one in feed.used_columns}
    elif mistake:
        dealt = np.random.default_rng(feed.recipe.ordering.seed).permutation(np.append(train, test))
        train, test = np.sort(dealt[: len(train)]), np.sort(dealt[len(train) :])

    def part(starts: Ints) -> SeriesFeed:
        epoch = plan_epoch(len(starts), None, feed.recipe.ordering)
        return dataclasses.replace(
            feed, scalers=scalers, starts=Stretches.of_rows(starts), epoch=epoch
        )

    return part(train), part(test)


def _rows_in_windows(feed: SeriesFeed, starts: Ints) -> Ints:
    """As a script drops its incomplete rows before it scales."""
    stops = feed.items.stops(starts)
    size = int(stops.max(initial=0)) + 1
    depth = (np.bincount(starts, minlength=size) - np.bincount(stops, minlength=size)).cumsum()
    return feed.timeline.file_rows(np.flatnonzero(depth))


class _Indexed:
    """Makes each item when it is asked for: a tuple, as `TensorDataset` gives, or a mapping."""

    def __init__(self, feed: BuiltFeed, of_tuples: bool, breaks_last: bool = False) -> None:
        self._feed, self._of_tuples = feed, of_tuples
        self._broken = min(feed.item_count, DEFAULT_ITEMS) - 1 if breaks_last else None

    def __getitem__(self, index: int) -> object:
        item = range(self._feed.item_count)[index]
        arrays = self._feed.gather(np.array([item])).arrays()
        parts = {name: rows[0] for name, rows in arrays.items()}
        if item == self._broken:
            parts.popitem()
        return tuple(parts.values()) if self._of_tuples else parts


class _Sized(_Indexed):
    def __len__(self) -> int:
        return self._feed.item_count


def _dataset(feed: BuiltFeed, name: str, mistake: bool) -> _Indexed:
    if name == "dataset-items":
        return _Sized(feed, of_tuples=False, breaks_last=mistake)
    return (_Indexed if mistake else _Sized)(feed, of_tuples=True)
