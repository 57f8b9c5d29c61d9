"""The one place where the encoding of a file is guessed."""

# The guess for a longer start is no better for tables, whose digits outvote their header, and any
# stray byte in it would turn all of a UTF-8 file into an older encoding.
_JUDGED_BYTES = 128
# Big5, cp949, cp874 and ISO 8859-2 are left out: they fit the header of many a Western table.
_CANDIDATES = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256"),
    *("koi8-r", "cp932", "euc_jp", "gb18030"),
)


def encoding_of(start: bytes) -> str:
    """Decode strictly with it. ASCII, and what is no known text, count as UTF-8."""
    import chardet

    name = chardet.detect(
        start, max_bytes=_JUDGED_BYTES, include_encodings=_CANDIDATES, no_match_encoding=None
    )["encoding"]
    return "utf-8" if name is None or name == "ascii" else name
