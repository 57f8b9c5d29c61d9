"""The Windows tab: the series with one window on it, its neighbours, its values and the ledger."""

from functools import partial

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QKeyEvent

from batchlens.core.batch.origin import Origin
from batchlens.core.finding import Place
from batchlens.core.series.feed import SeriesFeed
from batchlens.core.series.summary import explain_empty_series
from batchlens.core.series.timeline import Timeline
from batchlens.core.stretches import Stretches
from batchlens.export.literal import tensor_literal
from batchlens.gui.option_names import with_labels
from batchlens.gui.theme import theme
from batchlens.gui.views.parts import window_plot
from batchlens.gui.views.parts.window_controls import WindowControls
from batchlens.gui.views.parts.window_ledger import LedgerBar
from batchlens.gui.views.parts.window_overview import FoldBars, SeriesOverview
from batchlens.gui.views.parts.window_series import SeriesList
from batchlens.gui.views.parts.window_stack import WindowStack
from batchlens.gui.views.parts.window_values import ValuesTable
from batchlens.gui.views.view import View
from batchlens.gui.widgets.basics import label
from batchlens.gui.widgets.buttons import button
from batchlens.gui.widgets.keys import move_of
from batchlens.gui.widgets.layouts import Grown, clear, column, holder, row, splitter
from batchlens.gui.widgets.plot import SeriesPlot
from batchlens.gui.widgets.plot_bands import Band
from batchlens.state.document import Document
from batchlens.state.selection import Selection

# Below this many values, a thread would only make the plot flicker.
_PLOTTED_AT_ONCE = 300_000
_ROWS_AROUND_A_PLACE = 20


