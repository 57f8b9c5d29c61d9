"""A row of any feed as passages, with all that the feed knows about it."""

from batchlens.core.batch import Batch
from batchlens.core.batch.passage import Passage, read_row
from batchlens.core.feed import Feed


def passages_of(feed: Feed, batch: Batch, row: int) -> list[Passage]:
    facts = (feed.built.model_facts if feed.built else None) or feed.facts
    chats = feed.chats
    return read_row(batch, row, facts, feed.lexicon, chats.template if chats else None)
