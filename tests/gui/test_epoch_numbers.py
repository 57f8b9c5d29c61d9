"""Many batches at once, against each batch alone."""

import numpy as np
import pytest

from batchlens.core.batch.calls import numbers_of
from batchlens.core.recipe import Recipe
from batchlens.gui.views.parts.epoch_numbers import epoch_numbers
from batchlens.readers.opening import open_feed
from batchlens_resources import SAMPLES

CHAT = {"tokenizer": str(SAMPLES / "chat-tokenizer")}


@pytest.mark.parametrize("cells", [1, 700, 10**6])
@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("reviews.txt", {"shuffle": True, "pad_multiple": 4, "pad_side": "left"}),
        ("reviews.txt", {"max_length": 9, "drop_last": True, "group_by_length": True}),
        ("reviews.txt", {"examples": "stream", "max_length": 16}),
        ("chats.jsonl", CHAT),
        ("chats.jsonl", CHAT | {"pack": "best-fit", "max_length": 100}),
        ("chat-pairs.jsonl", CHAT | {"batch_size": 1}),
        ("sensors.csv", {"scale": "standard", "fill": "mask", "shuffle": True}),
        ("sensors.csv", {"time_first": True}),
        ("pumps.csv", {"whole_series": True, "batch_size": 2}),
        ("reviews.txt", {"exercise": "dataset-length", "mistake": True}),
        ("reviews.txt", {"exercise": "mask", "mistake": True}),
        ("seeds.csv", {}),
        ("never-stops.json", {}),
    ],
)
def test_an_epoch_has_the_numbers_of_its_batches(name, settings, cells, monkeypatch):
    monkeypatch.setattr("batchlens.gui.views.parts.epoch_numbers._CELLS_AT_ONCE", cells)
    feed = open_feed(SAMPLES / name, Recipe().changed(**{"batch_size": 7, **settings}))
    alone = [numbers_of(feed.batch(index), feed.facts) for index in range(feed.batch_count)]
    assert alone
    np.testing.assert_allclose(epoch_numbers(feed, len(alone)), alone, rtol=1e-6, atol=1e-7)
