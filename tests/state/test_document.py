import subprocess
import sys

import pytest

from batchlens.core.recipe import Recipe
from batchlens.readers import opening
from batchlens.state.document import Loading
from batchlens.state.signals import Signal
from batchlens_resources import SAMPLES

REVIEWS = SAMPLES / "reviews.txt"


def width(document):
    return document.batch.fields[0].values.shape[1]


@pytest.fixture
def previewing(loop, document, slow_reading, monkeypatch):
    monkeypatch.setattr(opening, "_SLOW_BYTES", 0)
    monkeypatch.setattr(opening, "_PREVIEW_ROWS", 3)
    document.open(REVIEWS)
    loop.run_until(lambda: any(job.thread for job in document.jobs.live()) and document.feed)
    return document


def test_the_state_loads_no_qt():
    code = "import sys, batchlens.state.document; sys.exit('PySide6' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_the_loading_states_of_a_small_file(loop, document):
    states = [document.loading]
    for act in (lambda: document.open(REVIEWS), lambda: document.change(max_length=4)):
        act()
        states.append(document.loading)
        loop.settle()
        states.append(document.loading)
    assert [state.name for state in states] == ["IDLE", "OPENING", "IDLE", "REBUILDING", "IDLE"]


def test_a_selection_made_while_opening_applies_to_the_new_file(loop, document):
    document.open(REVIEWS)
    document.select(batch=1, row=2)
    loop.settle()
    assert (document.selection.batch, document.selection.row, document.batch.items[0]) == (1, 2, 32)


def test_a_failed_change_keeps_the_last_good_feed_and_can_be_undone(loop, document):
    document.open(REVIEWS, Recipe().changed(max_length=4))
    loop.settle()
    document.change(part="test")
    loop.settle()
    assert (width(document), document.recipe.splitting.part) == (4, "test")
    dict(document.problem.actions)["Undo"]()
    loop.settle()
    assert (document.problem, document.recipe) == (None, document.feed.recipe)


def test_cancel_wants_again_what_is_on_show(loop, document, slow_reading):
    document.open(REVIEWS, Recipe().changed(first_rows=9))
    loop.settle()
    document.open(SAMPLES / "cafe.txt")
    document.cancel()
    loop.settle()
    assert (document.source, document.recipe) == (REVIEWS, document.feed.recipe)


def test_the_first_rows_follow_changes_while_the_reading_goes_on(loop, previewing, slow_reading):
    (reading,) = previewing.jobs.live()
    previewing.change(batch_size=2)
    loop.run_until(lambda: previewing.batch.size == 2)
    previewing.select(batch=1, row=0)
    loop.run_until(lambda: previewing.batch.size == 1)
    assert (previewing.loading, reading.is_cancelled) == (Loading.PREVIEWING, False)
    slow_reading.set()
    loop.settle()
    assert (previewing.is_provisional, previewing.batch.items.tolist()) == (False, [2, 3])


def test_cancel_keeps_the_first_rows_and_offers_the_rest(loop, previewing, slow_reading):
    previewing.change(max_length=4)
    previewing.cancel()
    loop.settle()
    assert (previewing.feed.item_count, width(previewing)) == (3, 4)
    assert "truncation" in previewing.report.codes
    assert "first 3 rows" in previewing.problem.message
    slow_reading.set()
    dict(previewing.problem.actions)["Read the whole file"]()
    loop.settle()
    assert (previewing.feed.item_count, width(previewing), previewing.problem) == (60, 4, None)


@pytest.mark.parametrize("sample", ["reviews.txt", "sensors.csv", "never-stops.json"])
def test_a_reload_is_announced_and_a_change_of_setting_is_not(loop, document, sample):
    heard = []
    document.source_reread.connect(lambda: heard.append("reread"))
    document.feed_changed.connect(lambda: heard.append("feed"))
    for act in (
        lambda: document.open(SAMPLES / sample),
        lambda: document.change(layer="gru"),
        document.reload,
    ):
        act()
        loop.settle()
    assert heard == ["feed", "feed", "reread", "feed"]


def test_cancel_spares_a_job_that_cannot_be_cancelled(loop, document):
    done = []
    document.jobs.run("import", lambda: "kept", done.append, can_cancel=False, patience=0)
    document.jobs.run("other", lambda: "dropped", done.append)
    document.cancel()
    loop.settle()
    assert done == ["kept"]


def test_a_signal_outlives_a_faulty_slot_and_a_destroyed_one(loop):
    class Widget:
        destroyed = Signal()

        def hear(self):
            heard.append("widget")

    signal, heard = Signal(), []
    signal.connect(lambda: 1 / 0)
    signal.connect(Widget().hear)
    signal.emit()
    Widget.destroyed.emit()
    signal.emit()
    assert heard == ["widget"]
    assert [type(loop.faults.pop()) for _ in range(2)] == [ZeroDivisionError] * 2
