import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from batchlens.readers.batches import read_stored

RUNS = ["lightning", "lightning-hook", "accelerate-first", "accelerate-last", "resumed-trainer"]


def run_on_two_ranks(name, folder):
    with socket.create_server(("127.0.0.1", 0)) as unused:
        port = unused.getsockname()[1]
    launch = ["-m", "torch.distributed.run", "--nproc-per-node=2", "--master-addr=127.0.0.1"]
    script = Path(__file__).with_name(name)
    done = subprocess.run(
        [sys.executable, *launch, f"--master-port={port}", script, folder],
        env=os.environ | {"GLOO_SOCKET_IFNAME": "lo", "HF_HUB_OFFLINE": "1"},
        cwd=folder,
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert done.returncode == 0, done.stderr[-6000:]
    return folder


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return run_on_two_ranks("training.py", tmp_path_factory.mktemp("runs"))


@pytest.fixture(scope="module")
def watched(tmp_path_factory):
    return run_on_two_ranks("watched_ranks.py", tmp_path_factory.mktemp("watched"))


@pytest.mark.parametrize("run", RUNS)
def test_each_rank_is_fed_the_same_with_record_and_that_is_recorded(folder, run):
    def fed(mode):
        return [json.loads((folder / f"{run}-{mode}-{rank}.json").read_text()) for rank in (0, 1)]

    plain = fed("plain")
    assert fed("recorded") == plain
    last_epoch = [row for batches in plain for batch in batches[-4:] for row in batch]
    assert sorted(last_epoch) == list(range(24))
    stored = read_stored(folder / run)
    recorded = [batch.fields[0].values[:, 0].tolist() for batch in stored.batches]
    assert [recorded[0::2], recorded[1::2]] == plain
    assert len(set(stored.passes)) == 4


@pytest.mark.parametrize("run", ["lightning-trainer", "lightning-module", "trainer"])
@pytest.mark.parametrize("rank", [0, 1])
def test_each_watched_rank_trains_the_same_and_logs_its_own_losses(watched, run, rank):
    plain, noted = (
        json.loads((watched / f"{run}-{mode}-{rank}.json").read_text())
        for mode in ("plain", "watched")
    )
    assert noted == plain
    rows, losses = zip(*plain["seen"], strict=True)
    stored = read_stored(watched / run)
    calls = stored.call_log.by_rank[rank]
    assert calls["loss"] == pytest.approx(losses, rel=1e-5)
    assert calls["step"].tolist() == [1, 1, 2, 2, 3, 3, 4, 4]
    assert tuple(one.named("input_ids").values.tolist() for one in stored.batches[rank::2]) == rows
    assert len(set(stored.passes)) == 4
