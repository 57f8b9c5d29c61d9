"""What checking found, for a terminal, a notebook, a test and a program."""

import dataclasses
import sys
import textwrap
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from batchlens.checks.excerpt import Excerpt, ShownRow
from batchlens.checks.rows import called, listed
from batchlens.checks.summary import TextSummary
from batchlens.core.batch import Role
from batchlens.core.finding import Finding, Severity, Skipped
from batchlens.core.measured import Measured
from batchlens.core.recipe.settings.facts import fact_text
from batchlens.core.wording import counted, encodable

_WIDTH = 96
_FROM_TOKENIZER = ("pad_id", "bos_id", "eos_id", "vocab_size")


@dataclass(repr=False, eq=False)
class Report:
    """In a test, `assert report.passed, report` shows the findings when it fails."""

    # The gravest first.
    findings: list[Finding]
    skipped: list[Skipped] = field(default_factory=list)
    # Such as "the first 200 of 1,200 batches (6,400 rows)".
    checked: str = ""
    # On what was not read.
    notes: list[str] = field(default_factory=list)
    inferred: Mapping[str, object] = field(default_factory=dict)
    excerpts: Mapping[str, Excerpt] = field(default_factory=dict)
    texts: list[TextSummary] = field(default_factory=list)
    # The names of the fields that no check read.
    unchecked: list[str] = field(default_factory=list)
    # The first row, as the model gets it.
    row: ShownRow | None = None
    # What the trainer and the model told, if there were any.
    measured: Measured = field(default_factory=Measured)

    def __post_init__(self) -> None:
        self.findings = sorted(self.findings, key=lambda f: list(Severity).index(f.severity))

    @property
    def failed(self) -> bool:
        """Whether there is an error or a warning. Notes never fail a check."""
        return any(finding.severity is not Severity.NOTE for finding in self.findings)

    @property
    def passed(self) -> bool:
        return not self.failed

    @property
    def codes(self) -> list[str]:
        return [finding.code for finding in self.findings]

    @property
    def roles(self) -> dict[str, Role]:
        """What each field was taken for."""
        return {name: role for text in self.texts for name, role in text.roles.items()}

    def __bool__(self) -> bool:
        # Otherwise `assert batchlens.check(loader)` could never fail.
        return self.passed

    def counts(self) -> str:
        """Such as "1 error, 2 notes"; empty without findings."""
        counts = Counter(finding.severity for finding in self.findings)
        return ", ".join(counted(count, severity) for severity, count in counts.items())

    def left_open(self) -> str:
        """Such as "3 checks skipped, 1 field unchecked"."""
        gaps = (self.skipped, "check", "skipped"), (self.unchecked, "field", "unchecked")
        return ", ".join(f"{counted(len(some), noun)} {how}" for some, noun, how in gaps if some)

    def headline(self) -> str:
        where = f" in {self.checked}" if self.checked else ""
        caveat = f"; {self.left_open()}" if self.left_open() and not self.findings else ""
        return f"{self.counts() or 'No findings'}{where}{caveat}."

    def account(self) -> list[tuple[str, str]]:
        """What was read as what and what was not, each line with its title."""
        lines = []
        for text in self.texts:
            roles = [f"{called(n)} as {r}" for n, r in text.roles.items() if r is not Role.OTHER]
            lines += [("Read", listed(roles))] if roles else []
            lines += [(text.name, str(text.sizes))] if text.sizes else []
        if self.unchecked:
            names = listed(list(map(called, self.unchecked)))
            lines.append(("Unchecked", f"{names} (set roles to have them checked)"))
        origins = {f"From {origin}": facts for origin, facts in self.measured.origins.items()}
        for title, facts in {**origins, "Inferred from the batches": self.inferred}.items():
            told = ", ".join(f"{name} = {fact_text(value)}" for name, value in facts.items())
            lines += [(title, told)] if told else []
        if self.measured.results:
            lines.append(("Measured", "; ".join(self.measured.results)))
        for need, codes in self.skipped_by_need().items():
            other_way = " or tokenizer" if need in _FROM_TOKENIZER else ""
            lines.append(("Skipped", f"{', '.join(codes)} (needs {need}{other_way})"))
        return lines

    def skipped_by_need(self) -> Mapping[str, Sequence[str]]:
        codes = defaultdict(list)
        for skipped in self.skipped:
            codes[skipped.needs].append(skipped.code)
        return codes

    def as_json(self) -> dict[str, Any]:
        return {
            "findings": [_as_json(finding) for finding in self.findings],
            "skipped": [dataclasses.asdict(skipped) for skipped in self.skipped],
            "checked": self.checked,
            "notes": self.notes,
            "inferred": dict(self.inferred),
            "known": self.measured.origins,
            "measured": self.measured.results,
            "roles": self.roles,
            "unchecked": self.unchecked,
            "sizes": {t.name: dataclasses.asdict(t.sizes) for t in self.texts if t.sizes},
        }

    def __str__(self) -> str:
        parts = [self.headline(), *map(self._paragraph, self.findings)]
        parts += [self.row.in_brief(_WIDTH)] if self.row else []
        closing = [_wrapped(f"{title}: {text}.", first_indent="") for title, text in self.account()]
        text = "\n\n".join(filter(None, [*parts, "\n".join([*closing, *self.notes])]))
        return encodable(text, getattr(sys.stdout, "encoding", None))

    __repr__ = __str__

    def _paragraph(self, finding: Finding) -> str:
        lines = [f"{finding.severity.upper()} {finding.code}", _wrapped(finding.message)]
        if excerpt := self.excerpts.get(finding.code):
            lines += ["", textwrap.indent(str(excerpt), "    "), ""]
        for title, text in (("Effect", finding.effect), ("Fix", finding.fix)):
            lines += [_wrapped(f"{title}: {text}")] if text else []
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        from batchlens.checks.markup import STYLE, excerpt_html, report_body

        grids = {code: excerpt_html(excerpt) for code, excerpt in self.excerpts.items()}
        body = report_body(self, [grids.get(code, "") for code in self.codes])
        return f'<style>{STYLE}</style><div class="batchlens">{body}</div>'


def _wrapped(text: str, first_indent: str = "  ") -> str:
    return textwrap.fill(
        text, _WIDTH, initial_indent=first_indent, subsequent_indent="  ", break_on_hyphens=False
    )


def _as_json(finding: Finding) -> dict[str, Any]:
    return {
        "code": finding.code,
        "severity": finding.severity,
        "message": finding.message,
        "effect": finding.effect,
        "fix": finding.fix,
        "places": [
            {name: value for name, value in vars(place).items() if value is not None}
            for place in finding.places
        ],
    }
