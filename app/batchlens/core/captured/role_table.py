"""How well a field fits each role beside one input: by its values, with its name as a bonus."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from typing import NamedTuple

import numpy as np

from batchlens.core.arrays import Array, Ints
from batchlens.core.batch import Axis, Field, Role
from batchlens.core.batch.field_names import is_input_ids, names_padding, role_by_name, words_of
from batchlens.core.batch.labels import OFFSETS
from batchlens.core.batch.masks import is_edge_shaped, is_square, is_switch, marks_padding
from batchlens.core.batch.steps import (
    by_step,
    equals_in_every_feature,
    extent,
    filler_of,
    is_uniform,
    moved,
)
from batchlens.core.captured.axes import companion_axes
from batchlens.core.captured.intake import OWN_LENGTHS
from batchlens.core.recipe.settings.facts import Facts

# How well the values fit. A hint is enough for a part of a tuple, and a lead for a doubt. A name
# makes a possible role beat a likely one, but never an evident one.
NO, POSSIBLE, HINT, LEAD, LIKELY, EVIDENT, PROVED = -math.inf, 0.0, 0.5, 1.0, 2.0, 3.5, 6.0
NAME = 3.0
# A field whose name is known to have no role.
BYSTANDER = LEAD + NAME
# Looking at no more fields than this beside each one keeps guessing linear.
MOST_TEXTS = 16
# Breaks a tie between two roles at one level.
EDGE = 0.25
# Class labels do not rise and fall with this many different lengths.
_MANY_LENGTHS = 4
# The greatest ids of two texts in one vocabulary differ by less than this factor.
_SAME_VOCABULARY = 4
_LONG_RUN = 3


@dataclass(eq=False)
class Pairing:
    """A numeric field beside an input whose role and axes are settled."""

    field: Field
    main: Field
    facts: Facts
    # All the numeric fields, by name and in order.
    fields: Mapping[str, Field]

    def __post_init__(self) -> None:
        main, self.values = self.main, self.field.values
        self.inputs = by_step(main) if Axis.STEP in main.axes else main.batch_first[:, None]
        self.rows, self.width = self.inputs.shape[:2]
        self.is_integer, self.is_float = (self.values.dtype.kind in kind for kind in ("iu", "f"))
        self.is_per_row = self.values.size == self.rows and (self.width > 1 or self.values.ndim < 2)
        self.is_unnamed = not words_of(self.field.name)
        self.named = role_by_name(self.field.name, beside=main.name)

    @cached_property
    def steps(self) -> Array | None:
        """The values as (batch, length), if there is one for each step of the inputs."""
        axes = companion_axes(replace(self.field, role=Role.OTHER), self.main)
        values = by_step(replace(self.field, axes=axes)) if Axis.STEP in axes else None
        return values if values is not None and values.shape == (self.rows, self.width) else None

    def texts_alike(self) -> list[Array]:
        """The other fields that hold an id or a label for each of this one's cells."""
        others = (f.values for f in islice(self.fields.values(), MOST_TEXTS) if f is not self.field)
        alike = (v for v in others if v.shape == self.values.shape and v.dtype.kind in "iu")
        return [values for values in alike if not is_switch(values)]

    @cached_property
    def is_switch(self) -> bool:
        return is_switch(self.values)

    @cached_property
    def marks_padding(self) -> bool | None:
        assert self.steps is not None
        return marks_padding(self.steps != 0, self.inputs, filler_of(self.main, self.facts))

    @property
    def hides_where_true(self) -> bool:
        if self.steps is not None and self.marks_padding is not None:
            return self.marks_padding
        is_additive = self.is_float and not (self.values > 0).any()
        by_consumer = self.facts.consumer == "torch-transformer"
        return by_consumer or is_additive or names_padding(self.field.name)


def counts_steps(values: Array) -> bool:
    """Whether each row only stays, rises by one or starts again, as positions and segments do."""
    if values.ndim != 2 or values.dtype.kind not in "iu" or values.shape[1] < 3:
        return False
    changes = np.diff(values.astype(np.int64))
    follows = (changes == 0) | (changes == 1) | ((changes < 0) & np.isin(values[:, 1:], (0, 1, 2)))
    return bool(follows.all() and (values[:, 0] <= 2).all())


def copies(labels: Array, tokens: Array, offsets: Sequence[int] = OFFSETS) -> bool:
    """Whether the labels are the tokens, as they stand or shifted. Runs are padding."""
    if labels.shape != tokens.shape or labels.ndim != 2:
        return False
    telling = (labels >= 0) & (labels != moved(labels, 1)) & (labels != moved(labels, -1))
    for offset in offsets:
        same = np.count_nonzero(telling & (labels == moved(tokens, offset)))
        differing = np.count_nonzero(telling) - same
        if same > 2 * differing and differing <= max(same / 10, len(labels) * abs(offset)):
            return True
    return False


