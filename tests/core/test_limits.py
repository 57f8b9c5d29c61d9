import sys

import pytest

from batchlens.core import limits
from batchlens.core.errors import InputError


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has control groups")
def test_a_containers_limit_counts(tmp_path, monkeypatch):
    limit = tmp_path / "memory.max"
    monkeypatch.setattr(limits, "_CONTAINER_LIMIT", limit)
    limit.write_text("max\n")
    limits.require_memory(10**8, "Padding", "")
    limit.write_text(f"{10**8}\n")
    with pytest.raises(InputError, match=r"Padding needs about 0\.1 GB"):
        limits.require_memory(10**8, "Padding", "")
