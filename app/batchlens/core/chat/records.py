"""From a record of a data set to a chat: messages, ShareGPT, Alpaca, prompts, pairs and more."""

import ast
import json
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from batchlens.core.chat import DATA_VARIABLES, Chat, Message, shared_length

Record = Mapping[str, Any]

_SPEAKER_KEYS = ("role", "from", "speaker")
_CONTENT_KEYS = ("content", "value", "parts", "text")
_SILENT_KEYS = (*_CONTENT_KEYS, "tool_calls", "function_call")
# ShareGPT's names. A message that says "role" and "content" goes to the template as it is.
_ROLES = {
    **dict.fromkeys(["human", "user", "prompter"], "user"),
    **dict.fromkeys(["gpt", "chatgpt", "assistant", "model", "bot", "bard", "bing"], "assistant"),
    **dict.fromkeys(["observation", "tool", "function_response"], "tool"),
    "system": "system",
}
_SYSTEM_KEYS = ("system", "system_prompt")
_PROMPT_KEYS = ("prompt", "instruction", "query", "question", "input")
# Alpaca's and Dolly's second part of an instruction.
_DETAIL_KEYS = ("input", "context")
_ANSWER_KEYS = ("completion", "output", "response")
LABEL_KEYS = ("label", "kto_tag")
_OTHER_KEYS = ("chosen", "rejected", "messages", "conversations", "chat_template_kwargs")
# Of the other keys, only those that hold a list can matter.
READ_KEYS = frozenset().union(
    _SYSTEM_KEYS, _PROMPT_KEYS, _DETAIL_KEYS, _ANSWER_KEYS, LABEL_KEYS, DATA_VARIABLES, _OTHER_KEYS
)
# Python's parser takes a hundred times the size of its input.
_LONGEST_LITERAL = 5_000_000
# Anthropic's HH data set spells a whole chat as one text.
_SPELLED_TURN = re.compile(r"\n\n(Human|Assistant): ?")


class Example(NamedTuple):
    # One chat, or the chosen one and the rejected one.
    chats: Sequence[Chat]
    # Whether the answer is a good one, as KTO wants it.
    label: bool | None
    # The record's keys that went into it.
    keys: Sequence[str]
    # The record held a list of turns, and not only texts.
    has_turns: bool


def example_of(record: Any) -> Example | None:
    """None if the record is no chat."""
    if isinstance(record, list):
        record = {"messages": record}
    if not isinstance(record, dict):
        return None
    fields = _Fields(record)
    sides = fields.sides()
    answer = [] if sides else fields.turns(_ANSWER_KEYS, "assistant")
    prompt = fields.prompt()
    if sides and sides[0][0]["role"] in ("system", "user"):
        # UltraFeedback has whole chats as its sides, and repeats the prompt beside them.
        is_repeat = prompt and (prompt[-1]["role"] == "user" or prompt[0] in sides[0])
        prompt = [] if is_repeat else prompt
    if not (sides or (prompt and (answer or fields.has_turns))):
        return None
    if not any(message["role"] == "system" for message in [*prompt, *(sides or [[]])[0]][:1]):
        prompt = fields.turns(_SYSTEM_KEYS, "system") + prompt
    variables = fields.variables()
    prompt_length = len(prompt) if answer else 0
    if sides:
        shared = shared_length(sides[0][:-1], sides[1][:-1])
        prompt_length = len(prompt) + shared
    chats = [Chat(prompt + side, variables, prompt_length) for side in sides or [answer]]
    label = None if sides else fields.label()
    return Example(chats, label, fields.used, fields.has_turns)


