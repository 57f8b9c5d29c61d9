"""Published data sets whose layout their values do not tell."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from batchlens.core.recipe.settings.read_options import ReadOptions

# What Tatoeba's downloads add to each pair of sentences.
CREDIT = r"CC[- ]BY\b"
_JUDGED_LETTERS = 200_000

# A pattern for the first two lines, and the options that read such a file.
_KNOWN: Mapping[str, tuple[str, Mapping[str, Any]]] = {
    "Tatoeba": (
        rf'[^\n]{{3,2000}}[\t,;]"?{CREDIT} 2\.0',
        {"header_line": 0, "text_column": ("column 1", "column 2")},
    ),
    "M4": (r'"?V1"?(?:[\t,;]"?V\d+"?){6,}+\n"?[A-Z]\d+"?[\t,;]"?[-\d]', {"series_in": "rows"}),
}


def known_options(options: ReadOptions, lines: Sequence[str]) -> Mapping[str, Any]:
    """None apply where the user has said how the table is laid out."""
    opening = "\n".join(line[:_JUDGED_LETTERS] for line in lines[:2])
    found = (settings for pattern, settings in _KNOWN.values() if re.match(pattern, opening))
    is_told = options.series_in or options.time_column or options.text_column
    return {} if is_told or options.header_line is not None else next(found, {})
