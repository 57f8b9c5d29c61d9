"""What a slide shows, as data. The stage draws it at any size."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

Tone = Literal["plain", "blank", "padding", "special", "unknown", "input", "target", "kept"]
# A line of code is in both versions, or only in the right or the wrong one.
Version = Literal["both", "right", "wrong"]


@dataclass(frozen=True)
class Tile:
    text: str = ""
    tone: Tone = "plain"
    # A second line, such as a token's id.
    under: str = ""
    # In place of the tone: the colour of this id, or of this strength from -1 to 1.
    token: int | None = None
    heat: float | None = None
    is_marked: bool = False

    @property
    def identity(self) -> tuple[object, ...]:
        """Tiles that agree in this are one tile, which moves from page to page."""
        return self.text, self.tone, self.token


@dataclass(frozen=True)
class TileTable:
    title: str
    rows: Sequence[Sequence[Tile]]
    row_names: Sequence[str] = ()
    # Each tile is as wide as its own text, as in a sentence, and not as its column.
    is_flowing: bool = False


@dataclass(frozen=True)
class LinePlot:
    title: str
    x_name: str
    # NaN leaves a gap.
    curves: Mapping[str, Sequence[float]]
    # Values that the vertical axis must reach, so that two versions share a scale.
    reach: Sequence[float] = ()
    # Named stretches of the horizontal axis.
    bands: Mapping[str, tuple[int, int]] = field(default_factory=dict)
    # The points of the first curve that a caption quotes, each with its text.
    notes: Mapping[int, str] = field(default_factory=dict)


@dataclass(frozen=True)
class AxesBlock:
    """Three axes: down, across, and from layer to layer."""

    title: str
    layers: Sequence[Sequence[Sequence[Tile]]]
    axis_names: tuple[str, str, str]


@dataclass(frozen=True)
class Printout:
    text: str
    is_error: bool = False


Part = TileTable | LinePlot | AxesBlock | Printout


@dataclass(frozen=True)
class Illustration:
    parts: Sequence[Part]
    # What a caption may quote.
    values: Mapping[str, object] = field(default_factory=dict)


@dataclass(frozen=True)
class CodeLine:
    text: str
    version: Version = "both"


@dataclass(frozen=True)
class Performance:
    """A scene's code, and what came of running it."""

    code: Sequence[CodeLine]
    right: Illustration
    wrong: Illustration | None = None
    # The same idea in other libraries, a line for each. Only the tests run these.
    elsewhere: Sequence[str] = ()
    # The data holds more than the scene took.
    is_excerpt: bool = False
    # The scene makes up its numbers, and reads no file.
    is_made_up: bool = False
