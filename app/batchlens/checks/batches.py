"""Running every check over a stream of batches."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from batchlens.checks.blocks import BatchStack, blocks_of
from batchlens.checks.catalogue import CATALOGUE
from batchlens.checks.report import Report
from batchlens.checks.rows import CheckedRows, Hit, Outcome
from batchlens.checks.rules import masks, packing, shapes, targets, tokens, values
from batchlens.checks.rules.endings import DecoderEndings, Endings
from batchlens.checks.rules.forecasts import TargetInInput
from batchlens.checks.rules.leaks import SplitLeak
from batchlens.checks.rules.order import DuplicateRows, PoorlyShuffled
from batchlens.checks.rules.scaling import ScalerLeak
from batchlens.checks.tally import Diagnosis, FaultTally, diagnosis_of, rows_of
from batchlens.checks.tracker import RunInfo, Verdict
from batchlens.core.arrays import Bools
from batchlens.core.batch import Batch
from batchlens.core.batch.field_names import streams_of
from batchlens.core.batch.steps import Evidence
from batchlens.core.captured.facts import infer_from_padding
from batchlens.core.captured.interpretation import Interpretation
from batchlens.core.captured.roles import with_own_polarity
from batchlens.core.captured.sources import Sampling
from batchlens.core.finding import Severity, Skipped
from batchlens.core.runtime.progress import report_progress
from batchlens.core.wording import counted

# In the catalogue's order, so that a cause is found before what it explains.
_CHECKS: tuple[Callable[[CheckedRows], Outcome | Sequence[Hit]], ...] = (
    shapes.ragged,
    shapes.axes_swapped,
    shapes.missing_feature_axis,
    tokens.ids_not_integer,
    tokens.id_out_of_range,
    masks.float_mask_added,
    masks.mask_inverted,
    masks.empty_row,
    masks.pad_id_in_text,
    masks.padding_attended,
    masks.length_mismatch,
    tokens.double_bos,
    targets.labels_misaligned,
    targets.labels_of_another_text,
    targets.label_shift,
    targets.no_targets,
    targets.padding_in_loss,
    targets.eos_not_trained,
    tokens.right_padded_generation,
    tokens.positions_count_padding,
    packing.bad_boundaries,
    packing.packing_mismatch,
    values.non_finite,
    values.mask_value_collision,
    values.float32_collapse,
)
# Roles are guessed once, so this is how one batch with its mask inverted first shows.
_SIGNS_OF_INVERSION = {"empty-row", "padding-attended", "mask-inverted"}
_TRACKERS = (
    Endings,
    DecoderEndings,
    TargetInInput,
    DuplicateRows,
    PoorlyShuffled,
    SplitLeak,
    ScalerLeak,
)


class Checker:
    """Takes batches as `to_batch` makes them, once and in order, and keeps none."""

    def __init__(
        self,
        interpretation: Interpretation,
        held_out: Sequence[Batch] | None = None,
        passes: Sequence[int] | None = None,
        held_out_sampling: Sampling | None = None,
    ) -> None:
        self._interpretation = interpretation
        self._facts = interpretation.facts
        self._inferred = dict(interpretation.inferred)
        self._run = RunInfo(
            Sampling(interpretation.of_items),
            self._inferred,
            passes,
            (lambda: self._held_out_rows(held_out)) if held_out else None,
            held_out_sampling or Sampling(),
        )
        self._held_out_count = len(held_out or ())
        self._trackers = [tracker(self._run) for tracker in _TRACKERS]
        self._structures = shapes.ItemStructures()
        self._tallies: dict[str, FaultTally] = defaultdict(FaultTally)
        self._skipped: dict[str, Skipped] = {}

    def check(self, batches: Iterable[Batch], total: int | None = None) -> int:
        """Returns how many there were."""
        with np.errstate(all="ignore"):
            for block in blocks_of(enumerate(self._interpreted(batches, total)), self._facts):
                self._check_block(block)
        return self._run.batches

    def _interpreted(self, batches: Iterable[Batch], total: int | None) -> Iterator[Batch]:
        for number, batch in enumerate(batches):
            report_progress("Checking", number / total if total else None)
            self._run.batches += 1
            if self._interpretation.of_items:
                self._structures.add(number, batch)
            yield self._interpretation.apply(batch)

    def _held_out_rows(self, batches: Sequence[Batch]) -> Iterator[CheckedRows]:
        for block in blocks_of(enumerate(map(self._interpretation.with_roles, batches)), None):
            report_progress("Checking the held-out data")
            yield self._streams(block)[0]

    def _streams(self, block: BatchStack) -> list[CheckedRows]:
        """The rows of each of the block's inputs."""
        whole, lexicon = block.stacked(self._facts), self._interpretation.lexicon
        return [
            CheckedRows(
                block, whole, Batch(tuple(whole.fields[i] for i in stream)), self._facts, lexicon
            )
            for stream in streams_of([field.name for field in whole.fields])
        ]

    def _learn_from(self, rows: CheckedRows) -> bool:
        """The first batches may have had no padding, or no end token, to infer from."""
        if rows.ids is None or rows.evidence is not Evidence.MASK:
            return False
        if found := infer_from_padding(rows.ids, rows.attended, self._facts):
            self._inferred.update(found)
            self._facts = replace(self._facts, **found)
            self._skipped = {c: s for c, s in self._skipped.items() if s.needs not in found}
        return bool(found)

    def _check_block(self, block: BatchStack) -> None:
        streams = self._streams(block)
        if self._learn_from(streams[0]):
            streams = self._streams(block)
        outcomes = [(rows, outcome) for rows in streams for outcome in _outcomes(rows)]
        if (
            batches := self._to_check_again(block, [outcome for _, outcome in outcomes])
        ) is not None:
            for part in blocks_of(zip(block.numbers, batches, strict=True), None):
                self._check_block(part)
            return
        self._run.rows += streams[0].count
        struck: dict[int, dict[str, Bools]] = defaultdict(dict)
        for rows, outcome in outcomes:
            if isinstance(outcome, Skipped):
                self._skipped.setdefault(outcome.code, outcome)
            else:
                self._count(rows, outcome, struck[rows.count])
        for tracker in self._trackers:
            tracker.add(streams[0])

    def _to_check_again(
        self, block: BatchStack, outcomes: list[Hit | Skipped]
    ) -> list[Batch] | None:
        """The block's batches, if a shortcut that is safe for healthy ones may have misled."""
        suspects = {
            o.code for o in outcomes if isinstance(o, Hit) or o == targets.LABELS_ON_PADDING
        }
        if suspects & _SIGNS_OF_INVERSION:
            turned = [with_own_polarity(batch, self._facts) for batch in block.batches]
            if any(new is not old for new, old in zip(turned, block.batches, strict=True)):
                return turned
        # Widened rows can be cleared, but only the rows as they came can be accused.
        return block.batches if suspects and block.widths is not None else None

    def _count(self, rows: CheckedRows, hit: Hit, struck: dict[str, Bools]) -> None:
        if self._interpretation.of_items and hit.code == "axes-swapped":
            return
        before = struck.get(hit.code, np.zeros(rows.count, bool))
        passed_over = before.copy()
        for cause in CATALOGUE[hit.code].explained_by:
            passed_over |= struck.get(cause, False)
        self._tallies[hit.code].add(rows, hit, passed_over)
        struck[hit.code] = before | (rows_of(hit, rows.count) & ~passed_over)

    def report(self, sampling: Sampling) -> Report:
        run, held_out = self._run, self._run.held_out_sampling
        run.sampling = sampling
        found = {
            code: tally.counted_in(run.rows, run.batches, run.unit)
            for code, tally in self._tallies.items()
            if tally.hit
        }
        skipped = dict(self._skipped)
        for verdict in self._verdicts():
            if isinstance(verdict, Skipped):
                skipped[verdict.code] = verdict
            elif verdict and not found.keys() & CATALOGUE[verdict.finding.code].explained_by:
                found[verdict.finding.code] = verdict
        ordered: list[Diagnosis] = [found[code] for code in CATALOGUE if code in found]
        failing = {d.finding.code for d in ordered if d.finding.severity is not Severity.NOTE}
        rows = "" if sampling.of_items else f" ({counted(run.rows, 'row')})"
        return Report(
            [diagnosis.finding for diagnosis in ordered],
            [skipped[code] for code in CATALOGUE if code in skipped and code not in failing],
            checked=sampling.phrase(run.batches) + rows,
            is_partial=sampling.is_partial,
            held_out_part=held_out.phrase(self._held_out_count) if held_out.is_partial else "",
            inferred=self._inferred,
            excerpts={d.finding.code: d.excerpt for d in ordered if d.excerpt},
        )

    def _verdicts(self) -> Iterator[Verdict]:
        if self._run.sampling.lacks_length:
            yield diagnosis_of("no-length", "The dataset has __getitem__ but no __len__.")
        yield self._structures.conclude(self._run.batches)
        with np.errstate(all="ignore"):
            yield from [tracker.conclude() for tracker in self._trackers]


def _outcomes(rows: CheckedRows) -> Iterator[Hit | Skipped]:
    for check in _CHECKS:
        result = check(rows)
        for outcome in [result] if isinstance(result, Hit | Skipped) else result or ():
            if isinstance(outcome, Skipped) or outcome.cells is None or outcome.cells.any():
                yield outcome
