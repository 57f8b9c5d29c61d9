"""For torchrun. Only rank 0 checks, so anything that waited for rank 1 would hang."""

import os
import sys
from pathlib import Path

import torch

import batchlens
from tests.libraries.finetuning.tiny_trainers import conversations, of_trl

if __name__ == "__main__":
    trainer = of_trl("SFT", conversations(), ddp_backend="gloo", ddp_timeout=60, max_steps=2)
    assert trainer.accelerator.num_processes == 2
    if os.environ["RANK"] == "0":
        Path("report.txt").write_text(str(batchlens.check(trainer)), "utf-8")
    trainer.train()
    # A thread of gloo that outlives the interpreter's shutdown can abort the process.
    torch.distributed.barrier()
    sys.stdout.flush()
    os._exit(0)
