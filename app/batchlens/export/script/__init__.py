"""A feed as a short PyTorch script that gives the same tensors without Batchlens.

Most steps can be written in a plain way, which suits a tidy file, or in a thorough one. The ways
are tried on the file from the plainest on, and the first that gives what the feed holds is kept.
"""

from pathlib import Path

from batchlens.core.errors import InputError
from batchlens.core.feed import Feed
from batchlens.core.series.feed import SeriesFeed
from batchlens.core.text.feed import TextFeed
from batchlens.export.script.draft import MismatchError
from batchlens.export.script.layout import laid_out
from batchlens.export.script.loader import loader_code
from batchlens.export.script.series import series_code
from batchlens.export.script.text import text_code
from batchlens.export.script.values import path_literal

_DOCSTRING = '''\
"""The batches that Batchlens showed, in plain PyTorch.

Train on `loader`, index `dataset`, or get every row at once from `whole_part()`.
"""'''


def pipeline_script(feed: Feed, source: Path) -> str:
    if feed.recipe.exercise.exercise is not None:
        raise InputError("A script cannot hold a lesson's exercise. Leave the exercise first.")
    if not isinstance(feed, TextFeed | SeriesFeed):
        raise InputError(
            "These are batches from your own code, so there is no pipeline to write. "
            "Export a report of them: -o report.html."
        )
    if not feed.batch_count:
        raise InputError(
            f"A script would give no batches ({', '.join(feed.trail())}). "
            "`batchlens describe` and `batchlens check` say what was left out, and why."
        )
    try:
        if isinstance(feed, TextFeed):
            settings, steps = text_code(feed, source)
        else:
            settings, steps = series_code(feed, source)
    except MismatchError as error:
        raise InputError(
            f"No short script reads {error} of {source.name} as Batchlens did. If the file has "
            "changed, open it again; otherwise export the tensors themselves, as .pt or .npz."
        ) from None
    loader_settings, loader = loader_code(feed)
    lines = [f"DATA = {path_literal(source)}", *settings, *loader_settings, "", *steps, *loader]
    return laid_out(_DOCSTRING, lines)