class _Fields:
    """A record, and which of its keys have been read."""

    def __init__(self, record: Record) -> None:
        self._record = record
        self.used: list[str] = []
        self.has_turns = False

    def turns(self, keys: Sequence[str], role: str | None = None) -> list[Message]:
        """From the first of the keys that has any. With a `role`, a text is one turn of it."""
        for key in keys:
            value = self._record.get(key)
            if value is None or key in self.used:
                continue
            if messages := _messages(value):
                self.has_turns = True
            elif (
                role
                and isinstance(value, str | int | float)
                and (value != "" or role == "assistant")
            ):
                messages = [{"role": role, "content": str(value)}]
            if messages:
                self.used.append(key)
                return messages
        return []

    def sides(self) -> list[list[Message]]:
        if self._record.get("chosen") is None or self._record.get("rejected") is None:
            return []
        sides = [self.turns([key], "assistant") for key in ("chosen", "rejected")]
        return sides if all(sides) else []

    def prompt(self) -> list[Message]:
        listed = [key for key, value in self._record.items() if _is_list(value)]
        listed.sort(key=lambda key: key not in ("prompt", *_OTHER_KEYS))
        messages = self.turns(listed)
        if messages and self.used[-1] != "history":
            return messages
        asked = self.turns(_PROMPT_KEYS, "user")
        if len(asked) == 1 and (detail := self.turns(_DETAIL_KEYS, "user")):
            asked = [{**asked[0], "content": f"{asked[0]['content']}\n{detail[0]['content']}"}]
        return (messages or self._history()) + asked

    def _history(self) -> list[Message]:
        """Alpaca's earlier questions and answers, in pairs."""
        history = self._record.get("history")
        if not (type(history) is list and all(type(p) is list and len(p) == 2 for p in history)):
            return []
        self.used.append("history")
        roles = ("user", "assistant")
        return [{"role": roles[i], "content": str(pair[i])} for pair in history for i in (0, 1)]

    def variables(self) -> dict[str, Any]:
        variables: dict[str, Any] = {}
        for key in (*DATA_VARIABLES, "chat_template_kwargs"):
            value = unspelled(self._record.get(key))
            if value and isinstance(value, list if key in DATA_VARIABLES else dict):
                variables |= {key: value} if key in DATA_VARIABLES else value
                self.used.append(key)
        return variables

    def label(self) -> bool | None:
        for key in LABEL_KEYS:
            if isinstance(value := self._record.get(key), int) and value in (0, 1):
                self.used.append(key)
                return bool(value)
        return None


def _is_list(value: Any) -> bool:
    return type(value) is list or (type(value) is str and value.startswith("["))


def unspelled(value: Any) -> Any:
    """Tables hold what has no fixed shape as text: JSON, or a list as Python or NumPy print it."""
    if not (isinstance(value, str) and value.startswith(("[", "{"))):
        return value
    with suppress(ValueError, RecursionError):
        return json.loads(value)
    if value.startswith(("[{'", "{'")) and len(value) < _LONGEST_LITERAL:
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            # Through JSON, which refuses the sets and bytes that a literal can also hold.
            return json.loads(json.dumps(ast.literal_eval(value.replace("}\n {", "}, {"))))
    return value


def _messages(value: Any) -> list[Message]:
    """Nothing, unless every item is a message and some have a role that chats have."""
    if isinstance(value, str) and value.startswith("["):
        value = unspelled(value)
    if isinstance(value, str):
        first, *rest = _SPELLED_TURN.split(value)
        pairs = zip(rest[::2], rest[1::2], strict=True)
        return [] if first else [{"role": _ROLES[r.lower()], "content": text} for r, text in pairs]
    items = [*map(unspelled, value if type(value) is list else [value])]
    found = [message for message in map(_message, items) if message]
    is_chat = any(message["role"].lower() in _ROLES for message in found)
    return found if is_chat and len(found) == len(items) and max(map(len, items)) > 1 else []


def _message(item: Any) -> Message | None:
    if not isinstance(item, dict):
        return None
    message = {key: value for key, value in item.items() if value is not None}
    speaker = next((key for key in _SPEAKER_KEYS if isinstance(message.get(key), str)), None)
    said = next((key for key in _CONTENT_KEYS if key in message), None)
    # A table or a writer that drops nulls leaves only the speaker of a silent turn.
    is_silent = len(item) == 1 or not item.keys().isdisjoint(_SILENT_KEYS)
    if speaker is None or (said is None and not is_silent):
        return None
    if speaker == "role" and said in ("content", None):
        return message
    name, content = message.pop(speaker), message.pop(said or "", "")
    if said == "parts" and type(content) is list:
        content = [{"type": "text", **p} if type(p) is dict and "text" in p else p for p in content]
    if name == "function_call" and isinstance(called := unspelled(content), dict | list):
        functions = called if isinstance(called, list) else [called]
        calls = [{"type": "function", "function": function} for function in functions]
        return {**message, "role": "assistant", "content": "", "tool_calls": calls}
    return {**message, "role": _ROLES.get(name.lower(), name), "content": content}
