"""What a feed tells a view about its chats."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple, Protocol

from batchlens.core.arrays import Bools, Ints

if TYPE_CHECKING:
    from batchlens.core.chat.layout import ChatLayout
    from batchlens.core.chat.template import ChatTemplate


@dataclass(frozen=True, eq=False)
class ShownChat:
    """One chat, whole. The arrays have an entry for each token, cut ones included."""

    layout: "ChatLayout"
    line: int
    ids: Ints
    # The letters of the text that each token came from. An added <sos> or <eos> has none.
    starts: Ints
    stops: Ints
    # The number of its turn in `layout.turns`.
    turns: Ints
    trained: Bools
    # The tokens that truncation leaves.
    kept: range


class ChatPiece(NamedTuple):
    """Where a row holds some tokens of a chat."""

    chat: int
    field: str
    tokens: range
    first_step: int


class RoleCount(NamedTuple):
    role: str
    tokens: int
    trained: int
    cut: int


class FedChats(Protocol):
    @property
    def template(self) -> "ChatTemplate": ...

    @property
    def has_template(self) -> bool:
        """False where plain text stands in for the template that the tokenizer lacks."""

    def pieces(self, item: int, width: int) -> Sequence[ChatPiece]:
        """A row holds one chat, or the two of a pair, or all that are packed into it."""

    def shown(self, chat: int, template: str | None = None) -> ShownChat:
        """`template` is Jinja to try in place of the feed's."""

    def role_counts(self) -> Sequence[RoleCount]:
        """Over the whole part."""

    def costs(self) -> Sequence[str]:
        """Sentences on what truncation, packing and the template do to the part."""
