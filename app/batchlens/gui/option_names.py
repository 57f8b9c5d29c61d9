"""Messages name settings as the command line does; the window calls them by their labels."""

import re

from batchlens.api.keywords import OPTION
from batchlens.core.recipe import SETTINGS

_LABELS = {declared.option: declared.about.label for declared in SETTINGS.values()}
_OPTION = re.compile(OPTION + "(=?)")
# What a skipped check lacks.
_NEED = re.compile(r"(?<=\(needs )\w+")


def with_labels(message: str) -> str:
    def labelled(match: re.Match[str]) -> str:
        label = _LABELS.get(match[1])
        return f"“{label}”{' ' * len(match[2])}" if label else match[0]

    def needed(match: re.Match[str]) -> str:
        return f"“{SETTINGS[match[0]].about.label}”" if match[0] in SETTINGS else match[0]

    return _NEED.sub(needed, _OPTION.sub(labelled, message))