def _is_whole(values: Array) -> bool:
    return bool((values == np.round(values)).all())


def holds_ignored(values: Array, facts: Facts) -> bool:
    """An ignore id of 0 or more is the pad id, which the inputs hold too."""
    return (
        facts.ignore_id < 0 and values.dtype.kind == "i" and bool((values == facts.ignore_id).any())
    )


def _second_text(pair: Pairing) -> float:
    values, main = pair.values, pair.main.values
    if values.ndim != main.ndim or pair.main.role is not Role.IDS or values.dtype.kind == "b":
        return NO
    if not pair.is_integer or pair.is_switch or counts_steps(values):
        return POSSIBLE if is_input_ids(pair.field.name) else NO
    if values.ndim != 2 or values.shape[1] < 3 or pair.field.ragged_lengths is not None:
        return POSSIBLE if values.ndim > 1 or is_input_ids(pair.field.name) else NO
    low, high = sorted([float(values.max()), float(main.max(initial=0))])
    is_alike = pair.rows in values.shape and high < _SAME_VOCABULARY * low and values.min() >= 0
    return LIKELY if is_alike else POSSIBLE


def _step_mask(pair: Pairing) -> float:
    steps = pair.steps
    if steps is None or not pair.is_switch:
        is_ragged = pair.field.ragged_lengths is not None and pair.is_switch
        # A mask may number its documents, or weigh its steps.
        is_graded = steps is not None and (pair.is_float or counts_steps(steps))
        return POSSIBLE if is_ragged or is_graded else NO
    on = steps != 0
    if on.all():
        return EVIDENT
    if not on.any():
        return HINT if steps.dtype.kind == "b" else POSSIBLE
    at_edges, filler = is_edge_shaped(on), filler_of(pair.main, pair.facts)
    if pair.marks_padding is None:
        return HINT if at_edges and pair.width > 3 else POSSIBLE
    hidden = on == pair.marks_padding
    if filler is not None and equals_in_every_feature(pair.inputs, filler)[hidden].all():
        return PROVED
    if not at_edges:
        return HINT
    # One cell, or one column such as that of the start token, is uniform with no padding.
    return LIKELY if hidden.sum() < 2 or is_uniform(hidden) else PROVED


def _attention(pair: Pairing) -> float:
    values = pair.values
    if is_square(values) and pair.is_switch and values.shape[-1] == pair.width:
        on, lower = values != 0, np.tri(pair.width, dtype=bool)
        if (on == lower).all() or (on != lower).all():
            return EVIDENT if pair.width > 2 or pair.steps is None else POSSIBLE
    over_keys = values.shape[-2:] == (1, pair.width) or is_square(values)
    if not over_keys or values.shape == pair.main.values.shape or pair.steps is not None:
        return NO
    if not pair.is_switch:
        return POSSIBLE if pair.is_float else NO
    return LIKELY if values.shape[-1] == pair.width > 2 else POSSIBLE


def _other_mask(pair: Pairing) -> float:
    is_mask = pair.is_switch or (pair.is_float and pair.named is not Role.LABELS)
    return POSSIBLE if is_mask and pair.values.ndim else NO


def _loss_mask(pair: Pairing) -> float:
    if pair.steps is None or not pair.is_switch or not pair.steps.any():
        return _other_mask(pair)
    # A second mask that hides just the padding, or one that hides the text.
    if _step_mask(pair) == PROVED:
        return NO if pair.marks_padding else BYSTANDER + EDGE
    return HINT if len(pair.texts_alike()) > 1 else POSSIBLE  # the ids and their labels


def _labels(pair: Pairing) -> float:
    values, task = pair.values, pair.facts.task
    if not pair.is_integer or task == "forecast":
        return NO
    if pair.field.ragged_lengths is None and (
        pair.is_per_row or values.ndim != min(pair.main.values.ndim, 2)
    ):
        return NO
    if pair.steps is not None and not pair.is_switch and copies(pair.steps, pair.inputs):
        return EVIDENT + EDGE
    if holds_ignored(values, pair.facts):
        return EVIDENT
    if pair.is_switch or (values.ndim == 1 and pair.steps is None):
        return HINT + EDGE if pair.steps is not None and _is_speckled(pair.steps) else POSSIBLE
    if counts_steps(values):
        return POSSIBLE
    is_wanted = task in ("seq2seq", "ctc") or (
        pair.is_unnamed and task in ("causal-lm", "masked-lm", "tagging")
    )
    return LIKELY + EDGE if is_wanted else HINT


