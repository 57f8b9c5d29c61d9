"""Where each turn and each answer lies in a rendered chat.

The chat is rendered a second time, with a mark on each side of each of its texts. What lies
between those is the template's, and its turn markers say where one turn ends and the next begins.
"""

import itertools
import json
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from enum import Flag, auto
from functools import partial
from typing import Any, NamedTuple

from batchlens.core.chat import ANSWER_ROLES, DATA_VARIABLES, Chat, Message, shared_length
from batchlens.core.chat.markers import TurnMarkers, any_of, learn_markers
from batchlens.core.chat.template import ChatRefused, ChatTemplate

# In place of a message's number, for a turn such as a default system prompt.
ADDED_TURN = -1
# Unicode keeps these characters for a program's own use.
_OPEN, _CLOSE, _STOP, _GENERATION = "\ufdd2", "\ufdd3", "\ufdd4", ("\ufdd5\ufdd4", "\ufdd6\ufdd4")
_MARK = re.compile("([\ufdd2\ufdd3\ufdd5\ufdd6])([0-9]*)\ufdd4")
_SPACE = re.compile(r"\s*")
_PREAMBLE = ("system", "developer")
_TAIL = 30


class Flaw(Flag):
    # The template took the chat only in `simplified` form.
    SIMPLIFIED = auto()
    # It left out a text, a tool call or the tools.
    INCOMPLETE = auto()
    # An answer has no text and no tool call: as written, or as rendered.
    EMPTY_ANSWER = auto()
    DROPPED_ANSWER = auto()
    UNKNOWN_ROLE = auto()
    LATE_SYSTEM_TURN = auto()
    # No end token follows an answer, or one does and lies outside the generation block.
    NO_END = auto()
    END_OUTSIDE_BLOCK = auto()


class Span(NamedTuple):
    start: int
    stop: int
    message: int


@dataclass(frozen=True)
class ChatLayout:
    # As the template got it.
    chat: Chat
    is_simplified: bool
    text: str
    # They cover the text, in order.
    turns: Sequence[Span]
    # What came from the messages, and not from the template.
    written: Sequence[Span]
    # Each answer with its end token, or each generation block if the template has them.
    answers: Sequence[Span]
    # For each message that has an end token, the place after it.
    ends: Mapping[int, int]
    # The messages of which the template left out a text or a tool call; ADDED_TURN for the tools.
    incomplete: frozenset[int]

    def trained_answers(self) -> list[tuple[Span, bool]]:
        """The answers that may be trained, each with whether it is the last."""
        excluded = set(self.chat.answers()).difference(self.chat.trained_messages())
        spans = [span for span in self.answers if span.message not in excluded]
        return [(span, span.message == spans[-1].message) for span in spans]

    def flaws(self) -> Flaw:
        trained, roles = set(self.chat.trained_messages()), [m["role"] for m in self.chat.messages]
        answering = trained & {span.message for span in self.written}
        silent = trained - answering
        closed = {
            a.message for a in self.answers if a.start < self.ends.get(a.message, 0) <= a.stop
        }
        found = {
            Flaw.SIMPLIFIED: self.is_simplified,
            Flaw.INCOMPLETE: self.incomplete,
            Flaw.EMPTY_ANSWER: silent - self.incomplete,
            Flaw.DROPPED_ANSWER: silent & self.incomplete,
            Flaw.UNKNOWN_ROLE: self.chat.unknown_roles(),
            Flaw.LATE_SYSTEM_TURN: "system" in itertools.dropwhile(_PREAMBLE.__contains__, roles),
            Flaw.NO_END: answering - self.ends.keys(),
            Flaw.END_OUTSIDE_BLOCK: answering & self.ends.keys() - closed,
        }
        return Flaw(sum(flaw.value for flaw, evidence in found.items() if evidence))

    def role_of(self, message: int) -> str:
        return "template" if message == ADDED_TURN else str(self.chat.messages[message]["role"])


