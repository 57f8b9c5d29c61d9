"""A handout from the window. `batchlens render` draws it, in a process of its own.

A page that shows a view needs widgets, which no second thread may touch.
"""

import os
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

from batchlens.core.errors import InputError
from batchlens.core.runtime.progress import allow_cancel, report_progress
from batchlens.readers.stored.lessons import LESSON_SUFFIX, save_lesson
from batchlens.teaching.lesson import Lesson

_SIZE = "1920x1080"
_POLL_SECONDS, _SECONDS_TO_STOP = 0.1, 1


def slide_file(folder: Path, lesson: Lesson, index: int) -> Path:
    return folder / f"{lesson.name}-{index + 1:02}.png"


def export_lesson(lesson: Lesson, path: Path) -> None:
    """With its unsaved edits, as a PDF or into a folder."""
    with tempfile.TemporaryDirectory(prefix="batchlens-") as folder:
        copy = Path(folder, lesson.name + LESSON_SUFFIX)
        save_lesson(copy, lesson)
        report_progress(f"Exporting {path.name}")
        _render(["--lesson", str(copy), "--size", _SIZE, "-o", str(path.absolute())])


def _render(options: list[str]) -> None:
    # In the desktop app, the running program is the command itself.
    module = [] if getattr(sys, "frozen", False) else ["-m", "batchlens"]
    with subprocess.Popen(
        [sys.executable, *module, "render", *options],
        # A random.py in the working folder must not stand in for Python's.
        env=os.environ | {"PYTHONSAFEPATH": "1", "PYTHONIOENCODING": "utf-8"},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
    ) as process:
        try:
            said = _wait_for(process)
        finally:
            # Asked first, so that it removes its draft.
            process.terminate()
            with suppress(subprocess.TimeoutExpired):
                process.wait(_SECONDS_TO_STOP)
            process.kill()
    if process.returncode:
        reason = said.strip().rpartition("\n")[2].removeprefix("batchlens: ")
        raise InputError(f"The lesson was not exported. {reason}".strip())


def _wait_for(process: subprocess.Popen[bytes]) -> str:
    while True:
        allow_cancel()
        with suppress(subprocess.TimeoutExpired):
            return process.communicate(timeout=_POLL_SECONDS)[1].decode(errors="replace")
