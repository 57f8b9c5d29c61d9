"""`batchlens.check`: what is wrong with what a model is fed."""

import itertools
import os
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

from batchlens.api.borrowed_tokenizer import BorrowedTokenizer
from batchlens.api.keywords import naming_keywords, with_keywords
from batchlens.checks.batches import Checker
from batchlens.checks.report import Report
from batchlens.checks.run import check_feed
from batchlens.checks.tally import diagnosis_of
from batchlens.core.batch import Batch
from batchlens.core.captured.feed import CapturedFeed
from batchlens.core.captured.interpretation import Interpretation, as_one_row, take_sample
from batchlens.core.captured.sources import Sampling, UnequalRowsError, source_of
from batchlens.core.errors import InputError
from batchlens.core.lexicon import Lexicon, Subwords
from batchlens.core.recipe import Recipe

_MOST_HELD_OUT_BYTES = 256_000_000


@naming_keywords()
def check(source: object, *, limit: int | None = None, **facts: Any) -> Report:
    """Check a batch, a list of batches, a Dataset, a DataLoader or a file.

    `limit` is how many batches or items to take: by default all of a list, 200 batches of a
    loader and 2,000 items of a dataset. `facts` say what the batches cannot show, such as
    `task="causal-lm"`; for a file they may be any of the command's options. The random state is
    left as it was.
    """
    if limit is not None and (not isinstance(limit, int) or limit < 1):
        raise InputError(f"limit must be a whole number of at least 1, not {limit!r}.")
    for name in ("roles", "axes"):
        if isinstance(facts.get(name), Mapping):
            facts[name] = [f"{field}={value}" for field, value in facts[name].items()]
    tokenizer = None if _is_path(facts.get("tokenizer")) else facts.pop("tokenizer", None)
    held_out = None if _is_path(facts.get("held_out")) else facts.pop("held_out", None)
    recipe = Recipe().changed(**facts)
    if isinstance(source, str | os.PathLike):
        from batchlens.readers.opening import open_feed

        feed = open_feed(Path(source), recipe, _subwords(tokenizer))
        if held_out is not None and isinstance(feed, CapturedFeed):
            feed.held_out, feed.held_out_sampling = _held_out(held_out, limit)
        report = check_feed(feed)
        report.findings = [
            replace(finding, message=with_keywords(finding.message), fix=with_keywords(finding.fix))
            for finding in report.findings
        ]
        return report
    if recipe.tokenizing.is_subword:
        tokenizer = recipe.tokenizing.tokenizer
    can_borrow = hasattr(tokenizer, "added_tokens_decoder")
    lexicon = BorrowedTokenizer(tokenizer) if can_borrow else _subwords(tokenizer)
    return _check_object(source, limit, recipe, lexicon, held_out)


def _check_object(
    origin: object, limit: int | None, recipe: Recipe, lexicon: Lexicon | None, held_out: object
) -> Report:
    if isinstance(origin, list) and not origin:
        raise InputError("The list is empty. Pass a batch, or a list of batches or samples.")
    source = source_of(origin)
    held_out = recipe.facts.held_out if held_out is None else held_out
    others, others_sampling = (None, None) if held_out is None else _held_out(held_out, limit)
    failures: list[UnequalRowsError] = []
    with closing(_until_ragged(source.take(limit), failures)) as batches:
        sample = take_sample(batches)
        kinds = {field.values.dtype.kind for batch in sample for field in batch.fields}
        if kinds and kinds.isdisjoint("biuf"):
            raise InputError(f"The {source.form} gives only text. Check it after tokenizing.")
        reading = Interpretation(sample, recipe.facts, lexicon, of_items=source.holds_items)
        checker = Checker(reading, others, held_out_sampling=others_sampling)
        taken = checker.check(itertools.chain(sample, batches))
    if not (taken or source.lacks_length or failures):
        raise InputError(
            f"The {source.form} gave nothing to check. Is it empty, used up, or smaller than "
            "one batch with drop_last=True?"
        )
    report = checker.report(source.sampling(taken, limit))
    report.findings[:0] = [diagnosis_of("ragged", str(error)).finding for error in failures]
    if failures and not taken:
        report.checked = "the first batch"
    return report


def _until_ragged(
    batches: Iterator[Batch], failures: list[UnequalRowsError]
) -> Generator[Batch, None, None]:
    try:
        yield from batches
    except UnequalRowsError as error:
        failures.append(error)


def _held_out(origin: object, limit: int | None) -> tuple[Sequence[Batch], Sampling]:
    """It is gone through twice, so what a loader or a dataset gives has to be kept."""
    if isinstance(origin, str | os.PathLike):
        from batchlens.readers.batches import read_stored

        stored = read_stored(Path(origin).expanduser())
        return stored.with_batch_axis(), stored.sampling
    source = source_of(origin)
    kept, size = [], 0
    with closing(source.take(limit)) as parts:
        for part in parts:
            kept.append(as_one_row(part) if source.holds_items else part)
            size += sum(field.values.nbytes for field in part.fields)
            if size >= _MOST_HELD_OUT_BYTES and not isinstance(origin, list):
                return kept, source.sampling(len(kept), gave_up=True)
    return kept, source.sampling(len(kept), limit)


def _subwords(tokenizer: object) -> Subwords | None:
    if tokenizer is None:
        return None
    from batchlens.readers.subwords import load_subwords

    return load_subwords(tokenizer)


def _is_path(value: object) -> bool:
    return isinstance(value, str | os.PathLike)
