"""Checking a feed of any kind."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from batchlens.checks.batches import Checker
from batchlens.checks.excerpt import shown_row
from batchlens.checks.registry import FEED_RULES, load_rules
from batchlens.checks.report import Report
from batchlens.checks.summary import Sizes
from batchlens.core.batch import Batch, Role
from batchlens.core.captured.feed import CapturedFeed
from batchlens.core.captured.interpretation import Interpretation
from batchlens.core.captured.sources import Sampling
from batchlens.core.feed import BuiltFeed, Feed
from batchlens.core.finding import Finding, Place
from batchlens.core.recipe.settings.facts import Facts
from batchlens.core.runtime.progress import allow_cancel
from batchlens.core.text.passages import passages_of
from batchlens.core.wording import counted

# A file's batches are all made alike, so this much of them shows how they are made.
_SAMPLE_BATCHES, _SAMPLE_CELLS = 32, 2**20


def check_feed(feed: Feed) -> Report:
    if (built := feed.built) and built is feed:
        return _check_built(built)
    feed = feed.narrowed(CapturedFeed)
    checker = Checker(
        feed.interpretation,
        feed.held_out,
        feed.passes,
        feed.held_out_sampling,
        feed.measured,
        feed.ranks,
    )
    checker.check(feed.in_runs(), feed.batch_count)
    report = checker.report(feed.sampling)
    if feed.call_log and len(feed.call_log.spikes):
        report.notes.append(feed.call_log.spikes_in_words())
    return report


def _check_built(feed: BuiltFeed) -> Report:
    findings = feed_findings(feed)
    sample = sorted(_spread_of(feed), key=lambda numbered: numbered[0])
    interpretation = Interpretation([], _facts_of(feed, sample), None, of_items=False)
    interpretation.lexicon = feed.lexicon
    checker = Checker(interpretation)
    checker.check_numbered(sample, with_roles=lambda batch: batch)
    report = checker.report(Sampling(), findings)
    # What is left open is the model's side, for which a file has no facts.
    report.skipped, report.checked = [], next(iter(feed.trail()), "")
    if len(sample) < feed.batch_count:
        total = counted(feed.batch_count, "batch", "batches")
        report.notes.append(
            f"The file was read whole, and {len(sample)} of its {total} as tensors."
        )
    report.notes += feed.unchecked()
    report.texts = [replace(text, sizes=_sizes_of(feed, text.sizes)) for text in report.texts]
    for number, batch in sample[:1]:
        # The file's template may be another than the tokenizer's.
        passages = passages_of(feed, batch, 0)
        report.row = shown_row(batch, Place(number, row=0), passages, feed.lexicon)
    return report


def feed_findings(feed: BuiltFeed) -> list[Finding]:
    load_rules(feed.kind)
    found = []
    for rule in FEED_RULES:
        allow_cancel()
        result = rule.check(feed) if rule.kind is feed.kind else None
        found += [(rule, f) for f in ([result] if isinstance(result, Finding) else result or ())]
    codes = {finding.code for _, finding in found}
    return [finding for rule, finding in found if codes.isdisjoint(rule.explained_by)]


def _spread_of(feed: BuiltFeed) -> Iterator[tuple[int, Batch]]:
    count, lengths, room = feed.batch_count, feed.item_lengths, _SAMPLE_CELLS
    numbers = np.linspace(0, count - 1, min(count, _SAMPLE_BATCHES)).round().astype(int).tolist()
    # The last comes first, since counters are largest there.
    for number in numbers[-1:] + numbers[:-1]:
        allow_cancel()
        items = feed.epoch.items(number)
        longest = 1 if lengths is None else max(int(lengths[items].max()), 1)
        if longest <= room:
            batch = feed.gather(items[: room // longest])
            room -= batch.fields[0].values.size
            yield number, batch


def _facts_of(feed: BuiltFeed, sample: list[tuple[int, Batch]]) -> Facts:
    """No pad id and no forecast task: the masks and the targets are right by construction."""
    if feed.model_facts:
        return feed.model_facts
    roles = {field.role for _, batch in sample[:1] for field in batch.fields}
    if Role.LABELS in roles:
        return Facts(task="causal-lm", model_shifts=False)
    return Facts(bos_id=feed.specials.start)


def _sizes_of(feed: BuiltFeed, sample: Sizes | None) -> Sizes | None:
    """Of the whole part, where `sample` has those of a few batches."""
    if sample is None:
        return None
    if (counts := feed.rows_by_length) is None:
        return replace(sample, rows=int(feed.epoch.edges[-1]))
    steps = int(counts @ np.arange(len(counts)))
    padding = 1 - steps / feed.cell_count if feed.cell_count else None
    return Sizes.of(counts, padding, sample.trained, feed.cut_count)
