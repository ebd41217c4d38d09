"""Small edits between sentences that are otherwise the same.

Rules cannot tell a synonym from a changed fact. Calling different answers the same is the worse error, so they take
it for a change, and leave the pair in doubt.
"""

from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from os.path import commonprefix

from howsure.answers.facts.reading import Facts
from howsure.answers.terms import VALUE, Term, stems_of

_SAME_FRAME = 0.55
_FRAME_LETTERS = 6
_MOST_REPLACED = 4
_MOST_COMPARED = 8


def has_replaced_words(a: Facts, b: Facts) -> bool:
    if a.degrees != b.degrees and a.degrees is not None and b.degrees is not None:
        return True
    unchanged = set(a.sentences).intersection(b.sentences)
    most = _MOST_REPLACED * (2 if a.language.is_unspaced else 1)
    limiting = stems_of("limiting_words", a.language)
    for ours, theirs in _in_one_frame(a, b, unchanged):
        own_a, own_b = _own_words(a, ours, b), _own_words(b, theirs, a)
        if (0 < len(own_a) <= most and 0 < len(own_b) <= most) or (len(own_a | own_b) <= most and limiting & (own_a | own_b)):
            return True
    return bool(unchanged) and _has_replaced_sentence(a, b, unchanged)


def _own_words(facts: Facts, sentence: int, other: Facts) -> set[str]:
    """The words of a sentence that neither the other reply nor the question has."""
    stems = {term.stem for term in _terms(facts, sentence)}
    return stems - other.stems - facts.asked.terms - stems_of("light_words", facts.language) - {VALUE}


def _terms(facts: Facts, sentence: int) -> list[Term]:
    return [term for clause in facts.parts[sentence] for term in clause]


def _in_one_frame(a: Facts, b: Facts, unchanged: set[str]) -> Iterator[tuple[int, int]]:
    """The pairs of sentences whose beginnings and ends are mostly the same, letter for letter."""
    letters = _FRAME_LETTERS // 2 if a.language.is_unspaced else _FRAME_LETTERS
    by_end: defaultdict[str, list[int]] = defaultdict(list)
    for at, sentence in enumerate(b.sentences):
        if sentence not in unchanged:
            by_end[sentence[:letters]].append(at)
            by_end[sentence[-letters:]].append(at)
    for at, x in enumerate(a.sentences):
        if x in unchanged:
            continue
        for other in {*by_end[x[:letters]][:_MOST_COMPARED], *by_end[x[-letters:]][:_MOST_COMPARED]}:
            y = b.sentences[other]
            if len(commonprefix([x, y])) + len(commonprefix([x[::-1], y[::-1]])) >= _SAME_FRAME * min(len(x), len(y)):
                yield at, other


def _has_replaced_sentence(a: Facts, b: Facts, unchanged: set[str]) -> bool:
    """Where terms are asked for, the one sentence that differs says two things of one matter."""
    ours, theirs = ([at for at, text in enumerate(facts.sentences) if text not in unchanged] for facts in (a, b))
    if len(ours) != 1 or len(theirs) != 1 or not (a.asked.wants_verdict or a.asked.wants_essay or not a.head.words):
        return False
    shared = {term.stem for term in _terms(a, ours[0])} & {term.stem for term in _terms(b, theirs[0])}
    return bool(shared and _own_words(a, ours[0], b) and _own_words(b, theirs[0], a))


def has_swapped_names(a: Facts, b: Facts) -> bool:
    """As in "France beat Croatia" and "Croatia beat France". Names side by side are a list, in any order."""
    if a.stems != b.stems or len(a.terms) != len(b.terms):
        return False
    moved = [at for at, (x, y) in enumerate(zip(a.terms, b.terms, strict=True)) if x.stem != y.stem]
    if not moved or not all(a.terms[at].specific and b.terms[at].specific for at in moved):
        return False
    return any(not term.specific for start, end in pairwise(moved) for term in a.terms[start:end])
