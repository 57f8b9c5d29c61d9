import sys

# The desktop app has no Python but this program to start a second process with.
if sys.argv[1:2] == ["--save-sheet"]:
    from batchlens.readers.formats.sheet_text import save_sheet

    save_sheet(*sys.argv[2:])
else:
    from batchlens.cli import run

    sys.exit(run())
