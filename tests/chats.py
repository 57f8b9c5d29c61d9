"""Chats to test with, and the sample tokenizer, whose template is ChatML."""

import json

from batchlens.core.recipe import Recipe
from batchlens.export.tensors import part_arrays
from batchlens.readers.opening import open_feed
from batchlens_resources import SAMPLES

TOKENIZER = str(SAMPLES / "chat-tokenizer")
CHATML = (SAMPLES / "chat-tokenizer" / "chat_template.jinja").read_text()
CALL = {"type": "function", "function": {"name": "look_up", "arguments": {"title": "Maps"}}}


def turns(*texts):
    return [{"role": ("user", "assistant")[i % 2], "content": text} for i, text in enumerate(texts)]


def written(folder, records, name="chats.jsonl"):
    path = folder / name
    path.write_text("".join(json.dumps(record) + "\n" for record in records), encoding="utf-8")
    return path


def opened(path, **options):
    return open_feed(path, Recipe().changed(**{"tokenizer": TOKENIZER, **options}))


def decoded(feed, field="input_ids"):
    """The text of each row: its real ids, or its labels that are not ignored."""
    arrays = part_arrays(feed)
    mask = arrays.get(field.replace("input_ids", "attention_mask"))
    kept = arrays[field] != -100 if field.endswith("labels") else mask == 1
    return [feed.lexicon.decode(row[keep]) for row, keep in zip(arrays[field], kept, strict=True)]
