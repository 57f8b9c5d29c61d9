"""What `watch` adds to a training step of a 135M model, in CPU time. It downloads the model."""

import statistics
import tempfile
import time

import torch
import transformers

import batchlens

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
ROWS, LENGTH = 2, 64


class Idle(torch.nn.Module):
    """The model's own time varies by more than the hooks take, so they are timed without it."""

    def forward(self, input_ids, attention_mask, labels):
        return {"loss": torch.rand(())}


def seconds(work, rounds):
    start = time.process_time()
    for _ in range(rounds):
        work()
    return (time.process_time() - start) / rounds


def main():
    model = transformers.AutoModelForCausalLM.from_pretrained(MODEL, dtype=torch.float32).train()
    optimizer = torch.optim.AdamW(model.parameters(), 1e-5)
    ids = torch.randint(model.config.vocab_size, (ROWS, LENGTH))
    batch = {"input_ids": ids, "attention_mask": torch.ones_like(ids), "labels": ids}

    def step():
        model(**batch).loss.backward()
        optimizer.step()
        optimizer.zero_grad()

    whole = statistics.median(seconds(step, 1) for _ in range(3))
    print(f"a step of {ROWS} x {LENGTH} tokens: {whole * 1000:,.0f} ms")
    for rows, length in ((ROWS, LENGTH), (8, 2048)):
        ids = torch.randint(model.config.vocab_size, (rows, length))
        fed, idle = dict.fromkeys(batch, ids) | {"attention_mask": torch.ones_like(ids)}, Idle()
        with tempfile.TemporaryDirectory() as folder, batchlens.watch(idle, folder):
            hooks = seconds(lambda idle=idle, fed=fed: idle(**fed), 2000)
        print(
            f"watching {rows} x {length:,}: {hooks * 1000:.2f} ms, {hooks / whole:.3%} of that step"
        )


if __name__ == "__main__":
    main()
