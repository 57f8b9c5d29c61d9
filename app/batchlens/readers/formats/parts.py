"""The training, validation and test parts of a dataset, by the names of its files."""

import re
from collections.abc import Mapping, Sequence
from itertools import accumulate

_PART_WORDS = {
    "train": ("train", "training"),
    "validation": ("validation", "valid", "val", "dev", "eval"),
    "test": ("test",),
}


def part_named(name: str) -> str | None:
    """The part that a file or a split belongs to by its name, such as fineweb_val_000000.bin."""
    for word in reversed(re.findall("[a-z]+", name.lower())):
        for part, words in _PART_WORDS.items():
            if word in words:
                return part
    return None


def by_part(names: Sequence[str]) -> dict[str, list[str]]:
    """All is for training unless the names tell of a training part and another."""
    ordered = sorted(names, key=lambda name: re.sub(r"\d+", lambda n: n[0].zfill(20), name))
    parts = {
        part: own
        for part in _PART_WORDS
        if (own := [name for name in ordered if (part_named(name) or "train") == part])
    }
    return parts if "train" in parts else {"train": ordered}


def numbered_parts(sizes: Mapping[str, int]) -> dict[str, range]:
    """For `SourceNotes.parts`, from the number of examples in each."""
    stops = accumulate(sizes.values())
    parts = {
        p: range(stop - n + 1, stop + 1) for (p, n), stop in zip(sizes.items(), stops, strict=True)
    }
    return parts if len(parts) > 1 else {}
