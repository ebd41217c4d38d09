"""A number with its sign, unit, range, period and bound."""

import re

from howsure.answers.values.cursor import Cursor
from howsure.answers.values.numbers import Number, take_number, whole_if_possible
from howsure.answers.values.records import THING, Amount, Found, Unit
from howsure.answers.values.units import currency_before, take_unit, unit_table

_SHORT_SCALES = {"k": 1e3, "m": 1e6, "mm": 1e6, "mn": 1e6, "b": 1e9, "t": 1e12}
_SHORT_SCALE = re.compile(r"(k|mm|mn|m|b|t)(?![a-z])")
_DASH = re.compile(r" ?[-~〜] ?")
_RANGE_CURRENCY = re.compile(r" ?[$€£¥₹]?")
_SIGN = re.compile(r"(?<![A-Za-zà-я\d)\]-])-(?=[$€£]?[\d.])")
_SPACE = re.compile(r",? ?")
_WORD = re.compile(r" ([^\W\d_]{3,20})")
_ADJECTIVE = re.compile(r" ([^\W\d_]{3,20})(?= )")
_INCHES = re.compile(r"' ?(\d{1,2})(?!\d)\"?")
_BARE_MINUTES = re.compile(r" ?([0-5]\d)(?![\d.,]\d|\d| ?[^\W\d_]{4})")
# "A bit" and "a bar" measure nothing.
_EVERYDAY_MEASURES = frozenset(("duration", "length", "area", "mass", "volume", "money", "share", "repeats"))
_BOUNDS = {"at_most": "at most", "at_least": "at least"}


def read_amount(cursor: Cursor, number: Number, start: int) -> Found | None:
    """From just after the number, which began at `start`."""
    number_end, value = cursor.at, number.value
    currency, start = currency_before(cursor, start) or (None, start)
    value = _with_short_scale(cursor, value, currency)
    if _is_negative(cursor, start, number_end):
        value, start = -value, start - (cursor.text[start - 1 : start] == "-")
    elif minus := cursor.before("minus", start):
        value, start = -value, minus.start()
    if height := cursor.take_pattern(_INCHES):
        return qualified(cursor, Amount(value + int(height[1]) / 12, unit_table().by_name["foot"]), start)
    unit = _take_unit_after_fillers(cursor)
    if currency and not (unit and unit.measure == "money"):
        unit = currency
    until, later_unit = _take_range_end(cursor, value, unit, currency)
    unit = unit or later_unit
    is_measured = unit is not None and unit.measure in _EVERYDAY_MEASURES
    if not is_measured and number.is_spelled and _needs_a_unit(cursor, start, number_end):
        return None
    if unit and until is None:
        value = _with_smaller_units(cursor, value, unit)
    return qualified(cursor, Amount(value, unit, until=until, decimals=number.decimals), start)


def qualified(cursor: Cursor, amount: Amount, start: int) -> Found:
    """With the period and the bound that stand around it."""
    per, bound = _take_period(cursor), ""
    if not per and cursor.language.is_unspaced and (period := cursor.before("periods", start)):
        per, start = unit_table().by_name[cursor.language.tables["periods"][period[1]]], period.start()
    before = [(match.start(), words) for name, words in _BOUNDS.items() if (match := cursor.before(name, start))]
    if before:
        # "No more than" holds "more than", and begins sooner.
        start, bound = min(before)
    else:
        bound = next((words for name, words in _BOUNDS.items() if cursor.take(f"{name}_after")), "")
    if per and amount.unit and amount.unit.measure == "length" and per.name in ("second", "minute", "hour"):
        speed = Unit(f"{amount.unit.name}-per-{per.name}", "speed", "speed", amount.unit.size / per.size)
        amount, per = amount._replace(unit=speed), None
    return Found(amount._replace(per=per, bound=bound) if per or bound else amount, start, cursor.at)


def _with_short_scale(cursor: Cursor, value: float, currency: Unit | None) -> float:
    """$5m is five million, and 5m five metres."""
    scale = _SHORT_SCALE.match(cursor.folded, cursor.at)
    if not scale or not (currency or cursor.text[scale.start() : scale.end()] in ("k", "K", "M", "B")):
        return value
    cursor.at = scale.end()
    return whole_if_possible(round(value * _SHORT_SCALES[scale[1]], 6))


