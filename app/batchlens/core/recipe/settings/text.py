"""From text to padded rows of ids."""

from dataclasses import dataclass
from typing import Literal

from batchlens.core.recipe.settings.declaration import Kind, setting

BUILT_IN_TOKENIZERS = ("whitespace", "words", "characters")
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
    lowercase: bool = setting(False, "Lower-case", "lower-case the text before splitting it")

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

    vocabulary_order: Literal["code-point", "frequency"] = setting(
        "code-point", "Order", "the order of the ids after the four special tokens"
    )
    top_k: int | None = setting(
        None, "Top K", "keep only the K commonest tokens", unset="all", minimum=1
    )
    min_count: int = setting(1, "Min count", "drop tokens seen fewer times", minimum=1)
    vocabulary_from: str | None = setting(
        None,
        "From",
        "build the vocabulary from another corpus, or load a saved one",
        unset="training part",
        is_path=True,
    )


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
        "Pack",
        "fill rows of the max length with examples: end to end (wrapped), or whole (best-fit)",
    )
    pad_to: Literal["max-length", "longest"] = setting(
        "max-length",
        "Pad to",
        "with a max length: pad to it, or only to the batch's longest row",
        shown_if=lambda padding: padding.max_length is not None or padding.pack != "none",
    )
    pad_multiple: int = setting(
        1, "Multiple of", "round the padded length up to a multiple", minimum=1
    )
    pad_side: Literal["right", "left"] = setting("right", "Pad side", "where padding goes")
    cut_side: Literal["right", "left"] = setting(
        "right",
        "Cut side",
        "which end of a long row is lost",
        shown_if=lambda padding: padding.cuts_rows,
    )
    keep_eos: bool = setting(
        False,
        "Keep <eos> when cutting",
        "end a cut row with the end token",
        shown_if=lambda padding: padding.cuts_rows,
    )

    @property
    def cuts_rows(self) -> bool:
        return self.pack == "best-fit" or (self.max_length is not None and self.pack == "none")
