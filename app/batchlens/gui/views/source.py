"""How the file was read: each decision, its first lines as they are, and what was left out."""

from bisect import bisect_right
from itertools import accumulate
from typing import NamedTuple

from PySide6.QtCore import Qt

from batchlens.core.recipe.settings.declaration import Kind
from batchlens.core.source_notes import SkippedLines, SourceNotes, UnreadableCells
from batchlens.core.wording import counted
from batchlens.gui.panels.form import SettingsForm
from batchlens.gui.theme import theme
from batchlens.gui.views.parts.missing_codes import MissingCodeList
from batchlens.gui.views.view import View
from batchlens.gui.widgets.basics import label, narrow_choice
from batchlens.gui.widgets.buttons import button
from batchlens.gui.widgets.layouts import Grown, column, holder, row, settings_pane, splitter
from batchlens.gui.widgets.row_list import ListColumn, RowList, Tinted
from batchlens.state.document import Document

_Entry = SkippedLines | UnreadableCells

_MOST_LISTED = 6


class _LeftOut(NamedTuple):
    file: str
    line: int
    why: str
    text: str


class SourceView(View):
    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self.summary = label(bold=True, wrap=True)
        self.conversions = label(wrap=True)
        self.codes = MissingCodeList(document)
        self.form = SettingsForm(document, ("read_options",), headings=False)
        self.preview = RowList("First lines of the file")
        self.header_button = button("Use as header", self._use_as_header)
        self.which = narrow_choice("Which lines and cells to list", letters=0)
        self.left_out = RowList("Skipped lines and unreadable cells")
        self._entries: list[_Entry] = []
        self._starts = [0]

        self._decisions = settings_pane(column(self.form, button("Reload", document.reload), 1))
        self.preview_title = label(muted=True, shrinks=True)
        title = row(self.preview_title, self.header_button)
        self._lower = holder(column(self.which, self.left_out))
        lower = Grown(self.codes, 2), Grown(self._lower, 2)
        lists = splitter(Qt.Orientation.Vertical, Grown(column(title, self.preview), 3), *lower)
        sides = splitter(Qt.Orientation.Horizontal, Grown(self._decisions, 0), Grown(lists))
        sides.setStretchFactor(1, 1)
        self.setLayout(column(self.summary, self.conversions, Grown(sides), margin=6))

        self.preview.chosen.connect(self._choose_in_preview)
        self.which.activated.connect(self._list_left_out)
        self.left_out.chosen.connect(self._choose_left_out)
        for table in (self.preview, self.left_out):
            table.activated.connect(lambda: document.view_requested.emit("data"))

    @property
    def _notes(self) -> SourceNotes:
        return self.built_feed.notes

    def show_feed(self) -> None:
        notes = self._notes
        skipped = sum(len(entry.lines) for entry in notes.skipped)
        cells = sum(len(entry.lines) for entry in notes.unreadable)
        self.summary.setText(_summary(notes, skipped, cells))
        self.conversions.setText(_listed(notes.conversions, "; "))
        self.conversions.setVisible(bool(notes.conversions))
        self._show_codes()
        self._decisions.setMinimumWidth(min(300, self.fontMetrics().horizontalAdvance("0") * 33))
        of_file = f" of {notes.preview_file}" if notes.preview_file else ""
        self.preview_title.setText(f"First lines{of_file}, as they are")
        marks = _marks(notes)
        self.preview.shades = lambda rows: {i: marks[i].colour for i in rows if i in marks}
        longest = max(map(len, notes.preview), default=0)
        read_as = ListColumn("read as", lambda rows: [marks.get(i, "") for i in rows])
        self.preview.show_rows(
            [
                ListColumn("line", lambda rows: [str(index + 1) for index in rows], is_number=True),
                *([read_as] if marks else []),
                ListColumn(
                    "text",
                    lambda rows: notes.preview[rows.start : rows.stop],
                    # Prose is cut at the edge, where right-to-left lines begin.
                    stretch=longest + 8 if notes.layout or notes.is_tagged else 10,
                ),
            ],
            len(notes.preview),
        )
        self.header_button.setVisible("header_line" in notes.decisions)
        self.which.clear()
        self.which.addItem(f"All that was left out ({skipped + cells:,})")
        self.which.addItems([f"{_why(e)} ({len(e.lines):,})" for e in _entries_of(notes)])
        self._lower.setVisible(bool(skipped + cells))
        self._list_left_out()

    def show_selection(self) -> None:
        line = self.document.selection.line
        is_shown = line is not None and 0 < line <= self.preview.count
        self.preview.go_to(line - 1 if line and is_shown else None)
        self.header_button.setEnabled(is_shown)

    def copy_text(self) -> str | None:
        table = self.left_out if self.left_out.hasFocus() else self.preview
        return None if table.current is None else table.texts(table.current)[-1]

    def _show_codes(self) -> None:
        if self.built_feed.kind is Kind.TEXT:
            self.codes.show_columns(None)
        else:
            # Loading it for plain text would stall the window.
            from batchlens.core.series.feed import SeriesFeed

            self.codes.show_columns(self.built_feed.narrowed(SeriesFeed).table)

    def _list_left_out(self) -> None:
        chosen = self.which.currentIndex()
        self._entries = _entries_of(self._notes)[
            slice(chosen - 1, chosen) if chosen else slice(None)
        ]
        self._starts = [0, *accumulate(len(entry.lines) for entry in self._entries)]
        at = self._left_out_at
        file = ListColumn("file", lambda rows: [at(i).file for i in rows])
        self.left_out.show_rows(
            [
                *([file] if self._notes.preview_file else []),
                ListColumn("line", lambda rows: [f"{at(i).line:,}" for i in rows], is_number=True),
                ListColumn("why", lambda rows: [at(i).why for i in rows]),
                ListColumn("text", lambda rows: [at(i).text for i in rows], stretch=10),
            ],
            self._starts[-1],
        )

    def _left_out_at(self, index: int) -> _LeftOut:
        group = bisect_right(self._starts, index) - 1
        entry, within, notes = self._entries[group], index - self._starts[group], self._notes
        text = entry.texts[within] if within < len(entry.texts) else ""
        file, line = entry.files[within] if entry.files else "", int(entry.lines[within])
        is_previewed = file == notes.preview_file and line <= len(notes.preview)
        if isinstance(entry, SkippedLines) and entry.texts and is_previewed:
            text = notes.preview[line - 1]
        return _LeftOut(file, line, _why(entry), text)

    def _choose_in_preview(self, index: int, _column: int) -> None:
        self.document.select(row=None, step=None, line=index + 1)

    def _choose_left_out(self, index: int, _column: int) -> None:
        """A selection has no file, so another file's line would be looked for in the first."""
        chosen = self._left_out_at(index)
        line = chosen.line if chosen.file == self._notes.preview_file else None
        self.document.select(row=None, step=None, line=line)

    def _use_as_header(self) -> None:
        self.document.change(header_line=self.document.selection.line)


