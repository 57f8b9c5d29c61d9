import os
import subprocess
import sys

import pytest

from batchlens.core.errors import InputError
from batchlens.readers.stored.saving import save_text, saving, sparing


def test_a_killed_save_leaves_its_draft_only_until_the_next_save(tmp_path):
    killed = (
        "import os, pathlib, sys; from batchlens.readers.stored.saving import saving\n"
        "with saving(pathlib.Path(sys.argv[1])): os._exit(9)"
    )
    subprocess.run([sys.executable, "-c", killed, tmp_path / "killed.npz"])
    assert len(list(tmp_path.iterdir())) == 1
    with saving(tmp_path / "slow.txt") as still_writing:
        save_text(tmp_path / "next.txt", "")
        still_writing.write(b"whole")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["next.txt", "slow.txt"]


@pytest.mark.skipif(sys.platform == "win32", reason="links need rights there")
@pytest.mark.parametrize("name", ["data/a.txt", "soft", "hard", "outside.txt", "linked/b.txt"])
def test_nothing_that_a_folder_holds_is_replaced_under_any_name(tmp_path, name):
    for folder in ("data", "linked"):
        (tmp_path / folder).mkdir()
    for file in ("data/a.txt", "outside.txt", "linked/b.txt", "unrelated.txt"):
        (tmp_path / file).write_text("kept")
    links = {
        "soft": "data/a.txt",
        "data/in": "outside.txt",
        "data/sub": "linked",
        "data/up": "data",
    }
    for link, target in links.items():
        (tmp_path / link).symlink_to(tmp_path / target)
    os.link(tmp_path / "data/a.txt", tmp_path / "hard")
    with sparing([tmp_path / "data"]):
        save_text(tmp_path / "unrelated.txt", "new")
        with pytest.raises(InputError, match="would destroy"):
            save_text(tmp_path / name, "new")
    assert (tmp_path / name).read_text() == "kept"