def _is_speckled(switch: Array) -> bool:
    """Tags of 0 and 1 come in short runs, and masks in long ones."""
    on = switch != 0
    runs = np.count_nonzero(on & ~moved(on, -1))
    return not is_edge_shaped(on) and bool(on.sum() < _LONG_RUN * runs)


def _decoder_ids(pair: Pairing) -> float:
    if is_input_ids(pair.field.name) and pair.main.role is Role.IDS and pair.values.ndim:
        return POSSIBLE
    is_tokens = pair.is_integer and pair.values.ndim and not pair.is_switch
    if not is_tokens or holds_ignored(pair.values, pair.facts):
        return NO
    # It alone has labels, which run one step ahead of it.
    labels = [f.values for f in islice(pair.fields.values(), MOST_TEXTS)]
    labels = [values for values in labels if holds_ignored(values, pair.facts)]
    is_followed = len(labels) == 1 and copies(labels[0], pair.values, offsets=(1,))
    return LIKELY + EDGE if is_followed and not copies(labels[0], pair.inputs) else POSSIBLE


def _classes(pair: Pairing) -> float:
    values, task = pair.values, pair.facts.task
    if not values.ndim or task == "forecast" or pair.field.ragged_lengths is not None:
        return NO
    if pair.is_float:
        return _targets(pair) + EDGE if task == "classification" and _is_whole(values) else NO
    if pair.is_per_row:
        return LIKELY if len(np.unique(values)) < values.size else HINT
    is_one_hot = pair.is_switch and (pair.steps is None or (values.sum(-1) == 1).all())
    is_told = task == "classification" and pair.steps is None
    return LEAD if values.ndim == 2 and len(values) == pair.rows and (is_one_hot or is_told) else NO


def _targets(pair: Pairing) -> float:
    values = pair.values
    if not values.ndim or not (pair.is_float or pair.facts.task == "forecast"):
        return NO
    if pair.named is Role.DECODER_IDS and "input" in pair.field.name:
        return NO
    if (pair.is_unnamed and _is_behind_the_next(pair)) or (is_square(values) and pair.is_switch):
        return POSSIBLE
    return LIKELY if len(pair.fields) == 2 else HINT


def _is_behind_the_next(pair: Pairing) -> bool:
    """In (x, decoder input, y), the second part is the third one step behind."""
    front, dot, number = pair.field.name.rpartition(".")
    following = pair.fields.get(f"{front}{dot}{int(number) + 1}") if number.isdecimal() else None
    if following is None or pair.values.ndim < 2:
        return False
    ahead = following.values
    is_behind = pair.values.shape == ahead.shape and (pair.values[:, 1:] == ahead[:, :-1]).all()
    return bool(is_behind) and not is_uniform(ahead[0])


def _positions(pair: Pairing) -> float:
    is_shared = pair.values.shape in ((1, pair.width), (pair.width,))
    if not pair.is_integer or (pair.steps is None and not is_shared):
        return NO
    steps = np.atleast_2d(pair.values) if pair.steps is None else pair.steps
    if pair.is_switch:
        return NO if pair.width > _LONG_RUN and steps.any() else POSSIBLE
    counts = counts_steps(steps) and (np.diff(steps) == 1).mean() > 0.4
    return PROVED if counts else POSSIBLE


def _segments(pair: Pairing) -> float:
    return POSSIBLE if pair.is_integer and pair.steps is not None else NO


def _boundaries(pair: Pairing) -> float:
    values = pair.values
    if not pair.is_integer or not values.ndim:
        return NO
    # One value for each row or step, or rows with no 0 in front, are boundaries only if they rise.
    is_other = values.size == pair.inputs.size or (pair.is_per_row and pair.rows > 1)
    if (is_other or (values.ndim > 1 and values[..., :1].all())) and not rises(values):
        return NO
    if values.ndim > 1 or len(values) in (0, 1, pair.rows) or pair.main.role is not Role.IDS:
        return POSSIBLE
    if values[0] or values[-1] < len(values):
        return POSSIBLE
    return EVIDENT if pair.main.values.ndim == 2 and 2 * int(values[-1]) >= pair.width else HINT


def rises(values: Array) -> bool:
    return values.size > 1 and bool((values[..., 1:] > values[..., :-1]).all())


