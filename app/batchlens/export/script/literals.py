"""Values as they stand in a script. Users' text gets into one only through `literal`."""

import math
from pathlib import Path


def literal(value: object) -> str:
    """`repr`, with double quotes and on one line."""
    if isinstance(value, str):
        text = repr(str(value))
        return text if '"' in value else f'"{text[1:-1]}"'
    if isinstance(value, dict):
        return "{" + ", ".join(f"{literal(k)}: {literal(v)}" for k, v in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(literal, value))}]"
    if isinstance(value, tuple):
        return f"({', '.join(map(literal, value))}{',' if len(value) == 1 else ''})"
    if isinstance(value, float) and not math.isfinite(value):
        return f'float("{value}")'
    return repr(value)


def path_literal(path: Path) -> str:
    return f"Path({literal(str(path.absolute()))})"
