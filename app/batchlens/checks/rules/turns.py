"""Faults in the turns of a chat, and in which of them are trained."""

import re
from collections.abc import Iterator

import numpy as np

from batchlens.checks.registry import WARNING, Rule
from batchlens.checks.rows import CheckedRows, Hit, Needs, Outcome
from batchlens.checks.rules.endings import EOS_NOT_TRAINED, unlearned_end_fix
from batchlens.checks.tally import FaultTally
from batchlens.checks.tracker import ShareTracker, Verdict
from batchlens.core.arrays import Bools, Ints
from batchlens.core.batch.turn_table import TurnTable
from batchlens.core.batch.turns import markers_of
from batchlens.core.chat import Chat
from batchlens.core.chat.markers import MARKER, any_of
from batchlens.core.chat.template import ChatTemplate
from batchlens.core.errors import InputError
from batchlens.core.lexicon import chat_format_of
from batchlens.core.wording import visible

_WRONG_LABELS = ("labels-misaligned", "label-shift", "padding-attended")
# Templates that write any role they are given do not name these, but models are trained on them.
_ROLES = ("system", "developer", "user", "assistant", "tool", "function", "observation")
_EMPTY_BLOCK = re.compile(r"<(\w+)>\s*</\1>")
_AFTER_A_MARKER = re.compile(rf"({MARKER.pattern}|^)\s*$")
# An answer of more tokens is not read to see whether it is blank.
_LONGEST_BLANK = 8
# More tokens before a row's first turn than a start token and a line break: it began elsewhere.
_LONGEST_LEAD = 2
# Packing leaves less padding than this.
_PACKED_PADDING = 0.15
HARMFUL_CUTS = 0.25


class _Training:
    """Which of each turn's tokens are trained."""

    def __init__(self, turns: TurnTable, trained: Bools) -> None:
        self.tokens = np.append(trained[turns.real], False)
        self._before = np.append(0, self.tokens.cumsum())
        self.size, self.count = turns.end - turns.content, self.between(turns.content, turns.end)
        self.masked = (self.size > 0) & (self.count == 0)
        self.starts_late = (self.count > 0) & ~self.tokens[turns.content]
        self.whole = ~self.starts_late & (2 * self.count > self.size)

    def between(self, first: Ints, stop: Ints) -> Ints:
        return np.asarray(self._before[stop] - self._before[first])


def _training(rows: CheckedRows) -> tuple[TurnTable, _Training] | None:
    if rows.turns is None or rows.trained_tokens is None:
        return None
    return rows.turns, _Training(rows.turns, rows.trained_tokens)


def _text(rows: CheckedRows, first: int, stop: int) -> str:
    assert rows.turns is not None
    return rows.text_of(rows.turns.tokens[first:stop])


def _with_words(rows: CheckedRows, turns: Bools, first: Ints, stop: Ints) -> Bools:
    """Those that hold more than markers there. A picture is masked whoever shows it."""
    worded = turns.copy()
    for turn in np.flatnonzero(turns):
        worded[turn] = bool(MARKER.sub("", _text(rows, first[turn], stop[turn])).strip())
    return worded


@Rule(
    "wrong-role-trained",
    WARNING,
    effect="The model learns to write the user's or the tool's part, and may not learn to answer.",
    fix="Train the assistant's turns, and ignore the labels of all the others. Check which "
    "value of your mask means trained, and that it covers every turn, not just the first.",
    explained_by=_WRONG_LABELS,
)
def wrong_role_trained(rows: CheckedRows) -> Outcome:
    if rows.lexicon is None and (trained := rows.trained_tokens) is not None:
        # More is masked than a start and an end token, so these may be chats.
        has_prompts = np.count_nonzero(rows.real & ~trained) > _LONGEST_LEAD * rows.count
        return Needs("tokenizer, whose chat template shows the turns") if has_prompts else None
    if (found := _training(rows)) is None:
        return None
    turns, training = found
    is_prompt = np.isin(turns.role, ("user", "tool"))
    wrong = is_prompt & training.whole
    if not wrong.any():
        return None
    answers_masked = turns.in_document_with(turns.is_answer & training.masked)
    answers_masked &= ~turns.in_document_with(turns.is_answer & (training.count > 0))
    what = "The prompt is trained and the answer is masked"
    if (wrong & answers_masked).any():
        wrong &= answers_masked
    elif rows.facts.task == "preference":
        return None  # all that follows the place where two chats part is compared
    else:
        masked = is_prompt & training.masked & turns.in_document_with(wrong)
        wrong &= turns.in_document_with(_with_words(rows, masked, turns.content, turns.end))
        what = "Some user or tool turns are trained, while others are masked,"
    return Hit(rows.name, turns.cells(wrong, turns.content, turns.end), what)


