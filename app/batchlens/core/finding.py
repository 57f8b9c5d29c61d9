"""What a check says."""

from dataclasses import dataclass
from enum import StrEnum

from batchlens.core.errors import Remedy


class Severity(StrEnum):
    ERROR = "error"
    WARNING = "warning"
    NOTE = "note"


@dataclass(frozen=True)
class Place:
    """Where a finding can be seen. Indices count from 0, and source lines from 1."""

    batch: int | None = None
    field: str | None = None
    row: int | None = None
    # Half-open, as in `range`. None with a row means the whole row.
    steps: tuple[int, int] | None = None
    line: int | None = None
    # Half-open rows of a series in time order.
    series_rows: tuple[int, int] | None = None


@dataclass(frozen=True)
class Finding:
    code: str
    severity: Severity
    # What is wrong, how often, and where.
    message: str
    # What it does to training, and how to fix it.
    effect: str = ""
    fix: str = ""
    # The first places only; the message counts them all.
    places: tuple[Place, ...] = ()
    remedy: Remedy | None = None
    # The view that draws it, where that is not the one that holds its places.
    view: str | None = None


@dataclass(frozen=True)
class Skipped:
    """A check that could not run, and the fact that it needs."""

    code: str
    needs: str
