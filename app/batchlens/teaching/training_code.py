"""Small pieces of training code that turn one built batch into what a model gets.

Each is written twice, as it should be and with a mistake that people really make.
"""

from collections.abc import Mapping

import numpy as np

from batchlens.core.arrays import Array
from batchlens.core.feed import BuiltFeed
from batchlens.core.text.classes import IGNORED_TARGET

Arrays = Mapping[str, Array]
Fed = Mapping[str, object]


def shuffle(batch: Arrays, feed: BuiltFeed, mistake: bool) -> Fed:
    random = np.random.default_rng(feed.recipe.ordering.seed)
    if mistake:
        return {**batch, "input_ids": random.permutation(batch["input_ids"], axis=1)}
    rows = random.permutation(len(batch["input_ids"]))
    return {name: values[rows] for name, values in batch.items()}


def feature_axis(batch: Arrays, feed: BuiltFeed, mistake: bool) -> Fed:
    return {name: values[..., 0] if mistake else values for name, values in batch.items()}


def time_first(batch: Arrays, feed: BuiltFeed, mistake: bool) -> Fed:
    return {**batch, "x": batch["x"].swapaxes(0, 1) if mistake else batch["x"]}


def targets(batch: Arrays, feed: BuiltFeed, mistake: bool) -> Fed:
    return {**batch, "y": batch["x"][:, -1:]} if mistake else batch


def ids(batch: Arrays, feed: BuiltFeed, mistake: bool) -> Fed:
    scaled = batch["input_ids"].astype(np.float32) / len(feed.lexicon or ())
    return {**batch, "input_ids": scaled if mistake else batch["input_ids"]}


def collate(batch: Arrays, feed: BuiltFeed, mistake: bool) -> Fed:
    rows = zip(batch["input_ids"], batch["attention_mask"], strict=True)
    return {"input_ids": [row[mask == 1] for row, mask in rows]} if mistake else batch


def mask(batch: Arrays, feed: BuiltFeed, mistake: bool) -> Fed:
    return {**batch, "attention_mask": np.ones_like(batch["input_ids"])} if mistake else batch


def unchanged(batch: Arrays, feed: BuiltFeed, mistake: bool) -> Fed:
    """For exercises whose mistake lies in the order or in the split."""
    return batch


def end_token(batch: Arrays, feed: BuiltFeed, mistake: bool) -> Fed:
    """Pad with the end token, as GPT-2's users do, and hide the padding from the loss."""
    real = batch["attention_mask"]
    pad = feed.specials.end[0]
    padded = np.where(real, batch["input_ids"], pad)
    ignored = padded == pad if mistake else real == 0
    labels = np.where(ignored, IGNORED_TARGET, padded)
    return {"input_ids": padded, "attention_mask": real, "labels": labels}
