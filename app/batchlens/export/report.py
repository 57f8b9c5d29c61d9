"""The report as one page that needs no other file and runs no script."""

from html import escape

from batchlens.checks.excerpt import excerpt_at
from batchlens.checks.markup import STYLE, excerpt_html, report_body
from batchlens.checks.report import Report
from batchlens.checks.tally import describe_place
from batchlens.core.batch import Batch
from batchlens.core.feed import Feed
from batchlens.core.finding import Finding, Place
from batchlens.core.recipe import SETTINGS
from batchlens.core.recipe.settings.facts import fact_text
from batchlens.version import __version__

_GRIDS_PER_FINDING = 3
_LISTED_PLACES = 6
_COLUMNS = 11

_PAGE_STYLE = """
:root { color-scheme: light dark; }
body { max-width: 72em; margin: 2em auto; padding: 0 1.2em; }
h1 { margin: 0; font-size: 1.6em; overflow-wrap: anywhere; }
h3 { margin: 1.6em 0 .3em; }
"""


def report_html(feed: Feed, report: Report, title: str) -> str:
    unit = "item" if report.row and report.row.is_item else "batch"
    body = report_body(report, [_grids(feed, finding, unit) for finding in report.findings])
    return f"""<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>{escape(title)} – Batchlens report</title>
<style>{STYLE}{_PAGE_STYLE}</style>
</head>
<body class="batchlens">
<h1>{escape(title)}</h1>
<p class="aside">{escape(" › ".join(feed.trail()))}</p>
{body}
{_first_batch(feed, unit)}
{_settings(feed)}
<p class="aside">Made by Batchlens {__version__}. Batches count from 1, rows and steps from 0.</p>
</body>
</html>
"""


def _grids(feed: Feed, finding: Finding, unit: str) -> str:
    in_batches = [place for place in finding.places if place.batch is not None]
    figures = []
    for place in in_batches[:_GRIDS_PER_FINDING]:
        assert place.batch is not None
        batch = feed.batch(place.batch)
        if place.row is None:  # the whole field is at fault, so one row of it shows enough
            first_row = Place(place.batch, place.field, 0)
            figures.append(_grid(feed, batch, first_row, unit))
            break
        figures.append(_grid(feed, batch, place, unit))
    rest = finding.places[_GRIDS_PER_FINDING if in_batches else 0 :][:_LISTED_PLACES]
    if listed := "; ".join(filter(None, (describe_place(place, unit) for place in rest))):
        figures.append(f'<p class="aside">{"Also at" if in_batches else "At"} {listed}.</p>')
    return "".join(figures)


def _grid(feed: Feed, batch: Batch, place: Place, unit: str) -> str:
    excerpt = excerpt_at(batch, place, feed.lexicon, _COLUMNS)
    return excerpt_html(excerpt, describe_place(place, unit).capitalize()) if excerpt else ""


def _first_batch(feed: Feed, unit: str) -> str:
    if not feed.batch_count:
        return ""
    batch = feed.batch(0)
    fields = "".join(
        f"<li><code>{escape(field.name)}</code>: {field.role}, {escape(field.signature())}</li>"
        for field in batch.fields
    )
    rows = range(min(batch.size, _GRIDS_PER_FINDING))
    grids = "".join(_grid(feed, batch, Place(0, row=row), unit) for row in rows)
    return f"<h3>The first batch</h3><ul>{fields}</ul>{grids}"


def _settings(feed: Feed) -> str:
    options = " ".join(
        f"{SETTINGS[name].option} {fact_text(value)}"
        for name, value in feed.recipe.options().items()
    )
    return f"<h3>Settings</h3><p><code>{escape(options)}</code></p>" if options else ""
