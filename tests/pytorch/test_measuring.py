import copy
import dataclasses
import random

import numpy as np
import pytest
import torch
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

import batchlens
from tests.small_models import (
    VOCABULARY,
    Classifier,
    Convolution,
    Translator,
    Writer,
    classified,
    next_tokens,
    sentences,
    token_loss,
    windows,
)

DTYPES = [torch.float32, torch.bfloat16]


@pytest.fixture(autouse=True)
def _seeded():
    torch.manual_seed(0)


def alarms(report):
    return [finding.code for finding in report.findings if finding.severity != "note"]


def skipped(report):
    return {one.code: one.needs for one in report.skipped}


def was_measured(report, words):
    return any(words in result for result in report.measured.results)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("reads", ["last step", "mean"])
def test_an_lstm_that_reads_its_padding(reads, dtype):
    report = batchlens.check(classified(), model=Classifier(reads).to(dtype))
    assert alarms(report) == ["padding-changes-output"]
    place = report.findings[0].places[0]
    assert place.steps == (classified()["lengths"][place.row], 13)


def test_a_mean_that_counts_the_padding_without_reading_it():
    report = batchlens.check(classified(), model=Classifier("masked sum over the width"))
    assert alarms(report) == ["padding-changes-output"]


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("reads", ["last real step", "packed", "masked mean"])
def test_an_lstm_that_leaves_its_padding_alone(reads, dtype):
    report = batchlens.check(classified(), model=Classifier(reads).to(dtype))
    assert not alarms(report)
    assert was_measured(report, "padding")


@pytest.mark.parametrize(("reads", "found"), [("last step", 1), ("masked mean", 0)])
def test_a_loader_of_tuples_needs_no_facts(reads, found):
    loader = DataLoader(TensorDataset(sentences(8)[0], torch.arange(8) % 2), 4)
    report = batchlens.check(loader, model=Classifier(reads))
    assert alarms(report) == ["padding-changes-output"] * found
    assert report.measured.facts["vocab_size"] == VOCABULARY


def test_a_layer_that_takes_rows_for_steps():
    report = batchlens.check(classified(), model=Classifier("last step", batch_first=False))
    assert alarms(report) == ["axes-swapped"]


def test_a_model_that_is_built_for_one_batch_size():
    model = Classifier("last step")

    def rigid(batch):
        assert len(batch["input_ids"]) == 4
        return model(batch["input_ids"])

    assert alarms(batchlens.check(classified(), model=model, call=rigid)) == [
        "padding-changes-output"
    ]


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("causal", [True, False])
def test_a_language_model_and_its_causal_mask(causal, dtype):
    report = batchlens.check(next_tokens(), model=Writer(causal=causal).to(dtype))
    assert alarms(report) == ([] if causal else ["sees-future"])
    assert was_measured(report, "later step") == causal


@pytest.mark.parametrize("causal", [True, False])
def test_the_loss_shows_the_task_where_the_batch_has_no_labels(causal):
    model = Writer(causal=causal)
    report = batchlens.check(
        next_tokens()[0], model=model, call=lambda ids: token_loss(model(ids[:, :-1]), ids[:, 1:])
    )
    assert report.measured.origins["measuring the model"]["task"] == "causal-lm"
    assert alarms(report) == ([] if causal else ["sees-future"])


@pytest.mark.parametrize("in_data", [0, 1])
@pytest.mark.parametrize("in_loss", [0, 1, 2])
def test_the_shift_is_measured(in_data, in_loss):
    model, pair = Writer(), next_tokens()

    def call(batch):
        logits = model(batch["input_ids"])
        return token_loss(logits[:, : logits.shape[1] - in_loss], batch["labels"][:, in_loss:])

    batch = {"input_ids": pair[0], "labels": pair[in_data]}
    report = batchlens.check(batch, model=model, call=call)
    assert alarms(report) == ([] if in_data + in_loss == 1 else ["label-shift"])


def test_what_the_user_states_overrules_what_is_measured():
    model = Writer()
    report = batchlens.check(next_tokens(), model=model, vocab_size=VOCABULARY - 5)
    assert alarms(report) == ["id-out-of-range"]
    assert "From your arguments: vocab_size = 35." in str(report)


def padded_text(filler):
    ids = sentences()[0]
    labels = ids[:, 1:].masked_fill(ids[:, 1:] == 0, filler)
    return {"input_ids": ids[:, :-1], "attention_mask": ids[:, :-1] != 0, "labels": labels}


@pytest.mark.parametrize("loss", ["ignores 0", "is masked", "takes all"])
def test_the_gradient_tells_whether_padding_is_trained(loss):
    model = Writer()

    def call(batch):
        logits, labels = model(batch["input_ids"]), batch["labels"]
        if loss == "is masked":
            return (token_loss(logits, labels, reduction="none") * (labels != 0).flatten()).sum()
        return token_loss(logits, labels, ignore_index=0 if loss == "ignores 0" else -100)

    assert alarms(batchlens.check(padded_text(0))) == ["padding-in-loss"]
    report = batchlens.check(padded_text(0), model=model, call=call)
    assert alarms(report) == (["padding-in-loss"] if loss == "takes all" else [])


