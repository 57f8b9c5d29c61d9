import sys

import pytest

from batchlens.core.runtime import memory

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux has cgroups")

VERSION_2 = {
    "memory.max": "9000\n",
    "memory.current": "7000\n",
    "memory.stat": "anon 4000\nactive_file 500\ninactive_file 2500\n",
}
VERSION_1 = {
    "memory.limit_in_bytes": "9000\n",
    "memory.usage_in_bytes": "7000\n",
    "memory.stat": "inactive_file 1\ntotal_active_file 500\ntotal_inactive_file 2500\n",
}


@pytest.mark.parametrize(
    ("own", "folder", "files"),
    [
        ("0::/\n", "", VERSION_2),
        ("0::/jobs/7/step\n", "jobs/7", VERSION_2 | {"step/memory.max": "max\n"}),
        ("5:cpu,cpuacct:/a\n4:memory:/docker/1f\n0::/\n", "memory", VERSION_1),
        ("4:memory:/jobs/7\n", "memory/jobs/7", VERSION_1),
    ],
    ids=["container", "limit above our group", "old container", "old job"],
)
def test_a_limit_counts_and_its_cache_is_free(tmp_path, monkeypatch, own, folder, files):
    (tmp_path / "own").write_text(own)
    monkeypatch.setattr(memory, "_OWN_CGROUPS", str(tmp_path / "own"))
    monkeypatch.setattr(memory, "_CGROUP_ROOT", str(tmp_path))
    assert memory.free_memory() > 10**6
    for name, content in files.items():
        (tmp_path / folder / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / folder / name).write_text(content)
    assert memory.free_memory() == 5000
