"""What a grid shows: values, and pure functions from a block of them to colours and labels."""

import functools
import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, Literal

import numpy as np
from PySide6.QtGui import QColor, QFont, QFontMetricsF

from batchlens.core.arrays import Array, Bools, Ints
from batchlens.core.batch.colours import Colours, heat_colours, token_colours
from batchlens.core.lexicon import Lexicon, SpecialIds
from batchlens.core.wording import visible
from batchlens.gui.theme import theme

Showing = Literal["both", "ids", "tokens"]

DARK_INK, LIGHT_INK = "#12151f", "#ffffff"
# Shared, so that a painter can tell at a glance that its pen stays.
_INKS = QColor(LIGHT_INK), QColor(DARK_INK)
_SAMPLED_CELLS = 200_000
_SEARCHED_CELLS = 20_000
_MEASURED_CELLS, _WIDEST_COLUMN = 8192, 18
_SHAPED = re.compile(
    r"[\u0300-\u036f\u0483-\u1dff\u3099\u309a\ua800-\uabff\ufb1d-\ufeff\U00010000-\U0001ffff]"
)


class Mark(IntEnum):
    """Kinds of cell that differ by pattern or glyph as well as by colour."""

    NONE = 0
    PADDING = 1
    UNKNOWN = 2
    SPECIAL = 3
    IGNORED = 4
    NON_FINITE = 5
    ABSENT = 6


def rgb(colour: str) -> tuple[int, int, int]:
    parsed = QColor(colour)
    return parsed.red(), parsed.green(), parsed.blue()


def needs_shaping(text: str) -> bool:
    """Whether letters join or stack, as in Arabic, Indic scripts, accents and emoji."""
    return not text.isascii() and _SHAPED.search(text) is not None


def token_font(font: QFont, letters: str) -> QFont:
    """Quick to draw: no kerning or coloured fringes, and only what these letters need of
    shaping and of other fonts.
    """
    plain, style = QFont(font), QFont.StyleStrategy
    strategy = style.NoSubpixelAntialias
    if not needs_shaping(letters):
        strategy |= style.PreferNoShaping
    if letters.isascii():
        strategy |= style.NoFontMerging
    plain.setStyleStrategy(strategy)
    plain.setKerning(False)
    return plain


def letter_widths(font: QFont) -> Callable[[str], float]:
    """Without kerning the letters add up, which is quicker than asking Qt about each word."""
    return functools.cache(QFontMetricsF(font).horizontalAdvance)


def kept_colour() -> str:
    """For what a mask lets through."""
    return "#2f6f5e" if theme().is_dark else "#a9dfc8"


def mark_colour(mark: Mark) -> str:
    look = theme()
    return {
        Mark.PADDING: look.padding,
        Mark.UNKNOWN: "#ffb04a",
        Mark.SPECIAL: "#5b657f" if look.is_dark else "#3d465e",
        Mark.IGNORED: look.padding,
        Mark.NON_FINITE: "#e0457b",
    }.get(mark, look.canvas)


def token_look(token_id: int, specials: SpecialIds) -> tuple[QColor, QColor]:
    """A token's background and text colours, as its cells have them."""
    if token_id == specials.unknown:
        paper = QColor(mark_colour(Mark.UNKNOWN))
    elif token_id in specials.all:
        only_pads = token_id == specials.pad and token_id not in (specials.start, *specials.end)
        paper = QColor(mark_colour(Mark.PADDING if only_pads else Mark.SPECIAL))
    else:
        return plain_token_look(*token_colours(np.array(token_id)).tolist())
    return _with_ink(paper)


@functools.cache
def plain_token_look(red: int, green: int, blue: int) -> tuple[QColor, QColor]:
    """For one of `token_colours`. The colours are shared: do not change them."""
    return _with_ink(QColor(red, green, blue))


def _with_ink(paper: QColor) -> tuple[QColor, QColor]:
    return paper, _INKS[paper.lightness() > 135]


