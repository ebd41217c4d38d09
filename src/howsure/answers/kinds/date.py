"""A date, a weekday or a time of day, or several of those for one moment."""

from typing import cast

from howsure.answers.kinds.base import DIFFERENT, Agreement, Answer
from howsure.answers.said import Said, unmarked
from howsure.answers.values.records import Clock, Day, Value, Weekday, is_temporal, measure_of, same_value
from howsure.answers.values.scanning import values_in

# "1969" is right of "July 20, 1969", but says less.
LESS_EXACT = 0.8


class DateKind:
    name = "date"

    def read(self, said: Said) -> Answer | None:
        if (said.cut_off and not said.statement) or said.bare.isdigit():
            return None
        if not said.statement and said.asked.wants_time and said.concludes:
            text = unmarked(said.sentences[-1])
            found = [
                (text[start:end], value) for value, start, end in values_in(text, said.language) if is_temporal(value)
            ][-1:]
        else:
            found = _in_lead(said)
        measures = [measure_of(value) for _, value in found]
        if (
            not found
            or len(set(measures)) < len(measures)
            or not any(isinstance(value, Day | Clock | Weekday) for _, value in found)
        ):
            return None
        return Answer(self, ", ".join(text for text, _ in found), tuple(value for _, value in found))

    def agreement(self, a: Answer, b: Answer) -> Agreement:
        ours, theirs = ({measure_of(value): value for value in cast(tuple[Value, ...], each.key)} for each in (a, b))
        shared = ours.keys() & theirs.keys()
        if not all(same_value(ours[measure], theirs[measure]) for measure in shared):
            return DIFFERENT
        if not shared:
            return Agreement(0, settled=False)
        return Agreement(1.0 if _detail(ours) == _detail(theirs) else LESS_EXACT)


def _detail(values: dict[str, Value]) -> tuple[bool, ...]:
    day = values.get("Day")
    return ("Clock" in values, *(part is not None for part in (day[:3] if isinstance(day, Day) else ())))


def _in_lead(said: Said) -> list[tuple[str, Value]]:
    if said.is_working and not said.statement:
        return []
    facts = said.facts
    if not facts.values:
        return []
    lead = [stated for stated in facts.values if stated.sentence == facts.lead and not stated.is_aside]
    lead = [stated for stated in lead if stated.is_new or said.statement]
    times = [stated for stated in lead if is_temporal(stated.value)]
    if not times:
        return []
    is_all_it_says = len(times) >= len(facts.weights)
    if not is_all_it_says and not (said.asked.wants_time and len(times) == len(lead)):
        return []
    return [(stated.text, stated.value) for stated in times]


DATE = DateKind()
