"""The usual ways to do each whole job, as programs: python peers.py NAME FILE."""

import json
import sys
from collections import Counter
from pathlib import Path


def counter(path):
    lines = path.read_text(encoding="utf-8").splitlines()
    counts = Counter()
    for line in lines:
        counts.update(line.split())
    vocabulary = {word: number for number, word in enumerate(sorted(counts), 4)}
    ids = [[vocabulary[word] for word in line.split()] for line in lines]
    return {"examples": len(ids), "tokens": sum(map(len, ids)), "distinct_tokens": len(counts)}


def keras(path):
    import tensorflow as tf
    from keras.layers import TextVectorization

    lines = tf.data.Dataset.from_tensor_slices(path.read_bytes().splitlines()).batch(16384)
    layer = TextVectorization(standardize=None, ragged=True)
    layer.adapt(lines)
    ids = [layer(batch) for batch in lines]
    return {
        "examples": sum(int(batch.nrows()) for batch in ids),
        "tokens": sum(len(batch.flat_values) for batch in ids),
        "distinct_tokens": layer.vocabulary_size() - 2,
    }


def first_picture(path):
    """Not a peer: the real command, which exits as soon as its grid has been drawn."""
    import os

    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    from batchlens.cli import run
    from batchlens.gui.widgets.grid import CellGrid

    paint = CellGrid.paintEvent

    def paint_and_exit(grid, event):
        paint(grid, event)
        if grid.panels:
            print(json.dumps(grid.panels[0].shape), flush=True)
            os._exit(0)

    CellGrid.paintEvent = paint_and_exit
    os.environ["XDG_CONFIG_HOME"] = str(path.parent)
    sys.argv[1:] = [str(path)]
    run()


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]](Path(sys.argv[2]))))
