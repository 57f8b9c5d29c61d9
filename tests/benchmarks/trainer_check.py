"""The CPU time of `check(trainer)` on SmolLM2-135M, which this downloads.

Run it in the environment that `python build_spec/libraries.py finetuning` makes.
"""

import tempfile
import time
from importlib.resources import files

import datasets
import peft
import torch
import transformers
import trl

import batchlens

NAME = "HuggingFaceTB/SmolLM2-135M-Instruct"
PAGE = (files("batchlens_resources") / "manual" / "findings.md").read_text("utf-8")
TEXTS = [text for text in PAGE.split("\n\n") if text[0].isalpha() and len(text) > 120]


def turns(role, texts):
    return [[{"role": role, "content": text}] for text in texts]


PROMPTS, ANSWERS = turns("user", [text[:60] for text in TEXTS]), turns("assistant", TEXTS)
CHATS = {"prompt": PROMPTS, "completion": ANSWERS}
PAIRS = {"prompt": PROMPTS, "chosen": ANSWERS, "rejected": ANSWERS[1:] + ANSWERS[:1]}
RUNS = {
    "SFT": ("SFT", CHATS, {}, None),
    "SFT, packed": ("SFT", CHATS, {"packing": True}, None),
    "DPO with LoRA": ("DPO", PAIRS, {}, peft.LoraConfig()),
}


def seconds(kind, columns, options, adapter, dtype, folder):
    settings = {"use_cpu": True, "bf16": dtype is torch.bfloat16, "report_to": [], **options}
    trainer = getattr(trl, f"{kind}Trainer")(
        transformers.AutoModelForCausalLM.from_pretrained(NAME, dtype=dtype),
        args=getattr(trl, f"{kind}Config")(folder, **settings),
        train_dataset=datasets.Dataset.from_dict(columns),
        peft_config=adapter,
    )
    start = time.process_time()
    report = batchlens.check(trainer)
    assert not report.measured.needs, report
    return time.process_time() - start


if __name__ == "__main__":
    torch.set_num_threads(1)
    with tempfile.TemporaryDirectory() as folder:
        for name, run in RUNS.items():
            for dtype in (torch.bfloat16, torch.float32):
                print(f"{name:15}{dtype!s:16}{seconds(*run, dtype, folder):.1f} s", flush=True)
