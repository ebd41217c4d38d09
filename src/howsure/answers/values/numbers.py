"""Numbers in digits or in words, as each language writes them."""

import re
from functools import cache
from typing import NamedTuple

from howsure.answers.languages import EDGE, Language
from howsure.answers.languages.language import any_of
from howsure.answers.values.cursor import Cursor

# Digit counts are bounded so that no reply can make arithmetic slow.
_NUMERAL = re.compile(
    r"(?P<grouped>[1-9]\d{0,2}(?P<mark>[,.' ])(?:\d\d,){0,3}\d{3}(?:(?P=mark)\d{3}){0,19}(?!\d))"
    r"(?:(?!(?P=mark))[.,](?P<tail>\d{1,60}))?"
    r"|(?P<whole>\d{1,60})(?:\.(?P<point>\d{1,60})|(?<!,\d)(?<!,\d\d),(?P<comma>\d{1,60})(?!\d|,\d))?"
    r"|\.(?P<bare>\d{1,60})"
)
_DIGITS = re.compile(r"\d{1,60}")
_POWER_OF_TEN = re.compile(r"e([-+]?\d{1,2})(?!\w)| ?[x×*·] ?10 ?\^ ?[({]?([-+]?\d{1,2})(?!\d)[)}]?")
_DENOMINATOR = re.compile(r"/([1-9]\d{0,30})(?![\d/]|[.,]\d)")
_PROPER_FRACTION = re.compile(r" (\d{1,2})/([1-9]\d{0,2})(?![\d/])")
_MOST_PIECES = 16


class Number(NamedTuple):
    value: float
    """An `int` where it is whole, so that long ones stay exact."""
    decimals: int = 0
    is_spelled: bool = False


class _Words:
    def __init__(self, language: Language) -> None:
        tables = language.tables
        self.scales = {word: float(value) for word, value in tables["scales"].items()}
        self.values = {
            **{word: float(place) for word, place in tables["ones"].items()},
            **{word: 10.0 * (int(place) + 2) for word, place in tables["tens"].items()},
            **{word: 100.0 * (int(place) + 1) for word, place in tables["hundreds"].items()},
            **{word: float(value) for word, value in tables["fractions"].items()},
        }
        self.word = any_of([*self.values, *self.scales])
        self.piece = re.compile(f"(?:[ -]?({language.pattern('number_joiners')}))??[ -]?({self.word}|\\d)")


number_words = cache(_Words)
_AT_EDGE = re.compile(EDGE)


@cache
def has_decimal_comma(language: Language) -> bool:
    from babel.numbers import get_decimal_symbol

    return get_decimal_symbol(language.code) == ","


def whole_if_possible(number: float) -> float:
    return int(number) if isinstance(number, float) and number.is_integer() and abs(number) < 1e15 else number


def take_number(cursor: Cursor) -> Number | None:
    """Such as 1,250.50, 1 1/2, 2.5 million, twenty-one or 3万5千."""
    first = _take_numeral(cursor)
    words = number_words(cursor.language)
    total, group, last_scale = 0.0, first.value if first else None, 0.0
    best, end = first, cursor.at
    for _ in range(_MOST_PIECES):
        piece = words.piece.match(cursor.folded, cursor.at)
        if not piece or (piece[1] and not (best or group)):
            break
        joiner, word = piece.groups()
        cursor.at = piece.end()
        if scale := words.scales.get(word):
            total, group = _scaled(total, group, scale, last_scale)
            last_scale = scale
        elif word.isdigit():
            # Digits go on only where they touch a scale, as in 3万5000.
            cursor.at -= 1
            touches = last_scale and group is None and (piece[0] == word or cursor.language.is_unspaced)
            if not touches or not (more := _take_numeral(cursor)):
                break
            group = more.value
        elif _may_follow(group, words.values[word], joined=bool(joiner), after_digits=first is best is not None):
            group = (group or 0) + words.values[word]
        else:
            break
        if _AT_EDGE.match(cursor.folded, cursor.at):
            best, end = Number(whole_if_possible(round(total + (group or 0), 9)), 0, not first), cursor.at
    cursor.at = end
    return best


def _scaled(total: float, group: float | None, scale: float, last_scale: float) -> tuple[float, float | None]:
    """A larger scale multiplies all that is smaller than it: two hundred five thousand."""
    smaller = total % scale if scale > last_scale else 0
    return total - smaller + ((smaller + (group or 0)) or 1) * scale, None


def _may_follow(group: float | None, value: float, *, joined: bool, after_digits: bool) -> bool:
    """Twenty-one and einundzwanzig are numbers, but "two and three" and "seven thirty" are two each."""
    if group is None:
        return True
    if value < 1:
        return joined and value > 0
    if after_digits:
        return False
    if group % 10:
        return joined and group % 100 < 10 and value in range(20, 100, 10)
    return group > 0 and value < (100 if group % 100 == 0 else 20)


def _take_numeral(cursor: Cursor) -> Number | None:
    match = _NUMERAL.match(cursor.folded, cursor.at)
    if not match:
        return None
    whole, fraction = _parts(match, cursor.language)
    cursor.at = match.end()
    if match["mark"] == " " and not _groups_by_spaces(match, cursor.language):
        whole, fraction = match[0].split()[0], ""
        cursor.at = match.start() + len(whole)
    value = float(f"{whole}.{fraction}") if fraction.strip("0") else int(whole)
    if power := cursor.take_pattern(_POWER_OF_TEN):
        return Number(whole_if_possible(float(f"{whole}.{fraction}e{power[1] or power[2]}")), len(fraction))
    if below := cursor.take_pattern(_DENOMINATOR):
        return Number(whole_if_possible(value / int(below[1])))
    if not fraction and (part := cursor.take_pattern(_PROPER_FRACTION)):
        return Number(value + int(part[1]) / int(part[2]))
    return Number(value, len(fraction))


def _groups_by_spaces(match: re.Match[str], language: Language) -> bool:
    return match["grouped"].endswith("00") or has_decimal_comma(language)


def _parts(match: re.Match[str], language: Language) -> tuple[str, str]:
    """The digits before and after the decimal mark. 1.500 is a thousand and a half only where that mark is a comma."""
    if not match["grouped"]:
        return match["whole"] or "0", match["point"] or match["comma"] or match["bare"] or ""
    groups = _DIGITS.findall(match["grouped"])
    if len(groups) == 2 and not match["tail"] and match["mark"] == ("," if has_decimal_comma(language) else "."):
        return groups[0], groups[1]
    return "".join(groups), match["tail"] or ""
