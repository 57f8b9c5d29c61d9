"""Whether the model learns to stop: its texts have an end token, and that token is trained."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from batchlens.checks.registry import ERROR, NOTE, WARNING, Rule
from batchlens.checks.rows import CheckedRows, Hit, Needs, Outcome, called
from batchlens.checks.tally import FaultTally
from batchlens.checks.tracker import Tracker, Verdict
from batchlens.core.arrays import Array, Bools
from batchlens.core.batch import Role
from batchlens.core.batch.steps import (
    Evidence,
    any_within,
    between,
    by_step,
    extent,
    moved,
    step_field,
)
from batchlens.core.batch.turns import markers_of
from batchlens.core.chat import Chat
from batchlens.core.chat.template import ChatTemplate
from batchlens.core.errors import InputError
from batchlens.core.lexicon import chat_format_of
from batchlens.core.wording import counted

# This many full rows beside one short last row are a stream cut into chunks.
_CHUNKS = 4
# Rows that come in this many widths were not cut to a fixed one.
_FREE_WIDTHS = 3
_SHORTEST_PROMPT = 2
_MANY_ROWS = 16
_SPAN_TOO_SHORT = "The labels stop one token early. Extend the trained span over the end token."
_NEVER_STOPS = "The model never learns to stop, and generates until it reaches the length limit."
_ITS_CAUSES = (
    "eos-not-trained",
    "labels-misaligned",
    "label-shift",
    "answers-cut",
    "wrong-role-trained",
)

EOS_NOT_TRAINED = Rule(
    "eos-not-trained",
    ERROR,
    effect=_NEVER_STOPS,
    fix="Ignore labels by the attention mask, not by the id: labels[attention_mask == 0] = "
    "-100. Or give the tokenizer a pad token of its own.",
    explained_by=("labels-misaligned", "label-shift", "pad-id-in-text"),
    needs_collation=True,
)

EOS_MISSING = Rule(
    "eos-missing",
    WARNING,
    effect=_NEVER_STOPS,
    fix="Append the end token to each text. If it is also the pad id, build the mask and the "
    "labels from the lengths, so that it is not taken for padding.",
    explained_by=(
        *_ITS_CAUSES,
        "pad-id-in-text",
        "special-token-split",
        "broken-turns",
        "id-out-of-range",
        "mask-inverted",
    ),
)

_TRUNCATED = Rule(
    "eos-truncated",
    NOTE,
    effect="These rows do not teach stopping, and a model that pools at the end token has none.",
    fix="If they should end, cut the text first and add the end token afterwards.",
    explained_by=(*_ITS_CAUSES, "truncation"),
)


@EOS_NOT_TRAINED
def eos_not_trained(rows: CheckedRows) -> Outcome:
    labels = rows.causal_labels
    if rows.is_completion:
        return _completion_end_not_trained(rows)
    if labels is None:
        return _decoder_end_not_trained(rows)
    if not rows.facts.eos_id:
        return Needs("eos_id")
    if labels.offset is None or rows.ids is None:
        return None
    ends = rows.is_end(rows.ids) & rows.real
    learned = moved(labels.trained, -labels.offset)
    if not (ends > learned).any():
        return None
    cells = ends & ~learned & moved(learned & rows.real & ~ends, -1)
    if labels.offset < 0:
        cells[:, labels.offset :] = False
    if (starts := rows.document_starts) is not None:
        cells &= ~starts
    cells &= labels.following(labels.offset)[:, None]
    if not cells.any():
        return None
    if turns := rows.turns:  # the end of a prompt is not where the model should stop
        of_answers = cells & turns.cells(turns.is_answer, turns.end, turns.stop)
        cells = np.where(of_answers.any(1, keepdims=True), of_answers, cells)
    end = int(rows.ids[cells][0])
    also_pad = ", which is also the pad id," if end == rows.facts.pad_id else ""
    what = f"The end token ({rows.token(end)}){also_pad} has its label ignored"
    fix = unlearned_end_fix(rows)
    if fix == _SPAN_TOO_SHORT and (also_pad or rows.facts.pad_id is None):
        fix = EOS_NOT_TRAINED.fix
    return Hit(labels.field.name, moved(cells, labels.offset), what, fix=fix)


def unlearned_end_fix(rows: CheckedRows) -> str:
    """A template's `generation` block says what is trained, so it may be the cause."""
    template, markers = ChatTemplate.of(chat_format_of(rows.lexicon)), markers_of(rows.lexicon)
    chat = Chat([{"role": role, "content": role} for role in ("user", "assistant")])
    if template is None or markers is None or not template.has_generation_block(chat):
        return _SPAN_TOO_SHORT
    try:
        after = template.render(chat, generation_marks=("", "\0")).rpartition("\0")[2]
    except InputError:
        return _SPAN_TOO_SHORT
    if not after.lstrip().startswith(markers.answer_ends):
        return _SPAN_TOO_SHORT
    return (
        "The chat template writes the end token after its generation block. Move it inside, "
        "before {% endgeneration %}."
    )


