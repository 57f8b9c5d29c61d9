import gc
import os

import pytest
from hypothesis import settings

from batchlens.gui.display import load_qt

os.environ["QT_QPA_PLATFORM"] = "offscreen"
# As the command does, which makes all later imports quicker.
load_qt()

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """The libraries and the list of tests live to the end, so the collector need not walk them."""
    gc.disable()
    try:
        return (yield)
    finally:
        gc.freeze()
        gc.enable()


def pytest_make_parametrize_id(val, argname):
    """Packed bytes hold a time, and parallel workers must agree on the names of the tests."""
    return argname if isinstance(val, bytes) else None
