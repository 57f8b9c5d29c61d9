"""The one place where readings of a table are weighed against each other.

A rule proposes a reading, with clues from 0 to 1. The best that scores enough wins, and a near tie
is a question to the user.
"""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from batchlens.core.errors import InputError, Remedy

Value = TypeVar("Value")

ENOUGH = 1.0
NEAR_TIE = 0.1
WEIGHTS = {
    # A rule found the reading possible, and left it to other clues to say how likely.
    "possible": 1.0,
    # The name of a column says that it is this, or that it is something else.
    "named": 1.0,
    "misnamed": -1.0,
    # It comes first among its like.
    "first": 0.3,
    # The separator.
    "even_rows": 2.0,
    "values_in_cells": 4.0,
    "header_fits": 1.2,
    "rare_in_cells": 0.6,
    # The header.
    "names_text": 30.0,
    "names_steps": 20.0,
    "above_data": 10.0,
    "distinct_cells": 1.0,
    "unit_cells": -0.9,
    "value_cells": -0.6,
    "names_time": 0.5,
    "like_data": -0.5,
    # The time.
    "spelled_as_date": 4.0,
    "never_changes": -3.0,
    "follows_calendar": 1.0,
    "sized_as_time": 0.25,
    "few_digits": -0.3,
    "ordered": 0.5,
    "even_steps": 0.25,
    "leading": 0.3,
    "detail": 1.0,
    "extra_parts": 0.15,
    "rare_part": -0.2,
    "columns_between": -0.15,
    # The columns that tell series apart.
    "ends_repeats": 5.0,
    "repeats_left": -1.0,
    "surplus_series": -0.5,
    "time_starts_again": 1.5,
    "read_in_turn": 1.0,
    "regular": 0.3,
    "words": 0.3,
}


@dataclass(frozen=True)
class Candidate(Generic[Value]):
    value: Value
    clues: Mapping[str, float]
    # The options that choose it. Without them it is never asked about: the earlier one wins a tie.
    answer: Remedy | None = None

    @property
    def score(self) -> float:
        return round(sum(WEIGHTS[clue] * float(size) for clue, size in self.clues.items()), 6)


def choose(
    proposals: Iterable[Candidate[Value]],
    doubt: str = "",
    outcome: Callable[[Value], Hashable] = id,
) -> Value | None:
    """`doubt` is the cause that a question gives. Readings of one `outcome` are no rivals."""
    ranked = sorted((p for p in proposals if p.score >= ENOUGH), key=lambda p: -p.score)
    if not ranked:
        return None
    tied = [p for p in ranked if p.answer and p.score > ranked[0].score - NEAR_TIE]
    if ranked[0].answer and len(tied) > 1:
        rivals: dict[Hashable, Candidate[Value]] = {}
        for proposal in tied:
            rivals.setdefault(outcome(proposal.value), proposal)
        answers = {p.answer.label: p.answer for p in rivals.values() if p.answer}
        if len(answers) > 1:
            raise question(doubt, list(answers.values())[:4])
    return ranked[0].value


def question(doubt: str, answers: Sequence[Remedy]) -> InputError:
    options = (
        f"--{name.replace('_', '-')} {_as_typed(value)}"
        for answer in answers
        for name, value in answer.changes.items()
    )
    return InputError(f"{doubt} Say which with {' or '.join(options)}.", answers)


def _as_typed(value: object) -> str:
    text = ",".join(value) if isinstance(value, tuple) else str(value)
    return text if text.replace("-", "").replace(",", "").isidentifier() else repr(text)
