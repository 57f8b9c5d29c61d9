"""The start of a script together with what it has computed, so that a next step can be tried."""

import ast
import warnings
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from batchlens.core.runtime.progress import report_progress
from batchlens.export.script.layout import DATA_IMPORTS, STANDARD_IMPORTS

Code = Sequence[str]
# How a plain way of writing a step fails on a file that needs a thorough one.
_FAILURES = (
    pl.exceptions.PolarsError,
    pl.exceptions.PanicException,
    ArithmeticError,
    AttributeError,
    LookupError,
    OSError,
    RecursionError,
    TypeError,
    ValueError,
)


class MismatchError(Exception):
    """No way of writing a step gives what the feed holds. The message names the step."""


@dataclass(frozen=True)
class Draft:
    lines: tuple[str, ...]
    names: dict[str, Any]

    @classmethod
    def given(cls, code: Code) -> "Draft":
        """`code` is run but not kept: it stands elsewhere in the script."""
        imports = [*STANDARD_IMPORTS.values(), *DATA_IMPORTS.values()]
        return cls((), cls((), {}).then([*imports, *code]).names)

    def __getitem__(self, name: str) -> Any:
        return self.names[name]

    def having(self, **names: object) -> "Draft":
        return Draft(self.lines, self.names | names)

    def then(self, code: Code) -> "Draft":
        names = dict(self.names)
        try:
            with warnings.catch_warnings(action="ignore"):
                for statement in ast.parse("\n".join(code)).body:
                    report_progress("Trying the script on the file")
                    # Only this package's templates run; users' text is in them as literals.
                    exec(compile(ast.Module([statement], []), "<script>", "exec"), names)
        except _FAILURES as error:
            raise MismatchError("the content") from error
        return Draft((*self.lines, *code), names)

    def first(self, what: str, ways: Iterable[Code], fits: Callable[["Draft"], object]) -> "Draft":
        """Go on with the first of the ways whose outcome fits."""

        def checked(draft: Draft) -> Draft:
            if not fits(draft):
                raise MismatchError(what)
            return draft

        return self.first_leading_to(ways, checked)

    def first_leading_to(self, ways: Iterable[Code], rest: Callable[["Draft"], "Draft"]) -> "Draft":
        """Go on with the first of the ways after which `rest` finds its own."""
        failure = MismatchError("the content")
        for code in ways:
            try:
                return rest(self.then(code))
            except MismatchError as error:
                failure = MismatchError(*error.args)
        raise failure
