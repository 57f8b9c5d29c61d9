"""A folder of shards is one stream, in the order of the names, which also tell the parts."""

from batchlens.core.errors import InputError
from batchlens.core.runtime.progress import report_progress
from batchlens.core.text.stored_ids import StoredIds
from batchlens.core.wording import counted
from batchlens.readers.formats.format import Format, SourceFile
from batchlens.readers.formats.llmc_shard import read_llmc
from batchlens.readers.formats.megatron_shard import read_megatron
from batchlens.readers.formats.npy_shard import read_npy
from batchlens.readers.formats.raw_shard import read_raw
from batchlens.readers.formats.shards import ShardFile, as_stream, by_part, numbered_parts

_READERS = (read_megatron, read_llmc, read_npy, read_raw)
_SUFFIXES = (".bin", ".npy")


def read_shard(file: SourceFile) -> ShardFile | None:
    return next(filter(None, (read(file) for read in _READERS)), None)


def open_folder(folder: SourceFile) -> StoredIds | None:
    paths = folder.unless_mostly_text(_SUFFIXES)
    files: dict[str, ShardFile] = {}
    for name, path in paths.items():
        report_progress("Opening shards", len(files) / len(paths))
        if found := read_shard(SourceFile(path, folder.options)):
            files[name] = found
    if not files:
        return None
    formats = {file.format: name for name, file in files.items() if file.shard.count}
    if len(formats) > 1:
        kinds = ", ".join(f"{name} is {format}" for format, name in formats.items())
        raise InputError(
            f"The shards in {folder.path.name} differ: {kinds}. "
            "Open one of them, or move the others away."
        )
    parts = by_part([*files])
    names = [name for own in parts.values() for name in own]
    format = f"folder of {counted(len(names), 'shard')} ({files[names[0]].format})"
    if len(files) < len(paths):
        format += f", {len(paths) - len(files):,} other .bin or .npy files left out"
    sizes = {part: len(own) for part, own in parts.items()}
    return as_stream([files[name] for name in names], names, format, numbered_parts(sizes))


FORMAT = Format(lambda file: file.path.is_dir(), open_folder)
