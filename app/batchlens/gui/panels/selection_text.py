"""The selected cell in words, as HTML in which all of the user's text is escaped."""

import itertools
from collections.abc import Iterator
from html import escape

import numpy as np

from batchlens.core.arrays import Array
from batchlens.core.batch import Axis, Batch, Field, Role
from batchlens.core.batch.labels import read_labels
from batchlens.core.batch.origin import Origin, SourceText
from batchlens.core.batch.passage import token_fields
from batchlens.core.batch.steps import by_step, input_field
from batchlens.core.feed import Feed
from batchlens.core.recipe.settings.facts import Facts
from batchlens.core.text.passages import model_facts_of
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
    field = batch.named(selection.field or "")
    across = "feature" if field and field.axes == (Axis.BATCH, Axis.FEATURE) else "step"
    step = "" if selection.step is None else f", {across} {selection.step:,}"
    parts = [f"<p><b>Row {selection.row:,}{step}</b></p>"]
    token_id = selected_token(batch, selection, feed.facts)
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
    if origin := feed.origin(batch, selection.row, selection.step, selection.field):
        is_unknown = token_id is not None and token_id == feed.specials.unknown
        parts += _origin(origin, selection.step is None, is_unknown)
    return "".join(parts)


def selected_token(batch: Batch, selection: Selection, facts: Facts) -> int | None:
    field = selection.field_in(batch)
    if field is not None and field not in token_fields(batch, facts):
        field = input_field(batch.text_of(field))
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
        elif (
            field.role is Role.CLASSES
            and feed.class_names
            and 0 <= values[0] < len(feed.class_names)
        ):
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
    chosen = selection.field_in(batch)
    if chosen is None or selection.step is None:
        return
    labels = read_labels(batch.text_of(chosen), model_facts_of(feed))
    if labels is None or not _is_aligned(labels.field, chosen):
        return
    targets, trained = labels.predictions()
    cell = selection.row, selection.step
    if not all(
        index is not None and index < size for index, size in zip(cell, targets.shape, strict=True)
    ):
        return
    if not trained[cell]:
        yield f"<p>{_muted('This step is not trained to predict anything.')}</p>"
    elif feed.facts.task in ("classification", "tagging"):
        yield f"<p>Trained to predict class {targets[cell]}</p>"
    else:
        yield f"<p>Trained to predict {_chip(feed, int(targets[cell]))}</p>"


def _origin(origin: Origin, is_whole_row: bool, is_unknown: bool) -> Iterator[str]:
    source = origin.read_text() if origin.read_text else None
    if source and source.token and is_unknown:
        word = escape(visible(source.text[source.token.start : source.token.stop][:80]))
        yield f"<p>{word} {_muted('is not in the vocabulary.')}</p>"
    time = f"Starts at {origin.time}" if origin.time and is_whole_row else origin.time
    line = ", ".join(filter(None, [origin.file, f"line {origin.line:,}" if origin.line else ""]))
    lines = [escape(time), escape(origin.series), _muted(line)]
    yield f"<p>{'<br>'.join(filter(None, lines))}</p>"
    if source:
        yield _styled(source)
    if source and source.cut_tokens:
        lost = counted(source.cut_tokens, "token")
        yield f'<p style="color:{theme().error}">{lost} truncated</p>'


def _styled(source: SourceText) -> str:
    look, text, token = theme(), source.text, source.token
    shown = slice(max(token.start - _CONTEXT, 0), token.start + 2 * _CONTEXT)
    # One style per character: 0 plain, 1 cut, 2 selected.
    styles = np.ones(len(text), np.uint8)
    styles[source.kept.start : source.kept.stop] = 0
    styles[token.start : token.stop] = 2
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
    before, after = "… " if shown.start else "", " …" if shown.stop < len(text) else ""
    direction = "rtl" if is_right_to_left(excerpt) else "ltr"
    return f'<p dir="{direction}" style="white-space:pre-wrap">{before}{runs}{after}</p>'
