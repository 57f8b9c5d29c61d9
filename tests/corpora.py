"""A corpus without a file."""

import numpy as np
import polars as pl

from batchlens.core.text.corpus import Corpus


def corpus_of(texts):
    return Corpus(pl.Series(texts, dtype=pl.String), np.arange(1, len(texts) + 1))
