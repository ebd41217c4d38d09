"""Whether two texts contradict each other, in any of their sentences."""

from collections import defaultdict
from collections.abc import Sequence
from enum import Enum
from itertools import combinations

from howsure.answers.facts.reading import MOST_PAIRED_VALUES, Clause, Facts, Stated
from howsure.answers.facts.wording import has_replaced_words, has_swapped_words
from howsure.answers.languages import Language
from howsure.answers.terms import stems_of
from howsure.answers.values.records import Weekday, measure_of, opposite_bounds, same_value

# Measures that turn up in passing, so that two of them conflict only if they are about the same thing.
_INCIDENTAL = frozenset(("number", "Day", "era"))
# A stem in more clauses than this aligns none of them. That also keeps the work linear.
_COMMONEST = 8
_ALIGNED = 0.6
_MOST_ORDERED = 12


class Conflict(Enum):
    """From the surest to the least sure."""

    VALUE = "another number, date or the like"
    DENIAL = "one denies what the other affirms"
    ORDER = "the same steps in another order"
    NAME = "another name in the same place"
    WORDING = "the same sentence with other words in one place"


def conflict_between(a: Facts, b: Facts) -> Conflict | None:
    """Detail that only one of them gives is no conflict."""
    if _one_only_adds(a, b):
        return None
    if a.values and b.values and _values_conflict(a, b):
        return Conflict.VALUE
    # A bare name or two is only ever the same or another, and most replies deny nothing.
    is_worth_aligning = a.denies or b.denies or min(len(a.stems), len(b.stems)) > 2
    pairs = _aligned(a.clauses, b.clauses) if is_worth_aligning else []
    if any(_denies(x, y, a.language) or _excludes(x, y, a.language) for x, y in pairs):
        return Conflict.DENIAL
    if _denies_head(a, b) or _denies_head(b, a):
        return Conflict.DENIAL
    if (a.asked.wants_order or (a.tells_steps and b.tells_steps)) and _order_differs(a, b):
        return Conflict.ORDER
    if any(_names_differ(ours, theirs, a, b) for ours, theirs in pairs) or has_swapped_words(a, b):
        return Conflict.NAME
    return Conflict.WORDING if not _name_one_thing(a, b) and has_replaced_words(a, b) else None


def _one_only_adds(a: Facts, b: Facts) -> bool:
    """Only a shortcut: one has all the words of the other, and adds none that narrow them."""
    less, more = (a, b) if len(a.stems) < len(b.stems) else (b, a)
    if not less.stems < more.stems or less.values or less.denies or more.denies:
        return False
    is_narrowed = more.degrees or not stems_of("limiting_words", a.language).isdisjoint(more.stems - less.stems)
    return not (is_narrowed or more.contrasted or a.asked.wants_order)


def _name_one_thing(a: Facts, b: Facts) -> bool:
    """Where a name is the answer, the words around it may vary."""
    if not a.head.words or a.head.words != b.head.words or a.asked.wants_verdict or a.asked.wants_essay:
        return False
    is_name = all(any(term.is_name and term.word in facts.head.words for term in facts.terms) for facts in (a, b))
    return (a.head.is_stressed and b.head.is_stressed) or (is_name and a.head.is_certain and b.head.is_certain)


def _values_conflict(a: Facts, b: Facts) -> bool:
    if len(a.values) == len(b.values) == 1 and a.values[0].value == b.values[0].value:
        return False
    keys_a, keys_b = ({stated.key for stated in facts.values} for facts in (a, b))
    # Those with no exact twin first, so that one change among hundreds is still seen.
    ours = sorted(a.values, key=lambda stated: stated.key in keys_b)[:MOST_PAIRED_VALUES]
    theirs = sorted(b.values, key=lambda stated: stated.key in keys_a)[:MOST_PAIRED_VALUES]
    # For each value, how well the clause of its best twin fits its own; -1 if it has no twin.
    fits_a = [0.0 if stated.key in keys_b else -1.0 for stated in ours]
    fits_b = [0.0 if stated.key in keys_a else -1.0 for stated in theirs]
    days_a, days_b = ({stated.key for stated in facts.values if isinstance(stated.value, Weekday)} for facts in (a, b))
    if len(days_a) > 1 and len(days_b) > 1 and days_a != days_b:
        return True
    measures_a, measures_b = ({measure_of(stated.value) for stated in each} for each in (ours, theirs))
    rivals = []
    for i, x in enumerate(ours):
        for j, y in enumerate(theirs):
            fit = _jaccard(x.about, y.about)
            if _are_twins(x, y, measures_a, measures_b) and not (opposite_bounds(x.value, y.value) and fit > 0.8):
                fits_a[i], fits_b[j] = max(fits_a[i], fit), max(fits_b[j], fit)
            elif measure_of(x.value) == measure_of(y.value):
                rivals.append((i, j, fit))
    for i, j, fit in rivals:
        if fits_a[i] < 0 and fits_b[j] < 0 and _are_about_one_thing(ours[i], theirs[j], a, b):
            return True
        # Each has a twin, but in the wrong place: the prices of two plans were swapped.
        if fit >= 0.5 and fit > max(fits_a[i], fits_b[j]):
            return True
    return False


def _are_twins(x: Stated, y: Stated, measures_a: set[str], measures_b: set[str]) -> bool:
    """A bare "two" is no twin of "2 hours" in a text that gives hours of its own."""
    ours, theirs = measure_of(x.value), measure_of(y.value)
    has_better = ours != theirs and (ours in measures_b if theirs == "number" else theirs in measures_a)
    return not has_better and same_value(x.value, y.value)


