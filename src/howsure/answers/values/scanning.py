"""Find every value in a text."""

import re
from collections.abc import Sequence
from functools import cache, lru_cache

from howsure.answers.languages import EDGE, Language, fold
from howsure.answers.values import dates
from howsure.answers.values.amounts import qualified, read_amount
from howsure.answers.values.cursor import Cursor
from howsure.answers.values.numbers import Number, number_words, take_number, whole_if_possible
from howsure.answers.values.records import Amount, Clock, Found, Identifier
from howsure.answers.values.units import unit_table

_IDENTIFIER = re.compile(
    r"(?P<phone>\+\d[\d ()-]{7,18}\d|\d{1,4}(?:-\d{2,4}){2,4}(?!\d))"
    r"|(?P<version>\d{1,4}(?:\.\d{1,4}){2,4}(?!\d))"
)
_GROUPED_BY_DOTS = re.compile(r"\d{1,3}(?:\.\d{3})+(?![\d.]\d|\d)")
_ADDRESS = re.compile(r"(?<![\w.+-])[\w.+-]{1,64}@[a-z\d-]{1,63}(?:\.[a-z\d-]{1,63}){1,5}|https?://[^\s<>()*\"]+", re.I)
_LONGEST_REMEMBERED = 14
# Only a shortcut, for the commonest value of all.
_ONLY_A_YEAR = re.compile(
    r"(?:^|(?<=in )|(?<=of )|(?<=the )|(?<=\())(?:1\d|20)\d\d(?=[.,;)]?$|[.,;)] [a-z]| and | by | in | film)"
)
_REST_OF_WORD = re.compile(r"[a-z\d]*")
_CURRENCY_CODE = re.compile(r"(?<![A-Za-z])(?:[A-Z]{3}|Rp|Rs|v)$")


@cache
def _beginnings(language: Language) -> re.Pattern[str]:
    """Where a value may begin."""
    number, joiner = number_words(language).word, language.pattern("number_joiners")
    phrases = "|".join(map(language.pattern, ("amounts", "times", "ordinals", "frequencies")))
    return re.compile(
        rf"\d|\.(?<![\w.]\.)\d|{language.start}(?:(?P<name>{dates.calendar(language).names})|(?P<phrase>{phrases})"
        rf"|{number}(?:{joiner}?{number}){{0,8}}|(?P<article>{language.pattern('articles')})){EDGE}"
    )


def values_in(text: str, language: Language) -> Sequence[Found]:
    """In the order of the text."""
    if len(text) > _LONGEST_REMEMBERED:
        return _scanned(text, language)
    return (
        _remembered(text, language) if _beginnings(language).search(fold(text)) or "@" in text or "//" in text else ()
    )


def _scanned(text: str, language: Language) -> Sequence[Found]:
    cursor, found = Cursor(text, language), []
    for address in _ADDRESS.finditer(text) if "@" in text or "://" in text else ():
        found += _values_up_to(cursor, address.start())
        written = address[0].rstrip(".,;:!?")
        cursor.at = cursor.floor = address.start() + len(written)
        found.append(Found(Identifier("address", written.lower().rstrip("/")), address.start(), cursor.at))
    found += _values_up_to(cursor, len(text))
    return dates.with_ranges_of_days(found, cursor) if len(found) > 1 else found


# Short answers, such as years, recur from one question to the next.
_remembered = lru_cache(maxsize=4096)(_scanned)


def _values_up_to(cursor: Cursor, end: int) -> list[Found]:
    found, beginnings = [], _beginnings(cursor.language)
    while beginning := beginnings.search(cursor.folded, cursor.at, end):
        cursor.at = beginning.start()
        if value := _read(cursor, beginning):
            found.append(value)
            if zone := dates.take_zone(cursor, value):
                found.append(zone)
            cursor.floor = cursor.at
        else:
            cursor.at = max(beginning.end(), _end_of_word(cursor, beginning.start()))
    return found


def _end_of_word(cursor: Cursor, start: int) -> int:
    word = _REST_OF_WORD.match(cursor.folded, start)
    return word.end() if word else start


def _read(cursor: Cursor, beginning: re.Match[str]) -> Found | None:
    start = cursor.at
    if beginning.lastgroup == "name":
        return dates.read_from_name(cursor)
    if beginning.lastgroup == "phrase":
        return _read_phrase(cursor)
    if year := cursor.take_pattern(_ONLY_A_YEAR):
        return Found(Amount(int(year[0])), start, cursor.at)
    if beginning[0].isdigit():
        if _is_inside_a_name(cursor):
            return None
        if found := dates.read_in_digits(cursor) or dates.read_decade(cursor) or _read_identifier(cursor):
            return found
    number = take_number(cursor)
    if not number and beginning.lastgroup == "article":
        cursor.at = beginning.end()
        return read_amount(cursor, Number(1, is_spelled=True), start)
    if not number:
        return None
    if beginning[0] in cursor.language.tables["fractions"] and cursor.language.next["minutes_before_hour"].match(
        cursor.folded, start
    ):
        return None
    found = dates.read_from_day(cursor, number.value, start) or dates.read_from_hour(cursor, number, start)
    if not found and not number.is_spelled and cursor.take("ordinal_endings"):
        return Found(Amount(number.value), start, cursor.at)
    return found or read_amount(cursor, number, start)


def _is_inside_a_name(cursor: Cursor) -> bool:
    """As in B12 and H2O, but not USD25 or v2."""
    before = cursor.folded[cursor.at - 1 : cursor.at]
    if not (before.isascii() and before.isalpha()) or cursor.at == cursor.floor:
        return False
    code = _CURRENCY_CODE.search(cursor.text, max(cursor.at - 3, 0), cursor.at)
    return not code or (len(code[0]) == 3 and code[0] not in unit_table().by_symbol)


def _read_identifier(cursor: Cursor) -> Found | None:
    start = cursor.at
    match = _IDENTIFIER.match(cursor.folded, start - (cursor.folded[start - 1 : start] == "+"))
    if not match or _GROUPED_BY_DOTS.match(cursor.folded, start):
        return None
    cursor.at = match.end()
    text = match[0] if match["version"] else "".join(filter(str.isdigit, match[0]))
    start = match.start() - (cursor.folded[start - 1 : start] == "v")
    return Found(Identifier(match.lastgroup or "", text), start, cursor.at)


def _read_phrase(cursor: Cursor) -> Found | None:
    start, tables = cursor.at, cursor.language.tables
    if phrase := cursor.take("times"):
        minutes = int(tables["times"][phrase])
        if offset := cursor.before("minutes_before_hour", start):
            return Found(
                Clock((minutes + int(tables["minutes_before_hour"][offset[1]])) % 1440), offset.start(), cursor.at
            )
        return dates.clock_at(cursor, minutes, start, is_exact=minutes % 720 == 0)
    if phrase := cursor.take("amounts"):
        number, name = tables["amounts"][phrase].split()
        if name == "times" and " " in phrase:
            # The rest of "once a" opens the period.
            cursor.at = start + phrase.index(" ")
        return qualified(cursor, Amount(whole_if_possible(float(number)), unit_table().by_name[name]), start)
    if phrase := cursor.take("frequencies"):
        return Found(Identifier("frequency", tables["frequencies"][phrase]), start, cursor.at)
    place = dates.take_ordinal(cursor)
    if not place:
        return None
    # "First" and "second" mostly count nothing.
    return dates.read_from_day(cursor, place, start) or (Found(Amount(place), start, cursor.at) if place > 2 else None)