def _completion_end_not_trained(rows: CheckedRows) -> Outcome:
    """The mask stops just before the end token, as it does if it is `ids != pad` and pad ends."""
    mask = step_field(rows.batch, rows.attended.shape, Role.MASK, Role.LOSS_MASK)
    if mask is None or rows.ids is None:
        return None
    if not rows.facts.eos_id:
        return Needs("eos_id")
    _, end = extent(by_step(mask) != 0)
    # Generation may also stop at another special token, and be filled with this one.
    stops = [*rows.facts.eos_id, *(rows.lexicon.specials.all if rows.lexicon else ())]
    has_stopped = np.isin(rows.ids[np.arange(rows.count), end - 1], stops) | (end == 0)
    cells = between(end, end + ~has_stopped, rows.width) & rows.is_end(rows.ids) & rows.present
    if not cells.any():
        return None
    what = f"{called(mask.name)} stops before the end token ({rows.token(rows.ids[cells][0])})"
    return Hit(mask.name, cells, what, fix="Mask what comes after the first end token, not it.")


def _decoder_end_not_trained(rows: CheckedRows) -> Outcome:
    """The decoder's inputs keep the end token that its labels lost."""
    labels = rows.labels
    if labels is None or not labels.of_decoder or labels.tokens is None or labels.offset != 1:
        return None
    if not rows.facts.eos_id or rows.facts.pad_id in (None, *rows.facts.eos_id):
        return None
    _, end = extent(labels.trained)
    next_label = between(end, end + (end > 0), labels.values.shape[1])
    cells = next_label & moved(rows.is_end(labels.tokens), 1)
    what = "The decoder's end token has its label ignored"
    return Hit(labels.field.name, cells, what, fix=_SPAN_TOO_SHORT)


class _OfTrainedText(Tracker):
    def add_texts(self, texts: Sequence[CheckedRows]) -> None:
        """A prompt needs no end, so the texts with labels are judged if there are any."""
        for rows in [rows for rows in texts if rows.labels or rows.is_completion] or texts[:1]:
            self.add(rows)


