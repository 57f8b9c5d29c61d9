"""Tables in Arrow or Parquet files: one file, a folder of them, or what `datasets` saved."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import polars as pl

from batchlens.core.batch.field_names import is_input_ids
from batchlens.core.errors import InputError
from batchlens.core.runtime.progress import report_progress
from batchlens.core.wording import counted
from batchlens.readers.formats.format import SourceFile
from batchlens.readers.formats.parts import by_part, numbered_parts, part_named
from batchlens.readers.room import require_room

_PARQUET, _ARROW_FILE, _ARROW_STREAM = b"PAR1", b"ARROW1", b"\xff\xff\xff\xff"
_SUFFIXES = (".arrow", ".parquet", ".feather")
# The columns as they are read, and as flat arrays.
_COPIES = 2

# The rows; those of each part, from 1; and how many each file gave.
TableRows = tuple[pl.DataFrame, dict[str, range], dict[Path, int]]


@dataclass(frozen=True)
class StoredTable:
    path: Path
    format: str
    # The files of each part.
    files: Mapping[str, list[Path]]
    first_rows: int | None

    @cached_property
    def schema(self) -> pl.Schema:
        path = next(iter(self.files.values()))[0]
        with explaining_damage(path):
            return _read(path, None, 1).schema

    @property
    def holds_ids(self) -> bool:
        return any(is_input_ids(name) and is_int_list(dtype) for name, dtype in self.schema.items())

    @property
    def size(self) -> int:
        return sum(path.stat().st_size for own in self.files.values() for path in own)

    @cached_property
    def scan(self) -> tuple[pl.LazyFrame, int, dict[str, range]]:
        """The rows, how many of them are wanted, and their parts."""
        if self.format != "Parquet":
            rows, parts, _ = self.read()
            return rows.lazy(), len(rows), parts
        with explaining_damage(self.path), self.path.open("rb") as stored:
            unread = pl.scan_parquet(stored)
            count: int = unread.select(pl.len()).collect().item()
        return unread, min(count, self.first_rows or count), {}

    def read(self, columns: list[str] | None = None) -> TableRows:
        """`first_rows` counts in each part."""
        frames, sizes, held, done = {}, dict.fromkeys(self.files, 0), 0, 0
        paths = [(part, path) for part, own in self.files.items() for path in own]
        total = self.size
        for part, path in paths:
            wanted = self.first_rows and self.first_rows - sizes[part]
            if wanted == 0:
                continue
            report_progress(f"Reading {self.path.name}", done / max(total, 1))
            with explaining_damage(path):
                if wanted is None:
                    held = self._require_room(path, columns, held)
                frames[path] = _read(path, columns, wanted)
            sizes[part] += len(frames[path])
            done += path.stat().st_size
        with explaining_damage(self.path):
            rows = pl.concat(frames.values(), how="diagonal_relaxed")
        parts = numbered_parts({part: size for part, size in sizes.items() if size})
        return rows, parts, {path: len(frame) for path, frame in frames.items()}

    def _require_room(self, path: Path, columns: list[str] | None, held: int) -> int:
        size, head = path.stat().st_size, _read(path, columns, 100)
        row_bytes = head.estimated_size() / max(len(head), 1) + 1
        count = size / row_bytes
        if _start_of(path).startswith(_PARQUET):
            with path.open("rb") as stored:
                count = pl.scan_parquet(stored).select(pl.len()).collect().item()
            size = int(row_bytes * count)
        require_room(self.path.name, held * (_COPIES - 1) + size * _COPIES, count)
        return held + size


def find_stored_table(file: SourceFile) -> StoredTable | None:
    path = file.path
    found = (_saved_dataset(path) or _folder(file)) if path.is_dir() else _one_file(path)
    return found and StoredTable(path, *found, file.options.first_rows)


def _one_file(path: Path) -> tuple[str, dict[str, list[Path]]] | None:
    start, suffix = _start_of(path), path.suffix.lower()
    is_stream = start.startswith(_ARROW_STREAM) and suffix != ".bin"
    if start.startswith(_PARQUET + b"\x15") or suffix == ".parquet":
        return "Parquet", {"train": [path]}
    is_arrow = is_stream or start.startswith(_ARROW_FILE + b"\0") or suffix == ".arrow"
    return ("Arrow", {"train": [path]}) if is_arrow else None


def is_int_list(dtype: pl.DataType | None) -> bool:
    if not isinstance(dtype, pl.List | pl.Array):
        return False
    return dtype.inner.is_integer() or dtype.inner == pl.Boolean


def _saved_dataset(folder: Path) -> tuple[str, dict[str, list[Path]]] | None:
    """`save_to_disk` lists a dataset's files in state.json, and its splits in dataset_dict.json."""
    try:
        if (folder / "state.json").is_file() and (folder / "dataset_info.json").is_file():
            return "saved dataset", {"train": _data_files(folder)}
        if not (folder / "dataset_dict.json").is_file():
            return None
        splits = [
            Path(s).name for s in json.loads((folder / "dataset_dict.json").read_bytes())["splits"]
        ]
        # Of train_sft and train_gen, or two validation splits, only the first is a part.
        first = {
            part: min(own, key=lambda s: (part_named(s) != part, splits.index(s)))
            for part, own in by_part(splits).items()
        }
        files = {part: _data_files(folder / split) for part, split in first.items()}
    except (ValueError, KeyError, TypeError, FileNotFoundError) as error:
        raise InputError(
            f"The saved dataset {folder.name} is damaged or incomplete ({error}). Save it again."
        ) from error
    format = f"saved dataset ({', '.join(first.values())})"
    if others := [split for split in splits if split not in first.values()]:
        format += f", without {', '.join(others)}: open a split's own folder to see it"
    return format, files


def _data_files(folder: Path) -> list[Path]:
    listed = json.loads((folder / "state.json").read_bytes())["_data_files"]
    paths = [folder / Path(entry["filename"]).name for entry in listed]
    if missing := [path.name for path in paths if not path.is_file()]:
        raise FileNotFoundError(f"it lacks {missing[0]}")
    if not paths:
        raise ValueError("it lists no files")
    return paths


def _folder(folder: SourceFile) -> tuple[str, dict[str, list[Path]]] | None:
    paths = folder.unless_mostly_text(_SUFFIXES)
    if not paths:
        return None
    files = {part: [paths[name] for name in own] for part, own in by_part([*paths]).items()}
    return f"folder of {counted(len(paths), 'table')}", files


def _start_of(path: Path) -> bytes:
    with path.open("rb") as stored:
        return stored.read(8)


def reader_of(path: Path) -> str:
    """The name of the Polars function that reads the file."""
    start = _start_of(path)
    if start.startswith(_PARQUET) or path.suffix.lower() == ".parquet":
        return "read_parquet"
    return "read_ipc" if start.startswith(_ARROW_FILE) else "read_ipc_stream"


def _read(path: Path, columns: list[str] | None, rows: int | None) -> pl.DataFrame:
    # An open file, since Polars takes some names for patterns or addresses.
    with path.open("rb") as stored:
        frame: pl.DataFrame = getattr(pl, reader_of(path))(stored, columns=columns, n_rows=rows)
    return frame


@contextmanager
def explaining_damage(path: Path) -> Iterator[None]:
    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        cause = str(error).partition("\n")[0][:120]
        or_unlike = ", or its files have different columns" if path.is_dir() else ""
        raise InputError(
            f"{path.name} is damaged or cut short{or_unlike} ({cause}). Copy or save it again."
        ) from None
