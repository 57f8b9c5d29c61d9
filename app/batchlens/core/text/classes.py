"""Labels as class numbers: "good", "bad", "Good" becomes [1, 0, 1]."""

from dataclasses import dataclass

import polars as pl

from batchlens.core.arrays import Ints
from batchlens.core.batch.spellings import other_spellings
from batchlens.core.text.corpus import Corpus

IGNORED_TARGET = -100


@dataclass(frozen=True, eq=False)
class Classes:
    names: list[str]
    of_example: Ints
    # Each label that is another spelling of a commoner one, and that one.
    respelled: dict[str, str]
    # The labels are whole numbers already, and keep their values.
    are_numbers: bool


def number_classes(corpus: Corpus) -> Classes | None:
    if corpus.labels is None:
        return None
    labels = corpus.labels.cast(pl.String)
    respelled = other_spellings(labels)
    labels = labels.replace(respelled) if respelled else labels
    names = labels.drop_nulls().unique().sort().to_list()
    if are_numbers := all(name.isdecimal() and len(name) < 6 for name in names):
        numbers = labels.replace_strict({name: int(name) for name in names}, return_dtype=pl.Int64)
        names = [str(number) for number in range(max(map(int, names), default=-1) + 1)]
    else:
        numbers = labels.cast(pl.Enum(names)).to_physical().cast(pl.Int64)
    return Classes(names, numbers.fill_null(IGNORED_TARGET).to_numpy(), respelled, are_numbers)