def lay_out(template: ChatTemplate, given: Chat) -> ChatLayout:
    chat, text = _rendered(template, given)
    found = _written(template, chat, text)
    incomplete = {message for message, span in found if not span}
    if any(
        name not in template.source_for(chat) for name in chat.variables.keys() & DATA_VARIABLES
    ):
        incomplete.add(ADDED_TURN)
    written = sorted(span for _, span in found if span)
    turns, answers, ends = _turns(chat, text, written, learn_markers(template))
    if template.has_generation_block(chat):
        answers = _generated(_marks(template, chat, text) or {}, turns, answers)
    return ChatLayout(
        chat, chat is not given, text, turns, written, answers, ends, frozenset(incomplete)
    )


def simplified(chat: Chat) -> Chat:
    """With no absent content, text parts joined, and tool arguments parsed.

    OpenAI's files have these forms, on which many templates fail.
    """
    return replace(chat, messages=[*map(_simplified, chat.messages)])


def _simplified(message: Message) -> Message:
    content = message.get("content", "")
    if isinstance(content, list):
        parts: list[Any] = [
            part.get("text") if isinstance(part, dict) else part for part in content
        ]
        content = "".join(parts) if all(isinstance(part, str) for part in parts) else content
    calls = message.get("tool_calls")
    parsed = {"tool_calls": [*map(_with_parsed_arguments, calls)]} if type(calls) is list else {}
    return {**message, "content": content, **parsed}


def _with_parsed_arguments(call: Any) -> Any:
    with suppress(TypeError, LookupError, ValueError, RecursionError):
        function = call["function"]
        return {**call, "function": {**function, "arguments": json.loads(function["arguments"])}}
    return call


def _rendered(template: ChatTemplate, chat: Chat) -> tuple[Chat, str]:
    try:
        return chat, template.render(chat)
    except ChatRefused:
        if (simpler := simplified(chat)) == chat:
            raise
    return simpler, template.render(simpler)


# A mark's kind and number, to its places in the text.
_Marks = dict[tuple[str, str], list[int]]


def _written(template: ChatTemplate, chat: Chat, text: str) -> list[tuple[int, Span | None]]:
    """The message of each of the chat's texts, and its place if the template wrote it.

    A text's outer spaces are part of it, unless the template trims or tests them.
    """
    texts: list[tuple[str, int]] = []

    def marked(content: str, message: int, with_spaces: bool) -> str:
        core, number = content if with_spaces else content.strip(), len(texts)
        texts.append((core, message))
        return content.replace(core, f"{_OPEN}{number}{_STOP}{core}{_CLOSE}{number}{_STOP}", 1)

    outside = chat.with_texts(partial(marked, with_spaces=True), names=True)
    spaced = [core for core, _ in texts if core != core.strip()]
    are_trimmed = spaced and not any(core in text for core in spaced)
    marks = None if are_trimmed else _marks(template, outside, text)
    if marks is None and spaced:
        texts.clear()
        inside = chat.with_texts(partial(marked, with_spaces=False), names=True)
        marks = _marks(template, inside, text)
    if marks is None:
        # The marks changed what the template does, so the texts are looked for.
        marks = _searched(texts, text)
    return [(each[1], _span(marks, number, *each, text)) for number, each in enumerate(texts)]


def _marks(template: ChatTemplate, marked: Chat, text: str) -> _Marks | None:
    try:
        pieces = _MARK.split(template.render(marked, generation_marks=_GENERATION))
    except ChatRefused:
        return None
    if "".join(pieces[::3]) != text:
        return None
    marks: _Marks = {}
    places = itertools.accumulate(map(len, pieces[::3]))
    for kind, number, place in zip(pieces[1::3], pieces[2::3], places, strict=False):
        marks.setdefault((kind, number), []).append(place)
    return marks


def _searched(texts: Sequence[tuple[str, int]], text: str) -> _Marks:
    marks: _Marks = {}
    cursor = 0
    for number, (core, _) in enumerate(texts):
        for sought in (core, core[-_TAIL:], json.dumps(core)[1:-1]):
            if (start := text.find(sought, cursor)) >= 0:
                cursor = start + len(sought)
                marks[_CLOSE, str(number)] = [cursor]
                break
    return marks


