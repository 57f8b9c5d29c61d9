"""Texts made to trip a tokenizer: every sort of space, accents, controls and markers."""

import random

ADDED = ["<|im_start|>", "<|im_end|>", "<|endoftext|>", "<s>", "</s>", "<mask>", "[MASK]"]
_WORDS = [
    "the",
    "tea",
    "Tea",
    "TEA",
    "a",
    "b",
    "it",
    "'s",
    "'LL",
    "чай",
    "ты",
    "茶",
    "चाय",
    "ΑΣ",
    "Σ",
]
_SIGNS = [*".,;:!?)\"'-<>/_|▁Ġ#", "...", "1", "2024", "3.5", "½", "é", "İ", "ß", "ﬁ", "😀", "¨"]
_UNSEEN = "\0\x1c\x7f\x85\xa0\xad\u0301\u0338\u0600\u0d4e\u0e33\u1680\u2003\u200b\u200d\u2028"
_UNSEEN += "\u3000\ufe0f\ufeff\uff9e\ufffd\ufdfa\u1161\u1100"
_SPACES = [" "] * 8 + ["  ", "   ", "\n", "\n\n", "\r\n", "\t", " \n"]


def odd_texts(seed, count):
    chance = random.Random(seed)
    pools = [_WORDS, _SPACES, _SIGNS, _UNSEEN, ADDED]

    def piece():
        if chance.random() < 0.02:
            return chr(chance.choice([chance.randrange(0xD800), chance.randrange(0xE000, 0x20000)]))
        return chance.choice(chance.choices(pools, [8, 8, 4, 2, 1])[0])

    return ["".join(piece() for _ in range(chance.randrange(30))) for _ in range(count)]
