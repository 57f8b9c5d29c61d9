"""What is wrong with the values in the columns of a series."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import polars as pl

from batchlens.checks.registry import feed_rule
from batchlens.checks.rules.series_places import listed, places, places_as_read, series_named
from batchlens.core.arrays import Ints
from batchlens.core.errors import Remedy
from batchlens.core.finding import Finding, Place, Severity
from batchlens.core.recipe.settings.declaration import Kind
from batchlens.core.recipe.settings.series import code_text
from batchlens.core.series.categories import key_cells, word_columns
from batchlens.core.series.feed import SeriesFeed
from batchlens.core.series.rates import sample
from batchlens.core.series.table import Series
from batchlens.core.stretches import Stretches
from batchlens.core.wording import counted

_MOST_QUANTITIES = 50
# A series is lost where the spread of all is this many times its own.
_DWARFED = 50
_LETTERS_OF_A_NAME = 8


@feed_rule(Kind.SERIES, "unreadable-cells")
def unreadable(feed: SeriesFeed) -> Iterator[Finding]:
    used = {column.name for column in feed.used_columns}
    timeline = feed.prepared.as_read.timeline
    entries = [entry for entry in feed.notes.unreadable if len(entry.lines)]
    if not entries:
        return
    entries.sort(key=lambda entry: entry.column not in used)
    lines = np.concatenate([entry.lines for entry in entries])
    in_file = np.isin(timeline.series.lines, lines)
    if (feed.notes.across or feed.notes.file_column) and entries[
        0
    ].column in timeline.series.columns:
        # One line holds a whole series, or each file has a line of that number.
        in_file &= np.isnan(timeline.series.columns[entries[0].column])
    rows = np.flatnonzero(timeline.in_order(in_file))
    first = entries[0]
    where = f"line {first.lines[0]:,}" + (f" of {first.files[0]}" if first.files else "")
    example = f", such as {first.texts[0][:40]!r}" if first.texts else ""
    yield Finding(
        "unreadable-cells",
        Severity.WARNING if first.column in used or feed.recipe.columns.pivot else Severity.NOTE,
        f"{counted(len(lines), 'cell')} of {listed([entry.column for entry in entries])} "
        f"cannot be read{example} on {where}.",
        "They count as missing values.",
        "Correct the cells in the file, or choose what missing values do with --fill.",
        places_as_read(feed, rows) or (Place(line=int(first.lines[0])),),
    )


@feed_rule(Kind.SERIES, "missing-code")
def missing_codes(feed: SeriesFeed) -> Iterator[Finding]:
    """A warning for codes that reach the model, and a note for those found and kept from it."""
    fed: dict[str, list[float]] = {}
    found: dict[str, list[float]] = {}
    judged = {column.name for column in feed.used_columns} - feed.table.vouched_for
    for name, suspects in feed.table.suspects.items():
        column = feed.table.columns[name]
        for suspect in suspects:
            if suspect.code in column.codes:
                found.setdefault(name, []).append(suspect.code)
            # A column of one value is reported as constant.
            elif name in judged and np.ptp(column.range):
                fed.setdefault(name, []).append(suspect.code)
    if fed:
        what, rows = _codes_in(feed, fed)
        entries = [f"{name}={code_text(code)}" for name in fed for code in fed[name]]
        if feed.items.shape and feed.item_count and feed.timeline is feed.prepared.as_read.timeline:
            holds_code = Stretches.of_rows(rows).widened(before=feed.items.shape.span - 1)
            count = len(feed.starts.within(holds_code))
            what += (
                f". Such rows lie in {count:,} of {counted(feed.item_count, feed.items.noun[0])}"
            )
        yield Finding(
            "missing-code",
            Severity.WARNING,
            f'The model is fed what looks like a code for "no reading": {what}.',
            "It learns the code as a real reading, which also distorts the scaling.",
            f"If it is a code, use --missing={entries[0]}. "
            f"If it is a reading, use --missing={next(iter(fed))}=none.",
            places_as_read(feed, rows),
            Remedy("Treat it as missing", {"missing": (*feed.recipe.columns.missing, *entries)}),
        )
    if found:
        what, rows = _codes_in(feed, found)
        yield Finding(
            "missing-code",
            Severity.NOTE,
            f'Taken as a code for "no reading": {what}.',
            "These cells count as missing values. Other code that reads the file gets the number.",
            "If they are real readings, use --missing=none.",
            places_as_read(feed, rows),
        )


def _codes_in(feed: SeriesFeed, codes: dict[str, list[float]]) -> tuple[str, Ints]:
    """In words, and as rows."""
    timeline = feed.prepared.as_read.timeline
    has_code, cells = np.zeros(len(timeline.series), np.bool_), 0
    for name, own in codes.items():
        has_code |= (found := np.isin(feed.table.columns[name].as_read, own))
        cells += int(np.count_nonzero(found))
    rows = np.flatnonzero(timeline.in_order(has_code))
    numbers = " and ".join(dict.fromkeys(code_text(code) for own in codes.values() for code in own))
    where = f", first on {timeline.line_text(int(rows[0]))}" if len(rows) else ""
    return f"{numbers} in {counted(cells, 'cell')} of {listed(list(codes))}{where}", rows


@feed_rule(Kind.SERIES, "column-left-out")
def columns_left_out(feed: SeriesFeed) -> Iterator[Finding]:
    by_reason: dict[str, list[str]] = {}
    for name, reason in feed.columns_left_out().items():
        if name not in feed.notes.named_as_ids:
            by_reason.setdefault(reason, []).append(name)
    if not by_reason or feed.recipe.columns.features:
        return
    reasons = "; ".join(f"{listed(names)} ({reason})" for reason, names in by_reason.items())
    yield Finding(
        "column-left-out",
        Severity.NOTE,
        f"Left out of the features: {reasons}.",
        "The model does not see what is left out.",
        "Name the columns that you want with --features, --known or --static; words then become "
        "numbers. For one that is mostly empty, add --fill forward or mask.",
    )


@feed_rule(Kind.SERIES, "unlike-series")
def unlike_series(feed: SeriesFeed) -> Finding | None:
    """Long format looks like a few series whose sizes have nothing to do with one another."""
    timeline, columns = feed.timeline, feed.recipe.columns
    readings = [c for c in feed.inputs.columns if c.name in timeline.series.columns]
    if feed.scales_each_series or not 0 < len(readings) <= 3:
        return None
    series = timeline.series
    rows = sample(len(series))
    words = {name: _words_at(series, name, rows) for name in word_columns(series)}
    kinds = {name: one for name, one in words.items() if 1 < one.n_unique() <= _MOST_QUANTITIES}
    for found in kinds:
        # Quantities that are read in turn never share a time, so they are taken for one series.
        if found in series.labels and (len(readings) > 1 or not _alternates(series.labels[found])):
            continue
        key = _naming_quantity(found, kinds, series.key_names)
        names, kind_of = np.unique(kinds[key].to_numpy(), return_inverse=True)
        for column in readings:
            values = column[rows]
            by_kind = {
                str(name): values[(kind_of == i) & ~np.isnan(values)]
                for i, name in enumerate(names)
            }
            varying = {name: own for name, own in by_kind.items() if len(own) > 2 and np.ptp(own)}
            if len(varying) < 2:
                continue
            flat = min(varying, key=lambda name: varying[name].std())
            far = max(varying, key=lambda name: abs(varying[name].mean() - varying[flat].mean()))
            if varying[flat].std() * _DWARFED < np.nanstd(values):
                return Finding(
                    "unlike-series",
                    Severity.NOTE if columns.scale == "none" else Severity.WARNING,
                    f"{column.name!r} is about {varying[flat].mean():.4g} where {key!r} is "
                    f"{flat!r}, and about {varying[far].mean():.4g} where it is {far!r}.",
                    f"Under one scaler, {flat!r} is almost a flat line to the model.",
                    "If these are different quantities, make a column of each with "
                    "--pivot. If they are one quantity, use --scale-per-series.",
                    remedy=None
                    if columns.pivot
                    else Remedy(f"A column for each {key}", {"pivot": key}),
                )
    return None


def _words_at(series: Series, name: str, rows: Ints) -> pl.Series:
    if name in series.labels or series.groups is None:
        return series.labels[name].gather(rows).cast(pl.String).fill_null("")
    return pl.Series(key_cells(series, name)).gather(series.groups[rows])


def _alternates(words: pl.Series) -> bool:
    return bool(words.head(200).rle_id()[-1] > min(len(words), 200) / 2)


def _naming_quantity(found: str, kinds: Mapping[str, pl.Series], keys: Sequence[str]) -> str:
    """A unit or a code follows from the quantity, and has fewer letters than its name."""

    def settles(name: str, other: str) -> bool:
        pairs = pl.DataFrame({"name": kinds[name], "other": kinds[other]})
        return pairs.n_unique() == kinds[name].n_unique()

    def merit(name: str) -> tuple[int, float]:
        letters = kinds[name].unique().str.count_matches(r"\p{L}").clip(0, _LETTERS_OF_A_NAME)
        return len(letters), float(letters.sum())

    # A sensor's number settles its site too, and pivoting on it would merge the sites.
    sites = [
        key for key in keys if key in kinds and not (settles(found, key) or settles(key, found))
    ]
    alike = [n for n in kinds if settles(n, found) and not any(settles(n, one) for one in sites)]
    return max(alike, key=merit)


@feed_rule(Kind.SERIES, "shared-scaler")
def series_without_scaler(feed: SeriesFeed) -> Finding | None:
    split = feed.split
    new = np.flatnonzero(split.firsts[:, 0] == split.stops[:, 0])
    if not feed.scales_each_series or not len(new):
        return None
    return Finding(
        "shared-scaler",
        Severity.NOTE,
        f"There are no training rows in {series_named(feed.timeline, new)}.",
        "Such a series takes the scaler that is fitted on all the training rows together.",
        "Judge new series apart from the others.",
        places(feed.timeline, feed.timeline.edges[new]),
    )


@feed_rule(Kind.SERIES, "target-in-input")
def target_in_last_step(feed: SeriesFeed) -> Finding | None:
    is_now = feed.has_targets and not feed.recipe.windowing.horizon
    if not (both := [n for n in feed.targets.names if is_now and n in feed.inputs.names]):
        return None
    return Finding(
        "target-in-input",
        Severity.ERROR,
        f"With --horizon 0, y is the last step of the window, and x holds {listed(both)} too.",
        "The model can copy the answer, so it scores well and learns nothing.",
        "Leave the target out of --features, or use --horizon 1.",
        remedy=Remedy("Predict the next step", {"horizon": 1}),
    )


@feed_rule(Kind.SERIES, "constant-feature")
def constant_columns(feed: SeriesFeed) -> Iterator[Finding]:
    # They may change in the next file, and with them the model's shape would.
    meant = {
        *feed.prepared.use.calendar,
        *(feed.fields["static"].names if "static" in feed.fields else ()),
    }
    constant = {
        column.name: column.range[0]
        for column in feed.used_columns
        if column.name not in meant
        and np.ptp(column.range) == 0
        and len(column) - column.missing > 1
    }
    if not constant:
        return
    others = tuple(name for name in feed.inputs.names if name not in constant)
    can_leave_out = 0 < len(others) < len(feed.inputs.names)
    name, value = next(iter(constant.items()))
    yield Finding(
        "constant-feature",
        Severity.WARNING,
        f"{name!r} is {value:.6g} in every row."
        if len(constant) == 1
        else f"{listed(list(constant))} never change.",
        "A constant tells the model nothing, and dividing by its spread gives NaN in other code.",
        "Leave it out with --features, or check that the sensor worked.",
        places(feed.timeline, np.array([0])),
        Remedy("Leave out constant columns", {"features": others}) if can_leave_out else None,
    )
