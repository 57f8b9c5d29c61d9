"""From lines of code to a file: its imports, blank lines and line breaks."""

import ast
import re
from collections.abc import Iterator, Sequence

_WIDTH = 88
_INDENT = "    "
# For each name that a script may use, its import, in the order in which they are written.
STANDARD_IMPORTS = {
    **{name: f"import {name}" for name in ("gzip", "json", "re", "time")},
    "insort": "from bisect import bisect_left, insort",
    "Counter": "from collections import Counter",
    "pairwise": "from itertools import pairwise",
    "Path": "from pathlib import Path",
}
DATA_IMPORTS = {"np": "import numpy as np", "pl": "import polars as pl"}
_MODEL_IMPORTS = {
    "torch": "import torch",
    "Extension": "from jinja2.ext import Extension",
    "Scope": "from jinja2.nodes import Scope",
    "ImmutableSandboxedEnvironment": "from jinja2.sandbox import ImmutableSandboxedEnvironment",
    "Tokenizer": "from tokenizers import Tokenizer",
    "pad_sequence": "from torch.nn.utils.rnn import pad_sequence",
}
_LOADER_NAMES = ("DataLoader", "Dataset", "default_collate")
_STRING = r"""r?(?:"(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+')"""
_PIECES = re.compile(rf"{_STRING}|[][(){{}},]| (?=for |if |else )")


def laid_out(docstring: str, lines: Sequence[str]) -> str:
    body = [short for line in _spaced("\n".join(lines).split("\n")) for short in _broken(line)]
    tree = ast.parse("\n".join(body))
    names = [node for node in ast.walk(tree) if isinstance(node, ast.Name)]
    # A series has a variable `time`, and a chat template needs the module.
    used = {n.id for n in names} - {n.id for n in names if isinstance(n.ctx, ast.Store)}
    loading = ", ".join(name for name in _LOADER_NAMES if name in used)
    of_torch = {"DataLoader": f"from torch.utils.data import {loading}"}
    groups = [
        "\n".join(line for name, line in imports.items() if name in used)
        for imports in (STANDARD_IMPORTS, DATA_IMPORTS | _MODEL_IMPORTS | of_torch)
    ]
    return "\n\n".join([docstring, *groups, "\n".join(body)]) + "\n"


def _spaced(lines: list[str]) -> Iterator[str]:
    """Two blank lines around a definition, and elsewhere no more than one."""
    in_definition = after_blank = False
    for line in lines:
        if not line:
            after_blank = True
            continue
        blanks = int(after_blank)
        if not line.startswith(" "):
            defines = line.startswith(("def ", "class "))
            blanks = 2 if defines or in_definition else blanks
            in_definition = defines
        yield from [""] * blanks
        yield line
        after_blank = False


def _broken(line: str) -> list[str]:
    """A long line is opened at its last pair of brackets that holds something."""
    code = line.lstrip()
    if len(line) <= _WIDTH or code.startswith(("#", '"""')):
        return [line]
    indent = line[: len(line) - len(code)]
    pairs = [(start, end) for start, end in _outer_pairs(code) if end - start > 1]
    if not pairs:
        return [line]
    # A short pair at the end, as in `(...).to_list(0)`, is passed over if an earlier one will do.
    start, end = max(pairs, key=lambda pair: (len(indent) + pair[0] < _WIDTH, pair[1] - pair[0]))
    inner, body = indent + _INDENT, code[start + 1 : end]
    is_call = code[start] == "(" and code[start - 1 : start].strip() != ""
    clauses, items = _split(body, " "), _split(body, ",")
    if len(clauses) > 1:
        parts = [body] if len(inner + body) <= _WIDTH else clauses
    elif len(items) == 1 or (is_call and len(inner + body) <= _WIDTH):
        is_collection = code[start] == "{" or code[start - 1 : start + 1] == " ["
        parts = [f"{body}," if is_collection else body]
    else:
        parts = _filled([f"{item}," for item in items], _WIDTH - len(inner))
    middle = [short for part in parts for short in _broken(inner + part)]
    return [indent + code[: start + 1], *middle, *_broken(indent + code[end:])]


def _marks(code: str) -> Iterator[tuple[int, str]]:
    """The brackets, commas and clause breaks that lie outside all strings and other brackets."""
    depth = 0
    for piece in _PIECES.finditer(code):
        depth = max(0, depth - (piece[0] in ")]}"))
        if not depth and len(piece[0]) == 1:
            yield piece.start(), piece[0]
        depth += piece[0] in "([{"


def _outer_pairs(code: str) -> Iterator[tuple[int, int]]:
    start = None
    for place, mark in _marks(code):
        if mark in "([{":
            start = place
        elif mark in ")]}" and start is not None:
            yield start, place


def _split(code: str, at: str) -> list[str]:
    places = [place for place, mark in _marks(code) if mark == at]
    spans = zip([-1, *places], [*places, len(code)], strict=True)
    return [part for start, end in spans if (part := code[start + 1 : end].strip())]


def _filled(items: list[str], width: int) -> list[str]:
    """One item to a line, unless there are so many that they would bury the code."""
    if len(items) <= 12:
        return items
    lines = [items[0]]
    for item in items[1:]:
        if len(lines[-1]) + len(item) < width:
            lines[-1] += f" {item}"
        else:
            lines.append(item)
    return lines
