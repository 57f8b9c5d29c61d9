"""Comparing a loader's items with the batches that its collator makes of them."""

import copy
from collections.abc import Generator
from contextlib import closing, suppress
from itertools import islice
from typing import Any

from batchlens.api.isolation import isolated
from batchlens.checks.rules.collation import overwritten_labels
from batchlens.core.batch import Batch
from batchlens.core.captured.intake import to_batch
from batchlens.core.captured.interpretation import Interpretation
from batchlens.core.captured.sources import length_of
from batchlens.core.finding import Finding
from batchlens.integrations.setup import LoaderOf

# A collator treats all items alike, so a few show what it does.
_GROUPS, _GROUP_SIZE = 4, 4


def collation_findings(loader: object, interpretation: Interpretation) -> list[Finding]:
    """Nothing unless `loader` has an indexed dataset and a collator, and trains next tokens."""
    has_parts = isinstance(loader, LoaderOf) or hasattr(loader, "collate_fn")
    if not has_parts or not interpretation.facts.is_causal:
        return []
    with closing(isolated(loader, _collated)) as collated:
        return overwritten_labels(collated, interpretation)


def _collated(loader: Any) -> Generator[tuple[list[Batch], Batch], None, None]:
    # The loader itself has just been read, and its failures are reported from there.
    with suppress(Exception):
        loader = loader.make() if isinstance(loader, LoaderOf) else loader
        dataset = loader.dataset
        # A stream may be one that can be read only once.
        indices = iter(range(length_of(dataset) or 0) if hasattr(dataset, "__getitem__") else ())
        for _ in range(_GROUPS):
            if items := [copy.deepcopy(dataset[index]) for index in islice(indices, _GROUP_SIZE)]:
                before = [to_batch(copy.deepcopy(item)) for item in items]
                yield before, to_batch(loader.collate_fn(items))
