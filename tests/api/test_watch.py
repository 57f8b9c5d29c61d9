import copy
import io
import json
import math
import os
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import pytest
import torch
from torch import nn

import batchlens
from batchlens.api.isolation import is_looking
from batchlens.core.recipe import Recipe
from batchlens.readers.batches import open_batches
from batchlens.readers.stored import recording

STORED = Path(__file__).parents[1] / "readers" / "recordings"


class Scripted(nn.Module):
    """Its loss is the first value of its input."""

    def __init__(self):
        super().__init__()
        self.weight = nn.Parameter(torch.ones(()))

    def forward(self, x, crash=False):
        if crash:
            raise IndexError("index out of range")
        return {"loss": x.flatten()[0] * self.weight}


class Tagger(nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = nn.Sequential(nn.Embedding(9, 4), nn.Dropout(0.5), nn.Linear(4, 9))

    def forward(self, input_ids, attention_mask=None, labels=None):
        logits = self.layers(input_ids)
        loss = None if labels is None else nn.functional.cross_entropy(logits.mT, labels)
        return logits, loss


def rows(loss):
    return torch.full((2, 50, 3), float(loss))


def play(folder, losses, **options):
    model = Scripted()
    with batchlens.watch(model, folder, **options):
        for loss in losses:
            model(rows(loss))
    return opened(folder)


def opened(folder):
    return open_batches(folder, Recipe())


def logged(folder, name, rank=0):
    return opened(folder).call_log.by_rank[rank][name].tolist()


def kept(feed):
    return [iteration for iteration, _ in feed.call_log.kept]


def test_training_gives_the_same_weights_and_random_state(tmp_path):
    def train(watch):
        torch.manual_seed(0)
        model = Tagger()
        optimizer = torch.optim.AdamW(model.parameters())
        watch(model)
        losses = []
        for call in range(12):
            ids = torch.randint(9, (3, 5))
            losses.append(model(ids, labels=ids)[1])
            losses[-1].backward()
            if call % 3 == 2:
                optimizer.step()
        return [*model.parameters(), torch.get_rng_state()], [loss.item() for loss in losses]

    plain, losses = train(lambda _model: None)
    watched, _ = train(lambda model: batchlens.watch(model, tmp_path))
    assert all(map(torch.equal, plain, watched))
    assert logged(tmp_path, "loss") == losses
    assert logged(tmp_path, "step") == [1, 1, 1, 2, 2, 2, 3, 3, 3, 4, 4, 4]


def test_each_call_leaves_its_numbers_and_its_arguments_by_name(tmp_path):
    model, ids = Tagger(), torch.tensor([[3, 4, 5, 6], [3, 4, 0, 0]])
    labels = torch.tensor([[-100, 4, 5, 6], [-100] * 4])
    with batchlens.watch(model, tmp_path):
        model(ids, ids.ne(0), labels=labels)
    feed = opened(tmp_path)
    call = feed.call_log.call(0, 0)
    assert [call[name] for name in ("rows", "length", "padding", "trained")] == [2, 3, 0.25, 0.5]
    assert list(feed.batch(0).arrays()) == ["input_ids", "attention_mask", "labels"]


def test_labels_on_padding_do_not_add_to_the_trained_share(tmp_path):
    model, ids = Tagger(), torch.tensor([[3, 4, 5, 6], [3, 4, 0, 0]])
    with batchlens.watch(model, tmp_path):
        model(ids, ids.ne(0), labels=ids)
    assert logged(tmp_path, "trained") == [1]


def test_spikes_outlive_their_neighbours_and_come_worst_first(tmp_path):
    losses = [1.0] * 100
    losses[20], losses[40], losses[60], losses[61] = 3, 9, math.nan, math.inf
    feed = play(tmp_path, losses, first=2, latest=3)
    assert kept(feed) == [0, 1, 20, 40, 60, 61, 97, 98, 99]
    spikes = json.loads(json.dumps(feed.describe(), allow_nan=False))["spikes"]
    assert [(s["iteration"], s["loss"]) for s in spikes] == [
        (60, None),
        (40, 9),
        (20, 3),
        (61, None),
    ]
    assert (feed.batch(spikes[1]["batch"] - 1).fields[0].values == 9).all()
    assert feed.titles[3] == "iteration 40, loss 9 (spike)"


def test_under_the_cap_the_worst_spikes_the_first_and_the_newest_stay(tmp_path):
    losses = [1.0] * 300
    losses[10:250:10] = np.random.default_rng(0).permutation(np.arange(5, 29))
    losses[260:] = [math.nan] * 40
    feed = play(tmp_path, losses, max_bytes=32_000)
    assert sum(path.stat().st_size for path in tmp_path.glob("*/[bc]*")) <= 32_000
    assert {0, 260, 299, *map(losses.index, (28, 27, 26))} <= set(kept(feed))
    assert losses.index(5) not in kept(feed)
    assert feed.describe()["calls"] == 300


def test_the_number_of_kept_spikes_can_be_limited(tmp_path):
    feed = play(tmp_path, [1] * 9 + [math.nan] * 9, first=1, latest=0, spikes=2)
    assert kept(feed) == [0, 9, 10, 17]


def test_log_gives_the_loss_and_the_targets_that_the_model_never_sees(tmp_path):
    model = nn.Linear(3, 1)
    with batchlens.watch(model, tmp_path, first=1, latest=1) as watcher:
        for call in range(20):
            model(rows(1))
            watcher.log(50 if call == 12 else torch.ones(2), y=torch.full((2, 1), float(call)))
            with torch.no_grad():
                watcher.log(model(rows(1000)).abs().sum(), y=torch.zeros(2, 1))
        with pytest.raises(batchlens.InputError, match="a tensor or a number"):
            watcher.log("1.5")
    feed = opened(tmp_path)
    assert logged(tmp_path, "loss") == [1] * 12 + [50] + [1] * 7
    assert kept(feed) == [0, 12, 19]
    assert feed.batch(1).named("y").values.tolist() == [[12], [12]]


def test_a_logged_loss_replaces_the_model_s_own(tmp_path):
    model = Scripted()
    with batchlens.watch(model, tmp_path, first=1, latest=1) as watcher:
        for loss in [1] * 9 + [50, 1]:
            model(rows(loss))
            watcher.log(2.0)
    assert opened(tmp_path).describe()["spikes"] == []
    assert kept(opened(tmp_path)) == [0, 10]


def test_only_calls_that_train_count_whatever_the_mode(tmp_path):
    model = Scripted()
    with batchlens.watch(model, tmp_path):
        model(rows(1))
        with torch.inference_mode():
            model(rows(-1))
        looking = is_looking.set(True)
        model(rows(-2))
        is_looking.reset(looking)
        model.eval()
        model(rows(-3))
        model(rows(2))["loss"].backward()
        model(rows(-4))
        model.train()
        model(rows(3))
    model(rows(-5))
    assert logged(tmp_path, "loss") == [1, 2, 3]


@pytest.mark.parametrize("ending", ["raise", "os._exit(1)"])
def test_the_batch_that_ended_the_process_is_there(tmp_path, ending):
    script = f"""
        import os, sys
        sys.modules["PySide6"] = None  # as on a server, where Qt cannot load
        import torch, batchlens
        class Model(torch.nn.Linear):
            def forward(self, x):
                if x[0, 0] == 7:
                    {ending}
                return super().forward(x).sum()
        model = Model(2, 1)
        batchlens.watch(model, sys.argv[1])
        for value in range(9):
            model(torch.full((3, 2), float(value)))
    """
    done = subprocess.run(
        [sys.executable, "-c", textwrap.dedent(script), tmp_path], capture_output=True
    )
    assert done.returncode == 1
    feed = opened(tmp_path)
    assert logged(tmp_path, "has_loss") == [1] * 7 + [0]
    assert (feed.batch(7).fields[0].values == 7).all()


def test_a_watched_model_is_copied_and_saved_as_if_it_were_not(tmp_path):
    model = nn.Linear(3, 1)
    with batchlens.watch(model, tmp_path):
        saved = io.BytesIO()
        torch.save(model, saved)
        copies = (
            copy.deepcopy(model),
            torch.load(io.BytesIO(saved.getvalue()), weights_only=False),
        )
        assert all(torch.equal(one(rows(1)), model(rows(1))) for one in copies)
    assert opened(tmp_path).describe()["calls"] == 2
    assert b"batchlens." not in saved.getvalue()
    assert not model._forward_hooks | model._forward_pre_hooks


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("watched_first", [True, False])
def test_a_compiled_model_is_watched(tmp_path, watched_first):
    model = Scripted()
    compiled = torch.compile(model, backend="eager", fullgraph=not watched_first)
    with batchlens.watch(model if watched_first else compiled, tmp_path):
        for loss in (1, 2, 3):
            compiled(rows(loss))
    assert logged(tmp_path, "loss") == [1, 2, 3]
    assert list(opened(tmp_path).batch(0).arrays()) == ["x"]


def test_watching_again_ends_the_first_take(tmp_path):
    model = Scripted()
    for loss in (1, 2):
        watcher = batchlens.watch(model, tmp_path)
        model(rows(loss))
    watcher.close()
    assert (logged(tmp_path / "take-001", "loss"), logged(tmp_path, "loss")) == ([1], [2])


def test_ranks_open_together_and_the_worst_one_is_drawn(tmp_path, monkeypatch):
    monkeypatch.setenv("WORLD_SIZE", "2")
    for rank, losses in enumerate([[1] * 8 + [5, 1], [2] * 7 + [9, 2]]):
        monkeypatch.setenv("RANK", str(rank))
        feed = play(tmp_path, losses)
    assert [(s["iteration"], s["rank"]) for s in feed.describe()["spikes"]] == [(7, 1), (8, 0)]
    calls, ranks = feed.call_log.worst
    assert (calls["loss"][-4:].tolist(), ranks[-4:].tolist()) == ([2, 9, 5, 1], [1, 1, 0, 0])


def test_later_epochs_of_a_plain_loop_are_no_duplicates(tmp_path):
    model, batches = Tagger(), torch.randint(9, (5, 8, 12), generator=torch.Generator())
    with batchlens.watch(model, tmp_path):
        for ids in [*batches] * 3:
            model(ids)
    assert not [f for f in batchlens.check(tmp_path).findings if "duplicate" in f.code]


def test_a_folder_that_cannot_be_made_stops_no_training(tmp_path, caplog):
    (tmp_path / "file").touch()
    model = Scripted()
    with batchlens.watch(model, tmp_path / "file" / "run"):
        assert [model(rows(loss))["loss"].item() for loss in (1, 2)] == [1, 2]
    assert caplog.text.count("training goes on") == 1


def test_a_model_that_is_trained_without_being_called_is_told_of(tmp_path, caplog):
    model = Scripted()
    with batchlens.watch(model, tmp_path):
        model.forward(rows(1))["loss"].backward()
        torch.optim.SGD(model.parameters()).step()
        assert "model.forward(...)" in caplog.text


@pytest.mark.parametrize(
    ("target", "options", "said"),
    [
        ([1], {}, "use batchlens.record"),
        (Scripted(), {"spikes": -1}, "spikes must be"),
        (Scripted(), {"max_length": 3}, "not a fact"),
    ],
)
def test_mistakes_are_refused_at_the_call(tmp_path, target, options, said):
    with pytest.raises(batchlens.InputError, match=said):
        batchlens.watch(target, tmp_path, **options)


def test_half_a_row_at_the_end_of_the_log_is_left_out(tmp_path):
    play(tmp_path, [1, 2, 3])
    calls = tmp_path / "take-001" / recording.CALLS
    os.truncate(calls, calls.stat().st_size - 5)
    assert logged(tmp_path, "loss") == [1, 2]
    assert opened(tmp_path).titles[2] == "iteration 2, no loss"


def test_a_damaged_log_is_named_and_the_batches_open_without_it(tmp_path):
    play(tmp_path, [1, 2, 3])
    calls = tmp_path / "take-001" / recording.CALLS
    calls.write_bytes(np.random.default_rng(0).bytes(500))
    with pytest.raises(batchlens.InputError, match=r"calls\.bin is damaged"):
        opened(tmp_path)
    calls.unlink()
    assert opened(tmp_path).batch_count == 3


def test_a_stored_recording_of_version_2_opens():
    feed = opened(STORED / "version-2")
    assert feed.describe()["spikes"] == [
        {"iteration": 6, "loss": 9, "step": 4, "rank": 0, "batch": 2}
    ]
    assert feed.call_log.call(9, 0).tolist() == (
        5,
        1,
        0,
        1,
        -1,
        2,
        3,
        0.25,
        0.5,
        pytest.approx(math.nan, nan_ok=True),
    )
    assert feed.batch(1).named("input_ids").values.tolist() == [[6, 4, 5, 6], [3, 4, 0, 0]]


class SlowDevice:
    """Stands in for a GPU that is `lag` events behind the host, and counts what stalls the host."""

    def __init__(self, monkeypatch, lag):
        self.asked = self.done = self.waits = self.blocking_reads = 0
        self.has_failed = False
        device = self

        class Event:
            def record(self):
                self.number = device.asked = device.asked + 1

            def query(self):
                if device.has_failed:
                    raise RuntimeError("device-side assert triggered")
                return self.number <= max(device.done, device.asked - lag)

            def synchronize(self):
                if not self.query():
                    device.waits, device.done = device.waits + 1, device.asked

        class Tensor(torch.Tensor):
            @classmethod
            def __torch_function__(cls, function, types, args=(), kwargs=None):
                if getattr(function, "__self__", None) is torch.Tensor.device:
                    return torch.device("cuda")
                result = super().__torch_function__(function, types, args, kwargs)
                name = function.__name__
                if name == "to" and "cpu" in args[1:] and kwargs.get("non_blocking"):
                    return result.as_subclass(torch.Tensor)
                reads = ("to", "cpu", "item", "tolist", "numpy", "__bool__", "__float__")
                device.blocking_reads += name in reads
                return result

        self.Event, self.Tensor = Event, Tensor
        monkeypatch.setattr(torch, "get_device_module", lambda _device: self)


@pytest.mark.parametrize(("lag", "most_waits"), [(4, 1), (10**6, 5)])
def test_a_device_is_waited_for_rarely_or_never(tmp_path, monkeypatch, lag, most_waits):
    device, model = SlowDevice(monkeypatch, lag), Scripted()
    losses, reused = [1] * 150 + [8] + [1] * 149, rows(0).as_subclass(device.Tensor)
    with batchlens.watch(model, tmp_path, first=1, latest=1):
        for loss in losses:
            model(reused.fill_(loss))
    assert (device.asked, device.blocking_reads) == (600, 0)
    assert 1 <= device.waits <= most_waits
    assert logged(tmp_path, "loss") == losses
    assert (opened(tmp_path).batch(1).fields[0].values == 8).all()


def test_the_batch_that_broke_a_device_is_saved(tmp_path, monkeypatch):
    device, model = SlowDevice(monkeypatch, lag=2), Scripted()
    with batchlens.watch(model, tmp_path):
        model(rows(1).as_subclass(device.Tensor))
        with pytest.raises(IndexError):
            model(rows(2).as_subclass(device.Tensor), crash=True)
        device.has_failed = True
    assert (opened(tmp_path).batch(1).fields[0].values == 2).all()


def test_packed_rows_in_bfloat16_are_recorded(tmp_path):
    lstm, steps = nn.LSTM(3, 2).bfloat16(), [torch.ones(n, 3).bfloat16() for n in (2, 4)]
    with batchlens.watch(lstm, tmp_path) as watcher:
        output, _ = lstm(nn.utils.rnn.pack_sequence(steps, enforce_sorted=False))
        watcher.log(output.data.sum())
    feed = opened(tmp_path)
    assert feed.batch(0).fields[0].signature() == "bfloat16 (batch 2, length 4, features 3)"
    assert logged(tmp_path, "length") == [3]
    assert logged(tmp_path, "loss") == [output.data.sum().item()]
