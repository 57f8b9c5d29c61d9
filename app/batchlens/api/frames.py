"""pandas and Polars DataFrames. Saved as Parquet, one is read by the same rules as any table."""

import os
import shutil
import tempfile
import weakref
from datetime import timezone
from pathlib import Path
from typing import TYPE_CHECKING, Any

from batchlens.core.errors import InputError

if TYPE_CHECKING:
    import polars as pl

# Messages call the data by its file's name.
_NAME = "DataFrame"


def is_frame(source: object) -> bool:
    """Without importing either library."""
    return any(
        kind.__name__ in ("DataFrame", "LazyFrame", "Series")
        and kind.__module__.partition(".")[0] in ("pandas", "polars")
        for kind in type(source).__mro__
    )


def save_frame(frame: Any, folder: Path) -> Path:
    try:
        folder.mkdir(exist_ok=True)
        to_polars(frame).write_parquet(folder / _NAME, compression="uncompressed")
    except OSError as error:
        raise InputError(
            f"The DataFrame cannot be copied to {folder}: {error}. Point TMPDIR elsewhere."
        ) from None
    return folder / _NAME


class SavedFrame:
    """The file lasts as long as this object."""

    def __init__(self, frame: Any) -> None:
        folder = Path(tempfile.mkdtemp(prefix="batchlens-"))
        weakref.finalize(self, _remove, folder, os.getpid())
        self.path = save_frame(frame, folder)

    def __fspath__(self) -> str:
        return str(self.path)


def saved_if_frame(source: Any) -> Any:
    """A path in place of a frame. Keep the result for as long as the file is needed."""
    return SavedFrame(source) if is_frame(source) else source


def _remove(folder: Path, owner: int) -> None:
    # A loader's forked worker has a copy of the object.
    if os.getpid() == owner:
        shutil.rmtree(folder, ignore_errors=True)


def to_polars(frame: Any) -> "pl.DataFrame":
    """An index of pandas that says more than the row's number becomes a column."""
    import polars as pl

    if isinstance(frame, pl.LazyFrame):
        return frame.collect()
    frame = frame.to_frame() if hasattr(frame, "to_frame") else frame
    if isinstance(frame, pl.DataFrame):
        return frame
    levels = [*map(frame.index.get_level_values, range(frame.index.nlevels))]
    outer = levels[0] if len(levels) > 1 else None
    named = [
        (level.name or ("seconds" if level.dtype.kind == "m" else "index"), level.to_series())
        for level in levels
        if level.name not in frame.columns
        and (level.name or level.dtype.kind not in "iu" or level is outer)
    ]
    named += frame.items()
    from batchlens.readers.tables.table import column_names

    names = column_names(
        [" ".join(map(str, n)) if isinstance(n, tuple) else str(n) for n, _ in named]
    )
    return pl.DataFrame(
        {name: _column(values) for name, (_, values) in zip(names, named, strict=True)}
    )


def _column(values: Any) -> "pl.Series":
    """Polars' own conversion would need pyarrow."""
    import polars as pl

    if str(values.dtype).startswith("period"):
        values = values.dt.start_time
    if zone := getattr(values.dtype, "tz", None):
        utc = _column(values.dt.tz_convert(None))
        wall = _column(values.dt.tz_localize(None))
        name = "UTC" if utc.equals(wall) else getattr(zone, "key", getattr(zone, "zone", None))
        if name:
            return utc.dt.replace_time_zone("UTC").dt.convert_time_zone(name)
        # Polars has no zone for a bare offset such as +05:30, and the calendar depends on it.
        spans = wall - utc
        offsets = {
            span: str(timezone(span))[3:] or "+00:00" for span in spans.drop_nulls().unique()
        }
        return wall.dt.to_string("%FT%T%.6f") + spans.replace_strict(offsets, default=None)
    if values.dtype.kind in "mM":
        return pl.Series(values.to_numpy().astype(f"{values.dtype.kind}8[us]"))
    if values.dtype.kind in "biuf" and values.to_numpy().dtype.kind in "biuf":
        return pl.Series(values.to_numpy(), nan_to_null=True)
    cells = values.astype(object).where(values.notna(), None).tolist()
    if getattr(next((cell for cell in cells if cell is not None), None), "tzinfo", None):
        # Times with several offsets, of which Polars would keep only UTC.
        cells = [None if cell is None else str(cell) for cell in cells]
    try:
        column = pl.Series(cells)
    except (TypeError, ValueError, OverflowError, pl.exceptions.PolarsError):
        column = None
    if column is None or column.dtype == pl.Object:
        column = pl.Series([None if cell is None else str(cell) for cell in cells], dtype=pl.String)
    return column
