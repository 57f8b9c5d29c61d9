"""Compressed files, zip archives, folders of tables and .tsf files, against plain CSV."""

import bz2
import gzip
import io
import lzma
import sys
import zipfile

import numpy as np
import pandas as pd
import polars as pl
import pytest

from batchlens.core.errors import InputError
from batchlens.core.recipe import Recipe
from batchlens.core.runtime import memory
from batchlens.readers.source import read_source

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd


def month(number, header="day,load", days=20):
    rows = (f"2026-{number:02}-{day:02},{number * 100 + day}.5" for day in range(1, days + 1))
    return "\n".join([header, *rows]) + "\n"


def zipped(files):
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return content.getvalue()


PACKERS = {
    "gz": gzip.compress,
    "bz2": bz2.compress,
    "xz": lzma.compress,
    "zst": zstd.compress,
    "zip": lambda data: zipped({"data.csv": data, "__MACOSX/._data.csv": "\0"}),
}


@pytest.fixture
def folder(tmp_path):
    def folder(files, **settings):
        (tmp_path / "logs").mkdir(exist_ok=True)
        for name, text in files.items():
            (tmp_path / "logs" / name).write_text(text)
        return read_source(tmp_path / "logs", Recipe().changed(**settings).read_options)

    return folder


@pytest.mark.parametrize("ending", PACKERS)
def test_a_compressed_table_reads_as_the_plain_one(read, small_blocks, ending):
    text = month(1) + "".join(month(number, "").lstrip() for number in range(2, 13))
    plain, packed = read(text), read(PACKERS[ending](text.encode()), f"data.csv.{ending}")
    assert np.array_equal(packed.columns["load"], plain.columns["load"])
    assert np.array_equal(packed.time, plain.time)
    assert np.array_equal(packed.lines, plain.lines)


@pytest.mark.parametrize("ending", PACKERS)
def test_a_cut_file_is_refused(read, ending):
    with pytest.raises(InputError, match=r"damaged or cut|cannot be read"):
        read(PACKERS[ending](month(1).encode())[:-20], f"data.csv.{ending}")


@pytest.mark.parametrize("ending", ["bz2", "zst", "zip"])
def test_a_file_that_unpacks_past_the_memory_is_refused(read, monkeypatch, ending):
    monkeypatch.setattr(memory, "free_memory", lambda: 1_000_000)
    monkeypatch.setattr(memory, "_ALWAYS_FITS", 0)
    with pytest.raises(InputError, match="of memory"):
        read(PACKERS[ending](b"tea and cake\n" * 300_000), f"data.txt.{ending}")


def test_an_archive_of_several_files_is_a_folder_and_writes_nowhere_else(read, tmp_path):
    files = {"logs/a.csv": month(1), "../../b.csv": month(2), "README.txt": "Two months."}
    assert len(read(zipped(files), "logs.zip")) == 40
    assert [path.name for path in tmp_path.iterdir()] == ["logs.zip"]


def test_files_that_follow_each_other_are_one_series(folder):
    swapped = "LOAD;Day\n" + "".join(f"3{d:02},5;2026-03-{d:02}\n" for d in range(1, 21))
    series = folder({"jan.csv": month(1), "feb.csv": month(2), "mar.csv": swapped, "notes.md": "x"})
    assert series.groups is None
    in_time = series.columns["load"][np.argsort(series.time)]
    assert in_time.tolist() == [m * 100 + d + 0.5 for m in (1, 2, 3) for d in range(1, 21)]
    assert (series.labels["file"][20], series.lines[20]) == ("jan.csv", 2)
    assert "3 tables, 1 others left out" in series.notes.format


def test_files_over_the_same_times_are_a_series_each(folder):
    series = folder({"north.csv": month(1), "south.csv": month(1, days=15)})
    assert series.group_names == ("north.csv", "south.csv")


def test_files_without_a_time_are_a_series_each(folder):
    text = "x,y\n" + "".join(f"{np.sin(i / 5):.3f},{np.cos(i / 5):.3f}\n" for i in range(30))
    assert folder({"a.csv": text, "b.csv": text}).group_names == ("a.csv", "b.csv")


