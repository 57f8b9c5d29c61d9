"""Short programs for each job on text: python text_peers.py NAME FILE."""

import json
import re
import sys
from collections import Counter
from pathlib import Path


def counter(path):
    lines = path.read_text(encoding="utf-8").splitlines()
    counts = Counter()
    for line in lines:
        counts.update(line.split())
    vocabulary = {word: number for number, word in enumerate(sorted(counts), 4)}
    ids = [[vocabulary[word] for word in line.split()] for line in lines]
    return {"examples": len(ids), "tokens": sum(map(len, ids)), "distinct_tokens": len(counts)}


def categories(path):
    """It trusts that single spaces part the words, and leaves the vocabulary unsorted."""
    import polars as pl

    split = pl.first().str.split(" ").cast(pl.List(pl.Categorical))
    rows = pl.scan_lines(path).select(split).collect(engine="streaming").to_series()
    ids = rows.explode(empty_as_null=False)
    return {"examples": len(rows), "tokens": len(ids), "distinct_tokens": ids.n_unique()}


def keras(path):
    import tensorflow as tf
    from keras.layers import TextVectorization

    lines = tf.data.Dataset.from_tensor_slices(path.read_bytes().splitlines()).batch(16384)
    layer = TextVectorization(standardize=None, ragged=True)
    layer.adapt(lines)
    ids = [layer(batch) for batch in lines]
    return {
        "examples": sum(int(batch.nrows()) for batch in ids),
        "tokens": sum(len(batch.flat_values) for batch in ids),
        "distinct_tokens": layer.vocabulary_size() - 2,
    }


def pattern(path):
    """It only counts: it makes no vocabulary and no ids."""
    counts, words = Counter(), re.compile(r"\w+|[^\w\s]")
    with path.open(encoding="utf-8") as file:
        while lines := file.readlines(100_000):
            counts.update(words.findall("".join(lines)))
    return {"tokens": counts.total(), "distinct_tokens": len(counts)}


def parsing(path):
    with path.open("rb") as file:
        return sum("input_ids" in json.loads(line) for line in file)


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]](Path(sys.argv[2]))))
