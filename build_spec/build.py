"""Build the desktop app in dist/batchlens, and an archive of it, from the pinned versions."""

import subprocess
import sys

from environment import ROOT, prepare

if __name__ == "__main__":
    sys.exit(subprocess.call([prepare("dev"), ROOT / "build_spec" / "bundle.py"]))
