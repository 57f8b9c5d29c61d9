"""The window as a process of its own, which outlives the script that asked for it.

Run as a program, this module waits for the window and then deletes its temporary folder. Nothing
inside the window's process could promise that, because a lost display ends it on the spot.
"""

import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

# A display that cannot be reached ends the window well within this time.
_SECONDS_TO_FAIL = 1.5
_SECONDS_TO_APPEAR = 5
_LOG = "window.log"


def has_display() -> bool:
    if os.environ.get("QT_QPA_PLATFORM") in ("offscreen", "minimal"):
        return False
    if sys.platform in ("win32", "darwin"):
        return "SSH_CONNECTION" not in os.environ
    return bool(os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY"))


def start_window(words: list[str], temporary: Path) -> str | None:
    """Start `batchlens WORDS`. If it fails at once, say why and leave `temporary` in place."""
    # Importing OpenCV points these at its own Qt, which ours cannot load.
    environment = {k: v for k, v in os.environ.items() if not (k.startswith("QT_") and "cv2" in v)}
    # A random.py beside the user's script must not stand in for Python's.
    environment["PYTHONSAFEPATH"] = "1"
    keeper = subprocess.Popen(
        [sys.executable, __file__, str(temporary), *words],
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        # Neither Ctrl+C in the script's terminal nor closing it is meant for the window.
        start_new_session=True,
        # On Windows, a hidden console of its own. With none, its child would open a visible one.
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
    )
    try:
        status = keeper.wait(_SECONDS_TO_FAIL)
    except subprocess.TimeoutExpired:
        threading.Thread(target=keeper.wait, daemon=True).start()
        return None
    if status == 0:
        return None
    log = temporary / _LOG
    said = log.read_text(errors="replace").strip() if log.is_file() else ""
    line = said.rpartition("\n")[2] if "Traceback" in said else said.partition("\n")[0]
    return line.removeprefix("batchlens: ").rstrip(".") or "it ended at once"


def _keep(temporary: Path, words: list[str]) -> int:
    with (temporary / _LOG).open("wb") as log:
        window = subprocess.Popen([sys.executable, "-m", "batchlens", *words], stderr=log)
    signal.signal(signal.SIGTERM, lambda *_: window.terminate())
    started = time.monotonic()
    status = window.wait()
    if status not in (0, -signal.SIGTERM) and time.monotonic() - started < _SECONDS_TO_APPEAR:
        return 1  # nobody has seen the batches, so they stay
    shutil.rmtree(temporary, ignore_errors=True)
    return 0


if __name__ == "__main__":
    sys.exit(_keep(Path(sys.argv[1]), sys.argv[2:]))
