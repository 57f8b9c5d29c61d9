"""`batchlens.check`: what is wrong with what a model is fed."""

import itertools
import math
import os
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, TypeGuard

from batchlens.api.borrowed_tokenizer import BorrowedTokenizer
from batchlens.api.collation import collation_findings
from batchlens.api.frames import saved_if_frame
from batchlens.api.keywords import (
    naming_keywords,
    recipe_of_facts,
    refuse_idle_tokenizer,
    with_keywords,
)
from batchlens.api.looks import Budget, Look, read_held_out
from batchlens.api.models import ModelStudy
from batchlens.checks.batches import Checker
from batchlens.checks.registry import RULES
from batchlens.checks.report import Report
from batchlens.checks.run import check_feed
from batchlens.core.batch import Batch
from batchlens.core.captured.feed import CapturedFeed
from batchlens.core.captured.interpretation import Interpretation, as_one_row, take_sample
from batchlens.core.captured.sources import Sampling, UnequalRowsError, source_of
from batchlens.core.errors import InputError
from batchlens.core.lexicon import Lexicon, Subwords
from batchlens.core.recipe import Recipe
from batchlens.core.runtime.memory import free_memory
from batchlens.integrations import setup_of
from batchlens.integrations.setup import Call

# A trainer brings held-out data unasked, and comparing it with all the rest might take hours.
_TRAINER_SECONDS = 10.0


@naming_keywords()
def check(
    source: object,
    *,
    limit: int | None = None,
    model: object = None,
    call: Call | None = None,
    prepare: Callable[[Any], Any] | None = None,
    **facts: Any,
) -> Report:
    """Check a trainer, a batch, a list of batches, a Dataset, a DataLoader or a file.

    `limit` is how many batches or items to take: by default all of a list, 200 batches of a
    loader and 2,000 items of a dataset, or everything if there is `held_out` data to compare with.
    `facts` say what the batches cannot show, such as `task="causal-lm"`; for a file they may be
    any of the command's options. The source is read from a copy, and is left as it was.

    A `model`, or the trainer's, is tried on a few short rows, and is left as it was too. `call`
    takes a batch and calls the model as training does, if `model(**batch)` or `model(batch[0])`
    would not.

    `prepare` takes a DataFrame and returns it with features added. Its result is checked, and it
    is called on changed copies to see whether it looks ahead.
    """
    if prepare is not None:
        from batchlens.api.look_ahead import check_preparation

        check_frame = partial(check, limit=limit, model=model, call=call)
        return check_preparation(source, prepare, facts, check_frame)
    source = saved_if_frame(source)
    setup = setup_of(source, model, call)
    if _is_path(source):
        return _check_file(Path(source), limit, facts)
    study = ModelStudy(setup, source, facts) if setup else None
    seconds = _TRAINER_SECONDS if setup and setup.trainer and limit is None else math.inf
    facts = study.with_own_data() if study else facts
    tokenizer, held_out = facts.pop("tokenizer", None), facts.pop("held_out", None)
    recipe, measured = recipe_of_facts(facts), None
    taken = study.source() if study else source_of(source)
    look = Look(taken, limit, Budget(seconds), to_the_end=held_out is not None)
    others, others_sampling = None, None
    if held_out is not None:
        others, others_sampling = _held_out(held_out, limit, seconds / 2)
    form, lexicon = look.source.form, _lexicon(tokenizer)
    with closing(look.parts()) as batches:
        sample = take_sample(batches)
        kinds = {field.values.dtype.kind for batch in sample for field in batch.fields}
        if kinds and kinds.isdisjoint("biuf"):
            raise InputError(f"The {form} gives only text. Check it after tokenizing.")
        of_items = look.source.holds_items
        if study and sample:
            with look.paused():
                measured = study.measure(sample, lexicon, of_items=of_items)
            recipe = recipe_of_facts(study.facts(measured))
        interpretation = Interpretation(sample, recipe.facts, lexicon, of_items=of_items)
        checker = Checker(interpretation, others, None, others_sampling, measured)
        checker.check(itertools.chain(sample, batches))
    if look.failure and not isinstance(look.failure, UnequalRowsError):
        raise look.failure
    if not (look.count or look.source.lacks_length or look.failure):
        raise InputError(
            f"The {form} gave nothing to check. Is it empty, used up, or smaller than "
            "one batch with drop_last=True?"
        )
    ragged = [RULES["ragged"].finding(str(look.failure))] if look.failure else []
    report = checker.report(
        look.sampling, ragged or collation_findings(taken.origin, interpretation)
    )
    if ragged and not look.count:
        report.checked = "the first batch"
    return report


def _check_file(path: Path, limit: int | None, options: dict[str, Any]) -> Report:
    from batchlens.readers.idle_options import refuse_idle_options
    from batchlens.readers.opening import open_feed

    if limit is not None:
        raise InputError("limit= does nothing for a file, which is checked whole. Leave it out.")
    tokenizer = None if _is_path(options.get("tokenizer")) else options.pop("tokenizer", None)
    held_out = None if _is_path(options.get("held_out")) else options.pop("held_out", None)
    feed = open_feed(path, Recipe().changed(**options), _subwords(tokenizer))
    refuse_idle_tokenizer(feed, tokenizer)
    refuse_idle_options(feed, options)
    if held_out is not None:
        refusal = f"held_out= does nothing for {path.name}. Divide it with --split."
        feed = feed.narrowed(CapturedFeed, refusal)
        feed.held_out, feed.held_out_sampling = _held_out(held_out, None)
    report = check_feed(feed)
    report.findings = [
        replace(finding, message=with_keywords(finding.message), fix=with_keywords(finding.fix))
        for finding in report.findings
    ]
    return report


def _held_out(
    origin: object, limit: int | None, seconds: float = math.inf
) -> tuple[Sequence[Batch], Sampling]:
    """It is gone through twice, so it has to be kept."""
    parts, sampling = read_held_out(origin, limit, Budget(seconds, free_memory() / 4))
    return list(map(as_one_row, parts)) if sampling.of_items else parts, sampling


def _lexicon(tokenizer: object) -> Lexicon | None:
    can_borrow = hasattr(tokenizer, "added_tokens_decoder")
    return BorrowedTokenizer(tokenizer) if can_borrow else _subwords(tokenizer)


def _subwords(tokenizer: object) -> Subwords | None:
    if tokenizer is None:
        return None
    from batchlens.readers.subwords import load_subwords

    return load_subwords(tokenizer)


def _is_path(value: object) -> TypeGuard[str | os.PathLike[str]]:
    return isinstance(value, str | os.PathLike)
