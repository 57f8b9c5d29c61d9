"""Watched runs for torchrun. Each rank writes down its rows, its losses and its last weights."""

import json
import os
import sys
from pathlib import Path

import lightning
import torch
import transformers

import batchlens

ROWS = [{"input_ids": (torch.arange(2 + n % 5) + n) % 24} for n in range(24)]


def collate(rows):
    ids = torch.nn.utils.rnn.pad_sequence([row["input_ids"] for row in rows], True, -100)
    return {"input_ids": ids.clamp(min=0), "attention_mask": ids.ge(0).long(), "labels": ids}


def language_model(seen):
    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_attention_heads": 1}
    config = transformers.LlamaConfig(vocab_size=24, num_hidden_layers=1, **sizes)
    model = transformers.LlamaForCausalLM(config)

    def note(_model, _arguments, fed, output):
        if torch.is_grad_enabled():
            logits, labels = output.logits[:, :-1].mT, fed["labels"][:, 1:]
            loss = torch.nn.functional.cross_entropy(logits, labels)
            seen.append((fed["input_ids"].tolist(), loss.item()))

    model.register_forward_hook(note, with_kwargs=True)
    return model


class Module(lightning.LightningModule):
    def __init__(self, model):
        super().__init__()
        self.model = model

    def training_step(self, batch, _):
        return self.model(**batch).loss

    def validation_step(self, batch):
        self.model(**batch)

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), 0.1)


def with_lightning(model, watch, *, of_trainer):
    quiet = dict.fromkeys(["logger", "enable_checkpointing", "enable_progress_bar"], False)
    trainer = lightning.Trainer(
        accelerator="cpu",
        devices=2,
        strategy="ddp",
        max_epochs=2,
        accumulate_grad_batches=2,
        **quiet,
    )
    module, loader = Module(model), torch.utils.data.DataLoader(ROWS, 3, collate_fn=collate)
    watch(trainer if of_trainer else module)
    trainer.fit(module, loader, loader)


def with_trainer(model, watch):
    options = {"num_train_epochs": 2, "per_device_train_batch_size": 3, "use_cpu": True}
    arguments = transformers.TrainingArguments(
        "out", gradient_accumulation_steps=2, save_strategy="no", report_to=[], **options
    )
    trainer = transformers.Trainer(model, arguments, collate, ROWS)
    watch(trainer)
    trainer.train()


RUNS = {
    "lightning-trainer": lambda model, watch: with_lightning(model, watch, of_trainer=True),
    "lightning-module": lambda model, watch: with_lightning(model, watch, of_trainer=False),
    "trainer": with_trainer,
}


def main(folder):
    for name, run in RUNS.items():
        watching = {"plain": id, "watched": lambda one, n=name: batchlens.watch(one, folder / n)}
        for mode, watch in watching.items():
            torch.manual_seed(0)
            seen = []
            model = language_model(seen)
            run(model, watch)
            noted = {"seen": seen, "weights": [one.tolist() for one in model.parameters()]}
            (folder / f"{name}-{mode}-{os.environ['RANK']}.json").write_text(json.dumps(noted))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
    # A thread of gloo that outlives the interpreter's shutdown can abort the process.
    torch.distributed.barrier()
    sys.stdout.flush()
    os._exit(0)
