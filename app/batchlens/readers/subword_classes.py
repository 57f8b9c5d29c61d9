"""Tokenizers with no tokenizer.json, whose rules are a class of transformers."""

import importlib
import importlib.util
import json
import shutil
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from batchlens.core.errors import InputError
from batchlens.core.runtime.progress import report_progress
from batchlens.readers.subword_tokenizer import SubwordTokenizer

# What such classes read. None of these is code or a pickle, and the class sees no other file.
VOCABULARY_FILES = (
    "vocab.json",
    "vocab.txt",
    "merges.txt",
    "bpe.codes",
    "added_tokens.json",
    "tokenizer.model",
    "spiece.model",
    "spm.model",
    "sentencepiece.bpe.model",
    "source.spm",
    "target.spm",
)


class PythonTokenizer(SubwordTokenizer):
    """Saved, it is a plain table, which names ids but cannot split text."""

    def __init__(self, name: str, tokenizer: Any, config: Mapping[str, Any]) -> None:
        self._tokenizer = tokenizer
        unknown = config.get("unk_token") or ""
        model = {"type": "WordLevel", "vocab": tokenizer.get_vocab(), "unk_token": unknown}
        definition = json.dumps({"version": "1.0", "added_tokens": [], "model": model})
        super().__init__(name, definition, {**config, "encodes": False})

    def encode(self, texts: list[str]) -> list[list[int]]:
        return [self._ids_of_text(text, is_wrapped=False) for text in texts]

    def _ids_of_text(self, text: str, is_wrapped: bool) -> list[int]:
        try:
            return list(self._tokenizer.encode(text, add_special_tokens=is_wrapped, verbose=False))
        except Exception as error:
            raise InputError(f"{self.name} cannot split this text: {error}.") from error

    def decode(self, ids: Sequence[int]) -> str:
        known = [int(token_id) for token_id in ids if 0 <= token_id < len(self)]
        # A CTC tokenizer would merge repeated letters, as it does for a model's output.
        return str(self._tokenizer.decode(known, group_tokens=False))

    def spans(self, text: str) -> list[tuple[int, int]]:
        return self.aligned_spans(text, self.encode([text])[0])

    def _piece(self, token_id: int) -> bytes:
        is_space = self.token(token_id) == getattr(self._tokenizer, "word_delimiter_token", None)
        return b" " if is_space else super()._piece(token_id)


def load_class(name: str, files: Sequence[Path]) -> Any:
    """The transformers tokenizer that these configs and vocabulary files describe."""
    if importlib.util.find_spec("transformers") is None:
        raise InputError(
            f"{name} has no tokenizer.json: its rules are code in transformers, which is not "
            "installed here. Install it beside Batchlens: pip install transformers."
        )
    report_progress(f"Loading {name}")
    # From a copy, so that transformers has no reason to touch the Hub or its cache.
    with tempfile.TemporaryDirectory() as folder:
        try:
            for file in files:
                shutil.copyfile(file, Path(folder, file.name))
            tokenizer = importlib.import_module("transformers").AutoTokenizer.from_pretrained(
                folder, trust_remote_code=False, local_files_only=True
            )
        except Exception as error:  # each class raises what it likes
            cause = " ".join(str(error).replace(folder, name).split())[:300]
            if "trust_remote_code" in str(error):
                cause = "it brings code of its own, which Batchlens never runs"
            raise InputError(
                f"{name} has no tokenizer.json, and transformers could not load it ({cause}). "
                "Load it yourself, and pass it to batchlens.load or batchlens.show as tokenizer=."
            ) from error
    tokenizer.name_or_path = name
    return tokenizer
