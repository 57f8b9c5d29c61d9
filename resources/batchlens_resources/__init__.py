"""The samples, lessons, icons and manual that ship with Batchlens."""

from pathlib import Path

ROOT = Path(__file__).parent
SAMPLES = ROOT / "samples"
LESSONS = ROOT / "lessons"
ICONS = ROOT / "icons"
MANUAL = ROOT / "manual"