def _summary(notes: SourceNotes, skipped: int, cells: int) -> str:
    # What a format adds after a comma, such as the sheets that were left out, comes last.
    kind, comma, aside = notes.format.partition(", ")
    text = f"Read as {kind}"
    if notes.column_names:
        text += f" with {counted(len(notes.column_names), 'column')}"
    if notes.empty_columns:
        text += f", {len(notes.empty_columns):,} of them empty"
    if notes.across:
        text += ", a series in each row"
    text += f"{comma}{aside}. {counted(skipped, 'line') if skipped else 'No line'} skipped"
    text += f", {counted(cells, 'cell')} unreadable." if cells else "."
    unused = notes.across.unused if notes.across else notes.unread_columns
    return f"{text} Not used: {_listed(unused, ', ')}." if unused else text


def _listed(texts: tuple[str, ...], separator: str) -> str:
    more = [f"{len(texts) - _MOST_LISTED:,} more"] if len(texts) > _MOST_LISTED else []
    return separator.join([*texts[:_MOST_LISTED], *more])


def _entries_of(notes: SourceNotes) -> list[_Entry]:
    return [*notes.unreadable, *notes.skipped]


def _why(entry: _Entry) -> str:
    return entry.reason if isinstance(entry, SkippedLines) else f"no number in {entry.column}"


def _marks(notes: SourceNotes) -> dict[int, Tinted]:
    """What sets a row of a table's preview apart. In prose, a blank line speaks for itself."""
    look = theme()
    marks: dict[int, Tinted] = {}
    for entry in _entries_of(notes) if notes.layout or notes.is_tagged else ():
        mark = Tinted("unreadable cell", look.error)
        if isinstance(entry, SkippedLines):
            mark = Tinted("skipped", look.warning)
        # In a folder of tagged text, later lines are of other files than the preview.
        count = len(entry.texts if notes.is_tagged else notes.preview)
        marks |= dict.fromkeys((notes.previewed(entry)[:count] - 1).tolist(), mark)
    if notes.layout and notes.layout.grid and notes.layout.grid.header_line:
        marks[notes.layout.grid.header_line - 1] = Tinted("header", look.accent)
    return {index: mark for index, mark in marks.items() if index < len(notes.preview)}
