"""Faults in rows that hold several documents."""

import numpy as np

from batchlens.checks.registry import ERROR, Rule
from batchlens.checks.rows import CheckedRows, Hit, Outcome, called
from batchlens.core.arrays import Ints
from batchlens.core.batch import Role
from batchlens.core.batch.documents import (
    PACKING_ROLES,
    borders_by_field,
    boundary_fault,
    boundary_lists,
    is_sentence_pair,
)
from batchlens.core.batch.steps import is_uniform


@Rule(
    "bad-boundaries",
    ERROR,
    effect="The attention kernel reads the wrong steps, or memory beyond the batch.",
    fix="Use 0 and then the running sum of the documents' lengths, taken after cutting.",
)
def bad_boundaries(rows: CheckedRows) -> Outcome:
    for index, field in enumerate(rows.fields(Role.BOUNDARIES)):
        if field.values.ndim > 2 or not field.values.size:
            continue
        lists = boundary_lists(field.values)
        is_per_row = len(lists) == rows.count
        capacity = rows.widths if is_per_row else rows.attended.size
        # The second list is that of the keys, which may include a cache of earlier steps.
        if rows.input is None or (index and rows.facts.task == "generation"):
            capacity = lists[:, -1]
        fault = boundary_fault(lists, capacity)
        if fault := fault or (_stops_short(rows, lists[:, -1]) if is_per_row else None):
            return Hit(field.name, None, f"{called(field.name)} {fault},")
    return None


def _stops_short(rows: CheckedRows, totals: Ints) -> str | None:
    """Steps after the last boundary are padding, unless they are trained on and differ."""
    if (labels := rows.causal_labels) is None:
        return None
    for row in np.flatnonzero(totals < rows.lengths):
        beyond = labels.trained[row] & rows.real[row] & (np.arange(rows.width) >= totals[row])
        if not is_uniform(labels.values[row, beyond]):
            return f"ends at {totals[row]}, before the text does"
    return None


@Rule(
    "packing-mismatch",
    ERROR,
    effect="Tokens attend across documents, or take their positions from the wrong one.",
    fix="Derive positions, boundaries, segments and the mask from one list of lengths.",
    explained_by=("bad-boundaries",),
)
def packing_mismatch(rows: CheckedRows) -> Outcome:
    if sum(field.role in PACKING_ROLES for field in rows.batch.fields) < 2:
        return None
    accounts = list(borders_by_field(rows.batch, rows.real))
    others = [account for account in accounts if not is_sentence_pair(account)]
    if len(others) < len(accounts) and not any((a.starts & a.covered).any() for a in others):
        return None
    for other in accounts[1:]:
        first = accounts[0]
        cells = (first.starts != other.starts) & first.covered & other.covered
        if cells.any():
            both = f"{called(other.field.name)} and {called(first.field.name)}"
            what = f"{both} disagree on where documents begin"
            return Hit(other.field.name, cells, what)
    return None
