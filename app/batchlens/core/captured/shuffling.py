"""How a loader means to deal out its data, by what its parts state. None of its code is run."""

import re
from collections.abc import Iterator

_PARTS = ("base_dataloader", "batch_sampler", "sampler", "dataset", "_ex_iterable", "ex_iterable")
_SHUFFLING_CLASS = re.compile("Random\\w*Sampler|Shuffle")
_DEEPEST = 8


def stated_facts(loader: object) -> dict[str, bool]:
    """Those that its samplers or datasets tell."""
    facts = {}
    for part in _parts(loader):
        own, kind = getattr(part, "__dict__", {}), type(part).__name__
        flag = own.get("shuffle")
        if flag is True or (flag is None and _SHUFFLING_CLASS.search(kind)):
            facts["shuffled"] = True
        elif flag is False or kind == "SequentialSampler":
            facts.setdefault("shuffled", False)
        # A distributed sampler is told how many groups of ranks get data of their own.
        if isinstance(groups := own.get("num_replicas", own.get("data_parallel_size")), int):
            facts["ranks_share_batches"] = groups == 1
    return facts


def _parts(loader: object) -> Iterator[object]:
    level = [loader]
    for _ in range(_DEEPEST):
        yield from level
        held = [getattr(part, "__dict__", {}) for part in level]
        level = [parts[name] for parts in held for name in _PARTS if name in parts]