@EOS_MISSING
class Endings(_OfTrainedText):
    """A row is uncut if it is padded, ends a packed document, or is narrower than other rows."""

    def start(self) -> None:
        self._uncut_with_end = 0
        self._widths: set[int] = set()
        self._full_with_end: Counter[int] = Counter()
        self._full_without: dict[int, FaultTally] = defaultdict(FaultTally)
        self._last_row = (-1, -1)
        self._is_causal = False
        # A special token in which the rows end instead, with some of those rows.
        self._other_end: tuple[int, CheckedRows] | None = None
        self._rows_with_a_prompt = 0

    def add(self, rows: CheckedRows) -> None:
        labels, task = rows.causal_labels, rows.facts.task
        if rows.ids is None or task == "generation":
            return
        if not rows.facts.eos_id or "eos_id" in self.run.inferred:
            self.needs = Needs("eos_id") if labels and not rows.facts.eos_id else None
            return
        first, end = rows.real_extent
        if labels is None:
            # With a loss mask in the place of labels, the inputs are their own targets.
            loss_mask = step_field(rows.batch, rows.ids.shape, Role.LOSS_MASK)
            self._is_causal |= rows.is_completion or (
                loss_mask is not None and rows.facts.is_causal
            )
            judged, has_end = end > 0, any_within(rows.is_end(rows.ids) & rows.real, 1)
            if loss_mask is not None:
                judged &= by_step(loss_mask).any(1)
        else:
            self._is_causal = True
            judged = (labels.trained & rows.real).any(1) & (rows.lengths > labels.shift)
            targets = rows.is_end(labels.values) & labels.trained
            if rows.facts.bos_id in rows.facts.eos_id and not labels.offset:
                targets &= moved(rows.real, -1)  # as a row's first token it is a start
            has_end = any_within(targets, 1)
            untrained = labels.trained.argmax(1) - first
            self._rows_with_a_prompt += int((judged & (untrained >= _SHORTEST_PROMPT)).sum())
        lengths = rows.lengths if rows.real is rows.attended else rows.real.sum(1)
        uncut = lengths < rows.widths
        if not has_end.all() and (starts := rows.document_starts) is not None:
            uncut |= starts.any(1)
        self._uncut_with_end += int(has_end[uncut].sum())
        self._widths.update(rows.widths.tolist())
        self._full_with_end.update(rows.widths[has_end & ~uncut].tolist())
        self._last_row = max(self._last_row, (rows.block.numbers[-1], rows.batch_size - 1))
        lacking = judged & ~has_end
        if lacking.any():
            if self._other_end is None:
                trained = rows.real if labels is None else labels.trained
                values = rows.ids if labels is None else labels.values
                self._other_end = _other_end(rows, values, trained, lacking & uncut)
            last_steps = between(end - lacking, end, rows.width)
            hit = Hit(rows.name, last_steps, f"the end token ({rows.token(rows.facts.eos_id[0])})")
            self.tally.add(rows, hit, ~uncut)
            for width in np.unique(rows.widths[lacking & ~uncut]).tolist():
                self._full_without[width].add(rows, hit, uncut | (rows.widths != width))

    def conclude(self) -> Verdict:
        if self.needs:
            return self.needs
        missing, cut, with_end = self.tally, FaultTally(), self._uncut_with_end
        widths = self._widths
        for width in widths:
            is_uncut = len(widths) >= _FREE_WIDTHS and width < max(widths)
            with_end += self._full_with_end[width] * is_uncut
            if width in self._full_without:
                (missing if is_uncut else cut).absorb(self._full_without[width])
        if missing.hit and self._is_causal:
            return self._lacking(missing.hit, with_end, cut.rows + self._full_with_end.total())
        if not cut.hit or missing.rows:
            return None
        lack, unit = cut.hit.what, self.run.unit
        often = f"{cut.rows:,} of {counted(self.run.rows, 'row')}"
        if with_end:
            return cut.verdict(f"Cutting took {lack} from {often}", unit, rule=_TRUNCATED)
        # Chunks of a stream need no end, but they have no prompts either.
        if self._rows_with_a_prompt >= max(cut.rows, _MANY_ROWS) and not self._full_with_end:
            fix = "Raise the maximum length, and append the end token to each answer."
            statement = f"Every answer fills its row: the labels lack {lack} in {often}"
            return cut.verdict(statement, unit, fix=fix)
        is_open = self._is_causal and not self._full_with_end
        return Needs("a row that was not cut") if is_open else None

    def _lacking(self, hit: Hit, with_end: int, full_rows: int) -> Verdict:
        missing, unit = self.tally, self.run.unit
        uncut = counted(missing.rows + with_end, "uncut row")
        statement = f"The labels lack {hit.what} in {missing.rows:,} of {uncut}"
        if with_end:
            # A long text in several padded pieces ends only in its last.
            is_most = missing.rows >= max(_MANY_ROWS, with_end + 1)
            return missing.verdict(statement, unit, severity=NOTE) if is_most else None
        place = missing.places[0]
        is_last_chunk = missing.rows == 1 and (place.batch, place.row) == self._last_row
        if is_last_chunk and full_rows >= _CHUNKS:
            return None
        if self._other_end is None:
            return missing.verdict(statement, unit)
        other, rows = self._other_end
        fix = f"Rows end in another special token ({rows.token(other)})"
        if rows.facts.stop_id:
            fix += (
                ", at which generation does not stop. Make it the tokenizer's eos_token, and add "
                "it to model.generation_config.eos_token_id."
            )
            return (
                None if other in rows.facts.stop_id else missing.verdict(statement, unit, fix=fix)
            )
        fix += (
            ". If generation stops at that one, state it as eos_id. Otherwise append the end token."
        )
        markers, text = markers_of(rows.lexicon), rows.text_of(np.array([other]))
        severity = NOTE if markers and text in markers.answer_ends else None
        return missing.verdict(statement, unit, fix=fix, severity=severity)


