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


def _chat_file(bench, count, most_exchanges):
    """A system prompt in every third chat."""
    lines = itertools.cycle(inputs.corpus(bench, bench.sized(300_000)).read_text().splitlines())
    path = bench.folder / f"chats-{count}.jsonl"
    lengths = np.random.default_rng(1).integers(1, most_exchanges + 1, count)
    with path.open("w") as file:
        for number, exchanges in enumerate(lengths):
            messages = [{"role": "system", "content": next(lines)}] if number % 3 == 0 else []
            for _ in range(exchanges):
                messages.append({"role": "user", "content": f"{next(lines)}?"})
                answer = f"{next(lines).capitalize()}.\n\n{next(lines).capitalize()}."
                messages.append({"role": "assistant", "content": answer})
            print(json.dumps({"messages": messages}), file=file)
    return path


def _against_the_library(path, tokenizer):
    subwords, backend = load_subwords(tokenizer), tokenizer.backend_tokenizer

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
                texts = tokenizer.apply_chat_template(some, tokenize=False)
                encoded = backend.encode_batch_fast(texts, add_special_tokens=False)
                ids += [one.ids for one in encoded]
        return ids

    row, codes, rows = race(ours, peer, "apply_chat_template and encode_batch_fast", rounds=1)
    assert np.array_equal(codes, np.fromiter(itertools.chain.from_iterable(rows), np.uint32))
    return row


def chats(bench):
    require("transformers")
    from transformers import AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(MODEL)
    for kind, count, most_exchanges in (("short chats", 100_000, 3), ("long chats", 5000, 40)):
        path = _chat_file(bench, bench.sized(count), most_exchanges)
        yield {"input": kind, **_against_the_library(path, tokenizer)}


JOBS = [chats]