def _lengths(pair: Pairing) -> float:
    values, name = pair.values, pair.field.name
    owner = name.removesuffix(OWN_LENGTHS)
    if values.size != pair.rows or (owner in pair.fields and owner not in (name, pair.main.name)):
        return NO
    if pair.is_float and not _is_whole(values):
        return NO
    if name == "length" and (values == pair.width).all():
        return NO  # a tokenizer's own, which counts the padding
    # No slip gives the length 0 to a row that holds data.
    if pair.inputs.size and not all(is_uniform(row) for row in pair.inputs[values.ravel() <= 0]):
        return NO
    if not pair.is_integer or values.ndim != 1 or pair.rows < 2 or not pair.inputs.size:
        return POSSIBLE
    # The shortest row begins or ends in the filler.
    shortest = pair.inputs[values.argmin()]
    fillers = {filler_of(pair.main, pair.facts), float(shortest.flat[0]), float(shortest.flat[-1])}
    return max(_as_lengths(pair, _unpadded(pair.inputs, f)) for f in fillers if f is not None)


def _as_lengths(pair: Pairing, seen: Ints) -> float:
    values, width = pair.values.astype(np.int64), pair.width
    agree, vary = values == seen, len(np.unique(seen)) >= _MANY_LENGTHS
    if agree.all() and vary:
        return PROVED
    on_a_padded_row = (agree & (seen < width)).any() and values.max() > 1
    # One class label may equal its row's length by chance.
    is_mostly_right = agree.mean() > 0.6 or (agree | ((values > width) & (seen == width))).all()
    if on_a_padded_row and is_mostly_right and not is_uniform(values[agree]):
        return LIKELY + EDGE
    # Off by the special tokens, sorted without their rows, or taken after padding. A field with
    # a name of its own may rather count words.
    is_off = is_uniform(values - seen) and abs(values[0] - seen[0]) <= 2 and values.min() > 0
    has_slipped = vary and (is_off or np.array_equal(np.sort(values), np.sort(seen)))
    if has_slipped or ((values == width).all() and width > 2):
        return LIKELY + EDGE if pair.is_unnamed else LEAD
    return LEAD if on_a_padded_row and is_mostly_right else POSSIBLE


def _unpadded(inputs: Array, filler: float) -> Ints:
    first, end = extent(~equals_in_every_feature(inputs, filler))
    return end - first if (end == inputs.shape[1]).all() else end


def _second_values(pair: Pairing) -> float:
    return POSSIBLE if pair.is_float and pair.values.ndim > 1 else NO


class RoleEntry(NamedTuple):
    role: Role
    fit: Callable[[Pairing], float]
    # The bonus for a name that points to each of these families.
    names: Mapping[Role, float]


# No values tell a loss mask from the input's own, so its name decides.
ROLE_TABLE = (
    RoleEntry(Role.MASK, lambda p: NO if p.hides_where_true else _step_mask(p), {Role.MASK: NAME}),
    RoleEntry(
        Role.PADDING_MASK, lambda p: _step_mask(p) if p.hides_where_true else NO, {Role.MASK: NAME}
    ),
    RoleEntry(Role.ATTENTION, _attention, {Role.MASK: NAME}),
    RoleEntry(Role.LABELS, _labels, {Role.LABELS: NAME}),
    RoleEntry(Role.CLASSES, _classes, {Role.LABELS: NAME}),
    RoleEntry(Role.TARGETS, _targets, {Role.LABELS: NAME, Role.DECODER_IDS: NAME - EDGE}),
    RoleEntry(Role.IDS, _second_text, {Role.IDS: NAME, Role.VALUES: 1}),
    RoleEntry(Role.VALUES, _second_values, {Role.VALUES: NAME, Role.IDS: NAME - EDGE}),
    RoleEntry(Role.POSITIONS, _positions, {Role.POSITIONS: NAME}),
    RoleEntry(Role.SEGMENTS, _segments, {Role.SEGMENTS: NAME}),
    RoleEntry(Role.BOUNDARIES, _boundaries, {Role.BOUNDARIES: NAME}),
    RoleEntry(Role.LENGTHS, _lengths, {Role.LENGTHS: NAME}),
    RoleEntry(Role.LOSS_MASK, _loss_mask, {Role.LOSS_MASK: PROVED + EDGE}),
    RoleEntry(Role.DECODER_MASK, _other_mask, {Role.DECODER_MASK: BYSTANDER + HINT}),
    RoleEntry(Role.DECODER_IDS, _decoder_ids, {Role.DECODER_IDS: EVIDENT + 2 * EDGE}),
)


def other_score(pair: Pairing) -> float:
    """What a role must beat. A tuple holds little but what the model needs."""
    if pair.named is None:
        return HINT - EDGE if pair.is_unnamed else LEAD
    return BYSTANDER if pair.named is Role.OTHER else LIKELY + HINT
