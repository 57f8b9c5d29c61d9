"""The `batchlens` command."""

import io
import os
import sys

from batchlens.cli.arguments import parse_arguments
from batchlens.cli.commands import COMMANDS
from batchlens.core.errors import InputError

_UNUSABLE_INPUT = 2
_INTERRUPTED = 130


def main(words: list[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A console that lacks a token's script must not end the command.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        arguments = parse_arguments(sys.argv[1:] if words is None else words)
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
