"""Findings as HTML, for a notebook's output and the report page alike."""

from collections.abc import Sequence
from html import escape
from typing import TYPE_CHECKING

import numpy as np

from batchlens.checks.excerpt import Excerpt, Line
from batchlens.core.arrays import Array
from batchlens.core.batch import KEEPING_ROLES, TOKEN_ROLES, Role
from batchlens.core.batch.colours import heat_colours, token_colours
from batchlens.core.finding import Finding

if TYPE_CHECKING:
    from batchlens.checks.report import Report

# Text takes the colour of the page around it, so that it reads in a dark notebook too.
STYLE = """
.batchlens { font: 15px/1.5 system-ui, sans-serif; }
.batchlens .headline { font-size: 1.15em; font-weight: 600; }
.batchlens section { margin: 1em 0; padding: .7em 1.1em; border: 1px solid #8885;
  border-left: 5px solid var(--tone); border-radius: 6px; }
.batchlens .error { --tone: #c92a2a; }
.batchlens .warning { --tone: #b35c00; }
.batchlens .note { --tone: #2b6cb0; }
.batchlens h2 { margin: .2em 0; font: 600 1.05em ui-monospace, monospace; }
.batchlens h2 span { margin-right: .6em; padding: .15em .6em; border-radius: 4px; color: #fff;
  background: var(--tone); font: 600 .8em system-ui, sans-serif; text-transform: uppercase; }
.batchlens p { margin: .45em 0; overflow-wrap: anywhere; }
.batchlens figure { margin: .8em 0; overflow-x: auto; }
.batchlens figcaption, .batchlens .aside { opacity: .75; font-size: .92em; }
.batchlens table { border-collapse: separate; border-spacing: 2px; margin: 0; width: auto;
  font: 13px ui-monospace, monospace; }
.batchlens tr { background: none; }
.batchlens th { padding: 2px 8px; font-weight: 400; opacity: .75; text-align: center; }
.batchlens th[scope=row] { padding-left: 0; text-align: right; white-space: nowrap; }
.batchlens td { min-width: 2.2em; padding: 4px 6px; border-radius: 3px; text-align: center;
  white-space: pre; background: #8882; }
.batchlens td.off { background: repeating-linear-gradient(135deg, #8883 0 3px, #0000 3px 7px); }
.batchlens td.marked { outline: 2px solid var(--tone); outline-offset: -1px; font-weight: 700; }
"""


def report_body(report: "Report", grids: Sequence[str]) -> str:
    """`grids` is the markup of each finding's cells."""
    parts = [f'<p class="headline">{escape(report.headline())}</p>']
    parts += map(_finding_html, report.findings, grids)
    lines = [f"<b>{escape(title)}:</b> {escape(text)}." for title, text in report.account()]
    parts += [f'<p class="aside">{line}</p>' for line in (*lines, *map(escape, report.notes))]
    return "\n".join(parts)


def _finding_html(finding: Finding, grids: str) -> str:
    advice = "".join(
        f"<p><b>{title}.</b> {escape(text)}</p>"
        for title, text in (("Effect", finding.effect), ("Fix", finding.fix))
        if text
    )
    return (
        f'<section class="{finding.severity}">'
        f"<h2><span>{finding.severity}</span>{escape(finding.code)}</h2>"
        f"<p>{escape(finding.message)}</p>{grids}{advice}</section>"
    )


def excerpt_html(excerpt: Excerpt, caption: str = "") -> str:
    steps = "".join(f"<th>{step}</th>" for step in excerpt.steps)
    lines = "".join(
        f'<tr><th scope="row">{escape(line.title)}</th>{_cells_html(line)}</tr>'
        for line in excerpt.lines
    )
    caption = f"<figcaption>{escape(caption)}</figcaption>" if caption else ""
    return (
        f'<figure>{caption}<table><tr><th scope="row">step</th>{steps}</tr>{lines}</table></figure>'
    )


def _cells_html(line: Line) -> str:
    values, colours = line.values, None
    off = np.zeros(len(values), bool)
    if line.role in TOKEN_ROLES and values.dtype.kind in "iu":
        off, colours = values < 0, token_colours(values)
    elif line.role in (*KEEPING_ROLES, Role.PADDING_MASK):
        off = (values == 0) == (line.role in KEEPING_ROLES)
    elif values.dtype.kind == "f":
        off = ~np.isfinite(values)
        if not off.all():
            colours = heat_colours(values, values[~off].min(), values[~off].max())
    cells = []
    for index, text in enumerate(line.texts):
        classes = ["off"] if off[index] else []
        if index in line.marked:
            classes.append("marked")
        attributes = f' class="{" ".join(classes)}"' if classes else ""
        if colours is not None and not off[index]:
            attributes += f' style="{_filled(colours[index])}"'
        cells.append(f"<td{attributes}>{escape(text)}</td>")
    return "".join(cells)


def _filled(colour: Array) -> str:
    is_light = colour @ (0.3, 0.59, 0.11) > 125
    return f"background:#{colour.tobytes().hex()};color:#{'111' if is_light else 'fff'}"
