"""The findings, each with a way to its place and, where there is one, its remedy."""

from functools import partial
from html import escape
from typing import TYPE_CHECKING

from PySide6.QtCore import QSize, Qt
from PySide6.QtWidgets import QLabel, QWidget

from batchlens.core.finding import Finding, Severity
from batchlens.gui.option_names import with_labels
from batchlens.gui.theme import theme
from batchlens.gui.widgets.basics import heading, icon_label, label, named
from batchlens.gui.widgets.buttons import button, link_button
from batchlens.gui.widgets.layouts import Grown, clear, column, row, scrolling
from batchlens.state.document import Document

if TYPE_CHECKING:
    from batchlens.checks.report import Report

_ICONS = {Severity.ERROR: "circle-x", Severity.WARNING: "triangle-alert", Severity.NOTE: "info"}


class FindingRow(QWidget):
    def __init__(self, document: Document, finding: Finding, is_brief: bool) -> None:
        super().__init__()
        self._document, self.finding, self._is_brief = document, finding, is_brief
        self._next_place = 0
        self.text = QLabel(wordWrap=True, textFormat=Qt.TextFormat.RichText)
        self.text.setAccessibleName(f"{finding.severity}: {finding.message}")
        self.text.setTextInteractionFlags(Qt.TextInteractionFlag.TextBrowserInteraction)
        self.text.linkActivated.connect(lambda: self.show_advice(True))
        look = theme()
        colours = {Severity.ERROR: look.error, Severity.WARNING: look.warning}
        self._colour = colours.get(finding.severity, look.accent)
        self.text.setAlignment(Qt.AlignmentFlag.AlignTop)
        layout = row(icon_label(_ICONS[finding.severity], self._colour), Grown(self.text))
        self.show_button = button("Show", self.show_next_place) if finding.places else None
        remedy = finding.remedy
        self.remedy_button = (
            button(remedy.label, partial(document.change, **remedy.changes)) if remedy else None
        )
        for each in filter(None, (self.show_button, self.remedy_button)):
            layout.addWidget(each, alignment=Qt.AlignmentFlag.AlignTop)
        self.setLayout(layout)

    def show_advice(self, is_shown: bool) -> None:
        """Folded away, it leaves room for the next finding."""
        finding, look = self.finding, theme()
        advice = f'<a href="advice" style="color:{look.accent}">Why, and the fix</a>'
        if is_shown or self._is_brief:
            advice = (
                "" if self._is_brief else escape(with_labels(f"{finding.effect} {finding.fix}"))
            )
        self.text.setText(
            f'<b style="color:{self._colour}">'
            f"{finding.code}</b>&nbsp; {escape(finding.message)} "
            f'<span style="color:{look.muted}">{advice}</span>'
        )

    def show_next_place(self) -> None:
        self.show_advice(True)
        places = self.finding.places
        self._document.show_place(self.finding, places[self._next_place])
        self._next_place = (self._next_place + 1) % len(places)
        if self.show_button and len(places) > 1:
            self.show_button.setText("Next")


def _account_html(report: "Report") -> str:
    """What was read as what, and what was not."""
    text, before = "", ""
    for title, line in report.account():
        # A text's numbers run on after its fields, and a repeated title is left out.
        gap = " " if before in ("", "Read", title) else "<br>"
        heading = "" if title == before else f"<b>{escape(title)}:</b> "
        text, before = f"{text}{gap}{heading}{escape(with_labels(line))}.", title
    lines = filter(None, [text.strip(), escape(with_labels(" ".join(report.notes)))])
    return f'<span style="color:{theme().muted}">{"<br>".join(lines)}</span>'


class FindingsPanel(QWidget):
    def __init__(self, document: Document) -> None:
        super().__init__()
        self._document = document
        self.rows: list[FindingRow] = []
        # Leaves out the advice and the account of what was checked, for a projector.
        self.is_brief = False
        self.summary = label(muted=True, shrinks=True)
        self._list = column()
        self._scroll = named(scrolling(column(self._list, 1)), "Findings")
        self._scroll.setMinimumHeight(1)
        self.account: QLabel | None = None
        self.account_button = link_button(
            "What was checked", "What was checked", self.toggle_account
        )
        title = row(heading("Findings"), Grown(self.summary), self.account_button)
        self.setLayout(column(title, self._scroll, margin=6, spacing=2))
        document.report_changed.connect(self.refresh)

    def sizeHint(self) -> QSize:
        return QSize(400, self.fontMetrics().height() * 7 + 8)

    def height_for_all(self) -> int:
        """Enough to show every finding without scrolling."""
        listed = self._list.heightForWidth(self.width() - 30) if self._list.count() else 8
        return self.fontMetrics().height() + 20 + listed

    def toggle_account(self) -> None:
        """In place of the findings, and back."""
        assert self.account is not None
        is_shown = self.account.isHidden()
        for each in self.rows:
            each.setVisible(not is_shown)
        self.account.setVisible(is_shown)
        self.account_button.setText("Back to the findings" if is_shown else "What was checked")

    def show_next(self) -> None:
        """Go to the place of the finding after the one on show."""
        rows = [each for each in self.rows if each.finding.places]
        findings = [each.finding for each in rows]
        shown = self._document.finding
        if rows:
            following = rows[(findings.index(shown) + 1) % len(rows) if shown in findings else 0]
            following.show_next_place()
            self._scroll.ensureWidgetVisible(following, 0, 0)

    def refresh(self) -> None:
        document, report = self._document, self._document.report
        clear(self._list)
        self.account = None
        self.account_button.setText("What was checked")
        self.account_button.hide()
        self.rows = [
            FindingRow(document, each, self.is_brief)
            for each in (() if report is None else report.findings)
        ]
        for each in self.rows:
            each.show_advice(len(self.rows) == 1)
            self._list.addWidget(each)
            each.show()
        if report is None:
            is_coming = document.is_provisional or document.jobs.live()
            self.summary.setText("checking…" if is_coming else "not checked")
            return
        summary = report.counts() or "nothing found"
        if not self.is_brief:
            summary += f"; {report.left_open()}" if report.left_open() else ""
            self.account = QLabel(wordWrap=True, textFormat=Qt.TextFormat.RichText)
            self.account.setText(_account_html(report))
            self._list.addWidget(self.account)
            # Below findings it is folded away, which leaves the room to the picture.
            self.account.setVisible(not self.rows)
            self.account_button.setVisible(bool(self.rows))
        self.summary.setText(summary)
