"""What the fields and the tokens of Hugging Face's sound and picture models mean."""

import re

import numpy as np

from batchlens.core.arrays import Ints
from batchlens.core.batch import Batch, Field
from batchlens.core.batch.field_names import words_of

# The model puts this before its labels to make the decoder's inputs.
DECODER_START = "<|startoftranscript|>"
# A token that the model replaces with a picture's or a sound's features, and not one beside it.
PLACEHOLDER = re.compile(
    r"[<\[][|｜]?(image|img|video|audio)(_(pad|token|soft_token|context|patch))?[|｜]?[>\]]",
    re.IGNORECASE,
)
# How many neighbouring patches may be merged into one placeholder, the usual number first.
MERGES = (4, 1, 9, 16)
_MEDIA = frozenset({"pixel", "pixels", "image", "images", "video", "videos", "audio", "features"})
# The convolutions of wav2vec2 and its kin see 400 samples, and move on by 320.
_WINDOW, _HOP = 400, 320


def has_media(batch: Batch) -> bool:
    floats = (field for field in batch.fields if field.values.dtype.kind == "f")
    return any(field.values.ndim > 1 and words_of(field.name) & _MEDIA for field in floats)


def patch_grids(batch: Batch) -> list[Field]:
    """Each row of these gives one picture's patches in time, height and width."""
    grids = (field for field in batch.fields if field.name.endswith("_grid_thw"))
    return [f for f in grids if f.values.shape[1:] == (3,) and f.values.dtype.kind in "iu"]


def even_pictures(batch: Batch) -> Field | None:
    """(pictures, channels, height, width), where each takes the same number of placeholders."""
    pixels = batch.named("pixel_values")
    has_own_sizes = any(
        words_of(field.name) & {"sizes", "shapes", "grid"} for field in batch.fields
    )
    return pixels if pixels and pixels.values.ndim == 4 and not has_own_sizes else None


def output_frames(field: Field, lengths: Ints) -> Ints:
    """The frames that a CTC model makes of inputs of these lengths, or else the most it can."""
    is_waveform = field.name == "input_values" and field.values.ndim == 2
    if is_waveform and field.values.shape[1] > _WINDOW:
        return np.maximum((lengths - _WINDOW) // _HOP + 1, 0)
    return lengths
