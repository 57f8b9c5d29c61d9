"""One row, whole: its texts side by side, or float values as curves."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from PySide6.QtWidgets import QCheckBox, QStackedWidget

from batchlens.core.batch import Batch, Field, Role
from batchlens.core.batch.passage import Passage, Use, holds_tokens, readable_fields
from batchlens.core.batch.passage_script import Script, script_of, token_text
from batchlens.core.batch.steps import by_step
from batchlens.core.feed import Feed
from batchlens.core.text.passages import passages_of, with_losses
from batchlens.gui.theme import theme
from batchlens.gui.views.parts.find_bar import FindBar, arrow_buttons
from batchlens.gui.views.parts.passage_pane import PassagePane
from batchlens.gui.views.parts.row_plot import RowCurves, RowPlot, row_curves
from batchlens.gui.views.parts.row_view import RowView
from batchlens.gui.widgets.basics import entries_of, label, narrow_choice
from batchlens.gui.widgets.cells import Mark
from batchlens.gui.widgets.grid_key import HeatScale, Legend, Swatch
from batchlens.gui.widgets.layouts import Grown, holder, row
from batchlens.gui.widgets.passage_colours import loss_colours, parting_colour, trained_colour
from batchlens.gui.widgets.passage_text import PassageText
from batchlens.state.document import Document

_NOTHING = "This batch has no sequence to read. If it should, correct the roles in the Fields view."
_MOST_PANES = 3

# What is on show together: a few texts, or one float field.
_Page = tuple[Field, ...]


class ReadingView(RowView):
    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self.fields = narrow_choice("Fields to read", 12)
        self.finder = FindBar(document)
        self.by_loss = QCheckBox("Colour by loss")
        self.by_loss.setChecked(True)
        arrows = arrow_buttons("trained span", "F4", self.go_to_span)
        self._spans = holder(row(label("Trained span"), *arrows))
        self._tools = holder(row(Grown(self.finder), self.by_loss, self._spans))
        self.controls = holder(row(self.stepper, self.rows, self.fields, Grown(self._tools), 0))
        self.panes = [PassagePane() for _ in range(_MOST_PANES)]
        for number, pane in enumerate(self.panes):
            pane.text.chosen.connect(partial(self._select, number))
        self.plot: RowPlot | None = None
        self.plot_title = label(muted=True, shrinks=True)
        self._stack = QStackedWidget()
        self._stack.addWidget(holder(row(*map(Grown, self.panes))))
        self.prediction = label(bold=True, wrap=True)
        self.legend = Legend()
        parts = self.controls, self.plot_title, Grown(self._stack), self.prediction, self.legend
        self.lay_out(*parts, focus=self.panes[0].text)
        self._is_drawn = False
        # The field and the row of each pane or of the plot, and the one that is selected.
        self._shown: list[tuple[Field, int]] = []
        self._active = 0
        self._arrange([])
        self.fields.activated.connect(self._choose_page)
        self.finder.changed.connect(self.show_selection)
        self.by_loss.toggled.connect(self.redraw_selection)

    @property
    def text(self) -> PassageText:
        return self.panes[self._active].text

    def show_feed(self) -> None:
        self._shown, self.finder.match = [], None
        self.finder.forget()

    def show_page(self, page: str) -> None:
        if page == "find":
            self.finder.query.setFocus()
            self.finder.query.selectAll()

    def show_selection(self) -> None:
        feed, batch = self.feed, self.document.batch
        page = self._follow_page(readable_fields(batch, feed.facts) if batch else [])
        shown_row = self.follow_row(min((len(by_step(field)) for field in page), default=0))
        if not self.turns_to(page, shown_row) and page:
            if self._is_drawn:
                self._show_step()
            return
        self._is_drawn = False
        if batch is None or not page:
            self.cancel_work()
            self._shown = []
            self._arrange([])
            self.prediction.setText(_NOTHING)
        elif holds_tokens(page[0]):
            self._ask_texts(feed, batch, page, shown_row)
        else:
            work = partial(row_curves, batch, page[0], feed.facts, shown_row)
            self.run(work, partial(self._show_plot, page[0], shown_row), "Reading")

    def cancel_work(self) -> None:
        super().cancel_work()
        self.finder.stop()

    def copy_text(self) -> str | None:
        feed, script = self.feed, self.text.script
        if script is None:
            return None
        ids = script.passage.ids[script.passage.uses < Use.PADDING].tolist()
        return feed.lexicon.decode(ids) if feed.lexicon else str(ids)

    def go_to_span(self, backwards: bool) -> None:
        """To the next trained span of the row's texts, or the one before, going round."""
        starts = [
            (number, int(start))
            for number, pane in enumerate(self.panes)
            if pane.text.script
            for start in pane.text.script.passage.trained_spans[:, 0]
        ][:: -1 if backwards else 1]
        step = self.document.selection.step
        here = (self._active, -1 if step is None else step)
        beyond = [each for each in starts if (each < here if backwards else each > here)]
        if starts:
            self._select(*(beyond or starts)[0])

    def _follow_page(self, fields: list[Field]) -> _Page:
        texts = tuple(filter(holds_tokens, fields))
        pages = [texts[first : first + _MOST_PANES] for first in range(0, len(texts), _MOST_PANES)]
        pages += [(field,) for field in fields if field not in texts]
        titles = [", ".join(field.name for field in page) for page in pages]
        title = self.fields.currentText()
        if titles != entries_of(self.fields):
            self.fields.clear()
            for each, page in zip(titles, pages, strict=True):
                self.fields.addItem(each, page[0].name)
            self.fields.setCurrentText(title)
        for index, page in enumerate(pages):
            if any(field.name == self.document.selection.field for field in page):
                self.fields.setCurrentIndex(index)
        self.fields.setVisible(len(pages) > 1)
        return pages[self.fields.currentIndex()] if pages else ()

    def _choose_page(self) -> None:
        field = self.fields.currentData()
        self.document.select(row=self.rows.number.value(), step=None, field=field)

    def _select(self, number: int, step: int) -> None:
        if self._shown:
            field, shown_row = self._shown[number]
            self.document.select(row=shown_row, step=step, field=field.name)

    def _ask_texts(self, feed: Feed, batch: Batch, page: _Page, shown_row: int) -> None:
        rows = feed.measured.rows if feed.measured else {}
        measured = {place: each.losses for place, each in rows.items() if each.losses}
        number, is_wanted = self.document.selection.batch, self.by_loss.isChecked()
        is_here = (number, shown_row) in measured
        self.by_loss.setVisible(bool(measured))
        self.by_loss.setEnabled(is_here)
        batch_number, first_row = min(measured, default=(0, 0))
        hint = "" if is_here else f" (see batch {batch_number + 1}, row {first_row})"
        self.by_loss.setText(f"Colour by loss{hint}")

        def read() -> list[Script]:
            passages = passages_of(feed, batch, shown_row)
            scripts = []
            for each in passages:
                is_measured = is_wanted and each.field is passages[0].field
                losses = measured.get((number, each.row), {}) if is_measured else {}
                if each.field in page:
                    passage = with_losses(each, losses, feed)
                    scripts.append(script_of(passage, feed.lexicon, feed.specials))
            return scripts

        self.run(read, self._show_texts, "Reading")

    def _show_texts(self, scripts: Sequence[Script]) -> None:
        self._is_drawn = True
        self._shown = [(script.passage.field, script.passage.row) for script in scripts]
        self._arrange([script.passage for script in scripts])
        longest = max(len(script.steps) for script in scripts)
        for pane, script in zip(self.panes, scripts, strict=False):
            pane.show_script(script, longest, len(scripts) == 1)
        self._show_step()

    def _show_plot(self, field: Field, shown_row: int, curves: RowCurves) -> None:
        self._is_drawn, self._shown = True, [(field, shown_row)]
        if self.plot is None:
            self.plot = RowPlot()
            self.plot.row_clicked.connect(partial(self._select, 0))
            self._stack.addWidget(self.plot)
        self._arrange([], self.plot)
        self.plot.show_curves(curves)
        self.plot_title.setText(
            f"{field.name}  {field.signature()}   row {shown_row}: {', '.join(curves.counts)}"
        )
        self._show_step()

    def _arrange(self, passages: Sequence[Passage], plot: RowPlot | None = None) -> None:
        for number, pane in enumerate(self.panes):
            pane.setVisible(number < len(passages))
            if number >= len(passages):
                pane.text.show_script(None)
        self._active = 0
        self._stack.setCurrentIndex(0 if plot is None else 1)
        self.plot_title.setVisible(plot is not None)
        self._tools.setVisible(plot is None)
        self._spans.setVisible(any(each.predicts is not None for each in passages))
        self.legend.show_entries(_legend(passages) if passages else [])

    def _show_step(self) -> None:
        selection = self.document.selection
        self._active = self._index_of(selection.field, selection.row)
        field, shown_row = self._shown[self._active]
        step = selection.step if selection.row == shown_row else None
        if step is not None and step >= by_step(field).shape[1]:
            step = None
        if self.text.script is not None:
            for number, pane in enumerate(self.panes[: len(self._shown)]):
                own_step = step if number == self._active else None
                pane.text.show_step(own_step, self._faults(number), self._match(number))
            if any(pane.text.hasFocus() for pane in self.panes):
                self.text.setFocus()
            self.prediction.setText(self._about(self.text.script.passage, step))
        elif self.plot is not None:
            self.plot.show_step(step, self._faults(0))
            self.prediction.clear()

    def _about(self, passage: Passage, step: int | None) -> str:
        if step is not None:
            return _prediction(passage, step, self.feed) + _loss(passage, step)
        has_labels = passage.targets is not None and passage.predicts is not None
        return (
            self.hint("Choose a token to see what it is trained to predict.") if has_labels else ""
        )

    def _index_of(self, name: str | None, in_row: int | None) -> int:
        """Of the field on show that has this name, or else that this mask or label goes with."""
        batch = self.document.batch
        other = batch.named(name) if batch and name else None
        fits = [
            (shown_row == in_row, field.name == name, bool(other and field.text == other.text))
            for field, shown_row in self._shown
        ]
        return fits.index(max(fits))

    def _faults(self, number: int) -> list[range]:
        (field, shown_row), finding = self._shown[number], self.document.finding
        length = by_step(field).shape[1]
        faults = [
            range(*place.steps or (0, length))
            for place in (finding.places if finding else ())
            if (place.batch, place.row) == (self.document.selection.batch, shown_row)
            and self._index_of(place.field, place.row) == number
        ]
        return [fault for fault in faults if fault and fault.start < length]

    def _match(self, number: int) -> range:
        (field, shown_row), match = self._shown[number], self.finder.match
        here = self.document.selection.batch, shown_row, field.name
        if match is None or (match.batch, match.row, match.field) != here:
            return range(0)
        return range(match.start, match.stop)


