"""Choosing an export by the name of its file."""

from pathlib import Path

from batchlens.core.errors import InputError
from batchlens.core.feed import Feed
from batchlens.export import tensors
from batchlens.readers.stored.saving import save_text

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


def export_file(feed: Feed, source: Path, path: Path) -> None:
    suffix = require_format(path)
    if path.exists() and source.exists() and path.samefile(source):
        raise InputError(f"{path.name} is the data itself. Export under another name.")
    if suffix in (".npz", ".pt"):
        (tensors.save_npz if suffix == ".npz" else tensors.save_pt)(feed, path)
    elif suffix == ".py":
        from batchlens.export.script import pipeline_script

        save_text(path, pipeline_script(feed, source))
    elif suffix == ".html":
        from batchlens.checks.run import check_feed
        from batchlens.export.report import report_html

        save_text(path, report_html(feed, check_feed(feed), source.name))
    else:
        from batchlens.export import vocabulary

        (vocabulary.save_json if suffix == ".json" else vocabulary.save_csv)(feed, path)
