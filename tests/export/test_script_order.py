import runpy

import numpy as np

from batchlens.core.order.shuffles import MOST_SHUFFLED_AT_ONCE
from batchlens.core.recipe import Recipe
from batchlens.export.files import export_file
from batchlens.readers.opening import open_feed


def test_a_script_shuffles_over_a_million_windows_as_batchlens_does(tmp_path):
    path, script = tmp_path / "load.csv", tmp_path / "pipeline.py"
    path.write_text("load\n" + "3\n8\n" * (MOST_SHUFFLED_AT_ONCE // 2 + 20))
    feed = open_feed(path, Recipe().changed(window=2, shuffle=True, seed=4))
    export_file(feed, path, script)
    batches = runpy.run_path(str(script))["plan"](0)
    assert feed.item_count > MOST_SHUFFLED_AT_ONCE
    assert np.array_equal(np.concatenate(batches), feed.epoch.order)
