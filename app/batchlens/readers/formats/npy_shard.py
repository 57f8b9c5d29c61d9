"""A .npy file with one axis of integers. Other arrays are batches."""

from batchlens.core.text.stored_ids import Shard
from batchlens.readers.formats.array_files import one_axis_of_ids
from batchlens.readers.formats.format import SourceFile
from batchlens.readers.formats.shards import ShardFile


def read_npy(file: SourceFile) -> ShardFile | None:
    if (array := one_axis_of_ids(file.path)) is None:
        return None
    shard = Shard(str(file.path.absolute()), array.dtype, array.offset, len(array))
    return ShardFile(f"NumPy array of {array.dtype.name} ids", shard)
