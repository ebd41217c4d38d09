"""Small edits between sentences that are otherwise the same.

Rules cannot tell a synonym from a changed fact. Calling different answers the same is the worse error, so they take
it for a change, and leave the pair in doubt.
"""

import re
from collections import defaultdict
from collections.abc import Iterator

from rapidfuzz.distance import Indel, Postfix, Prefix

from howsure.answers.facts.reading import Facts
from howsure.answers.languages import fold
from howsure.answers.terms import VALUE, stems_of, terms

_SAME_FRAME = 0.66
_LONGEST = 500
_FRAME_LETTERS = 6
_MOST_REPLACED = 4
_MOST_COMPARED = 8
_PIECE = re.compile(r"\w+|[^\w\s.]")
_OPERATORS = re.compile(r"[<>=|+*^&]| - |--?\w")
_LOOKS_LIKE_CODE = re.compile(r"\w\(|[<>=|]| [-+]\w")
_WORD_AT_END, _WORD_AT_START = re.compile(r"[a-zà-я]{0,30}$", re.IGNORECASE), re.compile(r"[a-zà-я]*", re.IGNORECASE)


def has_replaced_words(a: Facts, b: Facts) -> bool:
    if a.degrees != b.degrees and a.degrees is not None and b.degrees is not None:
        return True
    unchanged = set(a.sentences).intersection(b.sentences)
    if any(_is_changed(a, ours, b, theirs) for ours, theirs in _alike_at_one_end(a, b, unchanged)):
        return True
    return bool(unchanged) and _has_replaced_sentence(a, b, unchanged)


def _alike_at_one_end(a: Facts, b: Facts, unchanged: set[str]) -> Iterator[tuple[int, int]]:
    if len(a.sentences) == len(b.sentences) == 1:
        yield from [] if unchanged else [(0, 0)]
        return
    letters = _FRAME_LETTERS // 2 if a.language.is_unspaced else _FRAME_LETTERS
    by_end: defaultdict[str, list[int]] = defaultdict(list)
    for at, sentence in enumerate(b.sentences):
        if sentence not in unchanged:
            by_end[sentence[:letters]].append(at)
            by_end[sentence[-letters:]].append(at)
    for at, sentence in enumerate(a.sentences):
        if sentence not in unchanged:
            for other in {*by_end[sentence[:letters]][:_MOST_COMPARED], *by_end[sentence[-letters:]][:_MOST_COMPARED]}:
                yield at, other


def _is_changed(a: Facts, ours: int, b: Facts, theirs: int) -> bool:
    x, y = a.sentences[ours].rstrip(".!"), b.sentences[theirs].rstrip(".!")
    if x == y or not Indel.normalized_similarity(x[:_LONGEST], y[:_LONGEST], score_cutoff=_SAME_FRAME):
        return False
    start = Prefix.similarity(x, y)
    end = Postfix.similarity(x[start:], y[start:])
    middle_x, middle_y = _middle(x, start, end), _middle(y, start, end)
    if _LOOKS_LIKE_CODE.search(x) and _LOOKS_LIKE_CODE.search(y) and _OPERATORS.search(f" {middle_x} {middle_y} "):
        return True
    own_a, own_b = _replaced(a, ours, middle_x, b, theirs), _replaced(b, theirs, middle_y, a, ours)
    # Around a short answer, a longer change is mostly another way to put it.
    wants_terms = a.asked.wants_verdict or a.asked.wants_essay or not a.asked.text or ours != a.lead
    most = (_MOST_REPLACED if wants_terms else 2) * (2 if a.language.is_unspaced else 1)
    if len(own_a) > most or len(own_b) > most:
        return False
    if (
        VALUE in x[len(x) - end :]
        and ours == a.lead
        and theirs == b.lead
        and _only_lead_up(a, own_a)
        and _only_lead_up(b, own_b)
    ):
        return False
    return bool(own_a and own_b) or not stems_of("limiting_words", a.language).isdisjoint(own_a | own_b)


