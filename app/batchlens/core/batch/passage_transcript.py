"""A passage as running text, for a terminal or a page. None of its letters is a control code."""

import itertools
import re
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from batchlens.core.batch import Role
from batchlens.core.batch.passage import Passage, Use
from batchlens.core.lexicon import Lexicon
from batchlens.core.wording import counted, visible_text

USE_WORDS = {
    Use.TRAINED: "trained",
    Use.PADDING: "padding",
    Use.TRAINED_PADDING: "trained padding",
}
_LINE = re.compile("[^↵]*↵+|[^↵]+")
_NARROWEST = 30


@dataclass(frozen=True)
class Clause:
    """Neighbouring tokens of one turn that training uses in one way."""

    steps: range
    text: str
    use: Use = Use.UNLABELLED
    role: str = ""
    # Our words, not the user's: the targets where they are other tokens, or what was left out.
    note: str = ""
    begins_turn: bool = False
    begins_document: bool = False
    # Here this side of a pair leaves the other.
    parts: bool = False


@dataclass(frozen=True)
class Transcript:
    title: str
    clauses: Sequence[Clause]
    is_abridged: bool = False

    def abridged(self, most_clauses: int, most_letters: int) -> "Transcript":
        """Keeps the start, the end, the first trained span and the place where a pair parts."""
        clauses = self.clauses
        marks = [0, len(clauses) - 1, *(i for i, each in enumerate(clauses) if each.parts)]
        marks += [i for i, each in enumerate(clauses) if each.use is Use.TRAINED][:1]
        distances = np.abs(np.arange(len(clauses))[:, None] - marks).min(1)
        kept = set(np.argsort(distances, kind="stable")[:most_clauses].tolist())
        short: list[Clause] = []
        cut = partial(_shortened, most=most_letters)
        for is_kept, numbers in itertools.groupby(range(len(clauses)), kept.__contains__):
            group = [clauses[number] for number in numbers]
            if is_kept or len(group) == 1:
                short += [replace(each, text=cut(each.text), note=cut(each.note)) for each in group]
            else:
                steps = range(group[0].steps.start, group[-1].steps.stop)
                short.append(Clause(steps, "", note=f"{counted(len(steps), 'step')} left out"))
        return Transcript(self.title, short, True)

    def printed(self, width: int) -> str:
        """What is trained is said in the margin, where no text of the user's can imitate it."""
        margins = [
            (f"{each.steps.start:,}", each.role, USE_WORDS.get(each.use, ""))
            for each in self.clauses
        ]
        digits, *sizes = (max(map(len, column)) for column in zip(*margins, strict=True))
        lines = [self.title]
        for clause, (step, *words) in zip(self.clauses, margins, strict=True):
            margin = "".join(f"  {w:{size}}" for w, size in zip(words, sizes, strict=True) if size)
            blank = " " * (digits + len(margin))
            lines += [f"{blank} -- next document"] if clause.begins_document else []
            lines += [f"{blank} -- the sides part here"] if clause.parts else []
            room = max(width - len(blank) - 3, _NARROWEST)
            for number, line in enumerate(self._wrapped(clause.text, room)):
                lines.append(f"{'' if number else step:>{digits}}{margin} | {line}")
            lines += [f"{blank} -- {clause.note}"] if clause.note else []
        return "\n".join(lines)

    def _wrapped(self, text: str, room: int) -> Iterator[str]:
        words = text.rstrip(" ")
        text = words.removeprefix(" ") + "␣" * (len(text) - len(words))
        for line in [text] if self.is_abridged else _LINE.findall(text):
            yield from textwrap.wrap(line, room, break_on_hyphens=False)


def transcribe(passage: Passage, lexicon: Lexicon | None) -> Transcript:
    uses, parting = passage.uses, passage.parting.step if passage.parting else None
    begins = passage.begins_turn | passage.begins_document | (np.diff(uses, prepend=-1) != 0)
    if parting is not None:
        begins[parting] = True
    clauses = []
    for start, stop in itertools.pairwise([*np.flatnonzero(begins).tolist(), len(uses)]):
        ids, use = passage.ids[start:stop].tolist(), Use(uses[start])
        if use >= Use.PADDING and len(ids) > 1 and len(set(ids)) == 1:
            text = f"{_decoded(ids[:1], lexicon)} × {len(ids):,}"
        else:
            text = _decoded(ids, lexicon)
        clause = Clause(
            range(start, stop),
            _joint(passage, start, lexicon) + text,
            use,
            visible_text(passage.role_at(start)),
            _targets(passage, slice(start, stop), lexicon),
            bool(passage.begins_turn[start]),
            bool(passage.begins_document[start]),
            start == parting,
        )
        clauses.append(clause)
    return Transcript(visible_text(f"{passage.name}: {passage.counts()}"), clauses)


def _joint(passage: Passage, step: int, lexicon: Lexicon | None) -> str:
    """The space before a token, which many decoders write only between two tokens."""
    if not step:
        return ""
    pair = passage.ids[step - 1 : step + 1].tolist()
    before, after = (_decoded([each], lexicon) for each in pair)
    return " " if _decoded(pair, lexicon) == f"{before} {after}" else ""


def _targets(passage: Passage, steps: slice, lexicon: Lexicon | None) -> str:
    """Tags, and what a masked model must fill in, cannot be read from the text itself."""
    is_own = passage.is_shifted or passage.field.role is not Role.IDS
    if passage.targets is None or is_own or not passage.trained[steps.start]:
        return ""
    targets = passage.targets[steps]
    if passage.targets_are_tokens and (targets == passage.ids[steps]).all():
        return ""
    return "labels: " + _decoded(targets.tolist(), lexicon if passage.targets_are_tokens else None)


def _decoded(ids: list[int], lexicon: Lexicon | None) -> str:
    if lexicon is None:
        return " ".join(map(str, ids))
    # A decoder passes over the ids that it does not know.
    unknown = {each for each in set(ids) if each < 0 or lexicon.token(each) is None}
    return "".join(
        "".join(f"‹id {each}›" for each in run)
        if is_unknown
        else visible_text(lexicon.decode([*run]))
        for is_unknown, run in itertools.groupby(ids, unknown.__contains__)
    )


def _shortened(text: str, most: int) -> str:
    """Its start and its end, in whole words where there are spaces."""
    if len(text) <= most:
        return text
    start, end = text[: most * 3 // 5], text[-most * 2 // 5 :]
    return f"{start.rpartition(' ')[0] or start} … {end.partition(' ')[2] or end}"
