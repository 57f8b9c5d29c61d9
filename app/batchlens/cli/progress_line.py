"""One line on a terminal that says what long work is doing, and is gone when the work ends."""

import itertools
import os
import threading
import time
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TextIO

from batchlens.core.runtime.progress import echoing_progress
from batchlens.core.wording import encodable, visible_text

# Quick work shows nothing.
_QUIET_SECONDS = 1.0
_REDRAW_SECONDS = 0.1
_BAR_CELLS = 20
_NO_NEWS = ("Working", None)


@contextmanager
def showing_progress(stream: TextIO | None) -> Iterator[None]:
    """A pipe or a file gets nothing."""
    if stream is None or not stream.isatty():
        yield
        return
    line = _ProgressLine(stream)
    # The clock runs on while a library works in silence.
    drawing = threading.Thread(target=line.draw_until_done, daemon=True)
    drawing.start()
    try:
        with echoing_progress(line.hear):
            yield
    finally:
        line.is_done.set()
        drawing.join()


class _ProgressLine:
    def __init__(self, terminal: TextIO) -> None:
        self.is_done = threading.Event()
        self._terminal = terminal
        self._news: tuple[str, float | None] = _NO_NEWS
        self._width = 0

    def hear(self, activity: str, share_done: float | None) -> None:
        if share_done == 1:
            self._news = _NO_NEWS
        elif activity:
            self._news = activity, share_done

    def draw_until_done(self) -> None:
        started, pause = time.monotonic(), _QUIET_SECONDS
        with suppress(OSError):  # the work goes on if its terminal is lost
            while not self.is_done.wait(pause):
                self._draw(self._text(time.monotonic() - started))
                pause = _REDRAW_SECONDS
            if self._width:
                self._draw("")

    def _text(self, seconds: float) -> str:
        activity, share = self._news
        bar = ""
        if share is not None:
            bar = f"[{'#' * int(share * _BAR_CELLS):{_BAR_CELLS}}] {int(share * 100):3}%  "
        # An activity may hold a file's name, and that a control code.
        return encodable(
            f"{seconds:3.0f} s  {bar}{visible_text(activity)}", self._terminal.encoding
        )

    def _draw(self, text: str) -> None:
        """With no escape codes, which an older Windows console would print."""
        # A line that wrapped could not be drawn over.
        room = (os.get_terminal_size(self._terminal.fileno()).columns or 80) - 1
        cells = (2 if unicodedata.east_asian_width(letter) in "WF" else 1 for letter in text)
        ends = [end for end in itertools.accumulate(cells) if end <= room]
        width = max(ends, default=0)
        blank = " " * (min(self._width, room) - width)
        # The cursor rests at the start, so that a library's warning is written over the line.
        self._terminal.write(f"{text[: len(ends)]}{blank}\r")
        self._terminal.flush()
        self._width = width