def _legend(passages: Sequence[Passage]) -> list[tuple[Swatch, str]]:
    entries: list[tuple[Swatch, str]] = [("tokens", "token")]
    if any(each.predicts is not None for each in passages):
        is_measured = any(each.losses is not None for each in passages)
        ignored = "ignored and not measured" if is_measured else "ignored by the loss"
        entries = [(trained_colour(), "trained (underlined)"), (theme().padding, ignored)]
    if measured := next((each for each in passages if each.losses is not None), None):
        highest = f"{measured.chance_loss:.1f} nats or more"
        entries.insert(0, (HeatScale("loss 0", loss_colours), highest))
    entries.append((Mark.PADDING, "padding, folded"))
    if any(each.parting and each.parting.step is not None for each in passages):
        entries.append((parting_colour(), "first difference"))
    if any(each.begins_document.any() for each in passages):
        entries.append((theme().accent, "document border"))
    return entries


def _loss(passage: Passage, step: int) -> str:
    if passage.losses is None or np.isnan(loss := passage.losses[step]):
        return ""
    return f" The loss of this token is {loss:.2f} (probability {np.exp(-loss):.2g})."


def _prediction(passage: Passage, step: int, feed: Feed) -> str:
    def quoted(token_id: int) -> str:
        is_named = feed.lexicon is not None and feed.lexicon.token(token_id) is not None
        return f"“{token_text(token_id, feed.lexicon)}”" if is_named else f"id {token_id}"

    here = f"Step {step:,}, {quoted(int(passage.ids[step]))},"
    if passage.field.role is Role.LABELS:
        here = f"The decoder's step {step:,}"
    if passage.targets is None or passage.predicts is None:
        return f"{here} has no label of its own."
    if passage.is_shifted:
        is_target = passage.uses[step] in (Use.TRAINED, Use.TRAINED_PADDING)
        learns = "learns" if is_target else "does not learn"
        token = quoted(int(passage.ids[step]))
        here = f"The model {learns} to produce {token} here. In turn, step {step:,}"
    if not passage.predicts[step]:
        return f"{here} is not trained to predict anything."
    target = int(passage.targets[step])
    wanted = quoted(target) if passage.targets_are_tokens else f"class {target}"
    return f"{here} is trained to predict {wanted}."
