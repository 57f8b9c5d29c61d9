"""Small runs of real trainers, for torchrun. Each rank writes down the rows that it was fed."""

import json
import os
import sys
from pathlib import Path

import torch
from torch.utils.data import DataLoader

import batchlens

ROWS = [{"input_ids": torch.full((4,), number)} for number in range(24)]
SEEN = []


class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.table = torch.nn.Embedding(len(ROWS), 2)

    def forward(self, input_ids):
        SEEN.append(input_ids[:, 0].tolist())
        return {"loss": self.table(input_ids).square().mean()}


def loader():
    return DataLoader(ROWS, batch_size=3, shuffle=True, collate_fn=torch.utils.data.default_collate)


def with_lightning(wrap, built_in_hook):
    import lightning

    class Module(lightning.LightningModule):
        def __init__(self):
            super().__init__()
            self.model = Model()

        def training_step(self, batch, _):
            return self.model(**batch)

        def configure_optimizers(self):
            return torch.optim.SGD(self.parameters(), 0.1)

        def train_dataloader(self):
            return wrap(loader())

    quiet = dict.fromkeys(["logger", "enable_checkpointing", "enable_progress_bar"], False)
    trainer = lightning.Trainer(accelerator="cpu", devices=2, strategy="ddp", max_epochs=2, **quiet)
    trainer.fit(Module(), None if built_in_hook else wrap(loader()))


def with_accelerate(wrap, prepared_first):
    from accelerate import Accelerator

    accelerator = Accelerator(cpu=True)
    model = Model()
    if prepared_first:
        batches = wrap(accelerator.prepare(loader()))
    else:
        batches = accelerator.prepare(wrap(loader()))
    for _ in range(2):
        for batch in batches:
            model(**batch)


def with_resumed_trainer(wrap, folder):
    from transformers import Trainer, TrainingArguments

    class Wrapping(Trainer):
        def get_train_dataloader(self):
            return wrap(super().get_train_dataloader())

    options = {"num_train_epochs": 3, "per_device_train_batch_size": 3, "use_cpu": True}
    arguments = TrainingArguments(folder, save_steps=5, report_to=[], **options)
    Trainer(Model(), arguments, train_dataset=ROWS).train()
    SEEN.clear()
    torch.distributed.barrier()
    Wrapping(Model(), arguments, train_dataset=ROWS).train(f"{folder}/checkpoint-5")


RUNS = {
    "lightning": lambda wrap, _: with_lightning(wrap, built_in_hook=False),
    "lightning-hook": lambda wrap, _: with_lightning(wrap, built_in_hook=True),
    "accelerate-first": lambda wrap, _: with_accelerate(wrap, prepared_first=True),
    "accelerate-last": lambda wrap, _: with_accelerate(wrap, prepared_first=False),
    "resumed-trainer": with_resumed_trainer,
}


def main(folder):
    for name, run in RUNS.items():
        for mode in ("plain", "recorded"):

            def wrap(batches, name=name, mode=mode):
                return batches if mode == "plain" else batchlens.record(batches, folder / name)

            torch.manual_seed(0)
            SEEN.clear()
            run(wrap, folder / f"{name}-{mode}")
            (folder / f"{name}-{mode}-{os.environ['RANK']}.json").write_text(json.dumps(SEEN))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
    # A thread of gloo that outlives the interpreter's shutdown can abort the process.
    torch.distributed.barrier()
    sys.stdout.flush()
    os._exit(0)