@EOS_MISSING
class DecoderEndings(_OfTrainedText):
    """A decoder's labels are a text of their own, and the inputs' end token does not help them."""

    _has_end = _has_padding = False
    _was_masked = True

    def add(self, rows: CheckedRows) -> None:
        labels, facts = rows.labels, rows.facts
        if self._has_end or labels is None or not labels.of_decoder:
            return
        if not facts.eos_id or "eos_id" in self.run.inferred:
            return
        if (rows.is_end(labels.values) & labels.trained).any():
            self._has_end = True
            return
        text = labels.trained & (labels.values != facts.pad_id)
        self._has_padding |= not text.all()
        _, end = extent(text)
        last_steps = between(end - (end > 0), end, text.shape[1])
        # The longest row fills its batch, unless its last token was masked afterwards.
        last_column = labels.trained[:, -1]
        self._was_masked &= facts.pad_id in facts.eos_id and not last_column.any()
        what = f"The decoder's labels lack the end token ({rows.token(facts.eos_id[0])})"
        fix = "Append the end token to each target, or tokenize it with its special tokens."
        self.tally.add(rows, Hit(labels.field.name, last_steps, what, fix=fix))

    def conclude(self) -> Verdict:
        without, fewest = self.tally, _CHUNKS if self._was_masked else _MANY_ROWS
        if self._has_end or not self._has_padding or without.hit is None or without.rows < fewest:
            return None
        if not self._was_masked:
            return super().conclude()
        statement = (
            f"{without.hit.what}, which is also the pad id and was ignored with the padding, "
            f"in {without.rows:,} of {counted(self.run.rows, 'row')}"
        )
        return without.verdict(statement, self.run.unit, rule=EOS_NOT_TRAINED, fix=None)


def _other_end(
    rows: CheckedRows, values: Array, trained: Bools, lacking: Bools
) -> tuple[int, CheckedRows] | None:
    """A special token that ends the rows instead."""
    specials = rows.lexicon.specials if rows.lexicon else None
    if specials is None or specials.end != rows.facts.eos_id or not lacking.any():
        return None
    _, end = extent(trained)
    # A newline may follow it.
    closing = trained & between(end - 2, end, rows.width)
    others = specials.all - {specials.unknown, specials.start}
    if rows.evidence is not Evidence.MASK or (trained > rows.real).any():  # it may be padding
        others -= {specials.pad, rows.facts.pad_id}
    row = lacking.argmax()
    for token in others.intersection(values[row, closing[row]].tolist()):
        if (closing & (values == token)).any(1)[lacking].all():
            return token, rows
    return None
