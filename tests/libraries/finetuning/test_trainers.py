"""`check(trainer)` alone, on real trainers. Faults that follow a public report name it."""

import os
import socket
import subprocess
import sys

import peft
import pytest
import sentence_transformers
import torch
import transformers

import batchlens
from batchlens.core.recipe import Recipe
from batchlens.readers.opening import open_feed
from tests.libraries.finetuning.tiny_trainers import (
    SIZE,
    arguments,
    chats,
    closing_tokenizer,
    conversations,
    encoded,
    flattened,
    language_model,
    model,
    of_trl,
    preferences,
    table,
    texts,
    tokenizer,
    trainer,
)

pytestmark = pytest.mark.filterwarnings("ignore:::(?!batchlens).*")

LONGEST = max(map(len, closing_tokenizer()(texts())["input_ids"]))


@pytest.fixture(autouse=True)
def _in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def lora():
    return {"peft_config": peft.LoraConfig(r=2, lora_dropout=0.1, task_type="CAUSAL_LM")}


def prompted(config, **options):
    settings = config(task_type="CAUSAL_LM", num_virtual_tokens=5)
    return language_model(peft.get_peft_model(model(**options), settings))


def classifier(family, **options):
    own = closing_tokenizer()
    data = encoded(own, label=[0, 1] * 8)
    return trainer(model(family, "ForSequenceClassification", **options), own, data=data)


def sentence_pairs():
    own = closing_tokenizer(model_input_names=["input_ids", "token_type_ids", "attention_mask"])
    data = table(**own(texts(), texts(seed=1)), label=[0, 1] * 8)
    return trainer(model("Bert", "ForSequenceClassification"), own, data=data)


def tagger():
    own = closing_tokenizer()
    tags = [[-100, *(i % 2 for i in ids[1:-1]), -100] for ids in own(texts())["input_ids"]]
    collator = transformers.DataCollatorForTokenClassification(own)
    return trainer(
        model("Bert", "ForTokenClassification"), own, collator, encoded(own, labels=tags)
    )


def translator(family, *, with_decoder_ids):
    own, network = closing_tokenizer(), model(family, "ForConditionalGeneration")
    collator = transformers.DataCollatorForSeq2Seq(own, network if with_decoder_ids else None)
    return trainer(network, own, collator, encoded(own, labels=own(texts(seed=1))["input_ids"]))


def preshifted(network):
    own = closing_tokenizer()
    rows = own(texts())["input_ids"]
    data = table(input_ids=[row[:-1] for row in rows], labels=[row[1:] for row in rows])
    return trainer(network, own, transformers.DataCollatorForSeq2Seq(own), data)


def relabelled():
    rows = [[*row[:5], *row[-3:]] for row in closing_tokenizer()(texts())["input_ids"]]
    return language_model(data=table(input_ids=rows, labels=[[-100] * 5 + r[5:] for r in rows]))


def unpaired():
    return table(prompt=chats("user", 0), completion=chats("assistant", 1), label=[True, False] * 8)


def reward(**options):
    network = model(head="ForSequenceClassification", num_labels=1)
    made = of_trl("Reward", preferences(), network)
    for name, value in options.items():
        setattr(network.config, name, value)
    return made


def grpo(**options):
    more = {"reward_funcs": lambda completions, **_: [float(len(str(c))) for c in completions]}
    data = table(prompt=chats("user", 0))
    sizes = {"num_generations": 2, "max_completion_length": 4, "max_steps": 2}
    return of_trl("GRPO", data, model(**options), more=more, **sizes)


def embedder(pools_padding=False):
    model("Bert", "Model").save_pretrained("encoder")
    closing_tokenizer().save_pretrained("encoder")
    network = sentence_transformers.SentenceTransformer("encoder", device="cpu")
    if pools_padding:
        network[1].forward = lambda f: f | {"sentence_embedding": f["token_embeddings"].mean(1)}
    losses = sentence_transformers.sentence_transformer.losses
    return sentence_transformers.SentenceTransformerTrainer(
        network,
        arguments(sentence_transformers.SentenceTransformerTrainingArguments),
        table(anchor=texts(), positive=texts(seed=1)),
        loss=losses.MultipleNegativesRankingLoss(network),
    )


