"""Finding a text or an id across batches."""

import numpy as np
import pytest

from batchlens.core.captured.feed import CapturedFeed
from batchlens.core.captured.intake import to_batch
from batchlens.core.recipe import Recipe
from batchlens.core.text.search import Match, find_next
from batchlens.readers.subword_tokenizer import SubwordTokenizer
from tests.tiny_tokenizer import byte_pairs, word_pieces

START = Match(0, 0, 0, -1)
BYTES = SubwordTokenizer("bytes", byte_pairs(), {})


def feed_of(*batches, lexicon=None):
    return CapturedFeed([to_batch(batch) for batch in batches], Recipe(), lexicon)


def all_matches(feed, query, backwards=False):
    found, match = [], START
    while (match := find_next(feed, query, match, backwards)) and match not in found:
        found.append(match)
    return found


def test_an_id_is_found_everywhere_in_reading_order_in_both_directions():
    random = np.random.default_rng(0)
    names = "chosen_input_ids", "rejected_input_ids"
    ids = random.integers(5, 25, (4, 3, 2, 9))
    feed = feed_of(*({name: each[:, n] for n, name in enumerate(names)} for each in ids))
    expected = np.argwhere(ids == 7).tolist()
    for backwards in False, True:
        found = [[m.batch, m.row, m.text, m.start] for m in all_matches(feed, "7", backwards)]
        assert found == expected[:: -1 if backwards else 1]


@pytest.mark.parametrize(
    ("query", "found"),
    [
        ("TEA", [" tea"]),
        ("green tea,", ["Green tea,"]),
        ("чай", ["чай"]),
        ("Чай", ["чай"]),
        ("茶", ["茶"]),
        ("<|endoftext|>", ["<|endoftext|>"]),
        ("apple\nno", ["apple\nNo"]),
        ("12", ["12"]),
        ("id 11", [","]),
        (".*", []),
        (" ", []),
    ],
)
def test_a_text_is_found_however_it_was_split(query, found):
    ids = BYTES.encode(["A white apple\nNo. 12 Green tea, чай 茶<|endoftext|>"])[0]
    matches = all_matches(feed_of({"input_ids": [ids]}, lexicon=BYTES), query)
    texts = [BYTES.decode(ids[match.start : match.stop]) for match in matches]
    assert texts == found


def test_word_pieces_join_and_a_run_of_padding_is_one_match():
    batch = {"input_ids": [[8, 6, 7, 0, 0, 0]], "attention_mask": [[1, 1, 1, 0, 0, 0]]}
    feed = feed_of(batch, lexicon=SubwordTokenizer("pieces", word_pieces(), {}))
    assert [(m.start, m.stop) for m in all_matches(feed, "green teapot")] == [(0, 3)]
    assert [m.start for m in all_matches(feed, "[PAD]")] == [3]


def test_a_text_is_not_found_without_a_tokenizer():
    assert find_next(feed_of({"input_ids": [[5, 6]]}), "tea", START) is None
