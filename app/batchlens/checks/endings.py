"""Whether texts end in an end token, which only all the rows together can tell."""

from collections import Counter, defaultdict

import numpy as np

from batchlens.checks.rows import Hit, Rows
from batchlens.checks.tally import Tally
from batchlens.checks.tracker import Tracker, Verdict
from batchlens.core.arrays import Bools
from batchlens.core.finding import Skipped
from batchlens.core.opened.borders import document_starts
from batchlens.core.opened.steps import any_within, extent, moved
from batchlens.core.wording import counted

# This many full rows beside one short last row are a stream cut into chunks.
_CHUNKS = 4
# Rows that come in this many widths were not cut to a fixed one.
_FREE_WIDTHS = 3


class Endings(Tracker):
    """A row is uncut if it is padded, ends a packed document, or is narrower than other rows."""

    def start(self) -> None:
        self._uncut_with_end = 0
        self._uncut_without = Tally()
        self._widths: set[int] = set()
        self._full_with_end: Counter[int] = Counter()
        self._full_without: dict[int, Tally] = defaultdict(Tally)
        self._last_row = (-1, -1)
        self._is_causal = False
        self._needs: str | None = None

    def add(self, rows: Rows) -> None:
        labels, task = rows.causal_labels, rows.facts.task
        if rows.ids is None or task == "generation":
            return
        if not rows.facts.eos_id or "eos_id" in self.run.inferred:
            self._needs = "eos_id" if labels and not rows.facts.eos_id else None
            return
        self._is_causal |= labels is not None
        _, end = extent(rows.real)
        if labels is None:
            judged, has_end = end > 0, any_within(rows.is_end(rows.ids) & rows.real, 1)
        else:
            judged = labels.trained.any(1) & (rows.lengths > labels.shift)
            targets = rows.is_end(labels.values) & labels.trained
            if rows.facts.bos_id in rows.facts.eos_id and not labels.offset:
                targets &= moved(rows.real, -1)  # as a row's first token it is a start
            has_end = any_within(targets, 1)
        uncut = rows.real.sum(1) < rows.widths
        if not has_end.all() and (starts := document_starts(rows.batch, rows.facts)) is not None:
            uncut |= starts.any(1)
        self._uncut_with_end += int(has_end[uncut].sum())
        self._widths.update(np.unique(rows.widths).tolist())
        self._full_with_end.update(rows.widths[has_end & ~uncut].tolist())
        self._last_row = max(self._last_row, (rows.block.numbers[-1], rows.batch_size - 1))
        lacking = judged & ~has_end
        if lacking.any():
            last_steps = np.arange(rows.width) == end[:, None] - 1
            self._count(rows, self._uncut_without, "eos-missing", last_steps, lacking & uncut)
            for width in np.unique(rows.widths[lacking & ~uncut]).tolist():
                full = lacking & ~uncut & (rows.widths == width)
                self._count(rows, self._full_without[width], "eos-truncated", last_steps, full)

    def _count(self, rows: Rows, tally: Tally, code: str, cells: Bools, struck: Bools) -> None:
        token = rows.token(rows.facts.eos_id[0])
        tally.add(rows, Hit(code, rows.name, cells & struck[:, None], f"the end token ({token})"))

    def conclude(self) -> Verdict:
        if self._needs:
            return Skipped("eos-missing", self._needs)
        missing, cut, with_end = self._uncut_without, Tally(), self._uncut_with_end
        widths = self._widths
        for width in widths:
            is_uncut = len(widths) >= _FREE_WIDTHS and width < max(widths)
            with_end += self._full_with_end[width] * is_uncut
            (missing if is_uncut else cut).absorb(self._full_without[width])
        if missing.hit and self._is_causal and not with_end:
            place = missing.places[0]
            is_last_chunk = missing.rows == 1 and (place.batch, place.row) == self._last_row
            if is_last_chunk and cut.rows + self._full_with_end.total() >= _CHUNKS:
                return None
            uncut = counted(missing.rows, "uncut row")
            statement = f"The labels lack {missing.hit.what} in {missing.rows:,} of {uncut}"
            return missing.verdict(statement, self.run.unit, "eos-missing")
        if cut.hit and with_end and not missing.rows:
            often = f"{cut.rows:,} of {counted(self.run.rows, 'row')}"
            return cut.verdict(f"Cutting took {cut.hit.what} from {often}", self.run.unit)
        return None
