"""Finding a subword tokenizer: in a file or folder, on the Hugging Face Hub, or in an object."""

import copy
import difflib
import functools
import importlib
import json
import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from batchlens.core.errors import InputError
from batchlens.core.recipe.settings.text import BUILT_IN_TOKENIZERS
from batchlens.core.runtime.memory import require_memory
from batchlens.readers.stored.saving import save_text
from batchlens.readers.subword_classes import VOCABULARY_FILES, PythonTokenizer, load_class
from batchlens.readers.subword_tokenizer import SubwordTokenizer

_DEFINITION = "tokenizer.json"
_TOKEN_CONFIG = "tokenizer_config.json"
# Each file that holds a chat template, to the setting that it stands for.
_TEMPLATES = {
    "chat_template.jinja": "chat_template",
    "additional_chat_templates/tool_use.jinja": "tool_use_template",
}
# Later files overrule earlier ones.
_CONFIGS = (
    "config.json",
    "generation_config.json",
    "special_tokens_map.json",
    _TOKEN_CONFIG,
    "chat_template.json",
    *_TEMPLATES,
)
_HUB_NAME = re.compile(r"(?!.*(--|\.\.))\w[\w.-]{0,95}/\w[\w.-]{0,95}", re.ASCII)
# The Hub's oldest models have no owner in their names.
_OWNERLESS_HUB_NAME = re.compile(
    r"(distil)?gpt2(-\w+)?|(t5|(distil|al|camem)?bert|(distil)?roberta|xlm|xlnet)-[\w-]+", re.ASCII
)
_FILE_ENDINGS = (".json", ".model", ".txt")
_MEMORY_PER_BYTE = 20


def load_subwords(source: object) -> SubwordTokenizer:
    """`source` is a path, a Hub name, or a `transformers` or `tokenizers` tokenizer."""
    if isinstance(source, SubwordTokenizer):
        return source
    if not isinstance(source, str | os.PathLike):
        return _from_object(source)
    if needs_download(source):
        from batchlens.readers.hub import download

        download(str(source), (_DEFINITION, *_CONFIGS))
        if not tokenizer_files(source):
            download(str(source), (_TOKEN_CONFIG, *VOCABULARY_FILES))
    if files := tokenizer_files(source):
        return _read(str(source), _stamps(files))
    if files := _class_files(source):
        return _read_class(str(source), _stamps(files))
    if _is_hub_name(source):
        raise InputError(
            f"{source} is not a file here, and no tokenizer could be fetched for it from "
            f"Hugging Face. Check the name and HF_HUB_OFFLINE, or give the path of a {_DEFINITION}."
        )
    if os.path.exists(os.path.expanduser(source)):  # noqa: PTH110, PTH111
        raise InputError(
            f"{source} holds no {_DEFINITION} and no {_TOKEN_CONFIG}. "
            "Write them with tokenizer.save_pretrained(folder)."
        )
    close = difflib.get_close_matches(str(source).lower(), BUILT_IN_TOKENIZERS, n=1)
    raise InputError(
        f"There is no tokenizer {str(source)!r:.200}. "
        + (f"Did you mean {close[0]!r}? " if close else "")
        + f"Use {', '.join(BUILT_IN_TOKENIZERS)}, the path of a tokenizer.json, "
        "or a Hugging Face name such as openai-community/gpt2."
    )


def save_subwords(subwords: SubwordTokenizer, folder: Path) -> None:
    """Save so that `load_subwords(folder)` gives the same tokens and special ids."""
    folder.mkdir()
    save_text(folder / _DEFINITION, subwords.definition)
    save_text(folder / _TOKEN_CONFIG, json.dumps(subwords.config))


def tokenizer_files(source: str | os.PathLike[str]) -> list[Path]:
    """The tokenizer.json and then its configs, if it is on this machine."""
    files = _found(source, (_DEFINITION, *_CONFIGS))
    return [*files.values()] if _DEFINITION in files else []


def class_folder(source: str | os.PathLike[str]) -> Path | None:
    """The one folder that holds a tokenizer with no tokenizer.json."""
    folders = set() if tokenizer_files(source) else {file.parent for file in _class_files(source)}
    return folders.pop() if len(folders) == 1 else None


def _class_files(source: str | os.PathLike[str]) -> list[Path]:
    """What transformers would build the tokenizer from, if there is more than a model's config."""
    files = _found(source, (*_CONFIGS, *VOCABULARY_FILES))
    return [*files.values()] if files.keys() & {_TOKEN_CONFIG, *VOCABULARY_FILES} else []


def _found(source: str | os.PathLike[str], names: Sequence[str]) -> dict[str, Path]:
    if _is_hub_name(source):
        from batchlens.readers.hub import cached_file

        return {name: file for name in names if (file := cached_file(str(source), name))}
    # Unlike those of Path, these calls do not raise on "~typo" or on an overlong name.
    path = Path(os.path.expanduser(source))  # noqa: PTH111
    if os.path.isdir(path):  # noqa: PTH112
        paths = {name: path / name for name in names}
    elif os.path.isfile(path):  # noqa: PTH113
        paths = {name: path.parent / name for name in names}
        if _DEFINITION in names and path.name not in (_TOKEN_CONFIG, *VOCABULARY_FILES):
            paths[_DEFINITION] = path
    else:
        return {}
    return {name: one for name, one in paths.items() if os.path.isfile(one)}  # noqa: PTH113


