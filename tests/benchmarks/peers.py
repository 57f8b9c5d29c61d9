"""A program that the benchmarks start: python peers.py first_picture FILE."""

import json
import sys
from pathlib import Path


def first_picture(path):
    """The real command, which exits as soon as its grid has been drawn."""
    import os

    from batchlens.cli import run
    from batchlens.gui import display

    require_display = display.require_display

    def load_and_listen():
        # Only now, so that the command imports everything in its own order.
        require_display()
        from batchlens.gui.widgets.grid import CellGrid

        paint = CellGrid.paintEvent

        def paint_and_exit(grid, event):
            paint(grid, event)
            if grid.panels:
                print(json.dumps(grid.panels[0].shape), flush=True)
                os._exit(0)

        CellGrid.paintEvent = paint_and_exit

    display.require_display = load_and_listen
    os.environ["XDG_CONFIG_HOME"] = str(path.parent)
    sys.argv[1:] = [str(path)]
    run()


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]](Path(sys.argv[2]))))
