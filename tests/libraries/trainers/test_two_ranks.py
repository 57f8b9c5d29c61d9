import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from batchlens.readers.batches import read_stored

RUNS = ["lightning", "lightning-hook", "accelerate-first", "accelerate-last", "resumed-trainer"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs")
    with socket.create_server(("127.0.0.1", 0)) as unused:
        port = unused.getsockname()[1]
    launch = ["-m", "torch.distributed.run", "--nproc-per-node=2", "--master-addr=127.0.0.1"]
    script = Path(__file__).with_name("training.py")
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
