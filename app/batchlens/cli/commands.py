"""What each command does. Each imports only what it needs, which keeps start-up short."""

import json
import shutil
import sys
from argparse import Namespace
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

from batchlens.core.errors import InputError
from batchlens.core.feed import Feed
from batchlens.core.finding import Place, Severity
from batchlens.core.recipe import SETTINGS, Recipe
from batchlens.core.wording import counted
from batchlens.gui.request import Request
from batchlens.readers.idle_options import refuse_idle_options
from batchlens.readers.opening import Opener, source_and_recipe
from batchlens.readers.stored.saving import sparing

# What to print, and the exit status.
Outcome = tuple[str, int]


def _open(arguments: Namespace) -> tuple[Path, Feed]:
    source, recipe = source_and_recipe(arguments.file, arguments.options)
    feed = Opener(source).open(recipe)
    refuse_idle_options(feed, arguments.options)
    return source, feed


def _text(arguments: Namespace, data: object, text: object) -> str:
    return json.dumps(data, indent=2) if arguments.json else str(text)


def _outline(summary: Mapping[str, object], indent: str = "") -> Iterator[str]:
    for name, value in summary.items():
        label = f"{indent}{name if indent else name.replace('_', ' ')}:"
        if isinstance(value, Mapping) and any(isinstance(v, Mapping) for v in value.values()):
            yield label
            yield from _outline(value, indent + "  ")
        elif value and isinstance(value, list) and isinstance(value[0], Mapping):
            yield label
            yield from (f"{indent}  {_inline(one)}" for one in value)
        elif value not in ({}, [], None):
            yield f"{label:18} {_inline(value)}"


def _inline(value: object) -> str:
    if isinstance(value, Mapping):
        return ", ".join(f"{name} {_inline(inner)}" for name, inner in value.items())
    if isinstance(value, list | tuple):
        return ", ".join(map(_inline, value))
    if isinstance(value, float):
        return f"{value:.6g}"
    return f"{value:,}" if type(value) is int else str(value)


def describe(arguments: Namespace) -> Outcome:
    summary = _open(arguments)[1].describe()
    return _text(arguments, summary, "\n".join(_outline(summary))), 0


def export(arguments: Namespace) -> Outcome:
    from batchlens.export.files import export_file, require_format

    suffix = require_format(arguments.output)
    source, feed = _open(arguments)
    with sparing([arguments.file]):
        beside = export_file(feed, source, arguments.output)
    lines = [f"Wrote {arguments.output}: {', '.join(feed.trail())}."]
    lines += [f"Wrote {path}, which the script reads. Keep the two together." for path in beside]
    if suffix in (".npz", ".pt", ".py"):
        from batchlens.checks.run import check_feed

        lines += [
            f"{finding.severity.upper()} {finding.code}: {finding.message} {finding.fix}"
            for finding in check_feed(feed).findings
            if finding.severity is not Severity.NOTE
        ]
    return "\n".join(lines), 0


def check(arguments: Namespace) -> Outcome:
    from batchlens.checks.run import check_feed

    report = check_feed(_open(arguments)[1])
    return _text(arguments, report.as_json(), report), int(report.failed)


def read(arguments: Namespace) -> Outcome:
    from batchlens.checks.excerpt import shown_row
    from batchlens.core.text.passages import passages_of

    feed, number, row = _open(arguments)[1], arguments.batch - 1, arguments.row
    if not feed.batch_count:
        raise feed.why_empty() or InputError(f"{arguments.file} holds no batch.")
    if not 0 <= number < feed.batch_count:
        raise InputError(
            f"There is no batch {arguments.batch}. Choose --batch from 1 to {feed.batch_count}."
        )
    batch = feed.batch(number)
    if batch.size and not 0 <= row < batch.size:
        raise InputError(
            f"Batch {arguments.batch} has {counted(batch.size, 'row')}. "
            f"Choose --row from 0 to {batch.size - 1}."
        )
    shown = shown_row(batch, Place(number, row=row), passages_of(feed, batch, row), feed.lexicon)
    if shown is None:
        raise InputError(
            f"Batch {arguments.batch} has no sequence to read. If it should, set --roles."
        )
    # A pipe gets whole lines, so that a search finds a phrase.
    is_terminal = sys.stdout is not None and sys.stdout.isatty()
    lines = [shown.in_full(shutil.get_terminal_size().columns if is_terminal else sys.maxsize)]
    if shown.texts and feed.lexicon is None:
        lines.append("Give --tokenizer to see these ids as text.")
    return "\n".join(lines), 0


def probe(arguments: Namespace) -> Outcome:
    feed = _open(arguments)[1]
    from batchlens.pytorch.probe import probe_feed

    result = probe_feed(feed)
    return _text(arguments, result.summary(), result), 0


def lessons(arguments: Namespace) -> Outcome:
    from batchlens.readers.stored.lessons import bundled_lessons

    listing = [
        {"name": lesson.name, "title": lesson.title}
        for lesson in bundled_lessons(arguments.language)
    ]
    lines = ("{name:20} {title}".format(**each) for each in listing)
    return _text(arguments, listing, "\n".join(lines)), 0


def render(arguments: Namespace) -> Outcome:
    from batchlens.gui.display import load_qt

    load_qt()
    from batchlens.gui.render import render_picture

    render_picture(_request(arguments), arguments.output, arguments.size)
    return "", 0


def window(arguments: Namespace) -> Outcome:
    from batchlens.gui.display import require_display

    if arguments.sample:
        from batchlens_resources import SAMPLES

        arguments.file = SAMPLES / arguments.sample
    request = _request(arguments)
    require_display()
    from batchlens.gui.application import run_window

    return "", run_window(request)


def _request(arguments: Namespace) -> Request:
    # A mistyped option is refused here, before any window opens.
    Recipe().changed(**arguments.options)
    if arguments.lesson is not None:
        # These two switch the step's mistake on, and allow the download of its tokenizer.
        names = sorted(arguments.options.keys() - {"mistake", "tokenizer"})
        if idle := arguments.file or ", ".join(SETTINGS[name].option for name in names):
            raise InputError(f"A lesson has its own data and settings: leave out {idle}.")
    return Request(
        arguments.file,
        arguments.options,
        arguments.view,
        arguments.batch - 1,
        arguments.lesson,
        arguments.step - 1,
        arguments.theme,
        arguments.language,
    )


COMMANDS: dict[str, Callable[[Namespace], Outcome]] = {
    command.__name__: command
    for command in (describe, export, check, read, probe, lessons, render, window)
}
