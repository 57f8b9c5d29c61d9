"""`batchlens.load`: what the window shows, for a training loop."""

import os
import sys
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Any

from batchlens.api.keywords import naming_keywords, refuse_idle_tokenizer, with_keywords
from batchlens.checks.run import feed_findings
from batchlens.core.errors import DataWarning, InputError
from batchlens.core.feed import BuiltFeed
from batchlens.core.finding import Severity
from batchlens.core.lexicon import Lexicon
from batchlens.core.recipe import SETTINGS
from batchlens.readers.opening import Opener, refuse_idle_options, source_and_recipe

if TYPE_CHECKING:
    from batchlens.pytorch.datasets import FeedDataset, FeedLoader

_ORDER_OPTIONS = {name for name, declared in SETTINGS.items() if declared.section == "ordering"}


class Data:
    """A corpus or a series, read and prepared."""

    def __init__(self, opener: Opener, feed: BuiltFeed) -> None:
        self._opener = opener
        self._feed = feed

    def __repr__(self) -> str:
        text = f"<batchlens {self._opener.path.name}: {', '.join(self._feed.trail())}>"
        encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
        return text.encode(encoding, "backslashreplace").decode(encoding)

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
        feed = self._changed(part, order)
        refuse_idle_options(feed, order)
        return feed_loader(feed, **options)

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
    refuse_idle_tokenizer(feed, subwords)
    # A loader may still put an order setting to use, as `shuffle=True` does with `seed`.
    refuse_idle_options(feed, options.keys() - _ORDER_OPTIONS)
    for finding in feed_findings(feed):
        if finding.severity is not Severity.NOTE:
            text = with_keywords(f"{finding.code}: {finding.message} {finding.fix}".strip())
            warnings.warn(text, DataWarning, stacklevel=3)
    return Data(opener, feed)
