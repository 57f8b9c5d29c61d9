import os

from hypothesis import settings

os.environ["QT_QPA_PLATFORM"] = "offscreen"

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


def pytest_make_parametrize_id(val, argname):
    """Packed bytes hold a time, and parallel workers must agree on the names of the tests."""
    return argname if isinstance(val, bytes) else None
