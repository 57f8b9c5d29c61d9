"""What a field's name says about its role."""

import functools
import re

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
_BYSTANDER = _set("type types shift weight weights index offset mark bias special global")
_SIDES = _set("chosen rejected j k a b w l pos neg positive negative anchor left right")
_POSITION = _set("position positions")


@functools.lru_cache(maxsize=4096)
def words_of(name: str) -> frozenset[str]:
    """The words of the last part of a dotted name; none for a tuple's numbered part."""
    spaced = re.sub(r"([a-z])([A-Z])", r"\1 \2", name.rpartition(".")[2])
    return frozenset(word for word in re.findall(r"[^\W_]+", spaced.lower()) if not word.isdigit())


def is_label_name(name: str) -> bool:
    return role_by_name(name) is Role.LABELS


def names_tags(name: str) -> bool:
    """Such as `pos_tags`, which one model predicts and another takes as an input."""
    words = words_of(name)
    return bool(words & {"tag", "tags"}) and not words & (_TARGET - {"tag", "tags"})


def names_padding(name: str) -> bool:
    """Whether a mask of this name is, by convention, true on padding."""
    return bool(words_of(name) & {"padding", "pad", "padded", "ignore"})


@functools.lru_cache(maxsize=4096)
def role_by_name(name: str, beside: str = "") -> Role | None:
    """The family that the name points to, OTHER for a known bystander, None if it says nothing.

    VALUES stands for any input, LABELS for any target and MASK for any mask over the inputs.
    The words of the token ids that it stands `beside` only say whose it is.
    """
    words = words_of(name)
    if is_input_ids(name) and not words & (_DECODER | _TARGET):
        return Role.IDS
    if words_of(beside) & _ID:
        words = words - (words_of(beside) - _ID - _MASK - _TARGET) or words
    if "cu" in words or words & {"boundaries", "cuseqlens"}:
        return Role.BOUNDARIES
    if words & _MASK or words in ({"is", "pad"}, {"is", "padding"}):
        return _mask_role(words - _MASK)
    if words & _LENGTH:
        return Role.LENGTHS if words <= _LENGTH | _ABOUT_PADDING else Role.OTHER
    if words & _POSITION or words == {"pos", "ids"}:
        return Role.POSITIONS if words <= _POSITION | _ID | _INPUT | {"pos"} else Role.OTHER
    if words & _SEGMENT or words in (
        {"seq", "idx"},
        {"sequence", "id"},
        {"sequence", "ids"},
        {"seq", "id"},
    ):
        return Role.SEGMENTS if not words & (_DECODER | _TARGET) else Role.OTHER
    return _content_role(words)


def _mask_role(words: frozenset[str]) -> Role | None:
    if words & _DECODER:
        return Role.DECODER_MASK
    if words & (_LOSS | _TARGET):
        return Role.LOSS_MASK
    if words <= _ABOUT_PADDING:
        return Role.MASK
    return Role.OTHER if words & _BYSTANDER else None


def _content_role(words: frozenset[str]) -> Role | None:
    if words == {"prev", "output", "tokens"}:  # fairseq
        return Role.DECODER_IDS
    if words & _DECODER:
        return Role.LABELS if words & (_TARGET | {"out"}) - {"target"} else Role.DECODER_IDS
    if words & _TARGET and words <= _TARGET | _TARGET_FILLER:
        return Role.LABELS
    # `word_ids` is a tokenizer's map from tokens to words.
    if words & _BYSTANDER or words == {"word", "ids"}:
        return Role.OTHER
    if words and words <= _ID | _INPUT:
        return Role.IDS if words & _ID else Role.VALUES
    return None


def is_input_ids(name: str) -> bool:
    """Such as `input_ids`, `chosen_input_ids`, `input_ids_chosen` or `chosen_ids`."""
    _, found, suffix = name.partition("input_ids")
    return words_of(suffix) <= _SIDES if found else name.endswith(("chosen_ids", "rejected_ids"))


def shared_words(name: str, other: str) -> int:
    """How many words or numbers two names share, other than those that any input may have."""
    one, two = (re.findall(r"[^\W_]+", each.lower()) for each in (name, other))
    stems = {word.removesuffix("s") for word in two} - _ID - {"input"}
    return len({word.removesuffix("s") for word in one} & stems)
