"""Numbers such as -9999 that a logger writes in place of a reading."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from batchlens.core.arrays import Bools, Floats, Ints
from batchlens.core.recipe.settings.series import code_text
from batchlens.core.runtime.pieces import pieces, value_range
from batchlens.core.series.shared_column import SharedColumn

# Runs of nines or eights, and the habits of some sensors and formats.
_CODE = re.compile(
    r"-?(9{3,}|8{4,}|7{4,})(\.9+)?|-99(\.9+)?|99\.9+|-9{3,}[08]|-(888|777|200|1)"
    r"|-?[67]999|-888?\.8+|-?[\d.]+e\+([23]\d)"
)
# The ends of the integer types. Loggers store tenths and hundredths in 16 bits.
_INTEGER_ENDS = {
    end / scale
    for bits, scale in ((8, 1), (16, 1), (16, 10), (16, 100), (32, 1))
    for end in (2**bits - 1, 2 ** (bits - 1) - 1, 1 - 2 ** (bits - 1), -(2 ** (bits - 1)))
}
# A spike may well hit these by chance, and pixels end in one.
_BYTE_ENDS = (127, 255)
_MOST_CODES_IN_A_COLUMN = 3
# So far from the readings, in widths of their range, that one cell is proof.
_FAR, _FAR_FOR_A_BYTE = 3, 10
# Readings of this many different values come from a measurement, not from a list of prices.
_MEASURED = 20


@dataclass(frozen=True)
class Suspect:
    """A value that looks like a code and lies apart from all the readings of its column."""

    code: float
    cells: int
    # Otherwise it could be a spike, or the dearest item of a list.
    is_proved: bool


def looks_like_code(value: float) -> bool:
    # Fewer digits find -99.9 after it has been stored as float32.
    texts = {f"{value:.{digits}g}" for digits in ((12, 7) if value % 1 else (12,))}
    return any(_CODE.fullmatch(text) or float(text) in _INTEGER_ENDS for text in texts)


def find_suspects(
    values: Floats, ends: tuple[float, float], groups: Ints | SharedColumn | None = None
) -> Iterator[Suspect]:
    """`ends` are the lowest and highest of `values`, and `groups` the series of each."""
    (low, high), rest = ends, values
    if low == high and looks_like_code(low) and abs(low) > 1:
        yield Suspect(low, int(np.count_nonzero(values == low)), low <= -999)
    cells: dict[float, Bools] = {}
    while low < high and len(cells) < _MOST_CODES_IN_A_COLUMN:
        end = next((end for end in (low, high) if looks_like_code(end)), None)
        if end is None:
            break
        cells[end], rest = values == end, rest[rest != end]
        low, high = value_range(pieces(rest, len(rest)))
    for code, holds in cells.items():
        distance, width = max(low - code, code - high), high - low
        some = rest[:: max(len(rest) // 1000, 1)]
        variety, count = len(np.unique(some)), int(np.count_nonzero(holds))
        repeated = count >= 3
        if code < -1 and low >= 0:
            # A quantity that is never negative otherwise needs less distance.
            proved = "999" in code_text(code) or (repeated and distance > width / 100)
            if proved or distance > width:
                yield Suspect(code, count, bool(proved or distance > _FAR * width))
        elif (variety > 4 or abs(code) > 50 * max(high, 1)) and distance > width / (1 + repeated):
            far = _FAR_FOR_A_BYTE if code in _BYTE_ENDS and not repeated else _FAR
            proved = distance > far * width or (repeated and variety > _MEASURED)
            could_be_a_price = code > 0 and not (width and _interrupts(holds, values, groups))
            yield Suspect(code, count, bool(proved) and not could_be_a_price)


def _interrupts(holds: Bools, values: Floats, groups: Ints | SharedColumn | None) -> bool:
    """Whether some series has both the code and readings."""
    if groups is None:
        return True
    groups = np.asarray(groups)
    return bool(np.isin(groups[holds], groups[~holds & ~np.isnan(values)]).any())


def without_top_readings(
    suspects: Mapping[str, tuple[Suspect, ...]], highest: Sequence[float]
) -> dict[str, tuple[Suspect, ...]]:
    """Where most columns that end in 255 have readings near it, it is the top of their scale."""
    apart = Counter(each.code for found in suspects.values() for each in found)
    tops = [end for end in _BYTE_ENDS if highest.count(end) > 2 * apart[end]]
    kept = {name: tuple(s for s in found if s.code not in tops) for name, found in suspects.items()}
    return {name: found for name, found in kept.items() if found}


def proved_codes(suspects: Mapping[str, tuple[Suspect, ...]]) -> dict[str, tuple[float, ...]]:
    """By column. A logger has one habit: proof in one column settles the suspects of all."""
    proved = {each.code for found in suspects.values() for each in found if each.is_proved}
    return {
        name: tuple(each.code for each in found if each.code in proved)
        for name, found in suspects.items()
    }
