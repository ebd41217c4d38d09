"""How much of the same two texts say, leaving aside whether they also conflict."""

from collections.abc import Hashable

from howsure.answers.facts.reading import Facts

# Mostly the better-covered text counts, so that a short answer matches a longer one that holds it.
_CONTAINMENT_SHARE = 0.85
# Half a name is far less than half an answer.
_POWER = 1.5
_RIVAL_CLAIMS = 0.6
_RIVAL_HEADS = 0.4
_ONE_ANSWER = 0.56
_FEW_WORDS = 2
_NEAR_MISS = 0.45


def overlap_of(a: Facts, b: Facts) -> float:
    """From 0 to 1."""
    may_match_otherwise = (a.values and b.values) or (a.has_acronym and b.initials) or (b.has_acronym and a.initials)
    if not may_match_otherwise and a.weights.keys().isdisjoint(b.weights):
        return 0.0
    shared_a, shared_b = _shared(a, b), _shared(b, a)
    if not shared_a or not shared_b:
        return 0.0
    less, more = sorted(
        (sum(map(a.weights.__getitem__, shared_a)) / a.total, sum(map(b.weights.__getitem__, shared_b)) / b.total)
    )
    overlap = min(less + _CONTAINMENT_SHARE * (more - less), 1.0) ** _POWER
    if a.claims - shared_a and b.claims - shared_b:
        overlap *= _RIVAL_CLAIMS
    if less > 0.99:
        return float(overlap)
    if _has_same_head(a, b) or _has_same_head(b, a):
        return _at_least_one_answer(overlap)
    are_short = max(len(a.weights), len(b.weights)) <= _FEW_WORDS and more < 1
    if are_short or (a.head.is_certain and b.head.is_certain and a.head.words - shared_a and b.head.words - shared_b):
        overlap = min(overlap, _NEAR_MISS)
    if a.head.is_certain and b.head.is_certain and a.head.words.isdisjoint(b.head.words) and not a.asked.wants_essay:
        return float(overlap * _RIVAL_HEADS)
    if _shares_one_thing(a, b, shared_a):
        return float(overlap * _RIVAL_HEADS)
    if not are_short and _has_same_values(a, shared_a, b, shared_b):
        return _at_least_one_answer(overlap)
    return float(overlap)


def _at_least_one_answer(overlap: float) -> float:
    """Lifted no further than it must be, since replies that also share their details are more often right."""
    return max(overlap, _ONE_ANSWER + overlap / 10)


def _shared(ours: Facts, theirs: Facts) -> set[Hashable]:
    shared = ours.weights.keys() & theirs.weights.keys()
    if ours.values and theirs.values:
        shared |= {stated.key for stated in ours.values if stated.key in ours.weights and theirs.has_value(stated)}
    if theirs.has_acronym:
        for short in ours.initials.keys() & theirs.claims:
            shared |= ours.initials[short] & ours.weights.keys()
    return shared | (theirs.initials.keys() & ours.claims) if ours.has_acronym else shared


def _has_same_head(a: Facts, b: Facts) -> bool:
    """Whether the other text gives this one's answer first, and puts forward no other."""
    ours, theirs = a.head, b.head
    if not ours.words or not ours.words <= b.lead_words | theirs.words:
        return False
    if ours.words <= theirs.words:
        return ours.is_certain or theirs.is_certain or (ours.words == theirs.words and not a.asked.wants_essay)
    in_first_clause = bool(b.lead_news) and ours.words <= {term.word for term in b.lead_news[0]}
    return ours.is_certain and (not theirs.is_certain or (in_first_clause and not theirs.is_stressed))


def _shares_one_thing(a: Facts, b: Facts, shared: set[Hashable]) -> bool:
    """Where an account is asked for, one word or figure in common does not make two sentences say the same."""
    if not a.asked.wants_essay or len(shared) > 1:
        return False
    return all(sum(map(len, facts.lead_news)) > _FEW_WORDS for facts in (a, b))


def _has_same_values(a: Facts, shared_a: set[Hashable], b: Facts, shared_b: set[Hashable]) -> bool:
    """Whether every value of one is in the other, its first among them, and no name tells them apart."""
    keys_a, keys_b = ([stated.key for stated in facts.values if stated.is_new] for facts in (a, b))
    if not keys_a or not keys_b or not (shared_a.issuperset(keys_a) or shared_b.issuperset(keys_b)):
        return False
    names_a, names_b = ({term.word for term in facts.terms if term.is_name} & facts.claims for facts in (a, b))
    return keys_a[0] in shared_a and keys_b[0] in shared_b and not (names_a - shared_a and names_b - shared_b)
