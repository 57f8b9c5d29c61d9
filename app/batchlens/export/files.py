"""Choosing an export by the name of its file."""

from pathlib import Path

from batchlens.core.errors import InputError
from batchlens.core.feed import Feed
from batchlens.core.wording import printable
from batchlens.export import tensors
from batchlens.readers.opening import input_paths
from batchlens.readers.stored.saving import save_text, sparing

FORMATS = {
    ".npz": "NumPy tensors",
    ".pt": "PyTorch tensors",
    ".py": "PyTorch script",
    ".html": "Report",
    ".json": "Vocabulary",
    ".csv": "Vocabulary table",
}


def require_format(path: Path) -> str:
    suffix = path.suffix.lower()
    if suffix not in FORMATS:
        raise InputError(f"Cannot export {path.name}: the name must end in {', '.join(FORMATS)}.")
    return suffix


def export_file(feed: Feed, source: Path, path: Path) -> list[Path]:
    """Returns the files that a script needs, which are written beside it."""
    suffix = require_format(path)
    with sparing(input_paths(source, feed.recipe)):
        if suffix == ".py":
            from batchlens.export.script import save_script

            return save_script(feed, source, path)
        if suffix in (".npz", ".pt"):
            (tensors.save_npz if suffix == ".npz" else tensors.save_pt)(feed, path)
        elif suffix == ".html":
            from batchlens.checks.run import check_feed
            from batchlens.export.report import report_html

            save_text(path, report_html(feed, check_feed(feed), printable(source.name)))
        else:
            from batchlens.export import vocabulary

            (vocabulary.save_json if suffix == ".json" else vocabulary.save_csv)(feed, path)
    return []
