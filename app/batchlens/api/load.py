"""`batchlens.load`: what the window shows, for a training loop."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from batchlens.api.keywords import naming_keywords
from batchlens.core.errors import InputError
from batchlens.core.feed import BuiltFeed
from batchlens.core.lexicon import Lexicon
from batchlens.core.recipe import SETTINGS
from batchlens.readers.opening import Opener, source_and_recipe

if TYPE_CHECKING:
    from batchlens.pytorch.datasets import FeedDataset, FeedLoader

_ORDER_OPTIONS = {name for name, declared in SETTINGS.items() if declared.section == "ordering"}


class Data:
    """A corpus or a series, read and prepared."""

    def __init__(self, opener: Opener, feed: BuiltFeed) -> None:
        self._opener = opener
        self._feed = feed

    def __repr__(self) -> str:
        return f"<batchlens {self._opener.path.name}: {', '.join(self._feed.trail())}>"

    @property
    def vocabulary(self) -> Lexicon | None:
        """For text: `len()`, `token(id)` and `decode(ids)`."""
        return self._feed.lexicon

    @naming_keywords()
    def describe(self) -> dict[str, Any]:
        return self._feed.describe()

    @naming_keywords()
    def dataset(self, part: str | None = None) -> "FeedDataset":
        from batchlens.pytorch.datasets import FeedDataset

        return FeedDataset(self._changed(part, {}))

    @naming_keywords()
    def loader(self, part: str | None = None, **options: Any) -> "FeedLoader":
        """Takes the order settings, such as `batch_size`, and `DataLoader`'s own options."""
        from batchlens.pytorch.datasets import feed_loader

        order = {name: options.pop(name) for name in _ORDER_OPTIONS & options.keys()}
        return feed_loader(self._changed(part, order), **options)

    def _changed(self, part: str | None, changes: dict[str, Any]) -> BuiltFeed:
        recipe = self._feed.recipe
        feed = self._opener.open(recipe.changed(part=part or recipe.splitting.part, **changes))
        assert isinstance(feed, BuiltFeed)
        return feed


@naming_keywords()
def load(path: str | os.PathLike[str], **options: object) -> Data:
    """Open a corpus, a series or a recipe. The options are the command's, with underscores."""
    subwords = None
    if not isinstance(options.get("tokenizer"), str | os.PathLike | None):
        from batchlens.readers.subwords import load_subwords

        subwords = load_subwords(options.pop("tokenizer"))
    source, recipe = source_and_recipe(Path(path), options)
    opener = Opener(source, subwords)
    feed = opener.open(recipe)
    if not isinstance(feed, BuiltFeed):
        raise InputError(f"{source.name} holds finished batches: use batchlens.show or check.")
    return Data(opener, feed)
