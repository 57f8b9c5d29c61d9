import sys

from batchlens.cli import run

sys.exit(run())
