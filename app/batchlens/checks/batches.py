"""The one runner: every registered rule over a stream of batches."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from batchlens.checks.blocks import BatchStack, blocks_of, stacks_of
from batchlens.checks.excerpt import Excerpt, ShownRow, excerpt_at, shown_row
from batchlens.checks.registry import NOTE, RULES, Rule, load_rules
from batchlens.checks.report import Report
from batchlens.checks.rows import CheckedRows, Hit, Needs
from batchlens.checks.summary import Summary
from batchlens.checks.tally import Diagnosis, FaultTally, describe_place, rows_of
from batchlens.checks.tracker import RunInfo, Tracker, Verdict
from batchlens.core.arrays import Bools
from batchlens.core.batch import Batch, Role
from batchlens.core.batch.passage import read_row
from batchlens.core.batch.steps import Evidence
from batchlens.core.captured.facts import infer_from_padding
from batchlens.core.captured.interpretation import Interpretation
from batchlens.core.captured.item_runs import ItemRun
from batchlens.core.captured.roles import with_own_polarity
from batchlens.core.captured.sources import Sampling
from batchlens.core.finding import Finding, Place, Skipped
from batchlens.core.measured import Measured
from batchlens.core.runtime.progress import report_progress
from batchlens.core.wording import counted

_COLLATED = "the loader's batches, since a collator makes the padding and the labels"


class Checker:
    """Takes batches once and in order, and keeps none."""

    def __init__(
        self,
        interpretation: Interpretation,
        held_out: Sequence[Batch] | None = None,
        passes: Sequence[int] | None = None,
        held_out_sampling: Sampling | None = None,
        measured: Measured | None = None,
        ranks: Sequence[int] | None = None,
    ) -> None:
        self._interpretation = interpretation
        self._facts = interpretation.facts
        self._inferred = dict(interpretation.inferred)
        self._run = RunInfo(
            Sampling(interpretation.of_items),
            self._inferred,
            passes,
            partial(self._held_out_rows, held_out) if held_out else None,
            measured=measured or Measured(),
            ranks=ranks,
        )
        self._held_out_sampling = held_out_sampling or Sampling()
        self._held_out_count = len(held_out or ())
        self._rules = load_rules()
        checks = [(rule, check) for rule in self._rules for check in rule.checks]
        self._functions = [(rule, check) for rule, check in checks if not isinstance(check, type)]
        self._trackers: list[tuple[Rule, Tracker]] = [
            (rule, check(self._run)) for rule, check in checks if isinstance(check, type)
        ]
        self._tallies: dict[Rule, FaultTally] = defaultdict(FaultTally)
        self._needs: dict[str, str] = {}
        self._summary = Summary(interpretation.doubts)
        self._row: ShownRow | None = None
        self._measured_cells: dict[str, Excerpt | None] = {}

    def check(self, batches: Iterable[Batch | ItemRun], total: int | None = None) -> int:
        """`batches` are as `to_batch` makes them. Returns how many there were."""
        self.check_numbered(self._in_rows(batches, total), self._interpretation.with_roles)
        return self._run.batches

    def check_numbered(
        self, batches: Iterable[tuple[int, Batch]], with_roles: Callable[[Batch], Batch]
    ) -> None:
        taken, of_items = self._counted(batches), self._interpretation.of_items
        with np.errstate(all="ignore"):
            for block in blocks_of(taken, self._facts, with_roles, of_items=of_items):
                self._check_block(block)

    def _in_rows(
        self, parts: Iterable[Batch | ItemRun], total: int | None
    ) -> Iterator[tuple[int, Batch]]:
        """A run of items is checked on the way, since it needs no others to fill a block."""
        reading, numbers = self._interpretation, range(0)
        for part in parts:
            report_progress("Checking", numbers.stop / total if total else None)
            count, first = (part.count, part.item(0)) if isinstance(part, ItemRun) else (1, part)
            numbers = range(numbers.stop, numbers.stop + count)
            if reading.of_items:
                for _, tracker in self._trackers:
                    tracker.add_items(numbers, first)
            if isinstance(part, Batch):
                yield numbers.start, reading.in_rows(part)
                continue
            for block in stacks_of(part, numbers.start, reading.with_roles, self._facts):
                report_progress("Checking", block.numbers[0] / total if total else None)
                self._run.batches += len(block.numbers)
                self._check_block(block)

    def _counted(self, batches: Iterable[tuple[int, Batch]]) -> Iterator[tuple[int, Batch]]:
        for number, batch in batches:
            # A recorded batch that was dropped or damaged keeps its number, but has no fields.
            if batch.fields or self._interpretation.of_items:
                self._run.batches += 1
                yield number, batch

    def _held_out_rows(self, batches: Iterable[Batch]) -> Iterator[CheckedRows]:
        for block in blocks_of(enumerate(batches), None, self._interpretation.with_roles):
            report_progress("Checking the held-out data")
            yield self._texts(block)[0]

    def _texts(self, block: BatchStack) -> list[CheckedRows]:
        whole, lexicon = block.stacked(self._facts), self._interpretation.lexicon
        return [CheckedRows(block, whole, text, self._facts, lexicon) for text in whole.texts()]

    def _learn_from(self, rows: CheckedRows) -> bool:
        """The first batches may have had no padding, or no end token, to infer from."""
        if rows.is_built or rows.ids is None or rows.evidence is not Evidence.MASK:
            return False
        if self._facts.pad_id is not None and self._facts.eos_id:
            return False
        padded = rows.present & ~rows.attended
        if found := infer_from_padding(rows.ids, rows.attended, padded, self._facts):
            self._inferred.update(found)
            self._facts = replace(self._facts, **found)
            self._needs = {code: need for code, need in self._needs.items() if need not in found}
        return bool(found)

    def _check_block(self, block: BatchStack) -> None:
        texts = self._texts(block)
        if self._learn_from(texts[0]):
            texts = self._texts(block)
        outcomes = [(rows, *outcome) for rows in texts for outcome in self._outcomes(rows)]
        is_suspect = any(isinstance(o, Hit) or o.is_suspect for _, _, o in outcomes)
        if is_suspect and (batches := self._to_check_again(block)):
            numbered = zip(block.numbers, batches, strict=True)
            for part in blocks_of(numbered, None, of_items=block.of_items):
                self._check_block(part)
            return
        self._run.rows += texts[0].count
        self._summary.add(texts)
        self._keep_cells(block)
        struck: dict[int, dict[str, Bools]] = defaultdict(dict)
        for rows, rule, outcome in outcomes:
            if isinstance(outcome, Needs):
                self._needs.setdefault(rule.code, outcome.what)
            else:
                self._count(rows, rule, outcome, struck[rows.count])
        for _, tracker in self._trackers:
            tracker.add_texts(texts)

    def _keep_cells(self, block: BatchStack) -> None:
        """Those that the report shows: the first row, and where the model showed a fault."""
        batch, number, lexicon = block.batches[0], block.numbers[0], self._interpretation.lexicon
        if self._row is None or number < (self._row.place.batch or 0):
            passages = read_row(batch, 0, self._facts, lexicon)
            place, is_item = Place(number, row=0), self._interpretation.of_items
            self._row = shown_row(batch, place, passages, lexicon, is_item=is_item) or self._row
        for code, fault in self._run.measured.faults.items():
            if fault.place.batch in block.numbers:
                batch = block.batches[block.numbers.index(fault.place.batch)]
                self._measured_cells[code] = excerpt_at(batch, fault.place, lexicon)

    def _outcomes(self, rows: CheckedRows) -> Iterator[tuple[Rule, Hit | Needs]]:
        lacks_collation = self._interpretation.of_items and rows.ids is not None
        for rule, check in self._functions:
            result = check(rows)
            for outcome in [result] if isinstance(result, Hit | Needs) else result or ():
                if isinstance(outcome, Needs) or outcome.cells is None or outcome.cells.any():
                    yield rule, outcome
            if rule.needs_collation and lacks_collation:
                self._needs[rule.code] = _COLLATED
            elif rule.needs_collation and rows.input is None and rows.fields(Role.IDS):
                yield rule, Needs("token ids of shape (batch, length)")

    def _to_check_again(self, block: BatchStack) -> list[Batch] | None:
        """The block's batches, if a shortcut that is safe for healthy ones may have misled."""
        # Roles are guessed once, so one batch with its mask inverted first shows as other faults.
        batches = list(block.batches)
        turned = [with_own_polarity(batch, self._facts) for batch in batches]
        is_turned = any(new is not old for new, old in zip(turned, batches, strict=True))
        # Widened rows can be cleared, but only the rows as they came can be accused.
        return turned if is_turned or block.widens else None

    def _count(self, rows: CheckedRows, rule: Rule, hit: Hit, struck: dict[str, Bools]) -> None:
        before = struck.get(rule.code, np.zeros(rows.count, bool))
        passed_over = before.copy()
        for cause in rule.explained_by:
            passed_over |= struck.get(cause, False)
        self._tallies[rule].add(rows, hit, passed_over)
        if hit.severity is not NOTE:
            struck[rule.code] = before | rows_of(hit, rows.count)

    def report(self, sampling: Sampling, known: Sequence[Finding] = ()) -> Report:
        """`known` are findings from elsewhere, which silence those that they explain."""
        run, held_out = self._run, self._held_out_sampling
        run.sampling = sampling
        run.is_held_out_whole = not held_out.is_partial
        found, needs = self._found({finding.code for finding in known})
        findings = [*known, *(found[rule].finding(rule) for rule in self._rules if rule in found)]
        failing = {finding.code for finding in findings if finding.severity is not NOTE}
        rows = "" if sampling.of_items else f" ({counted(run.rows, 'row')})"
        is_limited = sampling.is_partial and not sampling.has_holes
        notes = ["Pass a larger limit to check more."] if is_limited else []
        if held_out.is_partial:
            part = held_out.phrase(self._held_out_count)
            notes.append(f"Of the held-out data, only {part} could be compared.")
        return Report(
            findings,
            [Skipped(code, needs[code]) for code in sorted(needs.keys() - failing)],
            checked=sampling.phrase(run.batches) + rows,
            notes=[*notes, *run.measured.notes],
            measured=run.measured,
            inferred=self._inferred,
            excerpts={rule.code: each.excerpt for rule, each in found.items() if each.excerpt},
            texts=self._summary.texts(),
            unchecked=self._summary.unchecked(),
            row=self._row,
        )

    def _found(self, known: set[str]) -> tuple[dict[Rule, Diagnosis], dict[str, str]]:
        """One finding for each cause, and what the undecided checks need."""
        run, needs = self._run, dict(self._needs)
        found = {
            rule: diagnosis
            for rule, tally in self._tallies.items()
            if known.isdisjoint(rule.explained_by) and rule.code not in run.measured.cleared
            if (diagnosis := tally.counted_in(run.rows, run.batches, run.unit))
        }
        for rule in self._rules:
            for verdict in filter(None, self._verdicts(rule)):
                if isinstance(verdict, Needs):
                    needs[rule.code] = verdict.what
                    continue
                own = verdict.rule or rule
                if (known | {cause.code for cause in found}).isdisjoint(own.explained_by):
                    found[own] = verdict
        for rule in [rule for rule in found if rule.rivals]:
            rivals = [
                each for each in (*(RULES[code] for code in rule.rivals), rule) if each in found
            ]
            for loser in sorted(rivals, key=lambda each: -found[each].rows)[1:]:
                del found[loser]
        return {rule: each for rule, each in found.items() if rule.code not in known}, needs

    def _verdicts(self, rule: Rule) -> Iterator[Verdict]:
        with np.errstate(all="ignore"):
            verdicts = [tracker.conclude() for own, tracker in self._trackers if own is rule]
        yield from verdicts
        measured = self._run.measured
        if fault := measured.faults.get(rule.code):
            message = f"{fault.statement}; measured at {describe_place(fault.place)}."
            yield Diagnosis(message, [fault.place], self._measured_cells.get(rule.code))
        elif need := measured.needs.get(rule.code):
            yield Needs(need)
