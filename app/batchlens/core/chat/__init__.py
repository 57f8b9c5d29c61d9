"""A chat, in the form that chat templates take."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

Message = Mapping[str, Any]

ANSWER_ROLES = ("assistant", "model")
KNOWN_ROLES = (*ANSWER_ROLES, "system", "developer", "user", "tool", "function", "ipython")
DATA_VARIABLES = ("tools", "documents")
# The first is the usual name, and gpt-oss templates read the second.
REASONING_KEYS = ("reasoning_content", "thinking", "reasoning")
_DETAIL_KEYS = ("id", "tool_call_id", "name", "arguments")


@dataclass(frozen=True)
class Chat:
    messages: Sequence[Message]
    # What the template gets beside the messages, such as `tools`.
    variables: Mapping[str, Any] = field(default_factory=dict)
    # Answers before this message are part of a prompt, and are not trained.
    prompt_length: int = 0

    def with_texts(self, change: Callable[[str, int], str], names: bool = False) -> "Chat":
        """A copy in which `change` has replaced each text, given the number of its message.

        With `names`, the name of each tool that is called counts as a text.
        """
        messages = []
        for number, message in enumerate(self.messages):
            copy = dict(message)
            for key in (*REASONING_KEYS, "content"):
                if key in copy:
                    copy[key] = _changed(copy[key], change, number)
            if names and "function_call" in copy:
                copy["function_call"] = _renamed(copy["function_call"], change, number)
            if names and isinstance(copy.get("tool_calls"), list):
                copy["tool_calls"] = [_renamed(one, change, number) for one in copy["tool_calls"]]
            messages.append(copy)
        return replace(self, messages=messages)

    def with_details(self, change: Callable[[Any], Any]) -> "Chat":
        """A copy in which `change` has replaced what differs between chats that call tools: each
        tool, and the ids, names and arguments of the calls. Each is a text or a dict, not empty.
        """
        if not any(message.get("tool_calls") for message in self.messages):
            return self

        def detail(value: Any) -> Any:
            is_filled = value.strip() if type(value) is str else type(value) is dict and value
            return change(value) if is_filled else value

        def within(value: Any, key: str = "function") -> Any:
            if key in _DETAIL_KEYS:
                return detail(value)
            if key in ("tool_calls", "tools") and type(value) is list:
                return [*map(detail if key == "tools" else within, value)]
            if key == "function" and type(value) is dict:
                return {name: within(inner, name) for name, inner in value.items()}
            return value

        return Chat([*map(within, self.messages)], within(self.variables), self.prompt_length)

    def unknown_roles(self) -> list[str]:
        return [message["role"] for message in self.messages if message["role"] not in KNOWN_ROLES]

    def answers(self) -> list[int]:
        return [n for n, message in enumerate(self.messages) if message["role"] in ANSWER_ROLES]

    def trained_messages(self) -> list[int]:
        """The answers that may be trained. OpenAI's files exclude one with a weight of 0."""
        own = (number for number in self.answers() if number >= self.prompt_length)
        return [number for number in own if self.messages[number].get("weight") != 0]


class HollowDict(dict[str, None]):
    """Stands for any dict that is not empty. Its one key stands for that dict in JSON."""


def shared_length(one: Sequence[object], other: Sequence[object]) -> int:
    """How many items two sequences have in common at their start."""
    differences = (i for i, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    return next(differences, min(len(one), len(other)))


def _changed(content: Any, change: Callable[[str, int], str], number: int) -> Any:
    if isinstance(content, str):
        return change(content, number) if content.strip() else content
    if isinstance(content, list):
        return [_changed(part, change, number) for part in content]
    if isinstance(content, dict) and isinstance(content.get("text"), str):
        return {**content, "text": _changed(content["text"], change, number)}
    return content


def _renamed(call: Any, change: Callable[[str, int], str], number: int) -> Any:
    if isinstance(call, dict) and isinstance(call.get("function"), dict):
        return {**call, "function": _renamed(call["function"], change, number)}
    if isinstance(call, dict) and isinstance(call.get("name"), str):
        return {**call, "name": _changed(call["name"], change, number)}
    return call
