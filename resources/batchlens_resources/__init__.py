"""The samples, lessons, icons and manual that ship with Batchlens."""

from pathlib import Path

ROOT = Path(__file__).parent
SAMPLES = ROOT / "samples"
LESSONS = ROOT / "lessons"
TRANSLATIONS = ROOT / "translations"
ICONS = ROOT / "icons"
MANUAL = ROOT / "manual"
