"""Small trained tokenizers with chat templates of several families, and batches of chats."""

import functools
import json
import random

from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers

from batchlens.core.chat import Chat
from batchlens.core.chat.template import ChatTemplate
from batchlens.readers.subword_tokenizer import SubwordTokenizer
from tests.checks.making import IGNORE, padded

_LINES = (
    "otters stack smooth pebbles beside quiet harbours",
    "while herons watch gulls chase silver herring under grey clouds",
)
WORDS = [word for line in _LINES for word in line.split()]
_LOOP = "{% for m in messages %}TURN{% endfor %}{% if add_generation_prompt %}OPEN{% endif %}"
# What comes before the turns, a turn, the generation prompt, and the end of an answer.
FAMILIES = {
    "spelled roles": (
        "",
        "<|open|>{{ m.role }}\n{{ m.content }}<|close|>{{ '\\n' }}",
        "<|open|>assistant{{ '\\n' }}",
        "<|close|>",
    ),
    "framed roles": (
        "<go>",
        "<|open|>{{ m.role }}<|body|>\n\n{{ m.content }}<|close|>",
        "<|open|>assistant<|body|>{{ '\\n\\n' }}",
        "<|close|>",
    ),
    "one marker for each role": (
        "",
        "<|{{ m.role }}|>{{ m.content }}<|close|>",
        "<|assistant|>",
        "<|close|>",
    ),
    "brackets": (
        "<go>",
        "{% if m.role == 'assistant' %}{{ m.content }}<stop>"
        "{% else %}[ASK]{{ m.content }}[/ASK]{% endif %}",
        "",
        "<stop>",
    ),
}
SPECIALS = ["<fill>", "<go>", "<stop>", "<|open|>", "<|body|>", "<|close|>", "[ASK]", "[/ASK]"]
_ROLE_MARKERS = ["<|user|>", "<|assistant|>"]


def sentence(rng, least=4, most=12):
    return " ".join(rng.choices(WORDS, k=rng.randint(least, most)))


@functools.cache
def _definition():
    made = Tokenizer(models.BPE())
    made.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    made.decoder = decoders.ByteLevel()
    trainer = trainers.BpeTrainer(
        vocab_size=500,
        special_tokens=[*SPECIALS, *_ROLE_MARKERS, "<image>", "<odd>", "<|startoftranscript|>"],
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    made.train_from_iterator([*WORDS, " ".join(WORDS * 2), "user", "assistant", "system"], trainer)
    return made.to_str()


def tokenizer(template=None, **tokens):
    config = {"pad_token": "<fill>", "bos_token": "<go>", "eos_token": "<stop>"} | tokens
    return SubwordTokenizer("small", _definition(), config | {"chat_template": template})


def saved(subwords, folder):
    (folder / "tokenizer.json").write_text(subwords.definition, encoding="utf-8")
    (folder / "tokenizer_config.json").write_text(json.dumps(subwords.config), encoding="utf-8")
    return folder


class Chats:
    def __init__(self, family="spelled roles", seed=0, **tokens):
        start, turn, prompt, self.end = FAMILIES[family]
        source = start + _LOOP.replace("TURN", turn).replace("OPEN", prompt)
        self.tokenizer = tokenizer(source, **{"eos_token": self.end} | tokens)
        self.template = ChatTemplate.of(self.tokenizer.chat_format)
        self.rng = random.Random(seed)

    def encode(self, text):
        return self.tokenizer.encode([text])[0]

    def messages(self, roles=("user", "assistant") * 2, **length):
        return [{"role": role, "content": sentence(self.rng, **length)} for role in roles]

    def ids(self, messages, prompt=False):
        return self.encode(self.template.render(Chat(messages), prompt))

    def row(self, messages, trains=lambda number, role: role == "assistant", early=0):
        """Ids and labels. `early` moves the start of each answer's labels."""
        ids, labels = self.ids(messages), []
        for number, message in enumerate(messages):
            stop, is_answer = len(self.ids(messages[: number + 1])), message["role"] == "assistant"
            start = len(self.ids(messages[:number], True)) - early if is_answer else len(labels)
            if trains(number, message["role"]):
                labels = labels[:start] + [IGNORE] * (start - len(labels)) + ids[start:stop]
            labels += [IGNORE] * (stop - len(labels))
        return ids, labels

    def batches(self, rows, size=4, side="right"):
        groups = [rows[start : start + size] for start in range(0, len(rows), size)]
        return [
            {
                "input_ids": padded([ids for ids, _ in group], self.tokenizer.specials.pad, side),
                "attention_mask": padded([[1] * len(ids) for ids, _ in group], 0, side),
                "labels": padded([labels for _, labels in group], IGNORE, side),
            }
            for group in groups
        ]
