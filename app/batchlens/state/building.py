"""The document's work that runs off the GUI thread."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from batchlens.core.batch import Batch
from batchlens.core.feed import Feed
from batchlens.core.recipe import Recipe
from batchlens.readers.opening import Opener

if TYPE_CHECKING:
    from batchlens.checks.report import Report


@dataclass(frozen=True)
class Built:
    feed: Feed
    # The batch that was asked for, or else the nearest one.
    index: int
    batch: Batch | None
    # The feed holds only the first rows of a file that is slow to read.
    is_preview: bool


def build(opener: Opener, recipe: Recipe, index: int, with_preview: bool) -> Built:
    preview = build_preview(opener, recipe, index) if with_preview else None
    return preview or _with_batch(opener.open(recipe), index, is_preview=False)


def build_preview(opener: Opener, recipe: Recipe, index: int) -> Built | None:
    feed = opener.preview(recipe)
    return None if feed is None else _with_batch(feed, index, is_preview=True)


def _with_batch(feed: Feed, index: int, is_preview: bool) -> Built:
    index = max(min(index, feed.batch_count - 1), 0)
    return Built(feed, index, feed.batch(index) if feed.batch_count else None, is_preview)


def check(feed: Feed) -> "Report":
    from batchlens.checks.run import check_feed

    # Spells out a shuffled order, which the first click on an example would wait for.
    feed.locate(0)
    return check_feed(feed)
