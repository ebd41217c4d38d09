"""Whether the passages have a claim's numbers and dates, and have them in the same place."""

import math
from collections.abc import Hashable, Iterator, Sequence
from decimal import Decimal
from functools import lru_cache
from itertools import permutations
from typing import NamedTuple

from howsure.answers.values.records import (
    Amount,
    Clock,
    Day,
    Unit,
    Value,
    Weekday,
    measure_of,
    opposite_bounds,
    same_value,
)
from howsure.grounding.clashes import Clash, Trouble
from howsure.grounding.sources import Sources
from howsure.grounding.wording import Figure, Wording, handles

_ROUGH = 0.1
_CONVERTED = 0.02
# A word this far from a figure says half as much of it as its neighbour does.
_REACH = 4
# Where another clause has such a figure too, its words are mostly about that one.
_FROM_EARLIER_CLAUSE, _FROM_LATER_CLAUSE = 0.4, 0.1
# A question's words, which may stand anywhere in the sentence that answers it.
_FROM_QUESTION = 0.6
_FROM_LINE_BEFORE = 0.25
_UNKNOWN_WORD = 0.5
_OTHER_FIGURE = 2
# Shares of what a claim says around a figure.
_NEAR_PLACE = 0.2
_SAME_PLACE = 0.3
_BETTER_PLACE = 0.3
_HALF_THE_PLACE = 0.5
_PLAINLY_SAME_PLACE = 0.6
_VERY_SAME_PLACE = 0.8
_FEW_WORDS = 3
_UNDER_HEADINGS = 4
_MOST_OPERANDS = 8
# A sentence with more figures is a series. They are only looked up, since placing each beside each takes too long.
_MOST_PLACED = 32


class Place(NamedTuple):
    """A figure of the passages, and how well the words around it match those around the claim's."""

    fit: float
    line: int
    value: Value
    claimed_fit: float | None = None
    """Where the claim has this value too, how well it fits there."""


class FigureFinder:
    def __init__(self, sources: Sources, question: Wording) -> None:
        self._sources, self._question = sources, question

    def clashes(self, claim: Wording, about: frozenset[str], lines: Sequence[int]) -> Iterator[Clash]:
        """`about` are further words that the claim is about, and `lines` those that are nearest to it."""
        if not claim.figures:
            return
        if len(claim.figures) > _MOST_PLACED:
            yield from (Clash(Trouble.NEW_VALUE) for figure in claim.figures if not self._is_known(figure))
            return
        sources = self._sources
        holding = (
            number for figure in claim.figures for key in handles(figure.value) for number in sources.holding(key)[:2]
        )
        lines = list(dict.fromkeys([*lines, *sources.under(claim.stems | about, _UNDER_HEADINGS), *holding]))
        lines = [number for number in lines if len(sources.lines[number].wording.figures) <= _MOST_PLACED]
        places = {
            figure: list(_places(_around(claim, figure) | dict.fromkeys(about, _FROM_QUESTION), lines, sources))
            for figure in claim.figures
        }
        taken = _taken(places)
        for figure, found in places.items():
            marked = (place._replace(claimed_fit=fit) for place, fit in zip(found, taken, strict=True))
            best_first = sorted(marked, key=lambda place: -place.fit)
            if clash := self._clash(figure, claim, best_first, is_bare=bool(about)):
                yield clash

    def _clash(self, figure: Figure, claim: Wording, places: list[Place], *, is_bare: bool) -> Clash | None:
        twin = next((place for place in places if states(place.value, figure)), None)
        rival = next((place for place in places if _is_rival(place, figure, claim)), None)
        if twin and opposite_bounds(twin.value, figure.value) and _is_bounded_alike(twin, claim, self._sources):
            return Clash(Trouble.OTHER_VALUE, twin.line)
        if twin and rival and _is_near_miss(figure, rival, places):
            return Clash(Trouble.OTHER_VALUE, rival.line)
        if twin or self._is_known(figure):
            # The same temperature may be given twice, in two units.
            is_misplaced = (
                rival is not None
                and not _differ_in_scale(rival.value, figure.value)
                and _fits_better(rival.fit, twin.fit if twin else 0, is_bare=is_bare)
            )
            return Clash(Trouble.MISPLACED_VALUE, rival.line) if rival and is_misplaced else None
        if _is_worked_out(figure, self._question, [place.value for place in places]):
            return None
        if rival:
            return Clash(Trouble.OTHER_VALUE, rival.line)
        is_incidental = is_a_count(figure) and len(claim.stems) > _FEW_WORDS
        return Clash(Trouble.NEW_COUNT if is_incidental else Trouble.NEW_VALUE)

    def _is_known(self, figure: Figure) -> bool:
        """From anywhere in the passages, or from the question."""
        values = [*self._sources.values_like(figure.value), *(given.value for given in self._question.figures)]
        return any(states(value, figure) for value in values)


