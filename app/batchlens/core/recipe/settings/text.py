"""From text to padded rows of ids."""

from dataclasses import dataclass
from typing import Literal, get_args

from batchlens.core.recipe.settings.declaration import Kind, setting

BUILT_IN_TOKENIZERS = ("whitespace", "words", "characters")
Special = Literal["pad", "unk", "sos", "eos", "none"]
SPECIALS: tuple[Special, ...] = get_args(Special)[:-1]
TrainOn = Literal["answers", "last-answer", "all"]


@dataclass(frozen=True)
class Tokenizing:
    TITLE = "Tokens"
    KINDS = (Kind.TEXT,)

    tokenizer: str | None = setting(
        None,
        "Tokenizer",
        "whitespace (the default), words, characters, a tokenizer.json or a Hugging Face name",
        kinds=(Kind.TEXT, Kind.BATCHES),
        unset="none",
        is_path=True,
    )
    lowercase: bool = setting(False, "Lowercase", "lower-case the text before splitting it")

    @property
    def is_subword(self) -> bool:
        return self.tokenizer is not None and self.tokenizer not in BUILT_IN_TOKENIZERS


@dataclass(frozen=True)
class Chatting:
    TITLE = "Chat"
    KINDS = (Kind.TEXT,)

    chat_template: str | None = setting(
        None,
        "Chat template",
        "a Jinja template in place of the tokenizer's: a file, the template itself, or none",
        unset="the tokenizer's",
        is_path=True,
    )
    train_on: TrainOn = setting(
        "answers",
        "Train on",
        "which tokens get a label: each answer and its end token, only the last answer, or all",
    )


def is_jinja(value: str) -> bool:
    """Whether a setting holds a template itself, and not the name of a file."""
    return "{{" in value or "{%" in value


@dataclass(frozen=True)
class VocabularyRules:
    TITLE = "Vocabulary"
    KINDS = (Kind.TEXT,)

    specials: tuple[Special, ...] = setting(
        SPECIALS,
        "Special tokens",
        "which special tokens exist, in the order of their ids: some of pad,unk,sos,eos, or none",
        unset="none",
        is_rare=True,
    )
    vocabulary_order: Literal["code-point", "frequency", "first-seen"] = setting(
        "code-point", "Sort ids by", "the order of the ids after the special tokens"
    )
    top_k: int | None = setting(
        None, "Max size", "keep only the K commonest tokens", unset="all", minimum=1
    )
    min_count: int = setting(
        1, "Min frequency", "drop tokens seen fewer times", minimum=1, is_rare=True
    )
    vocabulary_from: str | None = setting(
        None,
        "Built from",
        'build the vocabulary from another corpus, or load a saved one or a {"token": id} file',
        unset="training part",
        is_path=True,
        is_rare=True,
    )

    @property
    def special_names(self) -> tuple[str, ...]:
        return tuple(name for name in dict.fromkeys(self.specials) if name != "none")


@dataclass(frozen=True)
class Padding:
    TITLE = "Padding"
    KINDS = (Kind.TEXT,)

    sos: bool = setting(True, "Add <sos>", "start each row with the start token")
    eos: bool = setting(True, "Add <eos>", "end each row with the end token")
    max_length: int | None = setting(
        None,
        "Max length",
        "pad and cut every row to this length, special tokens included; a stream's block size",
        unset="no limit",
        minimum=1,
    )
    pack: Literal["none", "wrapped", "best-fit"] = setting(
        "none",
        "Packing",
        "fill rows of the max length with examples: end to end (wrapped), or whole (best-fit)",
    )
    pad_to: Literal["max-length", "longest"] = setting(
        "max-length",
        "Pad to",
        "with a max length: pad to it, or only to the batch's longest row",
        shown_if=lambda padding: padding.max_length is not None or padding.pack != "none",
    )
    pad_multiple: int = setting(
        1, "Pad to multiple of", "round the padded length up to a multiple", minimum=1, is_rare=True
    )
    pad_side: Literal["right", "left"] = setting("right", "Padding side", "where padding goes")
    cut_side: Literal["right", "left"] = setting(
        "right",
        "Truncation side",
        "which end of a long row is lost",
        shown_if=lambda padding: padding.cuts_rows,
    )
    keep_eos: bool = setting(
        False,
        "Keep <eos> when truncating",
        "end a cut row with the end token",
        shown_if=lambda padding: padding.cuts_rows,
    )

    @property
    def cuts_rows(self) -> bool:
        return self.pack == "best-fit" or (self.max_length is not None and self.pack == "none")
