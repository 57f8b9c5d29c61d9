"""What checking found, for a terminal, a notebook, a test and a program."""

import dataclasses
import textwrap
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from batchlens.checks.excerpt import Excerpt
from batchlens.core.finding import Finding, Severity, Skipped
from batchlens.core.recipe.settings.facts import fact_text
from batchlens.core.wording import counted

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
    is_partial: bool = False
    inferred: Mapping[str, object] = field(default_factory=dict)
    excerpts: Mapping[str, Excerpt] = field(default_factory=dict)
    # Such as "the first 200 of 900 batches"; empty if all the held-out data was used.
    held_out_part: str = ""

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

    def __bool__(self) -> bool:
        # Otherwise `assert batchlens.check(loader)` could never fail.
        return self.passed

    def headline(self) -> str:
        counts = Counter(finding.severity for finding in self.findings)
        found = ", ".join(counted(count, severity) for severity, count in counts.items())
        return f"{found or 'No findings'}{' in ' if self.checked else ''}{self.checked}."

    def footnotes(self) -> list[str]:
        notes = ["Pass a larger limit to check more."] if self.is_partial else []
        if self.held_out_part:
            notes.append(f"Of the held-out data, only {self.held_out_part} could be compared.")
        if self.inferred:
            facts = ", ".join(f"{name} = {fact_text(v)}" for name, v in self.inferred.items())
            notes.append(f"Inferred from the batches: {facts}.")
        return notes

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
            "inferred": dict(self.inferred),
        }

    def __str__(self) -> str:
        parts = [self.headline(), *map(self._paragraph, self.findings)]
        closing = self.footnotes()
        if self.skipped:
            closing.append("Skipped:")
        for need, codes in self.skipped_by_need().items():
            other_way = " or tokenizer" if need in _FROM_TOKENIZER else ""
            closing.append(_wrapped(f"{', '.join(codes)}: needs {need}{other_way}"))
        return "\n\n".join(filter(None, [*parts, "\n".join(closing)]))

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
        body = report_body(
            self.headline(),
            [(finding, grids.get(finding.code, "")) for finding in self.findings],
            self.footnotes(),
            self.skipped_by_need(),
        )
        return f'<style>{STYLE}</style><div class="batchlens">{body}</div>'


def _wrapped(text: str) -> str:
    return textwrap.fill(
        text, _WIDTH, initial_indent="  ", subsequent_indent="  ", break_on_hyphens=False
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
