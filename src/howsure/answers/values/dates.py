"""Dates, weekdays and times of day."""

import re
from functools import cache
from itertools import pairwise

from howsure.answers.languages import EDGE, Language, fold
from howsure.answers.languages.language import any_of
from howsure.answers.values.cursor import Cursor
from howsure.answers.values.numbers import Number, take_number
from howsure.answers.values.records import Amount, Clock, Day, Found, Identifier, Weekday
from howsure.answers.values.units import take_unit

_IN_DIGITS = re.compile(r"(\d{1,4})([/.-]) ?(\d{1,2})\2 ?(\d{4}|\d{1,2})(?!\d|[/.-]\d)t?")
_TIME = re.compile(r"(\d{1,2}):([0-5]\d)(?::([0-5]\d)(?:\.\d+)?)?z?(?![\d:])")
_YEAR = re.compile(r",? ?(\d{4})(?!\d|[:,.]\d)")
_ZONE = re.compile(r" \(?([ECMP][SD]?T|Eastern|Central|Pacific|(?:UTC|GMT)(?:[-+]\d+)?|CES?T|BST|IST|JST|KST)\b")
_DECADE = re.compile(r"(1\d|20)?(\d0)'?s\b")
_BEFORE_DECADE = re.compile(r"(?:'|\b(?:the|early|mid|late)[ -])$")
_LATER_HOUR = re.compile(r" ?\d{1,2}(:\d\d)?")
_DASH = re.compile(" ?[-~〜]")
_DOT = re.compile(r"\.")
_SPACE = re.compile(" ?")
_LAST_DAY = 31
_NOON = 720


class _Calendar:
    def __init__(self, language: Language) -> None:
        from babel.dates import get_day_names, get_month_names

        self.months = {name: int(number) for name, number in language.tables["months"].items()}
        self.full_months: set[str] = set()
        for context in ("format", "stand-alone"):
            for width in ("wide", "abbreviated"):
                for number, name in get_month_names(width, context, language.code).items():
                    # Chinese months are numbers with a sign, and are read as such.
                    if "date_signs" not in language.lists:
                        self.months[fold(name).rstrip(".")] = number
                        self.full_months |= {fold(name)} if width == "wide" else set()
        self.weekdays = {fold(name): str(day) for day, name in get_day_names(locale=language.code).items()}
        self.weekdays |= {name: str(int(day) % 7) for name, day in language.tables["weekdays"].items()}
        self.names = f"{any_of(self.months)}|{any_of(self.weekdays)}s?"
        self.month = re.compile(f"[ -]?({any_of(self.months)}){EDGE}")
        self.weekday = re.compile(f"({any_of(self.weekdays)})s?{EDGE}")


calendar = cache(_Calendar)


def read_in_digits(cursor: Cursor) -> Found | None:
    """2021-03-04, 4.3.2021 or 17:30."""
    start = cursor.at
    if (date := _IN_DIGITS.match(cursor.folded, start)) and (day := _from_digits(date, cursor.language)):
        cursor.at = date.end()
        return Found(day, start, cursor.at)
    time = _TIME.match(cursor.folded, start)
    if not time or int(time[1]) > 24:
        return None
    cursor.at = time.end()
    cursor.take("after_hour")
    return clock_at(
        cursor, 60 * int(time[1]) + int(time[2]) + int(time[3] or 0) / 60, start, is_exact=time[1].startswith("0")
    )


def read_decade(cursor: Cursor) -> Found | None:
    start = cursor.at
    decade = _DECADE.match(cursor.folded, start)
    if not decade or not (decade[1] or cursor.before_pattern(_BEFORE_DECADE, start)):
        return None
    cursor.at = decade.end()
    return Found(Identifier("decade", f"{decade[1] or 19}{decade[2]}"), start, cursor.at)


def _from_digits(date: re.Match[str], language: Language) -> Day | None:
    first, mark, middle, last = date.groups()
    if len(first) == 4:
        day = Day(int(first), int(middle), int(last))
    elif len(last) == 4 or (len(last) == 2 and (mark == "/" or len(first) == len(middle) == 2)):
        year = int(last) if len(last) == 4 else int(last) + (2000 if int(last) < 50 else 1900)
        is_open = "month_first" in language.traits and mark != "." and int(first) <= 12
        month, number = (first, middle) if is_open or int(middle) > 12 else (middle, first)
        day = Day(year, int(month), int(number), may_be_swapped=is_open and int(middle) <= 12)
    else:
        return None
    return day if 1 <= (day.month or 0) <= 12 and 1 <= (day.day or 0) <= _LAST_DAY else None


