"""Whether a loader means to shuffle, by what its parts state."""

import re

_PARTS = ("base_dataloader", "batch_sampler", "sampler", "dataset", "_ex_iterable", "ex_iterable")
_SHUFFLING_CLASS = re.compile("Random\\w*Sampler|Shuffle")
_DEEPEST = 8


def is_shuffled(loader: object) -> bool | None:
    """None where none of its samplers or datasets says. It runs none of the user's code."""
    level, stated = [loader], None
    for _ in range(_DEEPEST):
        for part in level:
            flag, kind = getattr(part, "__dict__", {}).get("shuffle"), type(part).__name__
            if flag is True or (flag is None and _SHUFFLING_CLASS.search(kind)):
                return True
            if flag is False or kind == "SequentialSampler":
                stated = False
        held = [getattr(part, "__dict__", {}) for part in level]
        level = [parts[name] for parts in held for name in _PARTS if name in parts]
    return stated
