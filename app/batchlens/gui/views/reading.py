"""One row, whole: token ids wrapped as text, or float values as curves."""

from functools import partial

import numpy as np
from PySide6.QtWidgets import QComboBox, QStackedWidget

from batchlens.core.batch import Batch, Field, Role
from batchlens.core.batch.passage import Passage, Use, holds_tokens, read_passage, readable_fields
from batchlens.core.batch.passage_script import Script, script_of, token_text
from batchlens.core.batch.steps import by_step
from batchlens.core.feed import Feed
from batchlens.core.wording import counted
from batchlens.gui.theme import theme
from batchlens.gui.views.parts.row_plot import RowCurves, RowPlot, row_curves
from batchlens.gui.views.parts.row_view import RowView
from batchlens.gui.widgets.basics import column, holder, label, named, row, shrinkable
from batchlens.gui.widgets.cells import Mark
from batchlens.gui.widgets.grid_key import Legend, Swatch
from batchlens.gui.widgets.passage_text import PassageText, trained_colour
from batchlens.state.document import Document

_NOTHING = "This batch has no sequence to read. If it should, correct the roles in the Fields view."


class ReadingView(RowView):
    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self.fields = named(QComboBox(), "Field to read")
        self.fields.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.controls = holder(row(self.stepper, 1, self.fields, self.rows))
        self.summary = shrinkable(label(muted=True))
        self.text = PassageText()
        self.plot: RowPlot | None = None
        self._stack = QStackedWidget()
        self._stack.addWidget(self.text)
        self.prediction = label(bold=True, wrap=True)
        self.legend = Legend()
        parts = self.controls, self.summary, self._stack, self.prediction, self.legend
        self.setLayout(column(*parts, margin=6))
        self.setFocusProxy(self.text)
        self._asked: tuple[Field, int] | None = None
        self._drawn: tuple[Field, int] | None = None
        self.fields.activated.connect(self._choose_field)
        self.text.chosen.connect(self._select)

    def show_feed(self) -> None:
        self._asked = self._drawn = None

    def show_selection(self) -> None:
        feed, batch = self.document.feed, self.document.batch
        assert feed is not None
        field = self._follow_field(readable_fields(batch, feed.facts) if batch else [])
        shown_row = self.follow_row(0 if field is None else len(by_step(field)))
        if batch is None or field is None:
            self._show_nothing()
        elif (field, shown_row) != self._asked:
            self._asked = (field, shown_row)
            if holds_tokens(field):
                self.run(
                    partial(_script, feed, batch, field, shown_row), self._show_text, "Reading"
                )
            else:
                self._ask_plot(feed, batch, field, shown_row)
        elif self._drawn == self._asked:
            self._show_step()

    def copy_text(self) -> str | None:
        feed, script = self.document.feed, self.text.script
        if feed is None or script is None:
            return None
        ids = script.passage.ids[script.passage.uses < Use.PADDING].tolist()
        return feed.lexicon.decode(ids) if feed.lexicon else str(ids)

    def _follow_field(self, fields: list[Field]) -> Field | None:
        names = [field.name for field in fields]
        selected = self.document.selection.field
        name = selected if selected in names else self.fields.currentText()
        if names != [self.fields.itemText(index) for index in range(self.fields.count())]:
            self.fields.clear()
            self.fields.addItems(names)
        self.fields.setCurrentText(name)
        self.fields.setVisible(len(names) > 1)
        return fields[self.fields.currentIndex()] if fields else None

    def _choose_field(self) -> None:
        self.document.select(
            row=self.rows.number.value(), step=None, field=self.fields.currentText()
        )

    def _select(self, step: int) -> None:
        if self._drawn is not None:
            self.document.select(row=self._drawn[1], step=step, field=self._drawn[0].name)

    def _show_nothing(self) -> None:
        self.cancel_work()
        self._asked = self._drawn = None
        self.text.show_script(None)
        self._stack.setCurrentWidget(self.text)
        self.summary.clear()
        self.prediction.setText(_NOTHING)
        self.legend.show_entries([])

    def _show_text(self, script: Script) -> None:
        self.text.show_script(script)
        self._stack.setCurrentWidget(self.text)
        self._finish(_counts(script.passage), _legend(script.passage))

    def _ask_plot(self, feed: Feed, batch: Batch, field: Field, shown_row: int) -> None:
        def show(curves: RowCurves) -> None:
            if self.plot is None:
                self.plot = RowPlot()
                self.plot.row_clicked.connect(self._select)
                self._stack.addWidget(self.plot)
            self.text.show_script(None)
            self._stack.setCurrentWidget(self.plot)
            self.plot.show_curves(curves)
            self._finish(curves.counts, [])

        self.run(partial(row_curves, batch, field, feed.facts, shown_row), show, "Reading")

    def _finish(self, counts: list[str], legend: list[tuple[Swatch, str]]) -> None:
        assert self._asked is not None
        field, shown_row = self._drawn = self._asked
        self.summary.setText(
            f"{field.name}  {field.signature()}   row {shown_row}: {', '.join(counts)}"
        )
        self.legend.show_entries(legend)
        self._show_step()

    def _show_step(self) -> None:
        assert self._drawn is not None
        assert self.document.feed is not None
        field, shown_row = self._drawn
        selection, length = self.document.selection, by_step(field).shape[1]
        step = selection.step if selection.row == shown_row else None
        step = step if step is not None and step < length else None
        places = self.document.finding.places if self.document.finding else ()
        faults = [
            range(*place.steps or (0, length))
            for place in places
            if (place.batch, place.row) == (selection.batch, shown_row)
        ]
        faults = [fault for fault in faults if fault and fault.start < length]
        if self.text.script is not None:
            self.text.show_step(step, faults)
            self.prediction.setText(_prediction(self.text.script.passage, step, self.document.feed))
        elif self.plot is not None:
            self.plot.show_step(step, faults)
            self.prediction.clear()


def _script(feed: Feed, batch: Batch, field: Field, shown_row: int) -> Script:
    return script_of(read_passage(batch, field, feed.facts, shown_row), feed.lexicon, feed.specials)


def _counts(passage: Passage) -> list[str]:
    counts = np.bincount(passage.uses, minlength=len(Use)).tolist()
    words = [counted(sum(counts[: Use.PADDING]), "token")]
    if passage.predicts is not None:
        words.append(f"{counts[Use.TRAINED]:,} trained")
    if padding := sum(counts[Use.PADDING :]):
        trained = counts[Use.TRAINED_PADDING]
        words.append(f"{padding:,} padding" + (f" ({trained:,} trained)" if trained else ""))
    if borders := int(passage.begins_document.sum()):
        words.append(counted(borders + 1, "document"))
    return words


def _legend(passage: Passage) -> list[tuple[Swatch, str]]:
    entries: list[tuple[Swatch, str]] = [("tokens", "token")]
    if passage.predicts is not None:
        entries = [
            (trained_colour(), "trained (underlined)"),
            (theme().padding, "ignored by the loss"),
        ]
    entries.append((Mark.PADDING, "padding, folded"))
    if passage.begins_document.any():
        entries.append((theme().accent, "document border"))
    return entries


def _prediction(passage: Passage, step: int | None, feed: Feed) -> str:
    def quoted(token_id: int) -> str:
        is_named = feed.lexicon is not None and feed.lexicon.token(token_id) is not None
        return f"“{token_text(token_id, feed.lexicon)}”" if is_named else f"id {token_id}"

    has_labels = passage.targets is not None and passage.predicts is not None
    if step is None:
        return "Choose a token to see what it is trained to predict." if has_labels else ""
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
