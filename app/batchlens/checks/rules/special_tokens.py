"""Faults in the tokens that are no words: markers, the unknown token and placeholders."""

import re
from collections import defaultdict

import numpy as np

from batchlens.checks.registry import ERROR, NOTE, WARNING, Rule
from batchlens.checks.rows import CheckedRows, Hit, Needs, Outcome, TokenRows, called
from batchlens.checks.tally import FaultTally
from batchlens.checks.tracker import ShareTracker, Verdict
from batchlens.core.arrays import Array, Bools, Ints
from batchlens.core.batch import Batch
from batchlens.core.batch.turns import markers_of
from batchlens.core.wording import counted, percent, visible
from batchlens.integrations.transformers_fields import MERGES, even_pictures, patch_grids

# Not <think> or <answer>, which prompts spell out on purpose, nor the tags of HTML.
_SPECIAL_WORDS = "bos|eos|sos|sep|cls|pad|mask|image"
_SPECIAL_LOOKING = re.compile(
    r"<[|｜][^|｜<>\s]{1,40}[|｜]>"
    rf"|</?s>|<({_SPECIAL_WORDS}|\w+_of_(turn|text)|extra_id_\d+)>|\[({_SPECIAL_WORDS})\]",
    re.IGNORECASE,
)
# A marker that is in most rows shows in a few of them, and decoding is slow.
_MOST_ROWS, _FEWEST_ROWS, _ENOUGH_TOKENS = 64, 16, 20_000
HARMFUL_UNKNOWN, _NOTABLE_UNKNOWN = 0.1, 0.01


def _squeezed(text: str) -> str:
    """Some tokenizers decode with spaces around punctuation, and in lower case."""
    return text.replace(" ", "").lower()


@Rule(
    "special-token-split",
    WARNING,
    effect="The model gets the marker as ordinary pieces, and generation cannot stop at it.",
    fix="Add it with tokenizer.add_special_tokens and resize the embedding, or use the markers "
    "and the template of this tokenizer.",
    explained_by=("id-out-of-range",),
)
class SplitMarkers(ShareTracker):
    NOUN, MORE_THAN, FEWEST = "decoded row", 0.5, 2

    def start(self) -> None:
        # For each field and marker, the rows that spell it out.
        self._tallies: dict[tuple[str, str], FaultTally] = defaultdict(FaultTally)
        self._rows: dict[str, int] = defaultdict(int)
        self._tokens: dict[str, int] = defaultdict(int)
        self._texts: dict[int, str] = {}

    def add(self, rows: CheckedRows) -> None:
        # A vocabulary that Batchlens built from the text has no markers to be missing from it.
        if rows.lexicon is None or (rows.is_built and not hasattr(rows.lexicon, "chat_format")):
            return
        for text in rows.token_rows:
            for row in range(len(text.ids)):
                if self._has_read_enough(text.name):
                    break
                self._read(rows, text, row)

    def _has_read_enough(self, name: str) -> bool:
        return self._rows[name] >= (
            _FEWEST_ROWS if self._tokens[name] > _ENOUGH_TOKENS else _MOST_ROWS
        )

    def _read(self, rows: CheckedRows, text: TokenRows, row: int) -> None:
        ids = text.ids[row, text.real[row]]
        self._rows[text.name] += 1
        self._tokens[text.name] += len(ids)
        decoded = rows.text_of(ids, by_token=False).replace(" ", "")
        for marker in {found[0] for found in _SPECIAL_LOOKING.finditer(decoded)}:
            pieces = self._pieces(rows, ids)
            if (steps := _spelled_out(_squeezed(marker), pieces)) is not None:
                cells = np.zeros(text.ids.shape, bool)
                cells[row, np.flatnonzero(text.real[row])[steps]] = True
                what = f"{visible(marker)} is spelled out of {steps.stop - steps.start} ids"
                severity = NOTE if _is_spelled_by_design(rows, marker) else None
                self._tallies[text.name, marker].add(rows, Hit(text.name, cells, what, severity))

    def _pieces(self, rows: CheckedRows, ids: Array) -> list[str]:
        listed = ids.tolist()
        for new in set(listed) - self._texts.keys():
            spelled = rows.text_of(np.array([new]))
            self._texts[new] = _squeezed(spelled.removeprefix("##").lstrip("▁"))
        return [self._texts[token_id] for token_id in listed]

    def conclude(self) -> Verdict:
        verdicts = []
        for (name, _), tally in sorted(self._tallies.items()):
            self.tally, self.found, self.judged = tally, tally.rows, self._rows[name]
            if tally.hit and (verdict := super().conclude()):
                verdicts.append((tally.hit.severity is NOTE, -tally.rows, verdict))
        return min(verdicts, key=lambda each: each[:2])[2] if verdicts else None


def _spelled_out(marker: str, pieces: list[str]) -> slice | None:
    """The first run of several pieces that makes up the marker."""
    ends = np.cumsum([len(piece) for piece in pieces])
    for found in re.finditer(re.escape(marker), "".join(pieces)):
        first, last = np.searchsorted(ends, [found.start(), found.end() - 1], "right").tolist()
        if last > first:
            return slice(first, last + 1)
    return None


def _is_spelled_by_design(rows: CheckedRows, marker: str) -> bool:
    """Zephyr's role headers are plain text. Its answers still end in a token of their own."""
    markers = markers_of(rows.lexicon)
    if markers is None or rows.lexicon is None:
        return False
    in_header = any(marker in header for own in markers.headers.values() for header in own)
    specials = {rows.lexicon.token(token_id) for token_id in rows.lexicon.specials.all}
    return in_header and specials.issuperset(markers.ends)