def test_a_loss_that_trains_padding_behind_the_labels_back():
    model = Writer()

    def call(batch):
        return token_loss(model(batch["input_ids"]), batch["labels"].clamp(min=0))

    assert alarms(batchlens.check(padded_text(-100), model=model, call=call)) == ["padding-in-loss"]


@pytest.mark.parametrize("table", [True, False])
@pytest.mark.parametrize("positions", [8, 14])
def test_the_positions_are_read_from_the_models_table(positions, table):
    report = batchlens.check(next_tokens(), model=Writer(positions=positions, table=table))
    assert alarms(report) == (["too-long-for-model"] if positions < 14 else [])
    assert was_measured(report, "later step")


@pytest.mark.parametrize(
    ("options", "codes"),
    [
        ({}, []),
        ({"causal": False}, ["sees-future"]),
        ({"masks_memory": False}, ["padding-changes-output"]),
    ],
)
@pytest.mark.parametrize("target_steps", [10, 13])
def test_nn_transformer(options, codes, target_steps):
    model = Translator(**options)
    batch = sentences()[0], sentences(seed=1)[0].flip(0)[:, :target_steps]

    def call(batch):
        return token_loss(model(batch[0], batch[1][:, :-1]), batch[1][:, 1:], ignore_index=0)

    assert alarms(batchlens.check(batch, model=model, call=call)) == codes


@pytest.mark.parametrize("causal", [True, False])
def test_a_convolution_that_forecasts_every_next_step(causal):
    report = batchlens.check(windows(20, 1), model=Convolution(causal=causal))
    assert alarms(report) == ([] if causal else ["sees-future"])


@pytest.mark.parametrize("peeks", [True, False])
def test_a_forecaster_may_read_its_whole_window_but_not_its_targets(peeks):
    model = nn.Linear(300, 300)

    def call(batch):
        x, y = batch
        level = torch.cat([x, y] if peeks else [x], 1).mean(1, keepdim=True)
        return model((x - level).transpose(1, 2)).transpose(1, 2) + level

    report = batchlens.check(windows(300, 300), model=model, call=call)
    assert alarms(report) == (["sees-future"] if peeks else [])
    assert was_measured(report, "later target") != peeks


@pytest.mark.parametrize("features", [1, 3])
def test_zeros_at_the_end_of_a_series_are_padding_only_in_several_features(features):
    layer, x = nn.GRU(features, 4, batch_first=True), torch.rand(4, 12, features)
    x[0, -5:] = x[1, -3:] = 0
    report = batchlens.check(x, model=layer, call=lambda x: layer(x)[0][:, -1])
    assert alarms(report) == (["padding-changes-output"] if features > 1 else [])


class Carrying(nn.Module):
    """Takes the steps first, and keeps its state from one call to the next."""

    def __init__(self, bidirectional):
        super().__init__()
        self.table = nn.Embedding(VOCABULARY, 8)
        self.lstm, self.state = nn.LSTM(8, 8, bidirectional=bidirectional), None
        self.head = nn.Linear(16 if bidirectional else 8, VOCABULARY)

    def forward(self, ids):
        states, self.state = self.lstm(self.table(ids), self.state)
        return self.head(states).flatten(0, 1), self.state


@pytest.mark.parametrize("bidirectional", [False, True])
def test_a_stateful_language_model_with_the_steps_first(bidirectional):
    report = batchlens.check(tuple(part.T for part in next_tokens()), model=Carrying(bidirectional))
    assert alarms(report) == (["sees-future"] if bidirectional else [])
    assert was_measured(report, "later step") != bidirectional


def test_a_batch_of_the_users_own_type_reaches_the_call():
    @dataclasses.dataclass(frozen=True)
    class Reviews:
        input_ids: torch.Tensor
        lengths: list
        texts: list

    def call(batch):
        assert len(batch.texts) == len(batch.lengths) == len(batch.input_ids)
        return model(batch.input_ids, torch.tensor(batch.lengths))

    model, (ids, lengths) = Classifier("packed"), sentences()
    batch = Reviews(ids, lengths.tolist(), list("abcd"))
    assert was_measured(batchlens.check(batch, model=model, call=call), "padding")


def test_a_slice_that_is_as_long_as_the_crop_by_chance_is_no_table_of_positions():
    model, ids = Writer(), torch.randint(1, VOCABULARY, (2, 301))
    model.scales = nn.Parameter(torch.ones(280))

    def call(batch):
        return model.head(model.tokens(batch[0])) * model.scales[:256].mean()

    report = batchlens.check((ids[:, :-1], ids[:, 1:]), model=model, call=call)
    assert was_measured(report, "later step")
    assert not alarms(report)


def trained_writer():
    """It has learned that each of the commoner ids is followed by the next."""
    model = Writer()
    optimizer = torch.optim.Adam(model.parameters(), 0.03)
    ids = (torch.arange(15) + torch.arange(VOCABULARY)[:, None]) % 17 + 1
    for _ in range(40):
        optimizer.zero_grad()
        token_loss(model(ids[:, :-1]), ids[:, 1:]).backward()
        optimizer.step()
    return model, ids[::8]


