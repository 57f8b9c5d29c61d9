import queue
import threading

import pytest

from batchlens.core.runtime.progress import report_progress
from batchlens.readers import opening
from batchlens.state.document import Document


class Loop:
    """The least event loop that a document needs."""

    def __init__(self):
        self._calls = queue.SimpleQueue()
        self.document = Document(lambda call, _delay: self._calls.put(call))

    def run_until(self, is_done):
        while not is_done():
            self._calls.get(timeout=30)()

    def settle(self):
        self.run_until(lambda: self.document.jobs.is_idle)


@pytest.fixture
def loop(monkeypatch):
    faults, loop = [], Loop()
    monkeypatch.setattr("sys.excepthook", lambda _kind, error, _trace: faults.append(error))
    loop.faults = faults
    yield loop
    assert loop.document.jobs.stop(30)
    assert not faults


@pytest.fixture
def document(loop):
    return loop.document


@pytest.fixture
def slow_reading(monkeypatch):
    """Whole files are read only once the event is set; their first rows are read at once."""
    allowed, read = threading.Event(), opening._read

    def wait_then_read(path, read_options):
        while read_options.first_rows is None and not allowed.wait(0.005):
            report_progress("Reading", 0.5)
        return read(path, read_options)

    monkeypatch.setattr(opening, "_read", wait_then_read)
    return allowed
