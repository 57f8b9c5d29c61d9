"""Batchlens's own JSON files, which open with their format's name and version."""

import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from batchlens.core.errors import InputError
from batchlens.readers.paths import refuse_pipe
from batchlens.readers.stored.saving import save_text

_FORMAT = re.compile(rb'"format"\s*:\s*"batchlens-([a-z]+)"')


def document_format(path: Path) -> str | None:
    """Such as "recipe"; None for any other file."""
    try:
        if not path.is_file():
            return None
        with path.open("rb") as file:
            head = file.read(4096)
    except OSError:
        return None
    found = _FORMAT.search(head) if head.lstrip(b"\xef\xbb\xbf \r\n\t")[:1] == b"{" else None
    return found[1].decode() if found else None


def save_document(path: Path, format: str, version: int, content: Mapping[str, object]) -> None:
    document = {"format": f"batchlens-{format}", "version": version, **content}
    save_text(path, json.dumps(document, ensure_ascii=False, indent=1) + "\n")


def read_document(path: Path, format: str, newest_version: int) -> dict[str, Any]:
    refuse_pipe(path)
    try:
        document = json.loads(path.read_bytes())
        # JSON can spell half of a character. No token holds one; a path may, for a stray byte.
        errors = "strict" if format == "vocabulary" else "surrogateescape"
        json.dumps(document, ensure_ascii=False).encode(errors=errors)
    except OSError as error:
        raise InputError(f"Cannot open {path}: {error.strerror}.") from error
    except (ValueError, RecursionError) as error:
        raise damaged(path, format, str(error)) from error
    if not isinstance(document, dict) or document.get("format") != f"batchlens-{format}":
        raise InputError(f"{path.name} is not a Batchlens {format}.")
    version = document.get("version")
    if not isinstance(version, int):
        raise damaged(path, format, "it has no version")
    if version > newest_version:
        raise InputError(f"{path.name} was saved by a newer Batchlens. Upgrade to open it.")
    return document


def damaged(path: Path, format: str, cause: str) -> InputError:
    return InputError(f"The {format} {path.name} is damaged: {cause}. Mend it or save it again.")
