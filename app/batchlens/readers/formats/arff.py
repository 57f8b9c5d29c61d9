"""Files that declare their columns above a line "@data", as Weka's ARFF does."""

import re

from batchlens.core.errors import InputError
from batchlens.readers.layout.header import Header
from batchlens.readers.text_file import TextFile

_ATTRIBUTE = re.compile(r"""(?i)\s*@attribute\s+(?:'([^']*)'|"([^"]*)"|([^\s{]+))""")
_PACKED = ("@problemname", "@frequency", "@equallength")


def declared_header(file: TextFile) -> Header | None:
    marks = [line[:20].lower().strip() for line in file.head]
    if "@data" not in marks:
        return None
    above = marks.index("@data")
    if not all(mark[:1] in ("", "@", "%", "#") for mark in marks[:above]):
        return None
    if any(mark.startswith(_PACKED) for mark in marks[:above]):
        raise InputError(
            f'{file.path.name} packs whole series below "@data", as .tsf and .ts files do. '
            "Give a .tsf file that ending; save any other as CSV."
        )
    rows = (line for line in file.head[above + 1 :] if not line.startswith("%"))
    if any(map(_is_unreadable, rows)):
        raise InputError(
            f"{file.path.name} is ARFF with sparse rows or with text in single quotes, and these "
            "are not read. Save it as CSV."
        )
    found = filter(None, map(_ATTRIBUTE.match, file.head[:above]))
    names = ["".join(match.groups("")) for match in found]
    return Header(names, 0, above + 2) if names else None


def _is_unreadable(row: str) -> bool:
    quoted = re.findall(r"'((?:[^'\\]|\\.)*)'", row)
    return row.startswith("{") or any("," in cell or cell.count(" ") > 3 for cell in quoted)