def _are_about_one_thing(x: Stated, y: Stated, a: Facts, b: Facts) -> bool:
    if not (x.is_new and y.is_new):
        return False
    if not x.about.isdisjoint(y.about) or not x.about or not y.about:
        return True
    both_lead = x.sentence == a.lead and y.sentence == b.lead and not (x.is_aside or y.is_aside)
    answers_by_name = (a.head.is_certain and a.head.words <= b.stems) or (b.head.is_certain and b.head.words <= a.stems)
    return (both_lead or measure_of(x.value) not in _INCIDENTAL) and not (answers_by_name and not a.asked.wants_verdict)


def _jaccard(a: frozenset[str], b: frozenset[str]) -> float:
    shared = len(a & b)
    return shared / (len(a) + len(b) - shared) if a or b else 1.0


def _aligned(ours: Sequence[Clause], theirs: Sequence[Clause]) -> list[tuple[Clause, Clause]]:
    """The clauses that are each other's best match. Among equals, one of the same polarity wins."""
    if len(ours) == len(theirs) == 1:
        return [(ours[0], theirs[0])]
    holding: defaultdict[str, list[int]] = defaultdict(list)
    for j, clause in enumerate(theirs):
        for stem in clause.stems:
            holding[stem].append(j)
    best_a: dict[int, tuple[float, bool, int]] = {}
    best_b: dict[int, tuple[float, bool, int]] = {}
    for i, clause in enumerate(ours):
        for j in {j for stem in clause.stems if len(places := holding.get(stem, ())) <= _COMMONEST for j in places}:
            fit = (_jaccard(clause.stems, theirs[j].stems), bool(clause.denied) == bool(theirs[j].denied))
            best_a[i] = max(best_a.get(i, (0, False, 0)), (*fit, j))
            best_b[j] = max(best_b.get(j, (0, False, 0)), (*fit, i))
    return [(ours[i], theirs[j]) for i, (*fit, j) in best_a.items() if list(best_b[j][:2]) == fit]


def _excludes(x: Clause, y: Clause, language: Language) -> bool:
    """One clause is the other with "excluded" or "forbidden" added."""
    added, denied = x.stems ^ y.stems, x.denied | y.denied
    return len(added) == 1 and added == denied and added <= stems_of("excluding_words", language)


def _denies(x: Clause, y: Clause, language: Language) -> bool:
    shared = x.stems & y.stems
    only_x, only_y = shared & x.denied - y.denied, shared & y.denied - x.denied
    # "Not covered" is "excluded", however far the "not" reaches.
    if bool(only_x) == bool(only_y) or x.denied & y.denied & (x.negated | y.negated):
        return False
    # A denial of something else, as in "not open on Sundays" beside "open on Mondays", leaves a word on each side.
    denying, other = (x, y) if only_x else (y, x)
    if other.negated or other.denied - denying.denied or (denying.names - shared and other.names - shared):
        return False
    # "Dogs must never eat grapes" does not deny that "grapes are bad for dogs".
    if denying.focus and denying.focus not in shared:
        return False
    smaller = min(len(x.stems), len(y.stems))
    is_lone_word = len(shared) == 1 and max(len(x.stems), len(y.stems)) > 3 and not shared & (x.names | y.names)
    # "No approval is needed" says little else.
    light = stems_of("light_words", language)
    is_all_denied = shared == {denying.focus} and denying.stems - shared <= light and len(denying.stems) > 1
    return is_all_denied or (len(shared) >= _ALIGNED * smaller and not is_lone_word)


def _denies_head(a: Facts, b: Facts) -> bool:
    """Whether the answer of one is in the other only to be ruled out."""
    head = b.head
    if head.is_certain and head.words <= a.contrasted - b.contrasted:
        return True
    if not a.denies or not head.is_certain:
        return False
    negated = {term.word for term in a.terms if term.is_negated} - {
        term.word for term in a.terms if not term.is_negated
    }
    return head.words <= negated and not any(term.is_negated and term.word in head.words for term in b.terms)


def _names_differ(x: Clause, y: Clause, a: Facts, b: Facts) -> bool:
    if not x.names or not y.names:
        return False
    own_x, own_y = ({name for name in clause.names if not other.mentions(name)} for clause, other in ((x, b), (y, a)))
    if not own_x or not own_y:
        return False
    frame_x, frame_y = x.stems - own_x, y.stems - own_y
    # An answer and a side remark are about one thing only if they are worded alike.
    least = _ALIGNED if (x.sentence == a.lead) == (y.sentence == b.lead) else 1
    return len(frame_x & frame_y) >= 2 and _jaccard(frame_x, frame_y) >= least


def _order_differs(a: Facts, b: Facts) -> bool:
    """Whether the clauses of the words that both use once come in another order."""
    places = []
    for facts in (a, b):
        stems = [term.stem for term in facts.terms[: 10 * _MOST_ORDERED]]
        clause_of = {stem: at for at, clause in enumerate(facts.clauses) for stem in clause.stems}
        places.append({stem: clause_of[stem] for stem in stems if stems.count(stem) == 1})
    first, second = places
    shared = [stem for stem in first if stem in second][:_MOST_ORDERED]
    orders = [(first[x] - first[y]) * (second[x] - second[y]) for x, y in combinations(shared, 2)]
    reversed_pairs, kept_pairs = sum(order < 0 for order in orders), sum(order > 0 for order in orders)
    # One stray word is not another order.
    return reversed_pairs > (max(1, kept_pairs / 8) if kept_pairs else 0)
