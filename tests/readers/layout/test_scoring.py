import pytest

from batchlens.core.errors import InputError, Remedy
from batchlens.readers.layout.scoring import Candidate, choose
from tests.readers.test_common_layouts import WEEKDAYS, table, valued


def proposal(value, **clues):
    return Candidate(value, clues, Remedy(value, {"time_column": (value,)}))


def test_the_best_that_is_good_enough_wins():
    assert choose([proposal("a", named=1), proposal("b", named=1, ordered=1)]) == "b"
    assert choose([proposal("a", ordered=1)]) is None


def test_a_near_tie_names_the_cause_and_each_option():
    tied = [proposal("a b", named=1), proposal("c", named=1.05)]
    with pytest.raises(InputError, match=r"^Why\. .* --time-column c or --time-column 'a b'\.$"):
        choose(tied, "Why.")
    assert choose(tied, "Why.", outcome=lambda _: "the same") == "c"


def test_two_marks_that_both_split_every_line_are_asked_about(read):
    text = table("", [f"pot {n}|kind {n % 2};the tea was fine" for n in range(30)])
    with pytest.raises(InputError, match="--separator semicolon or --separator pipe"):
        read(text)


def test_two_keys_that_group_rows_differently_are_asked_about(read):
    rows = [
        f"{day},{'AB'[(n + d // 3) % 2]}1,{'PQ'[(n + d // 4 + d) % 2]}1"
        for d, day in enumerate(WEEKDAYS)
        for n in range(2)
    ]
    text = valued("at,oven,baker,v", sorted(rows, key=lambda row: (row[:10], row[-2] < row[9])))
    with pytest.raises(InputError, match="--series-column oven or --series-column baker") as asked:
        read(text)
    assert read(text, **asked.value.remedies[0].changes).group_names == ("A1", "B1")


def test_two_keys_that_group_rows_alike_are_no_question(read):
    rows = [f"{day},{town},{town[:2].upper()}" for day in WEEKDAYS for town in ("Bergen", "Turku")]
    assert read(valued("at,a,b,v", rows)).group_names == ("Bergen", "Turku")
