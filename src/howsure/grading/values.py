"""Does a reply hold the values of a gold answer?"""

from howsure.answers.kinds.formula import FORMULA
from howsure.answers.kinds.quantity import QUANTITY
from howsure.answers.replies import Reply
from howsure.answers.values.records import Amount, Day, Value, is_temporal, measure_of, opposite_bounds, same_value

# Worked answers in the sciences round along the way.
_TOLERANCE = 0.01
_LEAST_ROUNDED = 100
# Words to a value: past this, a gold answer is a sentence that only mentions it.
_LONGEST_AROUND = 5


def is_gold_value(given: Value, gold: Value) -> bool:
    if opposite_bounds(given, gold):
        return False
    return (
        same_value(given, gold)
        or _rounds_to(given, gold)
        or (_may_be_rounded(given, gold) and same_value(given, gold, _TOLERANCE))
    )


def _rounds_to(given: Value, gold: Value) -> bool:
    """The reply may give more digits than the gold answer, which has at least two."""
    if not (isinstance(given, Amount) and isinstance(gold, Amount) and gold.decimals) or measure_of(gold) == "money":
        return False
    digits = len(f"{abs(gold.number):.12e}".partition("e")[0].rstrip("0")) - 1
    return digits > 1 and same_value(given._replace(number=float(f"{given.number:.{digits}g}")), gold)


def _may_be_rounded(given: Value, gold: Value) -> bool:
    """Counts, years and sums of money are exact."""
    if not (isinstance(given, Amount) and isinstance(gold, Amount)) or "money" in map(measure_of, (given, gold)):
        return False
    is_measured = gold.unit is not None and measure_of(gold) not in ("era", "duration")
    is_rounded = not isinstance(given.number, int) and round(given.number) == gold.number
    return gold.decimals > 0 or is_rounded or (is_measured and abs(gold.number) >= _LEAST_ROUNDED)


def by_its_values(reply: Reply, gold: Reply) -> bool | None:
    """None where the values leave it open, and words must decide."""
    # The 2 in 2x + 1 is no answer of its own.
    if {reply.answer.kind, gold.answer.kind} == {FORMULA, QUANTITY} and reply.said.bare == reply.answer.text:
        return False
    facts = gold.said.facts
    wanted = [stated.value for stated in facts.values if not stated.is_aside and stated.is_new]
    given = [stated.value for stated in reply.said.facts.values]
    if any(isinstance(value, Day) and value.day for value in wanted):
        # A year alone stands for a date only if it is the reply's own, and the reply has no fuller one.
        new = [stated.value for stated in reply.said.facts.values if stated.is_new]
        given = [value for value in new if isinstance(value, Day)] or new
    if not wanted or not given:
        return None
    missing = [value for value in wanted if not any(is_gold_value(each, value) for each in given)]
    words = [part for part in facts.weights if isinstance(part, str)]
    has_name = any(term.is_name and term.word in facts.weights for term in facts.terms)
    if not missing:
        return True if not words or (len(words) <= 2 * len(wanted) and not has_name) else None
    others = [each for each in given if not any(is_gold_value(each, value) for value in wanted)]
    is_contradicted = any(_is_rival(each, value) for each in others for value in missing)
    is_sentence = len(words) > _LONGEST_AROUND * len(wanted)
    return False if is_contradicted and (len(missing) > 1 or not (has_name or is_sentence)) else None


def _is_rival(given: Value, gold: Value) -> bool:
    is_range = any(isinstance(value, Amount) and value.until is not None for value in (given, gold))
    are_numbers = isinstance(given, Amount) and isinstance(gold, Amount) and not (given.unit or gold.unit)
    return not is_range and (are_numbers or is_temporal(given) == is_temporal(gold))
