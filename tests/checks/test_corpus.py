from batchlens.checks.run import check_feed
from batchlens.core.recipe import Recipe
from batchlens.core.recipe.stages import Stages
from batchlens.core.text.building import build_text_feed
from tests.corpora import corpus_of


def findings(lines, **settings):
    feed = build_text_feed(corpus_of(lines), Recipe().changed(**settings), Stages())
    return {finding.code: finding for finding in check_feed(feed).findings}


def test_plain_text_and_a_literal_unk_raise_nothing():
    assert findings(["a <unk> c", "b c d"]) == {}


def test_unknown_tokens_are_counted_per_part_and_located():
    lines = ["a a b", "a a c", "a a a", "a d d"]
    found = findings(lines, top_k=1, split="0.75,0.25", pad_side="left")["unknown-tokens"]
    assert "22.2% of train, 66.7% of test" in found.message
    assert "d (2)" in found.message
    place = found.places[0]
    assert (place.batch, place.row, place.steps, place.line) == (0, 0, (3, 4), 1)
    assert "unknown-tokens" not in findings(lines, **{"top_k": 1, **found.remedy.changes})


def test_truncation():
    found = findings(["a", "a b c d e"], max_length=4)["truncation"]
    assert "1 of 2 rows are cut at 4, losing 3 tokens (30%)" in found.message
    assert found.places[0].line == 2


def test_padding_waste_and_its_remedy():
    lines = ["a", "a " * 16] * 4
    found = findings(lines, batch_size=2)["padding-waste"]
    assert found.message == "41.7% of cells are padding; grouping by length would leave 0%."
    assert findings(lines, batch_size=2, **found.remedy.changes) == {}


def test_special_tokens_in_the_text():
    found = findings(["a b c", "a <pad> b"])["special-token-in-text"]
    assert (found.places[0].row, found.places[0].steps) == (1, (2, 3))


def test_unsegmented_text_but_not_a_word_list_or_segmented_text():
    chinese = ["今天天气很好", "我们去公园散步吧"]
    assert "unsegmented-text" in findings(chinese)
    assert "unsegmented-text" not in findings(chinese, tokenizer="characters")
    assert findings(["今天 天气 很 好", "我们 去 公园 散步"]) == {}
    assert findings(["margarethe", "bartholomew"]) == {}