@Rule(
    "answer-misaligned",
    WARNING,
    effect="The model does not learn how an answer begins, or learns to go on with the prompt.",
    fix="Take the prompt's length from the same ids as the row: with the same template, the "
    "same special tokens, and before padding.",
    explained_by=(*_WRONG_LABELS, "wrong-role-trained", "double-bos"),
)
class MisalignedAnswers(ShareTracker):
    NOUN, MORE_THAN = "trained answer", 0.1

    def add(self, rows: CheckedRows) -> None:
        if (found := _training(rows)) is None:
            return
        turns, training = found
        answers = turns.is_answer & (training.count > 0)
        late, first_trained = answers & training.starts_late, turns.content.copy()
        for turn in np.flatnonzero(late):
            first_trained[turn] += training.tokens[turns.content[turn] : turns.end[turn]].argmax()
            # Masked reasoning ends in a marker, and so does a prompt that opens it.
            skipped = _text(rows, turns.content[turn], first_trained[turn])
            late[turn] = not _AFTER_A_MARKER.search(skipped)
        early = ~turns.is_answer & ~turns.is_last & training.starts_late & np.roll(answers, -1)
        early &= training.tokens[turns.end - 1]
        border = turns.end - training.count
        early = _with_words(
            rows, _with_words(rows, early, border, turns.end), turns.content, border
        )
        if early.sum() > late.sum():
            cells = turns.cells(early, border, turns.end)
            hit = Hit(rows.name, cells, "The trained span starts inside the prompt")
        else:
            cells = turns.cells(late, turns.content, first_trained)
            hit = Hit(rows.name, cells, "The trained span starts after the first words")
        self.count(rows, hit, early | late, int(answers.sum()))


@EOS_NOT_TRAINED
def end_of_turn_not_trained(rows: CheckedRows) -> Outcome:
    """A template may close answers with a token that is not the tokenizer's end token."""
    if (found := _training(rows)) is None:
        return None
    turns, training = found
    lost = turns.is_answer & turns.is_closed & (training.count > 0) & training.tokens[turns.end - 1]
    lost &= training.between(turns.end, turns.stop) == 0
    lost[lost] = ~rows.is_end(turns.tokens[turns.end[lost]])  # which has a check of its own
    if not lost.any():
        return None
    end = visible(_text(rows, turns.end[lost][0], turns.stop[lost][0]))
    what = f"The end of the answer's turn ({end}) has its label ignored"
    cells = turns.cells(lost, turns.end, turns.stop)
    return Hit(rows.name, cells, what, fix=unlearned_end_fix(rows))


def _goes_on(turns: TurnTable) -> Bools:
    """The first turns of the rows that begin in the middle of another turn."""
    return np.asarray(turns.is_first & (turns.start - turns.document_start > _LONGEST_LEAD))


def _unfinished(rows: CheckedRows, turns: TurnTable) -> Bools:
    """Answers to be learnt or judged, which their row ends in without closing them."""
    if rows.is_prompt or (rows.trained_tokens is None and rows.facts.task != "preference"):
        return np.zeros(len(turns.role), bool)
    return turns.is_answer & turns.is_last & ~turns.is_closed & (turns.end > turns.content)


ANSWERS_CUT = Rule(
    "answers-cut",
    WARNING,
    effect="The model seldom sees an answer end, so it learns to go on instead of stopping.",
    fix="Raise the maximum length, or drop the chats that do not fit.",
    explained_by=_WRONG_LABELS,
)


