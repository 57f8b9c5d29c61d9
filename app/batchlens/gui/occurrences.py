"""Stepping the selection through a token's occurrences."""

from functools import partial

from batchlens.core.recipe.settings.declaration import Kind
from batchlens.core.text.feed import TextFeed
from batchlens.core.text.occurrences import Cell, next_occurrence
from batchlens.core.wording import visible
from batchlens.state.document import Document, Problem


def step_to_occurrence(document: Document, token_id: int, backwards: bool = False) -> None:
    if document.feed is None or document.feed.kind is not Kind.TEXT:
        return
    feed, selection = document.feed.narrowed(TextFeed), document.selection

    def show(cell: Cell | None) -> None:
        if document.feed is not feed:
            return
        if cell is None:
            token = visible(feed.lexicon.token(token_id) or "")[:60]
            document.set_problem(Problem(f"{token} is in no batch of this part.", is_error=False))
            return
        document.select(**cell._asdict(), token=token_id)
        document.view_requested.emit("batch")

    step = -1 if selection.step is None else selection.step
    after = Cell(selection.batch, selection.row or 0, step, selection.field)
    document.jobs.run(
        "occurrence", partial(next_occurrence, feed, token_id, after, backwards), show
    )
