"""A file of chats to ids, with SmolLM2's tokenizer and template from the Hugging Face Hub."""

import itertools
import json

import numpy as np

import inputs
from batchlens.core.recipe import Recipe
from batchlens.readers.opening import Opener
from batchlens.readers.subwords import load_subwords
from measuring import race, require

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
_AT_ONCE = 2000


def _chat_file(bench, count):
    """One to three exchanges in each chat, and a system prompt in every third."""
    lines = itertools.cycle(inputs.corpus(bench, bench.sized(300_000)).read_text().splitlines())
    path = bench.folder / "chats.jsonl"
    with path.open("w") as file:
        for number, exchanges in enumerate(np.random.default_rng(1).integers(1, 4, count)):
            messages = [{"role": "system", "content": next(lines)}] if number % 3 == 0 else []
            for _ in range(exchanges):
                messages.append({"role": "user", "content": f"{next(lines)}?"})
                answer = f"{next(lines).capitalize()}.\n\n{next(lines).capitalize()}."
                messages.append({"role": "assistant", "content": answer})
            print(json.dumps({"messages": messages}), file=file)
    return path


def chats(bench):
    require("transformers")
    from transformers import AutoTokenizer

    path = _chat_file(bench, bench.sized(100_000))
    tokenizer = AutoTokenizer.from_pretrained(MODEL)
    subwords = load_subwords(tokenizer)

    def ours():
        feed = Opener(path, subwords).open(Recipe())
        feed.batch(0)
        return feed.tokenized.codes

    def peer():
        """In batches, which lets the tokenizer use every core. It makes no labels."""
        ids = []
        with path.open() as file:
            while lines := list(itertools.islice(file, _AT_ONCE)):
                some = [json.loads(line)["messages"] for line in lines]
                ids += tokenizer.apply_chat_template(some, return_dict=False)
        return ids

    row, codes, rows = race(ours, peer, "apply_chat_template, in batches", rounds=1)
    assert np.array_equal(codes, np.fromiter(itertools.chain.from_iterable(rows), np.uint32))
    return row


JOBS = [chats]
