"""The core ideas on plain lists, short enough for a slide.

The core does the same on whole arrays at once. Property tests hold it to these versions.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import TypeVar

import numpy as np

Item = TypeVar("Item")

PAD, UNK, SOS, EOS = range(4)


def tokenize(text: str, tokenizer: str = "whitespace") -> list[str]:
    """Split a text into tokens. With "words", "Tea, please" is ["Tea", ",", "please"]."""
    if tokenizer == "characters":
        return list(text)
    if tokenizer == "words":
        return re.findall(r"\w+|[^\w\s]", text)
    return text.split()


def build_vocabulary(training_texts: list[list[str]]) -> dict[str, int]:
    """Give each token an id: the special tokens first, then the others in sorted order."""
    vocabulary = {"<pad>": PAD, "<unk>": UNK, "<sos>": SOS, "<eos>": EOS}
    for token in sorted({token for tokens in training_texts for token in tokens}):
        if token not in vocabulary:
            vocabulary[token] = len(vocabulary)
    return vocabulary


def encode(tokens: list[str], vocabulary: dict[str, int]) -> list[int]:
    """Look up each token. One that the vocabulary lacks becomes <unk>."""
    return [SOS] + [vocabulary.get(token, UNK) for token in tokens] + [EOS]


def pad(rows: list[list[int]], max_length: int | None = None) -> list[list[int]]:
    """Make all rows equally long. A row that is cut loses its end, and so its <eos>."""
    width = max_length or max(len(row) for row in rows)
    return [row[:width] + [PAD] * (width - len(row)) for row in rows]


def attention_mask(lengths: list[int], width: int) -> list[list[int]]:
    """1 on real steps, 0 on padding. It comes from the lengths, since a text may hold <pad>."""
    return [[1 if step < length else 0 for step in range(width)] for length in lengths]


def sliding_windows(
    series: Sequence[Item], window: int, horizon: int = 1, stride: int = 1
) -> Iterator[tuple[Sequence[Item], Sequence[Item]]]:
    """Each `window` steps are an input x, and the `horizon` steps after them its target y."""
    last_start = len(series) - window - horizon
    for start in range(0, last_start + 1, stride):
        end = start + window
        yield series[start:end], series[end : end + horizon]


def shuffle_buffer(items: Iterable[Item], size: int, random: np.random.Generator) -> Iterator[Item]:
    """Hold `size` items. Give out a random one, and put the next item in its slot."""
    buffer: list[Item] = []
    for item in items:
        if len(buffer) < size:
            buffer.append(item)
        else:
            slot = random.integers(size)
            yield buffer[slot]
            buffer[slot] = item
    random.shuffle(buffer)
    yield from buffer
