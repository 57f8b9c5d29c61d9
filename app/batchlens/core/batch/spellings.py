"""Labels that differ only in how they were typed."""

import unicodedata

import polars as pl


def other_spellings(labels: pl.Series) -> dict[str, str]:
    """Each label that is another spelling of a commoner one, and that one."""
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
