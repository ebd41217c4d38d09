"""Where the passages say the opposite of a claim, or have another name in its place."""

from collections import Counter
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from enum import Enum
from typing import NamedTuple

from howsure.answers.languages import fold
from howsure.answers.terms import PRICE, VALUE, stems_of
from howsure.grounding.sources import Sources
from howsure.grounding.wording import Clause, Wording, empty_words

_ALIGNED = 0.65
_PARTLY_ALIGNED = 0.4
_LONGEST_REPLACEMENT = 4
_LEAST_FRAME = 2


class Trouble(Enum):
    """Each with its doubt, and whether it contradicts. A doubt of 0.7 halves a confidence."""

    OTHER_VALUE = "the passages have another value in its place", 3.5, True
    MISPLACED_VALUE = "they have its value, but another one in this place", 2.3, True
    OTHER_NAME = "they have another name in its place", 3.0, True
    DENIED = "they say the opposite", 2.3, True
    PARTLY_DENIED = "they say the opposite of something wider or narrower", 0.8, True
    OTHER_STATE = "a true or false field says the opposite", 3.0, True
    NULL_STATE = "it tells of a field that is null", 2.0, False
    DISPUTED_STATE = "a field is against it, but some text may be for it", 0.15, False
    NEW_VALUE = "they do not have its value", 1.4, False
    VALUE_OF_OTHER_THING = "they give its value for something else than was asked", 0.6, False
    SUBJECT_NOT_FOUND = "they have its value, but no word of the question", 0.4, False
    NEW_COUNT = "they do not have a count that it spells out", 0.15, False
    NEW_NAME = "they do not have its name", 0.75, False
    MAYBE_OTHER_NAME = "they have another word in its place, which may be a name", 1.0, False

    def __init__(self, meaning: str, doubt: float, contradicts: bool) -> None:
        self.doubt, self.contradicts = doubt, contradicts


class Clash(NamedTuple):
    trouble: Trouble
    line: int | None = None


def denials(claim: Wording, lines: Sequence[int], sources: Sources) -> Iterator[Clash]:
    """One denies what the other affirms, and no other clause of the passages is as near and agrees."""
    prose = [number for number in lines if not sources.lines[number].flag]
    if not claim.denied and all(
        sources.lines[number].wording.denied.isdisjoint(claim.stems | {PRICE}) for number in prose
    ):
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
    if shared < _LEAST_FRAME or _share(ours, theirs) < _ALIGNED:
        return None
    if not (claimed.may_deny or stated.may_deny) and in_line < 1:
        # "After cooling, drink it" is "Cool it before drinking".
        return None
    if claimed.denied and ours <= theirs and in_line == 1:
        # What is "included in the room rate" is included.
        return Trouble.DENIED
    is_same_matter = in_line >= _ALIGNED or (ours <= theirs and shared > _LEAST_FRAME) or ours == theirs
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


def replacements(claim: Wording, lines: Sequence[int], sources: Sources) -> Iterator[Clash]:
    """The claim follows a sentence of the passages, but for a few words in one place."""
    found: list[Clash] = []
    for number in lines:
        line = sources.lines[number]
        theirs = line.wording
        if len(claim.stems - theirs.stems - line.topic) > _longest_replacement(claim):
            continue
        if _surplus(claim, theirs) <= line.topic and not _may_be_reordered(claim, theirs):
            return
        if len(claim.stems & theirs.stems) >= _LEAST_FRAME:
            found += [Clash(trouble, number) for trouble in _replaced(claim, theirs, sources)]
    yield from found[:1]


def _longest_replacement(claim: Wording) -> int:
    """In terms. A name in Chinese has one for each of its letters."""
    return _LONGEST_REPLACEMENT * (3 if claim.language.is_unspaced else 1)


def _surplus(claim: Wording, theirs: Wording) -> set[str]:
    """The stems that the claim has more often than the line."""
    return set(Counter(claim.order) - Counter(theirs.order)) - {VALUE}


def _may_be_reordered(claim: Wording, theirs: Wording) -> bool:
    return len(claim.order) == len(theirs.order) and claim.order != theirs.order


def _replaced(claim: Wording, theirs: Wording, sources: Sources) -> Iterator[Trouble]:
    if _has_swapped_names(claim, theirs):
        yield Trouble.OTHER_NAME
    matcher = SequenceMatcher(None, claim.order, theirs.order, autojunk=False)
    matched = sum(block.size for block in matcher.get_matching_blocks())
    longest = _longest_replacement(claim)
    for edit, start, end, their_start, their_end in matcher.get_opcodes():
        if edit != "replace" or end - start > longest:
            continue
        # The claim may begin or end in the middle of the sentence.
        if start == 0:
            their_start = max(their_start, their_end - (end - start))
        elif end == len(claim.order):
            their_end = min(their_end, their_start + (end - start))
        is_all_that_differs = matched == len(claim.order) - (end - start)
        if matched >= _LEAST_FRAME and is_all_that_differs and their_end - their_start <= longest:
            new, old = set(claim.order[start:end]), set(theirs.order[their_start:their_end])
            yield from _trouble_of_replacement(claim, new, theirs, old, sources)


