"""Giving each field its role and its text: the best scores of the role table take their places."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from batchlens.core.batch import Axis, Batch, Field, Role
from batchlens.core.batch.field_names import names_tags, role_by_name, shared_words
from batchlens.core.batch.masks import is_square, is_switch, marks_padding
from batchlens.core.batch.steps import by_step, filler_of, input_field, is_uniform, step_field
from batchlens.core.captured.axes import companion_axes, filled, input_axes
from batchlens.core.captured.corrections import corrections_of
from batchlens.core.captured.main_input import input_role, input_score
from batchlens.core.captured.role_table import (
    EVIDENT,
    HINT,
    LEAD,
    MOST_TEXTS,
    NO,
    PROVED,
    ROLE_TABLE,
    Pairing,
    other_score,
)
from batchlens.core.recipe.settings.facts import Facts

_MOST_PAIRINGS = 4
# So many parts beside the inputs.
_LONG_TUPLE = 3
# Without a name that says so, a text gets only one role of each kind.
_KINDS = {Role.PADDING_MASK: Role.MASK, Role.TARGETS: Role.LABELS, Role.CLASSES: Role.LABELS}
_REPEATABLE = (Role.OTHER, Role.VALUES, Role.BOUNDARIES, Role.ATTENTION, Role.DECODER_MASK)


class Proposal(NamedTuple):
    score: float
    # The part of the score that the values earn.
    fit: float
    is_named: bool
    name: str
    role: Role
    text: int


def guess_roles(batch: Batch, facts: Facts) -> tuple[Batch, dict[str, Role]]:
    """The batch with every field's role, axes and text: as corrected in `facts`, or guessed.

    Also the fields whose values fit a role that was left empty, each with that role.
    """
    corrections = corrections_of(facts)
    numeric = {field.name: field for field in batch.fields if field.values.dtype.kind in "biuf"}
    inputs = _inputs(numeric, facts)
    done = {field.name: field for field in inputs}
    rest = [field for name, field in numeric.items() if name not in done]
    order = {name: index for index, name in enumerate(numeric)}
    proposals = [
        proposal
        for field in rest
        for main in _likeliest_inputs(field, inputs, order)
        for proposal in _proposals(Pairing(field, main, facts, numeric))
        if proposal.role is not Role.IDS
    ]
    chosen = _choose(proposals)
    for field in batch.fields:
        if choice := chosen.get(field.name):
            field = replace(field, role=choice.role, text=choice.text)
            done[field.name] = replace(field, axes=companion_axes(field, inputs[choice.text]))
        elif field.name not in done:
            done[field.name] = _bystander(field, inputs, corrections.roles)
    fields = tuple(corrections.with_axes(done[field.name]) for field in batch.fields)
    doubts = _doubts(proposals, chosen)
    if inputs and _may_be_a_lone_mask(inputs[0]):
        doubts[inputs[0].name] = Role.MASK
    if inputs and _may_be_scaled_ids(inputs[0], fields, facts):
        doubts[inputs[0].name] = Role.IDS
    return replace(batch, fields=fields), doubts


def _inputs(numeric: Mapping[str, Field], facts: Facts) -> list[Field]:
    """The main input, then each further text, with their roles and axes."""
    corrections, leading = corrections_of(facts), list(numeric.values())[:MOST_TEXTS]

    def rank(field: Field) -> tuple[float, int]:
        stated, score = corrections.roles.get(field.name), input_score(field, leading, facts)
        if stated:
            score = -NO if stated in (Role.IDS, Role.VALUES) and field.values.ndim else NO
        # Among flat parts, such as labels, tokens and offsets, the tokens are the most.
        return score, field.values.size if field.values.ndim == 1 else 0

    ranks = {name: rank(field) for name, field in numeric.items()}
    inputs: list[Field] = []
    for name in sorted(ranks, key=ranks.__getitem__, reverse=True):
        if ranks[name][0] <= 0 or len(inputs) == MOST_TEXTS:
            break
        field = numeric[name]
        offers = [p for main in inputs for p in _proposals(Pairing(field, main, facts, numeric))]
        if offers and max(offers, key=lambda offer: offer.score).role is not Role.IDS:
            continue
        others = [other for other in leading if other is not field]
        role = (
            Role.IDS if inputs else corrections.roles.get(name) or input_role(field, others, facts)
        )
        field = replace(field, role=role, text=len(inputs))
        is_like_main = inputs and inputs[0].values.ndim == field.values.ndim
        axes = inputs[0].axes if is_like_main else input_axes(field, others, facts)
        inputs.append(corrections.with_axes(replace(field, axes=axes)))
    return inputs


def _likeliest_inputs(
    field: Field, inputs: Sequence[Field], order: Mapping[str, int]
) -> list[Field]:
    """Those with a like name come first, then the nearest before it. The first wins a tie."""

    def distance(main: Field) -> tuple[int, int]:
        behind = (order[field.name] - order[main.name]) % len(order)
        return -shared_words(field.name, main.name), behind

    likeliest = sorted(inputs, key=distance)[:_MOST_PAIRINGS]
    # `completion_mask` is the mask of `completion_ids`, not a loss mask of the prompt.
    kin = [main for main in likeliest if shared_words(field.name, main.name)]
    return [main for main in kin if main.values.shape == field.values.shape] or likeliest


def _proposals(pair: Pairing) -> Iterator[Proposal]:
    name, text = pair.field.name, pair.main.text
    # `rejected_labels` goes with `rejected_input_ids`, in whichever role.
    kinship = shared_words(name, pair.main.name)
    if stated := corrections_of(pair.facts).roles.get(name):
        yield Proposal(100 + kinship + (pair.steps is not None), -NO, True, name, stated, text)
        return
    yield Proposal(other_score(pair) + kinship, 0, False, name, Role.OTHER, text)
    for role, fit_of, names in ROLE_TABLE:
        if (fit := fit_of(pair)) > NO:
            bonus = names.get(pair.named, 0) if pair.named else 0
            # Tags may be a feature, so they give way to a field that is plainly the labels.
            bonus -= HINT / 2 if bonus and names_tags(name) else 0
            yield Proposal(fit + bonus + kinship, fit, bonus > 0, name, role, text)


def _choose(proposals: Sequence[Proposal]) -> dict[str, Proposal]:
    chosen: dict[str, Proposal] = {}
    roles: set[tuple[int, Role]] = set()
    kinds: set[tuple[int, Role]] = set()
    for proposal in sorted(proposals, key=lambda proposal: -proposal.score):
        role, kind = (proposal.text, proposal.role), _kind_of(proposal)
        is_taken = role in roles if proposal.is_named else kind in kinds
        is_stated = proposal.fit == -NO
        if proposal.name in chosen or (is_taken and not is_stated and role[1] not in _REPEATABLE):
            continue
        chosen[proposal.name] = proposal
        roles.add(role)
        kinds.add(kind)
    return chosen


def _kind_of(proposal: Proposal) -> tuple[int, Role]:
    return proposal.text, _KINDS.get(proposal.role, proposal.role)


def _doubts(proposals: Sequence[Proposal], chosen: Mapping[str, Proposal]) -> dict[str, Role]:
    """Where a name outvoted the values, and no other field took their role."""
    taken = set(map(_kind_of, chosen.values()))
    # Taken for a loss mask, a spare copy of the padding mask would excuse padding in the loss.
    spare = [p.name for p in chosen.values() if p.role is Role.LOSS_MASK and not p.is_named]
    # A short tuple has little else to hold, but in a long one a hint is a mere guess.
    if len(chosen) >= _LONG_TUPLE:
        spare += [p.name for p in chosen.values() if not p.is_named and 0 < p.fit < LEAD]
    return dict.fromkeys(spare, Role.OTHER) | {
        rival.name: rival.role
        for rival in proposals
        if (choice := chosen[rival.name]).is_named and rival.text == choice.text
        if rival.fit >= LEAD and rival.fit > choice.fit and _kind_of(rival) not in taken
        # The name is all that can tell these, and a length may well repeat as a class does.
        if choice.role not in (Role.LOSS_MASK, Role.DECODER_MASK, Role.LENGTHS)
        or rival.fit == PROVED
        if choice.role is not Role.DECODER_IDS or rival.fit > EVIDENT
    }


def _may_be_a_lone_mask(main: Field) -> bool:
    is_told = role_by_name(main.name) is not None
    return not is_told and is_switch(main.values) and not is_uniform(main.values.ravel())


def _may_be_scaled_ids(main: Field, fields: Sequence[Field], facts: Facts) -> bool:
    """Floats of 0 and up, with no feature axis and with a mask, unless the facts say otherwise."""
    is_told = facts.task == "forecast" or facts.mask_value is not None
    if is_told or main.role is not Role.VALUES or main.name in corrections_of(facts).roles:
        return False
    has_mask = any(field.role in (Role.MASK, Role.PADDING_MASK) for field in fields)
    return has_mask and main.values.ndim == 2 and bool((main.values >= 0).all())


def _bystander(field: Field, inputs: Sequence[Field], stated: Mapping[str, Role]) -> Field:
    """A field of strings, or any field of a batch without inputs."""
    rank = field.values.ndim
    role, axes = Role.OTHER, filled((Axis.BATCH,), rank, Axis.OTHER)[:rank]
    if inputs:
        axes = companion_axes(replace(field, role=role), inputs[0])
    elif role_by_name(field.name) is Role.MASK and is_square(field.values):
        role, axes = Role.ATTENTION, (*axes[:-2], Axis.QUERY, Axis.KEY)
    return replace(field, role=stated.get(field.name, role), axes=axes)


def with_own_polarity(batch: Batch, facts: Facts) -> Batch:
    """The same batch, unless its padding mask is the opposite of what its role says."""
    main = input_field(batch)
    if main is None:
        return batch
    mask = step_field(batch.text_of(main), by_step(main).shape, Role.MASK, Role.PADDING_MASK)
    if mask is None or mask.name in corrections_of(facts).roles:
        return batch
    hides = marks_padding(by_step(mask) != 0, by_step(main), filler_of(main, facts))
    # A mask that is the same everywhere may as well belong to empty rows.
    if hides in (None, mask.role is Role.PADDING_MASK) or is_uniform(mask.values.ravel()):
        return batch
    turned = replace(mask, role=Role.PADDING_MASK if hides else Role.MASK)
    return replace(batch, fields=tuple(turned if f is mask else f for f in batch.fields))