@ANSWERS_CUT
class CutAnswers(ShareTracker):
    """Truncation leaves rows of one length, and no row is longer."""

    NOUN, MORE_THAN, FEWEST = "answer", HARMFUL_CUTS, 2

    _longest = _full = _continued = 0

    def add(self, rows: CheckedRows) -> None:
        if (turns := rows.turns) is None or rows.is_rollout:
            return
        lengths = turns.document_stop - turns.document_start
        if lengths.max() > self._longest:
            self._longest, self.tally, self.found = int(lengths.max()), FaultTally(), 0
        is_full = turns.is_first & (lengths == self._longest)
        self._full += int(is_full.sum())
        self._continued += int((is_full & _goes_on(turns)).sum())
        cut = _unfinished(rows, turns) & (lengths == self._longest)
        what = f"Truncation at {self._longest:,} tokens takes the end of the answer"
        hit = Hit(rows.name, turns.cells(cut, turns.end - 1, turns.end), what)
        self.count(rows, hit, cut, int(turns.is_answer.sum()))

    def conclude(self) -> Verdict:
        # Wrapped packing goes on with the answer in another row, and pads at most its last.
        is_wrapped = 2 * self._continued >= self._full >= self.run.rows - 1
        return None if is_wrapped else super().conclude()


EMPTY_ANSWER = Rule(
    "empty-answer",
    WARNING,
    effect="The model learns to end its turn without saying anything.",
    fix="Drop these chats. If the answers are tool calls, use a template that renders them.",
)


@EMPTY_ANSWER
def empty_answer(rows: CheckedRows) -> Outcome:
    if (turns := rows.turns) is None or rows.is_rollout:
        return None
    empty = turns.is_answer & turns.is_closed & (turns.end - turns.content <= _LONGEST_BLANK)
    for turn in np.flatnonzero(empty):
        text = _text(rows, turns.content[turn], turns.end[turn])
        empty[turn] = not _EMPTY_BLOCK.sub("", text).strip()
    if not empty.any():
        return None
    fix = None
    if (empty & ~turns.is_last & np.roll(turns.role == "tool", -1)).any():
        fix = (
            "A tool's result follows, so the template drops tool calls. Use one that renders them."
        )
    return Hit(
        rows.name, turns.cells(empty, turns.start, turns.stop), "An answer is empty", fix=fix
    )


BROKEN_TURNS = Rule(
    "broken-turns",
    WARNING,
    effect="The model is trained on a layout of turns that it will not get in use.",
    fix="Apply the chat template once, to the whole chat, and add nothing to what it gives.",
    explained_by=("padding-attended", "special-token-split"),
)


@BROKEN_TURNS
def broken_turns(rows: CheckedRows) -> Iterator[Hit]:
    if (turns := rows.turns) is None:
        return
    sources = "".join(chat_format_of(rows.lexicon).templates.values())
    for role in np.setdiff1d(turns.role, _ROLES).tolist():
        if not re.search(rf"(?<![a-zA-Z]){re.escape(role)}(?![a-zA-Z])", sources):
            fix = "Rename the roles to system, user, assistant and tool before the template."
            cells = turns.cells(turns.role == role, turns.start, turns.content)
            yield Hit(rows.name, cells, f'A turn has the unknown role "{visible(role)}"', fix=fix)
    if (late := _late_system_turns(rows, turns)).any():
        cells = turns.cells(late, turns.start, turns.content)
        yield Hit(rows.name, cells, "A system turn stands in the middle of the chat")
    if (doubled := _doubled_ends(rows, turns)).any():
        fix = "The template already closes each turn. Do not append the end token to the text."
        cells = turns.cells(doubled, turns.end, turns.stop)
        yield Hit(rows.name, cells, "The end of a turn comes twice", fix=fix)
    if (absent := _absent_ends(rows, turns)).any():
        fix = "Close each turn as the tokenizer's template does."
        cells = turns.cells(absent, np.maximum(turns.end - 1, turns.start), turns.end)
        yield Hit(rows.name, cells, "A turn has no end token before the next begins", fix=fix)


