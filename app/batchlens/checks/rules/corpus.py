"""What is worth saying about a corpus that Batchlens reads and pads itself."""

from dataclasses import replace

import numpy as np

from batchlens.checks.registry import feed_rule
from batchlens.checks.rules.special_tokens import HARMFUL_UNKNOWN, UNKNOWN_TOKENS
from batchlens.core.arrays import Bools, Ints
from batchlens.core.errors import Remedy
from batchlens.core.finding import Finding, Place, Severity
from batchlens.core.order.epoch import Epoch, plan_epoch
from batchlens.core.recipe.settings.declaration import Kind
from batchlens.core.text.corpus import UNSPACED_SCRIPTS
from batchlens.core.text.feed import TextFeed
from batchlens.core.text.padding import Framing
from batchlens.core.wording import counted, percent, visible

_HARMFUL_LOSS = 0.1
_WASTEFUL_PADDING = 0.25
_SAMPLE = 2000


# Unsplit text makes nearly every held-out token unknown.
@feed_rule(Kind.TEXT, UNKNOWN_TOKENS.code, explained_by=("unsegmented-text",))
def unknown_tokens(feed: TextFeed) -> Finding | None:
    lost = feed.lost_codes
    shares = {
        part: counts[lost].sum() / max(counts.sum(), 1)
        for part, counts in feed.parts.counts.items()
    }
    if not any(shares.values()):
        return None
    counts = np.where(lost, feed.tokenized.counts, 0)
    commonest = [code for code in np.argsort(-counts, kind="stable")[:5].tolist() if counts[code]]
    words = ", ".join(
        f"{visible(feed.tokenized.tokens[code])[:30]} ({counts[code]:,})" for code in commonest
    )
    by_part = ", ".join(f"{percent(share)} of {part}" for part, share in shares.items())
    limited = feed.recipe.vocabulary.top_k is not None or feed.recipe.vocabulary.min_count > 1
    return UNKNOWN_TOKENS.finding(
        f"Tokens become <unk>: {by_part}. Lost most often: {words}.",
        _first_place_of(feed, lost),
        severity=Severity.WARNING if max(shares.values()) > HARMFUL_UNKNOWN else Severity.NOTE,
        fix="Keep more tokens, lower-case, split off punctuation, or use a subword tokenizer.",
        remedy=Remedy("Keep every token", {"top_k": None, "min_count": 1}) if limited else None,
    )


@feed_rule(Kind.TEXT, "special-token-in-text")
def special_token_in_text(feed: TextFeed) -> Finding | None:
    if feed.subwords is not None:
        return None
    # A literal <unk> is how corpora such as the Penn Treebank mark rare words.
    special_ids = feed.token_counts.special_ids
    literal = {code: i for code, i in special_ids.items() if i != feed.specials.unknown}
    if not literal:
        return None
    marked = np.zeros(len(feed.id_of_code), bool)
    marked[list(literal)] = True
    listed = ", ".join(
        f"{feed.tokens_by_id[token_id]} {counted(int(feed.tokenized.counts[code]), 'time')}"
        for code, token_id in literal.items()
    )
    return Finding(
        "special-token-in-text",
        Severity.WARNING,
        f"The text itself holds {listed}.",
        "They get the special ids: a mask made from ids != 0 would hide a real <pad>, "
        "and a model may learn to stop at an inner <eos>.",
        "Remove them from the text, or turn off adding <sos> and <eos> if the text has its own.",
        _first_place_of(feed, marked),
    )


@feed_rule(Kind.TEXT, "truncation", explained_by=("answers-cut",))
def truncation(feed: TextFeed) -> Finding | None:
    if not feed.cut_count:
        return None
    full, cut = feed.full_lengths, feed.steps_cut
    cut_items = np.flatnonzero(cut)
    rules = feed.framing.rules
    share = cut.sum() / full.sum()
    loses_end = (
        bool(feed.unpacked.framing.suffix) and rules.cut_side == "right" and not rules.keep_eos
    )
    last = rules.max_length or 1
    steps = (last - 1, last) if rules.cut_side == "right" else (0, 1)
    return Finding(
        "truncation",
        Severity.WARNING if share > _HARMFUL_LOSS else Severity.NOTE,
        f"{len(cut_items):,} of {counted(feed.item_count, 'row')} are cut at {last:,}, "
        f"losing {counted(int(cut.sum()), 'token')} ({percent(share)}).",
        "The model never sees what is cut" + (", the end token included." if loses_end else "."),
        f"The longest row has {int(full.max()):,} steps: raise --max-length"
        + (", or use --keep-eos." if loses_end else "."),
        tuple(_place(feed, item, steps) for item in cut_items[:20].tolist()),
        Remedy("Cut nothing", {"max_length": None}),
    )


