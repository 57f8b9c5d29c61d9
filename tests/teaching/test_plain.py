"""The fast pipeline gives what the plain versions give."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from batchlens.core.order.shuffles import buffer_shuffle
from batchlens.core.recipe import Recipe
from batchlens.core.recipe.stages import Stages
from batchlens.core.text.building import build_text_feed
from batchlens.teaching import plain
from tests.corpora import corpus_of
from tests.series_tables import everything, feed_of, table

lines = st.text("abBé字я7_,.'  \t\u00a0", min_size=1, max_size=20).filter(str.strip)
corpora = st.lists(lines, min_size=2, max_size=8)
tokenizers = st.sampled_from(["whitespace", "words", "characters"])


def text_feed(texts, **settings):
    return build_text_feed(corpus_of(texts), Recipe().changed(**settings), Stages())


@given(corpora, tokenizers, st.none() | st.integers(1, 12))
def test_ids_and_mask(texts, tokenizer, max_length):
    tokens = [plain.tokenize(text, tokenizer) for text in texts]
    vocabulary = plain.build_vocabulary(tokens)
    rows = [plain.encode(row, vocabulary) for row in tokens]
    ids = plain.pad(rows, max_length)

    feed = text_feed(texts, tokenizer=tokenizer, max_length=max_length)
    batch = feed.batch(0).arrays()
    assert [feed.lexicon.token(i) for i in range(len(feed.lexicon))] == list(vocabulary)
    assert batch["input_ids"].tolist() == ids
    assert batch["attention_mask"].tolist() == plain.attention_mask(
        [len(row) for row in rows], len(ids[0])
    )


@given(corpora, corpora)
def test_the_test_part_is_encoded_with_the_training_vocabulary(training, test):
    count = min(len(training), len(test))
    training, test = training[:count], test[:count]
    vocabulary = plain.build_vocabulary([plain.tokenize(text) for text in training])
    ids = plain.pad([plain.encode(plain.tokenize(text), vocabulary) for text in test])

    feed = text_feed(training + test, split=(0.5, 0.5), part="test")
    assert feed.batch(0).arrays()["input_ids"].tolist() == ids


@given(st.integers(0, 20), st.integers(1, 6), st.integers(1, 4), st.integers(1, 5))
def test_windows(spare_rows, window, horizon, stride):
    values = [row * row + 0.5 for row in range(window + horizon + spare_rows)]
    inputs, targets = zip(*plain.sliding_windows(values, window, horizon, stride), strict=True)

    batch = everything(feed_of(table(value=values), window=window, horizon=horizon, stride=stride))
    assert batch["x"][..., 0].tolist() == list(inputs)
    assert batch["y"][..., 0].tolist() == list(targets)


@given(st.integers(0, 200), st.integers(1, 50), st.integers(0, 1000))
def test_shuffle_buffer(count, size, seed):
    fast = np.concatenate(list(buffer_shuffle(count, size, np.random.default_rng(seed))))
    slow = plain.shuffle_buffer(range(count), size, np.random.default_rng(seed))
    assert fast.tolist() == list(slow)
