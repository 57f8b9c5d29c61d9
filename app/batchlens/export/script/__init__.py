"""A feed as a short PyTorch script that gives the same tensors without Batchlens.

The script reads the file in one direct way and has one short rule for each step. Where that does
not give what the feed holds, the feed's own table or values are saved beside the script.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from batchlens.core.errors import InputError
from batchlens.core.feed import Feed
from batchlens.core.recipe.settings.declaration import Kind
from batchlens.core.text.feed import TextFeed
from batchlens.export.script.draft import Draft
from batchlens.export.script.loader import write_loader
from batchlens.export.script.series import write_series_steps
from batchlens.export.script.tabular import write_tabular_steps
from batchlens.export.script.text import write_text_steps
from batchlens.export.script.token_files import write_id_steps


def _write_token_steps(draft: Draft, feed: TextFeed) -> None:
    if feed.id_feed is None:
        write_text_steps(draft, feed)
    else:
        write_id_steps(draft, feed, feed.id_feed)


_STEPS: dict[Kind, Callable[[Draft, Any], None]] = {
    Kind.TEXT: _write_token_steps,
    Kind.SERIES: write_series_steps,
    Kind.TABULAR: write_tabular_steps,
}


def save_script(feed: Feed, source: Path, path: Path) -> list[Path]:
    """Returns the files beside the script that it needs."""
    if feed.recipe.exercise.exercise is not None:
        raise InputError("A script cannot hold a lesson's exercise. Leave the exercise first.")
    if feed.built is None:
        raise InputError(
            "These are batches from your own code, so there is no pipeline to write. "
            "Export a report of them: -o report.html."
        )
    if not feed.batch_count:
        raise InputError(
            f"A script would give no batches ({', '.join(feed.trail())}). "
            "`batchlens describe` and `batchlens check` say what was left out, and why."
        )
    draft = Draft(source, path)
    _STEPS[feed.kind](draft, feed)
    write_loader(draft, feed.built)
    return draft.save()
