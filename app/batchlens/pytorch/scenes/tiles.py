"""From the variables of a scene to the parts of its figure."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any

from batchlens.teaching.figures import Illustration, Part, Tile, TileTable, Tone
from batchlens.teaching.plain import EOS, PAD, SOS, UNK

_TONES: dict[int, Tone] = {PAD: "padding", UNK: "unknown", SOS: "special", EOS: "special"}
_LONGEST_WORD = 16
BLANK, MORE = Tile(tone="blank"), Tile("…", "blank")
# Says, by row and column, which tiles to point out.
Marks = Callable[[int, int], object]


def illustration(*parts: Part, **values: object) -> Illustration:
    return Illustration(parts, values)


def shape(tensor: Any) -> str:
    return str(tuple(tensor.shape))


def percent(share: Any) -> int:
    return round(100 * float(share))


def listed(values: Any) -> list[Any]:
    return list(values.tolist() if hasattr(values, "tolist") else values)


def number(value: Any) -> str:
    return f"{float(value):.4g}"


def brief(word: str) -> str:
    return word if len(word) <= _LONGEST_WORD else word[: _LONGEST_WORD - 1] + "…"


def token_tile(names: Sequence[str], token: int, with_id: bool = False) -> Tile:
    if token < 0:
        return Tile(str(token), "padding")
    text, under = brief(names[token]), str(token) if with_id else ""
    return (
        Tile(text, _TONES[token], under) if token in _TONES else Tile(text, "plain", under, token)
    )


def table(
    title: str, rows: Iterable[Iterable[Tile]], marks: Marks | None = None, **options: Any
) -> TileTable:
    tiles = [
        [
            replace(tile, is_marked=True) if marks and marks(r, c) else tile
            for c, tile in enumerate(row)
        ]
        for r, row in enumerate(rows)
    ]
    return TileTable(title, tiles, **options)


def token_table(
    title: str,
    names: Sequence[str],
    ids: Any,
    marks: Marks | None = None,
    with_ids: bool = False,
    **options: Any,
) -> TileTable:
    rows = ([token_tile(names, one, with_ids) for one in listed(row)] for row in ids)
    return table(title, rows, marks, **options)


def heat_table(title: str, values: Any, marks: Marks | None = None, **options: Any) -> TileTable:
    """Each tile holds its number, so the colours need no scale."""
    reach = float(values.detach().abs().max()) or 1.0
    rows = (
        [Tile(f"{one:z.2f}" if one else "0", heat=one / reach) for one in row]
        for row in values.tolist()
    )
    return table(title, rows, marks, **options)


def mask_table(title: str, mask: Any, marks: Marks | None = None, **options: Any) -> TileTable:
    rows = ([Tile("1", "kept") if one else Tile("0", "padding") for one in row] for row in mask)
    return table(title, rows, marks, **options)


def value_row(values: Any, tone: Tone = "plain") -> list[Tile]:
    return [Tile(number(one), tone) for one in values.flatten()]


def first_of(tiles: Sequence[Tile], most: int) -> list[Tile]:
    return [*tiles[:most], MORE] if len(tiles) > most else list(tiles)


def shaped(name: str, tensor: Any) -> str:
    return f"{name} {shape(tensor)}"


def wrapped(tiles: Sequence[Tile], width: int) -> list[Sequence[Tile]]:
    return [tiles[start : start + width] for start in range(0, len(tiles), width)]