def read_from_name(cursor: Cursor) -> Found | None:
    """A weekday, or a date that opens with its month."""
    start, names = cursor.at, calendar(cursor.language)
    if weekday := cursor.take_pattern(names.weekday):
        # "Sat" and "Sun" are days only beside other days.
        if weekday[1] in cursor.language.words["doubtful_weekdays"] and not _beside_a_day(cursor, start):
            return None
        return Found(Weekday(names.weekdays[weekday[1]]), start, cursor.at)
    month = cursor.take_pattern(names.month)
    if not month:
        return None
    cursor.take_pattern(_DOT)
    day = _take_day(cursor) if "month_first" in cursor.language.traits else None
    year = _take_year(cursor)
    if day or year:
        return Found(Day(year, names.months[month[1]], day), start, cursor.at)
    cursor.at = month.end()
    return Found(Day(month=names.months[month[1]]), start, cursor.at) if _is_month_alone(cursor, month) else None


def _beside_a_day(cursor: Cursor, start: int) -> bool:
    weekday = calendar(cursor.language).weekday
    around = f"{cursor.folded[max(start - 12, 0) : start]} {cursor.folded[cursor.at : cursor.at + 12]}"
    return cursor.text[start].isupper() and any(map(weekday.fullmatch, re.findall(r"\w+", around)))


def _is_month_alone(cursor: Cursor, month: re.Match[str]) -> bool:
    """Not "you may", "May I" or "June Carter"."""
    if month[1] not in calendar(cursor.language).full_months:
        return False
    if cursor.language.code != "en":
        return True
    following = cursor.text[month.end() : month.end() + 2]
    return cursor.text[month.start(1)].isupper() and not (following[:1] == " " and following[1:].isupper())


def read_from_day(cursor: Cursor, day: float, start: int) -> Found | None:
    """From just after a number, if that opens a date: 3rd of March, 3. März 2021, 2021年3月."""
    end, language = cursor.at, cursor.language
    if not isinstance(day, int):
        return None
    if "date_signs" in language.lists:
        return _with_signs(cursor, day, start)
    if 1 <= day <= _LAST_DAY:
        _ = cursor.take_pattern(_DOT) or cursor.take("ordinal_endings")
        cursor.take("date_joiners")
        month = cursor.take_pattern(calendar(language).month)
        if month and (month[1] != "may" or cursor.text[month.start(1)] == "M"):
            return Found(Day(_take_year(cursor), calendar(language).months[month[1]], day), start, cursor.at)
    cursor.at = end
    return None


def _with_signs(cursor: Cursor, first: int, start: int) -> Found | None:
    begin = end = cursor.at
    parts: dict[int, int] = {}
    number: float | None = first
    while isinstance(number, int) and (sign := cursor.take("date_signs")):
        place = int(cursor.language.tables["date_signs"][sign])
        if place in parts:
            break
        parts[place], end = number, cursor.at
        cursor.take_pattern(_SPACE)
        number = more.value if (more := take_number(cursor)) else None
    # 3年 and 30日 alone are lengths of time.
    if 1 <= parts.get(1, 0) <= 12 or parts.get(0, 0) >= 1000:
        cursor.at = end
        return Found(Day(parts.get(0), parts.get(1), parts.get(2)), start, end)
    cursor.at = begin
    return None


def with_ranges_of_days(found: list[Found], cursor: Cursor) -> list[Found]:
    """In "September 8-10" and "the 8th to the 10th of September", both ends are dates."""
    for at, (first, second) in enumerate(pairwise(found)):
        date, other = (first, second) if isinstance(first.value, Day) else (second, first)
        day, number = date.value, other.value
        if (
            not (isinstance(day, Day) and isinstance(number, Amount))
            or number.unit
            or number.number not in range(1, 32)
        ):
            continue
        between = cursor.folded[first.end : second.start].split()
        joiners = cursor.language.words["ranges"] | cursor.language.words["date_joiners"] | {"-"}
        if not joiners.issuperset(between):
            continue
        if day.day and between:
            found[at + (other is second)] = other._replace(value=day._replace(day=int(number.number)))
        elif number.until and other is first and not day.day:
            found[at] = first._replace(value=day._replace(day=int(number.number)))
            found[at + 1] = second._replace(value=day._replace(day=int(number.until)))
    return found