class WindowsView(View):
    _feed: SeriesFeed

    def __init__(self, document: Document) -> None:
        super().__init__(document)
        # Ahead of the selection while its batch is built, and apart from it if it is in none.
        self.item = 0
        self._curves: window_plot.Curves = {}
        self._group = 0
        # The timeline and series on the plot: while they stay, so does the zoom.
        self._plotted: tuple[Timeline, int] | None = None
        self._dropped: Stretches | None = None
        self._followed: Selection | None = None
        self._followed_place: Place | None = None
        # A row in another part, to go to once that part is on show.
        self._wanted_row: int | None = None
        self.plot = SeriesPlot()
        self.bar = WindowControls(self.plot, self._fit_window, self._show_lists)
        self.stack, self.table, self.ledger = WindowStack(self.plot), ValuesTable(), LedgerBar()
        self.overview = SeriesOverview(self.plot)
        self.folds, self.series = FoldBars(self.overview), SeriesList()
        self.controls = self.bar.buttons
        self.bar.item_asked.connect(self.go_to)
        self.series.group_chosen.connect(self._choose_series)
        self.folds.fold_asked.connect(self._choose_fold)
        self.plot.row_clicked.connect(self._go_to_click)
        self.plot.grip_dragged.connect(self._go_to_start)
        self.plot.grip_dropped.connect(lambda: self._show_item(self.item))
        self.plot.box.sigResized.connect(self._fit)
        self.overview.grip_dropped.connect(self._go_into_sight)
        self.stack.item_clicked.connect(self.go_to)
        self.table.chosen.connect(self._select_cell)
        self.ledger.reason_changed.connect(self._shade_reason)
        down, across = Qt.Orientation.Vertical, Qt.Orientation.Horizontal
        close_up = splitter(down, Grown(self.plot, 4), Grown(self.stack, 3))
        figures = column(close_up, column(self.overview, self.folds, spacing=0))
        self._lists = splitter(down, Grown(self.series, 2), Grown(self.table, 3))
        self.explanation, self._remedies = label(wrap=True), row()
        self._empty = holder(column(self.explanation, row(self._remedies, 1), margin=6))
        panes = splitter(across, Grown(figures, 7), Grown(self._lists, 3))
        panes.setCollapsible(1, True)
        self.lay_out(self.bar, Grown(panes), self._empty, self.ledger, focus=self.plot)

    def show_feed(self) -> None:
        feed = self.feed.narrowed(SeriesFeed)
        self._feed, self._followed, self.item = feed, None, 0
        self.stack.show_note("")
        self.bar.show_feed(feed)
        self.ledger.show_feed(feed)
        self.series.show_feed(feed)
        self._find_dropped()
        self._explain_if_empty()
        self.table.show_feed(feed)
        build = partial(window_plot.build_curves, feed, self._curves)
        if len(feed.timeline) * len(feed.used_columns) <= _PLOTTED_AT_ONCE:
            self._curves = build()
        elif not window_plot.has_curves(feed, self._curves):
            self.run(build, self._show_curves, "Preparing the plot", patience=0)
        self._show_series(min(self._group, feed.timeline.group_count - 1))
        if feed.item_count:
            self._show_item(self._selected_item() or 0)
        self._fit()

    def show_selection(self) -> None:
        document = self.document
        # A series without windows clears the selection, and stays on show.
        is_new = document.selection != self._followed and not (
            self.stack.note and document.selection.row is None
        )
        if is_new and (item := self._selected_item()) is not None:
            self._show_item(item)
        if document.place is not self._followed_place:
            self._show_place()
        self._followed, self._followed_place = document.selection, document.place
        wanted_row, self._wanted_row = self._wanted_row, None
        if wanted_row is not None:
            self._show_rows(wanted_row, wanted_row + 1)
            self._go_to_start(wanted_row)

    def copy_text(self) -> str | None:
        if not self._shows_item:
            return None
        fields = self._feed.gather(np.array([self.item])).fields
        return "\n".join(
            f"{one.name} = {tensor_literal(one.batch_first[0], one.dtype)}" for one in fields
        )

    def go_to(self, item: int) -> None:
        if self._feed.item_count:
            self._show_item(min(max(item, 0), self._feed.item_count - 1))
            selection = self.document.selection
            cell = {name: getattr(selection, name) for name in ("field", "step", "feature")}
            self.document.select_item(self.item, **cell)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if across := move_of(event)[1]:
            self.go_to(self.item + across)
        elif event.key() == Qt.Key.Key_Space:
            self.bar.toggle_play()
        else:
            super().keyPressEvent(event)

    @property
    def _shows_item(self) -> bool:
        return self._feed.item_count > 0 and not self.stack.note

    def _selected_item(self) -> int | None:
        batch = self.document.batch
        if batch is None or batch.items is None:
            return None
        return int(batch.items[self.document.selection.row or 0])

    def _selected_step(self) -> Origin | None:
        selection, batch = self.document.selection, self.document.batch
        if selection.step is None or batch is None:
            return None
        return self._feed.origin(batch, selection.row or 0, selection.step, selection.field)

    def _show_lists(self) -> None:
        feed = self._feed
        has_table = self.bar.values.isChecked() and feed.item_count > 0
        self.table.setVisible(has_table)
        self._lists.setVisible(has_table or feed.timeline.group_count > 1)

    def _explain_if_empty(self) -> None:
        empty = self._feed.why_empty()
        self._empty.setVisible(empty is not None)
        self.stack.setVisible(empty is None)
        self._show_lists()
        clear(self._remedies)
        if empty:
            self.explanation.setText(with_labels(str(empty)))
            for remedy in empty.remedies:
                change = partial(self.document.change, **remedy.changes)
                self._remedies.addWidget(button(remedy.label, change))

    def _show_curves(self, curves: window_plot.Curves) -> None:
        self._curves = curves
        self._show_series(self._group)
        self._fit()
        self._show_place()

    def _show_series(self, group: int) -> None:
        feed, timeline = self._feed, self._feed.timeline
        lanes = window_plot.lanes_of(feed, self._curves)
        keep_range = self._plotted == (timeline, group)
        # Of the user's zooms, only that to the whole series suits another series too.
        self.plot.is_zoomed &= keep_range or np.allclose(self.plot.range, self.plot.full_range, 0)
        self._group, self._plotted = group, (timeline, group) if lanes else None
        self.series.show_group(group)
        self.folds.show_folds(feed, group)
        self.plot.show_lanes(window_plot.axis_of(timeline, group), lanes, keep_range)
        self.overview.show_series(len(feed.items.split.names) > 1 and self.folds.isHidden())
        self._shade()

    def _fit(self) -> None:
        """Until the user zooms, the plot shows as much as suits the stack."""
        if not self.plot.lanes:
            return
        (left, right), whole = self.stack.best_range(), self.plot.full_range
        # Other series of the batch may be longer.
        self.plot.box.setLimits(xMax=whole[1] if self._feed.items.shape else right)
        self.overview.setVisible(right - left < whole[1] - whole[0] or not self.folds.isHidden())
        if not self.plot.is_zoomed:
            self.plot.set_range(left, right)

    def _show_rows(self, first: int, stop: int) -> None:
        group = self._feed.timeline.group_of(first)
        if group != self._group:
            self._show_series(group)
            self._fit()
        self.plot.keep_in_sight(first, stop)

    def _show_item(self, item: int) -> None:
        feed, selection, self.item = self._feed, self.document.selection, item
        rows = feed.rows_of(item)
        chosen = feed.readings_of(selection.field or "x").columns[selection.feature or 0]
        self.bar.show_item(feed, item)
        self.stack.show_item(feed, item, None if selection.feature is None else chosen)
        self.table.show_steps(rows)
        if origin := self._selected_step():
            self.table.mark(origin.row - rows.start, None if selection.feature is None else chosen)
        self._show_rows(rows.start, rows.stop)
        shown = self.plot.viewport
        # One that crosses a pause needs more room than the last.
        if self.plot.box.held is None and not shown.first <= rows.start < rows.stop <= shown.stop:
            self._fit()
        self._shade()

    def _show_place(self) -> None:
        place = self.document.place
        if place and place.series_rows:
            first, stop = place.series_rows
            self._show_rows(first, stop)
            self.plot.zoom_to(first - _ROWS_AROUND_A_PLACE, stop + _ROWS_AROUND_A_PLACE, 0)
        self._shade()

    def _shade(self) -> None:
        feed, finding = self._feed, self.document.finding
        bands, grip = window_plot.split_bands(feed.items.split, self._group), None
        places = sorted(p.series_rows for p in finding.places if p.series_rows) if finding else []
        found = Stretches(*np.array(places).T.copy()).widened() if places else None
        bands += [Band(rows, QColor(theme().error)) for rows in (self._dropped, found) if rows]
        self.overview.show_shades([*bands])
        rows = feed.rows_of(self.item) if self._shows_item else None
        if rows and feed.timeline.group_of(rows.start) == self._group:
            bands += window_plot.window_bands(feed, rows.start, rows.stop)
            if step := self._selected_step():
                bands.append(Band.region(step.row, step.row + 1, QColor(theme().muted)))
            grip = (rows.start, rows.stop) if feed.items.shape else None
        self.plot.show_bands(bands, grip)

    def _find_dropped(self) -> None:
        reason = self.ledger.reason
        self._dropped = self._feed.items.dropped_rows(reason) if reason else None

    def _shade_reason(self) -> None:
        self._find_dropped()
        if self._dropped and not self.plot.viewport.spans(self._dropped)[0].size:
            firsts, stops = self._dropped.firsts, self._dropped.stops
            nearest = min(int(np.searchsorted(firsts, self.plot.axis.first)), len(firsts) - 1)
            self._show_rows(int(firsts[nearest]), int(stops[nearest]))
        self._shade()

    def _go_to_click(self, clicked: int) -> None:
        """Centre a window on the row, in whichever part the row lies."""
        items = self._feed.items
        part = items.split.part_of(self._group, clicked)
        start = clicked - (items.shape.window // 2 if items.shape else 0)
        if part == self._feed.recipe.splitting.part or not items.counts[part]:
            self._go_to_start(start)
        else:
            self._wanted_row = max(start, self.plot.axis.first)
            self.document.change(part=part)

    def _go_into_sight(self) -> None:
        """Where no window is kept, the plot stays so that the reason can be seen."""
        shown, kept = self.plot.viewport, self._feed.items.ledger.kept_starts
        if np.ptp(kept.count_before(np.array([shown.first, shown.stop]))):
            self._go_to_click((shown.first + shown.stop) // 2)

    def _go_to_start(self, start: int) -> None:
        """The window of the plotted series that starts nearest to a row."""
        starts = self._feed.starts
        low, high = starts.count_before(np.array([self.plot.axis.first, self.plot.axis.stop]))
        if low < high:
            after = starts.count_before(start)
            near = np.clip([after - 1, after], low, high - 1)
            self.go_to(int(near[np.abs(starts[near] - start).argmin()]))

    def _choose_series(self, group: int) -> None:
        """Its first window, in another part if this one has none."""
        feed, items = self._feed, self._feed.items
        self._show_series(group)
        ends = feed.timeline.edges[group : group + 2]
        parts = [part for part in items.counts if np.ptp(items.starts(part).count_before(ends))]
        if np.ptp(feed.starts.count_before(ends)):
            self._go_to_start(int(ends[0]))
        elif parts:
            self._wanted_row = int(ends[0])
            self.document.change(part=parts[0])
        else:
            self.stack.show_note(explain_empty_series(feed.timeline, items, group))
            self.table.show_steps(range(ends[0], ends[0]))
            self.bar.number.clear()
            self.document.select(row=None, step=None)
            self._fit()
            self._shade()

    def _choose_fold(self, fold: int) -> None:
        self._wanted_row = self._feed.rows_of(self.item).start if self._shows_item else None
        self.document.change(fold=fold)

    def _select_cell(self, row: int, column: int) -> None:
        field, step, feature = self.table.cell_at(row, column)
        self.document.select_item(self.item, field=field, step=step, feature=feature)

    def _fit_window(self) -> None:
        self.plot.is_zoomed = False
        self._show_item(self.item)
        self._fit()
