"""What turns ids back into text: a built vocabulary or a subword tokenizer."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol


@dataclass(frozen=True)
class SpecialIds:
    pad: int | None = None
    unknown: int | None = None
    start: int | None = None
    end: tuple[int, ...] = ()
    # Every special id, the ones above included.
    all: frozenset[int] = frozenset()


@dataclass(frozen=True)
class ChatFormat:
    """What a tokenizer says about chats."""

    # Jinja templates by name: "default", and perhaps "tool_use".
    templates: Mapping[str, str] = field(default_factory=dict)
    # What a template may call its special tokens, such as "eos_token", to their text.
    tokens: Mapping[str, str] = field(default_factory=dict)
    # The tokens at which the model stops generating.
    stops: tuple[str, ...] = ()

    @classmethod
    def of(cls, config: Mapping[str, Any]) -> "ChatFormat":
        """From the keys of a tokenizer_config.json, in any of the forms that they have had."""
        stored = config.get("chat_template")
        if isinstance(stored, list):
            stored = {one.get("name"): one.get("template") for one in stored if type(one) is dict}
        templates = stored if isinstance(stored, dict) else {"default": stored}
        templates = {"tool_use": config.get("tool_use_template"), **templates}
        extra = config.get("extra_special_tokens")
        tokens = {
            name: token.get("content") if isinstance(token, dict) else token
            for name, token in {**(extra if isinstance(extra, dict) else {}), **config}.items()
            if name.endswith("_token")
        }
        return cls(_only_texts(templates), _only_texts(tokens))


def _only_texts(values: Mapping[str, Any]) -> dict[str, str]:
    return {name: value for name, value in values.items() if isinstance(value, str)}


def chat_format_of(lexicon: "Lexicon | None") -> ChatFormat:
    """Only trained tokenizers have a `chat_format`. Others just name their start and end."""
    stated: ChatFormat = getattr(lexicon, "chat_format", ChatFormat())
    if lexicon is None:
        return stated
    specials = lexicon.specials
    ids = {"bos": specials.start, "eos": next(iter(specials.end), None), "pad": specials.pad}
    tokens = {f"{kind}_token": lexicon.token(i) for kind, i in ids.items() if i is not None}
    stops = tuple(filter(None, map(lexicon.token, specials.end)))
    return ChatFormat(stated.templates, stated.tokens or _only_texts(tokens), stops)


class Lexicon(Protocol):
    @property
    def specials(self) -> SpecialIds: ...

    def __len__(self) -> int: ...

    def token(self, token_id: int) -> str | None:
        """The token's text, or None for an id outside the table."""

    def decode(self, ids: Sequence[int]) -> str: ...


class Subwords(Lexicon, Protocol):
    """A trained tokenizer, which brings its own vocabulary."""

    @property
    def name(self) -> str: ...

    @property
    def prefix(self) -> tuple[int, ...]:
        """The ids that the tokenizer puts before a text, such as [CLS]."""

    @property
    def suffix(self) -> tuple[int, ...]: ...

    def tokens(self) -> list[str]:
        """Every token's text, by id."""

    def encode(self, texts: list[str]) -> list[list[int]]:
        """The ids of each text, with nothing added, padded or cut."""

    def spans(self, text: str) -> list[tuple[int, int]]:
        """The characters of `text` that each of its tokens came from."""
