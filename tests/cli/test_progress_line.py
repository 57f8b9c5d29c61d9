"""Progress as a real pseudo-terminal receives it."""

import os
import subprocess
import sys
from contextlib import suppress

import pytest

from batchlens_resources import SAMPLES

termios = pytest.importorskip("termios")

# The work waits for a key before it goes on, so that no test depends on the machine's speed.
HELD_COMMAND = """
import sys
from batchlens.cli import progress_line, run
from batchlens.core.runtime.progress import report_progress
from batchlens.readers.opening import Opener

def held(*given, go_on=Opener.open):
    Opener.open = go_on
    report_progress(activity, 0.5)
    input()
    return go_on(*given)

activity, Opener.open, progress_line._QUIET_SECONDS = sys.argv.pop(1), held, 0
sys.exit(run())
"""
CORPUS = str(SAMPLES / "reviews.txt")


def on_terminal(words, folder, activity="Reading it", columns=80):
    """All that the terminal received, and what went into the pipe."""
    terminal, device = os.openpty()
    termios.tcsetwinsize(device, (24, columns))
    command, pipe = [sys.executable, "-c", HELD_COMMAND, activity, *words], subprocess.PIPE
    environment = os.environ | {"PYTHONIOENCODING": "utf-8"}
    with (
        os.fdopen(terminal, "rb", buffering=0) as screen,
        subprocess.Popen(
            command, stdin=pipe, stdout=pipe, stderr=device, cwd=folder, env=environment
        ) as process,
    ):
        os.close(device)
        received = b""
        while b"50%" not in received:
            received += screen.read(1000)
            assert len(received) < 50_000
        process.stdin.write(b"\n")
        process.stdin.close()
        with suppress(OSError):  # how Linux says that the other end is closed
            while more := screen.read(1000):
                received += more
        return received.decode(), process.stdout.read().decode()


def left_on_screen(received):
    line = ""
    for drawn in received.rstrip("\n").split("\r"):
        line = drawn + line[len(drawn) :]
    return line.strip()


@pytest.mark.parametrize(
    "words",
    [["describe"], ["check"], ["export", "-o", "out.npz"], ["render", "-o", "out.png"]],
    ids=lambda words: words[0],
)
def test_a_terminal_sees_the_work_and_is_left_clean(words, tmp_path):
    received, printed = on_terminal([*words, CORPUS], tmp_path)
    assert "[##########          ]  50%  Reading it" in received
    assert left_on_screen(received) == ""
    assert "\r" not in printed


def test_an_error_stands_alone(tmp_path):
    received, _ = on_terminal(["describe", "none.txt"], tmp_path, "Reading " + "long " * 20)
    assert left_on_screen(received).startswith("batchlens: none.txt does not exist")
    assert "long" not in left_on_screen(received)


def test_a_name_neither_wraps_nor_steers_the_terminal(tmp_path):
    received, _ = on_terminal(["describe", CORPUS], tmp_path, "\x1b[2J" + "表" * 50, columns=60)
    assert "\x1b" not in received
    assert max(len(drawn) + drawn.count("表") for drawn in received.split("\r")) in (58, 59)


def test_a_pipe_gets_none():
    command = [sys.executable, "-c", HELD_COMMAND, "Reading it", "describe", CORPUS]
    done = subprocess.run(command, input=b"\n", capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")
    assert b"Reading it" not in done.stdout