@dataclass(frozen=True, eq=False)
class Cells:
    """One panel of a grid. A row may have several lanes, such as the features of a window."""

    # (rows, lanes, columns). Anything with `shape` and NumPy's indexing by three index arrays.
    values: Any
    # Takes a (lines, columns) block and the lane of each line; gives colours and marks.
    paint: Callable[[Array, Ints], tuple[Colours, Array]]
    # One or two lines of text for a value.
    label: Callable[[Any], tuple[str, ...]]
    title: str = ""
    subtitle: str = ""
    # The labels' width in digits, for all columns or for each, and their number of lines.
    characters: float | Array = 4
    lines: int = 1
    # For a colour map, each lane's values at its dark end and at its light end.
    span: tuple[Array, Array] | None = None
    # (rows, lanes or 1, columns): False on padding, and on cells that ragged rows lack.
    real: Bools | None = None
    present: Bools | None = None
    lane_names: Sequence[str] = ()
    column_label: Callable[[int], str] = str
    # Per row: its header, in place of its number, and how many steps it lost to cutting.
    row_label: Callable[[int], str] = str
    cut: Ints | None = None
    cut_side: str = "right"
    holds_tokens: bool = False

    @property
    def shape(self) -> tuple[int, int, int]:
        rows, lanes, columns = self.values.shape
        return rows, lanes, columns

    @property
    def column_characters(self) -> Array:
        return np.broadcast_to(self.characters, self.shape[2])

    def block(self, lines: Ints, columns: Ints) -> tuple[Array, Colours, Array]:
        """Values, colours and marks. Line i is lane i % lanes of row i // lanes."""
        rows, lanes = np.divmod(lines, self.shape[1])

        def part(of: Array) -> Array:
            lane = lanes if of.shape[1] > 1 else np.zeros_like(lanes)
            return np.asarray(of[rows[:, None], lane[:, None], columns[None, :]])

        values = part(self.values)
        colours, marks = self.paint(values, lanes)
        for flags, mark in ((self.real, Mark.PADDING), (self.present, Mark.ABSENT)):
            if flags is not None:
                marks[~part(flags)] = mark
        for mark in map(Mark, np.flatnonzero(np.bincount(marks.ravel())).tolist()):
            if mark is not Mark.NONE:
                colours[marks == mark] = rgb(mark_colour(mark))
        return values, colours, marks

    def possible_marks(self) -> set[Mark]:
        """The marks that occur; of a panel too large to look through at once, any that might."""
        rows, lanes, columns = self.shape
        if rows * lanes * columns <= _SEARCHED_CELLS:
            marks = self.block(np.arange(rows * lanes), np.arange(columns))[2]
            return set(map(Mark, np.unique(marks).tolist()))
        if self.holds_tokens:
            return {Mark.PADDING, Mark.UNKNOWN, Mark.SPECIAL, Mark.IGNORED}
        return {Mark.PADDING, Mark.NON_FINITE} if self.values.dtype.kind == "f" else {Mark.PADDING}


def in_lanes(values: Array) -> Array:
    """(columns,) or (rows, columns) as (rows, 1, columns); three axes stay as they are."""
    return values if values.ndim == 3 else np.atleast_2d(values)[:, None, :]


def number_text(value: Any) -> str:
    if isinstance(value, bool):
        return "T" if value else "F"
    if not isinstance(value, float):
        return visible(str(value)) if isinstance(value, str) else str(value)
    if math.isnan(value):
        return "NaN"
    if 1e4 <= abs(value) < 1e6:
        return f"{value:.0f}"
    if 1e-3 <= abs(value) < 1:
        return f"{value:.3f}".rstrip("0").rstrip(".")
    return (
        f"{value:.{4 if 1 <= abs(value) < 1e4 else 2}g}".replace("e+0", "e")
        .replace("e+", "e")
        .replace("e-0", "e-")
    )


