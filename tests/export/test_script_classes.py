from batchlens.core.recipe import Recipe
from batchlens.readers.opening import open_feed
from tests.export.test_script import compare, written

LABELS = ["good", "Good", "good.", "ｇｏｏｄ", "good", "BAD", "a", "A"]


def test_a_label_typed_in_another_way_is_the_same_class_in_the_script_too(tmp_path):
    rows = [f"{label}\ttea is poured {n} times today\n" for n, label in enumerate(LABELS * 4)]
    path = written(tmp_path / "tea.tsv", "label\ttext\n" + "".join(rows))
    feed = open_feed(path, Recipe())
    assert feed.class_names == ["A", "BAD", "a", "good"]
    assert feed.item_classes[:8].tolist() == [3, 3, 3, 3, 3, 1, 2, 0]
    compare(path, tmp_path)
