import io
import os
import sys

import polars as pl
import pytest

from batchlens.core.errors import InputError

TEXTS = ["the ferry was late", "a calm crossing", "très bien"]


def saved(**columns):
    file = io.BytesIO()
    pl.DataFrame(columns).write_parquet(file)
    return file.getvalue()


def test_the_fields_of_a_struct_are_columns(read):
    readings = [{"value": n, "tank": {"depth": n / 2}} for n in range(4)]
    series = read(saved(pump=readings), "a.parquet")
    assert series.columns["pump.value"].tolist() == [0, 1, 2, 3]
    assert series.columns["pump.tank.depth"].tolist() == [0, 0.5, 1, 1.5]


def test_text_stored_as_bytes_is_text(read):
    stored = [text.encode() for text in TEXTS]
    assert read(saved(text=stored), "a.parquet").texts.to_list() == TEXTS
    chats = [[{"role": b"user", "content": text}] for text in stored]
    stored_chats = saved(messages=chats)
    assert read(stored_chats, "a.parquet", text_column="messages").texts[2] == "user: très bien"
    assert read(stored_chats, "a.parquet").chat(2).messages[0]["content"] == "très bien"


def test_pictures_are_named_as_left_out(read):
    pictures = [{"bytes": b"\x89PNG\xff", "width": 4}] * 3
    corpus = read(saved(text=TEXTS, photo=pictures), "a.parquet")
    assert corpus.notes.column_names == ("text", "photo.width")
    assert "without the binary data in 'photo.bytes'" in corpus.notes.format


def test_a_stray_byte_is_refused_with_its_row(read):
    with pytest.raises(InputError, match=r"Row 301 of a\.parquet is not UTF-8"):
        read(saved(text=[b"a calm crossing"] * 300 + [b"tr\xe8s bien"]), "a.parquet")


@pytest.mark.skipif(sys.platform != "linux", reason="other systems have no such names")
def test_any_name_opens(read):
    assert read(saved(text=TEXTS), os.fsdecode(b"caf\xe9 [1]*.parquet")).texts.to_list() == TEXTS
