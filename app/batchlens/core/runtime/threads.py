"""Keeping a second core busy, which works because Polars and NumPy let go of the interpreter."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context
from typing import TypeVar

from batchlens.core.runtime.progress import report_progress

Item = TypeVar("Item")
Result = TypeVar("Result")

# On smaller arrays, two threads lose more in handing over the interpreter than they gain.
_WORTH_A_THREAD = 100_000
_RESULTS_AHEAD = 3


def one_ahead(items: Iterator[Item]) -> Iterator[Item]:
    """Prepares the next item while this one is worked on."""
    # The context carries the progress watcher, and with it Cancel.
    context = copy_context()

    def advance() -> Item | None:
        return context.run(lambda: next(items, None))

    with ThreadPoolExecutor(1, "ahead") as worker:
        coming = worker.submit(advance)
        while (item := coming.result()) is not None:
            coming = worker.submit(advance)
            yield item


def mapped_ahead(work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Like `map`, with a few results prepared on both cores, for work that outlasts their use."""
    coming: deque[Future[Result]] = deque()
    with ThreadPoolExecutor(2, "ahead") as workers:
        for item in items:
            coming.append(workers.submit(work, item))
            if len(coming) > _RESULTS_AHEAD:
                yield coming.popleft().result()
        while coming:
            yield coming.popleft().result()


def two_at_once(
    work: Callable[[Item], Result], items: Sequence[Item], activity: str, size: int
) -> list[Result]:
    """`size` is about how many numbers the work on one item touches."""
    results: list[Result] = []
    workers, context = ThreadPoolExecutor(2, "paired"), copy_context()
    each = workers.map if size >= _WORTH_A_THREAD else map
    try:
        for result in each(lambda item: context.copy().run(work, item), items):
            results.append(result)
            report_progress(activity, len(results) / len(items))
    finally:
        workers.shutdown(cancel_futures=True)
    return results
