"""A chat's turns and its rendered text, as runs to draw."""

import bisect
import itertools
import json
from collections.abc import Iterator, Sequence

from batchlens.core.chat import DATA_VARIABLES, REASONING_KEYS, Message
from batchlens.core.chat.layout import ADDED_TURN, ChatLayout, Span
from batchlens.core.chat.shown import ShownChat
from batchlens.core.wording import printable
from batchlens.gui.theme import theme
from batchlens.gui.widgets.marked_text import TextRun
from batchlens.gui.widgets.passage_colours import parting_colour

# Laying out more than this would hold up the window. The tokens are shown whole.
MOST_LETTERS = 100_000
_LEFT_OUT = "  the template leaves out some or all of this"


def template_colours() -> tuple[str, str]:
    """The ink and the paper of what the template added."""
    return ("#d3bfff", "#3a3157") if theme().is_dark else ("#55309b", "#ece4fb")


def kept_letters(chat: ShownChat) -> range:
    start = int(chat.stops[chat.kept.start - 1]) if chat.kept.start else 0
    is_cut = chat.kept.stop < len(chat.ids)
    return range(start, int(chat.starts[chat.kept.stop]) if is_cut else len(chat.layout.text))


def text_runs(chat: ShownChat, parting: range) -> list[TextRun]:
    """`parting` is the letters at which this side of a pair leaves the other."""
    text, written, kept = chat.layout.text, chat.layout.written, kept_letters(chat)
    starts = [span.start for span in written]
    edges = {0, len(text), kept.start, kept.stop, parting.start, parting.stop, *starts}
    edges.update(span.stop for span in written)
    runs = []
    for start, stop in itertools.pairwise(sorted(edges)):
        span = bisect.bisect(starts, start) - 1
        is_written = span >= 0 and start < written[span].stop
        ink, paper = (None, None) if is_written else template_colours()
        ink = ink if start in kept else theme().error
        paper = parting_colour() if start in parting else paper
        runs.append(TextRun(text[start:stop], start, True, ink, paper, False, start not in kept))
    return _shortened(runs)


def turn_runs(chat: ShownChat) -> list[TextRun]:
    """The messages as the file has them, whatever the template made of them."""
    layout = chat.layout
    place_of = {turn.message: turn.start for turn in reversed(layout.turns)}
    spans_of: dict[int, list[Span]] = {}
    for span in layout.written:
        spans_of.setdefault(span.message, []).append(span)
    runs = []
    for name, value in layout.chat.variables.items():
        runs.append(TextRun(printable(name), 0, False, theme().muted, is_bold=True))
        if ADDED_TURN in layout.incomplete and name in DATA_VARIABLES:
            runs.append(TextRun(_LEFT_OUT, 0, False, theme().error))
        runs.append(TextRun(f"\n{_as_json(value)}\n", 0, False, theme().muted))
    for number, message in enumerate(layout.chat.messages):
        place = place_of.get(number, place_of.get(ADDED_TURN, 0))
        runs.append(TextRun(printable(message["role"]), place, False, theme().accent, is_bold=True))
        if number in layout.incomplete:
            runs.append(TextRun(_LEFT_OUT, place, False, theme().error))
        for text in filter(None, _texts_of(message)):
            runs.append(TextRun("\n", place, False))
            runs.append(_placed(text, layout, spans_of.get(number, ()), place))
        runs.append(TextRun("\n", place, False))
    return _shortened(runs[:-1])


def _texts_of(message: Message) -> Iterator[str]:
    for key, value in message.items():
        if key == "content" or key in REASONING_KEYS:
            for part in value if isinstance(value, list) else [value]:
                text = part.get("text", part) if isinstance(part, dict) else part
                yield text if isinstance(text, str) else _as_json(text)
        elif key != "role":
            yield f"{printable(key)}: {_as_json(value)}"


def _as_json(value: object) -> str:
    return printable(json.dumps(value, ensure_ascii=False))


def _placed(text: str, layout: ChatLayout, spans: Sequence[Span], otherwise: int) -> TextRun:
    for span in spans:
        if layout.text[span.start : span.stop] == text.strip():
            return TextRun(text, span.start - len(text) + len(text.lstrip()))
    return TextRun(text, spans[0].start if spans else otherwise, False)


def _shortened(runs: Sequence[TextRun]) -> list[TextRun]:
    kept: list[TextRun] = []
    room = MOST_LETTERS
    for run in runs:
        if len(run.text) > room:
            note = f"\n… Only the first {MOST_LETTERS:,} characters are shown here."
            rest = TextRun(note, run.place + room, False, theme().muted)
            return [*kept, TextRun(run.text[:room], run.place, run.is_copy), rest]
        kept.append(run)
        room -= len(run.text)
    return [run for run in kept if run.text]
