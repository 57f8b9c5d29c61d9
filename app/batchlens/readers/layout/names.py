"""What the name of a column says about it, in the languages that tables often come in."""

import re
from functools import lru_cache


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


_TIME_PARTS = {
    "year": _set("year yr yyyy yy jahr año ano anno année annee jaar rok år tahun год 年"),
    "quarter": _set("quarter qtr quartal trimestre kuartal квартал"),
    "month": _set("month mon mnth mo mm monat mes mês mese mois maand bulan месяц 月"),
    "week": _set("week wk woche kw semana semaine minggu неделя"),
    "day": _set("day dy dd da doy tag día dia giorno jour dag hari tanggal день 日"),
    "hour": _set("hour hr hh he stunde hora ora heure uur jam час 时 時"),
    "minute": _set("minute minutes min mn mi mm minuto menit минута 分"),
    "second": _set("second seconds sec ss sekunde segundo detik секунда 秒"),
}
_DATE = _set("date datetime datum fecha tanggal дата 日期 日付")
_TIME = _DATE | _set(
    "time timestamp stamp ts ds dt t epoch unix unixtime period created yyyymm yyyymmdd yearmonth "
    "zeit zeitstempel data tiempo temps tijd waktu время 时间 時刻"
)
_STEP = _set("step timestep elapsed seconds sec ms millis cycle iteration iter tick frame")
_CLOCK = _set("time hhmm hrmn uhrzeit zeit hora heure jam время")
_ENTITY = _set(
    "series unique sensor device station symbol ticker stock store shop item product sku patient "
    "subject participant machine engine unit meter user customer client site location city "
    "country region entity host node vehicle well building sequence seq trial run episode "
    "session group stasiun станция stn staid souid"
)
_PLACE = _set("lat latitude lon long lng longitude depth level height altitude")
_IDENTIFIER = _set("id no nr nbr num number name code key stn staid souid")
_TEXT = _set(
    "text texts sentence sentences review reviews tweet tweets content body message messages "
    "conversation conversations document doc utterance headline article abstract question prompt "
    "instruction premise caption sms post lyrics teks kalimat ulasan texto texte satz текст 文本"
)
_LABEL = _set(
    "label labels class target sentiment category y intent topic polarity rating stars emotion "
    "acceptable spam tag genre sentimen kategori метка класс"
)
# Columns that make one example together.
TEXT_SETS = (
    ("instruction", "input", "output"),
    ("instruction", "context", "response"),
    ("instruction", "output"),
    ("instruction", "response"),
    ("prompt", "completion"),
    ("prompt", "response"),
    ("question", "answer"),
    ("premise", "hypothesis"),
    ("sentence1", "sentence2"),
)
# Two names that differ only in these are the two sides of a pair.
_SIDES = (
    *map(_set, ("1 2", "a b", "source target", "src tgt", "src trg", "input output")),
    *map(_set, ("input target", "question sentence")),
    _set(
        "en de fr es it pt nl ru zh ja ko ar hi ro cs tr vi eng deu fra spa english german french "
        "spanish italian portuguese russian chinese japanese arabic hindi indonesian"
    ),
)


@lru_cache(maxsize=20_000)
def _words(name: str) -> list[str]:
    """The words of "StoreID (new)" are "store" and "id"."""
    bare = re.sub(r"[(\[].*", "", name[:100])
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", bare).casefold())


def names_time_part(name: str, part: str) -> bool:
    if part in ("clock", "period"):
        others = _CLOCK | _TIME_PARTS["hour"] if part == "clock" else {"period", "interval"}
        return not others.isdisjoint(_words(name))
    words = [word for word in _words(name) if word not in ("of", "ending", "utc", "number")]
    if len(words) == 2 and words[0] in _TIME_PARTS[part] and words[1] in ("year", "month", "day"):
        return True
    return len(words) == 1 and words[0] in _TIME_PARTS[part]


def names_time(name: str) -> bool:
    return names_whole_time(name) or any(names_time_part(name, part) for part in _TIME_PARTS)


def names_whole_time(name: str) -> bool:
    return not _TIME.isdisjoint(_words(name))


def names_date(name: str) -> bool:
    return not _DATE.isdisjoint(_words(name)) or any(
        names_time_part(name, part) for part in ("month", "week", "day")
    )


def names_step(name: str) -> bool:
    return names_time(name) or not _STEP.isdisjoint(_words(name))


def names_other_than_time(name: str) -> bool:
    return not names_time(name) and not (_ENTITY | _IDENTIFIER).isdisjoint(_words(name))


def names_series(name: str) -> bool:
    words = set(_words(name))
    return words <= _ENTITY | _IDENTIFIER and not words.isdisjoint(_ENTITY | {"id"})


def names_place(name: str) -> bool:
    return not _PLACE.isdisjoint(_words(name))


def names_identifier(name: str) -> bool:
    return not _IDENTIFIER.isdisjoint(_words(name))


def names_text(name: str) -> bool:
    words = _words(name)
    return 0 < len(words) <= 2 and words[-1].rstrip("0123456789") in _TEXT


def names_title(name: str) -> bool:
    return not {"title", "subject", "summary"}.isdisjoint(_words(name))


def mentions_text(name: str) -> bool:
    words = _words(name)
    return len(words) <= 4 and name[-1:] not in ".!?" and not _TEXT.isdisjoint(words)


def names_pair(first: str, second: str) -> bool:
    ours, theirs = (set(_words(re.sub(r"\d+", r" \g<0> ", name))) for name in (first, second))
    differing = ours ^ theirs
    is_twin = len(differing) == 2 and len(ours) == len(theirs) and ours.isdisjoint({"column", "v"})
    return is_twin and any(differing <= sides for sides in _SIDES)


def names_token(name: str) -> bool:
    return _words(name) in (["word"], ["words"], ["token"], ["tokens"], ["form"])


def names_sentence_number(name: str) -> bool:
    return set(_words(name)) - _IDENTIFIER - {"idx", "index"} in ({"sentence"}, {"sent"})


def names_label(name: str) -> bool:
    words = _words(name)
    return 0 < len(words) <= 2 and not _LABEL.isdisjoint(words)
