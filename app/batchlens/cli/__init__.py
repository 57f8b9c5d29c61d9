"""The `batchlens` command."""

import gc
import io
import os
import sys

from batchlens.cli.arguments import parse_arguments
from batchlens.core.errors import InputError

_UNUSABLE_INPUT = 2
_INTERRUPTED = 130


def run() -> int:
    """The whole of a process, which may so be tuned in ways that `main` must not."""
    # Nothing here multiplies matrices with NumPy, and its idle threads slow the start.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Collecting while modules load, or just before exit, finds nothing and takes a tenth longer.
    gc.set_threshold(100_000)
    status = main()
    gc.freeze()
    return status


def main(words: list[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A console that lacks a token's script must not end the command.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        arguments = parse_arguments(sys.argv[1:] if words is None else words)
        from batchlens.cli.commands import COMMANDS

        status = COMMANDS[arguments.command](arguments)
        print(end="", flush=True)
        return status
    except InputError as error:
        print(f"batchlens: {error}", file=sys.stderr)
    except MemoryError:
        print("batchlens: out of memory. Try a part of the file: --first-rows N.", file=sys.stderr)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except KeyboardInterrupt:
        return _INTERRUPTED
    return _UNUSABLE_INPUT
