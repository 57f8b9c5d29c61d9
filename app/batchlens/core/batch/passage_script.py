"""A passage in words, ready to be measured and wrapped."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from batchlens.core.arrays import Bools, Ints
from batchlens.core.batch.passage import Passage
from batchlens.core.lexicon import Lexicon, SpecialIds
from batchlens.core.runtime.progress import report_progress
from batchlens.core.wording import visible

_LONGEST_TOKEN = 40


@dataclass(frozen=True, eq=False)
class Script:
    """Each piece is a token, or a run of padding."""

    passage: Passage
    specials: SpecialIds
    # The step at which each piece begins, then the passage's length.
    steps: Ints
    texts: Sequence[str]
    text_of_piece: Ints
    begins_line: Bools
    # The texts' distinct characters, each character's index among them, and where each text begins.
    alphabet: str
    letters: Ints
    text_starts: Ints


def script_of(passage: Passage, lexicon: Lexicon | None, specials: SpecialIds) -> Script:
    steps = passage.pieces()
    ids, text_of_piece = np.unique(passage.ids[steps[:-1]], return_inverse=True)
    texts = []
    for index, token_id in enumerate(ids.tolist()):
        if not index % 4096:
            report_progress("Reading the row", index / len(ids))
        texts.append(token_text(token_id, lexicon))
    ends_line = np.array([text.endswith("↵") for text in texts])[text_of_piece]
    lengths = np.diff(steps)
    for piece in np.flatnonzero(lengths > 1).tolist():
        texts.append(f" {texts[text_of_piece[piece]]} × {lengths[piece]:,} ")
        text_of_piece[piece] = len(texts) - 1
    begins_part = passage.begins_document | passage.begins_turn
    begins_line = begins_part[steps[:-1]] | np.append(False, ends_line[:-1])
    codes, letters = np.unique(np.array(["".join(texts)]).view(np.uint32), return_inverse=True)
    text_starts = np.cumsum([0, *map(len, texts[:-1])])
    alphabet = "".join(map(chr, codes.tolist()))
    return Script(
        passage, specials, steps, texts, text_of_piece, begins_line, alphabet, letters, text_starts
    )


def token_text(token_id: int, lexicon: Lexicon | None) -> str:
    """A word's leading space stays a space; whatever else draws nothing gets a symbol."""
    token = lexicon.token(token_id) if lexicon else None
    if token is None:
        return str(token_id)
    token = token[:_LONGEST_TOKEN].replace("▁", " ")
    return " " + visible(token[1:]) if token[:1] == " " and token.strip() else visible(token)