def test_a_file_with_a_header_alone_adds_nothing(folder):
    assert len(folder({"a.csv": month(1), "b.csv": "day,load\n", "c.csv": month(2)})) == 40


def test_unreadable_cells_of_every_file_are_counted(folder):
    series = folder({"a.csv": month(1).replace("119.5", "broken"), "b.csv": month(2, days=3)})
    assert [entry.lines.tolist() for entry in series.notes.unreadable] == [[20]]


def test_unlike_tables_are_refused_by_name(folder):
    with pytest.raises(InputError, match=r"a.csv has 'day', 'load' and b.csv has 'day', 'price'"):
        folder({"a.csv": month(1), "b.csv": month(2, "day,price")})


def test_tables_of_text_are_one_corpus(folder):
    table = "review,stars\n" + "".join(f"the soup was fine on day {d},{d % 2}\n" for d in range(9))
    corpus = folder({"a.csv": table, "b.csv": table})
    assert len(corpus) == 18
    assert corpus.notes.layout.label_column == "stars"


def tsf(frequency, *lines):
    header = ["# made up", "@attribute series_name string", "@attribute start_timestamp date"]
    return "\n".join([*header, f"@frequency {frequency}", "@missing true", "@data", *lines, ""])


@pytest.mark.parametrize(
    ("frequency", "step"),
    [("monthly", "MS"), ("quarterly", "QS"), ("half_hourly", "30min"), ("4_seconds", "4s")],
)
def test_tsf_times_follow_the_frequency(read, frequency, step):
    lines = "T1:2024-01-01 00-00-00:1,2.5,?,4", "T2:2025-01-01 00-00-00:7,8,9"
    series = read(tsf(frequency, *lines), "a.tsf")
    times = [
        *pd.date_range("2024", periods=4, freq=step),
        *pd.date_range("2025", periods=3, freq=step),
    ]
    assert series.time.tolist() == times
    assert np.array_equal(series.columns["value"], [1, 2.5, np.nan, 4, 7, 8, 9], equal_nan=True)
    assert series.group_names == ("T1", "T2")
    assert series.lines.tolist() == [7] * 4 + [8] * 3


def test_tsf_without_a_start_counts_steps(read):
    series = read("@attribute series_name string\n@data\nT1:5,6,7\nT2:1,3\n", "a.tsf")
    assert series.steps.tolist() == [0, 1, 2, 0, 1]


@pytest.mark.parametrize(
    ("text", "cause"),
    [(tsf("daily", "T1:1,2"), "Line 7"), (tsf("lunar"), "'lunar'"), ("T1:1,2\n", "@data")],
)
def test_a_faulty_tsf_file_is_refused(read, text, cause):
    with pytest.raises(InputError, match=cause):
        read(text, "a.tsf")


@pytest.mark.parametrize("order", ["ab", "ba"])
def test_each_file_of_a_folder_keeps_its_decimal_mark(tmp_path, order):
    values = {day: 900.125 + day for day in range(1, 21)}
    lines = [f"{day:02}.03.2026,{value}\n" for day, value in values.items()]
    (tmp_path / f"{order[0]}.csv").write_text("day,load\n" + "".join(lines[:10]))
    commas = (f"{line[:10]};{line[11:].replace('.', ',')}" for line in lines[10:])
    (tmp_path / f"{order[1]}.csv").write_text("day;load\n" + "".join(commas))
    series = read_source(tmp_path, Recipe().changed(date_order="day-first").read_options)
    assert sorted(series.columns["load"].tolist()) == [*values.values()]


def test_one_parquet_file_does_not_hide_the_tables_beside_it(folder, tmp_path):
    files = {f"{number}.csv": month(number) for number in range(1, 9)}
    folder(files)
    pl.read_csv(month(9).encode()).write_parquet(tmp_path / "logs" / "9.parquet")
    assert len(folder(files)) == 180


def test_one_array_does_not_hide_the_tables_beside_it(folder, tmp_path):
    files = {f"{number}.csv": month(number) for number in range(1, 9)}
    folder(files)
    np.save(tmp_path / "logs" / "test_rows.npy", np.arange(30, 40))
    assert list(folder(files).columns) == ["load"]
