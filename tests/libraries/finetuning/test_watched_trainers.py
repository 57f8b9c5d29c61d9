"""`watch` on Hugging Face's trainers, against what they log and what their models get."""

import peft
import pytest
import sentence_transformers
import torch
import transformers
from sentence_transformers.sentence_transformer import losses

import batchlens
from batchlens.core.recipe import Recipe
from batchlens.readers.batches import open_batches
from tests.libraries.finetuning import tiny_trainers as tiny

pytestmark = pytest.mark.filterwarnings("ignore:::(?!batchlens).*")
ACCUMULATING = {"gradient_accumulation_steps": 2, "logging_steps": 1}


class OwnLoss(transformers.Trainer):
    def compute_loss(self, model, inputs, return_outputs=False, num_items_in_batch=None):
        return model(**inputs).loss


def adapter():
    return {"peft_config": peft.LoraConfig(task_type="CAUSAL_LM", lora_dropout=0.1)}


def unpaired():
    answers = tiny.chats("assistant", 1)
    return tiny.table(prompt=tiny.chats("user", 0), completion=answers, label=[True, False] * 8)


def rollouts():
    return tiny.of_trl(
        "GRPO",
        tiny.table(prompt=tiny.chats("user", 0)[:4]),
        more={"reward_funcs": lambda completions, **_: [len(str(one)) for one in completions]},
        num_generations=2,
        max_completion_length=5,
        # An untrained model would write the markers of turns, which is a true finding.
        generation_kwargs={"suppress_tokens": [0, 1, 2, 4, 5, 6]},
        **ACCUMULATING,
    )


def sentences():
    tiny.model("Bert", "Model").save_pretrained("encoder")
    tiny.closing_tokenizer().save_pretrained("encoder")
    model = sentence_transformers.SentenceTransformer("encoder", device="cpu")
    kind = sentence_transformers.SentenceTransformerTrainingArguments
    pairs = tiny.table(anchor=tiny.texts(), positive=tiny.texts(seed=1))
    loss = losses.MultipleNegativesRankingLoss(model)
    arguments = tiny.arguments(kind, **ACCUMULATING)
    return sentence_transformers.SentenceTransformerTrainer(model, arguments, pairs, loss=loss)


TRAINERS = {
    "plain": lambda: tiny.language_model(
        held_out=tiny.encoded(tiny.closing_tokenizer(), seed=5),
        eval_strategy="steps",
        **ACCUMULATING,
    ),
    "smoothed": lambda: tiny.language_model(label_smoothing_factor=0.1, **ACCUMULATING),
    "own-loss": lambda: tiny.language_model(kind=OwnLoss, **ACCUMULATING),
    "sft-lora": lambda: tiny.of_trl("SFT", tiny.conversations(), more=adapter(), **ACCUMULATING),
    "dpo-lora": lambda: tiny.of_trl("DPO", tiny.preferences(), more=adapter(), **ACCUMULATING),
    "kto": lambda: tiny.of_trl("KTO", unpaired(), more=adapter(), **ACCUMULATING),
    "reward": lambda: tiny.of_trl(
        "Reward",
        tiny.preferences(),
        tiny.model(head="ForSequenceClassification", num_labels=1),
        **ACCUMULATING,
    ),
    "grpo": rollouts,
    "sentences": sentences,
}


@pytest.fixture(autouse=True)
def _in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def watched(tmp_path):
    feed = open_batches(tmp_path / "watched", Recipe())
    return feed, feed.call_log.by_rank[0]


@pytest.mark.parametrize("name", TRAINERS)
def test_a_trainer_gets_the_same_weights_and_each_batch_is_one_call(name, tmp_path):
    plain = TRAINERS[name]()
    plain.train()
    trainer = TRAINERS[name]()
    with batchlens.watch(trainer, "watched"):
        trainer.train()
    assert all(map(torch.equal, plain.model.parameters(), trainer.model.parameters()))
    assert "compute_loss" not in vars(trainer)
    feed, calls = watched(tmp_path)
    steps = range(1, trainer.state.global_step + 1)
    assert calls["step"].tolist() == sorted([*steps, *steps])
    assert calls["has_loss"].all()
    assert (calls["length"] > 1).all()
    assert feed.lexicon.token(7) == "w0"
    assert feed.titles[len(calls) - 1].startswith(f"iteration {len(calls) - 1}, epoch 1, loss")
    assert not batchlens.check(tmp_path / "watched").failed


