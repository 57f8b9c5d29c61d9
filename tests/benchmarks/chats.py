"""A file of chats to ids. SmolLM2's tokenizer and template come from the Hugging Face Hub."""

import itertools
import json
import random
import string

import numpy as np

import inputs
from batchlens.core.recipe import Recipe
from batchlens.readers.opening import Opener
from batchlens.readers.subwords import load_subwords
from measuring import race, require

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
_AT_ONCE = 2000
_WITH_TOOLS = """\
{%- if tools %}
    {{- '<|im_start|>system\\nYou can call these tools:' }}
    {%- for tool in tools %}{{ '\\n' + tool | tojson }}{% endfor %}
    {{- '<|im_end|>\\n' }}
{%- endif %}
{%- for message in messages %}
    {{- '<|im_start|>' + message.role + '\\n' + (message.content or '') }}
    {%- for call in message.tool_calls or [] %}
        {{- '<call>{"name": "' + call.function.name + '", "arguments": ' }}
        {{- call.function.arguments | tojson + '}</call>' }}
    {%- endfor %}
    {{- '<|im_end|>\\n' }}
{%- endfor %}
{{- '<|im_start|>assistant\\n' if add_generation_prompt }}"""
_AS_LLAMA_2 = """\
{%- for message in messages %}
    {%- if message.role == 'assistant' %}{{ ' ' + message.content.strip() + ' ' + eos_token }}
    {%- else %}{{ bos_token + '[INST] ' + message.content.strip() + ' [/INST]' }}{% endif %}
{%- endfor %}"""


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


def _calls_file(bench, count):
    """Each chat has one to three tools out of 2,000, and calls one with arguments of its own."""
    lines = itertools.cycle(inputs.corpus(bench, bench.sized(300_000)).read_text().splitlines())
    path, dice, known = bench.folder / "calls.jsonl", random.Random(2), []
    for _ in range(2000):
        name, *keys = next(lines).split()[: dice.randint(2, 4)]
        schema = {"type": "object", "properties": {key: {"type": "string"} for key in keys}}
        known.append({"name": name, "description": next(lines), "parameters": schema})
    with path.open("w") as file:
        for _ in range(count):
            tools = dice.sample(known, dice.randint(1, 3))
            arguments = {key: next(lines)[:20] for key in tools[0]["parameters"]["properties"]}
            function = {"name": tools[0]["name"], "arguments": arguments}
            messages = [
                {"role": "user", "content": f"{next(lines)}?"},
                {"role": "assistant", "tool_calls": [{"type": "function", "function": function}]},
                {"role": "tool", "content": json.dumps({"result": next(lines)})},
                {"role": "assistant", "content": f"{next(lines).capitalize()}."},
            ]
            listed = [{"type": "function", "function": tool} for tool in tools]
            print(json.dumps({"messages": messages, "tools": listed}), file=file)
    return path


def _like_llama_2(bench):
    """Trained on the corpus. It gets whole texts, and puts a space after each special token."""
    from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, trainers
    from transformers import PreTrainedTokenizerFast

    tokenizer = Tokenizer(models.BPE(unk_token="<unk>"))
    tokenizer.pre_tokenizer = pre_tokenizers.Metaspace()
    specials, letters = ["<unk>", "<s>", "</s>"], [*string.printable]
    trainer = trainers.BpeTrainer(
        vocab_size=16_000, special_tokens=specials, initial_alphabet=letters, show_progress=False
    )
    tokenizer.train([str(inputs.corpus(bench, 20_000))], trainer)
    tokenizer.pre_tokenizer = None
    steps = [normalizers.Prepend("▁"), normalizers.Replace(" ", "▁")]
    tokenizer.normalizer = normalizers.Sequence(steps)
    return PreTrainedTokenizerFast(
        tokenizer_object=tokenizer, bos_token="<s>", eos_token="</s>", chat_template=_AS_LLAMA_2
    )


def _texts(tokenizer, records):
    if "tools" in records[0]:
        # A batch can have only one list of tools.
        return [
            tokenizer.apply_chat_template(one["messages"], one["tools"], tokenize=False)
            for one in records
        ]
    return tokenizer.apply_chat_template([one["messages"] for one in records], tokenize=False)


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
                texts = _texts(tokenizer, [*map(json.loads, lines)])
                encoded = backend.encode_batch_fast(texts, add_special_tokens=False)
                ids += [one.ids for one in encoded]
        return ids

    row, codes, rows = race(ours, peer, "apply_chat_template and encode_batch_fast", rounds=1)
    assert np.array_equal(codes, np.fromiter(itertools.chain.from_iterable(rows), np.uint32))
    return row


def chats(bench):
    """From a file of chats to the first batch, with labels for all of them, in one process."""
    require("transformers")
    from transformers import AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(MODEL)
    for kind, count, most_exchanges in (("short chats", 100_000, 3), ("long chats", 5000, 40)):
        path = _chat_file(bench, bench.sized(count), most_exchanges)
        yield {"input": kind, **_against_the_library(path, tokenizer)}
    path = _chat_file(bench, bench.sized(50_000), 3)
    yield {"input": "Llama 2 style", **_against_the_library(path, _like_llama_2(bench))}
    tokenizer.chat_template, path = _WITH_TOOLS, _calls_file(bench, bench.sized(20_000))
    yield {"input": "tool calls", **_against_the_library(path, tokenizer)}


JOBS = [chats]
