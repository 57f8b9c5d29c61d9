"""A trained tokenizer, the same on tokenizers 0.x and 1.x."""

import functools
import json
import re
import unicodedata
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from batchlens.core.errors import InputError
from batchlens.core.lexicon import ChatFormat, SpecialIds

if TYPE_CHECKING:
    from batchlens.core.text.word_cuts import WordCuts

# What tokenizers call their special tokens when no config says.
_USUAL_NAMES = {
    "pad": ("<pad>", "[PAD]", "<|pad|>", "<|padding|>"),
    "unk": ("<unk>", "[UNK]", "<|unk|>"),
    "bos": ("<s>", "<bos>", "<sos>", "[BOS]", "[CLS]", "<|begin_of_text|>", "<|startoftext|>"),
    "eos": ("</s>", "<eos>", "[EOS]", "[SEP]", "<|end_of_text|>", "<|endoftext|>"),
}
# Byte-level vocabularies spell a printable byte as itself, and number the others from U+0100.
_PRINTABLE = [*range(33, 127), *range(161, 173), *range(174, 256)]
_BYTE_OF_LETTER = dict(enumerate((byte for byte in range(256) if byte not in _PRINTABLE), 256))
_BYTE_LEVEL = re.compile(r'"type":\s*"ByteLevel"|"byte_level":\s*true')
_BYTE_TOKEN = re.compile(r"<0x([0-9A-F]{2})>")
_STRAY_BYTE = re.compile("[\udc80-\udcff]")
_WORD_MARKS = re.compile("^##|</w>$|▁")
_WORD = re.compile(rb"\S+")
# Bytes between two tokens that belong to neither, such as spaces.
_LONGEST_SKIP = 256
_LARGEST_VOCABULARY = 20_000_000


