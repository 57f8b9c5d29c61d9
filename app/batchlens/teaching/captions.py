"""Captions quote the data: "{count} {count|row|rows}" becomes "4 rows"."""

import re
from collections.abc import Mapping

_QUOTE = re.compile(r"\{(\w+)((?:\|[^{}|]*)*)\}")


def filled(caption: str, values: Mapping[str, object]) -> str:
    """A name that has no value stays as it was written."""

    def quote(found: re.Match[str]) -> str:
        value = values.get(found[1])
        if value is None:
            return found[0]
        if found[2] and isinstance(value, int):
            return _word_for(value, found[2][1:].split("|"))
        return str(value)

    return _QUOTE.sub(quote, caption)


def _word_for(count: int, forms: list[str]) -> str:
    """Two forms follow the English rule, and three the Russian: for 1, for 2 and for 5."""
    if len(forms) != 3:
        return forms[0] if count == 1 else forms[-1]
    if count % 100 in range(11, 15) or count % 10 not in range(1, 5):
        return forms[2]
    return forms[0] if count % 10 == 1 else forms[1]
