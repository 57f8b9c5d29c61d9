from batchlens.teaching.captions import filled


def test_a_word_agrees_with_its_number():
    russian = [filled("{n|окно|окна|окон}", {"n": n}) for n in (0, 1, 3, 5, 11, 14, 21, 104)]
    assert russian == ["окон", "окно", "окна", "окон", "окон", "окон", "окно", "окна"]
    assert [filled("{n} {n|row|rows}", {"n": n}) for n in (1, 21)] == ["1 row", "21 rows"]


def test_a_caption_reaches_nothing_but_the_values():
    assert filled("{n.__class__} {other} {n}", {"n": "{other}"}) == "{n.__class__} {other} {other}"