def with_a_mask_of_ones(rows):
    batch = transformers.DataCollatorWithFlattening()(rows)
    return batch | {"attention_mask": torch.ones_like(batch["input_ids"])}


class ShiftingAgain(transformers.Trainer):
    def compute_loss(self, network, inputs, **_):
        return network(inputs["input_ids"][:, :-1], labels=inputs["labels"][:, 1:]).loss


class ForgettingTheMask(transformers.Trainer):
    def compute_loss(self, network, inputs, **_):
        return network(inputs["input_ids"], labels=inputs["labels"]).loss


def forgetting_the_mask():
    own = closing_tokenizer()
    network = model("Bert", "ForSequenceClassification")
    return trainer(network, own, data=encoded(own, label=[0, 1] * 8), kind=ForgettingTheMask)


def pretrained(*, renumbered):
    """The model learns counting; the trainer then gets the same text under other ids."""
    own, network = closing_tokenizer(), model()
    rows = [[2, *range(7 + start, 19 + start), 3] for start in range(16)]
    optimizer, ids = torch.optim.Adam(network.parameters(), 0.01), torch.tensor(rows)
    for _ in range(60):
        optimizer.zero_grad()
        network(ids, labels=ids).loss.backward()
        optimizer.step()
    if renumbered:
        rows = [[i if i < 7 else 7 + i * 7 % 60 for i in row] for row in rows]
    return language_model(network, own, data=table(input_ids=rows))


HEALTHY = {
    "causal": lambda: language_model(held_out=encoded(closing_tokenizer(), seed=5)),
    "causal in bfloat16": lambda: language_model(model().bfloat16()),
    "causal under autocast": lambda: language_model(bf16=True),
    "causal with label smoothing": lambda: language_model(label_smoothing_factor=0.1),
    "causal, padded on the left": lambda: language_model(
        None, closing_tokenizer(padding_side="left")
    ),
    "causal from a stream": lambda: language_model(
        data=encoded(closing_tokenizer()).to_iterable_dataset().shuffle(1), max_steps=3
    ),
    "GPT-2": lambda: language_model(model("GPT2", "LMHeadModel")),
    "OPT, padded on the left": lambda: language_model(
        model("OPT", ffn_dim=32, word_embed_proj_dim=32), closing_tokenizer(padding_side="left")
    ),
    "experts in bfloat16": lambda: language_model(
        model("Mixtral", num_key_value_heads=2).bfloat16()
    ),
    "Mamba": lambda: language_model(model("Mamba")),
    "BERT as a decoder": lambda: language_model(model("Bert", "LMHeadModel", is_decoder=True)),
    "BART, which does not shift": lambda: preshifted(model("Bart")),
    "pretrained": lambda: pretrained(renumbered=False),
    "masked": lambda: language_model(model("Bert", "ForMaskedLM"), mlm=True),
    "flattened": flattened,
    "prompt tuning": lambda: prompted(peft.PromptTuningConfig),
    "prefix tuning": lambda: prompted(peft.PrefixTuningConfig),
    "BERT classifier": lambda: classifier("Bert"),
    "RoBERTa classifier": lambda: classifier("Roberta"),
    "Llama classifier": lambda: classifier("Llama"),
    "sentence pairs": sentence_pairs,
    "tagger": tagger,
    "T5": lambda: translator("T5", with_decoder_ids=True),
    "BART": lambda: translator("Bart", with_decoder_ids=False),
    "SFT": lambda: of_trl("SFT", conversations(), assistant_only_loss=True),
    "SFT, packed": lambda: of_trl("SFT", conversations(), packing=True, max_length=64),
    "SFT, wrapped": lambda: of_trl(
        "SFT", table(text=texts(40)), packing=True, packing_strategy="wrapped", max_length=32
    ),
    "SFT with LoRA": lambda: of_trl("SFT", conversations(), more=lora()),
    "DPO": lambda: of_trl("DPO", preferences(), more={"ref_model": model()}),
    "DPO with LoRA": lambda: of_trl("DPO", preferences(), more=lora()),
    "KTO": lambda: of_trl("KTO", unpaired(), more={"ref_model": model()}),
    "reward": reward,
    "GRPO": grpo,
    "sentence-transformers": embedder,
}

