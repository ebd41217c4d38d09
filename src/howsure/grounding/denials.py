"""Where the passages say the opposite of a claim."""

from collections.abc import Iterator, Sequence

from howsure.answers.terms import PRICE
from howsure.grounding.clashes import Clash, Trouble
from howsure.grounding.sources import Sources
from howsure.grounding.wording import Clause, Wording, empty_words

_ALIGNED = 0.65
_PARTLY_ALIGNED = 0.4
_LEAST_SHARED = 2


def denials(claim: Wording, lines: Sequence[int], sources: Sources) -> Iterator[Clash]:
    """One denies what the other affirms, and no other clause of the passages is as near and agrees."""
    prose = [number for number in lines if not sources.lines[number].flag]
    denied_by_them = frozenset[str]().union(*(sources.lines[number].wording.denied for number in prose))
    if not claim.denied and denied_by_them.isdisjoint(claim.stems | {PRICE}):
        return
    theirs = [(number, clause) for number in prose for clause in sources.lines[number].wording.clauses]
    for ours in claim.clauses:
        for number, clause in theirs:
            if not _are_opposed(ours, clause):
                continue
            # "Allowed" and "included" need no support, but their denial counts.
            empty = empty_words(claim.language) - ours.denied - clause.denied
            shared = (ours.stems & clause.stems) - empty
            agreeing = (other for _, other in theirs if not _are_opposed(ours, other))
            if any(_is_as_near(other, ours, shared, clause) for other in agreeing):
                continue
            line = sources.lines[number]
            in_line = _share(claim.stems - empty, line.wording.stems | clause.stems | line.topic)
            if trouble := _trouble_of_denial(ours, clause, empty, in_line):
                yield Clash(trouble, number)
                return


def _trouble_of_denial(claimed: Clause, stated: Clause, empty: frozenset[str], in_line: float) -> Trouble | None:
    """`in_line` is the share of the whole claim that the passage's sentence has."""
    ours, theirs = claimed.stems - empty, stated.stems - empty
    shared = len(ours & theirs)
    if shared < _LEAST_SHARED or _share(ours, theirs) < _ALIGNED:
        return None
    if not (claimed.may_deny or stated.may_deny) and in_line < 1:
        # "After cooling, drink it" is "Cool it before drinking".
        return None
    if claimed.denied and ours <= theirs and in_line == 1:
        # What is "included in the room rate" is included.
        return Trouble.DENIED
    is_same_matter = in_line >= _ALIGNED or (ours <= theirs and shared > _LEAST_SHARED) or ours == theirs
    if is_same_matter and _share(theirs, ours) >= _ALIGNED:
        return Trouble.DENIED
    return Trouble.PARTLY_DENIED if in_line >= _ALIGNED and _share(theirs, ours) >= _PARTLY_ALIGNED else None


def _share(words: frozenset[str], among: frozenset[str]) -> float:
    return len(words & among) / max(len(words), 1)


def _is_as_near(other: Clause, ours: Clause, shared: frozenset[str], opposed: Clause) -> bool:
    """A clause with the same words agrees. One that lacks some may be the rule to which `opposed` is the exception."""
    return shared <= other.stems or len(other.stems & ours.stems) > len(opposed.stems & ours.stems) + 1


def _are_opposed(a: Clause, b: Clause) -> bool:
    return _denies(a, b) or _denies(b, a)


def _denies(denying: Clause, other: Clause) -> bool:
    return denying.first_denied in other.stems - other.denied and not other.may_deny
