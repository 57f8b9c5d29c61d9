"""A `transformers` tokenizer read in place, since copying one takes longer than a whole check."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

from batchlens.core.lexicon import ChatFormat, SpecialIds


class BorrowedTokenizer:
    """Implements `Lexicon`, and never changes the tokenizer."""

    def __init__(self, tokenizer: Any) -> None:
        self._tokenizer = tokenizer
        self._tokens: dict[int, str] = {}
        added = tokenizer.added_tokens_decoder
        if not isinstance(added, Mapping):  # MistralCommonBackend has no added tokens
            added = {}
        marked = (token_id for token_id, token in added.items() if token.special)
        self._size = max(tokenizer.vocab_size, max(added, default=0) + 1)
        start, end = tokenizer.bos_token_id, tokenizer.eos_token_id
        end = tokenizer.sep_token_id if end is None else end
        self.specials = SpecialIds(
            pad=tokenizer.pad_token_id,
            unknown=tokenizer.unk_token_id,
            start=tokenizer.cls_token_id if start is None else start,
            end=() if end is None else (end,),
            all=frozenset(marked).union(tokenizer.all_special_ids),
        )

    @cached_property
    def chat_format(self) -> ChatFormat:
        tokens = getattr(self._tokenizer, "special_tokens_map", {})
        template = getattr(self._tokenizer, "chat_template", None)
        return ChatFormat.of({**tokens, "chat_template": template})

    def __len__(self) -> int:
        return int(self._size)

    def token(self, token_id: int) -> str | None:
        if token_id not in self._tokens and 0 <= token_id < self._size:
            self._tokens[token_id] = self.decode([token_id])
        return self._tokens.get(token_id)

    def decode(self, ids: Sequence[int]) -> str:
        return str(self._tokenizer.decode(list(ids)))
