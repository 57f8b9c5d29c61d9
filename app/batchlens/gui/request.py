"""What the command line asks the window to show."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Request:
    path: Path | None = None
    options: Mapping[str, object] = field(default_factory=dict)
    view: str | None = None
    batch: int = 0
    lesson: str | None = None
    page: int = 0
    theme: str | None = None
    # None is the one last chosen in the window, and English elsewhere.
    language: str | None = None