def token_cells(
    ids: Array,
    lexicon: Lexicon | None,
    specials: SpecialIds,
    showing: Showing = "both",
    ignore_id: int | None = None,
    **details: Any,
) -> Cells:
    """Ids in their colours. `details` are further fields of `Cells`."""
    special_ids = np.array(sorted(specials.all), np.int64)
    showing = "ids" if lexicon is None else showing

    def paint(block: Array, _lanes: Ints) -> tuple[Colours, Array]:
        marks = np.isin(block, special_ids) * np.uint8(Mark.SPECIAL)
        marks[block == specials.unknown] = Mark.UNKNOWN
        marks[block == ignore_id] = Mark.IGNORED
        return token_colours(block), marks

    def label(token_id: int) -> tuple[str, ...]:
        if lexicon is None or showing == "ids" or token_id == ignore_id:
            return (str(token_id),)
        token = lexicon.token(token_id)
        text = "?" if token is None else visible(token[:40])
        return (text,) if showing == "tokens" else (text, str(token_id))

    ids = in_lanes(ids)
    characters = _characters(ids, label)
    # Numbers alone differ little, and look best in even columns.
    details["characters"] = np.max(characters) if showing == "ids" else characters
    details["lines"] = 2 if showing == "both" else 1
    return Cells(ids, paint, label, holds_tokens=True, **details)


def _characters(ids: Array, label: Callable[[int], tuple[str, ...]]) -> float | Array:
    """Each column is as wide as its longest word. In a large batch, all fit the usual words."""
    is_small = 0 < ids.size <= _MEASURED_CELLS
    measured = ids if is_small else _sample(ids, 500)
    distinct = np.unique(measured)
    places = distinct.searchsorted(measured)
    width_of = letter_widths(QFont())
    widths = [max(sum(map(width_of, text)) for text in label(i)) for i in distinct.tolist()]
    digits = (np.array(widths)[places] / width_of("0")).clip(2, _WIDEST_COLUMN)
    return digits.max(axis=(0, 1)) if is_small else float(np.percentile(np.append(digits, 2), 97))


def mask_cells(
    mask: Array, is_kept: Callable[[Array], Bools] | None = None, **details: Any
) -> Cells:
    """A mask with its own values as labels. By default whatever is not zero is kept."""

    def paint(block: Array, _lanes: Ints) -> tuple[Colours, Array]:
        kept = is_kept(block) if is_kept else block != 0
        colours = np.empty((*block.shape, 3), np.uint8)
        colours[:] = rgb(kept_colour())
        return colours, ~kept * np.uint8(Mark.PADDING)

    details.setdefault("characters", 2)
    return Cells(in_lanes(mask), paint, lambda value: (number_text(value),), **details)


def heat_cells(
    values: Array, span: tuple[float | Array, float | Array] | None = None, **details: Any
) -> Cells:
    """Numbers from dark to light over `span`, or by default over each lane's own range."""
    values = in_lanes(values)
    span = span or lane_ranges(values, details.get("real"))
    low, high = (np.broadcast_to(end, values.shape[1]) for end in span)

    def paint(block: Array, lanes: Ints) -> tuple[Colours, Array]:
        colours = heat_colours(block, low[lanes, None], high[lanes, None])
        return colours, ~np.isfinite(block) * np.uint8(Mark.NON_FINITE)

    widths = [len(number_text(value)) for value in _sample(values, 200).tolist()]
    details = {"characters": max([2, *widths]), "span": (low, high), **details}
    return Cells(values, paint, lambda value: (number_text(value),), **details)


def _sample(values: Array, size: int) -> Array:
    if values.size <= size:
        return values.ravel()
    positions = np.random.default_rng(0).integers(values.size, size=size)
    return np.asarray(values[np.unravel_index(positions, values.shape)])


def lane_ranges(values: Array, real: Bools | None) -> tuple[Array, Array]:
    # A huge batch is sampled: the range only sets colours, and must not stall the window.
    stride = max(math.isqrt(values.size // _SAMPLED_CELLS), 1)
    sample = values[::stride, :, ::stride].astype(np.float64)
    counts = np.isfinite(sample) & (True if real is None else real[::stride, :, ::stride])
    return (
        sample.min(axis=(0, 2), where=counts, initial=np.inf),
        sample.max(axis=(0, 2), where=counts, initial=-np.inf),
    )
