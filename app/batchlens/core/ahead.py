"""Preparing the next chunk while this one is worked on."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from typing import TypeVar

Item = TypeVar("Item")


def one_ahead(items: Iterator[Item]) -> Iterator[Item]:
    """Polars and NumPy let go of the interpreter, so a second thread keeps a second core busy."""
    # The context carries the progress watcher, and with it Cancel.
    context = copy_context()

    def advance() -> Item | None:
        return context.run(lambda: next(items, None))

    with ThreadPoolExecutor(1, "ahead") as worker:
        coming = worker.submit(advance)
        while (item := coming.result()) is not None:
            coming = worker.submit(advance)
            yield item