FAULTY = {
    "pad is eos": (
        "eos-not-trained",
        lambda: language_model(None, closing_tokenizer(pad_token="</s>")),
    ),
    "added tokens, table not resized": (
        "id-out-of-range",
        lambda: language_model(model(vocab_size=SIZE - 9)),
    ),
    "labels shifted in the data too": ("label-shift", lambda: preshifted(model())),
    "the collator replaces the labels": ("labels-overwritten", relabelled),
    "more classes than the head has": (
        "label-out-of-range",
        lambda: trainer(
            model("Bert", "ForSequenceClassification"),
            closing_tokenizer(),
            data=encoded(closing_tokenizer(), label=[0, 1, 2, 1] * 4),
        ),
    ),
    "chosen is often the same as rejected": (
        "identical-pair",
        lambda: of_trl("DPO", preferences(ties=6), more=lora()),
    ),
    "labels shifted in compute_loss too": (
        "label-shift",
        lambda: language_model(kind=ShiftingAgain),
    ),
    "BART given unshifted labels": ("label-shift", lambda: language_model(model("Bart"))),
    "not a decoder (transformers#12266, #48745)": (
        "sees-future",
        lambda: language_model(model("Bert", "LMHeadModel")),
    ),
    "packed with a cache": ("documents-leak", lambda: flattened(use_cache=True)),
    "packed with a mask of ones (trl#1230)": (
        "documents-leak",
        lambda: flattened(collator=with_a_mask_of_ones),
    ),
    "packed into a recurrent model": (
        "documents-leak",
        lambda: flattened(model("Mamba"), collator=transformers.DataCollatorWithFlattening()),
    ),
    "more tokens than a table of positions": (
        "too-long-for-model",
        lambda: language_model(model("GPT2", "LMHeadModel", n_positions=12)),
    ),
    "RoBERTa counts its positions from after the pad id": (
        "too-long-for-model",
        lambda: classifier("Roberta", max_position_embeddings=LONGEST),
    ),
    "more tokens than a rotary model's context": (
        "too-long-for-model",
        lambda: of_trl("SFT", conversations(), model(max_position_embeddings=16)),
    ),
    "prompts beyond the context": ("too-long-for-model", lambda: grpo(max_position_embeddings=8)),
    "another tokenizer's ids": (
        "wrong-tokenizer",
        lambda: pretrained(renumbered=True),
    ),
    "GPT-2 padded on the left": (
        "positions-count-padding",
        lambda: language_model(
            model("GPT2", "LMHeadModel"), closing_tokenizer(padding_side="left")
        ),
    ),
    "the model's pad id is not the tokenizer's": (
        "padding-changes-output",
        lambda: reward(pad_token_id=1),
    ),
    "compute_loss drops the mask": ("padding-changes-output", forgetting_the_mask),
    "a mean over the padding": ("padding-changes-output", lambda: embedder(pools_padding=True)),
    "evaluated on its training data": (
        "split-leak",
        lambda: language_model(held_out={"seen": encoded(closing_tokenizer())}),
    ),
    "the template and the tokenizer both add a start token": (
        "double-bos",
        lambda: language_model(
            data=table(**closing_tokenizer()([f"<s> {text}" for text in texts()]))
        ),
    ),
}


def alarms(report):
    return [finding.code for finding in report.findings if finding.severity != "note"]


@pytest.mark.parametrize("name", HEALTHY)
def test_a_healthy_trainer_is_measured_and_raises_no_alarm(name):
    report = batchlens.check(HEALTHY[name]())
    assert not alarms(report), report
    assert report.measured.results, report
    assert set(report.measured.needs.values()) <= {"a trained model"}, report


@pytest.mark.parametrize("name", FAULTY)
def test_a_fault_gets_its_cause(name):
    code, make = FAULTY[name]
    report = batchlens.check(make())
    assert alarms(report) == [code], report


