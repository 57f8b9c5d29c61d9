"""How slow work tells its progress and learns that it was cancelled."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

# Gets an activity, which is empty if there is no news, and the share of it that is done.
Watcher = Callable[[str, float | None], None]

_watcher: ContextVar[Watcher | None] = ContextVar("watcher", default=None)
_echoes: list[Watcher] = []


class Cancelled(BaseException):
    """Raised out of `report_progress`. Not an `Exception`, so no error handler swallows it."""


def report_progress(activity: str, share_done: float | None = None) -> None:
    """Call a few times a second in slow work; does nothing unless someone is watching."""
    for echo in _echoes:
        echo(activity, share_done)
    if watcher := _watcher.get():
        watcher(activity, share_done)


def allow_cancel() -> None:
    """For a step of work whose progress its caller reports."""
    report_progress("")


@contextmanager
def watching_progress(watcher: Watcher) -> Iterator[None]:
    token = _watcher.set(watcher)
    try:
        yield
    finally:
        _watcher.reset(token)


@contextmanager
def echoing_progress(echo: Watcher) -> Iterator[None]:
    """`echo` hears the work of every thread, whoever else is watching it."""
    _echoes.append(echo)
    try:
        yield
    finally:
        _echoes.remove(echo)
