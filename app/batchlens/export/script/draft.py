"""A script being written, with what it has computed so far and the files that go beside it.

A new step is one call of `Draft.derive`: its rule, and the values that the feed holds.
"""

import ast
import io
import itertools
import os
import warnings
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from batchlens.core.arrays import Array
from batchlens.core.runtime.progress import report_progress
from batchlens.export.script.formatting import DATA_IMPORTS, STANDARD_IMPORTS, laid_out
from batchlens.export.script.literals import literal, path_literal
from batchlens.readers.stored.saving import save_text, saving

Code = Sequence[str]
# A script's variables.
Names = dict[str, Any]

_DOCSTRING = '''\
"""The batches that Batchlens showed, in plain PyTorch.

Train on `loader`, index `dataset`, or get every row at once from `whole_part()`.
"""'''
_MOST_LISTED = 60
# Those that come back unchanged from a Python list.
_LISTED_TYPES = (np.bool_, np.int64, np.float64)
# How a plain step fails on a file that it does not suit.
_FAILURES = (
    pl.exceptions.PolarsError,
    pl.exceptions.PanicException,
    ArithmeticError,
    EOFError,
    LookupError,
    OSError,
    TypeError,
    ValueError,
)


class Draft:
    def __init__(self, source: Path, path: Path) -> None:
        self.source, self._path = source, path
        self._data = [f"DATA = {path_literal(source)}"]
        self._settings: list[str] = []
        self._steps: list[str] = []
        self._attached: dict[Path, bytes] = {}
        self.names = _after([*STANDARD_IMPORTS.values(), *DATA_IMPORTS.values(), *self._data], {})

    def declare(self, *settings: str) -> None:
        """Constants for the top of the script."""
        self.names = _after(settings, self.names)
        self._settings += settings

    def write(self, *code: str) -> None:
        """Steps that are not run here, so no later one can be checked against them."""
        self._steps += code

    def run(self, *code: str) -> None:
        self.names = _after(code, self.names)
        self.write(*code)

    def attempt(self, code: Code, fits: Callable[[Names], bool]) -> bool:
        """Keep the code if its outcome fits. No code fits nothing."""
        with suppress(*_FAILURES):
            if code and fits(names := _after(code, self.names)):
                self.names = names
                self.write(*code)
                return True
        return False

    def derive(self, rule: Code, **wanted: Array) -> None:
        """Give variables these values: by the rule if it does so, else as stated or saved ones."""
        if self.attempt(rule, lambda names: holds(names, wanted)):
            return
        # The rule's comments say what the values are.
        self.write(*(line for line in rule if line.startswith("#")))
        self.state(**wanted)

    def state(self, **wanted: Array) -> None:
        """Give variables values that no short rule gives."""
        self.write("# As Batchlens found: export again if the data or a setting changes.")
        for name, values in wanted.items():
            if 0 < values.size <= _MOST_LISTED and values.dtype in _LISTED_TYPES:
                self.write(f"{name} = np.array({literal(values.tolist())})")
            else:
                np.savez_compressed(content := io.BytesIO(), values)
                path = self.attach(f"{name}.npz", content.getvalue())
                self.write(f'{name} = np.load({path})["arr_0"]')
        self.names |= wanted

    def read_cleaned(self, table: pl.DataFrame) -> None:
        """Make `table` from a saved copy, for a source that no direct reading fits."""
        report_progress("Saving the cleaned data")
        table.write_parquet(content := io.BytesIO())
        self.use_cleaned("data.parquet", content.getvalue())
        # By its bytes, since Polars takes only paths that are valid UTF-8.
        self.write("table = pl.read_parquet(DATA.read_bytes())")
        self.names["table"] = table

    def use_cleaned(self, ending: str, content: bytes) -> None:
        """Make `DATA` a file beside the script, in place of the source."""
        self._data = [
            f"# {literal(self.source.name)}, as Batchlens read and cleaned it.",
            f"DATA = {self.attach(ending, content)}",
        ]

    def attach(self, ending: str, content: bytes) -> str:
        """Plan a file beside the script, and give the expression for its path.

        Nothing is replaced, not even an earlier export's file: a copy of that script may read it.
        """
        for number in itertools.count(1):
            stem = self._path.stem if number == 1 else f"{self._path.stem}-{number}"
            path = self._path.with_name(f"{stem}.{ending}")
            if self._attached.get(path, content) == content and _is_free_for(path, content):
                break
        self._attached[path] = content
        return f"Path(__file__).with_name({literal(path.name)})"

    def save(self) -> list[Path]:
        """Write everything or nothing. Returns the files beside the script."""
        text = laid_out(_DOCSTRING, [*self._data, *self._settings, "", *self._steps])
        with ExitStack() as undo:
            for path, content in self._attached.items():
                if not os.path.lexists(path):
                    with saving(path) as file:
                        file.write(content)
                    undo.callback(path.unlink, missing_ok=True)
            save_text(self._path, text)
            undo.pop_all()
        return list(self._attached)


def holds(names: Names, wanted: Mapping[str, Array]) -> bool:
    return all(
        np.array_equal(names[name], values)
        or (values.dtype.kind == "f" and np.array_equal(names[name], values, equal_nan=True))
        for name, values in wanted.items()
    )


def _is_free_for(path: Path, content: bytes) -> bool:
    if not os.path.lexists(path):
        return True
    with suppress(OSError):
        return path.stat().st_size == len(content) and path.read_bytes() == content
    return False


def _after(code: Code, names: Names) -> Names:
    names = dict(names)
    with warnings.catch_warnings(action="ignore"):
        for statement in ast.parse("\n".join(code)).body:
            report_progress("Checking the script against the data")
            # Only this package's templates run; users' text is in them as literals.
            exec(compile(ast.Module([statement], []), "<script>", "exec"), names)
    return names
