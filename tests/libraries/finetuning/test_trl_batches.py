"""What TRL's own trainers and templates make of healthy data raises no alarm."""

import random
import re
from pathlib import Path

import pytest
import trl
from datasets import Dataset
from jinja2 import TemplateError
from transformers import (
    AutoTokenizer,
    LlamaConfig,
    LlamaForCausalLM,
    LlamaForSequenceClassification,
)
from trl.trainer.sft_trainer import DataCollatorForLanguageModeling

import batchlens
from batchlens_resources import SAMPLES
from tests.checks.chatting import sentence
from tests.checks.making import alarms

FOLDER = Path(trl.__file__).parent / "chat_templates"
QUIET = {"use_cpu": True, "bf16": False, "report_to": [], "per_device_train_batch_size": 4}


def tokenizer_with(template):
    source = template.read_text(encoding="utf-8")
    tokenizer = AutoTokenizer.from_pretrained(SAMPLES / "chat-tokenizer", chat_template=source)
    markers = re.findall(r"<[^<>\s'\"\\]{2,40}>|\[/?[A-Z_]{3,30}\]", source)
    markers += [f"<|{role}|>" for role in ("system", "user", "assistant")]
    tokenizer.add_special_tokens({"bos_token": "<s>", "extra_special_tokens": sorted(set(markers))})
    return tokenizer


def turns(rng, *roles):
    return [{"role": role, "content": sentence(rng)} for role in roles]


def examples(count=32, **columns):
    rng = random.Random(0)
    rows = [{name: turns(rng, *roles) for name, roles in columns.items()} for _ in range(count)]
    return Dataset.from_list(rows)


def trainer(name, data, folder, model=LlamaForCausalLM, extra=None, **options):
    tokenizer = tokenizer_with(FOLDER / "qwen2_5_training.jinja")
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_attention_heads": 2}
    ids = {
        f"{kind}_token_id": getattr(tokenizer, f"{kind}_token_id") for kind in ("pad", "eos", "bos")
    }
    config = LlamaConfig(
        vocab_size=len(tokenizer), num_hidden_layers=1, num_labels=1, **sizes, **ids
    )
    model(config).save_pretrained(folder / "model")
    arguments = getattr(trl, f"{name}Config")(str(folder), **QUIET, **options)
    return getattr(trl, f"{name}Trainer")(
        str(folder / "model"),
        args=arguments,
        train_dataset=data,
        processing_class=tokenizer,
        **extra or {},
    )


CHAT = {"messages": ("user", "assistant") * 2}
PAIR = {"prompt": ["user"], "chosen": ["assistant"], "rejected": ["assistant"]}
RUNS = {
    "whole chats": ("SFT", CHAT, {}),
    "answers": ("SFT", CHAT, {"assistant_only_loss": True}),
    "completions": ("SFT", {"prompt": ("system", "user"), "completion": ["assistant"]}, {}),
    "best fit": ("SFT", CHAT, {"packing": True, "assistant_only_loss": True}),
    "wrapped": ("SFT", CHAT, {"packing": True, "packing_strategy": "wrapped", "max_length": 96}),
    "pairs": ("DPO", PAIR, {}),
    "verdicts": ("KTO", {"prompt": ["user"], "completion": ["assistant"]}, {}),
    "rewards": ("Reward", PAIR, {"model": LlamaForSequenceClassification}),
}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("run", RUNS)
def test_a_trainers_batches_pass(tmp_path, run):
    name, columns, options = RUNS[run]
    data = examples(**columns)
    if name == "KTO":
        data = data.add_column("label", [number % 3 > 0 for number in range(len(data))])
    made = trainer(name, data, tmp_path, **options)
    loader, facts = made.get_train_dataloader(), {"tokenizer": made.processing_class}
    assert alarms(loader, **facts) == []
    task = "causal-lm" if name == "SFT" else "preference"
    assert alarms(loader, **facts, task=task, consumer="huggingface", training=True) == []


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", ["DPO", "Reward"])
def test_pairs_that_are_the_same_are_found(tmp_path, name):
    data = examples(**PAIR).map(
        lambda row, n: {"rejected": row["rejected" if n % 8 else "chosen"]}, with_indices=True
    )
    model = LlamaForCausalLM if name == "DPO" else LlamaForSequenceClassification
    made = trainer(name, data, tmp_path, model)
    assert "identical-pair" in batchlens.check(made).codes


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(("varies", "wanted"), [(True, []), (False, ["no-signal"])])
def test_rollouts(tmp_path, varies, wanted):
    def reward(completions, **_):
        return [float(number if varies else 0) for number in range(len(completions))]

    data, options = examples(prompt=["user"]), {"num_generations": 4, "max_completion_length": 12}
    made = trainer("GRPO", data, tmp_path, extra={"reward_funcs": reward}, **options)
    made.model.train()
    batches = [made._generate_and_score_completions([data[n]] * 4) for n in range(3)]
    assert alarms(batches, tokenizer=made.processing_class, consumer="huggingface") == wanted


@pytest.mark.parametrize("template", sorted(FOLDER.glob("*.jinja")), ids=lambda path: path.stem)
def test_every_template_passes(template):
    tokenizer, rows = tokenizer_with(template), []
    has_block = template.stem.endswith("_training")
    for record in examples(8, **CHAT):
        try:
            row = tokenizer.apply_chat_template(
                record["messages"], return_assistant_tokens_mask=has_block
            )
        except (TemplateError, TypeError):
            pytest.skip("it takes no plain chat")
        ids = row["input_ids"]
        if record["messages"][-1]["content"] not in tokenizer.decode(ids):
            pytest.skip("it takes content only in parts")
        marks = row.get("assistant_masks", [1] * len(ids))
        rows.append(
            {
                "input_ids": ids,
                "labels": [i if on else -100 for i, on in zip(ids, marks, strict=True)],
            }
        )
    # A model's tokenizer has the end token that its template writes.
    specials = [label for label in rows[0]["labels"] if label in tokenizer.all_special_ids]
    if not specials:
        pytest.skip("it ends answers in plain text")
    batch = DataCollatorForLanguageModeling(tokenizer.pad_token_id)(rows)
    assert [
        f.message
        for f in batchlens.check(batch, tokenizer=tokenizer, eos_id=specials[-1]).findings
        if f.severity != "note"
    ] == []
