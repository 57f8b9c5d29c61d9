import dataclasses
from collections import Counter
from unittest import mock

import numpy as np
import polars as pl
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn.utils.rnn import pad_sequence

from batchlens.core.errors import InputError
from batchlens.core.recipe import Recipe
from batchlens.core.recipe.stages import Stages
from batchlens.core.text.building import build_text_feed
from batchlens.core.text.corpus import Corpus
from batchlens.core.text.occurrences import Cell, next_occurrence
from tests.corpora import corpus_of

SPECIALS = ["<pad>", "<unk>", "<sos>", "<eos>"]
words = st.sampled_from(["a", "B", "cc", "é", "字", "z", "<pad>", "<unk>"])
corpora = st.lists(st.lists(words, min_size=1, max_size=9).map(" ".join), min_size=1, max_size=12)
paddings = st.fixed_dictionaries(
    {
        "sos": st.booleans(),
        "eos": st.booleans(),
        "max_length": st.none() | st.integers(1, 10),
        "pad_to": st.sampled_from(["max-length", "longest"]),
        "pad_multiple": st.integers(1, 4),
        "pad_side": st.sampled_from(["left", "right"]),
        "cut_side": st.sampled_from(["left", "right"]),
        "keep_eos": st.booleans(),
        "batch_size": st.integers(1, 5),
        "shuffle": st.booleans(),
    }
)


def feed_of(lines, **settings):
    corpus = lines if isinstance(lines, Corpus) else corpus_of(lines)
    return build_text_feed(corpus, Recipe().changed(**settings), Stages())


def plain_row(line, ids, rules):
    row = [2] * rules["sos"] + [ids[word] for word in line.split()] + [3] * rules["eos"]
    limit = rules["max_length"] or len(row)
    if rules["cut_side"] == "left":
        return row[-limit:]
    return (
        [*row[: limit - 1], 3]
        if rules["keep_eos"] and rules["eos"] and len(row) > limit
        else row[:limit]
    )


@pytest.mark.parametrize("tokens_at_once", [1, 12, 1000])
@given(corpora, paddings)
def test_batches_agree_with_pad_sequence(tokens_at_once, lines, rules):
    with mock.patch("batchlens.core.text.padding._TOKENS_AT_ONCE", tokens_at_once):
        compare_with_pad_sequence(lines, rules)


def compare_with_pad_sequence(lines, rules):
    known = sorted({word for line in lines for word in line.split()} - set(SPECIALS))
    ids = {token: number for number, token in enumerate(SPECIALS + known)}
    feed = feed_of(lines, **rules)
    for number, arrays in enumerate(feed.arrays_of_batches(feed.epoch.order, feed.epoch.edges)):
        rows = [
            torch.tensor(plain_row(lines[item], ids, rules)) for item in feed.epoch.items(number)
        ]
        width = (rules["pad_to"] == "max-length" and rules["max_length"]) or max(map(len, rows))
        ruler = torch.zeros(width + -width % rules["pad_multiple"], dtype=torch.int64)
        for name, values in (("input_ids", rows), ("attention_mask", map(torch.ones_like, rows))):
            expected = pad_sequence([*values, ruler], True, 0, rules["pad_side"])[:-1].tolist()
            assert arrays[name].tolist() == expected
            assert feed.batch(number).named(name).values.tolist() == expected


@given(corpora, paddings)
def test_each_cell_leads_back_to_its_word(lines, rules):
    feed = feed_of(lines, **rules)
    batch = feed.batch(0)
    ids = batch.fields[0].values
    for (row, step), token_id in np.ndenumerate(ids):
        origin = feed.origin(batch, row, step)
        source = origin.read_text()
        assert (source.text, origin.line) == (lines[batch.items[row]], batch.items[row] + 1)
        if source.token:
            word = source.text[source.token.start : source.token.stop]
            assert feed.lexicon.token(int(token_id)) == word
            assert source.token.start in source.kept
        else:
            assert token_id in (0, 2, 3)


@given(corpora, st.integers(1, 5), st.integers(1, 3))
def test_top_k_and_min_count_agree_with_a_counter(lines, top_k, min_count):
    counts = Counter(word for line in lines for word in line.split() if word not in SPECIALS)
    ranked = sorted(counts, key=lambda word: (-counts[word], word))
    kept = [word for word in ranked[:top_k] if counts[word] >= min_count]
    for order, expected in (("frequency", kept), ("code-point", sorted(kept))):
        feed = feed_of(lines, top_k=top_k, min_count=min_count, vocabulary_order=order)
        assert feed.tokens_by_id.to_list() == SPECIALS + expected
        assert feed.counts_by_id[4:].tolist() == [counts[word] for word in expected]


@pytest.mark.parametrize("seed", [None, 3])
def test_the_vocabulary_sees_only_the_training_part(seed):
    lines = [f"shared own{number}" for number in range(10)]
    train, test = (
        feed_of(lines, split="0.8,0.2", split_seed=seed, part=part) for part in ("train", "test")
    )
    assert sorted([*train.rows.examples, *test.rows.examples]) == list(range(10))
    assert set(train.tokens_by_id[4:]) == {"shared", *(f"own{n}" for n in train.rows.examples)}
    assert test.batch(0).fields[0].values[:, 2].tolist() == [1, 1]


def test_a_stream_is_cut_into_blocks_with_next_token_targets():
    stream = dataclasses.replace(corpus_of(["a b c\n", "\n", "d e f\n"]), is_stream=True)
    arrays = feed_of(stream, max_length=3).batch(0).arrays()
    assert arrays["input_ids"].tolist() == [[4, 5, 6], [7, 8, 0]]
    assert arrays["targets"].tolist() == [[5, 6, 7], [8, 9, -100]]
    halves = feed_of(stream, max_length=3, split="0.5,0.5").batch(0).arrays()
    assert halves["targets"].tolist() == [[5, 6, -100]]


@pytest.mark.parametrize(
    ("labels", "numbers"), [(["pos", "neg", None], [1, 0, -100]), (["10", "2", "0"], [10, 2, 0])]
)
def test_class_labels(labels, numbers):
    corpus = dataclasses.replace(corpus_of(["a", "b", "c"]), labels=pl.Series(labels))
    assert feed_of(corpus).batch(0).named("labels").values.tolist() == numbers


def test_a_new_vocabulary_size_does_not_split_the_text_again():
    corpus, stages = corpus_of(["a b", "b c"]), Stages()
    first = build_text_feed(corpus, Recipe(), stages)
    second = build_text_feed(corpus, Recipe().changed(top_k=1), stages)
    assert second.tokenized is first.tokenized
    assert len(second.vocabulary) == 5


@pytest.mark.parametrize("backwards", [False, True])
def test_occurrences_are_visited_in_order_and_go_round(backwards, monkeypatch):
    monkeypatch.setattr("batchlens.core.text.occurrences._ROWS_AT_ONCE", 4)
    feed = feed_of(["a b a", "b", "b", "b", "b", "b a", "b", "a"], batch_size=2)
    cell, visited = Cell(0, 0, 1), []
    for _ in range(4):
        cell = next_occurrence(feed, 4, cell, backwards)
        visited.append(cell[:3])
    others = [(0, 0, 3), (2, 1, 2), (3, 1, 1)]
    assert visited == [*(others[::-1] if backwards else others), (0, 0, 1)]
    assert next_occurrence(feed, 1, cell) is None


def test_a_batch_that_cannot_fit_in_memory_is_refused():
    with pytest.raises(InputError, match="--max-length"):
        feed_of(["a"] * 999, max_length=2**31 - 1, batch_size=999).batch(0)
