"""Faults in float data."""

import math
from typing import NamedTuple

import numpy as np

from batchlens.checks.excerpt import number_text
from batchlens.checks.registry import ERROR, NOTE, WARNING, Rule
from batchlens.checks.rows import CheckedRows, Hit, Needs, Outcome, called
from batchlens.core.arrays import Array, Bools
from batchlens.core.batch import Axis, Field, Role
from batchlens.core.batch.masks import is_binary
from batchlens.core.batch.steps import (
    Evidence,
    any_within,
    between,
    by_step,
    equals_in_every_feature,
    repeated_tail,
)

_DATA = (Role.IDS, Role.VALUES, Role.TARGETS, Role.CLASSES)
_SIGNIFICANT_BITS = {"float32": 24, "float16": 11, "bfloat16": 8}
# Steps this few times the smallest that the dtype can take are mostly rounding.
_COARSE = 4


class _Flags(NamedTuple):
    patterns: set[bytes]
    hides: Bools


@Rule(
    "non-finite",
    ERROR,
    effect="One such value makes the loss NaN, and after one step the weights too.",
    fix="Drop or fill missing values before making windows, and look for a division by zero "
    "in the scaling.",
)
def non_finite(rows: CheckedRows) -> list[Hit]:
    hits: list[Hit] = []
    flags = None
    for field in rows.batch.fields:
        if field.values.dtype.kind != "f" or np.isfinite(field.values).all():
            continue
        # Additive masks and log-probabilities hold -inf by design.
        bad = ~np.isfinite(field.values) if field.role in _DATA else ~(field.values < np.inf)
        flags = _flags(rows) if flags is None else flags
        bad &= ~_covered(rows, field, bad, flags)
        if not bad.any():
            continue
        value = "NaN" if np.isnan(field.values[bad]).any() else "infinity"
        marked = Field(field.name, bad, axes=field.axes)
        cells = None
        if Axis.STEP in field.axes:
            cells = any_within(by_step(marked), 2)
        elif Axis.BATCH in field.axes:
            cells = any_within(marked.batch_first, 1)
        severity = WARNING if field.role is Role.OTHER else None
        what = f"{called(field.name)} holds {value} that no mask covers"
        hits.append(Hit(field.name, cells, what, severity))
    return hits


def _flags(rows: CheckedRows) -> dict[tuple[int, ...], _Flags]:
    """The fields of 0 and 1, by the leading axes that they can cover."""
    flags: dict[tuple[int, ...], _Flags] = {}
    for field in rows.fields(Role.OTHER, Role.LOSS_MASK, Role.DECODER_MASK):
        values = field.values
        if values.ndim and values.dtype.kind in "biuf" and is_binary(values):
            on = (values[..., 0] if values.ndim > 2 and values.shape[-1] == 1 else values) != 0
            alike = flags.setdefault(on.shape, _Flags(set(), np.zeros_like(on)))
            # A flag that is all zeros says nothing about what is missing.
            if on.any():
                alike.patterns.add(on.tobytes())
                alike.hides[~on] = True
    return flags


def _covered(
    rows: CheckedRows, field: Field, bad: Bools, flags: dict[tuple[int, ...], _Flags]
) -> Bools:
    covered = np.zeros_like(bad)
    if Axis.STEP in field.axes:
        view = by_step(Field(field.name, covered, axes=field.axes))
        if view.shape[:2] == rows.attended.shape:
            view[~rows.attended] = True
    for rank in range(1, bad.ndim + 1):
        if alike := flags.get(bad.shape[:rank]):
            # A flag is 1 on just what is missing, or else 0 on what it hides.
            is_marked = any_within(bad, rank).tobytes() in alike.patterns
            covered[is_marked | alike.hides] = True
    return covered


