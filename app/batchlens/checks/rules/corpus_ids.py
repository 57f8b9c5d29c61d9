"""What is wrong with the ids in a token file, of which every one is read."""

from dataclasses import replace

import numpy as np

from batchlens.checks.registry import ERROR, MOST_PLACES, WARNING, feed_rule
from batchlens.core.errors import Remedy
from batchlens.core.finding import Finding, Place
from batchlens.core.recipe.settings.declaration import Kind
from batchlens.core.text.feed import TextFeed
from batchlens.core.text.id_feed import IdFeed
from batchlens.core.text.stored_ids import MOST_IDS, SCANNED_AT_ONCE
from batchlens.core.wording import counted, visible

# Fewer tokens than this could well be one document.
_LONG_DOCUMENT = 2_000


@feed_rule(Kind.TEXT, "wrong-dtype", explained_by=("id-out-of-range",))
def misread_dtype(feed: TextFeed) -> Finding | None:
    if feed.id_feed is None or (likelier := feed.id_feed.stored.likelier_dtype) is None:
        return None
    return Finding(
        "wrong-dtype",
        WARNING,
        f"It is read as {feed.recipe.read_options.dtype}, but its bytes look like {likelier}.",
        "Each id is cut in two, or joined to the next, so the model is trained on noise.",
        f"Read it with the dtype that it was written with: --dtype {likelier}.",
        (Place(0, "input_ids", 0),) if feed.batch_count else (),
        Remedy(f"Read as {likelier}", {"dtype": None}),
    )


@feed_rule(Kind.TEXT, "id-out-of-range")
def id_outside_the_table(feed: TextFeed) -> Finding | None:
    if (source := feed.id_feed) is None:
        return None
    stored, size = source.stored, source.vocabulary_size or MOST_IDS
    census = stored.census
    if census.smallest >= 0 and census.largest < size:
        return None
    count = len(stored.ids) - int(census.counts[:size].sum())
    table = f"the table of {size:,} ids" if source.vocabulary_size else "any tokenizer's table"
    worst = census.largest if census.largest >= size else census.smallest
    fix = "Name the tokenizer that made the file, or give the model's --vocab-size."
    remedy = None
    if misread := misread_dtype(feed):
        fix, remedy = f"{misread.message} {misread.fix}", misread.remedy
    for start in range(0, len(stored.ids), SCANNED_AT_ONCE):
        some = stored.ids[start : start + SCANNED_AT_ONCE].astype(np.int64)
        if len(outside := np.flatnonzero((some < 0) | (some >= size))):
            break
    return Finding(
        "id-out-of-range",
        ERROR,
        f"{count:,} of {counted(len(stored.ids), 'token')} lie outside {table}, as far as {worst}.",
        "The embedding lookup fails; on a GPU, with a device-side assert.",
        fix,
        _places(feed, [start + int(at) for at in outside[:MOST_PLACES]]),
        remedy,
    )


@feed_rule(Kind.TEXT, "eos-missing", explained_by=("id-out-of-range", "wrong-dtype"))
def documents_run_together(feed: TextFeed) -> Finding | None:
    if (source := feed.id_feed) is None or not source.stored.shards:
        return None
    stored, documents = source.stored, source.documents
    finding = Finding(
        "eos-missing",
        WARNING,
        "",
        "One document runs into the next, and the model never learns to stop.",
        "Append the end token to each document when you write the shards. "
        "If they use another token for that, state it with --eos-id.",
    )
    token = _end_token(source)
    if documents.unmarked is not None and documents.offsets is not None:
        lacking = np.flatnonzero(documents.unmarked)
        if not len(lacking) or len(documents.unmarked) == 1:
            return None
        total = counted(len(documents.unmarked), "document")
        return replace(
            finding,
            message=f"{len(lacking):,} of {total} in the index have no end token{token}.",
            fix=f"{finding.fix} Megatron's preprocess_data.py needs --append-eod.",
            places=_places(feed, (documents.offsets[lacking[:MOST_PLACES] + 1] - 1).tolist()),
        )
    shards = [n for n in documents.unmarked_shards if stored.shards[n].count >= _LONG_DOCUMENT]
    if not shards:
        return None
    tokens = counted(sum(stored.shards[n].count for n in shards), "token")
    more = f" and {counted(len(shards) - 1, 'other shard')}" if len(shards) > 1 else ""
    return replace(
        finding,
        message=f"There is no end token{token} in the {tokens} of {stored.files[shards[0]]}{more}.",
        fix=f"{finding.fix} A shard that is one long text needs none.",
        places=_places(feed, stored.offsets[shards[:MOST_PLACES]].tolist()),
    )


def _end_token(feed: IdFeed) -> str:
    for end in feed.documents.marks[:1]:
        text = feed.lexicon and feed.lexicon.token(end)
        return f" ({visible(text)}, id {end})" if text else f" (id {end})"
    return ""


def _places(feed: TextFeed, positions: list[int]) -> tuple[Place, ...]:
    """Of those that are in the part on show."""
    cells = filter(None, map(feed.cell_at, positions))
    return tuple(
        Place(batch, field, row, None if step is None else (step, step + 1))
        for batch, row, field, step in cells
    )