@feed_rule(Kind.TEXT, "padding-waste")
def padding_waste(feed: TextFeed) -> Finding | None:
    if feed.tokenized.is_stream and feed.has_stored_ids:
        return None
    share = _padded_share(feed, feed.framing, feed.epoch) if feed.batch_count else 0
    if share < _WASTEFUL_PADDING:
        return None
    changes: dict[str, object] = {"group_by_length": True}
    if feed.framing.rules.max_length is not None:
        changes["pad_to"] = "longest"
    better = feed.recipe.changed(**changes)
    framing = replace(feed.framing, rules=replace(feed.framing.rules, pad_to="longest"))
    epoch = plan_epoch(feed.item_count, feed.item_lengths, better.ordering)
    grouped = _padded_share(feed, framing, epoch)
    helps = grouped < share - 0.02
    shortest = int(feed.epoch.items(0)[feed.item_lengths[feed.epoch.items(0)].argmin()])
    return Finding(
        "padding-waste",
        Severity.NOTE,
        f"{percent(share)} of cells are padding"
        + (f"; grouping by length would leave {percent(grouped)}." if helps else "."),
        "Padded cells cost time and memory and teach nothing.",
        "Batch rows of similar length together, and pad only to the batch's longest.",
        (_place(feed, shortest, None),),
        Remedy("Group by length", changes) if helps else None,
    )


@feed_rule(Kind.TEXT, "unsegmented-text")
def unsegmented_text(feed: TextFeed) -> Finding | None:
    if feed.subwords is not None or feed.recipe.tokenizing.tokenizer == "characters":
        return None
    stride = max(len(feed.corpus) // _SAMPLE, 1)
    texts = feed.corpus.texts.gather_every(stride)
    lengths = feed.tokenized.lengths[::stride]
    token_size = float(texts.str.len_chars().sum()) / max(lengths.sum(), 1)
    single = float(np.mean(lengths == 1))
    starts = texts.str.head(_SAMPLE).str.join()
    if starts.str.count_matches(UNSPACED_SCRIPTS)[0] > 0.4 * starts.str.len_chars()[0]:
        is_unsegmented = token_size >= (4 if single >= 0.8 else 8)
    else:
        is_unsegmented = single >= 0.8 and token_size >= 25
    if not is_unsegmented:
        return None
    return Finding(
        "unsegmented-text",
        Severity.WARNING,
        f"The text is not split into words: a token averages {token_size:.0f} characters, "
        f"and {percent(single)} of examples are a single token.",
        "Nearly every token is seen once, so nothing learnt carries over to new text.",
        "Use --tokenizer characters, or a subword tokenizer.",
        (_place(feed, 0, None),),
        Remedy("Split into characters", {"tokenizer": "characters"}),
    )


def _padded_share(feed: TextFeed, framing: Framing, epoch: Epoch) -> float:
    cells = framing.cell_count(feed.item_lengths, epoch)
    return float(1 - feed.item_lengths[epoch.order].sum() / max(cells, 1))


def _place(feed: TextFeed, item: int, steps: tuple[int, int] | None) -> Place:
    batch, row = feed.epoch.locate(item) or (None, None)
    line = feed.line_of(feed.source_of(item, None, 0)[0])
    return Place(batch, feed.field_cut(item), row, steps, line)


def _first_place_of(feed: TextFeed, marked: Bools) -> tuple[Place, ...]:
    """Where a marked code first occurs in the part on show, or failing that in the file."""
    source = feed.tokenized
    position = _first_marked(source.codes, marked, int(feed.rows.starts[0]))
    line, cell = feed.line_of(source.example_at(position)), feed.cell_at(position)
    if cell is None:
        return (Place(line=line),)
    batch, row, field, step = cell
    return (Place(batch, field, row, None if step is None else (step, step + 1), line),)


def _first_marked(codes: Ints, marked: Bools, start: int) -> int:
    size = 200_000
    for begin in (*range(start, len(codes), size), *range(0, start, size)):
        hits = marked.take(codes[begin : begin + size], mode="clip")
        if hits.any():
            return int(begin + hits.argmax())
    return start
