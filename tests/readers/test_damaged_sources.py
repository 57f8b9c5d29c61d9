"""Whatever is done to a file, reading it gives a sound result or an InputError."""

import bz2
import gzip
import io
import lzma
import random
import re
import zipfile
from contextlib import suppress
from functools import partial

import numpy as np
import pandas as pd
import pytest

from batchlens.core.errors import InputError
from batchlens.core.recipe import Recipe
from batchlens.core.series.table import Series
from batchlens.readers.source import read_source
from tests.readers.test_archives_and_folders import zstd

SOURCES = {
    "a.csv": "Log;;\n\nDatum;Ort;Höhe\n;;m\n"
    + "".join(f"{day}.07.2025 08:00;{site};1.0{day},5\n" for day in range(9, 15) for site in "AB")
    + "Summe;;1\n",
    "b.csv": "year,month,day,hour,v\n" + "".join(f'2025,7,20,{h},"{h},000"\n' for h in range(1, 9)),
    "c.dat": "# t v\n" + "".join(f"{step / 2}  {step % 3}\n" for step in range(9)),
    "d.tsv": 'text\tlabel\n"hot\ttea"\t1\n"a ""b""\nc"\t0\nso very cold\t1\n',
    "e.jsonl": "".join(
        f'{{"ts": {1750000000 + n}, "v": {n}.5, "m": [{{"text": "a"}}]}}\n' for n in range(5)
    ),
    "f.json": '[{"text": "a b", "label": 1},\n {"text": "c d", "label": 0}]',
    "g.csv": "when,v\n"
    + "".join(f"Mar {d} 2025 1:30:0{d}.5 PM +01:00,{d}%\n" for d in range(1, 7)),
    "h.csv": "site,2021,2022,2023,2024\nAlder,1,2.5,,4\nBirch,,6,7,\nCedar,9,8,7,6\n",
    "i.tsf": "@attribute series_name string\n@attribute start_timestamp date\n@frequency weekly\n"
    "@data\nT1:2026-01-05 00-00-00:10,17,?,13\nT2:2026-02-02 00-00-00:4,5.5,6\n",
    "j.arff": "@relation r\n@attribute t numeric\n@attribute v numeric\n@data\n1,2\n2,?\n3,5\n",
}
SPLINTERS = [*b'\0\n\r\t ",;|.:-/%#{}[]09e\xff\xc3']
FAR_NUMBERS = [b"", b"0", b"-1", b"99", b"1e400", b"9" * 12, b"9" * 30]
OPTIONS = [
    *[{}] * 9,
    *({"kind": kind} for kind in ("text", "series")),
    *({"header_line": line} for line in (0, 1, 3, 50)),
    *({"separator": name} for name in ("none", "spaces", "comma")),
    *({"examples": unit} for unit in ("paragraph", "stream")),
    *({name: "v"} for name in ("time_column", "series_column", "text_column")),
    {"first_rows": 1},
    {"decimal": "comma", "date_order": "year-first"},
]


def damaged(data, chance):
    data = bytearray(data)
    for _ in range(chance.randint(1, 4)):
        start = chance.randint(0, len(data))
        stop = start + chance.choice([0, 0, 1, 1, 5, 40, 1000])
        data[start:stop] = chance.choice(
            [b"", bytes([chance.choice(SPLINTERS)]), data[:stop][-30:]]
        )
    return bytes(data)


def survivors(attempt, seed, tries):
    """How many readings gave a result. `attempt` takes the source of chance and the options."""
    chance, count = random.Random(seed), 0
    for _ in range(tries):
        with suppress(InputError):
            assert_sound(attempt(chance, chance.choice(OPTIONS)))
            count += 1
    return count


@pytest.mark.parametrize("name", SOURCES)
def test_damage_is_read_or_refused(read, name):
    def attempt(chance, options):
        return read(damaged(SOURCES[name].encode(), chance), name, **options)

    assert survivors(attempt, name, 40)


def test_a_file_that_ends_at_an_opening_quote_is_read(read):
    text = "day,v\n" + "".join(f'2026-03-0{day},"{day}.5"\n' for day in range(1, 7))
    assert read(text + '2026-03-07,"').columns["v"][5] == 6.5


def zipped(members, method=zipfile.ZIP_DEFLATED):
    saved = io.BytesIO()
    with zipfile.ZipFile(saved, "w", method) as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content, method)
    return saved.getvalue()


PACKERS = {
    "gz": partial(gzip.compress, mtime=0),
    "bz2": bz2.compress,
    "xz": lzma.compress,
    "zst": zstd.compress,
    "zip": lambda data: zipped({"a.csv": data}),
    "lzma.zip": lambda data: zipped({"a.csv": data}, zipfile.ZIP_LZMA),
    "bzip2.zip": lambda data: zipped({"a.csv": data, "b/c.csv": data}, zipfile.ZIP_BZIP2),
}


@pytest.mark.parametrize("ending", PACKERS)
def test_a_damaged_archive_is_read_or_refused(read, ending):
    packed = PACKERS[ending](SOURCES["b.csv"].encode())
    assert_sound(read(packed, f"b.{ending}"))

    def attempt(chance, options):
        data = bytearray(packed)
        data[chance.randrange(len(data))] = chance.randrange(256)
        return read(chance.choice([bytes(data), damaged(packed, chance)]), f"b.{ending}", **options)

    assert survivors(attempt, ending, 40) < 40


@pytest.mark.parametrize("engine", ["xlsxwriter", "odf"])
def test_a_damaged_sheet_is_read_or_refused(read, engine):
    saved, days = io.BytesIO(), pd.date_range("2026-03-01", periods=6, name="day")
    pd.DataFrame({"v": np.arange(6) / 4, "site": "A"}, days).to_excel(saved, engine=engine)
    with zipfile.ZipFile(saved) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    name = next(name for name in parts if name.endswith(("sheet1.xml", "content.xml")))

    def attempt(chance, options):
        # Other damage seldom leaves XML that can be parsed.
        digits = [found.start() for found in re.finditer(rb"\d", parts[name])]
        at, number = chance.choice(digits[len(digits) // 2 :]), chance.choice(FAR_NUMBERS)
        changed = parts[name][:at] + number + parts[name][at + 1 :]
        sheet = chance.choice([changed, changed, damaged(parts[name], chance)])
        return read(zipped(parts | {name: sheet}), "a.xlsx", **options)

    assert survivors(attempt, engine, 12)


@pytest.mark.parametrize("name", ["a.csv", "b.csv", "d.tsv", "e.jsonl", "h.csv"])
def test_a_folder_with_a_damaged_table_is_read_or_refused(tmp_path, name):
    def attempt(chance, options):
        contents = [SOURCES[name].encode(), damaged(SOURCES[name].encode(), chance)]
        for number, content in enumerate(chance.sample(contents, 2)):
            (tmp_path / f"{number}{name}").write_bytes(content)
        return read_source(tmp_path, Recipe().changed(**options).read_options)

    assert survivors(attempt, name, 20)


def assert_sound(source):
    assert len(source) == len(source.lines) > 0
    if isinstance(source, Series):
        assert {len(values) for values in source.columns.values()} == {len(source)}
        assert source.time is None or not np.isnat(source.time).any()
        assert source.steps is None or np.isfinite(source.steps).all()
    else:
        assert source.is_stream or all(text.split() for text in source.texts)