def _trouble_of_replacement(
    claim: Wording, new: set[str], theirs: Wording, old: set[str], sources: Sources
) -> Iterator[Trouble]:
    """Another ordinary word is mostly a synonym, and no trouble."""
    are_capitalised = new <= claim.capitalised and old <= theirs.capitalised
    empty = empty_words(claim.language) | {VALUE}
    new, old = (new & _surplus(claim, theirs)) - empty, (old & _surplus(theirs, claim)) - empty
    if not new or not old or _name_one_thing(claim, new, theirs, old, sources):
        return
    if are_capitalised and new & (claim.names | sources.names) and old & sources.names:
        yield Trouble.OTHER_NAME
    elif claim.language.is_unspaced or (are_capitalised and _may_be_names(new, old, claim, sources)):
        yield Trouble.MAYBE_OTHER_NAME


def _may_be_names(new: set[str], old: set[str], claim: Wording, sources: Sources) -> bool:
    """Any word that opens a sentence has a capital, and so has any German noun."""
    if not new.isdisjoint(stems_of("general_words", claim.language)):
        return False
    return "capital_nouns" in claim.language.traits or bool(old & sources.names or new & claim.names)


def _name_one_thing(claim: Wording, new: set[str], theirs: Wording, old: set[str], sources: Sources) -> bool:
    """One abbreviates the other, or the passages have them side by side, as a first name and a last."""
    if new <= claim.abbreviated_by(theirs.abbreviations) or old <= theirs.abbreviated_by(claim.abbreviations):
        return True
    lines = (sources.lines[number].wording for number in sources.holding(min(new)))
    return any(
        not new.isdisjoint(name) and not old.isdisjoint(name) for line in lines for name in line.full_names.values()
    )


def _has_swapped_names(claim: Wording, theirs: Wording) -> bool:
    """As in "France beat Croatia" and "Croatia beat France". Names side by side are a list, in any order."""
    if len(claim.order) != len(theirs.order) or claim.stems != theirs.stems:
        return False
    moved = [place for place, stem in enumerate(claim.order) if stem != theirs.order[place]]
    if not moved or not all(claim.terms[place].specific for place in moved):
        return False
    is_passive = len(claim.text.split()) != len(theirs.text.split())
    return not is_passive and any(not term.specific for term in claim.terms[moved[0] : moved[-1]])


def flag_clashes(claim: Wording, sources: Sources) -> Iterator[Clash]:
    """The claim affirms a field that is false, denies one that is true, or speaks of one that is null."""
    framing = stems_of("framing_words", claim.language)
    for spelling, numbers in sources.flags.items():
        key = spelling - framing or spelling
        clause = next((clause for clause in claim.clauses if key and key <= clause.stems), None)
        if clause is None or _is_part_of_a_name(key, claim):
            continue
        # Of several records with this field, those that the claim is about.
        overlaps = {number: len(sources.lines[number].topic & claim.stems) for number in numbers}
        most = max(overlaps.values())
        meant = [number for number in numbers if overlaps[number] == most]
        states = {flag.state for number in meant if (flag := sources.lines[number].flag)}
        is_in_prose = any(_says_in_prose(key, number, sources) for number in sources.holding(min(key)))
        if states == {None}:
            yield Clash(Trouble.DISPUTED_STATE if is_in_prose else Trouble.NULL_STATE, meant[0])
        elif states.isdisjoint(_readings(key, clause, claim)):
            yield Clash(Trouble.DISPUTED_STATE if is_in_prose else Trouble.OTHER_STATE, meant[0])


def _readings(key: frozenset[str], clause: Clause, claim: Wording) -> set[bool]:
    """Whether the clause affirms the key: both, where a negation nearby may reach it."""
    if key & clause.denied:
        return {False}
    if claim.language.anywhere["lacking"].search(fold(claim.text)):
        return {True, False}
    is_only_named = len(clause.stems - key) <= 1
    may_be_denied = clause.may_deny or (is_only_named and any(other.denied for other in claim.clauses))
    return {True, False} if may_be_denied else {True}


def _is_part_of_a_name(key: frozenset[str], claim: Wording) -> bool:
    """As "street" is in "State Street"."""
    return any(key < stems for stems in claim.full_names.values())


def _says_in_prose(key: frozenset[str], number: int, sources: Sources) -> bool:
    line = sources.lines[number]
    return not line.flag and key <= line.wording.stems
