"""A row as text, or the cells around a place, small enough to print."""

import textwrap
from dataclasses import dataclass

from batchlens.checks.rows import called
from batchlens.core.arrays import Array
from batchlens.core.batch import Axis, Batch, Field, Role
from batchlens.core.batch.passage import Passage
from batchlens.core.batch.passage_transcript import Transcript, transcribe
from batchlens.core.batch.steps import by_step
from batchlens.core.finding import Place
from batchlens.core.lexicon import Lexicon
from batchlens.core.wording import visible, visible_text

_MOST_FIELDS = 8
_MOST_FEATURES = 3
_STEPS_BEFORE = 4
_BRIEF_CLAUSES, _BRIEF_LETTERS = 10, 130


@dataclass(frozen=True, eq=False)
class Line:
    title: str
    role: Role
    values: Array
    texts: list[str]
    # The columns that the finding is about.
    marked: range


@dataclass(frozen=True, eq=False)
class Excerpt:
    steps: range
    lines: list[Line]

    def __str__(self) -> str:
        table = [["step", *map(str, self.steps)]]
        for line in self.lines:
            cells = [f"[{t}]" if i in line.marked else t for i, t in enumerate(line.texts)]
            table.append([line.title, *cells, *[""] * (len(self.steps) - len(cells))])
        widths = [max(map(len, column)) for column in zip(*table, strict=True)]
        return "\n".join(
            "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]).rstrip()
            for row in table
        )


@dataclass(frozen=True, eq=False)
class ShownRow:
    """A row as the model gets it: its texts or, without tokens, its first steps."""

    place: Place
    is_item: bool
    texts: list[Transcript]
    cells: Excerpt | None

    @property
    def title(self) -> str:
        batch, row = self.place.batch or 0, self.place.row
        where = f"Item {batch:,}" if self.is_item else f"Batch {batch + 1:,}, row {row:,}"
        where = f"The start of {where.lower()}" if self.cells else where
        return where if self.is_item else f"{where}, as the model gets it"

    def in_full(self, width: int) -> str:
        return self._printed([text.printed(width - 2) for text in self.texts])

    def in_brief(self, width: int) -> str:
        texts = [text.abridged(_BRIEF_CLAUSES, _BRIEF_LETTERS) for text in self.texts]
        return self._printed([text.printed(width - 2) for text in texts])

    def _printed(self, texts: list[str]) -> str:
        body = textwrap.indent("\n\n".join(texts) or str(self.cells), "  ")
        return f"{self.title}:\n{body}"


def shown_row(
    batch: Batch,
    place: Place,
    passages: list[Passage],
    lexicon: Lexicon | None,
    *,
    is_item: bool = False,
) -> ShownRow | None:
    """`passages` are those of the row at `place`. None if the batch has no sequences."""
    texts = [transcribe(passage, lexicon) for passage in passages]
    cells = None if texts else excerpt_at(batch, place, lexicon)
    return ShownRow(place, is_item, texts, cells) if texts or (cells and cells.lines) else None


def excerpt_at(
    batch: Batch, place: Place, lexicon: Lexicon | None, columns: int = 8
) -> Excerpt | None:
    """One row of every per-step field; None if the place is not in a row."""
    if place.row is None:
        return None
    fields = [
        field
        for field in batch.fields
        if Axis.STEP in field.axes
        and field.values.dtype.kind in "biuf"
        and place.row < len(by_step(field))
        and field.values.size
    ]
    fields = sorted(fields, key=lambda f: f.role is Role.OTHER and f.name != place.field)
    if not fields:
        return None
    width = max(by_step(field).shape[1] for field in fields)
    before = max(_STEPS_BEFORE, columns // 2)
    start = max(0, min((place.steps[0] if place.steps else 0) - before, width - columns))
    steps = range(start, min(width, start + columns))
    lines = []
    for field in fields[:_MOST_FIELDS]:
        first, end = place.steps or (0, width)
        marked = range(first - start, end - start) if field.name == place.field else range(0)
        lines += _lines(field, place.row, steps, marked, lexicon)
    return Excerpt(steps, lines)


def _lines(
    field: Field, row: int, steps: range, marked: range, lexicon: Lexicon | None
) -> list[Line]:
    values = by_step(field)[row]
    if field.ragged_lengths is not None:
        values = values[: field.ragged_lengths[row]]
    values = values[steps.start : steps.stop].copy()
    if not values.size:
        return []
    features = values.reshape(len(values), -1).T
    # A NaN or a huge value is the likeliest reason to be looking.
    shown = sorted(
        range(len(features)), key=lambda i: bool((abs(features[i].astype(float)) < 1e7).all())
    )
    lines = []
    for index in sorted(shown[:_MOST_FEATURES]):
        title = called(visible(field.name))
        if len(features) > 1:
            title += (
                f"[{visible_text(field.feature_names[index]) if field.feature_names else index}]"
            )
        texts = [number_text(value) for value in features[index]]
        lines.append(Line(title, field.role, features[index], texts, marked))
    if lexicon and field.role is Role.IDS and values.ndim == 1 and values.dtype.kind in "iu":
        tokens = [lexicon.token(i) if i >= 0 else None for i in values.tolist()]
        texts = ["?" if token is None else visible(token)[:24] for token in tokens]
        lines.insert(0, Line("token", field.role, values, texts, range(0)))
    return lines


def number_text(value: float) -> str:
    """Large whole numbers in full, since lost digits may be the point."""
    number = float(value)
    return str(int(value)) if number.is_integer() and abs(number) < 1e19 else f"{number:.4g}"
