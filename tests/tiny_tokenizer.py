"""Tokenizers small enough to write out, as the JSON that tokenizers 0.x saves."""

import json

WORDS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "a", "cafe", "tea", "##pot", "green", ","]
LETTERS = [chr(code) for code in [*range(33, 127), *range(161, 173), *range(174, 324)]]
MERGES = ["Ġ t", "e a", "Ġt ea"]
END = len(LETTERS) + len(MERGES)


def _added(token_id, content):
    flags = dict.fromkeys(("single_word", "lstrip", "rstrip", "normalized"), False)
    return {"id": token_id, "content": content, "special": True, **flags}


def _definition(**parts):
    absent = ("truncation", "padding", "normalizer", "post_processor")
    return json.dumps({"version": "1.0", **dict.fromkeys(absent), **parts})


def word_pieces(**more):
    return _definition(
        added_tokens=[_added(index, word) for index, word in enumerate(WORDS[:4])],
        normalizer={
            "type": "BertNormalizer",
            "clean_text": True,
            "handle_chinese_chars": True,
            "strip_accents": None,
            "lowercase": True,
        },
        pre_tokenizer={"type": "BertPreTokenizer"},
        post_processor={"type": "BertProcessing", "cls": ["[CLS]", 2], "sep": ["[SEP]", 3]},
        decoder={"type": "WordPiece", "prefix": "##", "cleanup": True},
        model={
            "type": "WordPiece",
            "unk_token": "[UNK]",
            "continuing_subword_prefix": "##",
            "max_input_chars_per_word": 100,
            "vocab": {word: index for index, word in enumerate(WORDS)},
        },
        **more,
    )


def byte_pairs():
    byte_level = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": False}
    tokens = LETTERS + [merge.replace(" ", "") for merge in MERGES] + ["<|endoftext|>"]
    return _definition(
        added_tokens=[_added(END, "<|endoftext|>")],
        pre_tokenizer=byte_level,
        decoder=byte_level,
        model={"type": "BPE", "vocab": {t: i for i, t in enumerate(tokens)}, "merges": MERGES},
    )