def test_a_trained_model_knows_its_own_ids():
    model, ids = trained_writer()
    assert not alarms(batchlens.check((ids[:, :-1], ids[:, 1:]), model=model))
    other = (torch.randperm(VOCABULARY - 1) + 1)[ids - 1]
    assert alarms(batchlens.check((other[:, :-1], other[:, 1:]), model=model)) == [
        "wrong-tokenizer"
    ]


def test_a_fresh_model_says_nothing_about_the_tokenizer_however_sure_it_is():
    model = Writer()
    nn.init.normal_(model.head.weight, std=3)
    report = batchlens.check(next_tokens(), model=model)
    assert not alarms(report)
    assert skipped(report)["wrong-tokenizer"] == "a trained model"


def test_the_losses_are_the_models_own():
    model, (ids, _) = Writer().eval(), next_tokens()
    ((_, row), record), *_ = batchlens.check(next_tokens(), model=model).measured.rows.items()
    expected = token_loss(model(ids)[row, None, :-1], ids[row, None, 1:], reduction="none")
    assert [record.losses[step] for step in range(1, 14)] == pytest.approx(
        expected.tolist(), abs=2e-3
    )


class Restless(Classifier):
    """Changes all that it can reach."""

    def __init__(self):
        super().__init__("masked mean")
        self.table.max_norm = 0.5
        self.norm = nn.BatchNorm1d(2)
        self.register_buffer("calls", torch.zeros(()))
        self.seen = []

    def forward(self, input_ids):
        self.calls += 1
        self.seen.append(random.random() + np.random.rand())
        self.head.weight.data.clamp_(-0.01, 0.01)
        self.head.bias.data = self.head.bias.data.clamp(-0.01, 0.01)
        return self.norm(super().forward(input_ids)) + 0 * torch.rand(())


def state_of(model):
    parts = [(p.grad is None, p.requires_grad) for p in model.parameters()]
    hooks = [
        (m.training, len(m._forward_hooks), len(m._forward_pre_hooks)) for m in model.modules()
    ]
    tensors = [*model.state_dict().values(), model.head.weight.grad, torch.get_rng_state()]
    generators = random.getstate(), np.random.get_state()[1].tolist(), np.random.get_state()[2]
    return parts, hooks, [t.tolist() for t in tensors], generators, list(model.seen)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("fails", [False, True])
def test_the_model_is_left_as_it_was(dtype, fails):
    model = Restless().to(dtype)
    model.lstm.eval().requires_grad_(False)
    model.head.weight.grad = torch.ones_like(model.head.weight)
    optimizer = torch.optim.Adam(model.parameters())

    def whole_step(batch):
        optimizer.zero_grad()
        output = model(batch["input_ids"])
        output.sum().backward()
        optimizer.step()
        assert not fails
        return output

    before = copy.deepcopy(state_of(model))
    report = batchlens.check(classified(), model=model, call=whole_step)
    assert was_measured(report, "padding") != fails
    assert state_of(model) == before
    assert not optimizer.state
    assert not nn.modules.module._global_forward_hooks


def test_a_check_between_forward_and_backward():
    model = Classifier("masked mean")
    model.table.max_norm = 0.5
    loss = model(sentences()[0]).sum()
    batchlens.check(classified(), model=model)
    loss.backward()
    assert model.head.weight.grad.any()


def test_a_large_model_sees_only_a_short_stretch_of_one_row():
    model = Writer(positions=4096)
    model.ballast = nn.Parameter(torch.zeros(1).expand(10**8))
    ids = torch.randint(1, VOCABULARY, (4, 3001))

    def call(batch):
        assert batch[0].shape == (1, 32)
        return model(batch[0])

    report = batchlens.check((ids[:, :-1], ids[:, 1:]), model=model, call=call)
    assert was_measured(report, "later step")


@pytest.mark.parametrize(
    ("model", "reason"),
    [
        (lambda: nn.Linear(3, 3), "RuntimeError"),
        (lambda: nn.LazyLinear(3), "lazy"),
        (lambda: Writer().to("meta"), "can be called"),
        (nn.Identity, "tensor of floats"),
    ],
)
def test_a_model_that_cannot_be_called_is_no_alarm(model, reason):
    report = batchlens.check(next_tokens(), model=model())
    assert not alarms(report)
    assert reason in skipped(report)["sees-future"]


def test_ids_beyond_the_table_are_the_cause_of_a_failed_call():
    ids, labels = next_tokens()
    report = batchlens.check((ids + 9, labels + 9), model=Writer())
    assert alarms(report) == ["id-out-of-range"]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"source": [[1, 2]], "model": "gpt2"}, "torch.nn.Module, not a str"),
        ({"source": [[1, 2]], "call": print}, "needs the model"),
        ({"source": "corpus.txt", "model": nn.Identity()}, "not a file"),
        ({"source": nn.Identity()}, "Pass the loader"),
    ],
)
def test_refusals(arguments, words):
    with pytest.raises(batchlens.InputError, match=words):
        batchlens.check(**arguments)