def _taken(places: dict[Figure, list[Place]]) -> list[float | None]:
    """For each figure of the passages, the best fit of a figure of the claim that it bears out."""
    return [
        max(
            (place.fit for figure, place in zip(places, alike, strict=True) if states(place.value, figure)),
            default=None,
        )
        for alike in zip(*places.values(), strict=True)
    ]


def _fits_better(rival: float, twin: float, *, is_bare: bool) -> bool:
    """The nearer a rival's fit is to perfect, the less of a lead it needs."""
    if is_bare and twin == 0:
        return rival >= _HALF_THE_PLACE
    return rival >= _PLAINLY_SAME_PLACE and rival - twin > min(_BETTER_PLACE, 2 * (1 - rival) + 0.01)


def _is_near_miss(figure: Figure, rival: Place, places: list[Place]) -> bool:
    """341 miles is not borne out by "340 miles (550 km)", near though it is to 550 km."""
    unit = _unit(figure.value)
    twins = [place.value for place in places if states(place.value, figure)]
    if not unit or any(_unit(twin) in (unit, None) for twin in twins):
        return False
    return _unit(rival.value) == unit and same_value(rival.value, figure.value, _ROUGH)


def _differ_in_scale(a: Value, b: Value) -> bool:
    return "temperature" in (measure_of(a), measure_of(b)) and _unit(a) != _unit(b)


def _unit(value: Value) -> Unit | None:
    return value.unit if isinstance(value, Amount) else None


def is_a_count(figure: Figure) -> bool:
    """Such as "three reviews" or "daily", which a writer may count for themselves."""
    is_spelled = not any(map(str.isdigit, figure.text))
    return is_spelled and not _unit(figure.value) and not isinstance(figure.value, Weekday | Day | Clock)


def states(stated: Value, figure: Figure) -> bool:
    """Whether a value of the passages bears the figure out. "1969" does not bear out "July 20, 1969"."""
    value = figure.value
    if same_value(stated, value):
        return not _adds_to_date(value, stated)
    if not (isinstance(value, Amount) and isinstance(stated, Amount)) or value.is_year:
        return False
    if value.unit and stated.unit and value.unit != stated.unit:
        return same_value(stated, value, _CONVERTED)
    return same_value(stated, value, _ROUGH) and _is_rounding(figure, value, stated)


def _is_rounding(figure: Figure, value: Amount, stated: Amount) -> bool:
    """As "about 300" and "over 300" are of 308."""
    step = _step(value.number)
    if step <= _step(stated.number) or stated.bound:
        return False
    excess = stated.number - value.number
    if value.bound:
        return abs(excess) < step and (excess > 0) == (value.bound == "at least")
    return figure.is_rough and abs(excess) <= step / 2


def _step(number: float) -> float:
    """The place of its last digit that is not zero: 100 for 1,300."""
    return float(10.0 ** int(Decimal(str(number)).normalize().as_tuple().exponent))


def _adds_to_date(value: Value, stated: Value) -> bool:
    """A year may be known from elsewhere in the passage."""
    if not isinstance(value, Day) or value.month is None:
        return False
    return not isinstance(stated, Day) or stated.month is None or (value.day is not None and stated.day is None)


