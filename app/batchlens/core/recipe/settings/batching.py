"""Which examples are used, and in what order."""

from dataclasses import dataclass
from typing import Literal

from batchlens.core.recipe.settings.declaration import Kind, setting

Part = Literal["train", "validation", "test"]
_SERIES = (Kind.SERIES,)


def _holds_out(splitting: "Splitting") -> bool:
    return bool(splitting.split or splitting.split_at or splitting.folds)


@dataclass(frozen=True)
class Splitting:
    TITLE = "Train/test split"
    KINDS = (Kind.TEXT, Kind.SERIES)

    split: tuple[float, ...] = setting(
        (),
        "Split ratios",
        "the fractions for train, (validation,) test: 0.8,0.2",
        unset="all train",
        minimum=0,
    )
    split_at: tuple[str, ...] = setting(
        (),
        "Split dates",
        "the dates at which (validation and) test begin: 2026-06-01",
        kinds=_SERIES,
        unset="none",
    )
    split_by: Literal["time", "series"] = setting(
        "time",
        "Split by",
        "hold out the future of every series, or whole series",
        kinds=_SERIES,
        shown_if=_holds_out,
    )
    split_seed: int | None = setting(
        None,
        "Split seed",
        "deal the examples, or whole series, out at random with this seed",
        unset="file order",
        minimum=0,
        shown_if=lambda splitting: bool(splitting.split or splitting.folds),
    )
    split_gap: int = setting(
        0,
        "Split gap",
        "steps left out before each held-out part",
        kinds=_SERIES,
        minimum=0,
        shown_if=_holds_out,
        is_rare=True,
    )
    folds: int | None = setting(
        None,
        "Folds",
        "the number of rolling origins for a backtest",
        kinds=_SERIES,
        unset="none",
        minimum=2,
        maximum=200,
        is_rare=True,
    )
    fold: int | None = setting(
        None,
        "Fold",
        "the fold to show or export, from 1",
        kinds=_SERIES,
        unset="the last",
        minimum=1,
        shown_if=lambda splitting: bool(splitting.folds),
    )
    part: Part = setting(
        "train",
        "Part",
        "the part to show or export",
        shown_if=lambda splitting: _holds_out(splitting) and not splitting.latest,
    )
    latest: bool = setting(
        False,
        "Latest window",
        "in place of a part, the last window of each series, for the forecast itself",
        kinds=_SERIES,
        is_rare=True,
    )


@dataclass(frozen=True)
class Ordering:
    TITLE = "Batching"
    KINDS = (Kind.TEXT, Kind.SERIES)

    batch_size: int = setting(32, "Batch size", "examples in a batch", minimum=1)
    drop_last: bool = setting(False, "Drop last", "leave out a short last batch", is_rare=True)
    shuffle: bool = setting(False, "Shuffle", "shuffle all the examples (never their steps)")
    shuffle_buffer: int = setting(
        0,
        "Shuffle buffer",
        "shuffle through a buffer of this many examples; 0 for file order",
        minimum=0,
        shown_if=lambda ordering: not ordering.shuffle,
        is_rare=True,
    )
    shuffle_stage: Literal["examples", "batches"] = setting(
        "examples",
        "Shuffle what",
        "shuffle examples before batching, or whole batches after it",
        shown_if=lambda ordering: ordering.shuffles,
    )
    group_by_length: bool = setting(
        False, "Group by length", "batch examples of similar length together", is_rare=True
    )
    seed: int = setting(
        0, "Seed", "seeds the shuffle", minimum=0, maximum=2**64 - 1, shown_if=lambda o: o.shuffles
    )
    epoch: int = setting(
        0, "Epoch", "each epoch has its own order", minimum=0, shown_if=lambda o: o.shuffles
    )

    @property
    def shuffles(self) -> bool:
        return self.shuffle or self.shuffle_buffer > 1
