"""The text that a template puts around turns, learned by rendering chats of sentinels."""

import functools
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from batchlens.core.chat import Chat, Message, shared_length
from batchlens.core.chat.template import ChatRefused, ChatTemplate

# Such as <|im_end|>, </s> and [/INST].
MARKER = re.compile(r"<[^<>\s]{1,40}>|\[/?[A-Z_]{2,30}\]")
_SENTINEL = re.compile(r"Zq[a-z]+Zq")
_TOOL, _CALL_ID = "zqtool", "call00001"
_CALL = {"id": _CALL_ID, "type": "function", "function": {"name": _TOOL, "arguments": {}}}


@dataclass(frozen=True)
class TurnMarkers:
    # For each role that the template tells apart, the texts that can open its turn, surest first.
    headers: Mapping[str, tuple[str, ...]]
    # The text on each side of the role, where a header spells out whatever role it is given.
    around_role: tuple[str, str] | None
    # What ends a turn, such as "<|im_end|>", and those of them that end an answer.
    ends: tuple[str, ...]
    answer_ends: tuple[str, ...]

    @functools.cached_property
    def end_pattern(self) -> re.Pattern[str]:
        return any_of(self.ends)


def any_of(texts: Iterable[str]) -> re.Pattern[str]:
    """Matches the longest of them, and nothing if there are none."""
    return re.compile("|".join(map(re.escape, sorted(texts, key=len, reverse=True))) or "(?!)")


@functools.lru_cache(maxsize=4)
def learn_markers(template: ChatTemplate) -> TurnMarkers:
    """Whatever the template refuses to render is left unknown."""
    asked, prompted = _gaps(template, "user"), _gaps(template, "user", prompt=True)
    chat = _gaps(template, "user", "assistant", "user", "assistant")
    chat = chat if len(chat) == 5 else []
    question_end = _end_in(asked[-1]) if asked else ""
    answer_ends = _answer_ends(template, chat, question_end)
    ends = _distinct(*answer_ends, question_end)
    prompt = prompted[-1][_shared_start(asked[-1], prompted[-1]) :] if asked and prompted else ""
    headers = {
        "assistant": _answer_headers(template, chat, prompt, ends),
        "user": _distinct(_header_in(chat[2], ends)) if chat else (),
        "tool": _distinct(_tool_header(template, ends)),
        "system": (),
    }
    instructed = _gaps(template, "system", "user")[:1]
    before, role, after = "".join(headers["user"]).partition("user")
    if role and before and after and f"{before}system{after}" in "".join(instructed):
        headers["system"] = (f"{before}system{after}",)
        return TurnMarkers(headers, (before, after), ends, answer_ends)
    if instructed and instructed != asked[:1]:
        header = instructed[0].removeprefix(dict(template.tokens).get("bos_token", "")).lstrip()
        # Some templates go on with a system prompt of their own.
        marked = re.match(rf"(?:(?:{MARKER.pattern})\n*)+(?!\w+:)", header)
        headers["system"] = _distinct(marked[0] if marked else header)
    return TurnMarkers(headers, None, ends, answer_ends)


def _answer_ends(template: ChatTemplate, chat: list[str], question_end: str) -> tuple[str, ...]:
    answered = _gaps(template, "user", "assistant")
    closing = answered[-1].strip() if answered else ""
    between = chat[2].lstrip() if chat else ""
    # Cohere closes an answer with two markers, and gpt-oss the last in another way than the rest.
    ends = [closing if between.startswith(closing) else "", _end_in(closing), *template.stops]
    ends.append(question_end if between.startswith(question_end) else "")
    after_call = "".join(_gaps(template, "user", "call")[-1:]).partition(_TOOL)[2]
    if closing and not any_of(_distinct(*ends)).search(after_call):
        ends += MARKER.findall(after_call)[-1:]
    return _distinct(*ends)


def _answer_headers(
    template: ChatTemplate, chat: list[str], prompt: str, ends: tuple[str, ...]
) -> tuple[str, ...]:
    gaps = chat[1::2] or _gaps(template, "user", "assistant")[1:-1]
    rests = [_after_end(gap, ends) for gap in gaps]
    # An answer with no reasoning, or an earlier one, may have only the start of the prompt.
    prompt = prompt.lstrip()
    partial = [prompt[: _shared_start(prompt, rest)] for rest in rests]
    headers = _distinct(prompt, *partial) or _distinct(*rests)
    if not headers:
        # Mistral has no header: an answer follows [/INST], or the end of a tool's result.
        resumed = "".join(_gaps(template, "user", "call", "tool", prompt=True)[-1:])
        closers = [end for end in MARKER.findall(resumed)[-1:] if end not in ends]
        headers = _distinct(*gaps, *map(str.strip, gaps), *closers)
    return tuple(sorted(headers, key=len, reverse=True))


def _tool_header(template: ChatTemplate, ends: tuple[str, ...]) -> str:
    called, returned = _gaps(template, "user", "call"), _gaps(template, "user", "call", "tool")
    if not called or len(returned) != 3:
        return ""
    found = list(any_of(ends).finditer(returned[1]))
    after_call = _shared_start(called[-1], returned[1])
    start = found[-1].start() if found and found[-1].end() >= after_call - 1 else after_call
    header = _header_in(returned[1][start:], ends).partition(_TOOL)[0]
    return "" if header.strip() in ends else header


def _gaps(template: ChatTemplate, *roles: str, prompt: bool = False) -> list[str]:
    """What the template writes before, between and after the messages; nothing if it refuses."""
    for in_parts in (False, True):
        messages = [_sentinel_message(role, in_parts) for role in roles]
        try:
            gaps = _SENTINEL.split(template.render(Chat(messages), prompt))
        except ChatRefused:
            continue
        if len(gaps) > len(roles) - roles.count("call"):
            return gaps
    return []


def _sentinel_message(role: str, in_parts: bool) -> Message:
    text = f"Zq{role}Zq"
    if role == "call":
        return {"role": "assistant", "content": [] if in_parts else "", "tool_calls": [_CALL]}
    message = {"role": role, "content": [{"type": "text", "text": text}] if in_parts else text}
    return {**message, "tool_call_id": _CALL_ID} if role == "tool" else message


def _end_in(closing: str) -> str:
    marker = MARKER.search(closing)
    return marker[0] if marker else next(iter(closing.split()), "")


def _after_end(gap: str, ends: tuple[str, ...]) -> str:
    found = any_of(ends).search(gap)
    return gap[found.end() if found else 0 :].lstrip()


def _header_in(gap: str, ends: tuple[str, ...]) -> str:
    """The part of a gap that belongs to the next turn. GLM's <|user|> is an end and a header."""
    rest = _after_end(gap, ends)
    # A bare word could be part of any text, unless it begins a line.
    is_enough = MARKER.search(rest) or (rest and f"\n{rest}" in gap)
    return rest if is_enough else gap.lstrip()


def _shared_start(one: str, other: str) -> int:
    """How far two texts agree, in whole markers."""
    length = shared_length(one, other)
    inside = (found for found in MARKER.finditer(other) if found.start() < length < found.end())
    return next((found.start() for found in inside), length)


def _distinct(*texts: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(text for text in texts if text.strip()))
