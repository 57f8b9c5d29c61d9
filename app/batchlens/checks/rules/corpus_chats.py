"""What a file of chats shows and its tensors cannot: whole-file counts, with source lines."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from batchlens.checks.registry import MOST_PLACES, NOTE, WARNING, Rule, feed_rule
from batchlens.checks.rules.endings import EOS_MISSING, EOS_NOT_TRAINED
from batchlens.checks.rules.rewards import IDENTICAL_PAIR
from batchlens.checks.rules.turns import ANSWERS_CUT, BROKEN_TURNS, EMPTY_ANSWER, HARMFUL_CUTS
from batchlens.core.arrays import Ints
from batchlens.core.chat.layout import Flaw
from batchlens.core.chat.markers import MARKER, learn_markers
from batchlens.core.errors import Remedy
from batchlens.core.finding import Finding, Place
from batchlens.core.recipe.settings.declaration import Kind
from batchlens.core.text.chat_inspection import ChatInspection
from batchlens.core.text.feed import TextFeed
from batchlens.core.wording import counted, percent

_HARMFUL_SKIPS = 0.1
_CHAT_TEMPLATE = Rule(
    "chat-template",
    NOTE,
    effect="The model does not get the chats as they are meant.",
    fix="Name the model's tokenizer with --tokenizer, or a template with --chat-template.",
)
# Each flaw's rule, what is wrong, and the fix.
_FLAWS = {
    Flaw.EMPTY_ANSWER: (
        EMPTY_ANSWER,
        "an answer is empty in the file",
        "Fill in these answers, or leave them out.",
    ),
    Flaw.DROPPED_ANSWER: (
        EMPTY_ANSWER,
        "an answer is empty because the template leaves out its tool call or its text",
        "Give a template that writes them, with --chat-template.",
    ),
    Flaw.LATE_SYSTEM_TURN: (
        BROKEN_TURNS,
        "a system turn comes after the chat has begun",
        "Move it to the start. If two chats were joined, give each its own record.",
    ),
    Flaw.NO_END: (
        EOS_NOT_TRAINED,
        "the template writes no end token after an answer",
        "Write {{ eos_token }} after each answer in the template.",
    ),
    Flaw.END_OUTSIDE_BLOCK: (
        EOS_NOT_TRAINED,
        "an answer's end token lies outside the template's generation block, so it gets no label",
        "Move {% endgeneration %} to after the end token.",
    ),
}


@feed_rule(Kind.TEXT, _CHAT_TEMPLATE.code)
def template_notes(feed: TextFeed) -> Finding | None:
    if feed.chats is None or feed.recipe.chatting.chat_template == "none":
        return None
    if not feed.chats.has_template:
        message = "There is no chat template, so the chats are plain text with no markers."
        return _CHAT_TEMPLATE.finding(message)
    with_flaw = feed.chats.with_flaw
    chats = np.setdiff1d(with_flaw(Flaw.INCOMPLETE), with_flaw(Flaw.DROPPED_ANSWER))
    if not len(chats):
        return None
    what = "the template leaves out a text, a tool call or the tools"
    fix = "Some templates drop earlier reasoning on purpose. If this is not meant, give another."
    return _in_chats(feed.chats, chats, _CHAT_TEMPLATE, what, fix)


@feed_rule(Kind.TEXT, "records-skipped")
def records_skipped(feed: TextFeed) -> Finding | None:
    if feed.chats is None or not (skipped := feed.notes.skipped):
        return None
    lines = np.sort(np.concatenate([entry.lines for entry in skipped]))
    read = feed.chats.tokens.rendered.chats
    total = len(lines) + len(read.lines) // (2 if read.are_pairs else 1)
    reasons = ", ".join(f"{entry.reason}: {len(entry.lines):,}" for entry in skipped)
    return Finding(
        "records-skipped",
        WARNING if len(lines) > _HARMFUL_SKIPS * total else NOTE,
        f"{len(lines):,} of {counted(total, 'record')} were skipped ({reasons}); "
        f"first on line {lines[0]:,}.",
        "They are in no batch here, and a trainer may stop at them.",
        "Mend these records, or move them to a file of their own. The Source view lists them.",
        tuple(Place(line=line) for line in lines[:MOST_PLACES].tolist()),
    )


@feed_rule(Kind.TEXT, ANSWERS_CUT.code)
def answers_cut(feed: TextFeed) -> Finding | None:
    if feed.chats is None or not feed.cut_count:
        return None
    chat, lengths, left = feed.chats.answers()
    rules = feed.unpacked.framing.rules
    # Cut on the left, an answer keeps its end for as long as it keeps anything.
    is_cut = left == 0 if rules.cut_side == "left" else left < lengths
    if is_cut.sum() <= HARMFUL_CUTS * len(chat):
        return None
    places = _places(feed.chats, np.unique(chat[is_cut]), is_cut=True)
    lost = int(feed.steps_cut.sum())
    effect = ANSWERS_CUT.effect
    if idle := len(np.setdiff1d(chat, chat[left > 0])):
        effect += f" No answer is left in {counted(idle, 'chat')}, which risks a NaN loss."
    return ANSWERS_CUT.finding(
        f"{is_cut.sum():,} of {counted(len(chat), 'answer')} ({percent(is_cut.mean())}) lose "
        f"their end to truncation at {rules.max_length:,}; first on line {places[0].line:,}. "
        f"In all, {counted(lost, 'token')} ({percent(lost / feed.full_lengths.sum())}) are cut.",
        places,
        effect=effect,
        fix=f"The longest chat has {counted(int(feed.full_lengths.max()), 'token')}: "
        "raise --max-length, or leave out the long chats.",
        remedy=Remedy("Cut nothing", {"max_length": None, "pack": "none"}),
    )


@feed_rule(Kind.TEXT, *dict.fromkeys(rule.code for rule, _, _ in _FLAWS.values()))
def flawed_chats(feed: TextFeed) -> Iterator[Finding]:
    if feed.chats is None:
        return
    idle = Flaw.END_OUTSIDE_BLOCK if feed.recipe.chatting.train_on == "all" else Flaw(0)
    idle |= Flaw(0) if feed.chats.has_template else Flaw.NO_END
    for flaw, (rule, what, fix) in _FLAWS.items():
        if flaw not in idle and len(chats := feed.chats.with_flaw(flaw)):
            yield _in_chats(feed.chats, chats, rule, what, fix)


@feed_rule(Kind.TEXT, BROKEN_TURNS.code)
def doubled_ends(feed: TextFeed) -> Finding | None:
    if feed.chats is None or not feed.chats.has_template:
        return None
    ends = [*filter(MARKER.fullmatch, learn_markers(feed.chats.template).answer_ends)]
    twice = "|".join(rf"{end}\s*{end}" for end in map(pl.escape_regex, ends))
    if not ends or not len(chats := feed.chats.matching(twice)):
        return None
    fix = "Take the end token out of the messages: the template adds it."
    return _in_chats(feed.chats, chats, BROKEN_TURNS, "a turn ends twice", fix)


@feed_rule(Kind.TEXT, BROKEN_TURNS.code, EOS_MISSING.code)
def ends_without_a_template(feed: TextFeed) -> Finding | None:
    """The end token then comes from the setting or from the text, and must come just once."""
    if (chats := feed.chats) is None or chats.has_template or feed.subwords is None:
        return None
    tokens = filter(None, map(feed.subwords.token, feed.specials.end))
    if not (ends := [*map(pl.escape_regex, tokens)]):
        return None
    end = rf"(?:{'|'.join(ends)})\s*$"
    if feed.unpacked.framing.suffix:
        found, rule, what = chats.matching(end), BROKEN_TURNS, "the answer ends twice"
        fix = "The text has its own end token: use --no-eos, or take it out."
    else:
        found = np.setdiff1d(chats.matching(""), chats.matching(end))
        rule, what = EOS_MISSING, "the answer has no end token"
        fix = "Leave out --no-eos, or end each answer with the token."
    return _in_chats(chats, found, rule, what, fix) if len(found) else None


@feed_rule(Kind.TEXT, BROKEN_TURNS.code)
def unknown_roles(feed: TextFeed) -> Finding | None:
    if feed.chats is None or not feed.chats.has_template:
        return None
    rendered = feed.chats.tokens.rendered
    # A template may have roles of its own, and then names them.
    source, chats = rendered.template.source, feed.chats.with_flaw(Flaw.UNKNOWN_ROLE).tolist()
    found = {chat: _unnamed(rendered.chats.chat(chat).unknown_roles(), source) for chat in chats}
    roles_of = {chat: roles for chat, roles in found.items() if roles}
    if not roles_of:
        return None
    names = [*dict.fromkeys(repr(role[:30]) for roles in roles_of.values() for role in roles)]
    what = f"a turn has an unknown role ({', '.join(names[:5])})"
    fix = "Rename the roles to system, user, assistant and tool. Only assistant turns are answers."
    return _in_chats(feed.chats, np.array([*roles_of]), BROKEN_TURNS, what, fix)


@feed_rule(Kind.TEXT, IDENTICAL_PAIR.code)
def identical_pairs(feed: TextFeed) -> Finding | None:
    if feed.chats is None or not feed.chats.tokens.rendered.chats.are_pairs:
        return None
    if not len(chosen := feed.chats.identical_pairs()):
        return None
    texts, places = feed.chats.tokens.rendered.texts, _places(feed.chats, chosen)
    by_cutting = (
        int((texts.gather(chosen) != texts.gather(chosen + 1)).sum()) if feed.cut_count else 0
    )
    cause = f" ({by_cutting:,} only after truncation)" if by_cutting else ""
    return IDENTICAL_PAIR.finding(
        f"In {len(chosen):,} of {counted(feed.item_count, 'pair')} the chosen and the rejected "
        f"side are the same tokens{cause}; first on line {places[0].line:,}.",
        places,
        fix="Raise --max-length." if by_cutting == len(chosen) else "Leave these pairs out.",
    )


def _in_chats(inspection: ChatInspection, chats: Ints, rule: Rule, what: str, fix: str) -> Finding:
    places, total = _places(inspection, chats), len(inspection.singles.rows.starts)
    message = (
        f"In {len(chats):,} of {counted(total, 'chat')} {what}; first on line {places[0].line:,}."
    )
    return rule.finding(message, places, fix=fix)


def _unnamed(roles: list[str], template: str) -> list[str]:
    return [role for role in roles if f'"{role}"' not in template and f"'{role}'" not in template]


def _places(inspection: ChatInspection, chats: Ints, is_cut: bool = False) -> tuple[Place, ...]:
    """With `is_cut`, each place is the step next to the cut."""
    feed, read = inspection.feed, inspection.tokens.rendered.chats
    places = []
    for chat in chats[:MOST_PLACES].tolist():
        example = chat // 2 if read.are_pairs else chat
        kept, offsets = inspection.singles.surviving(chat), inspection.tokens.source.offsets
        is_right = is_cut and inspection.singles.framing.rules.cut_side == "right"
        index = max(kept.stop - 1, 0) if is_right else kept.start
        index += int(offsets[chat] - feed.tokenized.offsets[example])
        batch, row, field, step = feed.cell_of(example, index) or (None, None, None, None)
        steps = (step, step + 1) if is_cut and step is not None else None
        places.append(Place(batch, field, row, steps, int(read.lines[chat])))
    return tuple(places)
