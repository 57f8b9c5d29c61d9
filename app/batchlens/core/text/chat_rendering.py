"""All the chats of a file as text, with the places of their turns and answers."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from batchlens.core.arrays import Bools, Ints
from batchlens.core.chat.layout import ChatLayout, Flaw, lay_out
from batchlens.core.chat.template import ChatRefused, ChatTemplate
from batchlens.core.errors import InputError
from batchlens.core.runtime.memory import require_memory
from batchlens.core.runtime.progress import allow_cancel, report_progress
from batchlens.core.stretches import spread
from batchlens.core.text.chats import Chats

if TYPE_CHECKING:
    from batchlens.core.chat.skeleton import Skeleton

# For fewer chats of one shape, a skeleton costs more than it saves.
_WORTH_A_SKELETON = 8
_CHATS_AT_ONCE = 256
_LONG_TEXT = 1_000_000
# The text, its ids, their labels and their places.
_MEMORY_PER_LETTER = 6
_SPAN_COLUMNS = {"chat": pl.Int64, "start": pl.Int64, "stop": pl.Int64, "role": pl.String}
_SPAN_SCHEMA = pl.Schema({**_SPAN_COLUMNS, "is_last": pl.Boolean})

# A start, a stop, the role of a turn (None for an answer), and whether it is the last answer.
_Place = tuple[int, int, str | None, bool]


@dataclass(frozen=True, eq=False)
class RenderedChats:
    chats: Chats
    template: ChatTemplate
    texts: pl.Series
    # Both have the columns chat, start and stop, in letters, and are in the order of the text.
    # Turns also have a role, and answers say whether they are the last (is_last).
    turns: pl.DataFrame
    answers: pl.DataFrame
    # The `Flaw` bits of each chat.
    flaws: Ints

    def with_flaw(self, flaw: Flaw) -> Bools:
        return (self.flaws & flaw.value).astype(np.bool_)


@dataclass(frozen=True, eq=False)
class _Part:
    indices: Ints
    texts: pl.Series
    spans: pl.DataFrame
    flaws: Ints


def render_chats(chats: Chats, template: ChatTemplate) -> RenderedChats:
    parts: list[_Part] = []
    done = 0
    for part in _parts(chats, template):
        parts.append(part)
        done += len(part.indices)
        report_progress("Applying the chat template", done / len(chats))
    order = np.argsort(np.concatenate([part.indices for part in parts]))
    spans = pl.concat([part.spans for part in parts]).sort("chat", maintain_order=True).rechunk()
    return RenderedChats(
        chats,
        template,
        pl.concat([part.texts for part in parts]).gather(order),
        spans.filter(pl.col("role").is_not_null()).drop("is_last"),
        spans.filter(pl.col("role").is_null()).drop("role"),
        np.concatenate([part.flaws for part in parts])[order],
    )


def _parts(chats: Chats, template: ChatTemplate) -> Iterator[_Part]:
    from batchlens.core.chat.skeleton import skeleton_of

    counts, by_shape = np.bincount(chats.shape_of), np.argsort(chats.shape_of, kind="stable")
    firsts, is_left = np.cumsum(counts) - counts, np.ones(len(chats), np.bool_)
    for shape in np.flatnonzero(counts >= _WORTH_A_SKELETON).tolist():
        if skeleton := skeleton_of(template, chats.shape(shape)):
            part = _filled(chats, skeleton, by_shape[firsts[shape] :][: counts[shape]])
            is_left[part.indices] = False
            yield part
    left = np.flatnonzero(is_left)
    for first in range(0, len(left), _CHATS_AT_ONCE):
        yield _one_by_one(chats, template, left[first : first + _CHATS_AT_ONCE])


def _places(layout: ChatLayout) -> list[_Place]:
    turns = [(span.start, span.stop, layout.role_of(span.message), False) for span in layout.turns]
    return [
        *turns,
        *((span.start, span.stop, None, last) for span, last in layout.trained_answers()),
    ]


def _filled(chats: Chats, skeleton: "Skeleton", indices: Ints) -> _Part:
    """Those of the chats, all of one shape, whose texts can stand in for the sentinels."""
    count = int(chats.offsets[indices[0] + 1] - chats.offsets[indices[0]])
    texts = chats.texts.gather(spread(chats.offsets[indices], np.full(len(indices), count)))
    texts = texts.str.strip_chars() if skeleton.trims else texts
    fit = np.flatnonzero(skeleton.fits(texts).to_numpy().reshape(len(indices), count).all(axis=1))
    indices, used = indices[fit], fit[:, None] * count + np.array(skeleton.texts, np.int64)
    lengths = texts.str.len_chars().to_numpy().astype(np.int64)[used]
    _require_room(int(lengths.sum()) + len(fit) * len(skeleton.layout.text))

    # Each chat is a list of its pieces, taken from the literals and the texts.
    literals = pl.Series(skeleton.literals, dtype=pl.String)
    pieces = np.empty((len(fit), 2 * len(literals) - 1), np.int64)
    pieces[:, ::2], pieces[:, 1::2] = np.arange(len(literals)), used + len(literals)
    flat = pl.concat([literals, texts], rechunk=True).gather(pieces.ravel())
    rendered = flat.reshape(pieces.shape).arr.join("") if len(fit) else flat

    letters_before = np.pad(np.cumsum(lengths, axis=1), ((0, 0), (1, 0)))
    starts, stops, roles, are_last = zip(*_places(skeleton.layout), strict=True)

    def moved(positions: Sequence[int]) -> Ints:
        texts_before, own = np.array([*map(skeleton.place, positions)]).T
        return np.ravel(letters_before[:, texts_before] + own)

    each = np.tile(np.arange(len(starts)), len(fit))
    columns = indices.repeat(len(starts)), moved(starts), moved(stops)
    kinds = pl.Series(roles, dtype=pl.String).gather(each), np.array(are_last)[each]
    spans = pl.DataFrame(dict(zip(_SPAN_SCHEMA, (*columns, *kinds), strict=True)), _SPAN_SCHEMA)
    return _Part(indices, rendered, spans, np.full(len(indices), skeleton.layout.flaws().value))


def _one_by_one(chats: Chats, template: ChatTemplate, indices: Ints) -> _Part:
    texts: list[str] = []
    spans, flaws = [], []
    for index in indices.tolist():
        allow_cancel()
        try:
            layout = lay_out(template, chats.chat(index))
        except ChatRefused as refusal:
            raise InputError(
                f"Line {chats.lines[index]:,}: {refusal} Mend that chat, or give another template "
                "with --chat-template."
            ) from None
        if len(layout.text) > _LONG_TEXT:
            _require_room(len(layout.text) + sum(map(len, texts)))
        texts.append(layout.text)
        spans += [(index, *place) for place in _places(layout)]
        flaws.append(layout.flaws().value)
    _require_room(sum(map(len, texts)))
    frame = pl.DataFrame(spans, _SPAN_SCHEMA, orient="row")
    return _Part(indices, pl.Series(texts), frame, np.array(flaws))


def _require_room(letters: int) -> None:
    advice = "Open fewer chats with --first-rows."
    require_memory(letters * _MEMORY_PER_LETTER, "Applying the chat template", advice)
