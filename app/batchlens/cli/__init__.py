"""The `batchlens` command."""

import atexit
import gc
import io
import os
import signal
import sys
from contextlib import redirect_stdout, suppress
from typing import TextIO

from batchlens.cli.arguments import parse_arguments
from batchlens.cli.progress_line import showing_progress
from batchlens.core.errors import InputError
from batchlens.core.wording import encodable

_UNUSABLE_INPUT = 2
_INTERRUPTED = 130


def run() -> int:
    """The whole of a process, which may so be tuned in ways that `main` must not."""
    # Nothing here multiplies matrices with NumPy, and its idle threads slow the start.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Collecting while modules load finds nothing and takes a tenth longer.
    gc.set_threshold(100_000)
    # An exception unwinds, so an export removes its draft.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    outcome: list[int] = []
    # Registered first, so it runs after the libraries' own handlers.
    atexit.register(_end_at_once, outcome)
    outcome.append(main())
    return outcome[0]


def _end_at_once(outcome: list[int]) -> None:
    """All is saved and printed. Freeing every module and array would take a tenth longer."""
    if outcome:
        os._exit(outcome[0])


def main(words: list[str] | None = None) -> int:
    try:
        text, status = _outcome(sys.argv[1:] if words is None else words)
        try:
            _write(sys.stdout, text)
        except BrokenPipeError:
            pass  # the reader has all that it wants, which does not change the verdict
        except OSError as error:
            raise InputError(f"Cannot write to standard output: {error.strerror}.") from error
        return status
    except InputError as error:
        message = str(error)
    except MemoryError:
        message = "out of memory. Try a part of the file: --first-rows N."
    except KeyboardInterrupt:
        return _INTERRUPTED
    with suppress(OSError):
        _write(sys.stderr, f"batchlens: {message}")
    return _UNUSABLE_INPUT


def _outcome(words: list[str]) -> tuple[str, int]:
    try:
        with redirect_stdout(io.StringIO()) as printed:
            arguments = parse_arguments(words)
    except SystemExit:  # after --help or --version
        return printed.getvalue().rstrip(), 0
    from batchlens.cli.commands import COMMANDS

    # The window shows its own progress.
    with showing_progress(None if arguments.command == "window" else sys.stderr):
        return COMMANDS[arguments.command](arguments)


def _write(stream: TextIO | None, text: str) -> None:
    if stream is None or not text:
        return
    try:
        print(encodable(text, stream.encoding), file=stream, flush=True)
    except OSError:
        # Or Python would try again as it exits, and change the status.
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        raise
