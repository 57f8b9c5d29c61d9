"""The selected cell in words, as HTML in which all of the user's text is escaped."""

import itertools
from collections.abc import Iterator
from html import escape

import numpy as np

from batchlens.core.arrays import Array
from batchlens.core.batch import Axis, Batch, Field, Role
from batchlens.core.batch.labels import read_labels
from batchlens.core.batch.steps import by_step, input_field
from batchlens.core.feed import Feed
from batchlens.core.series.feed import SeriesFeed
from batchlens.core.text.feed import TextFeed
from batchlens.core.wording import counted, is_right_to_left, visible
from batchlens.gui.field_cells import is_drawable, value_at
from batchlens.gui.theme import theme
from batchlens.gui.widgets.cells import token_look
from batchlens.state.selection import Selection

_MOST_VALUES = 12
# Of a long source line, this many characters are shown on each side of what matters.
_CONTEXT = 300


def selection_html(feed: Feed, batch: Batch, selection: Selection) -> str:
    assert selection.row is not None
    step = "" if selection.step is None else f", step {selection.step:,}"
    parts = [f"<p><b>Row {selection.row:,}{step}</b></p>"]
    token_id = selected_token(batch, selection)
    if token_id is not None:
        parts.append(f"<p>{_chip(feed, token_id)}</p>")
    rows = "".join(
        f"<tr><td>{_muted(name)}&nbsp;</td><td>{escape(value)}</td></tr>"
        if value
        else f"<tr><td><b>{escape(name)}</b></td></tr>"
        for name, value in _field_values(feed, batch, selection)
    )
    parts.append(f"<table>{rows}</table>")
    parts += _prediction(feed, batch, selection)
    if isinstance(feed, TextFeed):
        parts += _source_line(feed, batch, selection)
    elif isinstance(feed, SeriesFeed):
        parts += _source_row(feed, batch, selection)
    return "".join(parts)


def selected_token(batch: Batch, selection: Selection) -> int | None:
    field = selection.field_in(batch)
    if field is None or field.role is not Role.DECODER_IDS:
        field = input_field(batch)
    if field is None or field.role is Role.VALUES or field.values.dtype.kind not in "iu":
        return None
    values = value_at(field, selection)
    return None if values is None else int(values[0])


def _muted(text: str) -> str:
    return f'<span style="color:{theme().muted}">{escape(text)}</span>'


def _chip(feed: Feed, token_id: int) -> str:
    token = feed.lexicon.token(token_id) if feed.lexicon else None
    text = f"id {token_id}" if token is None else visible(token[:80])
    paper, ink = token_look(token_id, feed.specials)
    style = f"background-color:{paper.name()};color:{ink.name()};font-size:large"
    return f'<span style="{style}">&nbsp;{escape(text)}&nbsp;</span>'


def _field_values(feed: Feed, batch: Batch, selection: Selection) -> Iterator[tuple[str, str]]:
    chosen = selection.field_in(batch)
    for field in batch.fields:
        is_listed = is_drawable(field) or field.values.dtype.kind in "OU"
        values = value_at(field, selection) if is_listed else None
        if values is None or not _is_aligned(field, chosen):
            continue
        if field.feature_names:
            around = (selection.feature or 0) - _MOST_VALUES // 2
            first = max(min(around, len(values) - _MOST_VALUES), 0)
            named = list(zip(field.feature_names, map(str, values), strict=False))
            yield field.name, ""
            yield from named[first : first + _MOST_VALUES]
        elif field.role is Role.CLASSES and isinstance(feed, TextFeed) and values[0] >= 0:
            yield field.name, f"{values[0]} ({feed.class_names[values[0]]})"
        else:
            yield field.name, _listed(values)


def _is_aligned(field: Field, chosen: Field | None) -> bool:
    """Step 2 of the targets is not step 2 of the inputs, unless both are equally long."""
    if chosen is None or Axis.STEP not in field.axes or Axis.STEP not in chosen.axes:
        return True
    return bool(by_step(field).shape[1] == by_step(chosen).shape[1])


def _listed(values: Array) -> str:
    shown = ", ".join(str(value)[:_CONTEXT] for value in values[:_MOST_VALUES])
    return shown + (", …" if len(values) > _MOST_VALUES else "")


