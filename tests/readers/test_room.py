"""A series is refused by the cells that it has, not by how many digits they are written with."""

import pytest

from batchlens.core.errors import InputError
from batchlens.core.runtime import memory as limits
from batchlens.core.runtime.progress import watching_progress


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
