"""A series is refused by the cells that it has, not by how many digits they are written with."""

import bz2
import gzip
import lzma

import pytest

from batchlens.core.errors import InputError
from batchlens.core.recipe import Recipe
from batchlens.core.runtime import memory as limits
from batchlens.core.runtime.progress import watching_progress
from batchlens.readers.source import read_source
from tests.readers.test_archives_and_folders import zstd
from tests.readers.test_damaged_sources import zipped


@pytest.fixture(autouse=True)
def _two_free_megabytes(monkeypatch, small_blocks):
    monkeypatch.setattr(limits, "_ALWAYS_FITS", 0)
    monkeypatch.setattr(limits, "free_memory", lambda: 2_000_000)


def test_long_numbers_need_no_more_room(read):
    text = "a,b,c\n" + "".join(f"{n / 7:.25f},{n / 3:.25f},{n / 9:.25f}\n" for n in range(8000))
    assert len(read(text)) == 8000
    with pytest.raises(InputError, match="--first-rows"):
        read(text, examples="line")


def test_short_numbers_need_more_room_than_their_text(read):
    text = "a\n" + "".join(f"{n % 7}\n" for n in range(100_000))
    with pytest.raises(InputError, match="--first-rows") as refusal:
        read(text)
    changes = refusal.value.remedies[0].changes
    assert len(read(text, **changes)) == changes["first_rows"]


def test_json_lines_that_cannot_fit_are_refused_before_their_keys_are_surveyed(read):
    shares = []
    watching = watching_progress(lambda _activity, share: shares.append(share or 0))
    with watching, pytest.raises(InputError, match="--first-rows"):
        read('{"text": "ab cd"}\n' * 100_000, "a.jsonl")
    assert max(shares, default=0) < 0.1


@pytest.mark.parametrize("module", [gzip, bz2, lzma, zstd])
def test_a_small_file_that_unpacks_to_too_much_is_refused(read, module):
    packed = module.compress(b"a,b\n" + b"1,2\n3,5\n" * 200_000)
    with pytest.raises(InputError, match="--first-rows"):
        read(packed)
    assert len(read(packed, first_rows=100)) == 100


def test_a_zip_archive_is_refused_before_it_is_unpacked(read):
    with pytest.raises(InputError, match=r"^Reading a\.zip needs about"):
        read(zipped({"a.csv": "1,2\n" * 1_000_000}), "a.zip")


def test_files_that_each_fit_are_refused_together(tmp_path):
    for number in range(300):
        (tmp_path / f"{number}.csv.gz").write_bytes(gzip.compress(b"a,b\n" + b"1,2\n3,5\n" * 150))
    with pytest.raises(InputError, match="--first-rows") as refusal:
        read_source(tmp_path, Recipe().read_options)
    changes = refusal.value.remedies[0].changes
    series = read_source(tmp_path, Recipe().changed(**changes).read_options)
    assert len(series) == changes["first_rows"]


def test_a_forecasting_archive_is_refused_by_its_values(read):
    head = "@attribute series_name string\n@data\n"
    with pytest.raises(InputError, match="needs about"):
        read(head + "T1:" + "1," * 50_000 + "2\n", "a.tsf")
    text = head + "".join(f"T{number}:{'1,' * 99}2\n" for number in range(500))
    with pytest.raises(InputError, match="--first-rows"):
        read(text, "a.tsf")
    assert len(read(text, "a.tsf", first_rows=200)) == 200