def _stamps(files: Sequence[Path]) -> tuple[tuple[Path, int], ...]:
    return tuple((one.absolute(), one.stat().st_mtime_ns) for one in files)


def needs_download(source: str | os.PathLike[str]) -> bool:
    if not _is_hub_name(source):
        return False
    from batchlens.readers.hub import is_our_copy, would_download

    # These two are all that transformers caches for a tokenizer, and they are enough.
    if would_download(str(source), _TOKEN_CONFIG):
        return True
    if would_download(str(source), _DEFINITION):
        # Vocabulary files are fetched to our own cache only once it is known that there is none.
        return not any(map(is_our_copy, _found(source, VOCABULARY_FILES).values()))
    if _found(source, (_DEFINITION, *VOCABULARY_FILES)):
        return False
    return any(would_download(str(source), file) for file in VOCABULARY_FILES)


def _is_hub_name(name: object) -> bool:
    if not isinstance(name, str) or os.path.lexists(name):
        return False
    is_path = name.endswith(_FILE_ENDINGS) or os.path.isdir(name.partition("/")[0])  # noqa: PTH112
    return bool(_OWNERLESS_HUB_NAME.fullmatch(name) or (_HUB_NAME.fullmatch(name) and not is_path))


@functools.lru_cache(maxsize=2)
def _read(name: str, stamps: tuple[tuple[Path, int], ...]) -> SubwordTokenizer:
    definition, *configs = (path for path, _ in stamps)
    needed = definition.stat().st_size * _MEMORY_PER_BYTE
    require_memory(needed, f"The tokenizer {name}", f"Is it really a {_DEFINITION}?")
    try:
        config: dict[str, Any] = {}
        for path in configs:
            config |= _token_settings(path)
        return SubwordTokenizer(name, definition.read_text(encoding="utf-8-sig"), config)
    except (OSError, UnicodeDecodeError) as error:
        raise InputError(f"Cannot read {definition} as a {_DEFINITION}: {error}.") from error


@functools.lru_cache(maxsize=2)
def _read_class(name: str, stamps: tuple[tuple[Path, int], ...]) -> SubwordTokenizer:
    return _from_object(load_class(name, [path for path, _ in stamps]))


def _token_settings(path: Path) -> Mapping[str, Any]:
    for file, key in _TEMPLATES.items():
        if path.match(file):
            return {key: path.read_text(encoding="utf-8-sig")}
    try:
        settings = dict(json.loads(path.read_bytes()))
    except (ValueError, TypeError, RecursionError) as error:
        raise InputError(
            f"{path}, which names the tokenizer's special tokens, is damaged ({error}). "
            "Mend it or move it away."
        ) from error
    return {
        key: value
        for key, value in settings.items()
        if re.search("token|_template$|^encodes$", key)
    }


def _from_object(tokenizer: Any) -> SubwordTokenizer:
    """A copy, so that nothing done here reaches the user's tokenizer."""
    if not hasattr(tokenizer, "get_vocab"):
        tokenizer = getattr(tokenizer, "tokenizer", tokenizer)  # a processor holds one
    name = getattr(tokenizer, "name_or_path", "") or type(tokenizer).__name__
    config: dict[str, Any] = dict(getattr(tokenizer, "special_tokens_map", {}))
    config["chat_template"] = getattr(tokenizer, "chat_template", None)
    for key in ("pad_token", "unk_token", "bos_token", "eos_token"):
        if hasattr(tokenizer, key):
            token = getattr(tokenizer, key)
            config[key] = None if token is None else str(token)
    config["additional_special_tokens"] = list(getattr(tokenizer, "all_special_tokens", ()))
    backend = getattr(tokenizer, "backend_tokenizer", tokenizer)
    path = str(getattr(tokenizer, "_tokenizer_path", ""))
    if path.endswith(".json"):  # a MistralCommonBackend, on a file that transformers can convert
        mistral = importlib.import_module("transformers.integrations.mistral")
        converted = mistral.convert_tekken_tokenizer(path)
        converted.add_bos_token = True
        backend = converted.backend_tokenizer
    if hasattr(backend, "to_str"):
        return SubwordTokenizer(name, backend.to_str(), config)
    if type(backend).__name__ == "CompiledTokenizer":
        # From tokenizers 1.0, this is its only way to hand over its JSON.
        return SubwordTokenizer(name, backend.__reduce__()[1][0].decode(), config)
    if hasattr(tokenizer, "get_vocab"):
        return PythonTokenizer(name, copy.deepcopy(tokenizer), config)
    raise InputError(
        f"A {type(tokenizer).__name__} is not a tokenizer that Batchlens can read. Pass one from "
        f"transformers or tokenizers, the path of a {_DEFINITION}, or a Hugging Face name."
    )
