"""What the installed `datasets` writes is read as it reads it back."""

import datasets
import pytest

import batchlens

ROWS = {
    "input_ids": [[5, 6, 7], [8], [9, 9], [1, 2, 3, 4]],
    "attention_mask": [[1, 1, 1], [1], [1, 1], [1, 1, 1, 0]],
    "labels": [[-100, 6, 7], [8], [-100, 9], [-100, 2, 3, -100]],
}


def rows_of(path, part=None):
    items = batchlens.load(path).dataset(part)
    return [{name: row.tolist() for name, row in items[i].items()} for i in range(len(items))]


def test_a_dataset_dict_in_several_files(tmp_path):
    whole = datasets.Dataset.from_dict(ROWS)
    splits = {"test": whole.select([1]), "train": whole.select([3, 0, 2]), "extra": whole}
    datasets.DatasetDict(splits).save_to_disk(tmp_path, num_shards={"train": 2})
    saved = datasets.load_from_disk(tmp_path)
    for part in "train", "test":
        assert rows_of(tmp_path, part) == rows_of(tmp_path / part) == saved[part].to_list()
    assert "without extra" in batchlens.load(tmp_path).describe()["reading"]["format"]


def test_parquet_and_a_single_arrow_file(tmp_path):
    dataset = datasets.Dataset.from_dict(ROWS)
    dataset.to_parquet(tmp_path / "a.parquet")
    dataset.save_to_disk(tmp_path / "saved")
    (arrow,) = (tmp_path / "saved").glob("*.arrow")
    assert rows_of(tmp_path / "a.parquet") == rows_of(arrow) == dataset.to_list()


def test_fixed_lengths_beside_an_array_of_the_librarys_own_type(tmp_path):
    features = {
        "input_ids": datasets.List(datasets.Value("int32"), length=2),
        "grid": datasets.Array2D((1, 2), "float32"),
    }
    rows = {"input_ids": [[1, 2]], "grid": [[[0.5, 1.5]]]}
    datasets.Dataset.from_dict(rows, datasets.Features(features)).save_to_disk(tmp_path)
    assert rows_of(tmp_path) == [{"input_ids": [1, 2], "attention_mask": [1, 1]}]


@pytest.mark.parametrize(
    "column",
    [
        {"text": ["green tea is hot", "so is black tea"]},
        {
            "messages": [
                [{"role": r, "content": r + c} for r in ("user", "assistant")] for c in "ab"
            ]
        },
    ],
    ids=["text", "chats"],
)
def test_text_and_chats_keep_their_splits(tmp_path, column):
    whole = datasets.Dataset.from_dict(column)
    datasets.DatasetDict(train=whole.select([0]), validation=whole.select([1])).save_to_disk(
        tmp_path
    )
    with pytest.warns(batchlens.DataWarning, match="unknown-tokens"):
        data = batchlens.load(tmp_path)
    assert data.describe()["parts"] == {"train": 1, "validation": 1}
    assert ("labels" in data.dataset()[0]) == ("messages" in column)