@pytest.mark.parametrize(
    "name",
    [
        "causal",
        "causal from a stream",
        "masked",
        "SFT, packed",
        "DPO with LoRA",
        "KTO",
        "reward",
        "GRPO",
        "sentence-transformers",
    ],
)
def test_training_is_the_same_with_checks_before_and_during_it(name):
    def outcome(look):
        class Looking(transformers.TrainerCallback):
            def on_step_end(self, _arguments, state, *_, **__):
                if state.global_step == 1:
                    look(made)

        made = HEALTHY[name]()
        made.add_callback(Looking())
        look(made)
        made.train()
        logged = [
            {
                key: value
                for key, value in entry.items()
                if "time" not in key and "second" not in key
            }
            for entry in made.state.log_history
        ]
        weights = [weight.tolist() for weight in made.model.state_dict().values()]
        return weights, str(logged), len(made.accelerator._dataloaders)

    assert outcome(batchlens.check) == outcome(lambda _: None)


@pytest.mark.parametrize("name", ["SFT", "DPO", "KTO"])
def test_the_steps_with_gradient_are_those_before_an_answers_tokens(name, monkeypatch):
    monkeypatch.setattr("batchlens.api.show.has_display", lambda: False)
    feed = open_feed(batchlens.show(HEALTHY[name]()), Recipe())
    (number, row), record = next(iter(feed.measured.rows.items()))
    fields = feed.batch(number).arrays()
    answer = fields["labels"][row] >= 0 if name == "SFT" else fields["completion_mask"][row] > 0
    trained = [step + 1 for step, gets in record.gets_gradient.items() if gets]
    assert trained == answer.nonzero()[0].tolist()
    assert record.losses


def test_the_first_batch_shown_is_the_first_that_is_trained(monkeypatch):
    monkeypatch.setattr("batchlens.api.show.has_display", lambda: False)
    made, fed = language_model(max_steps=1), []
    feed = open_feed(batchlens.show(made), Recipe())
    made.model.get_input_embeddings().register_forward_pre_hook(lambda _, ids: fed.append(ids[0]))
    made.train()
    assert feed.batch(0).named("input_ids").values.tolist() == fed[0].tolist()


def test_the_report_says_where_each_fact_came_from():
    origins = batchlens.check(language_model(), bos_id=2).measured.origins
    assert origins["the model"]["task"] == "causal-lm"
    assert origins["the trainer"] == {"training": True}
    assert origins["the tokenizer"] == {"pad_id": 0, "eos_id": (3,)}
    assert origins["measuring the model"] == {"model_shifts": True}
    assert origins["your arguments"] == {"bos_id": 2}


def test_a_trainer_that_generates_points_to_watch():
    assert "batchlens.watch(trainer" in str(batchlens.check(grpo()))


def test_a_plain_call_leaks_where_the_trainers_does_not():
    batch = transformers.DataCollatorWithFlattening()(list(encoded(tokenizer()))[:3])
    assert "documents-leak" in batchlens.check(batch, model=model()).codes
    assert "documents-leak" not in batchlens.check(batch, model=model(use_cache=False)).codes


def test_one_rank_may_check_alone(tmp_path, pytestconfig):
    with socket.create_server(("127.0.0.1", 0)) as unused:
        port = unused.getsockname()[1]
    launch = ["-m", "torch.distributed.run", "--nproc-per-node=2", "--master-addr=127.0.0.1"]
    paths = [str(pytestconfig.rootpath), *filter(None, [os.environ.get("PYTHONPATH")])]
    subprocess.run(
        [sys.executable, *launch, f"--master-port={port}", "-m", f"{__package__}.one_rank_checks"],
        env=os.environ | {"GLOO_SOCKET_IFNAME": "lo", "PYTHONPATH": os.pathsep.join(paths)},
        check=True,
        timeout=300,
    )
    report = " ".join((tmp_path / "report.txt").read_text("utf-8").split())
    assert "No findings in 4 batches (16 rows)" in report
    assert "no output depends on a later step" in report
