import os
import shutil
import subprocess
import time

import numpy as np
import pytest


class Screen:
    """A real X server, on which programs open real windows."""

    def __init__(self, display, home):
        self.environment = {"DISPLAY": display, "HOME": str(home), "LANG": "C.UTF-8", "PATH": ""}
        self._home = home

    def tool(self, *words):
        environment = self.environment | {"PATH": os.environ["PATH"]}
        return subprocess.run(words, env=environment, capture_output=True, timeout=60).stdout

    def pixels(self):
        raw = self.tool("import", "-window", "root", "-depth", "8", "rgb:-")
        return np.frombuffer(raw, np.uint8).reshape(720, 1280, 3)

    def expect_window(self, command, title, colour):
        """Run a program until its window has this title and colour, then quit it by its key."""
        program = subprocess.Popen(
            command, env=self.environment, cwd=self._home, stderr=subprocess.PIPE
        )
        try:
            deadline = time.monotonic() + 60
            while not (
                self.tool("xdotool", "search", "--onlyvisible", "--name", f"{title}.*Batchlens")
                and (self.pixels() == colour).all(axis=2).sum() > 50
            ):
                assert program.poll() is None, program.stderr.read().decode()
                assert time.monotonic() < deadline, f"no window showed {title}"
            while program.poll() is None:
                assert time.monotonic() < deadline, "the window did not close"
                self.tool(
                    "xdotool", "search", "--onlyvisible", "--name", "Batchlens", "windowfocus"
                )
                self.tool("xdotool", "key", "ctrl+q", "sleep", "0.3")
            errors = program.stderr.read().decode()
            assert program.returncode == 0, errors
            assert "Traceback" not in errors
        finally:
            program.kill()
            program.communicate()


@pytest.fixture
def screen(tmp_path):
    if not all(map(shutil.which, ("Xvfb", "xdotool", "import"))):
        pytest.skip("needs Xvfb, xdotool and ImageMagick")
    command = ["Xvfb", "-displayfd", "1", "-noreset", "-screen", "0", "1280x720x24"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        yield Screen(f":{int(server.stdout.readline())}", tmp_path)
        server.terminate()
