"""The open data: its settings, its views above its findings, and the selected cell."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QResizeEvent, QShowEvent
from PySide6.QtWidgets import QFrame, QPushButton, QScrollArea, QSplitter, QWidget

from batchlens.core.wording import printable
from batchlens.gui.panels.findings_panel import FindingsPanel
from batchlens.gui.panels.form import SettingsForm
from batchlens.gui.panels.recording_bar import RecordingBar
from batchlens.gui.panels.selection_panel import SelectionPanel
from batchlens.gui.tabs import ViewTabs
from batchlens.gui.widgets.basics import column, holder, label, named, row, shrinkable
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
# Widths, in digits. Below the last there is room for only one side panel.
_SETTINGS_WIDTH, _LEAST_SETTINGS_WIDTH, _SELECTION_WIDTH, _NARROW = 35, 27, 28, 150
# Facts have long labels, and values that say where they came from.
_LEAST_FACTS_WIDTH = 41


class Workspace(QSplitter):
    def __init__(self, document: Document) -> None:
        super().__init__()
        self._document = document
        self.form = SettingsForm(document, _SECTIONS, without=("roles", "axes"))
        self.settings = named(QScrollArea(widgetResizable=True), "Settings")
        self.settings.setFrameShape(QFrame.Shape.NoFrame)
        self.settings.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.settings.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.settings.setWidget(holder(column(self.form, 1, margin=8)))
        self.name = label(bold=True)
        self.trail = shrinkable(label(muted=True))
        # The menus fill it, and it stands in for them during a presentation.
        self.presenter_buttons = row()
        self._presenter_bar = holder(self.presenter_buttons)
        self._presenter_bar.hide()
        trail = row(self.name, self.trail, RecordingBar(document), self._presenter_bar)
        trail.setContentsMargins(6, 6, 6, 0)
        trail.setStretch(1, 1)
        self.trail_bar = holder(trail)
        self.tabs = ViewTabs(document)
        self.findings = FindingsPanel(document)
        self.selection = SelectionPanel(document)

        self.views = views = column(self.trail_bar, self.tabs)
        views.setStretch(1, 1)
        self.middle = QSplitter(Qt.Orientation.Vertical)
        _fill(self.middle, holder(views), self.findings, stretched=0)
        _fill(self, self.settings, self.middle, self.selection, stretched=1)
        self._is_presenting = self._was_narrow = False
        # The side panels that were on show before the presentation.
        self._put_away: list[QWidget] = []
        self.reset_layout()
        self.middle.splitterMoved.connect(lambda: setattr(self, "fits_findings", False))
        document.source_changed.connect(lambda: setattr(self, "_findings_height", 0))
        document.source_changed.connect(self._make_room_for_settings)
        document.feed_changed.connect(self._show_trail)
        document.report_changed.connect(self._fit_findings)

    def reset_layout(self) -> None:
        self.findings.show()
        self.settings.setVisible(not self._is_presenting)
        self.selection.setVisible(not (self._is_presenting or self._was_narrow))
        self._size_sides()
        self.middle.setSizes([600, self.findings.sizeHint().height()])
        # The findings take the room that they need, until the user drags their edge.
        self.fits_findings, self._findings_height = True, 0
        self._fit_findings()

    def toggle(self, panel: QWidget) -> None:
        sides = (self.settings, self.selection)
        is_wanted = not panel.isVisible()
        if is_wanted and panel in sides and self._is_narrow:
            for side in sides:
                side.hide()
        panel.setVisible(is_wanted)
        if is_wanted and panel in sides and (self._is_narrow or self._is_presenting):
            self._size_sides()
        self._fit_findings()

    def restyle(self, is_presenting: bool) -> None:
        """Follow a change of theme. At a projector the side panels give way to the view."""
        if is_presenting != self._is_presenting:
            self._is_presenting = self.findings.is_brief = is_presenting
            self._presenter_bar.setVisible(is_presenting)
            sides: list[QWidget] = [self.settings, self.selection]
            if is_presenting:
                self._put_away = [side for side in sides if not side.isHidden()]
                if self._was_narrow:
                    self._put_away.append(self.selection)
                self._was_narrow = False
            for side in sides:
                side.setVisible(not is_presenting and side in self._put_away)
            self._size_sides()
            self._follow_width()
            self._findings_height = 0
        self.findings.refresh()
        self.selection.refresh()
        self.tabs.redraw()
        self._fit_findings()

    def hide_controls(self) -> None:
        """For a slide, which shows a finding only if a mistake calls for it."""
        self.findings.setVisible(self._document.finding is not None)
        for button in self.findings.findChildren(QPushButton):
            button.hide()
        if (view := self.tabs.current) and view.controls:
            view.controls.hide()

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._follow_width()

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self._follow_width()

    def _follow_width(self) -> None:
        if self.isVisible() and not self._is_presenting and self._is_narrow != self._was_narrow:
            self._was_narrow = self._is_narrow
            self.selection.setVisible(not self._is_narrow)
            self._size_sides()

    @property
    def _digit(self) -> int:
        return self.fontMetrics().horizontalAdvance("0")

    @property
    def _is_narrow(self) -> bool:
        return self.width() < _NARROW * self._digit

    def _make_room_for_settings(self) -> None:
        feed = self._document.feed
        has_facts = feed is not None and feed.kind == "batches" and not self._is_presenting
        least = _LEAST_FACTS_WIDTH if has_facts else _LEAST_SETTINGS_WIDTH
        self.settings.setMinimumWidth(least * self._digit)

    def _size_sides(self) -> None:
        self._make_room_for_settings()
        left, right = _SETTINGS_WIDTH * self._digit, _SELECTION_WIDTH * self._digit
        # The views' pane stretches over whatever the sides leave.
        self.setSizes([left, 1, right])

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
        self.trail.setText("".join(f"›  {step}  " for step in steps))


def _fill(splitter: QSplitter, *widgets: QWidget, stretched: int) -> None:
    for index, widget in enumerate(widgets):
        splitter.addWidget(widget)
        splitter.setStretchFactor(index, int(index == stretched))
    splitter.setCollapsible(stretched, False)
    splitter.setHandleWidth(3)