def take_zone(cursor: Cursor, time: Found) -> Found | None:
    zone = _ZONE.match(cursor.text, cursor.at) if isinstance(time.value, Clock) else None
    if not zone:
        return None
    cursor.at = zone.end()
    name = (
        zone[1][0]
        if zone[1][0] in "EP" or zone[1] in ("CT", "CST", "CDT", "Central")
        else zone[1].replace("GMT", "UTC")
    )
    return Found(Identifier("zone", name), zone.start(1), zone.end())


def take_ordinal(cursor: Cursor) -> int | None:
    word = cursor.take("ordinals")
    return int(cursor.language.tables["ordinals"][word]) + 1 if word else None


def _take_day(cursor: Cursor) -> int | None:
    start = cursor.at
    cursor.take("date_joiners")
    cursor.take_pattern(_SPACE)
    day = take_ordinal(cursor) or ((number := take_number(cursor)) and number.value)
    if isinstance(day, int) and 1 <= day <= _LAST_DAY and cursor.folded[cursor.at : cursor.at + 1] != ":":
        cursor.take("ordinal_endings")
        return day
    cursor.at = start
    return None


def _take_year(cursor: Cursor) -> int | None:
    start = cursor.at
    _ = cursor.take("date_joiners") or cursor.take_pattern(_DOT)
    if year := cursor.take_pattern(_YEAR):
        return int(year[1])
    cursor.at = start
    return None


def read_from_hour(cursor: Cursor, hour: Number, start: int) -> Found | None:
    """From just after a number, if that is an hour: 5 pm, half past seven, 15 Uhr, 午後3時半, pukul 19.00."""
    end, tables = cursor.at, cursor.language.tables
    if not 0 <= hour.value <= 24 or hour.decimals not in (0, 2):
        return None
    minutes = 60 * int(hour.value) + round(hour.value % 1 * 100)
    offset = cursor.before("minutes_before_hour", start)
    if offset:
        minutes, start = minutes + int(tables["minutes_before_hour"][offset[1]]), offset.start()
    opener = cursor.before("before_hour", start)
    # 3時 is a time and 3時間 is not, and nor is 一点, "a little".
    is_idiom = hour.is_spelled and hour.value == 1 and cursor.language.is_unspaced
    closer = None if is_idiom or _is_counting(cursor) else cursor.take("after_hour")
    if not closer and (opener or cursor.before("at", start)):
        closer = cursor.take("hours")
    if word := cursor.take("minutes_after_hour"):
        minutes += int(tables["minutes_after_hour"][word])
    elif closer:
        minutes += _take_minutes(cursor)
    if (
        offset
        or closer
        or (opener and not _is_counting(cursor))
        or _half_of_day_follows(cursor)
        or _opens_hours(cursor)
    ):
        return clock_at(cursor, minutes, opener.start() if opener else start)
    cursor.at = end
    return None


def _opens_hours(cursor: Cursor) -> bool:
    """As the 7 does in "7 to 10:30" and "7-10 am"."""
    start = cursor.at
    is_joined = cursor.take_pattern(_DASH) or cursor.take("ranges") or cursor.take("and")
    later = is_joined and cursor.take_pattern(_LATER_HOUR)
    is_time = bool(
        later and (later[1] or _half_of_day_follows(cursor) or (not _is_counting(cursor) and cursor.take("after_hour")))
    )
    cursor.at = start
    return is_time


def _half_of_day_follows(cursor: Cursor) -> bool:
    return any(cursor.language.next[half].match(cursor.folded, cursor.at) for half in ("morning", "evening"))


def _is_counting(cursor: Cursor) -> bool:
    """In Spanish, "a las 3" is a time, and "a las 3 semanas" is not."""
    start = cursor.at
    unit, cursor.at = take_unit(cursor), start
    return unit is not None


def _take_minutes(cursor: Cursor) -> int:
    start = cursor.at
    cursor.take_pattern(_SPACE)
    number = take_number(cursor)
    minutes = number.value if number else None
    if number and isinstance(minutes, int) and minutes < 60 and (cursor.take("after_minutes") or not number.is_spelled):
        return minutes
    cursor.at = start
    return 0


def clock_at(cursor: Cursor, minutes: float, start: int, *, is_exact: bool = False) -> Found:
    for half, added in (("morning", 0), ("evening", _NOON)):
        # German "am" is no "a.m.".
        if cursor.take(half) or ((before := cursor.before(half, start)) and before[1] != "am"):
            return Found(Clock(minutes % _NOON + added if minutes < _NOON + 60 else minutes), start, cursor.at)
    return Found(Clock(minutes, may_be_evening=not is_exact and 60 <= minutes < _NOON + 60), start, cursor.at)
