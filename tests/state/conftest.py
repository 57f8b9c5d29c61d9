import queue

import pytest

from batchlens.state.document import Document
from tests.held_reading import hold_reading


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
    return hold_reading(monkeypatch)