def _is_rival(place: Place, figure: Figure, claim: Wording) -> bool:
    """Whether it is another value, near enough to be in the figure's place."""
    if place.fit < _least_fit(place.value, figure.value) or not _are_comparable(place.value, figure.value, claim):
        return False
    if same_value(place.value, figure.value) or states(place.value, figure):
        return False
    if place.claimed_fit is not None:
        # Two figures may have been swapped.
        return place.fit >= max(_VERY_SAME_PLACE, place.claimed_fit + _NEAR_PLACE)
    if measure_of(place.value) != measure_of(figure.value) or is_a_count(figure):
        return place.fit >= _VERY_SAME_PLACE
    return True


def _least_fit(a: Value, b: Value) -> float:
    """Days beside days are likelier to be about one thing than days beside years."""
    if not (_unit(a) and _unit(b)):
        return _SAME_PLACE
    return _NEAR_PLACE if _unit(a) == _unit(b) else _HALF_THE_PLACE


def _are_comparable(a: Value, b: Value, claim: Wording) -> bool:
    """A field of a record often has no unit. With no word beside it, 1200 need not be a year."""
    measures = {measure_of(a), measure_of(b)}
    if len(measures) == 1:
        return True
    if not (isinstance(a, Amount) and isinstance(b, Amount)):
        return False
    return "money" in measures and not claim.stems if "Day" in measures else "number" in measures


def _is_bounded_alike(twin: Place, claim: Wording, sources: Sources) -> bool:
    """A negation turns a bound round: "not over $50" does not contradict "up to $50"."""
    terms = [*claim.terms, *sources.lines[twin.line].wording.terms]
    return twin.fit >= _PLAINLY_SAME_PLACE and not any(term.is_negated for term in terms)


@lru_cache(maxsize=256)
def _around(wording: Wording, figure: Figure) -> dict[Hashable, float]:
    """How much each word of its sentence says of the figure, from 0 to 1. A figure of another sort counts as a word."""
    own = wording.clause_at[figure.place]
    measure = measure_of(figure.value)
    alike = {other.place for other in wording.figures if measure_of(other.value) == measure}
    taken = {wording.clause_at[place] for place in alike} - {own}
    found: dict[Hashable, float] = {}
    for key, place in wording.landmarks:
        if place not in alike:
            nearness = _REACH / (_REACH - 1 + abs(place - figure.place))
            if wording.clause_at[place] in taken:
                nearness *= _FROM_EARLIER_CLAUSE if place < figure.place else _FROM_LATER_CLAUSE
            found[key] = max(found.get(key, 0), nearness)
    return found


def _places(around: dict[Hashable, float], lines: Sequence[int], sources: Sources) -> Iterator[Place]:
    known = (key for key in around if key in sources.stems or sources.holding(key))
    weights = {key: around[key] * sources.rarity(key) * (1 if isinstance(key, str) else _OTHER_FIGURE) for key in known}
    unknown = math.fsum(nearness for key, nearness in around.items() if key not in weights)
    total = math.fsum(weights.values()) + _UNKNOWN_WORD * unknown
    for number in lines:
        line, before = sources.lines[number], sources.before(number)
        leads_up = before is not None and not before.wording.figures
        background = dict.fromkeys(before.wording.stems if before and leads_up else (), _FROM_LINE_BEFORE)
        for figure in line.wording.figures:
            theirs = background | dict.fromkeys(line.topic, 1.0) | _around(line.wording, figure)
            shared = (weight * min(theirs.get(stem, 0) / around[stem], 1) for stem, weight in weights.items())
            yield Place(math.fsum(shared) / total if total else 0, number, figure.value)


def _is_worked_out(figure: Figure, given: Wording, stated: list[Value]) -> bool:
    """Whether one step of arithmetic leads to it, from a number of the question and one other."""
    asked = _numbers([each.value for each in given.figures])
    if not asked or not isinstance(figure.value, Amount):
        return False
    pairs = [*permutations(asked, 2), *((a, b) for a in asked for b in _numbers(stated))]
    results = (result for a, b in pairs for result in (a + b, abs(a - b), a * b, a / b, b / a, a * b / 100))
    return any(math.isclose(result, figure.value.number, abs_tol=0.005) for result in results)


def _numbers(values: list[Value]) -> list[float]:
    amounts = (value for value in values if isinstance(value, Amount) and not value.is_year)
    return [amount.number for amount in amounts if amount.number][:_MOST_OPERANDS]
