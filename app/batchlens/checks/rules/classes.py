"""Faults in classes and tags, and labels that no table holds."""

import numpy as np

from batchlens.checks.registry import ERROR, WARNING, Rule
from batchlens.checks.rows import CheckedRows, Hit, Needs, called
from batchlens.checks.rules.label_alignment import MISALIGNED
from batchlens.checks.tracker import ShareTracker
from batchlens.core.arrays import Array, Bools
from batchlens.core.batch import Axis, Role
from batchlens.core.batch.labels import Labels
from batchlens.core.batch.steps import any_within, between, extent, moved

# Without a task, labels with higher numbers than this are not taken for tags.
_MOST_TAGS = 256


@Rule(
    "label-out-of-range",
    ERROR,
    effect="The loss fails on such a label; on a GPU, with a device-side assert.",
    fix="Number the labels from 0, and give the model an output for each. Drop the examples "
    "that have no label, or give them the ignore id.",
    explained_by=("id-out-of-range", "padding-in-loss", "special-token-trained", "wrong-dtype"),
)
class LabelRange(ShareTracker):
    """A tracker, so that a filler which `padding-in-loss` names is not named again elsewhere."""

    def add(self, rows: CheckedRows) -> None:
        if rows.is_built:
            return
        facts, labels = rows.facts, rows.labels
        if labels is not None and labels.field.role is Role.LABELS:
            of_tokens = facts.task not in (None, "tagging", "classification")
            size = facts.vocab_size if of_tokens else facts.num_labels
            if facts.task == "ctc":
                size = size or facts.num_labels
            if size is None and not (of_tokens and rows.ids is not None):
                self.needs = Needs("vocab_size" if of_tokens else "num_labels")
            self._judge(rows, labels.field.name, labels.values, labels.trained, size)
        for field in rows.fields(Role.CLASSES):
            values = field.batch_first
            is_number = values.dtype.kind not in "iu" or facts.num_labels == 1
            if is_number or Axis.BATCH not in field.axes or values.size != rows.count:
                continue
            values = values.reshape(-1)
            if facts.num_labels is None:
                self.needs = Needs("num_labels")
                # Margin and cosine losses take -1 and 1, and a whole number may be a quantity.
                if facts.task != "classification" or (np.abs(values) == 1).all():
                    continue
            self._judge(rows, field.name, values, values != facts.ignore_id, facts.num_labels)

    def _judge(
        self, rows: CheckedRows, name: str, values: Array, trained: Bools, size: int | None
    ) -> None:
        self.judged += len(values)
        cells = values < 0 if size is None else (values < 0) | (values >= size)
        cells &= trained
        if not cells.any():
            return
        value = int(values[cells][0])
        if value < 0:
            why = f"which is not the ignore id {rows.facts.ignore_id}"
        else:
            why = f"beyond the table of {size:,}"
        hit = Hit(name, cells, f"{called(name)} holds {value}, {why},")
        self.count(rows, hit, any_within(cells, 1), 0)


@MISALIGNED
class TagsBesidePieces(ShareTracker):
    """A word's tag belongs on its first piece, on its last, or on all of them."""

    MORE_THAN, FEWEST = 0.1, 2

    def add(self, rows: CheckedRows) -> None:
        labels, task = rows.labels, rows.facts.task
        if labels is None or labels.real is None or labels.of_decoder or rows.ids is None:
            return
        if task not in (None, "tagging") or labels.values.max() > _MOST_TAGS:
            return
        tagged, words = labels.trained & rows.real, _word_steps(rows, rows.ids)
        first, end = extent(tagged)
        # One tag for each word, in a row: they run out before the pieces do.
        in_a_run = (end > 0) & (end - first == tagged.sum(1)) & (first <= rows.extent[0] + 1)
        every = np.arange(rows.count)
        stops_short = in_a_run & (end < rows.extent[1] - 1) & words[every, end % rows.width]
        continues = _continuations(rows, rows.ids, words)
        if continues is not None:
            per_word = stops_short & (continues & tagged).any(1)
            uneven = _unevenly_tagged(tagged, continues)
        else:
            self.needs = Needs("tokenizer") if task else None
            per_word = stops_short & _is_per_word(rows, labels, in_a_run, stops_short)
            uneven = np.zeros_like(tagged)
        if per_word.sum() >= uneven.any(1).sum():
            what = "The tags are one for each word, so they run out before the pieces do,"
            cells = between(end, rows.extent[1], rows.width) & per_word[:, None]
        else:
            what, cells = "Some later pieces of words are tagged, and others are not,", uneven
        fix = "Align the tags with word_ids(): tag each word's first piece, and ignore the rest."
        hit = Hit(labels.field.name, cells, what, WARNING, fix)
        self.count(rows, hit, cells.any(1), rows.count)


def _word_steps(rows: CheckedRows, ids: Array) -> Bools:
    specials = {each for each in (rows.facts.bos_id, *rows.facts.eos_id) if each is not None}
    specials |= rows.lexicon.specials.all if rows.lexicon else set()
    return np.asarray(rows.real & ~np.isin(ids, list(specials)))


def _continuations(rows: CheckedRows, ids: Array, words: Bools) -> Bools | None:
    """The pieces that go on with the word before them."""
    word_ids = rows.batch.named("word_ids")
    if word_ids and word_ids.values.shape == ids.shape and word_ids.values.dtype.kind == "i":
        rows.read_too(word_ids.name)
        same = (word_ids.values == moved(word_ids.values, -1)) & (word_ids.values >= 0)
        return np.asarray(same & words & moved(words, -1))
    if rows.lexicon is None:
        return None
    # However a tokenizer marks them, two such pieces are decoded with no space between.
    distinct, which = np.unique(ids, return_inverse=True)
    texts = [rows.text_of(np.array([each, each]), by_token=False) for each in distinct]
    joins = np.array([text.removeprefix("##").isalnum() for text in texts])
    ends_in_a_letter = np.array([text[-1:].isalnum() for text in texts])
    which = which.reshape(ids.shape)
    return np.asarray(joins[which] & words & moved(ends_in_a_letter[which] & words, -1))


def _unevenly_tagged(tagged: Bools, continues: Bools) -> Bools:
    """Later pieces with a tag, in words whose first piece has one, unless all of them are so."""
    firsts = np.maximum.accumulate(np.where(continues, 0, np.arange(tagged.shape[1])), axis=1)
    later = continues & np.take_along_axis(tagged, firsts, 1)
    share = tagged[later].mean() if later.any() else 0
    # A few pieces are misjudged either way: those of two words that touch.
    if not 0.05 < share < 0.95:
        return np.zeros_like(tagged)
    return np.asarray(later & tagged)


def _is_per_word(rows: CheckedRows, labels: Labels, in_a_run: Bools, stops_short: Bools) -> bool:
    """With no tokenizer: no row skips a piece, yet most fall short, each by its own count."""
    shortfalls = labels.untrained_tails()
    is_common = 2 * (shortfalls > 1).sum() > len(shortfalls) and len(np.unique(shortfalls)) > 2
    # The first sentence of a pair stops at a separator, which only a known end token can show.
    is_known = bool(rows.facts.eos_id) or not rows.batch.named("token_type_ids")
    return bool(rows.facts.task and in_a_run.all() and stops_short.any() and is_common and is_known)
