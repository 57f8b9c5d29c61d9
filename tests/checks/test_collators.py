"""Batches from the real collators of transformers."""

import numpy as np
import pytest
import tokenizers
import torch

import batchlens
from tests.checks.making import alarms, only_finding, shifted

transformers = pytest.importorskip("transformers")

SPECIALS = {"pad_token": "<pad>", "bos_token": "<s>", "eos_token": "</s>", "mask_token": "<mask>"}
WORDS = [f"w{number}" for number in range(200)]

sides = pytest.mark.parametrize("side", ["left", "right"])


def tokenizer_for(side="right", template="<s> $A </s>", **specials):
    ids = {token: index for index, token in enumerate([*SPECIALS.values(), *WORDS])}
    core = tokenizers.Tokenizer(tokenizers.models.WordLevel(ids, unk_token="w0"))
    core.pre_tokenizer = tokenizers.pre_tokenizers.WhitespaceSplit()
    core.post_processor = tokenizers.processors.TemplateProcessing(
        single=template, special_tokens=[("<s>", 1), ("</s>", 2)]
    )
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=core, padding_side=side, **{**SPECIALS, **specials}
    )


def samples(tokenizer, seed=0, prefix=""):
    random = np.random.default_rng(seed)
    lines = [prefix + " ".join(random.choice(WORDS, random.integers(2, 20))) for _ in range(48)]
    return [dict(tokenizer(line)) for line in lines]


def loader(items, collator, size=8):
    return torch.utils.data.DataLoader(items, batch_size=size, collate_fn=collator)


def causal(tokenizer, **options):
    collator = transformers.DataCollatorForLanguageModeling(tokenizer, mlm=False)
    return loader(samples(tokenizer, **options), collator)


def masked(tokenizer):
    return loader(
        samples(tokenizer), transformers.DataCollatorForLanguageModeling(tokenizer, seed=1)
    )


def seq2seq(tokenizer, **options):
    pairs = zip(samples(tokenizer), samples(tokenizer, 1), strict=True)
    items = [{**source, "labels": target["input_ids"]} for source, target in pairs]
    return loader(items, transformers.DataCollatorForSeq2Seq(tokenizer, **options))


def tagging(tokenizer, **options):
    items = [
        {**item, "labels": [-100, *(token % 7 for token in item["input_ids"][1:-1]), -100]}
        for item in samples(tokenizer)
    ]
    return loader(items, transformers.DataCollatorForTokenClassification(tokenizer, **options))


def classification(tokenizer):
    items = [{**item, "label": index % 3} for index, item in enumerate(samples(tokenizer))]
    return loader(items, transformers.DataCollatorWithPadding(tokenizer))


def flattening(tokenizer):
    options = {"return_flash_attn_kwargs": True, "return_seq_idx": True}
    return loader(samples(tokenizer), transformers.DataCollatorWithFlattening(**options))


@sides
@pytest.mark.parametrize(
    ("make", "task"),
    [
        (causal, "causal-lm"),
        (masked, "masked-lm"),
        (seq2seq, "seq2seq"),
        (tagging, None),
        (classification, "classification"),
        (flattening, "causal-lm"),
    ],
)
def test_healthy_batches_raise_nothing(side, make, task):
    torch.manual_seed(0)
    tokenizer = tokenizer_for(side)
    batches = make(tokenizer)
    facts = {"task": task, "consumer": "huggingface", "training": True, "batch_first": True}
    for given in ({}, {"tokenizer": tokenizer}, {"tokenizer": tokenizer, **facts}):
        for source in (batches, batches.dataset, next(iter(batches))):
            report = batchlens.check(source, **given)
            assert not report.findings, report


@sides
def test_the_language_modelling_collator_hides_the_end_token_when_it_pads(side):
    tokenizer = tokenizer_for(side, "$A </s>", pad_token="</s>", bos_token="</s>")
    finding = only_finding(causal(tokenizer))
    assert finding.code == "eos-not-trained"
    assert "48 of 48 rows" in finding.message
    assert "id 2, </s>" in only_finding(causal(tokenizer), tokenizer=tokenizer).message


@sides
def test_faults_of_the_tokenizer(side):
    tokenizer = tokenizer_for(side, "<s> $A")
    assert alarms(causal(tokenizer), tokenizer=tokenizer) == ["eos-missing"]
    assert alarms(flattening(tokenizer), tokenizer=tokenizer) == ["eos-missing"]
    tokenizer = tokenizer_for(side)
    assert alarms(causal(tokenizer, prefix="<s> "), tokenizer=tokenizer) == ["double-bos"]
    assert alarms(tokenizer(["w1 w2", "w3"])) == ["ragged"]
    tokenizer.add_special_tokens({"pad_token": "[new]"})
    assert alarms(causal(tokenizer), tokenizer=tokenizer) == []
    assert alarms(causal(tokenizer), vocab_size=204) == ["id-out-of-range"]


@sides
def test_labels_padded_with_a_real_id(side):
    tokenizer = tokenizer_for(side)
    assert alarms(tagging(tokenizer, label_pad_token_id=0)) == ["padding-in-loss"]
    assert alarms(seq2seq(tokenizer, label_pad_token_id=0), task="seq2seq") == ["padding-in-loss"]


@sides
@pytest.mark.parametrize(
    ("make", "field", "spoil", "code"),
    [
        (causal, "labels", lambda labels: shifted(labels.numpy()), "label-shift"),
        (causal, "attention_mask", torch.ones_like, "padding-attended"),
        (masked, "attention_mask", lambda mask: 1 - mask, "mask-inverted"),
        (seq2seq, "labels", lambda labels: torch.full_like(labels, -100), "no-targets"),
        (flattening, "position_ids", lambda ids: ids.roll(1, 1), "packing-mismatch"),
        (flattening, "cu_seq_lens_q", lambda edges: edges[1:], "bad-boundaries"),
    ],
)
def test_faults_put_into_real_batches(side, make, field, spoil, code):
    batches = [{**batch, field: spoil(batch[field])} for batch in make(tokenizer_for(side))]
    assert alarms(batches, consumer="huggingface") == [code]


def test_turns_may_end_in_another_special_token():
    tokenizer = tokenizer_for(template="<s> $A")
    tokenizer.add_special_tokens({"additional_special_tokens": ["<end_of_turn>"]})
    turn = tokenizer.convert_tokens_to_ids("<end_of_turn>")
    items = [{"input_ids": [*item["input_ids"], turn]} for item in samples(tokenizer)]
    batches = loader(items, transformers.DataCollatorForLanguageModeling(tokenizer, mlm=False))
    finding = only_finding(batches, tokenizer=tokenizer)
    assert (finding.code, finding.severity) == ("eos-missing", "warning")
    assert "<end_of_turn>" in finding.fix
    assert batchlens.check(batches, tokenizer=tokenizer, eos_id=turn).codes == []
