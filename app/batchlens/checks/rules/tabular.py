"""What is wrong with a table of independent rows."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from batchlens.checks.registry import feed_rule
from batchlens.checks.rules.scaling import scaled_before_the_split
from batchlens.checks.rules.series_columns import (
    columns_left_out,
    constant_columns,
    missing_codes,
    unreadable,
)
from batchlens.checks.rules.series_places import listed, places
from batchlens.core.arrays import Ints
from batchlens.core.errors import Remedy
from batchlens.core.finding import Finding, Place, Severity
from batchlens.core.recipe.settings.declaration import Kind
from batchlens.core.series.rates import sample
from batchlens.core.series.tabular.feed import TabularFeed
from batchlens.core.series.windows import DropReason
from batchlens.core.wording import counted

_BEARABLE_LOSS = 0.25
_BEARABLE_COPIES = 0.02
_FEWEST_ROWS = 30
_MOST_COMPARED = 200


@feed_rule(Kind.TABULAR, "unreadable-cells", "missing-code", "column-left-out", "constant-feature")
def faults_in_columns(feed: TabularFeed) -> Iterator[Finding]:
    """As in a series, but there is no plot over time to show them on."""
    for check in (unreadable, missing_codes, constant_columns):
        for finding in check(feed):
            yield replace(finding, places=tuple(Place(line=one.line) for one in finding.places))
    fix = "Name the columns that you want with --features; words then become numbers."
    yield from (replace(finding, fix=fix) for finding in columns_left_out(feed))


feed_rule(Kind.TABULAR, "scaler-leak")(scaled_before_the_split)


@feed_rule(Kind.TABULAR, "no-label")
def no_label(feed: TabularFeed) -> Finding | None:
    if feed.label or feed.recipe.read_options.label_column:
        return None
    return Finding(
        "no-label",
        Severity.NOTE,
        "No column looks like a label, so the batches hold only x.",
        "If one of the features is the answer, the model is handed it.",
        "Name it with --label-column, or use --label-column none.",
    )


@feed_rule(Kind.TABULAR, "rows-lost")
def rows_lost(feed: TabularFeed) -> Iterator[Finding]:
    ledger = feed.items.ledger
    if empty := feed.why_empty():
        effect = "There is nothing to feed the model."
        yield Finding("rows-lost", Severity.ERROR, str(empty), effect, remedy=empty.remedies[0])
    elif lost := ledger.candidates - ledger.kept:
        worst = max(feed.used_columns, key=lambda column: column.missing)
        can_mask = bool(feed.inputs.unusable_rows)
        yield Finding(
            "rows-lost",
            Severity.WARNING if lost > _BEARABLE_LOSS * ledger.candidates else Severity.NOTE,
            f"{lost:,} of {counted(ledger.candidates, 'row')} lack a value and are dropped. "
            f"Most are in {worst.name!r} ({counted(worst.missing, 'cell')}).",
            "The model learns from, and is judged on, only the complete rows.",
            "Leave the worst columns out with --features, or use --fill mask. "
            "A row without its label is always dropped.",
            _lines(feed, ledger.dropped_starts(DropReason.MISSING).firsts),
            Remedy("Keep them with a mask", {"fill": "mask"}) if can_mask else None,
        )


@feed_rule(Kind.TABULAR, "uneven-split")
def uneven_split(feed: TabularFeed) -> Finding | None:
    """A file that is sorted by class, and split in file order."""
    names, parts = feed.class_names, feed.split.names
    if len(parts) == 1 or not names or feed.recipe.splitting.split_seed is not None:
        return None
    column = feed.fields["labels"].columns[0]
    labels = (column[np.asarray(feed.items.starts(part))].astype(np.int64) for part in parts)
    counts = np.array([np.bincount(own, minlength=len(names)) for own in labels])
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / max(counts.sum(), 1)
    # Both far beyond chance, and large enough to matter.
    is_short = (counts < expected / 2) & (expected - counts > 3 * np.sqrt(expected))
    if not is_short.any():
        return None
    part, label = divmod(int(np.argmax((expected - counts) * is_short)), len(names))
    return Finding(
        "uneven-split",
        Severity.WARNING,
        f"The {parts[part]} part has {counted(int(counts[part, label]), 'row')} of class "
        f"{names[label]!r}, where its share would be {expected[part, label]:,.0f}.",
        "The model is judged on another mix of classes than it is trained on.",
        "The split follows the order of the file. Deal the rows out at random with --split-seed 0.",
        remedy=Remedy("Split at random", {"split_seed": 0}),
    )


@feed_rule(Kind.TABULAR, "split-leak")
def copies_across_the_split(feed: TabularFeed) -> Finding | None:
    if len(feed.split.names) == 1:
        return None
    columns = feed.used_columns[:_MOST_COMPARED]
    kept = np.asarray(feed.items.ledger.kept_starts)
    cells = pl.DataFrame({str(i): column[kept] for i, column in enumerate(columns)})
    hashes, trains = cells.hash_rows(), feed.split.rows_of("train").flags(len(feed.timeline))[kept]
    held = kept[~trains]
    copied = held[hashes.filter(~trains).is_in(hashes.filter(trains).implode()).to_numpy()]
    if len(copied) <= _BEARABLE_COPIES * len(held):
        return None
    # Where the columns take few values, rows are the same by chance.
    if cells.select(pl.max_horizontal(pl.all().n_unique())).item() < hashes.n_unique() / 2:
        return None
    return Finding(
        "split-leak",
        Severity.WARNING,
        f"{len(copied):,} of {counted(len(held), 'held-out row')} are also in the training part.",
        "The held-out score measures memory, and will not hold on new data.",
        "Remove the repeated rows from the file.",
        _lines(feed, copied),
    )


@feed_rule(Kind.TABULAR, "target-in-input")
def label_among_features(feed: TabularFeed) -> Finding | None:
    """A feature with one value for each label and one label for each value, or a multiple of it."""
    if feed.label is None:
        return None
    rows = sample(len(feed.timeline))
    label, copies = feed.fields["labels"].columns[0][rows], []
    for column in feed.inputs.columns[:_MOST_COMPARED]:
        pairs = pl.DataFrame({"label": label, "feature": column[rows]}).drop_nans()
        labels, values = (one.n_unique() for one in pairs)
        if len(pairs) < _FEWEST_ROWS or not 1 < labels == values == pairs.n_unique():
            continue
        if labels <= len(pairs) / 5 or abs(np.corrcoef(pairs.to_numpy().T)[0, 1]) > 1 - 1e-12:
            copies.append(column.name)
    if not copies:
        return None
    others = tuple(name for name in feed.inputs.names if name not in copies)
    return Finding(
        "target-in-input",
        Severity.WARNING,
        f"x holds the label {feed.label!r} under another name: {listed(copies)}.",
        "The model can copy the answer, so it scores well and learns nothing.",
        "Leave it out with --features.",
        remedy=Remedy("Leave it out", {"features": others}) if others else None,
    )


def _lines(feed: TabularFeed, rows: Ints) -> tuple[Place, ...]:
    return tuple(Place(line=place.line) for place in places(feed.timeline, rows))
