"""A whole part as .npz or .pt tensors."""

import zipfile
from pathlib import Path

import numpy as np

from batchlens.core.arrays import Array
from batchlens.core.errors import InputError
from batchlens.core.feed import Feed
from batchlens.core.runtime.progress import report_progress
from batchlens.readers.stored.saving import saving


def part_arrays(given: Feed) -> dict[str, Array]:
    """Every row of the part in epoch order, padded as one batch."""
    feed = given.built
    # An exercise has a pipeline behind it too, whose tensors are not those on show.
    if feed is None or feed is not given:
        raise InputError("These are tensors already. Export a report of them: -o report.html.")
    if not len(feed.epoch.order):
        raise InputError(
            f"There is nothing to export ({', '.join(feed.trail())}). "
            "`batchlens describe` and `batchlens check` say what was left out, and why."
        )
    report_progress("Building the tensors")
    return {**feed.gather_arrays(feed.epoch.order), **feed.extra_arrays()}


def save_npz(feed: Feed, path: Path) -> None:
    arrays = part_arrays(feed)
    # Older versions of `np.savez` take no allow_pickle, and leave the archive open on an error.
    with saving(path) as file, zipfile.ZipFile(file, "w") as archive:
        for name, values in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, values, allow_pickle=False)


def save_pt(feed: Feed, path: Path) -> None:
    from batchlens.pytorch.tensor_files import write_tensors

    arrays = part_arrays(feed)
    with saving(path) as file:
        write_tensors(file, arrays)
