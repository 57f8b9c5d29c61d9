"""What each command does. Each imports only what it needs, which keeps start-up short."""

import json
from argparse import Namespace
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

from batchlens.core.feed import Feed
from batchlens.core.finding import Severity
from batchlens.core.recipe import Recipe
from batchlens.gui.request import Request
from batchlens.readers.opening import Opener, source_and_recipe


def _open(arguments: Namespace) -> tuple[Path, Feed]:
    source, recipe = source_and_recipe(arguments.file, arguments.options)
    return source, Opener(source).open(recipe)


def _print(arguments: Namespace, data: object, text: object) -> None:
    print(json.dumps(data, indent=2) if arguments.json else text)


def _outline(summary: Mapping[str, object], indent: str = "") -> Iterator[str]:
    for name, value in summary.items():
        label = f"{indent}{name if indent else name.replace('_', ' ')}:"
        if isinstance(value, Mapping) and any(isinstance(v, Mapping) for v in value.values()):
            yield label
            yield from _outline(value, indent + "  ")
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


def describe(arguments: Namespace) -> int:
    summary = _open(arguments)[1].describe()
    _print(arguments, summary, "\n".join(_outline(summary)))
    return 0


def export(arguments: Namespace) -> int:
    from batchlens.export.files import export_file, require_format

    suffix = require_format(arguments.output)
    source, feed = _open(arguments)
    export_file(feed, source, arguments.output)
    print(f"Wrote {arguments.output}: {', '.join(feed.trail())}.")
    if suffix in (".npz", ".pt", ".py"):
        from batchlens.checks.run import check_feed

        for finding in check_feed(feed).findings:
            if finding.severity is not Severity.NOTE:
                print(f"{finding.severity.upper()} {finding.code}: {finding.message} {finding.fix}")
    return 0


def check(arguments: Namespace) -> int:
    from batchlens.checks.run import check_feed

    report = check_feed(_open(arguments)[1])
    _print(arguments, report.as_json(), report)
    return int(report.failed)


def probe(arguments: Namespace) -> int:
    feed = _open(arguments)[1]
    from batchlens.pytorch.probe import probe_feed

    result = probe_feed(feed)
    _print(arguments, result.summary(), result)
    return 0


def lessons(arguments: Namespace) -> int:
    from batchlens.readers.stored.lessons import bundled_lessons

    listing = [{"name": lesson.name, "title": lesson.title} for lesson in bundled_lessons()]
    _print(arguments, listing, "\n".join("{name:20} {title}".format(**each) for each in listing))
    return 0


def render(arguments: Namespace) -> int:
    from batchlens.gui.display import require_qt_libraries

    require_qt_libraries()
    from batchlens.gui.render import render_picture

    render_picture(_request(arguments), arguments.output, arguments.size)
    return 0


def window(arguments: Namespace) -> int:
    from batchlens.gui.display import require_display

    if arguments.sample:
        from batchlens_resources import SAMPLES

        arguments.file = SAMPLES / arguments.sample
    request = _request(arguments)
    require_display()
    from batchlens.gui.application import run_window

    return run_window(request)


def _request(arguments: Namespace) -> Request:
    # A mistyped option is refused here, before any window opens.
    Recipe().changed(**arguments.options)
    return Request(
        arguments.file,
        arguments.options,
        arguments.view,
        arguments.batch - 1,
        arguments.lesson,
        arguments.step - 1,
        arguments.theme,
    )


COMMANDS: dict[str, Callable[[Namespace], int]] = {
    command.__name__: command
    for command in (describe, export, check, probe, lessons, render, window)
}
