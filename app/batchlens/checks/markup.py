"""Findings as HTML, for a notebook's output and the report page alike."""

from collections.abc import Sequence
from html import escape
from typing import TYPE_CHECKING

import numpy as np

from batchlens.checks.excerpt import Excerpt, Line, ShownRow
from batchlens.core.arrays import Array
from batchlens.core.batch import KEEPING_ROLES, TOKEN_ROLES, Role
from batchlens.core.batch.colours import heat_colours, token_colours
from batchlens.core.batch.passage import Use
from batchlens.core.batch.passage_transcript import USE_WORDS, Clause, Transcript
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
.batchlens .texts { display: flex; flex-wrap: wrap; gap: 0 2em; }
.batchlens .texts figure { flex: 1 1 24em; min-width: 0; margin: .2em 0 .8em; }
.batchlens .turn { display: flex; padding: .15em 0; border-top: 1px solid #8883; }
.batchlens .turn.document { border-top: 2px solid #4a7de0; }
.batchlens .turn > b { flex: 0 0 6em; font-size: .85em; line-height: 1.8; }
.batchlens .turn p { margin: 0; font: 13px/1.8 ui-monospace, monospace; white-space: pre-wrap; }
.batchlens .trained { background: #2fa86038; border-bottom: 2px solid #2fa860; }
.batchlens .padding { background: repeating-linear-gradient(135deg, #8884 0 3px, #0000 3px 7px); }
.batchlens .turn i { padding: 0 .4em; opacity: .75; font-family: system-ui, sans-serif; }
.batchlens .parts { border-left: 4px solid #d98a00; }
"""
_MOST_CLAUSES, _MOST_LETTERS = 200, 1_200


def report_body(report: "Report", grids: Sequence[str]) -> str:
    """`grids` is the markup of each finding's cells."""
    parts = [f'<p class="headline">{escape(report.headline())}</p>']
    parts += map(_finding_html, report.findings, grids)
    parts += [_row_html(report.row)] if report.row else []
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


def _row_html(row: ShownRow) -> str:
    is_labelled = any(c.use is Use.TRAINED for text in row.texts for c in text.clauses)
    key = ' <span class="trained">Trained tokens</span> are underlined.' if is_labelled else ""
    body = excerpt_html(row.cells) if row.cells else "".join(map(_transcript_html, row.texts))
    return f'<p><b>{row.title}.</b>{key}</p><div class="texts">{body}</div>'


def _transcript_html(text: Transcript) -> str:
    turns: list[list[Clause]] = []
    for clause in text.abridged(_MOST_CLAUSES, _MOST_LETTERS).clauses:
        if not turns or clause.begins_turn or clause.begins_document:
            turns.append([])
        turns[-1].append(clause)
    has_roles = any(turn[0].role for turn in turns)
    lines = [
        f'<div class="{"turn document" if turn[0].begins_document else "turn"}">'
        + (f"<b>{escape(turn[0].role)}</b>" if has_roles else "")
        + f"<p>{''.join(map(_clause_html, turn)).rstrip()}</p></div>"
        for turn in turns
    ]
    return f"<figure><figcaption>{escape(text.title)}</figcaption>{''.join(lines)}</figure>"


def _clause_html(clause: Clause) -> str:
    classes = USE_WORDS.get(clause.use, "") + (" parts" if clause.parts else "")
    text = escape(clause.text).replace("↵", "↵\n")
    remark = clause.note or ("padding" if clause.use >= Use.PADDING else "")
    note = f"<i>({escape(remark)})</i>" if remark else ""
    return (f'<span class="{classes.strip()}">{text}</span>' if classes else text) + note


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
