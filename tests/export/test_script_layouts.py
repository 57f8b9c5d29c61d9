"""Scripts for tables that need a step of their own before their cells can be read."""

import pytest

from tests.export.test_script import compare, rows, written


@pytest.mark.parametrize(
    "text",
    [
        "time,v\n" + rows("{t:%H:%M},{v}\n").replace("07:00,5\n", ""),
        '"time,v"\n' + rows('"{t},""{v}.5"""\n'),
    ],
    ids=["clock times with a gap", "each line one cell"],
)
def test_the_script_reads_it_alike(tmp_path, text):
    compare(written(tmp_path / "a.csv", text), tmp_path, window=3, horizon=1, split=(0.8, 0.2))
