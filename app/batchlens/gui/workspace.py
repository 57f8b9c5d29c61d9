"""The open data: its settings, its views above its findings, and the selected cell."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame, QScrollArea, QSplitter, QWidget

from batchlens.gui.document import Document
from batchlens.gui.panels.findings_panel import FindingsPanel
from batchlens.gui.panels.form import SettingsForm
from batchlens.gui.panels.recording_bar import RecordingBar
from batchlens.gui.panels.selection_panel import SelectionPanel
from batchlens.gui.tabs import ViewTabs
from batchlens.gui.widgets.basics import column, holder, label, named, row, shrinkable

# The reading settings are in the Source view, the probe's in the Probe view.
_SECTIONS = (
    "columns",
    "windowing",
    "tokenizing",
    "vocabulary",
    "padding",
    "splitting",
    "ordering",
    "facts",
)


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
        trail = row(self.name, self.trail, RecordingBar(document))
        trail.setContentsMargins(6, 6, 6, 0)
        trail.setStretch(1, 1)
        self.trail_bar = holder(trail)
        self.tabs = ViewTabs(document)
        self.findings = FindingsPanel(document)
        self.selection = SelectionPanel(document)

        views = column(self.trail_bar, self.tabs)
        views.setStretch(1, 1)
        self.middle = QSplitter(Qt.Orientation.Vertical)
        _fill(self.middle, holder(views), self.findings, stretched=0)
        _fill(self, self.settings, self.middle, self.selection, stretched=1)
        self.reset_layout()
        document.feed_changed.connect(self._show_trail)
        document.report_changed.connect(self._fit_findings)
        self._is_presenting = False

    def reset_layout(self) -> None:
        for panel in (self.settings, self.findings, self.selection):
            panel.show()
        digit = self.fontMetrics().horizontalAdvance("0")
        self.setSizes([35 * digit, 100 * digit, 28 * digit])
        self.middle.setSizes([600, self.findings.sizeHint().height()])

    def restyle(self, is_presenting: bool) -> None:
        """Follow a change of theme. At a projector the side panels give way to the view."""
        if is_presenting != self._is_presenting:
            self._is_presenting = self.findings.is_brief = is_presenting
            self.settings.setVisible(not is_presenting)
            self.selection.setVisible(not is_presenting)
            self.middle.setSizes([self.height(), self.findings.sizeHint().height()])
        self.findings.refresh()
        self.selection.refresh()
        self.tabs.redraw()
        self._fit_findings()

    def _fit_findings(self) -> None:
        if self._is_presenting and self._document.report is not None:
            height = min(self.findings.height_for_all(), self.height() // 4)
            self.middle.setSizes([self.middle.height() - height, height])

    def _show_trail(self) -> None:
        document = self._document
        feed, source = document.feed, document.source
        self.name.setText(
            self.fontMetrics().elidedText(source.name, Qt.TextElideMode.ElideMiddle, 300)
            if source
            else ""
        )
        steps = feed.trail() if feed else []
        if feed and (rows := feed.recipe.reading.first_rows):
            steps.insert(0, f"{'provisional: ' * document.is_provisional}first {rows:,} rows")
        self.trail.setText("".join(f"›  {step}  " for step in steps))


def _fill(splitter: QSplitter, *widgets: QWidget, stretched: int) -> None:
    for index, widget in enumerate(widgets):
        splitter.addWidget(widget)
        splitter.setStretchFactor(index, int(index == stretched))
    splitter.setCollapsible(stretched, False)
    splitter.setHandleWidth(3)
