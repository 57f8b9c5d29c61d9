from batchlens.core.recipe import Recipe
from batchlens.readers.opening import open_feed


def opened(tmp_path, labels):
    rows = (
        f"2026-01-01 {n // 60:02}:{n % 60:02},{n % 7}.5,{each}" for n, each in enumerate(labels)
    )
    (tmp_path / "log.csv").write_text("\n".join(["time,level,state", *rows]))
    path = tmp_path / "log.csv"
    return open_feed(path, Recipe().changed(label_column="state", window=4, horizon=0))


def test_a_word_among_a_few_numbers_is_a_class(tmp_path):
    feed = opened(tmp_path, [["0", "1", "2", "idle"][n // 50 % 4] for n in range(400)])
    assert list(feed.class_names) == ["0", "1", "2", "idle"]
    assert not feed.notes.unreadable


def test_a_word_among_many_numbers_is_unreadable(tmp_path):
    feed = opened(tmp_path, ["error" if n in (90, 91) else n / 4 for n in range(400)])
    assert not feed.class_names
    assert [entry.lines.tolist() for entry in feed.notes.unreadable] == [[92, 93]]