def _is_negative(cursor: Cursor, start: int, number_end: int) -> bool:
    """A minus is a sign only where it cannot be a hyphen or a subtraction: -5 and $-5, but not 1914-18."""
    return _SIGN.search(cursor.text, max(start - 1, 0), number_end) is not None


def _needs_a_unit(cursor: Cursor, start: int, end: int) -> bool:
    """The words "one" and "half" are mostly no numbers, and nor is the 三 inside a Chinese word."""
    language, word = cursor.language, cursor.folded[start:end]
    if not cursor.folded[:start].strip(" *") and not cursor.folded[end:].strip(" .。!*"):
        return False
    if language.is_unspaced:
        return not cursor.take("fillers")
    if word in language.tables["scales"] and cursor.before("articles", start):
        return False
    if word in language.words["pronouns"]:
        before, after = (
            cursor.folded[max(start - 12, 0) : start].split()[-1:],
            cursor.folded[end : end + 12].split(" ")[1:2],
        )
        is_counting = after and after[0][:1].isalpha() and after[0] not in language.words["function_words"]
        return not is_counting or not language.words["before_pronouns"].isdisjoint(before)
    return (
        word in language.words["articles"] or word in language.tables["fractions"] or word in language.tables["scales"]
    )


def _take_unit_after_fillers(cursor: Cursor) -> Unit | None:
    start = cursor.at
    if unit := take_unit(cursor):
        return unit
    # In "5 a day", the day is a period. In "half a day", it is the unit.
    is_period = cursor.language.next["per"].match(cursor.folded, start) and cursor.folded[start - 1].isdigit()
    if not is_period and cursor.take("fillers") and (unit := take_unit(cursor)):
        return unit
    cursor.at = start
    adjective = cursor.take_pattern(_ADJECTIVE)
    if adjective and not is_period and adjective[1] not in cursor.language.words["function_words"]:
        unit = None if adjective[1] in cursor.language.words["breaks"] else take_unit(cursor)
        if unit and unit.measure == "duration":
            return unit
    cursor.at = start
    return None


def _take_range_end(
    cursor: Cursor, value: float, unit: Unit | None, currency: Unit | None
) -> tuple[float | None, Unit | None]:
    start = cursor.at
    is_year = not unit and Amount(value).is_year
    if not is_year and (cursor.take_pattern(_DASH) or cursor.take("ranges")):
        cursor.take_pattern(_RANGE_CURRENCY)
        if upper := take_number(cursor):
            until = _with_short_scale(cursor, upper.value, currency)
            later_unit = _take_unit_after_fillers(cursor)
            if until > value and (not unit or later_unit in (None, unit)):
                return until, later_unit
    cursor.at = start
    return None, None


def _with_smaller_units(cursor: Cursor, value: float, unit: Unit) -> float:
    """5 feet 10 inches, an hour and a half, 2 h 30."""
    start = cursor.at
    is_joined = cursor.take("number_joiners") or cursor.language.is_unspaced
    cursor.take_pattern(_SPACE)
    if more := take_number(cursor):
        end, smaller = cursor.at, take_unit(cursor)
        if smaller and smaller.family == unit.family and 0 < more.value * smaller.size < unit.size:
            return value + more.value * smaller.size / unit.size
        if not smaller and is_joined and more.is_spelled and 0 < more.value < 1:
            cursor.at = end
            return value + more.value
    cursor.at = start
    if unit.name == "hour" and (minutes := cursor.take_pattern(_BARE_MINUTES)):
        return value + int(minutes[1]) / 60
    return value


def _take_period(cursor: Cursor) -> Unit | None:
    start = cursor.at
    if word := cursor.take("periods"):
        return unit_table().by_name[cursor.language.tables["periods"][word]]
    if cursor.take("per") and (unit := take_unit(cursor)):
        return unit
    cursor.at = start
    # The thing stays in the sentence, as one of its words.
    if cursor.take("per_thing") and (thing := cursor.take_pattern(_WORD)):
        if cursor.take("per") and (unit := take_unit(cursor)):
            return unit
        cursor.at = start
        return Unit(thing[1], THING, THING, 1)
    cursor.at = start
    return None
