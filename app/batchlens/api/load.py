"""`batchlens.load`: what the window shows, for a training loop."""

import os
import sys
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from batchlens.api.frames import saved_if_frame
from batchlens.api.keywords import naming_keywords, refuse_idle_tokenizer, with_keywords
from batchlens.checks.run import feed_findings
from batchlens.core.arrays import Array
from batchlens.core.errors import DataWarning, InputError
from batchlens.core.feed import BuiltFeed
from batchlens.core.finding import Severity
from batchlens.core.lexicon import Lexicon
from batchlens.core.recipe import SETTINGS
from batchlens.core.series.scaling import WHICH_SERIES, unscaled
from batchlens.readers.idle_options import refuse_idle_options
from batchlens.readers.opening import Opener, source_and_recipe

if TYPE_CHECKING:
    from batchlens.core.series.feed import SeriesFeed
    from batchlens.pytorch.datasets import FeedDataset, FeedLoader

_ORDER_OPTIONS = {name for name, declared in SETTINGS.items() if declared.section == "ordering"}


class Data:
    """A corpus or a series, read and prepared."""

    def __init__(self, opener: Opener, feed: BuiltFeed, source: object = None) -> None:
        # A DataFrame's file lasts only as long as its `source`.
        self._source = source
        self._opener = opener
        self._feed = feed
        # `unscale` may be called for every batch.
        self._unscaled_parts: dict[str | None, SeriesFeed] = {}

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
    def fold(self, number: int) -> "Data":
        """The same data in another fold, from 1. The file is not read again."""
        if not self._feed.recipe.splitting.folds:
            raise InputError("There are no folds. Load the data with --folds.")
        return Data(self._opener, self._changed(None, {"fold": number}), self._source)

    @naming_keywords()
    def dataset(self, part: str | None = None) -> "FeedDataset":
        from batchlens.pytorch.datasets import FeedDataset

        return FeedDataset(_whole_or_warned(self._changed(part, {})))

    @naming_keywords()
    def loader(self, part: str | None = None, **options: Any) -> "FeedLoader":
        """Takes the order settings, such as `batch_size`, and `DataLoader`'s own options."""
        from batchlens.pytorch.datasets import feed_loader

        order = {name: options.pop(name) for name in _ORDER_OPTIONS & options.keys()}
        feed = self._changed(part, order)
        refuse_idle_options(feed, order)
        return feed_loader(_whole_or_warned(feed), **options)

    @naming_keywords()
    def index(self, part: str | None = None, **order: Any) -> dict[str, Array]:
        """Each window's times and series, as the first pass of `loader(part, **order)` has them."""
        if stray := sorted(order.keys() - _ORDER_OPTIONS):
            raise InputError(f"index() takes only the order settings, and not {stray[0]}=.")
        return self._series(part, order).index()

    @naming_keywords()
    def unscale(
        self, values: Any, part: str | None = None, *, field: str = "y", series_id: Any = None
    ) -> Any:
        """An array or a tensor shaped like `field`, in the file's units.

        With a scaler for each series, its rows are those of `index(part)`, or else `series_id`
        names the series of each.
        """
        if part not in self._unscaled_parts:
            self._unscaled_parts[part] = self._series(part, {})
        feed = self._unscaled_parts[part]
        is_unsaid = part is None and series_id is None and len(feed.split.names) > 1
        if feed.scales_each_series and is_unsaid:
            raise InputError(WHICH_SERIES)
        named = None if series_id is None else np.atleast_1d(series_id).astype(str)
        is_time_first = feed.is_time_first and field != "static"
        return unscaled(values, *feed.scaling(field, named), is_time_first)

    def _series(self, part: str | None, changes: dict[str, Any]) -> "SeriesFeed":
        from batchlens.core.series.feed import SeriesFeed

        refusal = "Only a series has times and a scaler, and this data was read as text."
        self._feed.narrowed(SeriesFeed, refusal)
        return self._changed(part, changes).narrowed(SeriesFeed)

    def _changed(self, part: str | None, changes: dict[str, Any]) -> BuiltFeed:
        if part == "latest":
            changes = {**changes, "latest": True}
        elif part:
            changes = {**changes, "part": part, "latest": False}
        feed = self._opener.open(self._feed.recipe.changed(**changes))
        refuse_idle_options(feed, changes.keys() & {"latest"})
        assert feed.built is not None
        return feed.built


def _whole_or_warned(feed: BuiltFeed) -> BuiltFeed:
    """A forecast must not lose a series in silence."""
    if not feed.recipe.splitting.latest:
        return feed
    if lost := str(feed.why_empty() or feed.without_forecast()):
        warnings.warn(with_keywords(lost), DataWarning, stacklevel=4)
    return feed


@naming_keywords()
def load(path: Any, **options: object) -> Data:
    """Open a corpus, a series, a DataFrame or a recipe, with the command's options as keywords."""
    path, subwords = saved_if_frame(path), None
    if not isinstance(options.get("tokenizer"), str | os.PathLike | None):
        from batchlens.readers.subwords import load_subwords

        subwords = load_subwords(options.pop("tokenizer"))
    source, recipe = source_and_recipe(Path(path), options)
    opener = Opener(source, subwords)
    opened = opener.open(recipe)
    if (feed := opened.built) is None or feed is not opened:
        raise InputError(f"{source.name} holds finished batches: use batchlens.show or check.")
    refuse_idle_tokenizer(feed, subwords)
    # A loader may still put an order setting to use, as `shuffle=True` does with `seed`.
    refuse_idle_options(feed, options.keys() - _ORDER_OPTIONS)
    for finding in feed_findings(feed):
        if finding.severity is not Severity.NOTE:
            text = with_keywords(f"{finding.code}: {finding.message} {finding.fix}".strip())
            warnings.warn(text, DataWarning, stacklevel=3)
    return Data(opener, feed, path)