def _only_lead_up(facts: Facts, words: set[str]) -> bool:
    """Where a figure is the answer, "the limit is" and "the allowance is" before it are alike."""
    if facts.asked.wants_verdict or facts.asked.wants_essay or len(facts.sentences) > 1 or facts.language.is_unspaced:
        return False
    is_telling = any(term.specific or term.stem.isdigit() for term in facts.terms if term.stem in words)
    return not is_telling and VALUE not in words and stems_of("limiting_words", facts.language).isdisjoint(words)


def _middle(sentence: str, start: int, end: int) -> str:
    """What lies between the letters that the sentences share, in whole words."""
    stop = len(sentence) - end
    before = _WORD_AT_END.search(sentence, max(start - 30, 0), start)
    after = _WORD_AT_START.match(sentence, stop)
    return sentence[before.start() if before else start : after.end() if after else stop]


def _replaced(facts: Facts, sentence: int, middle: str, other: Facts, counterpart: int) -> set[str]:
    """The words of the middle that the other sentence lacks. A value counts if the other reply lacks it."""
    own = _stems(facts, sentence) - _stems(other, counterpart) - stems_of("light_words", facts.language) - {VALUE}
    own -= other.initials.keys() | {
        word for short, words in facts.initials.items() if short in other.stems for word in words
    }
    # A word that the question or the other reply has may only have moved, unless it is the one word changed.
    if len(own) > 1 or len(terms(middle, facts.language)) > 1 or facts.language.is_unspaced:
        own = {stem for stem in own if not other.mentions(stem)}
    if VALUE in middle and sum(stated.is_new for stated in facts.values) > sum(
        stated.is_new for stated in other.values
    ):
        own.add(VALUE)
    if not own and VALUE not in middle and len(middle.split()) <= 2:
        own |= facts.language.words["quantifiers"].intersection(fold(middle).split())
    return own


def _stems(facts: Facts, sentence: int) -> set[str]:
    return {term.stem for clause in facts.parts[sentence] for term in clause}


def _has_replaced_sentence(a: Facts, b: Facts, unchanged: set[str]) -> bool:
    """Where terms are asked for, the one sentence that differs says two things of one matter."""
    ours, theirs = ([at for at, text in enumerate(facts.sentences) if text not in unchanged] for facts in (a, b))
    if len(ours) != 1 or len(theirs) != 1 or not (a.asked.wants_verdict or a.asked.wants_essay or not a.head.words):
        return False
    x, y = _stems(a, ours[0]), _stems(b, theirs[0])
    known = a.asked.terms | stems_of("light_words", a.language) | {VALUE}
    return bool(x & y and x - b.stems - known and y - a.stems - known)


def has_swapped_words(a: Facts, b: Facts) -> bool:
    """As in "France beat Croatia" and "Croatia beat France". The items of a list may come in any order."""
    if len(a.text) != len(b.text) or a.stems != b.stems:
        return False
    x, y = _PIECE.findall(fold(a.text)), _PIECE.findall(fold(b.text))
    if a.language.is_unspaced or len(x) != len(y) or x == y or sorted(x) != sorted(y):
        return False
    moved = [at for at in range(len(x)) if x[at] != y[at]]
    words = a.language.words
    joints = words["and"] | words["or"] | {","}
    if any(x[at] in words["function_words"] and len(x[at]) > 1 for at in moved) or len(moved) > 2 * _MOST_REPLACED:
        return False
    return (
        a.asked.wants_order
        or a.tells_steps
        or joints.isdisjoint(x[moved[0] : moved[-1]])
        or _swaps_roles(x, moved, joints)
    )


def _swaps_roles(pieces: list[str], moved: list[int], joints: frozenset[str]) -> bool:
    """Two words changed places, and neither stands beside the comma or "and" between them."""
    first, last = moved[0], moved[-1]
    return len(moved) == 2 and pieces[first + 1] not in joints and pieces[last - 1] not in joints
