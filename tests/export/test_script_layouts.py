"""Scripts for tables that need a step of their own before their cells can be read."""

import pytest

from tests.export.test_script import compare, rows, written
from tests.readers.test_joined_and_edited import half_converted
from tests.readers.test_series_ids import log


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


def test_quotes_escaped_with_a_backslash(tmp_path):
    text = "text,label\n" + rows('"she said \\"no, {v}\\" to a \\\\ b",k{v}\n')
    _, names = compare(written(tmp_path / "a.csv", text), tmp_path)
    assert names["texts"][0] == 'she said "no, 0" to a \\ b'


@pytest.mark.parametrize(
    "text",
    [
        "date,v\n" + "".join(f"2024{n:03},{n % 7}\n" for n in range(1, 40)),
        "month,v\n"
        + "".join(f"{y}-{m},{y % 7}\n" for y in (98, 99) for m in ("Jan", "Jul", "Dec")),
        "".join(f"{u},Walk,{10**13 + n * 10**7},{n % 5}.5;\n" for u in (7, 2) for n in range(20)),
    ],
    ids=["days of the year", "short years", "users and ticks"],
)
def test_times_with_few_clues(tmp_path, text):
    compare(written(tmp_path / "a.csv", text), tmp_path, window=2, horizon=1)


@pytest.mark.parametrize("typed", ["PUMP a", "Pump\u00a0A"])
def test_an_id_in_two_spellings(tmp_path, typed):
    text = log(lambda day: [typed if day % 7 == 3 else "Pump A", "Well"])
    compare(written(tmp_path / "a.csv", text), tmp_path, window=3, horizon=1)


@pytest.mark.parametrize(
    "text",
    [
        "date,store,item,units\n"
        + "".join(
            f"2025-01-{d:02},{s},{i},{d * s % 7}.5\n"
            for d in range(1, 20)
            for s in (1, 2)
            for i in ("tea", "jam")
        ),
        "region,date,units\n"
        + "".join(f"{r * (d == 1)},2025-01-{d:02},{d}.5\n" for r in "NS" for d in range(1, 20)),
        half_converted(swaps=True),
    ],
    ids=["two ids", "named once", "half converted"],
)
def test_series_as_spreadsheets_hold_them(tmp_path, text):
    compare(written(tmp_path / "a.csv", text), tmp_path, window=3, horizon=1, split=(0.8, 0.2))