@Rule(
    "mask-value-collision",
    ERROR,
    effect="The masking layer skips real steps, or reads padding as data.",
    fix="Pad after scaling, with a value that the data cannot take, or pass a mask.",
    explained_by=("length-mismatch",),
)
def mask_value_collision(rows: CheckedRows) -> Outcome:
    number = rows.facts.mask_value
    if rows.input is None or rows.input.role is not Role.VALUES or not rows.values.size:
        return None
    if number is None:
        return None if rows.attended.all() else Needs("mask_value")
    name, text = rows.name, number_text(number)
    equal = equals_in_every_feature(rows.values, number)
    if rows.evidence is not Evidence.VALUE:
        if (cells := equal & rows.attended).any():
            return Hit(name, cells, f"A real step of {called(name)} equals the mask value {text}")
        if rows.input.ragged_lengths is not None:
            return None
        cells = ~equal & ~rows.attended
        return Hit(name, cells, f"The padding of {called(name)} is not the mask value {text}")
    if not equal.any() and (tail := repeated_tail(rows.values)) is not None:
        what = f"{called(name)} is filled out with one value that is not the mask value {text}"
        return Hit(name, tail, what, WARNING)
    if (holes := equal & between(*rows.extent, rows.width)).any():
        what = f"A step amid the data of {called(name)} equals the mask value {text}"
        # A value that the data could not take was put there on purpose, for a missing step.
        data = rows.values[~equal]
        is_natural = number == 0 or data.min() <= number <= data.max()
        return Hit(name, holes, what, WARNING if is_natural else NOTE)
    return Needs("a mask or lengths in the batch")


@Rule(
    "float32-collapse",
    WARNING,
    effect="Different times or counts become the same number, so their order and spacing are lost.",
    fix="Subtract a start value, or take differences, before converting the dtype.",
)
def float32_collapse(rows: CheckedRows) -> Outcome:
    for field in rows.fields(Role.VALUES, Role.TARGETS, Role.OTHER):
        if field.values.dtype.kind != "f" or Axis.STEP not in field.axes or not field.values.size:
            continue
        bits = _SIGNIFICANT_BITS.get(field.dtype)
        if bits is None or not np.fmax.reduce(field.values, axis=None) >= 2**bits:
            continue
        steps = by_step(field)
        features = steps.reshape(*steps.shape[:2], -1)
        for index in np.flatnonzero(np.fmax.reduce(features, axis=(0, 1)) >= 2**bits):
            series = features[:, :, index].astype(np.float64)
            if (cells := _lost_steps(series, bits)) is not None:
                gap = 2.0 ** (math.frexp(series[cells][0])[1] - bits)
                which = (
                    f"Feature {index} of {called(field.name)}"
                    if features.shape[2] > 1
                    else called(field.name)
                )
                what = (
                    f"{which} counts up near {series[cells][0]:.3g}, where {field.dtype} "
                    f"moves only in steps of {gap:,.0f},"
                )
                return Hit(field.name, cells, what)
    return None


def _lost_steps(series: Array, bits: int) -> Bools | None:
    """A counter only rises. Once it is too large, it stalls and jumps by the dtype's least step."""
    large = (series >= 2**bits) & np.isfinite(series)
    pairs = large[:, 1:] & large[:, :-1]
    if not pairs.any():
        return None
    rises = np.diff(np.where(large, series, 0))[pairs] / _least_step(series[:, 1:][pairs], bits)
    if (rises < 0).any():
        return None
    jumps = rises[rises > 0]
    if not len(jumps):  # every window is flat, so look from one window to the next
        levels = np.unique(series[large])
        jumps = np.diff(levels) / _least_step(levels[1:], bits)
        if len(levels) == 1 and _looks_like_now(levels[0]):
            jumps = np.ones(1)
    if not len(jumps) or (jumps <= _COARSE).mean() < 0.25 or rises.min() == rises.max() > 0:
        return None
    cells = np.zeros(large.shape, bool)
    cells[:, 1:][pairs] = rises <= (0 if rises.min() == 0 else _COARSE)
    return cells


def _looks_like_now(value: float) -> bool:
    """A Unix time of 2017 to 2033, in seconds, milliseconds or finer."""
    return any(1.5e9 <= value / unit <= 2e9 for unit in (1, 1e3, 1e6, 1e9))


def _least_step(values: Array, bits: int) -> Array:
    return np.asarray(np.ldexp(1.0, np.frexp(values)[1] - bits))
