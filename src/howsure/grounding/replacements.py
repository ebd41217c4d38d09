"""Where the passages have another name in the place of a claim's."""

from collections import Counter
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher

from howsure.answers.terms import VALUE, stems_of
from howsure.grounding.clashes import Clash, Trouble
from howsure.grounding.sources import Sources
from howsure.grounding.wording import Wording, empty_words

_LONGEST_REPLACEMENT = 4
_LEAST_FRAME = 2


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