def _late_system_turns(rows: CheckedRows, turns: TurnTable) -> Bools:
    """After an answer, one may also open the next chat of a row that is packed without borders."""
    is_system = turns.role == "system"
    is_opening = np.isin(turns.role, ("system", "developer"))
    late: Bools = is_system & ~turns.is_first & ~np.roll(is_opening, 1)
    late &= np.roll(turns.is_closed, 1) & ~(turns.is_last & ~turns.is_closed)
    if not late.any() or rows.is_packed:
        return late
    may_open = np.roll(turns.is_answer, 1) & (turns.is_last | ~np.roll(turns.is_answer, -1))
    sums = np.append(0, turns.tokens.cumsum())
    prompts = sums[turns.end] - sums[turns.content]
    openings = prompts[is_system & turns.is_first]
    is_tight = rows.real.sum() > (1 - _PACKED_PADDING) * rows.widths.sum()
    are_all_own = len(np.unique(openings)) == len(openings) > 1
    is_wrapped = _goes_on(turns).any()
    # More than a line break before it is a token that separates documents.
    is_separated = turns.start - np.roll(turns.stop, 1) > 1
    may_open &= (
        np.isin(prompts, openings) | is_separated | (is_tight and (are_all_own or is_wrapped))
    )
    return np.asarray(late & ~may_open)


def _doubled_ends(rows: CheckedRows, turns: TurnTable) -> Bools:
    following = np.where(turns.is_last, turns.document_stop, np.roll(turns.start, -1))
    single = turns.stop - turns.end == 1

    def is_repeated_at(places: Ints) -> Bools:
        again = turns.tokens.take(places, mode="clip") == turns.tokens.take(turns.end, mode="clip")
        return np.asarray(single & (places < following) & again)

    after_a_break = is_repeated_at(turns.stop + 1)
    # Between packed chats, the end token may serve as the separator.
    separates = (after_a_break & ~turns.is_last).any() and not rows.is_packed
    return is_repeated_at(turns.stop) | (after_a_break & (not separates))


def _absent_ends(rows: CheckedRows, turns: TurnTable) -> Bools:
    absent: Bools = ~turns.is_closed & ~turns.is_last & (turns.end > turns.content)
    if not absent.any():
        return absent
    absent &= np.isin(turns.role, _closed_roles(rows))
    # A chat that was cut may be packed before the next, and an answer may come in several parts.
    is_next_its_own = np.roll(turns.role, -1) == turns.role
    return np.asarray(absent & ~np.roll(turns.role == "system", -1) & ~is_next_its_own)


def _closed_roles(rows: CheckedRows) -> list[str]:
    """Those whose turns the template closes. In others, the next header is the only end."""
    template, markers = ChatTemplate.of(chat_format_of(rows.lexicon)), markers_of(rows.lexicon)
    assert template is not None
    assert markers is not None
    roles = ("user", "assistant", "user")
    try:
        text = template.render(Chat([{"role": role, "content": "\0"} for role in roles]))
    except InputError:
        return []
    headers = any_of(header for own in markers.headers.values() for header in own)
    gaps = zip(roles, text.split("\0")[1:-1], strict=False)
    return [role for role, gap in gaps if markers.end_pattern.search(headers.sub("", gap))]


@Rule(
    "generation-prompt-missing",
    WARNING,
    effect="The model goes on with the user's turn, or spends its first tokens on a role header.",
    fix="Pass add_generation_prompt=True to the template, or continue_final_message=True to go "
    "on with an answer. Cut long prompts on the left.",
    explained_by=("padding-attended",),
)
def generation_prompt_missing(rows: CheckedRows) -> Outcome:
    may_be_prompt = rows.facts.task is None and rows.labels is None and rows.whole is rows.batch
    if not (rows.is_prompt or may_be_prompt) or (turns := rows.turns) is None:
        return None
    closed = turns.is_last & (~turns.is_answer | turns.is_closed)
    if not rows.is_prompt:
        return Needs("task") if (closed & ~turns.is_answer).any() else None
    cells = turns.cells(closed, turns.document_stop - 1, turns.document_stop)
    return Hit(rows.name, cells, "The prompt does not end in an open assistant's turn")
