"""A small file of each kind that needs a library, or data, that a bundle could leave out."""

import bz2
import gzip
import json
import lzma
import sys
import zipfile

import numpy as np
import pandas as pd
import polars as pl
import safetensors.numpy
import torch

import batchlens
from batchlens_resources import SAMPLES
from tests import token_files

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

SALES = SAMPLES / "sales.csv"
IDS = np.arange(24).reshape(4, 6)
# The clocks go back in the third night.
_HOURS = pd.date_range("2023-10-27", periods=120, freq="h", tz="Europe/Berlin")
_READINGS = np.sin(np.arange(len(_HOURS)) / 4).round(3)


def _compressed(module):
    return lambda path: path.write_bytes(module.compress(SALES.read_bytes()))


def _workbook(path):
    pd.read_csv(SALES).to_excel(path, index=False)


def _archive(path):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.write(SALES, SALES.name)


def _wall_clock(path):
    table = pd.DataFrame({"time": _HOURS.tz_localize(None), "load": _READINGS})
    table.to_csv(path, index=False)


def _with_zone():
    times = pl.Series(_HOURS.tz_convert(None).to_numpy()).dt.replace_time_zone("UTC")
    return pl.DataFrame({"time": times.dt.convert_time_zone("Europe/Berlin"), "load": _READINGS})


def _encoded(text, encoding):
    return lambda path: path.write_bytes(text.encode(encoding))


def _tokenized(path):
    path.write_text("".join(json.dumps({"input_ids": row}) + "\n" for row in IDS.tolist()))


def _recording(path):
    for _ in batchlens.record([{"input_ids": IDS}] * 2, path):
        pass


WRITERS = {
    "sales.csv.gz": _compressed(gzip),
    "sales.csv.bz2": _compressed(bz2),
    "sales.csv.xz": _compressed(lzma),
    "sales.csv.zst": _compressed(zstd),
    "sales.zip": _archive,
    "sales.xlsx": _workbook,
    "sales.ods": _workbook,
    "wall-clock.csv": _wall_clock,
    "zoned.parquet": lambda path: _with_zone().write_parquet(path),
    "zoned.arrow": lambda path: _with_zone().write_ipc(path),
    "zoned.jsonl": lambda path: _with_zone().write_ndjson(path),
    "russian.txt": _encoded("Вечером пошёл тёплый дождь, и все разошлись по домам.\n", "cp1251"),
    "japanese.txt": _encoded("夕方に暖かい雨が降り、みんな家に帰りました。\n", "cp932"),
    "tokenized.jsonl": _tokenized,
    "shard.bin": lambda path: token_files.write_megatron(path, token_files.documents()),
    "batch.npz": lambda path: np.savez_compressed(path, input_ids=IDS),
    "batch.pt": lambda path: torch.save({"input_ids": torch.tensor(IDS)}, path),
    "batch.safetensors": lambda path: safetensors.numpy.save_file({"input_ids": IDS}, path),
    "recording": _recording,
}