class SubwordTokenizer:
    """Implements `Subwords`. `definition` is the text of a tokenizer.json."""

    def __init__(self, name: str, definition: str, config: Mapping[str, Any]) -> None:
        self.name = name
        self.definition = definition
        self.config = config
        self.chat_format = ChatFormat.of(config)
        try:
            self._engine, stored_pad = _compile(definition)
            self._ids: dict[str, int] = self._engine.get_vocab()
            self._added = _added_tokens(self._engine)
            self.prefix, self.suffix = self._wrapping()
        except BaseException as error:
            if not _is_library_error(error):
                raise
            raise InputError(
                f"{name} is not a usable tokenizer.json ({error!s:.200}). "
                "Write one with tokenizer.save_pretrained(folder)."
            ) from error
        self._size = max(self._ids.values(), default=-1) + 1
        if not 0 < self._size <= _LARGEST_VOCABULARY:
            raise InputError(
                f"The tokenizer {name} has {self._size:,} ids; "
                f"it must have from 1 to {_LARGEST_VOCABULARY:,}."
            )
        self._byte_level = bool(_BYTE_LEVEL.search(definition))
        self.specials = self._special_ids(stored_pad)

    def __len__(self) -> int:
        return self._size

    def token(self, token_id: int) -> str | None:
        """Byte-level tokens read as the text that they stand for: " the", not "Ġthe"."""
        if not 0 <= token_id < self._size:
            return None
        spelled: str | None = self._engine.id_to_token(int(token_id))
        if spelled is None or not self._byte_level or token_id in self._added:
            return spelled
        if (plain := spelled.replace("Ġ", " ")).isascii():  # most are, and this is quick
            return plain
        text = _bytes_of(spelled).decode(errors="surrogateescape")
        return _STRAY_BYTE.sub(lambda byte: f"<0x{ord(byte[0]) - 0xDC00:02X}>", text)

    def tokens(self) -> list[str]:
        return self._tokens

    @functools.cached_property
    def _tokens(self) -> list[str]:
        return [self.token(token_id) or "" for token_id in range(self._size)]

    def decode(self, ids: Sequence[int]) -> str:
        known = [int(token_id) for token_id in ids if 0 <= token_id < self._size]
        return str(self._engine.decode(known, skip_special_tokens=False))

    def encode(self, texts: list[str]) -> list[list[int]]:
        if self.config.get("encodes") is False:
            raise InputError(
                f"{self.name} has no tokenizer.json, so it can name ids but not split text here."
            )
        # Before 1.0, the plain call also works out offsets, which takes longer.
        encode = getattr(self._engine, "encode_batch_fast", self._engine.encode_batch)
        try:
            return [encoding.ids for encoding in encode(texts, add_special_tokens=False)]
        except BaseException as error:
            if not _is_library_error(error):
                raise
            raise InputError(f"{self.name} cannot split this text: {error}.") from error

    @functools.cached_property
    def word_cuts(self) -> "WordCuts | None":
        """None where the definition does not prove any cut safe."""
        from batchlens.readers.subword_cuts import word_cuts

        return word_cuts(json.loads(self.definition), self._ids, self.encode)

    def spans(self, text: str) -> list[tuple[int, int]]:
        encoding = self._engine.encode(text, add_special_tokens=False)
        if hasattr(encoding, "offsets"):
            return list(encoding.offsets)
        return self.aligned_spans(text, encoding.ids)

    def aligned_spans(self, text: str, ids: Sequence[int]) -> list[tuple[int, int]]:
        """Spans found by looking for each token in the text: tokenizers 1.0 gives no offsets."""
        fold = str.encode if self._byte_level else _folded
        letters = [fold(letter) for letter in text]
        owners = [index for index, letter in enumerate(letters) for _ in letter] + [len(text)]
        haystack, cursor, spans = b"".join(letters), 0, []
        pieces = [self._piece(token_id) for token_id in ids]
        for token_id, piece, following in zip(ids, pieces, [*pieces[1:], b""], strict=False):
            start = haystack.find(piece, cursor, cursor + len(piece) + _LONGEST_SKIP)
            if start >= 0:
                cursor = start + len(piece)
            elif token_id == self.specials.unknown and (word := _WORD.search(haystack, cursor)):
                start = word.start()
                resumes = haystack.find(following, start + 1, word.end()) if following else -1
                cursor = word.end() if resumes < 0 else resumes
            else:
                start = cursor
            first = owners[start]
            spans.append((first, owners[cursor - 1] + 1 if cursor > start else first))
        return spans

    def _piece(self, token_id: int) -> bytes:
        spelled = self._engine.id_to_token(token_id)
        if self._byte_level:
            return spelled.encode() if token_id in self._added else _bytes_of(spelled)
        if byte := _BYTE_TOKEN.fullmatch(spelled):
            return bytes.fromhex(byte[1])
        return _folded(_WORD_MARKS.sub(" ", spelled).strip())

    def _ids_of_text(self, text: str, is_wrapped: bool) -> list[int]:
        return list(self._engine.encode(text, add_special_tokens=is_wrapped).ids)

    def _wrapping(self) -> tuple[tuple[int, ...], tuple[int, ...]]:
        """What the tokenizer puts around a text, found by watching it wrap one."""
        ordinary = (token for token, token_id in self._ids.items() if token_id not in self._added)
        sample = "a" if "a" in self._ids else min(ordinary, default="")
        bare, wrapped = self._ids_of_text(sample, False), self._ids_of_text(sample, True)
        start = next(i for i in range(len(wrapped) + 1) if wrapped[i : i + len(bare)] == bare)
        return tuple(wrapped[:start]), tuple(wrapped[start + len(bare) :])

    def _special_ids(self, stored_pad: int | None) -> SpecialIds:
        pad = self._declared("pad") or ([] if stored_pad is None else [stored_pad])
        pad = pad or self._usual("pad")
        unknown = self._declared("unk") or self._usual("unk")
        start = self._declared("bos") or list(self.prefix[:1]) or self._usual("bos")
        end = self._declared("eos") or list(self.suffix[-1:]) or self._usual("eos")
        marked = [token_id for token_id, token in self._added.items() if token.special]
        marked += self._ids_of(self.config.get("additional_special_tokens"))
        return SpecialIds(
            pad=next(iter(pad), None),
            # GPT-2 names its end token as unknown too, though no text is unknown to it.
            unknown=next((token_id for token_id in unknown if token_id not in end), None),
            start=next(iter(start), None),
            end=tuple(dict.fromkeys(end)),
            all=frozenset([*marked, *pad, *unknown, *start, *end, *self.prefix, *self.suffix]),
        )

    def _declared(self, kind: str) -> list[int]:
        return [
            *self._ids_of(self.config.get(f"{kind}_token")),
            *self._ids_of(self.config.get(f"{kind}_token_id")),
        ]

    def _usual(self, kind: str) -> list[int]:
        if f"{kind}_token" in self.config:  # declared to have none
            return []
        found = self._ids_of(list(_USUAL_NAMES[kind]))
        # "<s>" is also an HTML tag, which a large vocabulary may hold as plain text.
        return [token_id for token_id in found if token_id in self._added or token_id < 8][:1]

    def _ids_of(self, declared: object) -> list[int]:
        """Configs give a token as its id, its text or {"content": text}, or a list of those."""
        ids = []
        for token in declared if isinstance(declared, list) else [declared]:
            text = token.get("content") if isinstance(token, dict) else token
            token_id = self._ids.get(text) if isinstance(text, str) else token
            if isinstance(token_id, int) and 0 <= token_id < self._size:
                ids.append(token_id)
        return ids


def _is_library_error(error: BaseException) -> bool:
    """The library raises bare Exceptions, and its panics are not even that."""
    return isinstance(error, Exception) or type(error).__name__ == "PanicException"


def _compile(definition: str) -> tuple[Any, int | None]:
    """What encodes and decodes, with padding and cutting off, and the id that it padded with."""
    import tokenizers

    tokenizer: Any = tokenizers.Tokenizer.from_str(definition)
    padding = tokenizer.padding
    if hasattr(tokenizer, "compile"):
        tokenizer.padding = tokenizer.truncation = None
        return tokenizer.compile(), padding and padding.pad_id
    tokenizer.no_padding()
    tokenizer.no_truncation()
    return tokenizer, padding and padding["pad_id"]


def _added_tokens(engine: Any) -> dict[int, Any]:
    is_compiled = hasattr(engine, "added_tokens")
    return dict(engine.added_tokens if is_compiled else engine.get_added_tokens_decoder())


def _bytes_of(spelled: str) -> bytes:
    try:
        return spelled.translate(_BYTE_OF_LETTER).encode("latin-1")
    except UnicodeEncodeError:
        return spelled.encode()


def _folded(text: str) -> bytes:
    """The text without case and accents, which normalizers may have taken away."""
    letters = unicodedata.normalize("NFKD", text.casefold())
    return "".join(letter for letter in letters if not unicodedata.combining(letter)).encode()
