"""The open data: its settings above the selected cell, beside its views above its findings."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QSplitter, QWidget

from batchlens.core.wording import printable
from batchlens.gui.panels.findings_panel import FindingsPanel
from batchlens.gui.panels.form import SettingsForm
from batchlens.gui.panels.recording_bar import RecordingBar
from batchlens.gui.panels.selection_panel import SelectionPanel
from batchlens.gui.tabs import ViewTabs
from batchlens.gui.widgets.basics import label, named
from batchlens.gui.widgets.layouts import Grown, column, holder, row, settings_pane
from batchlens.state.document import Document

# The reading settings are in the Source view, the probe's in the Probe view.
_SECTIONS = (
    "columns",
    "windowing",
    "tokenizing",
    "chatting",
    "vocabulary",
    "padding",
    "splitting",
    "ordering",
    "facts",
)
# Widths, in digits.
_SETTINGS_WIDTH, _LEAST_SETTINGS_WIDTH = 35, 29
# Facts have long labels, and values that say where they came from.
_LEAST_FACTS_WIDTH = 37


class Workspace(QSplitter):
    def __init__(self, document: Document) -> None:
        super().__init__()
        self._document = document
        self.form = SettingsForm(document, _SECTIONS, without=("roles", "axes"))
        self.settings = named(settings_pane(column(self.form, 1, margin=8)), "Settings")
        self.name = label(bold=True)
        self.trail = label(muted=True)
        for each in self.name, self.trail:
            each.setMinimumWidth(1)
        # The menus fill it, and it stands in for them during a presentation.
        self.presenter_buttons = row()
        self._presenter_bar = holder(self.presenter_buttons)
        self._presenter_bar.hide()
        extras = row(1, self._presenter_bar)
        extras.setContentsMargins(6, 0, 6, 0)
        self.trail_bar = holder(extras)
        self.tabs = ViewTabs(document)
        self.tabs.bar.add_at_end(holder(row(RecordingBar(document), 1, self.name, self.trail)))
        self.findings = FindingsPanel(document)
        self.selection = SelectionPanel(document)

        self.views = column(self.trail_bar, Grown(self.tabs), spacing=0)
        self.middle = QSplitter(Qt.Orientation.Vertical)
        _fill(self.middle, holder(self.views), self.findings, stretched=0)
        # The selected cell opens below the settings, where it cannot move the picture.
        self._side = QSplitter(Qt.Orientation.Vertical)
        _fill(self._side, self.settings, self.selection, stretched=0)
        _fill(self, self._side, self.middle, stretched=1)
        self._is_presenting = self._had_selection = False
        self._had_settings = self._follows_selection = True
        self.reset_layout()
        self.middle.splitterMoved.connect(lambda: setattr(self, "fits_findings", False))
        document.source_changed.connect(lambda: setattr(self, "_findings_height", 0))
        document.source_changed.connect(self._make_room_for_settings)
        document.feed_changed.connect(self._show_trail)
        document.feed_changed.connect(self._follow_selection)
        document.selection_changed.connect(self._follow_selection)
        document.report_changed.connect(self._fit_findings)
        self.selection.text.textChanged.connect(self._fit_cell)

    def reset_layout(self) -> None:
        self.findings.show()
        self._follows_selection = True
        self._show_side(not self._is_presenting, self._had_selection and not self._is_presenting)
        self._size_side()
        self.middle.setSizes([600, self.findings.sizeHint().height()])
        # The findings take the room that they need, until the user drags their edge.
        self.fits_findings, self._findings_height = True, 0
        self._fit_findings()

    def toggle(self, panel: QWidget) -> None:
        is_wanted = panel.isHidden()
        if panel is self.settings:
            self._show_side(is_wanted, is_wanted and not self.selection.isHidden())
        elif panel is self.selection:
            self._follows_selection = is_wanted
            self._show_side(not self.settings.isHidden(), is_wanted)
        else:
            panel.setVisible(is_wanted)
        self._fit_findings()

    def restyle(self, is_presenting: bool) -> None:
        """Follow a change of theme. At a projector the side panels give way to the view."""
        if is_presenting != self._is_presenting:
            self._is_presenting = self.findings.is_brief = is_presenting
            self._presenter_bar.setVisible(is_presenting)
            if is_presenting:
                self._had_settings = not self.settings.isHidden()
            has_settings = self._had_settings and not is_presenting
            has_cell = has_settings and self._had_selection and self._follows_selection
            self._show_side(has_settings, has_cell)
            self._size_side()
            self._findings_height = 0
        self.findings.refresh()
        self.selection.refresh()
        self.tabs.redraw()
        self._fit_findings()

    def _follow_selection(self) -> None:
        selection = self._document.selection
        has_selection = selection.row is not None or selection.token is not None
        if has_selection != self._had_selection:
            self._had_selection = has_selection
            if self._follows_selection and not self.settings.isHidden():
                self._show_side(True, has_selection)

    def _show_side(self, has_settings: bool, has_cell: bool) -> None:
        is_opening = has_cell and self.selection.isHidden()
        self.settings.setVisible(has_settings)
        self.selection.setVisible(has_cell)
        self._side.setVisible(has_settings or has_cell)
        if is_opening:
            self._side.setSizes([self.height(), 1])
            self._fit_cell()

    def _fit_cell(self) -> None:
        """It only grows, so that the settings do not jump with every selection."""
        height = min(self.selection.height_for_all(), self.height() * 2 // 5)
        if height > self._side.sizes()[1]:
            self._side.setSizes([self._side.height() - self._side.handleWidth() - height, height])

    @property
    def _digit(self) -> int:
        return self.fontMetrics().horizontalAdvance("0")

    def _make_room_for_settings(self) -> None:
        feed = self._document.feed
        has_facts = feed is not None and feed.kind == "batches" and not self._is_presenting
        least = _LEAST_FACTS_WIDTH if has_facts else _LEAST_SETTINGS_WIDTH
        self._side.setMinimumWidth(least * self._digit)

    def _size_side(self) -> None:
        self._make_room_for_settings()
        # The views' pane stretches over whatever the side leaves.
        self.setSizes([_SETTINGS_WIDTH * self._digit, 1])

    def _fit_findings(self) -> None:
        if (self.fits_findings or self._is_presenting) and self._document.report is not None:
            height = min(self.findings.height_for_all(), self.height() // 4)
            if not self._is_presenting:
                # It only grows, so that the view does not jump with every change of a setting.
                height = self._findings_height = max(height, self._findings_height)
            self.middle.setSizes([self.middle.height() - height, height])

    def _show_trail(self) -> None:
        document = self._document
        feed, source = document.feed, document.source
        self.name.setText(
            self.fontMetrics().elidedText(printable(source.name), Qt.TextElideMode.ElideMiddle, 300)
            if source
            else ""
        )
        steps = feed.trail() if feed else []
        if feed and (rows := feed.recipe.read_options.first_rows):
            first = "provisional: first" if document.is_provisional else "first"
            steps.insert(0, f"{first} {rows:,} rows")
        self.trail.setText("  ".join(f"›  {step}" for step in steps))


def _fill(splitter: QSplitter, *widgets: QWidget, stretched: int) -> None:
    for index, widget in enumerate(widgets):
        splitter.addWidget(widget)
        splitter.setStretchFactor(index, int(index == stretched))
    splitter.setCollapsible(stretched, False)
    splitter.setHandleWidth(3)
