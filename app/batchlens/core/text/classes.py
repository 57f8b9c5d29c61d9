"""Labels as class numbers: "good", "bad", "Good" becomes [1, 0, 1]."""

import unicodedata
from dataclasses import dataclass

import polars as pl

from batchlens.core.arrays import Ints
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
    respelled = _other_spellings(labels)
    labels = labels.replace(respelled) if respelled else labels
    names = labels.drop_nulls().unique().sort().to_list()
    if are_numbers := all(name.isdecimal() and len(name) < 6 for name in names):
        numbers = labels.replace_strict({name: int(name) for name in names}, return_dtype=pl.Int64)
        names = [str(number) for number in range(max(map(int, names), default=-1) + 1)]
    else:
        numbers = labels.cast(pl.Enum(names)).to_physical().cast(pl.Int64)
    return Classes(names, numbers.fill_null(IGNORED_TARGET).to_numpy(), respelled, are_numbers)


def _other_spellings(labels: pl.Series) -> dict[str, str]:
    counts = labels.drop_nulls().rename("label").value_counts()
    usual: dict[str, str] = {}
    others = {}
    for label in counts.sort("count", "label", descending=[True, False])["label"]:
        plain = unicodedata.normalize("NFKC", label).removesuffix(".")
        # Single letters, as in handwriting, are classes by their case.
        meant = usual.setdefault(plain.casefold() if len(plain) > 1 else plain, label)
        if meant != label:
            others[label] = meant
    return others
