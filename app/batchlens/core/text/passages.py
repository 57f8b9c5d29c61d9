"""A row of any feed as passages, with all that the feed knows about it."""

import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from batchlens.core.batch import Batch
from batchlens.core.batch.passage import Passage, read_row
from batchlens.core.feed import Feed
from batchlens.core.recipe.settings.facts import Facts


def model_facts_of(feed: Feed) -> Facts:
    return (feed.built.model_facts if feed.built else None) or feed.facts


def passages_of(feed: Feed, batch: Batch, row: int) -> list[Passage]:
    facts, chats = model_facts_of(feed), feed.chats
    return read_row(batch, row, facts, feed.lexicon, chats.template if chats else None)


def with_losses(passage: Passage, by_step: Mapping[int, float], feed: Feed) -> Passage:
    """The scale ends at the loss of chance, so that it is the same for every row."""
    losses = np.array(
        [by_step.get(step, np.nan) for step in range(len(passage.ids) if by_step else 0)]
    )
    if np.isnan(losses).all():
        return passage
    size = feed.facts.vocab_size or int(passage.ids.max()) + 1
    return replace(passage, losses=losses, chance_loss=math.log(max(size, 2)))
