"""From one written time to the format that reads it: "3 May 2026" gives "%d %B %Y"."""

import re
from dataclasses import dataclass, field
from functools import lru_cache

from batchlens.core.table_layout import DateOrder, Rewrite, TimeFormat

_ENGLISH = "january february march april may june july august september october november december"
_OTHER_LANGUAGES = (
    "januar jänner januari enero janvier gennaio janeiro января январь ocak styczeń stycznia",
    "februar februari febrero février fevrier febbraio fevereiro февраля февраль şubat lutego luty",
    "märz maerz mrz maart mrt maret marzo mars março marts марта mart marca marzec",
    "abril avril aprile апреля апрель nisan kwietnia kwiecień",
    "mai mei mayo maggio maio maj мая май mayıs maja",
    "juni junio juin giugno junho июня июнь haziran czerwca czerwiec",
    "juli julio juillet luglio julho июля июль temmuz lipca lipiec",
    "augustus augusti agustus agt ags agosto août aout августа ağustos sierpnia sierpień",
    "septiembre septembre settembre setembro сентября сентябрь eylül września wrzesień",
    "oktober octubre octobre ottobre outubro октября октябрь ekim października październik",
    "noviembre novembre novembro nopember ноября ноябрь kasım listopada",
    "dezember desember diciembre décembre decembre dicembre dezembro декабря декабрь aralık "
    "grudnia grudzień",
)
_MONTHS = _ENGLISH.split()
_MONTH_OF = {
    word[:length]: month
    for month, others in zip(_MONTHS, _OTHER_LANGUAGES, strict=True)
    for word in (month, *others.split())
    for length in range(3, len(word) + 1)
}
_FILLERS = frozenset("t m de del of at г 年 月 日 년 월 일 h".split())  # noqa: SIM905
_ZONE_HOURS = {
    **{"Z": 0, "UTC": 0, "GMT": 0, "WET": 0, "WEST": 1, "BST": 1, "CET": 1, "CEST": 2},
    **{"MEZ": 1, "MESZ": 2, "EET": 2, "EEST": 3, "MSK": 3, "WIB": 7, "JST": 9, "AEST": 10},
    **{"AEDT": 11, "EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6},
    **{"PST": -8, "PDT": -7},
}

# Each is applied only to a spelling that it matches. Python and Polars agree on this syntax.
_REWRITES: tuple[Rewrite, ...] = (
    (r"""^[\s'"\ufeff]+|[\s'"]+$""", ""),
    (r"[\u00a0\u202f]", " "),
    # A span, as in "13.03.2026 00:00 - 13.03.2026 01:00", counts from its start.
    (r"^(.{7,}\d) [-–] \d.{7,}$", "${1}"),
    (r"(\d:\d\d) [-–] \d\d?:\d\d$", "${1}"),
    (r"(?i)^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? +", ""),
    (r"(\d)(?:st|nd|rd|th|er)\b", "${1}"),
    (r"(?i)([ap])\. ?m\.", "${1}m"),
    (r"(?i)([ T]\d\d?) ?([ap]m)$", "${1}:00 ${2}"),
    # A leap second is the one way to make strptime roll over into the next day.
    (r"([ T])24:00(?::00)?", "${1}23:59:60"),
    (r"^(\d{4}-\d\d-\d\d[ T]\d\d?|\d{10})$", "${1}:00"),
    # A spreadsheet drops the leading zero of 01032026.
    (r"^(\d{3}(?:19|20)\d\d)$", "0${1}"),
    # It also writes January 2001 as 1-Jan.
    (r"^(\d-[A-Za-z]{3})$", "0${1}"),
    (r"^(\d{4})[- ]?W(\d\d?)$", "${1}-W${2}-1"),
    *(
        (rf"(?i)^(?:(\d{{4}})[-/ ]?Q{n}|(?:Q{n}|{n}Q)[-/ ]?(\d{{4}}))$", f"${{1}}${{2}}-{month}")
        for n, month in enumerate(("01", "04", "07", "10"), 1)
    ),
)
_CLOCK = re.compile(
    r"(?:(?:(?<!\d)|(?<=^\d{8}))(?P<hour>\d\d?)(?P<colon>:)|(?<=\d\d[ T_])\d\d?(?P<dot>[.h-]))\d\d"
    r"(?P<seconds>[:.-]\d\d(?P<fraction>[.,:]\d+)?)?(?!\d)(?P<noon> ?[AaPp][Mm]\b)?"
    r"|(?<=[-/.\d]\d\d[ T_])(?P<compact>\d{4}(?:\d\d)?)(?=Z|[-+]\d{4}|$)"
)
_ZONE = re.compile(
    r" ?(?P<name>Z|[A-Z]{3,4})? ?(?:(?P<sign>[-+])(?P<hours>\d\d?):?(?P<minutes>\d\d)?)?"
    r"(?: [A-Z]{3,4}| ?\([A-Za-z ]+\)|\[[\w/]+\])?"
)
COMPACT = {4: "%Y", 6: "%Y%m", 8: "%Y%m%d", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}
# 13032026: no month is 19 or 20, so this cannot be a year, a month and a day.
_YEAR_LAST = re.compile(r"\d{4}(?:19|20)\d\d")
_ORDERS = {"day-first": "dmY", "month-first": "mdY", "year-first": "Ymd"}
_SLOT = "\0"
_DIGITS_AS_ONES = str.maketrans("0123456789", "1" * 10)


@dataclass
class _Spelling:
    text: str
    rewrites: list[Rewrite] = field(default_factory=list)

    def rewrite(self, pattern: str, replacement: str) -> None:
        if re.search(pattern, self.text):
            self.text = re.sub(pattern, re.sub(r"\$\{(\d)}", r"\\g<\1>", replacement), self.text)
            self.rewrites.append((pattern, replacement))


def is_clock(text: str) -> bool:
    clock = r"\d\d?(:\d\d(:\d\d([.,]\d+)?)?|\.\d\d\.\d\d)"
    return re.fullmatch(rf"{clock}( ?\S{{1,6}}| [-–] {clock})?", text) is not None


def month_number(text: str) -> int | None:
    month = _MONTH_OF.get(text.strip(". ").lower())
    return _MONTHS.index(month) + 1 if month else None


def looks_like_date(text: str) -> bool:
    return len(text) <= 60 and _is_date_shape(text.translate(_DIGITS_AS_ONES))


@lru_cache(maxsize=1000)
def _is_date_shape(shape: str) -> bool:
    return "11" in shape and format_of(shape, "day-first") is not None


def format_of(text: str, order: DateOrder | None) -> TimeFormat | None:
    """None unless the text spells a date with its year. 01/02/2026 needs an order as well."""
    if len(text) > 60 or "%" in text or _SLOT in text:
        return None
    spelling = _Spelling(text)
    for rewrite in _REWRITES:
        spelling.rewrite(*rewrite)
    for word in re.findall(r"[^\W\d_]{3,}", spelling.text):
        month = _MONTH_OF.get(word.lower())
        # Without a day, Polars reads no "JAN".
        is_loud = word.isupper() and len(re.findall(r"\d+", spelling.text)) == 1
        if month and (is_loud or word.lower() not in (month, month[:3])):
            short = month[:3].title()
            spelling.rewrite(rf"(^|[\W\d_]){word}($|[\W\d_])", f"${{1}}{short}${{2}}")
    date, clock, offset = _take_clock(spelling.text)
    pattern = _date_pattern(date, order)
    if pattern is None or (clock and not _has_day(pattern)):
        return None
    if "%m" in pattern and "%d" not in pattern:
        # Without a day, Polars reads only a month of two digits.
        spelling.rewrite(r"(^|\D)(\d)(\D|$)", "${1}0${2}${3}")
    return TimeFormat(pattern.replace(_SLOT, clock), tuple(spelling.rewrites), offset)


def precision(spelling: TimeFormat) -> int:
    """From 0 for years, through quarters and months, to 3 for days."""
    pattern = spelling.pattern
    if any("Q" in old for old, _ in spelling.rewrites):
        return 1
    return 3 if _has_day(pattern) else 2 * any(code in pattern for code in ("%m", "%b", "%B"))


def _has_day(pattern: str) -> bool:
    return "%d" in pattern or "%j" in pattern


def _take_clock(text: str) -> tuple[str, str, int | None]:
    """The text with a slot in place of its clock, the clock's pattern, and its UTC offset."""
    clock = _CLOCK.search(text)
    if clock is None:
        return text, "", None
    if clock["compact"]:
        pattern = "%H%M%S"[: len(clock["compact"])]
    else:
        pattern = ("%I" if clock["noon"] else "%H") + (clock["colon"] or clock["dot"]) + "%M"
    if clock["seconds"]:
        pattern += clock["seconds"][0] + "%S"
    if fraction := clock["fraction"]:
        # Polars reads a fraction of fixed width several times faster.
        digits = len(fraction) - 1
        pattern += f"{fraction[0]}%{digits}f" if digits in (3, 6, 9) else "%.f"
    if clock["noon"]:
        pattern += clock["noon"][:-2] + "%p"
    zone = _ZONE.match(text, clock.end())
    offset = None
    end = clock.end()
    if zone and (zone["sign"] or zone["name"]) and not text[zone.end() : zone.end() + 1].isalnum():
        end = zone.end()
        minutes = int(zone["hours"] or 0) * 60 + int(zone["minutes"] or 0)
        if zone["sign"]:
            offset = -minutes if zone["sign"] == "-" else minutes
        elif zone["name"] in _ZONE_HOURS:
            offset = _ZONE_HOURS[zone["name"]] * 60
    return text[: clock.start()] + _SLOT + text[end:], pattern + text[clock.end() : end], offset


def _date_pattern(text: str, order: DateOrder | None) -> str | None:
    if re.fullmatch(r"\d{4}-W\d\d?-\d", text):
        return "%G-W%V-%u"
    if re.fullmatch(rf"\d{{4}}-\d{{3}}([ T]{_SLOT})?", text):
        return "%Y-%j" + text[8:]
    pieces = re.findall(r"[0-9]+|[^\W\d_]+|.", text, re.DOTALL)
    places = [i for i, piece in enumerate(pieces) if piece.isdigit() or piece.lower() in _MONTH_OF]
    others = {piece.lower() for i, piece in enumerate(pieces) if i not in places}
    if not others <= _FILLERS | set(f"-/., _:{_SLOT}"):
        return None
    codes = _field_codes([pieces[place] for place in places], order, others)
    if codes is None:
        return None
    for place, code in zip(places, codes, strict=True):
        pieces[place] = code
    return "".join(pieces)


def _field_codes(fields: list[str], order: DateOrder | None, marks: set[str]) -> list[str] | None:
    shape = "".join(
        "b" if not text.isdigit() else "Y" if len(text) == 4 else "n" if len(text) < 3 else "?"
        for text in fields
    )
    if len(fields) == 1 and _YEAR_LAST.fullmatch(fields[0]) and marks <= {" ", _SLOT}:
        return ["".join(f"%{role}" for role in _ORDERS[order])] if order else None
    if len(fields) == 1:
        code = COMPACT.get(len(fields[0])) if shape != "b" else None
        return [code] if code and marks <= {"t", " ", "_", "年", _SLOT} else None
    roles = {
        **{"Ynn": "Ymd", "Ybn": "YBd", "nbY": "dBY", "bnY": "BdY", "nbn": "dBy", "bnn": "Bdy"},
        **{"Yn": "Ym", "nY": "mY", "Yb": "YB", "bY": "BY", "bn": "By"},
    }.get(shape)
    if shape == "nb" and marks == {"-"}:
        roles = "yB"
    if shape == "nnY" and order in ("day-first", "month-first"):
        roles = _ORDERS[order]
    # With two digits for the year, only the usual marks tell a date from three numbers.
    if shape == "nnn" and order and not marks.isdisjoint("-/."):
        roles = _ORDERS[order].replace("Y", "y")
    if roles is None or ("y" in roles and len(fields[roles.index("y")]) != 2):
        return None
    if shape in ("Yn", "nY") and "," in marks:
        return None
    # Polars reads %b faster than %B, which takes both "Sep" and "September".
    return [
        "%b" if role == "B" and len(text) == 3 else f"%{role}"
        for role, text in zip(roles, fields, strict=True)
    ]
