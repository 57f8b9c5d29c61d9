"""A reader holds a file open. Windows then refuses to delete or replace it, as is imitated here."""

import errno
from pathlib import Path

import numpy as np
import pytest

from batchlens.core.batch import Batch, Field
from batchlens.core.errors import InputError
from batchlens.export import recorder
from batchlens.export.recorder import Recorder
from batchlens.readers.stored.batch_file import read_batch_file
from batchlens.readers.stored.recording import batch_name


def batch_of(value):
    return Batch((Field("x", np.full((1, 2), value)),))


def refusal(winerror):
    error = PermissionError(errno.EACCES, "The file is being used by another process")
    error.winerror = winerror
    return error


@pytest.fixture
def held(monkeypatch):
    names, unlink, replace = set(), Path.unlink, Path.replace

    def unlink_unless_held(path, **options):
        if path.name in names:
            raise refusal(32)
        unlink(path, **options)

    def replace_unless_held(path, target):
        if target.name in names:
            raise refusal(5)
        replace(path, target)

    monkeypatch.setattr(Path, "unlink", unlink_unless_held)
    monkeypatch.setattr(Path, "replace", replace_unless_held)
    return names


def test_a_held_batch_is_deleted_once_it_is_let_go(tmp_path, held):
    def kept():
        return [step for step in range(9) if (tmp_path / batch_name(step, 0)).exists()]

    take = Recorder(tmp_path, first=1, latest=2, max_bytes=10**6)
    for step in range(6):
        take.add(batch_of(step), step, 0)
        if step == 1:
            held.add(batch_name(1, 0))
    assert kept() == [0, 1, 4, 5]
    held.clear()
    take.add(batch_of(6), 6, 0)
    assert kept() == [0, 5, 6]


def test_a_held_batch_is_replaced_once_it_is_let_go(tmp_path, held, monkeypatch):
    take = Recorder(tmp_path, first=1, latest=2, max_bytes=10**6)
    take.add(batch_of(1), 0, 0)
    held.add(batch_name(0, 0))
    monkeypatch.setattr(recorder, "_READER_SECONDS", 60)
    monkeypatch.setattr(recorder.time, "sleep", lambda _: held.clear())
    take.add(batch_of(2), 0, 0)
    (path,) = tmp_path.iterdir()
    assert read_batch_file(path).fields[0].values.tolist() == [[2, 2]]


def test_training_does_not_wait_long_for_a_reader(tmp_path, held, monkeypatch):
    take = Recorder(tmp_path, first=1, latest=2, max_bytes=10**6)
    take.add(batch_of(1), 0, 0)
    held.add(batch_name(0, 0))
    monkeypatch.setattr(recorder, "_READER_SECONDS", 0.02)
    with pytest.raises(InputError, match="being used"):
        take.add(batch_of(2), 0, 0)