def _prediction(feed: Feed, batch: Batch, selection: Selection) -> Iterator[str]:
    labels = read_labels(batch, feed.facts) if selection.step is not None else None
    if labels is None or not _is_aligned(labels.field, selection.field_in(batch)):
        return
    targets, trained = labels.predictions()
    cell = selection.row, selection.step
    if not all(
        index is not None and index < size for index, size in zip(cell, targets.shape, strict=True)
    ):
        return
    is_text = labels.real is not None and labels.real[cell]
    if labels.shift and labels.offset == 0 and selection.step and is_text:
        learns = "learns" if labels.trained[cell] else "does not learn"
        yield f"<p>The model {learns} to produce this token.</p>"
    if not trained[cell]:
        yield f"<p>{_muted('This position is not trained to predict anything.')}</p>"
    elif feed.facts.task == "classification":
        yield f"<p>Trained to predict class {targets[cell]}</p>"
    else:
        yield f"<p>Trained to predict {_chip(feed, int(targets[cell]))}</p>"


def _source_row(feed: SeriesFeed, batch: Batch, selection: Selection) -> Iterator[str]:
    assert batch.items is not None
    origin = feed.origin(
        int(batch.items[selection.row]), selection.step or 0, selection.field or "x"
    )
    if origin is None:
        yield f"<p>{_muted('Padding: no row of the file is here.')}</p>"
    else:
        start = "Starts at " if selection.step is None else ""
        series = f"<br>{escape(origin.series)}" if origin.series else ""
        yield f"<p>{start}{escape(origin.time)}{series}<br>{_muted(f'line {origin.line:,}')}</p>"


def _source_line(feed: TextFeed, batch: Batch, selection: Selection) -> Iterator[str]:
    assert batch.items is not None
    item, width = int(batch.items[selection.row]), batch.fields[0].values.shape[1]
    example, index = feed.source_of(item, selection.step, width)
    text, first, spans = feed.text_around(example, index or 0)
    count = int(feed.tokenized.lengths[example])
    whole = range(count) if feed.corpus.is_stream else feed.frame.surviving_tokens(count)
    kept = range(min(whole.start - first, len(spans)), whole.stop - first)
    index = None if index is None else index - first
    # One style per character: 0 plain, 1 cut, 2 selected.
    styles = np.zeros(len(text), np.uint8)
    if kept.start > 0:
        styles[: spans[kept.start - 1][1]] = 1
    if kept.stop < len(spans):
        styles[spans[max(kept.stop, 0)][0] :] = 1
    start, stop = spans[index] if index is not None and index < len(spans) else (0, 0)
    styles[start:stop] = 2
    if stop and selected_token(batch, selection) == feed.specials.unknown:
        word = escape(visible(text[start:stop][:80]))
        yield f"<p>{word} {_muted('is not in the vocabulary.')}</p>"
    file = "" if feed.corpus.files is None else f"{feed.corpus.files[example]}, "
    yield f"<p>{_muted(f'{file}line {feed.corpus.lines[example]:,}')}</p>"
    yield _styled(text, styles, slice(max(start - _CONTEXT, 0), start + 2 * _CONTEXT))
    if lost := count - len(whole):
        note = f"✂ {counted(lost, 'token')} cut"
        yield f'<p style="color:{theme().error}">{note}</p>'


def _styled(text: str, styles: Array, shown: slice) -> str:
    look = theme()
    css = (
        "",
        f"color:{look.error};text-decoration:line-through",
        f"background-color:{look.accent};color:{look.canvas}",
    )
    excerpt, styles = text[shown], styles[shown]
    edges = [0, *(np.flatnonzero(np.diff(styles)) + 1).tolist(), len(excerpt)]
    runs = "".join(
        f'<span style="{css[styles[start]]}">{escape(excerpt[start:stop])}</span>'
        for start, stop in itertools.pairwise(edges)
    )
    before, after = "… " * (shown.start > 0), " …" * (shown.stop < len(text))
    direction = "rtl" if is_right_to_left(excerpt) else "ltr"
    return f'<p dir="{direction}" style="white-space:pre-wrap">{before}{runs}{after}</p>'
