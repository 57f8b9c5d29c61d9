"""A chat template, which gives the same text as `apply_chat_template` in transformers.

Jinja is imported on the first rendering, so that data without chats does not wait for it.
"""

import functools
import re
import traceback
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from batchlens.core.chat import REASONING_KEYS, Chat, Message
from batchlens.core.errors import InputError
from batchlens.core.lexicon import ChatFormat

if TYPE_CHECKING:
    import jinja2

    from batchlens.core.chat.sandbox import Sandbox

LONGEST_TEMPLATE = 200_000
_GENERATION = re.compile(r"\{%[-+]?\s*generation\s*[-+]?%\}")


class ChatRefused(InputError):
    """The template cannot render this chat, though it may render others."""


@dataclass(frozen=True)
class ChatTemplate:
    source: str
    # The variables that name special tokens, such as ("eos_token", "</s>").
    tokens: tuple[tuple[str, str], ...] = ()
    # The tokens at which the model stops generating.
    stops: tuple[str, ...] = ()
    # A tokenizer can have a second template, for chats that come with tools.
    source_for_tools: str | None = None

    @classmethod
    def of(cls, format: ChatFormat, source: str | None = None) -> "ChatTemplate | None":
        """A tokenizer's template, or `source` with that tokenizer's special tokens."""
        tokens = tuple(format.tokens.items())
        if source is not None:
            return cls(source, tokens, format.stops)
        own = format.templates.get("default") or format.templates.get("tool_use")
        return cls(own, tokens, format.stops, format.templates.get("tool_use")) if own else None

    def source_for(self, chat: Chat) -> str:
        return (self.source_for_tools if "tools" in chat.variables else None) or self.source

    def has_generation_block(self, chat: Chat) -> bool:
        return _has_generation_block(self.source_for(chat))

    def render(
        self,
        chat: Chat,
        add_generation_prompt: bool = False,
        generation_marks: tuple[str, str] = ("", ""),
        sandbox: "Callable[[], Sandbox] | None" = None,
    ) -> str:
        """`generation_marks` go around each generation block."""
        from batchlens.core.chat.sandbox import (
            GENERATION_END,
            GENERATION_START,
            LimitReached,
            limited,
        )

        compiled = _compiled(self.source_for(chat), sandbox)
        variables = {
            "tools": None,
            "documents": None,
            **dict(self.tokens),
            **chat.variables,
            "messages": [*map(with_reasoning_aliases, chat.messages)],
            "add_generation_prompt": add_generation_prompt,
            GENERATION_START: generation_marks[0],
            GENERATION_END: generation_marks[1],
        }
        try:
            with limited():
                text = compiled.render(variables)
            text.encode()
        except LimitReached as limit:
            raise InputError(f"The chat template {limit}.") from None
        except Exception as error:  # a template can raise whatever Python can
            raise ChatRefused(f"The chat template {_complaint(error)}") from None
        return text


def with_reasoning_aliases(message: Message) -> Mapping[str, Any]:
    for key in REASONING_KEYS:
        if key in message:
            return {"thinking": message[key], **message, "reasoning_content": message[key]}
    return message


@functools.lru_cache(maxsize=8)
def _has_generation_block(source: str) -> bool:
    return bool(_GENERATION.search(re.sub(r"(?s)\{#.*?(#\}|\Z)", "", source)))


@functools.lru_cache(maxsize=8)
def _compiled(source: str, sandbox: "Callable[[], Sandbox] | None") -> "jinja2.Template":
    import jinja2

    from batchlens.core.chat.sandbox import LimitReached, Sandbox

    if len(source) > LONGEST_TEMPLATE:
        raise InputError(f"The chat template is longer than {LONGEST_TEMPLATE:,} characters.")
    try:
        return (sandbox or Sandbox)().compiled(source)
    except jinja2.TemplateSyntaxError as error:
        cause = f"on its line {error.lineno}: {str(error.message).removesuffix('.'):.200}"
    except LimitReached as limit:
        raise InputError(f"The chat template {limit}.") from None
    except (RecursionError, SyntaxError, ValueError, MemoryError) as error:
        cause = f"({error!s:.100})"
    raise InputError(f"The chat template is not valid Jinja {cause}.")


def _complaint(error: Exception) -> str:
    import jinja2

    frames = traceback.extract_tb(error.__traceback__)
    lines = [frame.lineno for frame in frames if frame.filename == "<template>"]
    where = f" on its line {lines[-1]}" if lines else ""
    if isinstance(error, RecursionError):
        return f"calls itself without end{where}."
    said = str(error)[:300].rstrip(". ")
    if type(error) is jinja2.TemplateError:
        return f"refuses the chat: “{said}”."
    return f"fails{where}: {said}."
