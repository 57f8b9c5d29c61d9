"""Whatever is done to a file, reading it gives a sound result or an InputError."""

import random

import numpy as np
import pytest

from batchlens.core.errors import InputError
from batchlens.core.series.table import Series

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
}
SPLINTERS = [*b'\0\n\r\t ",;|.:-/%#{}[]09e\xff\xc3']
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


@pytest.mark.parametrize("name", SOURCES)
def test_damage_is_read_or_refused(read, name):
    chance = random.Random(name)
    survivors = 0
    for _ in range(40):
        try:
            source = read(damaged(SOURCES[name].encode(), chance), name, **chance.choice(OPTIONS))
        except InputError:
            continue
        survivors += 1
        assert_sound(source)
    assert survivors


def assert_sound(source):
    assert len(source) == len(source.lines) > 0
    if isinstance(source, Series):
        assert {len(values) for values in source.columns.values()} == {len(source)}
        assert source.time is None or not np.isnat(source.time).any()
        assert source.steps is None or np.isfinite(source.steps).all()
    else:
        assert source.is_stream or all(text.split() for text in source.texts)