def _span(marks: _Marks, number: int, core: str, message: int, text: str) -> Span | None:
    """A template can cut a text, and with it a mark: Qwen3 drops earlier reasoning."""
    start, stop = (marks.get((kind, str(number)), [None])[0] for kind in (_OPEN, _CLOSE))
    if start is not None and stop is not None and start <= stop:
        return Span(start, stop, message)
    if stop is not None:
        before = text[max(stop - len(core), 0) : stop]
        return Span(stop - shared_length(before[::-1], core[::-1]), stop, message)
    if start is not None:
        after = text[start : start + len(core)]
        return Span(start, start + shared_length(after, core), message)
    return None


def _turns(
    chat: Chat, text: str, written: Sequence[Span], markers: TurnMarkers
) -> tuple[list[Span], list[Span], dict[int, int]]:
    cores = _cores(chat, written)
    limits = [len(text)]
    for core in reversed(cores[1:]):
        limits.append(limits[-1] if core.start < 0 else core.start)
    turns, answers, ends, cursor = [], [], {}, 0
    if cores and (added := list(markers.end_pattern.finditer(text, 0, max(cores[0].start, 0)))):
        cursor = _past_space(text, added[-1].end(), cores[0].start)
        turns.append(Span(0, cursor, ADDED_TURN))
    # A header can overlap the end of the turn before, as [/INST] does.
    last_written = 0
    for (start, stop, message), limit in zip(cores, reversed(limits), strict=False):
        is_answer = chat.messages[message]["role"] in ANSWER_ROLES
        if is_answer:
            opened = _after_opener(text, last_written, limit if start < 0 else start, markers)
            if opened is None and start < 0:
                continue
            start = start if opened is None else opened
            stop = max(stop, start)
        end = markers.end_pattern.search(text, stop, max(limit, stop))
        last_written, stop = stop, end.end() if end else stop
        if end:
            ends[message] = stop
        elif chat.messages[message].get("tool_calls"):
            # Of a call, only the name was marked.
            header = any_of(markers.headers["tool"]).search(text, stop, max(limit, stop))
            stop += len(text[stop : header.start() if header else limit].rstrip())
        if is_answer and stop > start:
            answers.append(Span(start, stop, message))
        stop = max(_past_space(text, stop, limit), cursor)
        turns.append(Span(cursor, stop, message))
        cursor = stop
    last = turns.pop() if turns else Span(0, 0, ADDED_TURN)
    return [*turns, last._replace(stop=len(text))], answers, ends


def _cores(chat: Chat, written: Sequence[Span]) -> list[Span]:
    """From each turn's first text to its last. An answer with no text has the place -1."""
    cores = []
    silent = set(chat.answers()) - {span.message for span in written}
    for message, group in itertools.groupby(written, lambda span: span.message):
        spans = list(group)
        earlier = sorted(number for number in silent if number < message)
        silent.difference_update(earlier)
        cores += [Span(-1, -1, number) for number in earlier]
        cores.append(Span(spans[0].start, max(span.stop for span in spans), message))
    return cores + [Span(-1, -1, number) for number in sorted(silent)]


def _after_opener(text: str, start: int, stop: int, markers: TurnMarkers) -> int | None:
    for opener in markers.headers["assistant"]:
        if (found := text.find(opener, start, stop)) >= 0:
            return found + len(opener)
    return None


def _past_space(text: str, start: int, limit: int) -> int:
    space = _SPACE.match(text, start, max(limit, start))
    return space.end() if space else start


def _generated(marks: _Marks, turns: Sequence[Span], answers: Sequence[Span]) -> list[Span]:
    """A block belongs to the last answer that begins before its end, or else to its own turn."""
    starts, stops = (marks.get((mark[0], ""), []) for mark in _GENERATION)
    answering = {answer.message for answer in answers}
    blocks, waiting, owner = [], list(reversed(turns)), ADDED_TURN
    for start, stop in zip(starts, stops, strict=False):
        while waiting and waiting[-1].start < stop:
            message = waiting.pop().message
            owner = message if message in answering or owner not in answering else owner
        if stop > start:
            blocks.append(Span(start, stop, owner))
    return blocks
