import random

import numpy as np
import polars as pl
import pytest

from batchlens.core.batch import Role
from batchlens.core.recipe import SETTINGS, Recipe
from batchlens.core.recipe.stages import Stages
from batchlens.core.text.building import build_text_feed
from batchlens.core.text.corpus import Corpus
from batchlens.core.text.token_source import TokenField, TokenSource
from batchlens.core.text.vocabulary import SPECIAL_TOKENS, Vocabulary

TOKENS = pl.Series([*SPECIAL_TOKENS, *"abcde"])


def feed_of(source, **settings):
    return build_text_feed(source, Recipe().changed(**settings), Stages(), Vocabulary(TOKENS))


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, [[-100, -100, 5, 6, -100], [-100, 7, -100, -100, -100]]),
        ({"max_length": 3}, [[-100, -100, 5], [-100, 7, -100]]),
        ({"max_length": 4, "keep_eos": True}, [[-100, -100, 5, -100], [-100, 7, -100, -100]]),
        ({"max_length": 2, "cut_side": "left"}, [[6, -100], [7, -100]]),
        ({"sos": False, "eos": False, "pad_side": "left"}, [[-100, 5, 6], [-100, -100, 7]]),
    ],
)
def test_a_field_is_cut_and_padded_with_the_ids(settings, expected):
    labels = TokenField(np.array([-100, 5, 6, 7]), Role.LABELS, -100)
    source = TokenSource(np.array([4, 5, 6, 7]), np.array([0, 3, 4]), TOKENS, {"labels": labels})
    field = feed_of(source, **settings).batch(0).fields[-1]
    assert (field.name, field.role, field.values.tolist()) == ("labels", Role.LABELS, expected)


def test_mapped_ids_without_text_are_not_read_until_they_are_counted(tmp_path):
    codes = np.memmap(tmp_path / "ids.bin", np.uint16, "w+", shape=1000)
    codes[:] = 4
    feed = feed_of(
        TokenSource(codes, np.array([0, 1000]), TOKENS, is_stream=True), split=(0.5, 0.5)
    )
    assert feed.batch(0).arrays()["input_ids"][0].tolist() == [4] * 64
    codes[400:] = 8
    assert feed.counts_by_id[4:].tolist() == [400, 0, 0, 0, 100]
    assert feed.describe()["tokens"] == 1000


OTHER_VALUES = {
    **{"sos": False, "eos": False, "keep_eos": True, "cut_side": "left", "split_seed": 1},
    **{"group_by_length": True, "top_k": 1, "min_count": 99, "vocabulary_order": "frequency"},
}


@pytest.mark.parametrize("name", OTHER_VALUES)
@pytest.mark.parametrize("case", ["lines", "no end", "cut left", "stream", "saved vocabulary"])
def test_a_setting_is_unused_just_when_it_changes_no_batch(case, name):
    texts = pl.Series(["e d c b a e e\n", "e\n", "b e\n", "c d e a e\n"] * 3)
    corpus = Corpus(texts, np.arange(12), is_stream=case == "stream")
    settings = {"max_length": 4, "split": (0.75, 0.25), "eos": case != "no end"}
    settings["cut_side"] = "left" if case == "cut left" else "right"
    given = Vocabulary(TOKENS) if case == "saved vocabulary" else None
    usual, changed = (
        build_text_feed(corpus, Recipe().changed(**settings | {name: value}), Stages(), given)
        for value in (SETTINGS[name].default, OTHER_VALUES[name])
    )
    ids = [feed.batch(0).arrays()["input_ids"].tolist() for feed in (usual, changed)]
    assert (name in changed.unused_settings()) == (ids[0] == ids[1])


@pytest.mark.parametrize("seed", range(20))
def test_code_point_order_is_that_of_python(seed):
    dice = random.Random(seed)
    starts = ["", "a" * 15, "a" * 16, "語" * 5, "語" * 6]
    ends = ("".join(dice.choices("\0aé語\U0001f600", k=dice.randrange(4))) for _ in range(seed * 9))
    tokens = [*{dice.choice(starts) + end: None for end in ends}]
    source = TokenSource(np.zeros(0, int), np.zeros(1, int), pl.Series(tokens, dtype=pl.String))
    assert [tokens[code] for code in source.code_point_order] == sorted(tokens)
