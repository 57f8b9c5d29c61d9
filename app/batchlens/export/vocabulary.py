"""The vocabulary as JSON that Batchlens loads again, or as CSV for a spreadsheet."""

from pathlib import Path

import polars as pl

from batchlens.core.errors import InputError
from batchlens.core.feed import Feed
from batchlens.core.text.feed import TextFeed
from batchlens.core.text.vocabulary import Vocabulary
from batchlens.readers.stored.saving import saving
from batchlens.readers.stored.vocabularies import save_vocabulary

_NO_TEXT = "Only text has a vocabulary to export. Try .npz, .pt, .py or .html."


def save_json(feed: Feed, path: Path) -> None:
    if feed.lexicon is None and feed.has_stored_ids:
        raise InputError(
            "These ids have no text: name --tokenizer, or export their counts as .csv."
        )
    text = feed.narrowed(TextFeed, _NO_TEXT)
    specials = text.vocabulary.id_of_special if isinstance(text.vocabulary, Vocabulary) else {}
    save_vocabulary(path, text.tokens_by_id, feed.recipe.tokenizing, specials)


def save_csv(feed: Feed, path: Path) -> None:
    text = feed.narrowed(TextFeed, _NO_TEXT)
    counts = text.counts_by_id
    table = pl.DataFrame(
        {
            # A leading apostrophe keeps a spreadsheet from running "=1+1" as a formula.
            "token": text.tokens_by_id.str.replace(r"^[=+\-@\t\r']", "'$0"),
            "count": counts,
            "share": counts / max(counts.sum(), 1),
        }
    )
    with saving(path) as file:
        table.with_row_index("id").write_csv(file, include_bom=True)
