"""Seeded texts and token files that are unlike one another."""

import json

import numpy as np
import polars as pl

_WORDS_AT_ONCE = 1_000_000


def _zipf(random, distinct, power=1.05):
    """A function that draws indices, the first of them most often."""
    shares = np.cumsum(np.arange(1, distinct + 1) ** -power)
    return lambda count: np.searchsorted(shares, random.random(count) * shares[-1])


def _spelled(random, count, letters, lengths):
    sizes = random.integers(*lengths, count)
    table = pl.DataFrame({"word": np.arange(count).repeat(sizes), "letter": letters(sizes.sum())})
    return table.group_by("word", maintain_order=True).agg(pl.col("letter").str.join(""))["letter"]


def _write_lines(path, size, random, words, endings, words_in_line):
    """`endings` gives the odds of what can follow a word."""
    draw = _zipf(random, len(words))
    marks, odds = pl.Series([*endings]), np.array([*endings.values()])
    with path.open("wb") as file:
        while file.tell() < size:
            count = min(_WORDS_AT_ONCE, (size - file.tell()) // 20 + 1000)
            ends = marks.gather(random.choice(len(odds), count, p=odds / odds.sum()))
            lines = np.cumsum(random.random(count) < 1 / words_in_line)
            table = pl.DataFrame({"text": words.gather(draw(count)) + ends, "line": lines})
            joined = pl.col("text").str.join("").str.strip_chars()
            texts = table.group_by("line", maintain_order=True).agg(joined).select("text")
            texts.write_csv(file, include_header=False, quote_style="never")
    return path


def paragraphs(bench, size):
    """Long lines of Cyrillic, with a million words and punctuation that sticks to them."""
    random, alphabet = np.random.default_rng(4), pl.Series([*map(chr, range(0x430, 0x450))])
    words = _spelled(random, 10**6, lambda n: alphabet.gather(random.integers(0, 32, n)), (2, 12))
    path = bench.folder / "paragraphs.txt"
    return _write_lines(path, size, random, words, {" ": 85, ", ": 9, ". ": 6}, 120)


def chinese(bench, size, is_segmented):
    """As it is written, where nearly every clause is new, or with spaces between the words."""
    random, han = np.random.default_rng(5), pl.Series([*map(chr, range(0x4E00, 0x6500))])
    draw = _zipf(random, len(han))
    words = _spelled(random, 100_000, lambda count: han.gather(draw(count)), (1, 4))
    space = " " if is_segmented else ""
    endings = {space: 80, f"\N{FULLWIDTH COMMA}{space}": 13, f"。{space}": 7}
    path = bench.folder / f"chinese-{'segmented' if is_segmented else 'plain'}.txt"
    return _write_lines(path, size, random, words, endings, 40)


def tokenized(bench, size, lengths, width=0):
    """JSON Lines of input_ids, attention_mask and labels. A third of each row is its prompt."""
    random, path = np.random.default_rng(6), bench.folder / f"tokenized-{width}.jsonl"
    draw = _zipf(random, 50_000)
    with path.open("w") as file:
        while file.tell() < size:
            ids = [1, *(draw(random.integers(*lengths)) + 3).tolist(), 2]
            prompt, padding = len(ids) // 3, max(width - len(ids), 0)
            example = {
                "input_ids": ids + [0] * padding,
                "attention_mask": [1] * len(ids) + [0] * padding,
                "labels": [-100] * prompt + ids[prompt:] + [-100] * padding,
            }
            print(json.dumps(example), file=file)
    return path
