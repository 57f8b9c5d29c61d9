import numpy as np
import pytest
import tokenizers
import torch

from batchlens.core.errors import InputError
from batchlens.pytorch.tensor_files import read_tensors, write_tensors
from tests.tiny_tokenizer import word_pieces


class Planted:
    """Unpickling this makes a file."""

    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), "w")


def test_written_arrays_load_with_torch_alone(tmp_path):
    turned = np.arange(6, dtype=np.float32).reshape(2, 3).T[::-1]
    with (tmp_path / "out.pt").open("wb") as file:
        write_tensors(file, {"x": turned, "names": np.array(["a", "b"])})
    loaded = torch.load(tmp_path / "out.pt", weights_only=True)
    assert loaded["x"].dtype == torch.float32
    assert loaded["x"].tolist() == turned.tolist()
    assert loaded["names"] == ["a", "b"]


def test_a_saved_batch_encoding_opens(tmp_path):
    own = pytest.importorskip("transformers").PreTrainedTokenizerFast(
        tokenizer_object=tokenizers.Tokenizer.from_str(word_pieces()), pad_token="[PAD]"
    )
    batch = own(["green tea", "a"], padding=True, return_tensors="pt")
    torch.save(batch, tmp_path / "batch.pt")
    loaded = read_tensors(tmp_path / "batch.pt")
    assert {k: v.tolist() for k, v in loaded.items()} == {k: v.tolist() for k, v in batch.items()}


def test_code_in_a_file_is_not_run(tmp_path):
    torch.save({"x": Planted(tmp_path / "ran")}, tmp_path / "batch.pt")
    with pytest.raises(InputError, match="could run code"):
        read_tensors(tmp_path / "batch.pt")
    assert not (tmp_path / "ran").exists()


def test_a_torch_whose_safe_loading_is_unsafe_is_refused(tmp_path, monkeypatch):
    torch.save(torch.ones(2), tmp_path / "batch.pt")
    monkeypatch.setattr(torch, "__version__", "2.9.1+cpu")
    with pytest.raises(InputError, match=r"torch 2\.10"):
        read_tensors(tmp_path / "batch.pt")
