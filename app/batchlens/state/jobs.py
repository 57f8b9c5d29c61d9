"""Slow work, off the GUI thread. On each channel the newest request wins."""

import threading
import time
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from batchlens.core.errors import InputError
from batchlens.core.runtime.progress import Cancelled, watching_progress
from batchlens.state.signals import Signal

Result = TypeVar("Result")
# From any thread, has a function called on the GUI thread after so many milliseconds.
Post = Callable[[Callable[[], object], int], None]

_TURN_MS = 2


@dataclass(eq=False)
class Job:
    channel: Hashable
    work: Callable[[], Any]
    on_done: Callable[[Any], object]
    on_error: Callable[[InputError], object] | None
    activity: str
    can_cancel: bool
    share_done: float | None = None
    is_cancelled: bool = False
    thread: threading.Thread | None = None

    def watch(self, activity: str, share_done: float | None) -> None:
        if self.is_cancelled:
            raise Cancelled
        if activity:
            self.activity, self.share_done = activity, share_done


class Jobs:
    """Every job ends in exactly one call of `_finish`, which drops a cancelled job's result."""

    def __init__(self, post: Post, refuse: Callable[[InputError], object]) -> None:
        """`refuse` gets the InputError of a job that brought no handler of its own."""
        self.busy_changed: Signal[()] = Signal()
        self._post, self._refuse = post, refuse
        self._running: dict[Hashable, Job] = {}
        self._waiting: dict[Hashable, Job] = {}

    def run(
        self,
        channel: Hashable,
        work: Callable[[], Result],
        on_done: Callable[[Result], object],
        *,
        on_error: Callable[[InputError], object] | None = None,
        activity: str = "Working",
        patience: float | None = None,
        can_cancel: bool = True,
    ) -> None:
        """`work` runs on a thread and must touch no widget; the callbacks run on the GUI thread.

        Work that shares the interpreter with a repaint doubles the repaint's time. With `patience`
        it starts after the next one, and waits up to that many seconds for other jobs to be shown.
        Without `can_cancel`, it outlives `cancel_all`.
        """
        self.cancel(channel)
        self._waiting[channel] = Job(channel, work, on_done, on_error, activity, can_cancel)
        if patience is None:
            self._start_next(channel)
        else:
            self._after_a_turn(self._start_in_turn, channel, time.monotonic() + patience)

    def cancel(self, channel: Hashable) -> None:
        self._waiting.pop(channel, None)
        if channel in self._running:
            self._running[channel].is_cancelled = True

    def cancel_all(self) -> None:
        for job in self.live():
            if job.can_cancel:
                self.cancel(job.channel)
        self.busy_changed.emit()

    def is_working_on(self, channel: Hashable) -> bool:
        return any(job.channel == channel for job in self.live())

    def live(self) -> list[Job]:
        jobs = (*self._running.values(), *self._waiting.values())
        return [job for job in jobs if not job.is_cancelled]

    @property
    def is_idle(self) -> bool:
        return not self._running and not self._waiting

    def stop(self, patience: float) -> bool:
        """Cancel everything; say whether all threads ended within `patience` seconds."""
        for job in self.live():
            self.cancel(job.channel)
        deadline = time.monotonic() + patience
        threads = [job.thread for job in self._running.values() if job.thread]
        for thread in threads:
            thread.join(max(deadline - time.monotonic(), 0))
        return not any(thread.is_alive() for thread in threads)

    def _start_in_turn(self, channel: Hashable, deadline: float) -> None:
        others = self._running.keys() | self._waiting.keys() - {channel}
        if others and time.monotonic() < deadline:
            self._after_a_turn(self._start_in_turn, channel, deadline)
        else:
            # A timer can run before a pending repaint, but the one that it starts cannot.
            self._after_a_turn(self._start_next, channel)

    def _after_a_turn(self, call: Callable[..., None], *arguments: object) -> None:
        self._post(partial(call, *arguments), _TURN_MS)

    def _start_next(self, channel: Hashable) -> None:
        # One thread per channel at a time, so a channel's caches need no locks.
        if channel not in self._running and channel in self._waiting:
            job = self._running[channel] = self._waiting.pop(channel)
            job.thread = threading.Thread(target=self._work, args=(job,), daemon=True)
            job.thread.start()
        self.busy_changed.emit()

    def _work(self, job: Job) -> None:
        result = None
        failure: BaseException | None = None
        try:
            with watching_progress(job.watch):
                result = job.work()
        except MemoryError:
            failure = InputError("There is not enough memory for this. Try fewer rows.")
        except BaseException as error:  # Polars panics are not `Exception`s
            failure = error
        self._post(partial(self._finish, job, result, failure), 0)

    def _finish(self, job: Job, result: object, failure: BaseException | None) -> None:
        # Posting this was the thread's last act, and `stop` must not miss a thread that lives.
        if job.thread:
            job.thread.join()
        del self._running[job.channel]
        is_awaited = job.channel in self._waiting
        try:
            if job.is_cancelled:
                return
            if failure is None:
                job.on_done(result)
            elif isinstance(failure, InputError):
                (job.on_error or self._refuse)(failure)
            else:
                raise failure
        finally:
            if is_awaited:
                self._start_next(job.channel)
            self.busy_changed.emit()
