"""Features that were computed from later targets."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from batchlens.checks.leads import REACHES, Lead, find_leads
from batchlens.checks.rebuilt import RebuiltSeries
from batchlens.checks.registry import ERROR, NOTE, Rule, feed_rule
from batchlens.checks.rows import CheckedRows, Needs
from batchlens.checks.tally import Diagnosis
from batchlens.checks.tracker import Tracker, Verdict
from batchlens.checks.windows import MOST_TARGETS
from batchlens.core.arrays import Array, Ints
from batchlens.core.batch import Role
from batchlens.core.batch.features import NOT_KNOWN_AHEAD
from batchlens.core.errors import Remedy
from batchlens.core.finding import Finding, Place
from batchlens.core.recipe.settings.declaration import Kind
from batchlens.core.wording import counted

if TYPE_CHECKING:
    from batchlens.core.series.columns import NumericColumn
    from batchlens.core.series.feed import SeriesFeed
    from batchlens.core.series.timeline import Timeline

_MOST_NAMED = 3
# A file with no named target gets only a quick look.
_FEW_COLUMNS, _FIRST_ROWS, _SHORT_REACH = 8, 4096, 6
_IF_LAG = "Nothing is wrong if the second column is a lag of the first."

_FUTURE_IN_FEATURE = Rule(
    "future-in-feature",
    ERROR,
    effect="The model reads its answer from an input that will not exist when it forecasts.",
    fix="Compute the feature from earlier steps alone, or leave it out. An input that is known in "
    "advance may use only targets that are a whole horizon old.",
)
LOOK_AHEAD = Rule(
    "look-ahead",
    ERROR,
    effect="Those values will not exist when the model forecasts, so its score is too good.",
    fix="Use earlier rows alone: ffill for bfill and interpolation, trailing windows for centred "
    "ones, and statistics of the training rows for those of all rows. Name a column that really "
    "is known in advance with known=.",
)


def _statement(feature: object, target: object, lead: Lead) -> str:
    steps = counted(abs(lead.offset), "step")
    if lead.offset > 0:
        when = f"up to {steps} ahead (offset +{lead.offset})"
        return f"{feature} is computed from {target} {when}"
    when = f"{steps} earlier (offset {lead.offset})" if lead.offset else "at the same step"
    return f"{feature} is given over the horizon, but is computed from {target} {when}"


def _message(statements: list[str]) -> str:
    others = len(statements) - _MOST_NAMED
    more = f", and so on for {counted(others, 'more column')}" if others > 0 else ""
    return f"{'; '.join(statements[:_MOST_NAMED])}{more}."


@_FUTURE_IN_FEATURE
class FutureInFeature(Tracker):
    def start(self) -> None:
        self._is_forecast = False

    def add(self, rows: CheckedRows) -> None:
        # Batchlens's own batches come from a file, which is searched whole.
        if rows.block.batches[0].items is None and rows.facts.task in (None, "forecast"):
            self._is_forecast = rows.facts.task == "forecast"
            self.run.rebuilder.add(rows)

    def conclude(self) -> Verdict:
        if (series := self.run.rebuilder.series) is None:
            return None
        # Targets that continue no input might as well describe the window's own steps.
        takes_any = self._is_forecast and not series.is_target_repeated
        targets = {
            column: history[0] if history else column
            for column, history in series.histories.items()
            if history or takes_any
        }
        found: dict[int, str] = {}
        for column, source in list(targets.items())[-MOST_TARGETS:]:
            for feature, lead in _leads_in(series, source):
                names = series.columns[feature], series.columns[column]
                found.setdefault(feature, _statement(*names, lead))
        if found:
            field = series.columns[next(iter(found))].field
            return Diagnosis(_message(list(found.values())), [Place(0, field)])
        is_unread = self._is_forecast and series.histories and not targets
        return Needs("windows that overlap") if is_unread and series.input_columns > 1 else None


def _leads_in(series: RebuiltSeries, target: int) -> Iterator[tuple[int, Lead]]:
    own = {column for history in series.histories.values() for column in history}
    inputs = [column for column in range(series.input_columns) if column not in own]
    known = [
        index
        for index, column in enumerate(series.columns[series.input_columns :], series.input_columns)
        if column.role is Role.KNOWN and not column.name.endswith(NOT_KNOWN_AHEAD)
    ]
    for columns, allowed in ((inputs, 0), (known, -series.horizon)):
        columns = [c for c in columns if np.fmax.reduce(np.abs(np.diff(series.values[:, c]))) > 0]
        features = [series.values[:, column] for column in columns]
        leads = find_leads(series.values[:, target], series.edges, features, allowed)
        yield from ((columns[lead.feature], lead) for lead in leads)
        if leads:  # a known input is among the others too
            return


@feed_rule(Kind.SERIES, _FUTURE_IN_FEATURE.code)
def future_in_a_column(feed: "SeriesFeed") -> Finding | None:
    timeline, shape, fields = feed.timeline, feed.items.shape, feed.fields
    if shape is None or not feed.has_targets:
        return None
    targets, edges, reach = feed.targets.columns, timeline.edges, REACHES[0]
    inputs = [column for column in feed.inputs.columns if column not in targets]
    known = fields["x_future"].columns if "x_future" in fields else ()
    # Where every column is a target, a lead of one is just as much a lag of the other.
    is_open = not feed.recipe.columns.target and len(targets) <= _FEW_COLUMNS
    if is_open:
        edges, reach = np.unique(edges.clip(max=_FIRST_ROWS)), _SHORT_REACH
    found: dict[str, str] = {}
    is_proved = False
    for target in targets[:MOST_TARGETS]:
        others = [column for column in targets if is_open and column is not target]
        for columns, allowed in ((known, -shape.horizon), (inputs, 0), (others, 0)):
            if not columns:
                continue
            values = target[timeline.file_rows(np.arange(edges[-1]))]
            features = [_InTimeOrder(column, timeline) for column in columns]
            for lead in find_leads(values, edges, features, allowed, reach):
                name = columns[lead.feature].name
                found.setdefault(name, _statement(repr(name), repr(target.name), lead))
                is_proved |= columns is not others
    if not found:
        return None
    finding = _FUTURE_IN_FEATURE.finding(_message(list(found.values())))
    if not is_proved:
        return replace(
            finding, severity=NOTE, fix=f"Name what you forecast with --target. {_IF_LAG}"
        )
    changes = {
        setting: tuple(name for name in names if name not in found)
        for setting, names in (
            ("features", feed.inputs.names),
            ("known", feed.recipe.columns.known),
        )
        if not found.keys().isdisjoint(names)
    }
    can_drop = changes.get("features") != ()
    return replace(finding, remedy=Remedy("Leave it out", changes) if can_drop else None)


@dataclass(frozen=True)
class _InTimeOrder:
    column: "NumericColumn"
    timeline: "Timeline"

    def __getitem__(self, rows: Ints) -> Array:
        return self.column[self.timeline.file_rows(rows)]
