"""Every finding that Batchlens knows. Each declares itself beside its function, under `rules/`.

    @Rule("double-bos", WARNING, effect="...", fix="...", explained_by=("padding-attended",))
    def double_bos(rows: CheckedRows) -> Outcome: ...

A function is given the rows of some batches, and a `Tracker` class sees them all before it
speaks. A `feed_rule` reads a corpus or a series whole, and words a finding that batches can have
too with that finding's `Rule`.
"""

import functools
import graphlib
import importlib
import pkgutil
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, TypeVar

from batchlens.checks import rules
from batchlens.core.finding import Finding, Place, Severity
from batchlens.core.recipe.settings.declaration import Kind

ERROR, WARNING, NOTE = Severity.ERROR, Severity.WARNING, Severity.NOTE
MOST_PLACES = 50
# Modules whose names start like this load Polars, so they wait for a feed of their kind.
_OWN_MODULES = {"corpus": Kind.TEXT, "series": Kind.SERIES, "tabular": Kind.TABULAR}

Check = TypeVar("Check", bound=Callable[..., Any])


@dataclass(frozen=True, eq=False)
class Rule:
    """A finding about batches. As a decorator, it takes on a function that looks for it."""

    code: str
    severity: Severity
    effect: str
    fix: str
    # It is silent where one of these was found, since that is its cause.
    explained_by: tuple[str, ...] = ()
    # These may have the same cause as it has, so only the one in the most rows is reported.
    rivals: tuple[str, ...] = ()
    # A collator makes the padding and the labels, so a dataset's items cannot clear it.
    needs_collation: bool = False
    checks: list[Callable[..., Any]] = field(default_factory=list)

    def __post_init__(self) -> None:
        RULES[self.code] = self

    def __call__(self, check: Check) -> Check:
        self.checks.append(check)
        return check

    def finding(self, message: str, places: Sequence[Place] = (), **changes: Any) -> Finding:
        """`changes` are to what the rule says, such as a `fix` for this very cause."""
        first = tuple(places[:MOST_PLACES])
        usual = Finding(self.code, self.severity, message, self.effect, self.fix, first)
        return replace(usual, **changes)


class FeedRule(NamedTuple):
    kind: Kind
    codes: tuple[str, ...]
    explained_by: tuple[str, ...]
    check: Callable[[Any], Iterable[Finding] | Finding | None]


RULES: dict[str, Rule] = {}
FEED_RULES: list[FeedRule] = []


def feed_rule(
    kind: Kind, *codes: str, explained_by: tuple[str, ...] = ()
) -> Callable[[Check], Check]:
    """For a function that takes a feed of this kind and gives findings with these codes."""

    def register(check: Check) -> Check:
        FEED_RULES.append(FeedRule(kind, codes, explained_by, check))
        return check

    return register


def load_rules(kind: Kind = Kind.BATCHES) -> list[Rule]:
    """Registers all that apply to this kind. Returns those about batches, causes first."""
    _import_rules(kind)
    causes = graphlib.TopologicalSorter({code: RULES[code].explained_by for code in sorted(RULES)})
    return [RULES[code] for code in causes.static_order() if code in RULES]


@functools.cache
def _import_rules(kind: Kind) -> None:
    for module in pkgutil.iter_modules(rules.__path__):
        if _OWN_MODULES.get(module.name.partition("_")[0], kind) is kind:
            importlib.import_module(f"{rules.__name__}.{module.name}")
