import pytest

from batchlens.core.errors import InputError
from batchlens.core.finding import Place
from batchlens.core.measured import Influence, Measured, MeasuredFault, MeasuredRow
from batchlens.readers.stored.measured import read_measured, save_measured

MEASURED = Measured(
    origins={"the model": {"task": "causal-lm"}},
    faults={"sees-future": MeasuredFault("It moves", Place(0, "input_ids", 1, (2, 5)))},
    needs={"wrong-tokenizer": "a trained model"},
    cleared=["padding-in-loss"],
    is_causal=True,
    results=["nothing else moves"],
    notes=["Only prompts."],
    rows={(0, 1): MeasuredRow({3: 1.5}, {2: True}, [Influence((5, 8), (0, 8), (2, 3, 4))])},
)


def test_all_that_was_measured_comes_back(tmp_path):
    assert read_measured(tmp_path) is None
    save_measured(tmp_path, MEASURED)
    assert read_measured(tmp_path) == MEASURED


@pytest.mark.parametrize("key", ["origins", "place", "watched", "losses"])
def test_a_damaged_file_is_named(tmp_path, key):
    save_measured(tmp_path, MEASURED)
    (path,) = tmp_path.iterdir()
    path.write_text(path.read_text().replace(key, "lost"))
    with pytest.raises(InputError, match=r"measured\.json is damaged"):
        read_measured(tmp_path)
