"""The variables that scenes start with, cut to what a slide has room for."""

from itertools import count
from typing import Any

import torch
from torch import nn

from batchlens.core.errors import InputError
from batchlens.teaching import plain
from batchlens.teaching.material import Material
from batchlens.teaching.words import tr

Variables = dict[str, Any]
Numbers = dict[str, int]
_ROWS, _WORDS, _READINGS, _DIM = 4, 7, 16, 4


def _require(is_met: object, need: str) -> None:
    if not is_met:
        raise InputError(tr("This page needs {}.").format(need))


def _encoded(words: list[list[str]], vocabulary: dict[str, int] | None = None) -> Variables:
    vocabulary = vocabulary or plain.build_vocabulary(words)
    rows = [plain.encode(one, vocabulary) for one in words]
    ids, lengths = torch.tensor(plain.pad(rows)), torch.tensor([len(row) for row in rows])
    return {
        "texts": [" ".join(one) for one in words],
        "words": words,
        "vocabulary": vocabulary,
        "names": list(vocabulary),
        "rows": rows,
        "ids": ids,
        "lengths": lengths,
        "mask": torch.arange(ids.shape[1]) < lengths[:, None],
        "short": int(lengths.argmin()),
        "embedding": nn.Embedding(len(vocabulary), _DIM),
        "lstm": nn.LSTM(_DIM, _DIM, batch_first=True),
    }


def sentences(material: Material, _numbers: Numbers) -> Variables:
    _require(len(material.texts) > 1, tr("two sentences or more"))
    words = [text.split() for text in material.texts]
    shown = [one[:_WORDS] for one in words[:_ROWS]]
    return _encoded(shown) | {"is_excerpt": shown != words}


def ragged_sentences(material: Material, numbers: Numbers) -> Variables:
    variables = sentences(material, numbers)
    if variables["mask"].all():
        # Nothing would be padded, so one sentence gives up its last word.
        first, second, *rest = variables["words"]
        _require(len(second) > 1, tr("sentences of different lengths"))
        return _encoded([first, second[:-1], *rest]) | {"is_excerpt": True}
    return variables


def narrow_sentences(material: Material, numbers: Numbers) -> Variables:
    return _without_longest(ragged_sentences(material, numbers))


def _without_longest(variables: Variables) -> Variables:
    """Only if the rest still differ in length. Half a slide then has room for large type."""
    longest = max(map(len, variables["words"]))
    rest = [one for one in variables["words"] if len(one) < longest]
    if len(set(map(len, rest))) < 2:
        return variables
    # The same ids, so that a word keeps its colour from page to page.
    return _encoded(rest, variables["vocabulary"]) | {"is_excerpt": True}


def sentences_to_shuffle(material: Material, numbers: Numbers) -> Variables:
    """Seeded so that the next shuffle moves something: by chance, a few rows often stay put."""
    variables, generator = _without_longest(sentences(material, numbers)), torch.default_generator

    def moves(size: int, seed: int) -> bool:
        generator.manual_seed(seed)
        return torch.randperm(size).tolist() != list(range(size))

    sizes = variables["ids"].shape
    generator.manual_seed(next(seed for seed in count() if all(moves(one, seed) for one in sizes)))
    return variables


def two_orders(material: Material, _numbers: Numbers) -> Variables:
    """The first two sentences if they hold the same words, or else the first and its reverse."""
    words = [one for text in material.texts if len(set(one := text.split()[:_WORDS])) > 1]
    _require(words, tr("a sentence of two different words or more"))
    first = words[0]
    others = [*words[1:2], first[::-1], first[1:] + first[:1]]
    second = next(one for one in others if one != first and sorted(one) == sorted(first))
    variables = _encoded([first, second])
    return variables | {"ids": variables["ids"][:, 1:-1]}


def corpus(material: Material, _numbers: Numbers) -> Variables:
    _require(len(material.texts) > 1, tr("two sentences or more"))
    return {"texts": material.texts, "words": [text.split() for text in material.texts]}


def labelled(material: Material, numbers: Numbers) -> Variables:
    _require(material.labels, tr("a table of texts with a label column"))
    variables = corpus(material, numbers)
    return variables | {"labels": material.labels, "lengths": list(map(len, variables["words"]))}


def long_series(material: Material, numbers: Numbers) -> Variables:
    least = max(numbers["window"] + numbers["horizon"] + 1, 10)
    need = tr("a series of {} readings or more in a row").format(least)
    _require(len(material.readings) >= least, need)
    readings = torch.tensor(material.readings)
    return {"readings": readings[:, :2], "series": readings[:, 0]}


def short_series(material: Material, numbers: Numbers) -> Variables:
    fits = numbers["window"] + numbers["horizon"] < _READINGS
    _require(fits, tr("a window and a horizon of under {} steps together").format(_READINGS))
    variables = {name: one[:_READINGS] for name, one in long_series(material, numbers).items()}
    return variables | {"is_excerpt": len(material.readings) > _READINGS}


def windows(material: Material, numbers: Numbers) -> Variables:
    """Inputs `x` of one feature, and the reading after each as `y`."""
    variables = short_series(material, numbers | {"horizon": 1})
    spans = variables["series"].unfold(0, numbers["window"] + 1, 1)[..., None]
    return variables | {"x": spans[:, :-1], "y": spans[:, -1]}


def chat(material: Material, _numbers: Numbers) -> Variables:
    """The first chat, up to its first answer."""
    roles = [role for role, _ in material.messages]
    _require("assistant" in roles[1:], tr("a chat with a question and an answer"))
    taken = material.messages[: roles.index("assistant", 1) + 1][-2:]
    messages = [(role, " ".join(text.split()[:_WORDS])) for role, text in taken]
    return {"messages": messages, "is_excerpt": messages != material.messages}
