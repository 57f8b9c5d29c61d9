"""The part of the open data that fits on a slide, as plain lists."""

from dataclasses import dataclass, field

import numpy as np

from batchlens.core.feed import Feed
from batchlens.core.recipe.settings.declaration import Kind
from batchlens.core.series.feed import SeriesFeed
from batchlens.core.text.feed import TextFeed

MOST_TEXTS, MOST_READINGS = 200, 200


@dataclass(frozen=True)
class Material:
    texts: list[str] = field(default_factory=list)
    # The class of each text.
    labels: list[int] = field(default_factory=list)
    # Complete rows that follow each other, each with the first two features.
    readings: list[list[float]] = field(default_factory=list)
    # The first chat, as (role, text).
    messages: list[tuple[str, str]] = field(default_factory=list)
    is_excerpt: bool = False


def material_of(shown: Feed) -> Material:
    built = shown.built
    if built and built.kind in (Kind.SERIES, Kind.TABULAR):
        return _of_series(built.narrowed(SeriesFeed))
    if built and built.kind is Kind.TEXT and not built.has_stored_ids:
        return _of_texts(built.narrowed(TextFeed).unpacked)
    return Material()


def _of_texts(feed: TextFeed) -> Material:
    if feed.chats is not None:
        messages = feed.chats.shown(0).layout.chat.messages
        pairs = [(str(one["role"]), one.get("content")) for one in messages]
        return Material(messages=[(role, text) for role, text in pairs if isinstance(text, str)])
    # Spread over the file, so that one that is sorted by label shows all its classes.
    count, classes = len(feed.corpus), feed.item_classes
    has_labels = classes is not None and len(classes) == count
    taken = range(0, count, -(-count // MOST_TEXTS) if has_labels else 1)[:MOST_TEXTS]
    found = {index: feed.corpus.texts[index] or "" for index in taken}
    texts = {index: text for index, text in found.items() if text.strip()}
    labels = [int(classes[index]) for index in texts] if classes is not None and has_labels else []
    return Material(list(texts.values()), labels, is_excerpt=len(texts) < count)


def _of_series(feed: SeriesFeed) -> Material:
    """The longest stretch at the start of the first series that has no missing value."""
    count = len(feed.timeline)
    first = np.arange(min(len(feed.timeline), MOST_READINGS))
    rows = feed.timeline.file_rows(first[feed.timeline.groups_of(first) == 0])
    values = np.stack([column[rows] for column in feed.used_columns[:2]], axis=1)
    edges = [-1, *np.flatnonzero(~np.isfinite(values).all(axis=1)), len(values)]
    longest = int(np.diff(edges).argmax())
    readings = values[edges[longest] + 1 : edges[longest + 1]].tolist()
    return Material(readings=readings, is_excerpt=len(readings) < count)
