"""Checking a feed of any kind."""

from typing import TYPE_CHECKING, cast

from batchlens.checks.report import Report
from batchlens.core.feed import Feed
from batchlens.core.recipe.settings.declaration import Kind

if TYPE_CHECKING:
    from batchlens.core.captured.feed import CapturedFeed
    from batchlens.core.series.feed import SeriesFeed
    from batchlens.core.text.feed import TextFeed


def check_feed(feed: Feed) -> Report:
    if feed.kind is Kind.TEXT:
        from batchlens.checks.rules.corpus import corpus_findings

        return Report(corpus_findings(cast("TextFeed", feed)), checked=_first_stage(feed))
    if feed.kind is Kind.SERIES:
        from batchlens.checks.rules.series import series_findings

        return Report(series_findings(cast("SeriesFeed", feed)), checked=_first_stage(feed))
    return _check_opened(cast("CapturedFeed", feed))


def _first_stage(feed: Feed) -> str:
    return next(iter(feed.trail()), "")


def _check_opened(feed: "CapturedFeed") -> Report:
    from batchlens.checks.batches import Checker

    checker = Checker(feed.interpretation, feed.held_out, feed.passes, feed.held_out_sampling)
    checker.check(feed.batches, feed.batch_count)
    return checker.report(feed.sampling)
