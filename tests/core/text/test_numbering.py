import numpy as np
import polars as pl

from batchlens.core.text import numbering


def test_numbers_lead_back_to_their_texts_however_crowded_the_cache(monkeypatch):
    monkeypatch.setattr(numbering, "_SLOTS", 8)
    random, counter = np.random.default_rng(0), numbering.Numbering()
    chunks = [
        pl.Series(random.integers(size, size=50)).cast(pl.String) for size in (3, 3, 40, 99, 2, 2)
    ]
    for chunk in chunks:
        counter.add(chunk)
    numbers, texts = counter.finish()
    assert texts.gather(numbers).equals(pl.concat(chunks))
    assert texts.is_unique().all()
