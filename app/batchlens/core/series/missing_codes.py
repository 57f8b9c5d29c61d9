"""Numbers such as -9999 that a logger writes in place of a reading."""

import re

import numpy as np

from batchlens.core.arrays import Floats

# Runs of nines or eights, the ends of integer types, and the habits of some sensors and formats.
_CODE = re.compile(
    r"-?(9{3,}|8{4,}|7{4,})(\.9+)?|-99(\.9+)?|99\.9+|-9{3,}[08]|-(888|777|200|127|1)"
    r"|-?[67]999|-888?\.8+|-?327\.?6\.?[78]|655\.?3\.?5|-?214748364[78]|4294967295"
    r"|-?[\d.]+e\+([23]\d)"
)
_MOST_CODES_IN_A_COLUMN = 3


def looks_like_code(value: float) -> bool:
    return _CODE.fullmatch(f"{value:.12g}") is not None


def suspected_codes(values: Floats) -> list[float]:
    """The values at the ends of a column that look like codes and lie far from all the rest."""
    ends: list[float] = []
    rest = values
    low, high = _range(rest)
    while low < high and len(ends) < _MOST_CODES_IN_A_COLUMN:
        end = next((end for end in (low, high) if looks_like_code(end)), None)
        if end is None:
            break
        ends.append(end)
        rest = rest[rest != end]
        low, high = _range(rest)
    return [end for end in ends if _stands_apart(end, values, rest, low, high)]


def _range(values: Floats) -> tuple[float, float]:
    return float(np.fmin.reduce(values)), float(np.fmax.reduce(values))


def _stands_apart(code: float, values: Floats, rest: Floats, low: float, high: float) -> bool:
    distance, spread = max(low - code, code - high), high - low
    repeated = np.count_nonzero(values == code) >= 3
    if code < -1 and low >= 0:
        # A quantity that is never negative otherwise needs less distance.
        return bool(distance > spread or (repeated and distance > spread / 100))
    # A handful of prices such as 199, 499 and 999 are not readings around a code.
    some = rest[:: max(len(rest) // 1000, 1)]
    varied = len(np.unique(some)) > 4 or abs(code) > 50 * max(high, 1)
    return bool(varied and distance > spread * (0.5 if repeated else 1))
