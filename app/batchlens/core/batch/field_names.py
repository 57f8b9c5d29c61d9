"""What a field's name says about its role."""

import functools
import re
from collections.abc import Sequence

from batchlens.core.batch import Role


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


_DECODER = _set("decoder dec tgt trg")
_TARGET = _set("label labels target targets y ys tag tags class classes future output outputs")
_TARGET_FILLER = _set("id ids lm mlm ner pos token tokens value values seq batch true next")
_LOSS = _set("loss completion assistant response action answer")
_MASK = _set("mask masks")
_ABOUT_PADDING = _set(
    "attention attn att padding pad padded key src source input inputs x encoder enc seq "
    "sequence token tokens text causal valid keep ignore observed past 4d is real step time"
)
_LENGTH = _set("length lengths len lens seqlen seqlens")
_ID = _set("id ids idx token tokens")
_INPUT = _set(
    "x xs src source input inputs text seq seqs sequence sequences data feature features past "
    "history context window windows series value values encoder enc prompt batch word words embeds"
)
_SEGMENT = _set("segment segments seg segmentation doc document documents")
_BYSTANDER = _set("type types shift weight weights index offset mark bias")
_SIDES = _set("chosen rejected j k a b w l pos neg positive negative anchor left right")
_POSITION = _set("position positions")


@functools.lru_cache(maxsize=4096)
def words_of(name: str) -> frozenset[str]:
    """The words of the last part of a dotted name; none for a tuple's numbered part."""
    spaced = re.sub(r"([a-z])([A-Z])", r"\1 \2", name.rpartition(".")[2])
    return frozenset(word for word in re.findall(r"[^\W_]+", spaced.lower()) if not word.isdigit())


def is_label_name(name: str) -> bool:
    words = words_of(name)
    return bool(words & _TARGET) and words <= _TARGET | _TARGET_FILLER


def names_padding(name: str) -> bool:
    """Whether a mask of this name is, by convention, true on padding."""
    return bool(words_of(name) & {"padding", "pad", "padded", "ignore"})


@functools.lru_cache(maxsize=4096)
def role_by_name(name: str) -> Role | None:
    """The family that the name points to, OTHER for a known bystander, None if it says nothing.

    VALUES stands for any input, LABELS for any target and MASK for any mask over the inputs.
    """
    words = words_of(name)
    if "cu" in words or words & {"boundaries", "cuseqlens"}:
        return Role.BOUNDARIES
    if words & _MASK or words in ({"is", "pad"}, {"is", "padding"}):
        return _mask_role(words - _MASK)
    if words & _LENGTH:
        return Role.LENGTHS if words <= _LENGTH | _ABOUT_PADDING else Role.OTHER
    if words & _POSITION or words == {"pos", "ids"}:
        return Role.POSITIONS if words <= _POSITION | _ID | _INPUT | {"pos"} else Role.OTHER
    if words & _SEGMENT or words in ({"seq", "idx"}, {"sequence", "id"}, {"seq", "id"}):
        return Role.SEGMENTS if not words & (_DECODER | _TARGET) else Role.OTHER
    return _content_role(name, words)


def _mask_role(words: frozenset[str]) -> Role:
    if words & _DECODER:
        return Role.DECODER_MASK
    if words & (_LOSS | _TARGET):
        return Role.LOSS_MASK
    return Role.MASK if words <= _ABOUT_PADDING else Role.OTHER


def _content_role(name: str, words: frozenset[str]) -> Role | None:
    if words == {"prev", "output", "tokens"}:  # fairseq
        return Role.DECODER_IDS
    if words & _DECODER:
        return Role.LABELS if words & (_TARGET | {"out"}) - {"target"} else Role.DECODER_IDS
    if is_label_name(name):
        return Role.LABELS
    if words & _BYSTANDER:
        return Role.OTHER
    if words == {"word", "ids"}:  # a tokenizer's map from tokens to words
        return Role.OTHER
    if words and words <= _ID | _INPUT:
        return Role.IDS if words & _ID else Role.VALUES
    return None


def is_input_ids(name: str) -> bool:
    """Such as `input_ids`, `chosen_input_ids` or `input_ids_chosen`."""
    _, found, suffix = name.partition("input_ids")
    return bool(found) and words_of(suffix) <= _SIDES


def affixes_of(name: str) -> tuple[str, str]:
    """What stands before and after `input_ids`, and so around the names that go with it."""
    prefix, _, suffix = name.partition("input_ids")
    return prefix, suffix


def streams_of(names: Sequence[str]) -> list[list[int]]:
    """Which fields belong together, where a batch holds `chosen_*` and `rejected_*` or the like."""
    affixes = [
        affixes_of(name)
        for name in names
        if is_input_ids(name) and not words_of(name) & (_DECODER | _TARGET)
    ]
    if len(affixes) < 2:
        return [list(range(len(names)))]
    streams: dict[tuple[str, str], list[int]] = {pair: [] for pair in affixes}
    for index, name in enumerate(names):
        fitting = [pair for pair in affixes if name.startswith(pair[0]) and name.endswith(pair[1])]
        streams[max(fitting, key=lambda pair: len("".join(pair)), default=affixes[0])].append(index)
    return list(streams.values())
