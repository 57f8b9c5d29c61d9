import os
import sys

import pytest

from batchlens.core.errors import InputError
from batchlens.core.recipe import Recipe
from batchlens.core.runtime.progress import watching_progress
from batchlens.readers.opening import Opener


@pytest.mark.parametrize("change", [b"", b"7\n" * 9000], ids=["emptied", "grown"])
@pytest.mark.parametrize("name", ["", "a.txt", "a.csv", "a.jsonl"])
def test_a_file_that_changes_is_refused_and_then_read_afresh(tmp_path, small_blocks, name, change):
    path = tmp_path / (name or "a.txt")
    line = {".txt": "some words\n", ".csv": "1.5,2\n", ".jsonl": '{"text": "a b"}\n'}[path.suffix]
    path.write_text(line * 1000)
    opener = Opener(tmp_path / name)

    def write_halfway(activity, share):
        if activity.startswith("Reading") and share and share > 0.5:
            path.write_bytes(change)

    with watching_progress(write_halfway), pytest.raises(InputError, match="changed while"):
        opener.open(Recipe())
    path.write_text(line * 300)
    described = opener.open(Recipe()).describe()
    assert described.get("rows", described.get("examples")) == 300


@pytest.mark.skipif(sys.platform != "linux", reason="needs pipes, links and names of any bytes")
def test_a_folder_with_a_pipe_loops_and_an_odd_name(tmp_path):
    folder = tmp_path / "corpus"
    (tmp_path / "elsewhere").mkdir()
    (tmp_path / "elsewhere" / "b.txt").write_text("linked words")
    folder.mkdir()
    (folder / os.fsdecode(b"caf\xe9.txt")).write_text("own words")
    os.mkfifo(folder / "pipe.txt")
    links = {"loop.txt": "loop.txt", "again": ".", "up": "..", "more": "../elsewhere"}
    for name, target in links.items():
        (folder / name).symlink_to(target)
    corpus = Opener(folder).open(Recipe()).corpus
    assert corpus.texts.to_list() == ["own words", "linked words"]
    assert corpus.notes.format == "folder of 2 text files, 2 others left out"
