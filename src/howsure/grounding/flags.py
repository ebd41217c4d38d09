"""Where a record's true, false or null field is against a claim."""

from collections.abc import Iterator

from howsure.answers.languages import fold
from howsure.answers.terms import stems_of
from howsure.grounding.clashes import Clash, Trouble
from howsure.grounding.sources import Sources
from howsure.grounding.wording import Clause, Wording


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
