import pytest

from batchlens.core.recipe import Recipe
from batchlens.readers import text_file
from batchlens.readers.source import read_source


@pytest.fixture
def read(tmp_path):
    """Save text or bytes under a name, and read the file with some settings."""

    def read(content, name="data.csv", **settings):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_source(path, Recipe().changed(**settings).read_options)

    return read


@pytest.fixture
def small_blocks(monkeypatch):
    """A few kilobytes then behave as a large file does: a sample, and many blocks after it."""
    monkeypatch.setattr(text_file, "FIRST_BLOCK_BYTES", 1500)
    monkeypatch.setattr(text_file, "BLOCK_BYTES", 2000)