UNKNOWN_TOKENS = Rule(
    "unknown-tokens",
    WARNING,
    effect="The model cannot tell these tokens apart, and as targets it learns to write them.",
    fix="Use a tokenizer that covers this language, or normalise the text as it expects.",
    explained_by=("padding-attended", "id-out-of-range"),
)


@UNKNOWN_TOKENS
class UnknownTokens(ShareTracker):
    def start(self) -> None:
        self._tallies: dict[str, FaultTally] = defaultdict(FaultTally)
        self._counts: dict[str, Ints] = defaultdict(lambda: np.zeros(2, int))

    def add(self, rows: CheckedRows) -> None:
        unknown, facts = rows.lexicon and rows.lexicon.specials.unknown, rows.facts
        # A file's are counted over all of it.
        if rows.is_built or unknown in (None, facts.pad_id, facts.bos_id, *facts.eos_id):
            return
        for text in rows.token_rows:
            cells = (text.ids == unknown) & text.real
            self._counts[text.name] += np.count_nonzero(cells), np.count_nonzero(text.real)
            if cells.any():
                self._tallies[text.name].add(rows, Hit(text.name, cells, ""))

    def conclude(self) -> Verdict:
        shares = {name: self._counts[name][0] / self._counts[name][1] for name in self._tallies}
        worst = max(shares, key=shares.__getitem__, default=None)
        if worst is None or shares[worst] < _NOTABLE_UNKNOWN:
            return None
        tally = self._tallies[worst]
        severity = NOTE if shares[worst] <= HARMFUL_UNKNOWN else None
        listed = " and ".join(f"{percent(share)} of {called(n)}" for n, share in shares.items())
        often = f"{tally.rows:,} of {counted(self.run.rows, 'row')}"
        statement = f"The unknown token makes up {listed}, in {often}"
        return tally.verdict(statement, self.run.unit, severity=severity)


@Rule(
    "special-token-trained",
    WARNING,
    effect="The loss is spent on tokens that say nothing, and looks better than it is.",
    fix="Set the labels to the ignore id wherever the inputs hold this token.",
    explained_by=("labels-misaligned", "label-shift", "padding-in-loss"),
)
def special_token_trained(rows: CheckedRows) -> Outcome:
    labels, facts = rows.labels, rows.facts
    if labels is None or labels.tokens is None or labels.of_decoder:
        return None
    if facts.task == "masked-lm":
        edges = [token_id for token_id in (facts.bos_id, *facts.eos_id) if token_id is not None]
        cells = labels.trained & (labels.values != labels.tokens) & np.isin(labels.values, edges)
        what = "Masking hides the special token ({})"
        fix = "Leave the special tokens out of the draw: pass special_tokens_mask to the collator."
    elif labels.offset is not None and rows.placeholders:
        cells = labels.trained & np.isin(labels.values, rows.placeholders)
        what, fix = "A placeholder for a picture or a sound ({}) is a target", None
    else:
        return None
    if not cells.any():
        return None
    return Hit(labels.field.name, cells, what.format(rows.token(labels.values[cells][0])), fix=fix)


@Rule(
    "placeholder-mismatch",
    ERROR,
    effect="The model raises an error, or puts a picture's features in the wrong places.",
    fix="Do not truncate into the placeholders: set max_length=None, or shrink the pictures. "
    "Let the processor expand them, for the same pictures that it encodes.",
)
def placeholder_mismatch(rows: CheckedRows) -> Outcome:
    pictures = patch_grids(rows.batch) or list(filter(None, [even_pictures(rows.batch)]))
    if rows.ids is None or not pictures:
        return None
    if not rows.placeholders and (rows.lexicon is None or not patch_grids(rows.batch)):
        return Needs("tokenizer") if patch_grids(rows.batch) else None
    marks = [(rows.ids == token_id) & rows.real for token_id in rows.placeholders]
    marks = marks or [np.zeros_like(rows.real)]
    for field in pictures:
        rows.read_too(field.name)
        counts = [mark.sum(1).reshape(len(rows.block.batches), -1) for mark in marks]
        # Pictures and videos have a placeholder each, so one of them has to fit.
        misfits = [
            [
                _misfits(batch, field.name, own)
                for batch, own in zip(rows.block.batches, c, strict=True)
            ]
            for c in counts
        ]
        wrong = min(map(np.concatenate, misfits), key=np.count_nonzero)
        if wrong.any():
            what = f"The placeholders do not match the pictures of {called(field.name)}"
            cells = np.logical_or.reduce(marks) & wrong[:, None]
            cells[:, 0] |= wrong & ~cells.any(1)
            return Hit(rows.name, cells, what)
    return None


def _misfits(batch: Batch, name: str, counts: Ints) -> Bools:
    """The rows whose count of placeholders is not that of whole pictures, taken in turn."""
    field = batch.named(name)
    assert field is not None
    if field.values.ndim == 2:
        patches = field.values.astype(np.int64).prod(1)
        sizes = [patches // merge for merge in MERGES if not (patches % merge).any()]
    else:
        # A row without a picture may be given a blank one, which takes no placeholder.
        shown = np.count_nonzero(field.values.any((1, 2, 3)))
        each = {int(counts.sum()) // n for n in (len(field.values), shown) if n} | {counts.max()}
        sizes = [np.full(n, size) for n in {len(field.values), shown} for size in each if size]
    found = [_rows_without_their_pictures(counts, size) for size in sizes]
    return min(found, key=np.count_nonzero, default=np.zeros(len(counts), bool))


def _rows_without_their_pictures(counts: Ints, sizes: Ints) -> Bools:
    edges = np.append(0, sizes.cumsum())
    if counts.sum() == edges[-1]:
        return ~np.isin(counts.cumsum(), edges)
    return counts != sizes if len(sizes) == len(counts) else np.ones(len(counts), bool)
