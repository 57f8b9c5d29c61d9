"""Letters after numbers: what they were taken for is said, and can be overruled."""

import pytest

from batchlens.core.errors import InputError
from tests.readers.test_common_layouts import WEEKDAYS, table


def column(cells):
    return table("date,v", [f"{day},{cell}" for day, cell in zip(WEEKDAYS, cells, strict=False)])


@pytest.mark.parametrize(
    ("cells", "first", "decision"),
    [
        (["293.5K", "288K", "301.25K"], 293.5, "v=K"),
        (["4.2 K", "77 K", "1200 K"], 4.2, "v=K"),
        (["293.5K", "1.2M", "288K"], 293_500, "v=multiplier"),
        (["293.5K", "45K", "288K"], 293_500, "v=multiplier"),
        (["$293.5K", "$280K", "$288K"], 293_500, "v=multiplier"),
        (["3 kg", "4 kg", "5 kg"], 3, "v=kg"),
        (["3", "4.5", "5%"], 3, None),
    ],
)
def test_units_and_multipliers_are_decisions(read, cells, first, decision):
    series = read(column(cells))
    assert (series.columns["v"][0], series.notes.decisions.get("units")) == (first, decision)


def test_a_multiplier_far_down_the_file_is_told(read, small_blocks):
    series = read(table("n,v", [f"{n},{'1.5K' if n == 900 else n % 9}" for n in range(999)]))
    assert series.notes.conversions == ("v: 1.5K was read as 1,500",)


def test_either_decision_can_be_overruled(read):
    assert read(column(["293.5K", "288K"]), units="V=multiplier").columns["v"][0] == 293_500
    assert read(column(["0.5M", "2M"]), units="v=M").columns["v"].tolist() == [0.5, 2]
    across = "site,2001,2002,2003\nAsh,4K,5K,6K\nElm,7K,8K,9K\n"
    assert read(across).notes.decisions["units"] == "value=multiplier"
    assert read(across, units="value=K").columns["value"][0] == 4
    with pytest.raises(InputError, match=r"--units: .* no column 'w'"):
        read(column(["1K", "2K"]), units="w=K")