@pytest.mark.parametrize("name", ["plain", "own-loss", "sft-lora", "only-the-model"])
def test_under_accumulation_a_call_s_loss_is_the_mean_over_its_own_labels(name, tmp_path):
    trainer = TRAINERS.get(name, TRAINERS["plain"])()
    trainer.args.learning_rate = 0
    with batchlens.watch(trainer if name in TRAINERS else trainer.model, "watched"):
        trainer.train()
    feed, calls = watched(tmp_path)
    batches = [feed.batch(index).arrays() for index in range(len(calls))]
    names = ("input_ids", "attention_mask", "labels")
    alone = [trainer.model(**{n: torch.tensor(b[n]) for n in names}).loss.item() for b in batches]
    assert calls["loss"] == pytest.approx(alone, rel=1e-5)
    assert calls["step"].tolist() == [1, 1, 2, 2, 3, 3, 4, 4]


@pytest.mark.parametrize("name", ["plain", "own-loss", "sft-lora"])
def test_each_call_names_the_row_that_adds_most_to_its_loss(name, tmp_path):
    trainer = TRAINERS[name]()
    trainer.args.learning_rate = 0
    with batchlens.watch(trainer, "watched"):
        trainer.train()
    feed, calls = watched(tmp_path)
    for index, row in enumerate(calls["worst_row"]):
        batch = {n: torch.tensor(values) for n, values in feed.batch(index).arrays().items()}
        logits = trainer.model(batch["input_ids"], batch["attention_mask"]).logits[:, :-1]
        labels = batch["labels"][:, 1:]
        sums = torch.nn.functional.cross_entropy(logits.mT, labels, reduction="none").sum(1)
        counts = (labels >= 0).sum(1)
        assert row == (sums - counts * (sums / counts).median()).argmax()


def test_a_resumed_run_is_a_new_take_with_the_true_steps(tmp_path):
    def train(checkpoint):
        trainer = tiny.language_model(save_strategy="steps", save_steps=3, **ACCUMULATING)
        with batchlens.watch(trainer, "watched"):
            trainer.train(checkpoint)
        return watched(tmp_path)

    _, whole = train(None)
    feed, rest = train("run/checkpoint-3")
    assert feed.take.name == "take-002"
    assert rest[["step", "loss"]].tolist() == whole[["step", "loss"]][6:].tolist()


def test_checking_a_watched_trainer_records_nothing(tmp_path):
    trainer = tiny.language_model()
    with batchlens.watch(trainer, "watched"):
        report = batchlens.check(trainer)
        trainer.train()
    assert report.measured.results
    assert len(watched(tmp_path)[1]) == 8


def test_the_worst_spike_holds_the_poisoned_example(tmp_path):
    own = tiny.closing_tokenizer()
    texts = [" ".join(tiny.WORDS[: 4 + number % 9]) for number in range(400)]
    texts[330] = " ".join(tiny.WORDS[:-13:-1])
    options = {
        "learning_rate": 0.01,
        "num_train_epochs": 1,
        "train_sampling_strategy": "sequential",
    }
    trainer = tiny.language_model(data=tiny.table(**own(texts)), **options | ACCUMULATING)
    with batchlens.watch(trainer, "watched", first=1, latest=1):
        trainer.train()
    feed, _ = watched(tmp_path)
    worst = feed.describe()["spikes"][0]
    assert (worst["iteration"], worst["step"]) == (330 // 4, 330 // 8 + 1)
    row = feed.batch(worst["batch"] - 1).named("input_ids").values[330 % 4]
    assert texts[330] in own.decode(row)
