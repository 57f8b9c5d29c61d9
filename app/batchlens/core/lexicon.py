"""What turns ids back into text: a built vocabulary or a subword tokenizer."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol


@dataclass(frozen=True)
class SpecialIds:
    pad: int | None = None
    unknown: int | None = None
    start: int | None = None
    end: tuple[int, ...] = ()
    # Every special id, the ones above included.
    all: frozenset[int] = frozenset()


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
