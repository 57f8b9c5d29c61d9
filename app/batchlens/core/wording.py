"""Numbers and tokens as people read them."""

import unicodedata

_SYMBOLS = {" ": "␣", "\t": "⇥", "\n": "↵", "\r": "␍"}
_PLAIN_SYMBOLS = {"␣": "·", "⇥": "\\t", "↵": "\\n", "␍": "\\r", "…": "...", "×": "x"}


def counted(count: int, noun: str, plural: str | None = None) -> str:
    """`counted(1200, "row")` is "1,200 rows"."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def printable(text: str) -> str:
    """The stray bytes of a file's name that is not UTF-8 become \\udce9 and the like."""
    return text.encode(errors="backslashreplace").decode()


def encodable(text: str, encoding: str | None) -> str:
    """For a terminal whose encoding may lack our symbols and the letters of the user's text."""
    encoding = encoding or "utf-8"
    for symbol, plain in _PLAIN_SYMBOLS.items():
        if not symbol.encode(encoding, "ignore"):
            text = text.replace(symbol, plain)
    return text.encode(encoding, "backslashreplace").decode(encoding)


def percent(share: float) -> str:
    """A share that is not zero never reads as 0%, nor one short of all as 100%."""
    if 0 < share < 0.001:
        return "<0.1%"
    if 0.999 < share < 1:
        return ">99.9%"
    return f"{share:.1%}".replace(".0%", "%")


def visible(token: str) -> str:
    """The token with a symbol or a code point in place of each character that draws nothing."""
    if not token:
        return "∅"
    if unicodedata.category(token[0]).startswith("M"):
        token = "◌" + token
    if token.isprintable() and " " not in token:
        return token
    return "".join(
        _SYMBOLS.get(letter) or (letter if letter.isprintable() else f"‹U+{ord(letter):04X}›")
        for letter in token
    )


def visible_text(text: str) -> str:
    """As `visible`, for running text, whose spaces stay spaces."""
    if text.isprintable():
        return text
    return "".join(letter if letter.isprintable() else visible(letter) for letter in text)


def is_right_to_left(text: str) -> bool:
    """Whether the first letter is of a script such as Arabic or Hebrew."""
    letter = "a" if text.isascii() else next(filter(str.isalpha, text), "a")
    return unicodedata.bidirectional(letter) in ("R", "AL")
