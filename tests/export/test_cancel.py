import itertools

import pytest

from batchlens.core.recipe import Recipe
from batchlens.core.runtime.progress import Cancelled, watching_progress
from batchlens.export.files import FORMATS, export_file
from batchlens.readers.opening import open_feed
from batchlens_resources import SAMPLES


@pytest.mark.parametrize("suffix", FORMATS)
def test_cancel_at_any_moment_leaves_the_old_file(tmp_path, suffix):
    source, path = SAMPLES / "cafe.txt", tmp_path / f"out{suffix}"
    feed = open_feed(source, Recipe())
    path.write_text("old")
    for moment in itertools.count():
        reports = itertools.count()

        def cancel(*_, moment=moment, reports=reports):
            if next(reports) >= moment:
                raise Cancelled

        try:
            with watching_progress(cancel):
                export_file(feed, source, path)
        except Cancelled:
            assert [(each, each.read_text()) for each in tmp_path.iterdir()] == [(path, "old")]
        else:
            break
    assert moment > 0
    assert path.read_bytes() != b"old"
