"""What is wrong with the ids in a token file, of which every one is read."""

import numpy as np

from batchlens.checks.registry import MOST_PLACES, WARNING, feed_rule
from batchlens.checks.rules.endings import EOS_MISSING
from batchlens.checks.rules.tokens import ID_OUT_OF_RANGE, WRONG_DTYPE
from batchlens.core.arrays import Ints
from batchlens.core.errors import Remedy
from batchlens.core.finding import Finding, Place
from batchlens.core.recipe.settings.declaration import Kind
from batchlens.core.text.feed import TextFeed
from batchlens.core.text.id_feed import IdFeed
from batchlens.core.text.stored_ids import MOST_IDS, SCANNED_AT_ONCE
from batchlens.core.wording import counted, visible

# Fewer tokens than this could well be one document.
_LONG_TEXT = 2_000
_FEWEST_DOCUMENTS, _TIMES_THE_MEDIAN, _GAP, _HARMFUL_SHARE = 8, 30, 10, 0.1
_APPEND_THE_END = (
    "Append the end token to each document when you write the shards. "
    "If they use another token for that, state it with --eos-id."
)


@feed_rule(Kind.TEXT, WRONG_DTYPE.code, explained_by=(ID_OUT_OF_RANGE.code,))
def misread_dtype(feed: TextFeed) -> Finding | None:
    if feed.id_feed is None or (likelier := feed.id_feed.stored.likelier_dtype) is None:
        return None
    return WRONG_DTYPE.finding(
        f"It is read as {feed.recipe.read_options.dtype}, but its bytes look like {likelier}.",
        (Place(0, "input_ids", 0),) if feed.batch_count else (),
        severity=WARNING,
        fix=f"Read it with the dtype that it was written with: --dtype {likelier}.",
        remedy=Remedy(f"Read as {likelier}", {"dtype": None}),
    )


@feed_rule(Kind.TEXT, ID_OUT_OF_RANGE.code)
def id_outside_the_table(feed: TextFeed) -> Finding | None:
    if (source := feed.id_feed) is None:
        return None
    stored, size = source.stored, source.vocabulary_size or MOST_IDS
    id_counts = stored.id_counts
    if id_counts.smallest >= 0 and id_counts.largest < size:
        return None
    count = len(stored.ids) - int(id_counts.counts[:size].sum())
    table = f"the table of {size:,} ids" if source.vocabulary_size else "any tokenizer's table"
    worst = id_counts.largest if id_counts.largest >= size else id_counts.smallest
    fix = "Name the tokenizer that made the file, or give the model's --vocab-size."
    remedy = None
    if misread := misread_dtype(feed):
        fix, remedy = f"{misread.message} {misread.fix}", misread.remedy
    for start in range(0, len(stored.ids), SCANNED_AT_ONCE):
        some = stored.ids[start : start + SCANNED_AT_ONCE].astype(np.int64)
        if len(outside := np.flatnonzero((some < 0) | (some >= size))):
            break
    return ID_OUT_OF_RANGE.finding(
        f"{count:,} of {counted(len(stored.ids), 'token')} lie outside {table}, as far as {worst}.",
        _places(feed, start + outside),
        fix=fix,
        remedy=remedy,
    )


@feed_rule(Kind.TEXT, EOS_MISSING.code, explained_by=(ID_OUT_OF_RANGE.code, WRONG_DTYPE.code))
def documents_run_together(feed: TextFeed) -> Finding | None:
    if (source := feed.id_feed) is None or not source.stored.shards:
        return None
    stored, documents = source.stored, source.documents
    token = _end_token(source)
    if documents.unmarked is not None and documents.offsets is not None:
        lacking = np.flatnonzero(documents.unmarked)
        if not len(lacking) or len(documents.unmarked) == 1:
            return None
        total = counted(len(documents.unmarked), "document")
        message = f"{len(lacking):,} of {total} in the index have no end token{token}."
        at, hint = (
            documents.offsets[lacking + 1] - 1,
            "Megatron's preprocess_data.py needs --append-eod.",
        )
    elif shards := [n for n in documents.unmarked_shards if stored.shards[n].count >= _LONG_TEXT]:
        tokens = counted(sum(stored.shards[n].count for n in shards), "token")
        more = f" and {counted(len(shards) - 1, 'other shard')}" if len(shards) > 1 else ""
        message = (
            f"There is no end token{token} in the {tokens} of {stored.files[shards[0]]}{more}."
        )
        at, hint = stored.offsets[shards], "A shard that is one long text needs none."
    elif documents.offsets is not None and len(giants := _giants(np.diff(documents.offsets))):
        at, lengths = documents.offsets[giants], np.diff(documents.offsets)
        shard = int(np.searchsorted(stored.offsets, at[0], "right")) - 1
        message = (
            f"There is no end token{token} in {lengths[giants].sum():,} of "
            f"{counted(len(stored.ids), 'token')}, first from token "
            f"{at[0] - stored.offsets[shard]:,} of {stored.files[shard]}. Elsewhere no document "
            f"has over {counted(int(np.delete(lengths, giants).max()), 'token')}."
        )
        hint = "A part that is one long text needs none."
    else:
        return None
    return EOS_MISSING.finding(message, _places(feed, at), fix=f"{_APPEND_THE_END} {hint}")


def _giants(lengths: Ints) -> Ints:
    """Stretches that are far too long to belong with the other documents, and fill much of all."""
    ordered = np.sort(lengths)[_FEWEST_DOCUMENTS - 1 :]
    is_long = ordered >= max(_LONG_TEXT, _TIMES_THE_MEDIAN * np.median(lengths))
    # Real lengths have a long tail too, but no great gap in it.
    beyond_a_gap = ordered[1:][is_long[1:] & (ordered[1:] >= _GAP * ordered[:-1])]
    giants = np.flatnonzero(lengths >= beyond_a_gap.min(initial=lengths.max() + 1))
    return giants if lengths[giants].sum() >= _HARMFUL_SHARE * lengths.sum() else giants[:0]


def _end_token(feed: IdFeed) -> str:
    for end in feed.documents.marks[:1]:
        text = feed.lexicon and feed.lexicon.token(end)
        return f" ({visible(text)}, id {end})" if text else f" (id {end})"
    return ""


def _places(feed: TextFeed, positions: Ints) -> tuple[Place, ...]:
    """Of those that are in the part on show."""
    cells = filter(None, map(feed.cell_at, positions[:MOST_PLACES].tolist()))
    return tuple(
        Place(batch, field, row, None if step is None else (step, step + 1))
        for batch, row, field, step in cells
    )
