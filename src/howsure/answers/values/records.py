"""The values that a text can state, and when two of them are the same."""

import math
from collections.abc import Hashable
from typing import NamedTuple

_YEARS = range(1000, 2101)
_HALF_DAY = 720
_EXACT = 1e-11
# "23 kg" is "50 lb", and a month is 30 days.
_CONVERSION = 0.02
_LEAST_ROUNDED_DIGITS = 3


THING = "thing"
"""The measure of whatever else follows "per"."""


class Unit(NamedTuple):
    name: str
    measure: str
    """Such as length or money."""
    family: str
    """Units of one family convert into each other. Each currency is its own."""
    size: float
    zero: float = 0


class Amount(NamedTuple):
    """A number, with whatever qualifies it."""

    number: float
    unit: Unit | None = None
    per: Unit | None = None
    until: float | None = None
    """The upper end of a range."""
    bound: str = ""
    """One of "at most" and "at least", or nothing."""
    decimals: int = 0

    @property
    def is_year(self) -> bool:
        return not self.unit and isinstance(self.number, int) and self.number in _YEARS

    def converted(self, number: float) -> float:
        return number * self.unit.size + self.unit.zero if self.unit else number


class Day(NamedTuple):
    """A date, or the part of one that was given."""

    year: int | None = None
    month: int | None = None
    day: int | None = None
    may_be_swapped: bool = False
    """03/04/2021 is in March or in April."""


class Clock(NamedTuple):
    minutes: float
    may_be_evening: bool = False


class Weekday(NamedTuple):
    weekday: str


class Identifier(NamedTuple):
    """An address, a version or the like, in which every character counts."""

    form: str
    text: str


Value = Amount | Day | Clock | Weekday | Identifier


class Found(NamedTuple):
    value: Value
    start: int
    end: int


def measure_of(value: Value) -> str:
    """Only values of one measure can contradict each other."""
    if isinstance(value, Amount):
        return value.unit.measure if value.unit else "Day" if value.is_year else "number"
    return value.form if isinstance(value, Identifier) else type(value).__name__


def is_temporal(value: Value) -> bool:
    return measure_of(value) in ("Day", "Clock", "Weekday", "era", "zone", "frequency", "decade")


def canonical(value: Value) -> Hashable:
    """Equal for spellings of exactly one value."""
    if isinstance(value, Amount):
        period = value.per.name if value.per and value.per.measure != THING else None
        ends = (_rounded(value.converted(end)) for end in (value.number, value.until) if end is not None)
        return (value.unit and value.unit.family, period, *ends)
    if isinstance(value, Day | Clock):
        return (type(value).__name__, *value[:-1])
    return value


def _rounded(number: float) -> float:
    return number if isinstance(number, int) else float(f"{number:.12g}")


def same_value(a: Value, b: Value, tolerance: float = 0) -> bool:
    """What only one of them says, such as a unit or a year, does not part them. Bounds are not compared."""
    if isinstance(a, Amount):
        return _same_amount(a, b, tolerance) if isinstance(b, Amount) else _amount_as_time(a, b)
    if isinstance(b, Amount):
        return _amount_as_time(b, a)
    if isinstance(a, Day) and isinstance(b, Day):
        swapped = a._replace(month=a.day, day=a.month)
        return _same_day(a, b) or (a.may_be_swapped != b.may_be_swapped and _same_day(swapped, b))
    if isinstance(a, Clock) and isinstance(b, Clock):
        by_twelve = a.may_be_evening or b.may_be_evening
        return (a.minutes - b.minutes) % (_HALF_DAY if by_twelve else 2 * _HALF_DAY) == 0
    return a == b


def opposite_bounds(a: Value, b: Value) -> bool:
    return isinstance(a, Amount) and isinstance(b, Amount) and {a.bound, b.bound} == {"at most", "at least"}


def _same_day(a: Day, b: Day) -> bool:
    both = [(x, y) for x, y in zip(a[:3], b[:3], strict=True) if x is not None and y is not None]
    return bool(both) and all(x == y for x, y in both)


def _amount_as_time(amount: Amount, other: Value) -> bool:
    """A bare number may be a year or an hour, and French writes the time as "14 h 30"."""
    if isinstance(other, Day):
        return amount.number == other.year and amount.until is None and measure_of(amount) in ("Day", "era", "number")
    if isinstance(other, Clock) and amount.until is None and (not amount.unit or amount.unit.name == "hour"):
        return amount.number <= 24 and same_value(Clock(round(amount.number * 60), amount.number <= 12), other)
    return False


def _same_amount(a: Amount, b: Amount, tolerance: float) -> bool:
    if a.until is not None or b.until is not None:
        if a.until is None or b.until is None:
            return False
        upper_a, upper_b = (each._replace(number=each.until or 0, until=None) for each in (a, b))
        lower_a, lower_b = a._replace(until=None), b._replace(until=None)
        return _same_amount(lower_a, lower_b, tolerance) and _same_amount(upper_a, upper_b, tolerance)
    if not (a.unit and b.unit):
        unit = a.unit or b.unit
        is_share = unit is not None and unit.measure == "share"
        as_share = is_share and _is_near(a.converted(a.number), b.converted(b.number), tolerance)
        return _same_period(a, b) and (as_share or _same_number(a, b, tolerance))
    if a.unit == b.unit or {a.unit.name, b.unit.name} == {"pound", "gbp"}:
        return _same_period(a, b) and _same_number(a, b, tolerance)
    if {a.unit.name, b.unit.name} == {"business-day", "calendar-day"}:
        return False
    if a.unit.family != b.unit.family or not _same_period(a, b):
        return False
    ratio = max(a.unit.size, b.unit.size) / min(a.unit.size, b.unit.size)
    if a.unit.measure == "temperature":
        return abs(a.converted(a.number) - b.converted(b.number)) < 0.6
    is_whole = _is_near(ratio, round(ratio), 0)
    return _is_near(a.converted(a.number), b.converted(b.number), tolerance if is_whole else _CONVERSION)


def _same_period(a: Amount, b: Amount) -> bool:
    """A price per bag may well be one per piece, but one per stay is not one per night."""
    return not a.per or not b.per or a.per == b.per or a.per.measure == b.per.measure == THING


def _same_number(a: Amount, b: Amount, tolerance: float) -> bool:
    if a.number == b.number:
        return True
    if isinstance(a.number, int) and isinstance(b.number, int) and not tolerance:
        return False
    return _is_near(a.number, b.number, tolerance) or _is_rounding(a, b) or _is_rounding(b, a)


def _is_rounding(short: Amount, long: Amount) -> bool:
    """78.54 is 25π, and 0.333 is 1/3, but 0.3 is not."""
    has_enough_digits = short.decimals > 0 and abs(short.number) * 10**short.decimals >= 10 ** (
        _LEAST_ROUNDED_DIGITS - 1
    )
    return has_enough_digits and round(long.number, short.decimals) == short.number


def _is_near(a: float, b: float, tolerance: float) -> bool:
    return math.isclose(a, b, rel_tol=tolerance or _EXACT)
