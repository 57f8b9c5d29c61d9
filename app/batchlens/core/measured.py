"""What was learned from the user's trainer and model, as plain data.

The model stays in the user's process. This is all that the checks and the window get of it.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field

from batchlens.core.finding import Place


@dataclass(frozen=True)
class MeasuredFault:
    # What moved and by how much, without the place.
    statement: str
    place: Place


@dataclass(frozen=True)
class Influence:
    """One experiment on one row. All are steps of the row, and spans are half-open."""

    changed: tuple[int, int]
    # The steps whose output was compared, and those of them that moved.
    watched: tuple[int, int]
    moved: tuple[int, ...]


@dataclass
class MeasuredRow:
    """Of the batch's first text. The model saw a cropped row, so some steps may be missing."""

    # By step: the loss, in nats, of predicting the token that stands there.
    losses: dict[int, float] = field(default_factory=dict)
    # By step: whether the training loss sends gradient to the output there.
    gets_gradient: dict[int, bool] = field(default_factory=dict)
    influences: list[Influence] = field(default_factory=list)


@dataclass
class Measured:
    # Where the facts came from, such as "the model's config", each with its facts.
    origins: dict[str, dict[str, object]] = field(default_factory=dict)
    # By the code of a finding: the fault, or what the experiment lacked.
    faults: dict[str, MeasuredFault] = field(default_factory=dict)
    needs: dict[str, str] = field(default_factory=dict)
    # The codes of findings that the tensors suggest and the model disproves.
    cleared: list[str] = field(default_factory=list)
    # Whether each output is meant to depend on earlier steps alone.
    is_causal: bool = False
    # What each experiment showed where it found no fault.
    results: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    # By the numbers of the batch and the row.
    rows: dict[tuple[int, int], MeasuredRow] = field(default_factory=dict)

    def learn(self, origin: str, facts: Mapping[str, object]) -> None:
        """Later facts overrule earlier ones. None stands for a fact that is not known."""
        known = {name: value for name, value in facts.items() if value is not None}
        for name in known:
            for earlier in self.origins.values():
                earlier.pop(name, None)
        self.origins.setdefault(origin, {}).update(known)

    @property
    def facts(self) -> dict[str, object]:
        return {name: value for facts in self.origins.values() for name, value in facts.items()}
